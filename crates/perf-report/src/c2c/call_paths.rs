//! The stacks of one row, and their tree as text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use perf_session::Weight;

use crate::model::{Walk, percent};
use crate::options::Value;
use crate::{CallGraph, Options};

const MARGIN: &str = "            ";

/// A frame of a stack. Functions of one name in different files stay apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Function {
    pub(super) name: Arc<str>,
    pub(super) dso: Option<u32>,
}

/// Each stack's functions, innermost first, with its weight.
#[derive(Debug, Default)]
pub(super) struct CallPaths(BTreeMap<Box<[Function]>, Weight>);

/// The functions of a stack that are still to be walked.
type Path<'p> = (&'p [Function], Weight);

/// A run of functions that some stacks share, and what remains of those stacks.
struct Branch<'p> {
    functions: Vec<&'p str>,
    weight: Weight,
    onward: Vec<Path<'p>>,
}

impl CallPaths {
    pub(super) fn add(&mut self, stack: &[Function], period: u64) {
        let weight = Weight { samples: 1, period };
        if let Some(known) = self.0.get_mut(stack) {
            *known += weight;
        } else if !stack.is_empty() {
            self.0.insert(stack.into(), weight);
        }
    }

    /// Shares are of `whole`, a sum of periods.
    pub(super) fn write_tree(
        &self,
        graph: CallGraph,
        whole: u64,
        out: &mut impl Write,
    ) -> io::Result<()> {
        // perf shows every branch here, so only a threshold that was asked for hides any.
        let (call_graph, percent_limit) = (Some(graph), Some(0.0));
        let options =
            Options { call_graph, percent_limit, no_children: true, ..Options::default() };
        let tree = Tree { walk: options.walk(), least: options.least_of(whole) };
        let paths: Vec<_> = self.0.iter().map(|(stack, weight)| (&**stack, *weight)).collect();
        let weight: Weight = paths.iter().map(|path| path.1).sum();
        let mut branches = tree.split(paths);
        if branches.is_empty() {
            return Ok(());
        }
        let mut margin = MARGIN.to_owned();
        if let Some(trunk) = branches.pop_if(|branch| branch.weight == weight) {
            margin += "   ";
            let functions = trunk.functions.join(&format!("\n{margin}"));
            writeln!(out, "{MARGIN}|\n{MARGIN}---{functions}")?;
            branches = tree.split(trunk.onward);
        }

        let mut levels = vec![(margin, branches.into_iter())];
        while let Some((margin, siblings)) = levels.last_mut() {
            let Some(branch) = siblings.next() else {
                levels.pop();
                continue;
            };
            let value = match graph.value {
                Value::Percent => format!("{:.2}%", percent(branch.weight.period, whole)),
                Value::Period => branch.weight.period.to_string(),
                Value::Count => branch.weight.samples.to_string(),
            };
            let bar = if siblings.len() > 0 { '|' } else { ' ' };
            let inner_margin = format!("{margin}{bar:11}");
            let functions = branch.functions.join(&format!("\n{inner_margin}"));
            writeln!(out, "{margin}{:11}\n{margin}{bar}--{value}--{functions}", '|')?;
            levels.push((inner_margin, tree.split(branch.onward).into_iter()));
        }
        writeln!(out)
    }
}

struct Tree {
    walk: Walk,
    /// The least period that a branch needs.
    least: u64,
}

impl Tree {
    /// The heaviest branch comes first.
    fn split<'p>(&self, paths: Vec<Path<'p>>) -> Vec<Branch<'p>> {
        let mut by_function = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            if let Some((function, _)) = self.step(path.0) {
                by_function.entry(function).or_default().push(path);
            }
        }
        let branches = by_function.into_values().map(|paths| self.follow(paths));
        let mut branches: Vec<_> =
            branches.filter(|branch| branch.weight.period >= self.least).collect();
        branches.sort_by_key(|branch| Reverse(branch.weight.period));
        branches
    }

    /// Walks along the paths for as long as they all agree.
    fn follow<'p>(&self, mut paths: Vec<Path<'p>>) -> Branch<'p> {
        let next = |path: &Path<'p>| self.step(path.0).map(|(function, _)| function);
        let mut functions = Vec::new();
        while let Some(function) = next(&paths[0])
            && paths.iter().all(|path| next(path) == Some(function))
        {
            functions.push(&*function.name);
            for (stack, _) in &mut paths {
                *stack = self.step(stack).map_or(&[], |(_, rest)| rest);
            }
        }
        Branch { functions, weight: paths.iter().map(|path| path.1).sum(), onward: paths }
    }

    fn step<'p>(&self, stack: &'p [Function]) -> Option<(&'p Function, &'p [Function])> {
        if self.walk == Walk::Callers { stack.split_first() } else { stack.split_last() }
    }
}

//! Reduces a formula to arithmetic on the events that one machine has to count for it.

use super::{Formula, FormulaError, Node, Query};
use crate::Metric;

/// Metrics that each use the next one twice could otherwise fill any memory.
const MOST_NODES: usize = 100_000;
const MOST_DEPTH: usize = 256;

/// What a formula may ask about the machine.
pub trait Machine {
    /// The value of a constant such as `#smt_on`, by its name in lower case and without the sign.
    fn constant(&self, name: &str) -> Option<f64>;
    /// How many PMUs count an event, which is 0 if the machine lacks it.
    fn sources(&self, event: &str) -> usize;
    /// Whether its processor [matches](crate::CpuId::matches) a pattern.
    fn is_cpu(&self, pattern: &str) -> bool;
}

impl Formula {
    /// Writes out the other `metrics` that it names, fills in the machine's constants, and drops the
    /// branches that those rule out. Then all its [`names`](Self::names) are events.
    pub fn expand(&self, metrics: &[Metric], machine: &dyn Machine) -> Result<Self, FormulaError> {
        let mut expansion = Expansion { metrics, machine, open: Vec::new(), nodes: 0 };
        expansion.node(&self.0, 0).map(Self)
    }
}

struct Expansion<'a> {
    metrics: &'a [Metric],
    machine: &'a dyn Machine,
    /// The metrics that are being written out.
    open: Vec<&'a str>,
    nodes: usize,
}

type Expanded = Result<Node, FormulaError>;

impl Expansion<'_> {
    fn node(&mut self, node: &Node, depth: usize) -> Expanded {
        self.nodes += 1;
        if self.nodes > MOST_NODES || depth > MOST_DEPTH {
            return Err(FormulaError::TooLarge);
        }
        let mut inner = |part| self.node(part, depth + 1);
        Ok(match node {
            Node::Number(_) => node.clone(),
            Node::Unavailable(what) => return Err(FormulaError::Unavailable(what.clone())),
            Node::Chain(first, rest) => {
                let first = Box::new(inner(first)?);
                let rest = rest.iter().map(|(operator, operand)| Ok((*operator, inner(operand)?)));
                Node::Chain(first, rest.collect::<Result<_, FormulaError>>()?)
            }
            Node::Call(function, arguments) => {
                Node::Call(*function, Box::new([inner(&arguments[0])?, inner(&arguments[1])?]))
            }
            Node::Choice(parts) => {
                let [condition, yes, no] = &**parts;
                let condition = inner(condition)?;
                match condition.evaluate(&|_| None) {
                    Some(0.0) => inner(no)?,
                    Some(_) => inner(yes)?,
                    None => Node::Choice(Box::new([condition, inner(yes)?, inner(no)?])),
                }
            }
            Node::Name(name) => self.name(name, depth)?,
            Node::Constant(name) => {
                let unknown = || FormulaError::Unavailable(format!("#{name}"));
                Node::Number(self.machine.constant(name).ok_or_else(unknown)?)
            }
            Node::Query(query, subject) => Node::Number(match query {
                Query::HasEvent => f64::from(self.machine.sources(subject) > 0),
                Query::SourceCount => self.machine.sources(subject) as f64,
                Query::IsCpu => f64::from(self.machine.is_cpu(subject)),
            }),
        })
    }

    fn name(&mut self, name: &str, depth: usize) -> Expanded {
        let metrics = self.metrics;
        let Some(metric) = metrics.iter().find(|metric| metric.name == name) else {
            return Ok(Node::Name(name.to_owned()));
        };
        if self.open.contains(&name) {
            return Err(FormulaError::Circular(name.to_owned()));
        }
        self.open.push(&metric.name);
        let formula = metric.formula.as_ref().map_err(Clone::clone)?;
        let node = self.node(&formula.0, depth + 1);
        self.open.pop();
        node
    }
}

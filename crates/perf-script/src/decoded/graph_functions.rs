//! `--graph-function`: keeps the samples between a call of a chosen function and its return.

use foldhash::HashMap;
use perf_session::{BranchFlags, Sample};

use super::call_indent::FunctionNames;

/// Where a sample is among its thread's calls.
#[derive(Clone, Copy)]
pub(crate) struct CallStep {
    tid: i32,
    /// The depth of the function in which it happens. For a call, that is the caller's.
    depth: u32,
    /// The depth of the function that it calls, if that is a chosen one.
    chosen_callee: Option<u32>,
}

impl CallStep {
    pub(crate) fn of(sample: &Sample<'_>, chosen: &[String], names: &mut FunctionNames) -> Self {
        let details = sample.trace_details().unwrap_or_default();
        let target = sample.fields.addr.filter(|&address| address != 0);
        let mut step = Self { tid: sample.tid, depth: details.depth, chosen_callee: None };
        if details.flags.contains(BranchFlags::RETURN) {
            step.depth = details.depth.saturating_add(1);
        } else if let Some(target) = target.filter(|_| details.flags.contains(BranchFlags::CALL)) {
            let callee = names.get(sample, sample.frame_at(target));
            let is_chosen = chosen.iter().any(|name| name.as_bytes() == callee);
            step.depth = details.depth.saturating_sub(1);
            step.chosen_callee = is_chosen.then_some(details.depth);
        }
        step
    }
}

/// By thread, the depth of the outermost chosen function that it is in.
#[derive(Default)]
pub(crate) struct OpenFunctions(HashMap<i32, u32>);

impl OpenFunctions {
    /// Whether the next sample is to be shown.
    pub(crate) fn passes(&mut self, step: CallStep) -> bool {
        if self.0.get(&step.tid).is_some_and(|&depth| step.depth >= depth) {
            return true;
        }
        match step.chosen_callee {
            Some(depth) => self.0.insert(step.tid, depth),
            None => self.0.remove(&step.tid),
        };
        step.chosen_callee.is_some()
    }
}

//! What the kernel's symbols say of a lock and of the code that asked for it.

use std::ops::Range;
use std::sync::Arc;

use perf_session::{Dso, Stack, StackFrame, printable_text};
use symbolizer::{Origin, Placement, RuntimeAddr};

/// The kernel's linker script gathers the code that spins, and the code that sleeps, between these.
const LOCKING_CODE: [[&str; 2]; 2] =
    [["__lock_text_start", "__lock_text_end"], ["__sched_text_start", "__sched_text_end"]];
/// How the names of the tracepoint's own functions begin.
const TRACING_CODE: [&str; 3] = ["__traceiter_contention", "perf_trace_", "trace_contention"];

pub(super) struct KernelNames {
    kernel: Arc<Dso>,
    locking_code: Vec<Range<u64>>,
}

impl KernelNames {
    /// The names of the kernel that `stack` runs through, if it does.
    pub(super) fn of(stack: &Stack) -> Option<Self> {
        let mut files = stack.frames.iter().filter_map(|frame| frame.dso.as_ref());
        let kernel = files.find(|dso| matches!(dso.module().origin(), Origin::Kernel { .. }))?;
        let address_of = |name: &str| Some(kernel.module().address_of(name)?.0);
        let range = |[start, end]: [&str; 2]| Some(address_of(start)?..address_of(end)?);
        let locking_code = LOCKING_CODE.into_iter().filter_map(range).collect();
        Some(Self { kernel: Arc::clone(kernel), locking_code })
    }

    /// Whether the frame is part of taking a lock, rather than of the code that wanted one.
    pub(super) fn is_locking(&self, frame: &StackFrame) -> bool {
        let name = frame.function.as_deref().unwrap_or_default();
        let is_in_kernel = frame.dso.as_ref().is_some_and(|dso| dso.id() == self.kernel.id());
        let address = self.link_address(frame.offset).filter(|_| is_in_kernel);
        TRACING_CODE.iter().any(|start| name.starts_with(start.as_bytes()))
            || address.is_some_and(|at| self.locking_code.iter().any(|code| code.contains(&at)))
    }

    /// The variable that a lock is or is in.
    pub(super) fn variable_at(&self, address: u64) -> Option<String> {
        let address = symbolizer::LinkAddr(self.link_address(address)?);
        let symbol = self.kernel.module().variable_at(address)?;
        let name = printable_text(symbol.name);
        match address.0 - symbol.start.0 {
            0 => Some(name),
            // kallsyms has no sizes, so a marker such as `_edata` seems to reach to the next symbol.
            _ if name.starts_with('_') => None,
            offset => Some(format!("{name}+{offset:#x}")),
        }
    }

    fn link_address(&self, address: u64) -> Option<u64> {
        let anywhere = Placement { start: RuntimeAddr(0), file_offset: 0 };
        Some(self.kernel.module().link_address(anywhere, RuntimeAddr(address))?.0)
    }
}

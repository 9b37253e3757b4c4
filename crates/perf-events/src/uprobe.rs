//! Keeps a uprobe's breakpoint in place while threads and children come and go.
//!
//! The kernel puts a breakpoint only in the processes that have an event on the probe. It also
//! swaps the events of related tasks when it switches between them, after which one task's exit
//! takes the breakpoint from another, and hits go missing.

use perfdata_format::{Attr, AttrFlags, EventKind, SampleType};

use crate::{Counter, OpenError, Refusal, Scope};

/// Opens idle events that keep the uprobe with this tracepoint ID in `threads` and their
/// descendants. Before Linux 6.12 that takes keeping it in every process, by an event on `any_cpu`.
pub fn hold_uprobe(id: u64, threads: &[u32], any_cpu: u32) -> Result<Vec<Counter>, OpenError> {
    let mut idle = Attr::default();
    (idle.kind, idle.config, idle.flags) = (EventKind::TRACEPOINT, id, AttrFlags::DISABLED);
    // An inherited event whose samples hold its count is never swapped.
    let mut unswapped = idle.clone();
    unswapped.flags |= AttrFlags::INHERIT;
    unswapped.sample_type = SampleType::READ | SampleType::TID;

    let mut held = Vec::new();
    for &tid in threads {
        match Counter::open(&unswapped, Scope::Thread { tid, cpu: None }, None) {
            Ok(counter) => held.push(counter),
            Err(error) if error.refusal() == Refusal::NoSuchThread => {}
            Err(_) => return Ok(vec![Counter::open(&idle, Scope::Cpu(any_cpu), None)?]),
        }
    }
    Ok(held)
}

//! Loads the eBPF programs of `wakeups.c`, which pick the wake-ups of the recorded threads.
//!
//! Without them the tracepoint itself is recorded, for every thread of the machine. The waits come
//! out the same, but that costs more, and does not tell who woke a thread.

use std::fs;
use std::os::fd::AsFd;

use bpf_loader::{Attached, LoadOptions, Object, Scope};
use bpf_metadata::Btf;
use event_spec::Event;
use perf_session::Wait;

use super::{field_of, wait_of};
use crate::pid_namespace::NestedNamespace;
use crate::plan::DEPARTURES;
use crate::{Error, Plan};
use event_targets::sampling::Opened;

#[cfg(target_endian = "little")]
const OBJECT: &[u8] = include_bytes!("wakeups.el.o");
#[cfg(target_endian = "big")]
const OBJECT: &[u8] = include_bytes!("wakeups.eb.o");

#[derive(Debug)]
pub(crate) struct WakeupPrograms {
    attached: Attached,
    /// Whether the kernel's numbers for threads are ours.
    is_in_first_namespace: bool,
}

impl WakeupPrograms {
    /// Where the programs can be had, their output takes the tracepoint's place in the plan.
    pub(crate) fn load(plan: &mut Plan) -> Result<Option<Self>, Error> {
        if !plan.options.off_cpu {
            return Ok(None);
        }
        let woken_offset = field_of(plan, "sched_wakeup", "pid")?.offset() as u32;
        let programs = match Self::attach(woken_offset, plan) {
            Ok(programs) => programs,
            Err(cause) => {
                log::debug!("all wake-ups are recorded, without their wakers: {cause}");
                return Ok(None);
            }
        };
        let events = plan.placed.groups.iter_mut().flat_map(|group| &mut group.events);
        for event in events.filter(|event| wait_of(event) == Some(Wait::Runnable)) {
            let output = Event::bpf_output("").attr;
            (event.attr.kind, event.attr.config) = (output.kind, output.config);
        }
        Ok(Some(programs))
    }

    fn attach(woken_offset: u32, plan: &Plan) -> Result<Self, bpf_loader::Error> {
        let mut options = LoadOptions::default();
        options.open_outputs = false;
        options.set_global("woken_offset", &woken_offset.to_ne_bytes());
        options.set_global("run_delay_offset", &run_delay_offset().unwrap_or(0).to_ne_bytes());
        options.set_global("everyone", &u32::from(plan.watches_cpus()).to_ne_bytes());
        options.set_global("with_stacks", &u32::from(plan.options.waker_stacks).to_ne_bytes());
        let nested = NestedNamespace::of("self").inspect(|namespace| namespace.tell(&mut options));
        let loaded = Object::from_bytes("wakeups", OBJECT)?.load(&options)?;
        Ok(Self {
            attached: loaded.attach(Scope::System)?,
            is_in_first_namespace: nested.is_none(),
        })
    }

    /// Connects a counter that has just been opened, if it concerns the programs.
    pub(crate) fn connect(
        &self,
        event: &Event,
        opened: &Opened,
    ) -> Result<(), event_targets::Error> {
        let counter = opened.counter.as_fd();
        if opened.role == DEPARTURES {
            self.attached.attach_to_event("perf_departure", counter)?;
        } else if let (Some(Wait::Runnable), Some(cpu)) = (wait_of(event), opened.cpu) {
            self.attached.set_output("wakeups", cpu, counter)?;
        }
        Ok(())
    }

    /// Adds a thread that fell asleep before the programs could see it.
    pub(super) fn follow(&self, tid: u32) {
        if let Some(threads) = self.attached.map("threads").filter(|_| self.is_in_first_namespace) {
            // If the map is full, the wake-up is counted among those that were not seen.
            threads.set(&tid.to_ne_bytes(), &[0; 16]).ok();
        }
    }
}

/// Where a task has the sum that its `schedstat` shows. The programs do without it, so they take no
/// relocation that would keep them from a kernel that lacks BTF.
fn run_delay_offset() -> Option<u32> {
    let types = fs::read("/sys/kernel/btf/vmlinux").ok()?;
    Btf::parse(&types).ok()?.offset_of("task_struct", &["sched_info", "run_delay"])
}

//! The threads that were asleep before the recording began, whose leaving the CPU nobody saw.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use perf_session::Wait;
use perfdata_format::chain_marks::CONTEXT_USER;
use perfdata_format::{
    ByteOrder, CpuMode, Record, RecordBuffer, Registers, Sample, SampleId, SampleType, Words,
};

use super::{WakeupPrograms, wait_of};
use crate::{Plan, RegisterSet, Target, procfs};
use event_targets::sampling::Counters;

/// `PERF_SAMPLE_REGS_ABI_64`.
const ABI_64: u64 = 2;

/// Writes for each a sample like that of a context switch. The events must be on already, so that
/// a thread that wakes meanwhile is seen to.
pub(crate) fn write_sleepers(
    plan: &Plan,
    counters: &Counters,
    programs: Option<&WakeupPrograms>,
    out: &mut RecordBuffer,
) -> io::Result<()> {
    let event = plan.events().enumerate().find(|(_, event)| wait_of(event) == Some(Wait::Blocked));
    let Some((position, event)) = event else { return Ok(()) };
    // A whole system is mostly asleep, and would be too much to hold in the unwinder's queue.
    let threads = match &plan.options.target {
        Target::Processes(pids) => pids.iter().flat_map(|&pid| procfs::threads(pid)).collect(),
        Target::Threads(tids) => tids.clone(),
        _ => Vec::new(),
    };
    let (stack_pointer, instruction_pointer) =
        (RegisterSet::stack_pointer(), RegisterSet::instruction_pointer());
    for tid in threads {
        programs.inspect(|programs| programs.follow(tid));
        let (Some(time), Some((pid, sp, ip))) = (plan.now(), asleep_at(tid)) else { continue };
        let mut stack = vec![0; event.attr.sample_stack_user as usize];
        let length = File::open(format!("/proc/{tid}/mem"))
            .and_then(|memory| memory.read_at(&mut stack, sp));
        let values = if stack_pointer.0 < instruction_pointer.0 { [sp, ip] } else { [ip, sp] };
        let (values, chain) =
            (values.map(u64::to_ne_bytes), [CONTEXT_USER, ip].map(u64::to_ne_bytes));
        let is_unwound = event.attr.sample_type.contains(SampleType::STACK_USER);

        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.time) = (Some(pid), Some(tid as i32), Some(time));
        (sample.ip, sample.cpu_mode) = (Some(ip), CpuMode::USER);
        sample.cgroup =
            cgroup_of(tid).filter(|_| event.attr.sample_type.contains(SampleType::CGROUP));
        sample.id = counters.ids(position).first().copied();
        sample.callchain = (!is_unwound).then(|| Words::new(&chain, ByteOrder::NATIVE));
        let mask = stack_pointer.0 | instruction_pointer.0;
        sample.regs_user =
            Some(Registers::new(ABI_64, mask, Words::new(&values, ByteOrder::NATIVE)));
        sample.stack_user = Some(&stack[..length.unwrap_or(0) / 8 * 8]);
        out.write_event_record(position, &Record::Sample(sample), &SampleId::default())?;
    }
    Ok(())
}

/// The ID of a thread's cgroup, in the hierarchy that controls events.
fn cgroup_of(tid: u32) -> Option<u64> {
    let groups = procfs::text(&format!("/proc/{tid}/cgroup"));
    let mut hierarchies = groups.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
    let own = hierarchies.clone().find(|(controllers, _)| controllers.contains("perf_event"));
    let (_, path) = own.or_else(|| hierarchies.find(|(controllers, _)| controllers.is_empty()))?;
    Some(perf_events::Cgroup::open(path).ok()?.id())
}

/// A sleeping thread's process, stack pointer and instruction pointer.
fn asleep_at(tid: u32) -> Option<(i32, u64, u64)> {
    let call = procfs::text(&format!("/proc/{tid}/syscall"));
    let mut words = call.split_whitespace().rev().map(procfs::hexadecimal);
    let (ip, sp) = (words.next()??, words.next()??);
    let status = procfs::text(&format!("/proc/{tid}/status"));
    Some((procfs::field(&status, "Tgid")?.parse().ok()?, sp, ip)).filter(|_| ip != 0)
}

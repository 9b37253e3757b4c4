//! The scheduler's doings as a trace for Perfetto.

use std::collections::BTreeSet;
use std::io::{self, Write};

use perf_session::{Session, Summary};

use super::follower::{Loss, Switch, View, follow};
use super::scheduler::Scheduler;
use super::stay::{Cause, Context, Stay};
use super::threads::{ByThread, ThreadId, Threads, entry};
use super::{Error, Selection};
use crate::perfetto::{Flow, TraceWriter, Track};

/// Writes a trace that Perfetto opens, as the recording is read.
///
/// Each selected CPU has a track that shows who ran there. Each selected thread has one that shows
/// when it ran and when it waited for a CPU, and an arrow leads from each wake-up to the run after it.
pub fn write_timeline(
    session: Session,
    selection: &Selection,
    out: impl Write + Send,
) -> Result<Summary, Error> {
    let mut trace = TraceWriter::new(out);
    let cpu_group = trace.new_track();
    trace.describe_group(cpu_group, "CPUs");
    let mut timeline =
        Timeline { selection, trace, cpu_group, cpus: Vec::new(), threads: ByThread::default() };
    let ending = follow(session, selection, &mut timeline)?;
    for (cpu, stay) in ending.scheduler.open_stays() {
        timeline.add_stay(&stay, (ending.time, cpu), &ending.scheduler.threads);
    }
    timeline.name_processes(&ending.scheduler.threads);
    timeline.trace.finish().map_err(Error::output)?;
    Ok(ending.summary)
}

struct Timeline<'s, W> {
    selection: &'s Selection,
    trace: TraceWriter<W>,
    cpu_group: Track,
    cpus: Vec<Option<CpuTrack>>,
    threads: ByThread<Option<ThreadTrack>>,
}

struct CpuTrack {
    track: Track,
    /// What a thread's stay there is called.
    running: String,
}

struct ThreadTrack {
    track: Track,
    /// The naming and the process that it was last described with.
    described: Option<(u32, i32)>,
}

impl<W: Write> Timeline<'_, W> {
    /// A stay is written once it has ended, as only then is it known to be whole.
    fn add_stay(&mut self, stay: &Stay, (end, cpu): (u64, u32), threads: &Threads<'_>) {
        let thread = &threads[stay.thread];
        let Some(start) = stay.since.known().filter(|&start| start <= end) else { return };
        if thread.is_idle() || !self.selection.has_cpu(cpu) {
            return;
        }
        let ready = stay.wait.delay.known().map(|delay| start - delay);
        let waiting = ready.and_then(|ready| self.selection.clip(ready, start));
        if let Some(times) = waiting.filter(|_| thread.is_selected) {
            let is_preempted = matches!(stay.wait.cause, Cause::Preempted { .. });
            let name = if is_preempted { "Runnable (preempted)" } else { "Runnable" };
            let track = self.thread_track(stay.thread, threads);
            self.trace.slice(track, name, times, None);
        }
        let Some(times) = self.selection.clip(start, end) else { return };
        let track = cpu_track(&mut self.cpus, &mut self.trace, self.cpu_group, cpu).track;
        self.trace.slice(track, &thread.label, times, None);
        if thread.is_selected {
            let flow = ready.and_then(|time| self.add_wakeup(stay, time, threads));
            let track = self.thread_track(stay.thread, threads);
            let name = &cpu_track(&mut self.cpus, &mut self.trace, self.cpu_group, cpu).running;
            self.trace.slice(track, name, times, flow);
        }
    }

    /// Marks the wake-up on the waker's track, or on the CPU's if no selected thread did it.
    fn add_wakeup(&mut self, stay: &Stay, time: u64, threads: &Threads<'_>) -> Option<Flow> {
        let Cause::Woken(waker) = stay.wait.cause else { return None };
        if !self.selection.has_time(time) {
            return None;
        }
        let has_track = |&id: &ThreadId| threads[id].is_selected && !threads[id].is_idle();
        let track = match waker.thread.filter(has_track) {
            Some(id) if waker.context != Context::Interrupt => self.thread_track(id, threads),
            _ => cpu_track(&mut self.cpus, &mut self.trace, self.cpu_group, waker.cpu).track,
        };
        let subject = match waker.context {
            Context::Thread => "wakes",
            Context::SoftInterrupt => "soft interrupt wakes",
            Context::Interrupt => "interrupt wakes",
        };
        let (name, flow) =
            (format!("{subject} {}", threads[stay.thread].label), self.trace.new_flow());
        self.trace.instant(track, &name, time, Some(flow));
        Some(flow)
    }

    fn thread_track(&mut self, id: ThreadId, threads: &Threads<'_>) -> Track {
        let (thread, trace) = (&threads[id], &mut self.trace);
        let new = || ThreadTrack { track: trace.new_track(), described: None };
        let ThreadTrack { track, described } = self.threads.entry(id).get_or_insert_with(new);
        let pid = thread.pid.unwrap_or(thread.tid);
        if described.replace((thread.namings, pid)) != Some((thread.namings, pid)) {
            trace.describe_thread(*track, &thread.name, pid, thread.tid);
        }
        *track
    }

    /// This comes last, as Perfetto keeps the first name that it is given, and an exec changes that.
    fn name_processes(&mut self, threads: &Threads<'_>) {
        let described = self.threads.iter().filter_map(|(_, track)| track.as_ref()?.described);
        for pid in described.map(|(_, pid)| pid).collect::<BTreeSet<_>>() {
            if let Some(first) = threads.with_tid(pid) {
                let track = self.trace.new_track();
                self.trace.describe_process(track, &threads[first].name, pid);
            }
        }
    }
}

fn cpu_track<'c>(
    cpus: &'c mut Vec<Option<CpuTrack>>,
    trace: &mut TraceWriter<impl Write>,
    group: Track,
    cpu: u32,
) -> &'c CpuTrack {
    entry(cpus, cpu).get_or_insert_with(|| {
        let track = trace.new_track();
        trace.describe_member(track, &format!("CPU {cpu}"), group, cpu as i32);
        CpuTrack { track, running: format!("Running on CPU {cpu}") }
    })
}

impl<W: Write + Send> View for Timeline<'_, W> {
    fn switch(&mut self, switch: &Switch<'_>, scheduler: &Scheduler<'_>) {
        self.add_stay(&switch.ended, (switch.time, switch.cpu), &scheduler.threads);
    }

    fn loss(&mut self, loss: &Loss) {
        if !self.selection.has_time(loss.time) {
            return;
        }
        let track = match loss.cpu {
            Some(cpu) => cpu_track(&mut self.cpus, &mut self.trace, self.cpu_group, cpu).track,
            None => self.cpu_group,
        };
        self.trace.instant(track, "events were lost", loss.time, None);
    }

    fn flush(&mut self) -> io::Result<()> {
        self.trace.write_some()
    }
}

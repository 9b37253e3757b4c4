//! How long each thread waited for a CPU.

mod histogram;
mod json;
mod rows;
mod table;
mod worst;

use std::io::{BufWriter, Write};

use perf_session::{Session, Summary};

use self::histogram::DelayHistogram;
pub use self::histogram::HistogramScale;
pub use self::rows::SortKey;
use self::rows::Totals;
use self::worst::{Explanation, Worst};
use super::events::{has_event, has_stacks_at};
use super::follower::{Loss, Switch, View, follow};
use super::scheduler::Scheduler;
use super::stay::Figure;
use super::threads::{ByThread, ThreadId, entry};
use super::{Error, Selection};

/// A CPU that stays silent for this many delays is not being recorded.
const MAX_UNCONFIRMED: usize = 1024;

/// What [`write_latency`] shows.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LatencyOptions {
    /// A delay belongs to the CPU and the time at which it ended.
    pub selection: Selection,
    /// Gives each thread a row, where otherwise those of one name share it.
    pub by_thread: bool,
    /// The order of the rows. The default is average, maximum, count and run time.
    pub sort: Vec<SortKey>,
    /// Adds a histogram of all the delays.
    pub histogram: Option<HistogramScale>,
    /// Explains this many of the longest delays: who woke the thread, and who ran instead.
    pub worst: usize,
    /// Writes one JSON object in place of the text.
    pub json: bool,
}

/// Writes the table of `perf sched latency`.
pub fn write_latency(
    session: Session,
    options: &LatencyOptions,
    out: impl Write,
) -> Result<Summary, Error> {
    let recording = session.recording().clone();
    let has_stacks =
        ["sched_waking", "sched_wakeup"].iter().any(|it| has_stacks_at(&recording, it));
    let mut delays = Delays {
        selection: &options.selection,
        totals: ByThread::default(),
        histogram: options.histogram.map(DelayHistogram::new),
        worst: Worst::new(options.worst),
        wants_stacks: options.worst > 0 && has_stacks,
        unconfirmed: Vec::new(),
        spoilt: 0,
    };
    let ending = follow(session, &options.selection, &mut delays)?;
    (0..delays.unconfirmed.len() as u32).for_each(|cpu| delays.confirm(cpu));
    // As a recorder stops one CPU after another, a thread may come from one that is silent already.
    if ending.summary.lost_records == 0 && !ending.scheduler.gaps.has_missing_switches() {
        delays.spoilt = 0;
    }
    let has_runtime = has_event(&recording, "sched_stat_runtime");
    if !has_runtime {
        log::warn!(
            "the recording does not have sched:sched_stat_runtime, so run times are unknown"
        );
    }

    let rows = rows::collect(&delays.totals, &ending.scheduler, options);
    let mut out = BufWriter::new(out);
    let written = if options.json {
        json::write(&rows, &delays, &ending, has_runtime, &mut out)
    } else {
        table::write(&rows, &delays, &ending, &mut out)
    };
    written.and_then(|()| out.flush()).map_err(Error::output)?;
    Ok(ending.summary)
}

struct Delays<'s> {
    selection: &'s Selection,
    totals: ByThread<Totals>,
    histogram: Option<DelayHistogram>,
    worst: Worst,
    wants_stacks: bool,
    /// By CPU, the delays of threads that were queued on it and then ran on another. A loss is told
    /// of only with a CPU's next record, so until then they may have run there unseen.
    unconfirmed: Vec<Vec<Delay>>,
    /// How many delays a gap in the recording made unknown.
    spoilt: u64,
}

struct Delay {
    thread: ThreadId,
    length: u64,
    end: u64,
    /// If it may be among the worst.
    explanation: Option<Box<Explanation>>,
}

impl Delays<'_> {
    #[inline]
    fn add(&mut self, Delay { thread, length, end, explanation }: Delay) {
        self.totals.entry(thread).add_delay(length, end);
        if let Some(histogram) = &mut self.histogram {
            histogram.add(length);
        }
        if let Some(explanation) = explanation {
            self.worst.add(*explanation);
        }
    }

    /// The CPU has been heard from, and lost nothing.
    #[inline]
    fn confirm(&mut self, cpu: u32) {
        while let Some(delay) = self.unconfirmed.get_mut(cpu as usize).and_then(Vec::pop) {
            self.add(delay);
        }
    }
}

impl View for Delays<'_> {
    fn wants_stacks(&self) -> bool {
        self.wants_stacks
    }

    #[inline]
    fn switch(&mut self, switch: &Switch<'_>, scheduler: &Scheduler<'_>) {
        let &Switch { time, cpu, ref begun, .. } = switch;
        self.confirm(cpu);
        self.worst.note_stay(switch);
        let thread = &scheduler.threads[begun.thread];
        let is_selected = self.selection.has_cpu(cpu) && self.selection.has_time(time);
        if thread.is_idle() || !thread.is_selected || !is_selected {
            return;
        }
        let length = match begun.wait.delay {
            Figure::Known(length) => length,
            // perf counts this arrival, and so does the kernel.
            Figure::Unrecorded if begun.wait.is_first => 0,
            Figure::Unrecorded => return,
            Figure::Spoilt => {
                self.spoilt += 1;
                return;
            }
        };
        let Some(whereabouts) = scheduler.whereabouts(begun.thread) else { return };
        let explanation = self.worst.explain(length, switch, whereabouts, scheduler);
        let delay = Delay { thread: begun.thread, length, end: time, explanation };
        let mut queues = whereabouts.queues.iter().map(|&(_, queue)| queue);
        match queues.rfind(|&queue| queue != cpu && queue < scheduler.cpu_count()) {
            None => self.add(delay),
            Some(queue) => {
                let waiting = entry(&mut self.unconfirmed, queue);
                waiting.push(delay);
                if waiting.len() > MAX_UNCONFIRMED {
                    self.confirm(queue);
                }
            }
        }
    }

    #[inline]
    fn runtime(&mut self, (time, cpu): (u64, u32), thread: ThreadId, nanoseconds: u64) {
        self.confirm(cpu);
        let is_selected = self.selection.has_cpu(cpu) && self.selection.has_time(time);
        self.totals.entry(thread).add_runtime(if is_selected { nanoseconds } else { 0 });
    }

    fn loss(&mut self, loss: &Loss) {
        for (cpu, delays) in (0..).zip(&mut self.unconfirmed) {
            if loss.cpu.is_none_or(|lossy| lossy == cpu) {
                self.spoilt += delays.drain(..).count() as u64;
            }
        }
    }
}

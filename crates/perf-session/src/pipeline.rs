//! Runs workers over a recording in parallel, and commits their output in order.
//!
//! ```text
//! read ──▶ [native filters, in order] ──▶ worker ──▶ commit, in order
//! ```
//!
//! Every thread runs the same loop, and takes the latest step for which a batch is ready. Without
//! native filters it works on the batch that it has just read, which so stays in the cache of one CPU.
//! Batches wait for either ordered step in an [`InOrder`]. Whoever hands in the next output due
//! commits it, whereas filters run on the calling thread alone, as C code may rely on that.

mod in_order;
mod step_times;

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use self::in_order::InOrder;
use self::step_times::StepTimes;
use crate::batch::{InputBatch, StoredRecord};
use crate::dlfilter::FilterChain;
use crate::health::Examiner;
use crate::selection::Filter;
use crate::sequencer::Sequencer;
use crate::unwinding::Unwinding;
use crate::{AnyRecord, Error, Event, Options, Recording, Sample, Scrutiny, SideRecord, Summary};

/// One thread's share of a view. It sees runs of consecutive samples, but not every run.
pub trait Worker: Send {
    /// What it makes of one run of samples. The commit step gets these in order, and must leave
    /// each empty, as it is used again. A view that only adds things up needs none.
    type Output: Default + Send;

    /// Whether it takes what native filters print, through [`printed_text`](Self::printed_text).
    /// If not, that goes straight to standard output.
    const PLACES_PRINTED_TEXT: bool = false;

    /// Takes what native filters printed about the sample that comes next, or that they dropped.
    fn printed_text(&mut self, _text: &[u8], _output: &mut Self::Output) {}

    /// Takes a selected sample.
    fn sample(&mut self, sample: &Sample<'_>, output: &mut Self::Output);

    /// Whether it does anything in [`filtered_sample`](Self::filtered_sample). If not, saying so saves time.
    const TAKES_FILTERED_SAMPLES: bool = true;

    /// Takes a sample in the selected time and on a selected CPU that another filter turned down.
    fn filtered_sample(&mut self, _sample: &Sample<'_>) {}

    /// Takes a record of a type that [`Options::side_records`](crate::Options) lists.
    fn side_record(&mut self, _record: &SideRecord<'_>, _output: &mut Self::Output) {}

    /// Whether the two methods below are called.
    #[doc(hidden)]
    const SEES_EVERY_RECORD: bool = false;

    /// Takes each record, selected or not, before any other call about it.
    #[doc(hidden)]
    fn any_record(&mut self, _record: &AnyRecord<'_>, _output: &mut Self::Output) {}

    /// Takes a sample in the selected time and on a selected CPU, before the other filters do.
    #[doc(hidden)]
    fn covered_sample(&mut self, _sample: &Sample<'_>, _output: &mut Self::Output) {}

    /// Learns where the record that comes next is, so that its output can keep that without a copy.
    #[doc(hidden)]
    #[inline]
    fn next_is_stored(&mut self, _stored: StoredRecord<'_>, _output: &mut Self::Output) {}

    /// Takes a selected sample in place of the two calls above, if it has asked for bare samples.
    /// The thread that is stored with it is not its own.
    #[doc(hidden)]
    #[inline]
    fn bare_sample(
        &mut self,
        _stored: StoredRecord<'_>,
        _event: &Event,
        _fields: &perfdata_format::Sample<'_>,
        _output: &mut Self::Output,
    ) {
    }
}

/// For a pass that wants only the [`Summary`].
impl Worker for () {
    type Output = ();

    fn sample(&mut self, _sample: &Sample<'_>, _output: &mut ()) {}
}

pub(crate) struct Pipeline<'s, O, C> {
    recording: &'s Recording,
    filter: &'s Filter,
    options: &'s Options,
    has_native_filters: bool,
    sequencer: Mutex<Sequencer<'s>>,
    commit: Mutex<C>,
    state: Mutex<State<O>>,
    /// Signals that there may be something new to do.
    changed: Condvar,
    times: StepTimes,
}

struct State<O> {
    /// Empty outputs. A thread needs one to start a batch, which bounds the work in flight.
    spare_outputs: Vec<O>,
    spare_batches: Vec<InputBatch>,
    to_filter: InOrder<Job<O>>,
    /// What the native filters have seen.
    to_deliver: VecDeque<Job<O>>,
    to_commit: InOrder<O>,
    /// The number of batches, once the input has ended or a native filter has failed.
    batch_count: Option<u64>,
    is_stopped: bool,
    failure: Option<io::Error>,
    damage: Vec<perfdata_format::Error>,
    examined: Examiner,
}

/// A batch, and the output that a worker makes of it.
struct Job<O> {
    batch: InputBatch,
    output: O,
}

enum Step {
    Read,
    Filter,
    Deliver,
}

impl<'s, O: Default + Send, C: FnMut(&mut O) -> io::Result<()> + Send> Pipeline<'s, O, C> {
    pub(crate) fn new(
        recording: &'s Recording,
        filter: &'s Filter,
        options: &'s Options,
        sequencer: Sequencer<'s>,
        commit: C,
    ) -> Self {
        let state = State {
            spare_outputs: Vec::new(),
            spare_batches: Vec::new(),
            to_filter: InOrder::new(),
            to_deliver: VecDeque::new(),
            to_commit: InOrder::new(),
            batch_count: None,
            is_stopped: false,
            failure: None,
            damage: Vec::new(),
            examined: Examiner::default(),
        };
        Self {
            recording,
            filter,
            options,
            has_native_filters: false,
            sequencer: Mutex::new(sequencer),
            commit: Mutex::new(commit),
            state: Mutex::new(state),
            changed: Condvar::new(),
            times: StepTimes::default(),
        }
    }

    /// Runs each worker on a thread of its own. This thread runs the first, and any native filters.
    pub(crate) fn run<W: Worker<Output = O>>(
        mut self,
        workers: &mut [W],
        chain: Option<&mut FilterChain<'_>>,
    ) -> Result<Summary, Error> {
        self.has_native_filters = chain.is_some();
        let batches_per_thread = if self.has_native_filters { 3 } else { 2 };
        lock(&self.state).spare_outputs.resize_with(batches_per_thread * workers.len(), O::default);
        if let Some((first, others)) = workers.split_first_mut() {
            let pipeline = &self;
            thread::scope(|scope| {
                let mut is_alone = true;
                for worker in others {
                    let work = move || pipeline.work(worker, None, true);
                    // The others do the work of a thread that cannot be started.
                    match thread::Builder::new().spawn_scoped(scope, work) {
                        Ok(_) => is_alone = false,
                        Err(error) => log::debug!("cannot start a thread: {error}"),
                    }
                }
                // Waiting for input would hold up what the filters could see meanwhile.
                let may_read = is_alone || chain.is_none() || !self.recording.is_pipe();
                self.work(first, chain, may_read);
            });
        }

        self.times.log();
        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = state.failure {
            return Err(Error::Output(failure));
        }
        let (mut summary, ending) =
            self.sequencer.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
        state.damage.into_iter().for_each(|error| summary.note_damage(error));
        // A record with a wrong size leads the reader astray, so the first damage may be the cause.
        ending.inspect_err(|_| summary.warn_of_damage())?;
        summary.settle_health(state.examined.finish(), self.recording);
        Ok(summary)
    }

    fn work(
        &self,
        worker: &mut impl Worker<Output = O>,
        mut chain: Option<&mut FilterChain<'_>>,
        may_read: bool,
    ) {
        let _stop = self.stop_on_leaving();
        let unwinding = Unwinding::new(self.options.runtimes.clone());
        let mut emptied = None;
        while let Some((step, job)) = self.next_step(emptied.take(), chain.is_some(), may_read) {
            let deliverable = match (step, &mut chain) {
                (Step::Read, _) => self.read(job),
                (Step::Filter, Some(chain)) => {
                    self.run_filters(job, chain);
                    None
                }
                _ => Some(job),
            };
            if let Some(Job { mut batch, output }) = deliverable {
                self.deliver(&mut batch, &unwinding, worker, output);
                emptied = Some(batch);
            }
        }
    }

    /// Waits for something to do. A thread that reads next gets back the batch that it has `emptied`.
    fn next_step(
        &self,
        emptied: Option<InputBatch>,
        may_filter: bool,
        may_read: bool,
    ) -> Option<(Step, Job<O>)> {
        let mut state = lock(&self.state);
        state.spare_batches.extend(emptied);
        while !state.is_stopped {
            let is_over = state
                .batch_count
                .is_some_and(|count| !self.has_native_filters || count == state.to_filter.done());
            if may_filter
                && !is_over
                && let Some(job) = state.to_filter.take_due()
            {
                return Some((Step::Filter, job));
            }
            if let Some(job) = state.to_deliver.pop_front() {
                return Some((Step::Deliver, job));
            }
            if is_over {
                break;
            }
            if may_read
                && state.batch_count.is_none()
                && let Some(output) = state.spare_outputs.pop()
            {
                let batch = state.spare_batches.pop().unwrap_or_default();
                return Some((Step::Read, Job { batch, output }));
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    /// Fills the job's batch, and gives the job back if a worker can have it at once.
    fn read(&self, mut job: Job<O>) -> Option<Job<O>> {
        let mut sequencer = lock(&self.sequencer);
        let is_filled = self.times.ordering.count(|| sequencer.fill(&mut job.batch));
        drop(sequencer);
        if !is_filled {
            lock(&self.state).batch_count.get_or_insert(job.batch.number);
        } else if self.has_native_filters {
            self.times.working.count(|| job.batch.prepare_for_filters(self.recording, self.filter));
            lock(&self.state).to_filter.insert(job.batch.number, job);
        } else {
            return Some(job);
        }
        self.changed.notify_all();
        None
    }

    fn run_filters(&self, mut job: Job<O>, chain: &mut FilterChain<'_>) {
        let has_failed = !self.times.filtering.count(|| chain.screen(&mut job.batch));
        let mut state = lock(&self.state);
        state.to_filter.mark_done();
        if has_failed {
            state.batch_count = Some(state.to_filter.done());
        }
        state.to_deliver.push_back(job);
        drop(state);
        self.changed.notify_all();
    }

    /// However one thread leaves, a panic included, nothing more will be read.
    fn stop_on_leaving(&self) -> impl Drop {
        OnDrop(|| {
            lock(&self.state).is_stopped = true;
            self.changed.notify_all();
        })
    }

    fn deliver(
        &self,
        batch: &mut InputBatch,
        unwinding: &Unwinding,
        worker: &mut impl Worker<Output = O>,
        mut output: O,
    ) {
        let mut examiner = Examiner::new(self.options.scrutiny, batch.number);
        self.times.working.count(|| {
            batch.deliver(
                self.recording,
                self.filter,
                (unwinding, &mut examiner),
                worker,
                &mut output,
                |error| lock(&self.state).damage.push(error),
            )
        });
        if self.options.scrutiny != Scrutiny::Losses {
            lock(&self.state).examined.merge(examiner);
        }
        if let Err(error) = self.hand_in(batch.number, output) {
            let mut state = lock(&self.state);
            (state.failure, state.is_stopped) = (Some(error), true);
        }
    }

    /// Commits the output if it is due, and any that were waiting behind it.
    fn hand_in(&self, number: u64, output: O) -> io::Result<()> {
        let mut state = lock(&self.state);
        state.to_commit.insert(number, output);
        while let Some(mut output) = state.to_commit.take_due() {
            drop(state);
            self.times.committing.count(|| lock(&self.commit)(&mut output))?;
            state = lock(&self.state);
            state.to_commit.mark_done();
            state.spare_outputs.push(output);
            self.changed.notify_all();
        }
        Ok(())
    }
}

/// The scope passes a thread's panic on, so poisoning has nothing to add.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

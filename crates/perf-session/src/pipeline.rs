//! Runs workers over a recording in parallel, and commits their output in order.
//!
//! Every thread runs the same loop: take the sequencer and fill a batch, work on it alone, then hand
//! in the output. Whoever hands in the next batch due commits it, and any that were waiting behind
//! it. So no thread idles while there is work, and a batch stays in the cache of one CPU.

mod screening;

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::{io, thread};

use self::screening::Stages;
use crate::batch::Batch;
use crate::dlfilter::Chain;
use crate::health::Examiner;
use crate::selection::Filter;
use crate::sequencer::Sequencer;
use crate::unwinding::Unwinding;
use crate::{Error, Recording, Sample, Scrutiny, SideRecord, Summary};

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
}

/// For a pass that wants only the [`Summary`].
impl Worker for () {
    type Output = ();

    fn sample(&mut self, _sample: &Sample<'_>, _output: &mut ()) {}
}

pub(crate) struct Pipeline<'s, O, C> {
    recording: &'s Recording,
    filter: &'s Filter,
    scrutiny: Scrutiny,
    sequencer: Mutex<Sequencer<'s>>,
    commit: Mutex<C>,
    state: Mutex<State<O>>,
    /// Signals that there may be something new to do.
    changed: Condvar,
}

struct State<O> {
    /// Empty outputs. A thread needs one to start a batch, which bounds the work in flight.
    spare: Vec<O>,
    /// Outputs that wait for an earlier one, by batch.
    finished: BTreeMap<u64, O>,
    next_due: u64,
    stages: Stages<O>,
    is_stopped: bool,
    failure: Option<io::Error>,
    damage: Vec<perfdata_format::Error>,
    examined: Examiner,
}

impl<'s, O: Default + Send, C: FnMut(&mut O) -> io::Result<()> + Send> Pipeline<'s, O, C> {
    pub(crate) fn new(
        recording: &'s Recording,
        filter: &'s Filter,
        scrutiny: Scrutiny,
        sequencer: Sequencer<'s>,
        commit: C,
    ) -> Self {
        let state = State {
            spare: Vec::new(),
            finished: BTreeMap::new(),
            next_due: 0,
            stages: Stages::default(),
            is_stopped: false,
            failure: None,
            damage: Vec::new(),
            examined: Examiner::default(),
        };
        Self {
            recording,
            filter,
            scrutiny,
            sequencer: Mutex::new(sequencer),
            commit: Mutex::new(commit),
            state: Mutex::new(state),
            changed: Condvar::new(),
        }
    }

    /// Runs each worker on a thread of its own. This thread runs the first, and any native filters.
    pub(crate) fn run<W: Worker<Output = O>>(
        self,
        workers: &mut [W],
        chain: Option<&mut Chain<'_>>,
    ) -> Result<Summary, Error> {
        let in_flight = if chain.is_some() { 3 } else { 2 } * workers.len();
        lock(&self.state).spare.resize_with(in_flight, O::default);
        if let Some((first, others)) = workers.split_first_mut() {
            let (is_screened, pipeline) = (chain.is_some(), &self);
            thread::scope(|scope| {
                let mut is_alone = true;
                for worker in others {
                    let work = move || match is_screened {
                        true => pipeline.work_in_stages(worker, None, true),
                        false => pipeline.work(worker),
                    };
                    // The others do the work of a thread that cannot be started.
                    match thread::Builder::new().spawn_scoped(scope, work) {
                        Ok(_) => is_alone = false,
                        Err(error) => log::debug!("cannot start a thread: {error}"),
                    }
                }
                match chain {
                    // Waiting for input would hold up what the filters could see meanwhile.
                    Some(chain) => self.work_in_stages(
                        first,
                        Some(chain),
                        is_alone || !self.recording.is_pipe(),
                    ),
                    None => self.work(first),
                }
            });
        }

        let state = self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = state.failure {
            return Err(Error::Output(failure));
        }
        let (mut summary, ending) =
            self.sequencer.into_inner().unwrap_or_else(PoisonError::into_inner).finish();
        ending?;
        summary.settle_health(state.examined.finish(), self.recording);
        state.damage.into_iter().for_each(|error| summary.note_damage(error));
        Ok(summary)
    }

    fn work(&self, worker: &mut impl Worker<Output = O>) {
        let _stop = self.stop_on_leaving();
        let (mut batch, unwinding) = (Batch::default(), Unwinding::default());
        while let Some(output) = self.spare_output() {
            if !lock(&self.sequencer).fill(&mut batch) {
                break;
            }
            self.deliver(&mut batch, &unwinding, worker, output);
        }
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
        batch: &mut Batch,
        unwinding: &Unwinding,
        worker: &mut impl Worker<Output = O>,
        mut output: O,
    ) {
        let mut examiner = Examiner::new(self.scrutiny, batch.number);
        batch.deliver(
            self.recording,
            self.filter,
            (unwinding, &mut examiner),
            worker,
            &mut output,
            |error| lock(&self.state).damage.push(error),
        );
        if self.scrutiny != Scrutiny::Losses {
            lock(&self.state).examined.merge(examiner);
        }
        if let Err(error) = self.hand_in(batch.number, output) {
            let mut state = lock(&self.state);
            (state.failure, state.is_stopped) = (Some(error), true);
        }
    }

    fn spare_output(&self) -> Option<O> {
        let state = self
            .changed
            .wait_while(lock(&self.state), |state| state.spare.is_empty() && !state.is_stopped);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        state.spare.pop().filter(|_| !state.is_stopped)
    }

    fn hand_in(&self, number: u64, output: O) -> io::Result<()> {
        let mut state = lock(&self.state);
        state.finished.insert(number, output);
        // `next_due` moves on only after its commit, so one thread at a time gets an output here.
        while let Some(mut output) = {
            let due = state.next_due;
            state.finished.remove(&due)
        } {
            drop(state);
            lock(&self.commit)(&mut output)?;
            state = lock(&self.state);
            state.next_due += 1;
            state.spare.push(output);
            self.changed.notify_all();
        }
        Ok(())
    }
}

/// The scope passes a thread's panic on, so poisoning has nothing to add.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        (self.0)();
    }
}

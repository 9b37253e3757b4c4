//! The part of reading that depends on order, and so runs on one thread at a time.
//!
//! Each source has a [`Lane`], which sorts it. The sequencer merges the lanes, and the [`Dispatcher`]
//! applies what comes out to the one machine.

mod counter_deltas;
pub(crate) mod deferred;
mod dispatcher;
mod lane;
mod process_snapshot;
mod queue;
mod residency;
mod stitcher;

use dispatcher::Dispatcher;
use lane::{Lane, Reading};
pub use process_snapshot::ProcessSnapshot;

use crate::batch::InputBatch;
use crate::machine::Machine;
use crate::progress::Observer;
use crate::selection::Filter;
use crate::source::Input;
use crate::{Options, Progress, Recording, Summary};

pub(crate) struct Sequencer<'s> {
    /// The recording's own comes first.
    lanes: Vec<Lane<'s>>,
    dispatcher: Dispatcher<'s>,
    batches_made: u64,
    observer: Option<Observer>,
}

impl<'s> Sequencer<'s> {
    pub(crate) fn new(
        inputs: Vec<Input>,
        recording: &'s Recording,
        filter: &'s Filter,
        options: &'s Options,
        observer: Option<Observer>,
    ) -> Self {
        let machine = Machine::new(recording, options);
        Self {
            lanes: inputs.into_iter().map(|input| Lane::new(input, recording, options)).collect(),
            dispatcher: Dispatcher::new(recording, filter, options, machine),
            batches_made: 0,
            observer,
        }
    }

    /// Fills an empty batch with the next work, and says whether there was any.
    pub(crate) fn fill(&mut self, batch: &mut InputBatch) -> bool {
        batch.number = self.batches_made;
        self.dispatcher.forget_contexts();
        let reading = match &mut self.lanes[..] {
            [lane] => fill_from_one(lane, &mut self.dispatcher, batch),
            lanes => fill_from_many(lanes, &mut self.dispatcher, batch),
        };
        if let Reading::Ended = reading {
            self.dispatcher.finish(batch);
            if batch.is_empty() {
                return false;
            }
        }
        self.batches_made += 1;
        if let Some(observer) = &mut self.observer {
            let samples = self.dispatcher.summary.events.iter().map(|event| event.samples).sum();
            observer(Progress { samples, share: self.lanes[0].share_read() });
        }
        true
    }

    /// Also gives the error of the first source that had one.
    pub(crate) fn finish(mut self) -> (Summary, Result<(), perfdata_format::Error>) {
        let mut summary = self.dispatcher.summary;
        summary.records = std::mem::take(&mut self.lanes[0].counts);
        summary.shortfall = self.lanes.iter().find_map(Lane::shortfall);
        if let Some(weigher) = &self.dispatcher.weigher {
            summary.weight_notes = weigher.notes(self.dispatcher.recording);
        }
        summary.health.short_threads =
            self.dispatcher.lifetimes.and_then(|lifetimes| lifetimes.finish(&summary.events));
        (summary, self.lanes.into_iter().filter_map(|lane| lane.ending).collect())
    }
}

/// With nothing to merge, no record's time is looked at again.
fn fill_from_one(
    lane: &mut Lane<'_>,
    dispatcher: &mut Dispatcher<'_>,
    batch: &mut InputBatch,
) -> Reading {
    while !batch.is_full() {
        if !lane.release(dispatcher, batch) {
            match lane.read(dispatcher, batch) {
                Reading::Advanced => {}
                stop => return stop,
            }
        }
    }
    Reading::Advanced
}

/// A record is released once every lane has ended or shown its next. Of equal times, the first
/// lane's goes first.
fn fill_from_many<'s>(
    lanes: &mut [Lane<'s>],
    dispatcher: &mut Dispatcher<'s>,
    batch: &mut InputBatch,
) -> Reading {
    while !batch.is_full() {
        for lane in &mut *lanes {
            dispatcher.source_events = lane.events;
            while lane.next_time().is_none() {
                match lane.read(dispatcher, batch) {
                    Reading::Advanced if !batch.is_full() => {}
                    Reading::Ended => break,
                    stop => return stop,
                }
            }
        }
        let ready = lanes.iter_mut().filter_map(|lane| Some((lane.next_time()?, lane)));
        let Some((_, earliest)) = ready.min_by_key(|&(time, _)| time) else {
            return Reading::Ended;
        };
        dispatcher.source_events = earliest.events;
        earliest.release(dispatcher, batch);
    }
    Reading::Advanced
}

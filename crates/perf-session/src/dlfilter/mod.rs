//! Native filters (`--dlfilter`), which see every sample in order on one thread.
//!
//! They run between the sequencer and the workers, so a sample that they drop costs no more. What
//! they print is kept with the batch, and so takes its place among the workers' output.

mod answers;
mod prepared;

use std::path::PathBuf;

use answers::{AnswerStore, Answers, attr_as_recorded};
use dlfilter_abi::Verdict;
use dlfilter_abi::host::{self, Capture, Stage};
use prepared::BuiltInVerdict;
pub(crate) use prepared::PreparedSamples;

use crate::batch::{FilterOutcome, InputBatch};
use crate::{Architecture, Dlfilter, Recording};

/// Started filters. A sample must pass each.
pub(crate) struct FilterChain<'s> {
    filters: Vec<host::Filter>,
    capture: Option<Capture>,
    recording: &'s Recording,
    store: AnswerStore,
    failure: Option<host::Error>,
}

impl<'s> FilterChain<'s> {
    pub(crate) fn start(
        wanted: &[Dlfilter],
        captures: bool,
        recording: &'s Recording,
    ) -> Result<Self, host::Error> {
        let mut capture = captures.then(Capture::new);
        let load = |filter: &Dlfilter| host::Filter::load(&filter.file, &filter.arguments);
        let mut filters = wanted.iter().map(load).collect::<Result<Vec<_>, _>>()?;
        filters.iter_mut().try_for_each(host::Filter::start)?;
        capture.iter_mut().for_each(|capture| capture.set_active(true));
        let store = AnswerStore {
            attrs: recording.events.iter().map(|event| attr_as_recorded(&event.attr)).collect(),
            is_x86: matches!(
                recording.metadata.features.arch.as_deref().map(Architecture::of_machine),
                Some(Architecture::X86_64 | Architecture::X86)
            ),
            code: Default::default(),
            source_file: PathBuf::new(),
        };
        Ok(Self { filters, capture, recording, store, failure: None })
    }

    /// Settles the outcome of each sample, and says whether to go on. A filter's error ends the batch there.
    pub(crate) fn screen(&mut self, batch: &mut InputBatch) -> bool {
        let mut row = 0;
        batch.screen(self.recording, |prepared, item, sample, printed| {
            if self.failure.is_some() {
                return None;
            }
            let Some(verdict) = prepared.verdicts[item] else { return Some(FilterOutcome::Kept) };
            let answers = &mut Answers { sample, store: &mut self.store };
            let outcome = judge(&mut self.filters, &prepared.samples, row, verdict, answers);
            row += 1;
            self.capture.iter_mut().for_each(|capture| capture.take(printed));
            Some(outcome.unwrap_or_else(|error| {
                self.failure = Some(error);
                FilterOutcome::OutOfRange
            }))
        });
        self.failure.is_none()
    }

    /// Stops every filter, whatever has failed, and gives the first failure.
    pub(crate) fn stop(mut self) -> Result<(), host::Error> {
        self.capture.iter_mut().for_each(|capture| capture.set_active(false));
        let stopped: Vec<_> = self.filters.iter_mut().map(host::Filter::stop).collect();
        self.failure.take().map(Err).into_iter().chain(stopped).collect()
    }
}

#[inline]
fn judge(
    filters: &mut [host::Filter],
    samples: &host::Batch,
    row: usize,
    BuiltInVerdict { is_covered, is_selected }: BuiltInVerdict,
    answers: &mut Answers<'_, '_>,
) -> Result<FilterOutcome, host::Error> {
    let mut passes = |stage| {
        for filter in filters.iter_mut().filter(|filter| filter.has(stage)) {
            if filter.filter(stage, samples, row, answers)? == Verdict::Drop {
                return Ok(false);
            }
        }
        Ok::<_, host::Error>(true)
    };
    let is_kept = passes(Stage::Early)? && is_covered && is_selected && passes(Stage::Late)?;
    Ok(match (is_kept, is_covered) {
        (true, _) => FilterOutcome::Kept,
        (false, true) => FilterOutcome::Filtered,
        (false, false) => FilterOutcome::OutOfRange,
    })
}

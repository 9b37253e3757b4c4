//! Native filters (`--dlfilter`), which see every sample in order on one thread.
//!
//! They run between the sequencer and the workers, so a sample that they drop costs no more. What
//! they print is kept with the batch, and so takes its place among the workers' output.

mod ahead;
mod answers;

use std::ffi::OsString;
use std::path::PathBuf;

pub(crate) use ahead::Ahead;
use ahead::Standing;
use answers::{Answers, Shared, attr_as_recorded};
use dlfilter_abi::Verdict;
use dlfilter_abi::host::{self, Capture, Stage};

use crate::batch::{Batch, Fate};
use crate::{Architecture, Recording};

/// A shared object that chooses samples, as perf-dlfilter(1) describes. It is trusted native code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dlfilter {
    /// Its path, or a bare name that is searched for as perf does.
    pub file: PathBuf,
    /// What its `args` callback gives.
    pub arguments: Vec<OsString>,
}

impl Dlfilter {
    /// A filter with no arguments.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), arguments: Vec::new() }
    }
}

/// Started filters. A sample must pass each.
pub(crate) struct Chain<'s> {
    filters: Vec<host::Filter>,
    capture: Option<Capture>,
    recording: &'s Recording,
    shared: Shared,
    failure: Option<host::Error>,
}

impl<'s> Chain<'s> {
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
        let shared = Shared {
            attrs: recording.events.iter().map(|event| attr_as_recorded(&event.attr)).collect(),
            is_x86: matches!(
                recording.metadata.features.arch.as_deref().map(Architecture::of_machine),
                Some(Architecture::X86_64 | Architecture::X86)
            ),
            code: Default::default(),
            source_file: PathBuf::new(),
        };
        Ok(Self { filters, capture, recording, shared, failure: None })
    }

    /// Settles the fate of each sample, and says whether to go on. A filter's error ends the batch there.
    pub(crate) fn screen(&mut self, batch: &mut Batch) -> bool {
        let mut row = 0;
        batch.screen(self.recording, |ahead, item, sample, printed| {
            if self.failure.is_some() {
                return None;
            }
            let Some(standing) = ahead.standings[item] else { return Some(Fate::Kept) };
            let answers = &mut Answers { sample, shared: &mut self.shared };
            let fate = judge(&mut self.filters, &ahead.samples, row, standing, answers);
            row += 1;
            self.capture.iter_mut().for_each(|capture| capture.take(printed));
            Some(fate.unwrap_or_else(|error| {
                self.failure = Some(error);
                Fate::Unseen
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
    Standing { is_covered, is_selected }: Standing,
    answers: &mut Answers<'_, '_>,
) -> Result<Fate, host::Error> {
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
        (true, _) => Fate::Kept,
        (false, true) => Fate::Filtered,
        (false, false) => Fate::Unseen,
    })
}

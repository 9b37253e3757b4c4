//! A trace's samples, as blocks of records.

use std::io;
use std::sync::Arc;

use perfdata_format::{Block, Framer, Metadata};

use crate::merge::Merge;
use crate::records::Records;
use crate::{Memory, Survey, TraceKind, TraceOptions, pt, spe};

/// Why a recording's trace is not decoded.
#[derive(Debug, thiserror::Error)]
pub enum Undecodable {
    /// There is no decoder for it.
    #[error("it is of {}, and only Intel PT and Arm SPE are decoded", .0.name())]
    Kind(TraceKind),
    /// The decoder was left out of this build.
    #[error("this program was built without the feature `intel-pt`")]
    NotBuilt,
    /// Its description is missing or damaged.
    #[error("the record that describes it is missing or damaged")]
    Settings,
    /// Its bytes cannot be read.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Decodes a trace as its records are asked for, a little ahead and on other threads.
pub struct TraceSource {
    metadata: Metadata,
    framer: Framer,
    /// `None` after the last step.
    merger: Option<Box<dyn Merge>>,
    records: Records,
}

impl TraceSource {
    /// Decodes on `jobs` threads.
    pub fn new(
        mut survey: Survey,
        memory: Arc<dyn Memory>,
        options: &TraceOptions,
        jobs: usize,
    ) -> Result<Self, Undecodable> {
        survey.finish();
        let records = Records::new(options, std::mem::take(&mut survey.losses));
        let (metadata, merger) = match survey.kind.ok_or(Undecodable::Settings)? {
            TraceKind::INTEL_PT if !cfg!(feature = "intel-pt") => {
                return Err(Undecodable::NotBuilt);
            }
            TraceKind::INTEL_PT => pt::start(survey, memory, options, jobs)?,
            TraceKind::ARM_SPE => spe::start(survey, options, jobs)?,
            other => return Err(Undecodable::Kind(other)),
        };
        Ok(Self { framer: Framer::new(&metadata), metadata, merger: Some(merger), records })
    }

    /// The events of its samples. Either all of them have times, or none.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The next samples and errors, or `None` at the end.
    pub fn next_block(&mut self) -> io::Result<Option<Block>> {
        let Some(merger) = &mut self.merger else { return Ok(None) };
        if !merger.fill(&mut self.records)? {
            self.merger = None;
            self.records.note_time(u64::MAX);
            if self.records.errors > 0 {
                log::warn!(
                    "decoding the trace failed at {} places, where something is missing; \
                     `script --itrace=e` lists them",
                    self.records.errors
                );
            }
        }
        let bytes = self.records.take();
        Ok((!bytes.is_empty()).then(|| self.framer.block(bytes)))
    }
}

impl std::fmt::Debug for TraceSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("TraceSource").finish_non_exhaustive()
    }
}

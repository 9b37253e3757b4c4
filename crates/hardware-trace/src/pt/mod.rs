//! Intel Processor Trace.
//!
//! The CPU writes only what the code cannot tell: a bit for each conditional branch, and the targets
//! of indirect ones. A [`walker`] follows the code from packet to packet. It can start afresh at each
//! point of synchronisation, so pieces of a trace are walked on any thread. What spans them, such as
//! call stacks and periods, is left to the [`synthesizer`].

mod call_stack;
mod code;
mod decoder;
#[cfg_attr(not(feature = "intel-pt"), path = "no_disassembler.rs")]
mod disassembler;
pub(crate) mod dump;
mod instruction;
mod packet;
mod sampling;
mod settings;
mod snapshots;
mod step;
mod synthesizer;
mod timing;
mod walker;

use std::sync::Arc;

use perfdata_format::Metadata;

use self::decoder::PtDecoder;
use self::settings::Settings;
use self::synthesizer::PtSynthesizer;
use crate::merge::{Merge, Merger};
use crate::{Memory, Survey, TraceOptions, Undecodable};

pub(crate) fn start(
    survey: Survey,
    memory: Arc<dyn Memory>,
    options: &TraceOptions,
    jobs: usize,
) -> Result<(Metadata, Box<dyn Merge>), Undecodable> {
    let options = &options.for_instruction_trace();
    let settings = Settings::new(&survey, options).ok_or(Undecodable::Settings)?;
    let streams = Vec::from_iter(survey.streams.into_values());
    let (synthesizer, metadata) =
        PtSynthesizer::new(&settings, &streams, survey.fresh_starts, options);
    let decoder =
        PtDecoder { settings, streams: streams.clone(), schedule: survey.schedule, memory };
    Ok((metadata, Box::new(Merger::new(decoder, synthesizer, &streams, jobs)?)))
}

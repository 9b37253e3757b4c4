//! Intel Processor Trace.

mod packet;

use std::sync::Arc;

use perfdata_format::Metadata;

use crate::merge::Merge;
use crate::{Memory, Survey, TraceKind, TraceOptions, Undecodable};

pub(crate) fn start(
    _: Survey,
    _: Arc<dyn Memory>,
    _: &TraceOptions,
    _: usize,
) -> Result<(Metadata, Box<dyn Merge>), Undecodable> {
    Err(Undecodable::Kind(TraceKind::INTEL_PT))
}

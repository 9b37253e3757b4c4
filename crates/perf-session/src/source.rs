//! Where records come from.

use std::ops::Range;

use perfdata_format::{AttrFlags, Block, Container, Metadata, Reader, Shortfall};

use crate::Recording;

/// A supply of records, in the order in which they were written.
pub trait RecordSource: Send {
    /// The events and features of the records to come.
    fn metadata(&self) -> &Metadata;

    /// The form that the records come in.
    fn container(&self) -> &Container;

    /// The next records, or `None` at the end. It may wait for them.
    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error>;

    /// How the supply is incomplete, as far as is known yet. After the end it is final.
    fn shortfall(&self) -> Option<Shortfall> {
        None
    }

    /// The part of the supply that has been handed out, from 0 to 1, if its size is known.
    fn share_read(&self) -> Option<f64> {
        None
    }
}

impl RecordSource for Reader {
    fn metadata(&self) -> &Metadata {
        self.metadata()
    }

    fn container(&self) -> &Container {
        self.container()
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        self.next_block()
    }

    fn shortfall(&self) -> Option<Shortfall> {
        self.shortfall()
    }

    fn share_read(&self) -> Option<f64> {
        self.share_read()
    }
}

/// One of a session's sources.
pub(crate) struct Input {
    pub(crate) source: Box<dyn RecordSource>,
    /// Where its events are among the recording's.
    pub(crate) events: Range<usize>,
    /// Whether it is a decoder, whose records come in their final order.
    pub(crate) is_decoded: bool,
}

impl Input {
    pub(crate) fn new(source: impl RecordSource + 'static, events: Range<usize>) -> Self {
        Self { source: Box::new(source), events, is_decoded: false }
    }

    /// Whether asking it for more may take any time.
    pub(crate) fn may_wait(&self) -> bool {
        matches!(self.source.container(), Container::Pipe { .. })
    }

    /// Without times on the other records, sorted samples would part from their mappings.
    pub(crate) fn can_be_sorted(&self, recording: &Recording) -> bool {
        let mut events = recording.events[self.events.clone()].iter();
        self.may_wait() || events.all(|event| event.attr.flags.contains(AttrFlags::SAMPLE_ID_ALL))
    }
}

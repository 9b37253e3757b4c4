//! Records straight from a ring buffer.

use std::sync::Arc;

use super::{EventTable, HEADER_SIZE, Header, RawRecord};
use crate::{Block, Metadata};

/// Finds the records in bytes that have no recording around them yet.
#[derive(Debug)]
pub struct Framer(Arc<EventTable>);

impl Framer {
    /// For the records of the events in `metadata`.
    pub fn new(metadata: &Metadata) -> Self {
        Self(Arc::new(EventTable::new(metadata)))
    }

    /// Makes a block of whole records, as a source of a session hands them out.
    #[doc(hidden)]
    pub fn block(&self, records: Vec<u8>) -> Block {
        Block::owning(records, Arc::clone(&self.0))
    }

    /// The whole records that `bytes` begin with.
    #[inline]
    pub fn records<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = RawRecord<'a>> {
        let mut rest = bytes;
        std::iter::from_fn(move || {
            let offset = (bytes.len() - rest.len()) as u64;
            let header = Header::parse(rest, self.0.order)?;
            let bytes =
                rest.split_off(..header.size.into()).filter(|bytes| bytes.len() >= HEADER_SIZE)?;
            Some(RawRecord { header, bytes, offset, events: &self.0 })
        })
    }
}

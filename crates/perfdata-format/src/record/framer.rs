//! Records straight from a ring buffer.

use super::{EventTable, HEADER_SIZE, Header, RawRecord};
use crate::Metadata;

/// Finds the records in bytes that have no recording around them yet.
#[derive(Debug)]
pub struct Framer(EventTable);

impl Framer {
    /// For the records of the events in `metadata`.
    pub fn new(metadata: &Metadata) -> Self {
        Self(EventTable::new(metadata))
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

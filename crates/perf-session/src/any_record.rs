//! A record as it is stored, for a view that dumps them all.

use perfdata_format::RawRecord;

use crate::KernelCode;

/// A record of any type, and where it is.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
#[non_exhaustive]
pub struct AnyRecord<'a> {
    pub raw: RawRecord<'a>,
    /// The `N` of its file `data.N`, if the recording is a folder.
    pub part: Option<u32>,
    /// Its offset in its file, or else that of the compressed record that holds it.
    pub offset: u64,
    /// How many events the records before it have described, as those of a pipe do.
    pub events_described: usize,
    pub kernel: KernelCode<'a>,
}

//! Reads and writes perf.data.
#![allow(dead_code)]

mod attr;
mod bytes;
mod codes;

pub use attr::{Attr, AttrFlags, BranchSampleType, EventKind, ReadFormat, SampleType};
pub use bytes::ByteOrder;

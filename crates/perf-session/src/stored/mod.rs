//! Samples that were named once and stored, as in a data set, go through a session again.
//!
//! Their frames get made-up addresses in an address space that every process shares, so the filters
//! and views need no second way to read.

mod code;

use std::collections::BTreeMap;

pub(crate) use self::code::StoredLibrary;
pub use self::code::{StoredChain, StoredCode, StoredFrame};

/// What was stored beside the samples that a source makes up records for.
#[derive(Debug, Default)]
pub struct Stored {
    /// The ID of the recording that they are from, if that is just one.
    pub recording_id: Option<String>,
    /// Its labels.
    pub labels: BTreeMap<String, String>,
    /// The IDs of the recordings that it was merged from.
    pub replaces: Vec<String>,
    /// The frames that their addresses stand for.
    pub code: StoredCode,
    /// By event, the field whose values its periods are.
    pub weight_fields: Vec<Option<String>>,
    /// The records that were lost.
    pub lost: u64,
    /// How often sampling was throttled.
    pub throttles: u64,
    /// Whether a recording was damaged or cut short.
    pub is_incomplete: bool,
    /// The notes on their health, each a problem, `; ` and its remedy.
    pub warnings: Vec<String>,
}

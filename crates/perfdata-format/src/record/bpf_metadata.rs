//! The record of an eBPF program's metadata variables.

use crate::bytes::{Cursor, Encoder};

const NAME_SIZE: usize = 512;
const KEY_SIZE: usize = 64;
const VALUE_SIZE: usize = 256;

/// `PERF_RECORD_BPF_METADATA`. Text that is too long for its field is cut when it is written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BpfMetadata<'a> {
    /// The program's symbol, `bpf_prog_TAG_NAME`.
    pub prog_name: &'a [u8],
    /// Keys and values. A string's double quotes are part of its value.
    pub entries: Vec<(&'a [u8], &'a [u8])>,
}

impl<'a> BpfMetadata<'a> {
    /// The most entries that one record has room for.
    pub const MAX_ENTRIES: usize = 202;
    /// The most bytes of a value that are kept.
    pub const MAX_VALUE_LENGTH: usize = VALUE_SIZE - 1;

    pub(super) fn parse(body: &mut Cursor<'a>) -> Option<Self> {
        let (prog_name, count) = (body.padded_text(NAME_SIZE as u64)?, body.u64()?);
        let entries = body.repeat(count, |entry| {
            Some((entry.padded_text(KEY_SIZE as u64)?, entry.padded_text(VALUE_SIZE as u64)?))
        })?;
        Some(Self { prog_name, entries })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        fixed_text(body, self.prog_name, NAME_SIZE);
        body.u64(self.entries.len() as u64);
        for (key, value) in &self.entries {
            fixed_text(body, key, KEY_SIZE);
            fixed_text(body, value, VALUE_SIZE);
        }
    }
}

fn fixed_text(body: &mut Encoder<'_>, text: &[u8], size: usize) {
    body.aligned_text(&text[..text.len().min(size - 1)], size);
}

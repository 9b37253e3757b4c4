//! Samples in their C form, made ready ahead of the filter's thread.

use std::slice;

use bumpalo::Bump;

use crate::host::answers::{c_string, raw_location, raw_sample};
use crate::host::{Location, Sample};
use crate::raw::{perf_dlfilter_al, perf_dlfilter_sample};

/// Copies of samples, each with the answer of `resolve_ip`.
///
/// A filter runs on one thread. Any other can fill a batch, which leaves that thread little to do.
#[derive(Default)]
pub struct Batch {
    rows: Vec<Row>,
    /// Holds all that the rows point to.
    arena: Bump,
    /// The latest copy in `arena` of each [`Text`], with its length. Most samples repeat them.
    latest: [Option<(*const u8, usize)>; Text::COUNT],
}

// SAFETY: Every pointer leads into the batch's own arena.
unsafe impl Send for Batch {}

pub(in crate::host) struct Row {
    pub(super) sample: perf_dlfilter_sample,
    pub(super) ip: perf_dlfilter_al,
}

/// The strings of a row.
#[derive(Clone, Copy)]
pub(in crate::host) enum Text {
    Symbol,
    Dso,
    BuildId,
    Comm,
    Event,
}

impl Text {
    const COUNT: usize = Self::Event as usize + 1;
}

impl Batch {
    /// Adds a sample, and what is at its `ip`. Samples are numbered from 0.
    #[inline]
    pub fn push(&mut self, sample: &Sample<'_>, ip: &Location<'_>) {
        let event = self.keep(Text::Event, sample.event);
        let ip = raw_location(ip, |text, bytes| self.keep(text, bytes));
        self.rows.push(Row { sample: raw_sample(sample, event, &self.arena), ip });
    }

    /// Removes all samples, and keeps the memory.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.latest = Default::default();
        self.arena.reset();
    }

    pub(in crate::host) fn row(&self, index: usize) -> &Row {
        &self.rows[index]
    }

    #[inline]
    fn keep(&mut self, text: Text, bytes: &[u8]) -> *const u8 {
        if matches!(text, Text::Symbol) {
            return c_string(&self.arena, bytes);
        }
        let latest = &mut self.latest[text as usize];
        // SAFETY: `latest` is forgotten whenever the arena is reset.
        let known = latest.map(|(start, length)| unsafe { slice::from_raw_parts(start, length) });
        let copy = || (c_string(&self.arena, bytes), bytes.len());
        latest.insert(latest.filter(|_| known == Some(bytes)).unwrap_or_else(copy)).0
    }
}

//! Counts what the kernel's `PERF_RECORD_AUX` records say is missing from a trace.

use perfdata_format::{RawRecord, Record, RecordKind};

/// `PERF_AUX_FLAG_*`.
const TRUNCATED: u64 = 1;
const PARTIAL: u64 = 4;
const COLLISION: u64 = 8;

/// How many runs of the trace the kernel has announced, and how many with each flaw.
#[derive(Debug, Default)]
pub(super) struct Gaps {
    runs: u64,
    truncated: u64,
    partial: u64,
    collided: u64,
}

impl Gaps {
    pub(super) fn count(&mut self, record: RawRecord<'_>) {
        let Ok(Record::Other { kind: RecordKind::AUX, body, .. }) = record.parse() else { return };
        let &[_offset, _size, flags, ..] = body.as_chunks().0 else { return };
        let has = |flag| u64::from(u64::from_ne_bytes(flags) & flag != 0);
        self.runs += 1;
        self.truncated += has(TRUNCATED);
        self.partial += has(PARTIAL);
        self.collided += has(COLLISION);
    }

    /// `pages` is the size of the trace's buffers.
    pub(super) fn warn(&self, pages: usize) {
        let Self { runs, truncated, partial, collided } = *self;
        if truncated > 0 {
            log::warn!(
                "the trace has gaps, as its buffer was full after {truncated} of {runs} runs; \
                 trace less, or give a larger buffer, as in -m,{}",
                pages * 4
            );
        }
        if partial > 0 {
            log::warn!("the processor left gaps in {partial} of the trace's {runs} runs");
        }
        if collided > 0 {
            log::warn!(
                "in {collided} of the trace's {runs} runs, samples were dropped as the one before \
                 was not finished; give a longer period with -c"
            );
        }
    }
}

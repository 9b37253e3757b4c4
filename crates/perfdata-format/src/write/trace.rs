//! Writes a hardware trace, and the records that say how to decode it.

use std::io::{self, Write};

use super::Writer;
use crate::bytes::Encoder;
use crate::record::Header;
use crate::{AuxtraceLocation, RecordKind};

/// `PERF_RECORD_TIME_CONV`: how the clock in a trace gives the times of records. The fields are
/// those of `perf_event_mmap_page`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct TimeConversion {
    pub time_shift: u64,
    pub time_mult: u64,
    pub time_zero: u64,
    pub time_cycles: u64,
    pub time_mask: u64,
    /// Whether the clock has only the bits of `time_mask`.
    pub is_short: bool,
}

/// What a decoder must know before it meets a trace.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct TracePreamble {
    pub time_conversion: Option<TimeConversion>,
    /// The type in `PERF_RECORD_AUXTRACE_INFO`, which gives `settings` their meaning.
    pub kind: u32,
    pub settings: Vec<u64>,
}

/// `PERF_RECORD_AUXTRACE`: a run of one buffer's trace.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct TracePiece {
    /// The buffer's number.
    pub index: u32,
    pub tid: Option<u32>,
    /// Absent if the buffer is a thread's.
    pub cpu: Option<u32>,
    /// Its place in all that the buffer has held.
    pub offset: u64,
    /// The trace's clock when it was read.
    pub reference: u64,
    pub bytes: Vec<u8>,
}

#[doc(hidden)]
impl<W: Write> Writer<W> {
    pub fn write_trace_preamble(&mut self, preamble: &TracePreamble) -> io::Result<()> {
        if let Some(time) = preamble.time_conversion {
            self.write_own(RecordKind::TIME_CONV, |body| {
                [time.time_shift, time.time_mult, time.time_zero, time.time_cycles, time.time_mask]
                    .into_iter()
                    .for_each(|word| body.u64(word));
                let has_time_zero = true;
                body.bytes(&[has_time_zero.into(), time.is_short.into()]);
                body.zeros(6);
            })?;
        }
        self.write_own(RecordKind::AUXTRACE_INFO, |body| {
            body.u32(preamble.kind);
            body.u32(0);
            preamble.settings.iter().for_each(|&word| body.u64(word));
        })?;
        // The feature marks a recording with a trace, even if that stays empty.
        self.metadata.features.auxtrace_index.get_or_insert_default();
        Ok(())
    }

    /// Adds the piece to a file's index too. It is never compressed.
    pub fn write_trace(&mut self, piece: &TracePiece) -> io::Result<()> {
        let padded_size = piece.bytes.len().next_multiple_of(8);
        let location = self.write_own(RecordKind::AUXTRACE, |body| {
            body.u64(padded_size as u64);
            body.u64(piece.offset);
            body.u64(piece.reference);
            body.u32(piece.index);
            body.u32(piece.tid.unwrap_or(u32::MAX));
            body.u32(piece.cpu.unwrap_or(u32::MAX));
            body.u32(0);
        })?;
        if !self.is_pipe() {
            self.metadata.features.auxtrace_index.get_or_insert_default().push(location);
        }
        self.write_uncompressed(&piece.bytes)?;
        self.write_uncompressed(&[0; 8][..padded_size - piece.bytes.len()]).map(drop)
    }

    fn write_own(
        &mut self,
        kind: RecordKind,
        write_body: impl FnOnce(&mut Encoder<'_>),
    ) -> io::Result<AuxtraceLocation> {
        let mut record = Vec::new();
        Header::frame(&mut Encoder::new(&mut record, self.metadata.byte_order), |body| {
            write_body(body);
            (kind, 0)
        })?;
        let offset = self.write_uncompressed(&record)?;
        Ok(AuxtraceLocation { offset, size: record.len() as u64 })
    }
}

//! Cuts a trace between records, and reads the pieces.

use std::io;
use std::ops::Range;

use super::operation::{Damage, LONGEST_RECORD, Operation, Operations};
use crate::protocol::{Decoder, Piece, Steps};
use crate::stream::{Buffer, Run, Stream};
use crate::time::Clock;

/// About a thousand records. Each CPU has a few pieces in memory, and a machine may have hundreds.
const LONGEST_PIECE: u64 = 64 << 10;

pub(super) struct SpeDecoder {
    /// `None` if times are passed over.
    pub(super) clock: Option<Clock>,
}

/// The records of a piece, each with its time, or zero if it has none.
#[derive(Default)]
pub(super) struct Sampled(pub(super) Vec<(u64, Result<Operation, Damage>)>);

impl Decoder for SpeDecoder {
    type Cache = Vec<u8>;
    type Decoded = Sampled;

    /// A record's start is only certain to who has read those before it. So the trace is read through
    /// once here, and each run that this gives is one piece.
    fn runs(&self, stream: &Stream) -> io::Result<Vec<(Run, u64)>> {
        let (mut pieces, mut bytes) = (Vec::new(), Vec::new());
        for run in stream.runs() {
            let mut start = 0;
            while start < run.length {
                bytes.clear();
                run.read(start..start + LONGEST_PIECE, &mut bytes)?;
                let is_last = start + LONGEST_PIECE >= run.length;
                let length = if is_last { bytes.len() } else { last_boundary(&bytes) } as u64;
                pieces.push((part_of(&run, start..start + length), length));
                start += length;
            }
        }
        Ok(pieces)
    }

    fn decode(&self, piece: &Piece, bytes: &mut Vec<u8>) -> io::Result<Sampled> {
        bytes.clear();
        piece.run.read(piece.positions.clone(), bytes)?;
        let timed = Operations { rest: bytes }.map(|read| {
            let ticks = read.ok().and_then(|operation| operation.ticks);
            (self.clock.zip(ticks).map_or(0, |(clock, ticks)| clock.nanoseconds(ticks)), read)
        });
        Ok(Sampled(timed.collect()))
    }
}

impl Steps for Sampled {
    fn time(&self, position: usize) -> Option<u64> {
        self.0.get(position).map(|&(time, _)| time)
    }
}

/// Whether a stream was recorded with timestamps, going by its first records.
pub(super) fn has_timestamps(stream: &Stream) -> io::Result<bool> {
    let mut bytes = Vec::new();
    for run in stream.runs() {
        bytes.clear();
        run.read(0..LONGEST_PIECE, &mut bytes)?;
        if (Operations { rest: &bytes }).flatten().any(|operation| operation.ticks.is_some()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Where the last whole record ends. Without any, a place that no record can reach across.
fn last_boundary(bytes: &[u8]) -> usize {
    let mut operations = Operations { rest: bytes };
    let mut boundary = bytes.len() - LONGEST_RECORD;
    while let Some(read) = operations.next() {
        if read.is_ok() {
            boundary = bytes.len() - operations.rest.len();
        }
    }
    boundary
}

fn part_of(run: &Run, positions: Range<u64>) -> Run {
    let mut part = Run::default();
    let mut position = positions.start;
    while let Some((start, buffer)) = run.buffer_at(position).filter(|_| position < positions.end) {
        let end = positions.end.min(start + buffer.length());
        let bytes = buffer.bytes.start + (position - start)..buffer.bytes.start + (end - start);
        part.push(Buffer { bytes, ..buffer.clone() });
        position = end;
    }
    part
}

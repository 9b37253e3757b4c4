//! Cuts a piece of a trace at its points of synchronisation, and walks what lies between them.

use std::io;
use std::sync::Arc;

use super::code::CodeCache;
use super::packet::{PSB, find_psb};
use super::settings::Settings;
use super::snapshots;
use super::step::Walk;
use super::walker::{Segment, Walker};
use crate::Memory;
use crate::protocol::{Decoder, Piece};
use crate::schedule::Schedule;
use crate::stream::{Run, Stream};

/// A byte can stand for several branches, so the steps of a piece take a few hundred times its size.
const PIECE_BYTES: u64 = 8 << 10;
/// More than the packets between a `PSB` and its `PSBEND` take.
const STATUS_BYTES: usize = 512;

pub(super) struct PtDecoder {
    pub(super) settings: Settings,
    pub(super) streams: Vec<Stream>,
    pub(super) schedule: Schedule,
    pub(super) memory: Arc<dyn Memory>,
}

/// The bytes of a run from the start of a piece, read as far as they have been needed.
struct Window<'p> {
    piece: &'p Piece,
    bytes: Vec<u8>,
}

impl Decoder for PtDecoder {
    type Cache = CodeCache;
    type Decoded = Walk;

    fn runs(&self, stream: &Stream) -> io::Result<Vec<(Run, u64)>> {
        let runs = if self.settings.is_snapshot { snapshots::runs(stream)? } else { stream.runs() };
        Ok(runs.into_iter().map(|run| (run, PIECE_BYTES)).collect())
    }

    /// A piece has the segments that start in it, however far the last one goes.
    fn decode(&self, piece: &Piece, code: &mut CodeCache) -> io::Result<Walk> {
        let (mut walk, mut window) = (Walk::default(), Window { piece, bytes: Vec::new() });
        let length = (piece.positions.end - piece.positions.start) as usize;
        let mut next = window.find_psb(0, length)?;
        while let Some(start) = next.filter(|&start| start < length) {
            next = window.find_psb(start + PSB.len(), usize::MAX)?;
            let (bytes, following) =
                window.bytes[start..].split_at(next.unwrap_or(window.bytes.len()) - start);
            let position = piece.positions.start + start as u64;
            let Some((buffer_start, buffer)) = piece.run.buffer_at(position) else { break };
            let segment = Segment {
                bytes,
                following,
                offset: buffer.offset.wrapping_add(position - buffer_start),
                reference: buffer.reference,
                stream: &self.streams[piece.stream],
                run: (piece.run.number, piece.run.follows_gap),
            };
            Walker::new(&self.settings, &self.schedule, &*self.memory, &segment, code, &mut walk)
                .run();
        }
        Ok(walk)
    }
}

impl Window<'_> {
    /// The first point of synchronisation from `start`, which is read with its status. It looks no
    /// further than it takes to find one that starts before `end`.
    fn find_psb(&mut self, mut start: usize, end: usize) -> io::Result<Option<usize>> {
        loop {
            let found = find_psb(self.bytes.get(start..).unwrap_or_default()).map(|at| start + at);
            let read = self.bytes.len();
            if found.is_some_and(|found| found + STATUS_BYTES <= read)
                || end.saturating_add(STATUS_BYTES) <= read
            {
                return Ok(found);
            }
            let position = self.piece.positions.start + read as u64;
            self.piece
                .run
                .read(position..position + PIECE_BYTES + STATUS_BYTES as u64, &mut self.bytes)?;
            if self.bytes.len() == read {
                return Ok(found);
            }
            start = start.max(read.saturating_sub(2 * STATUS_BYTES));
        }
    }
}

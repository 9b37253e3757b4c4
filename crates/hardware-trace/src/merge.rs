//! Takes the steps of all streams in order of time.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::sync::Arc;

use crate::pool::{Pending, Pool};
use crate::protocol::{Decoder, Piece, Steps, Synthesizer};
use crate::records::Records;
use crate::stream::{Run, Stream};

/// Gives the records of a trace, whatever its kind.
pub(crate) trait Merge: Send {
    /// Adds records until there are enough for a block, and says whether more may come.
    fn fill(&mut self, out: &mut Records) -> io::Result<bool>;
}

pub(crate) struct Merger<D: Decoder, S> {
    pool: Pool<D>,
    synthesizer: S,
    cursors: Vec<Cursor<D>>,
    /// The streams that have steps left, by the time of the next.
    due: BinaryHeap<Reverse<(u64, usize)>>,
    /// The stream whose turn a full block has interrupted.
    current: Option<usize>,
    /// How many pieces of a stream are decoded ahead.
    lead: usize,
}

/// How far one stream has come.
struct Cursor<D: Decoder> {
    pieces: Box<dyn Iterator<Item = Piece> + Send>,
    pending: VecDeque<Pending<D>>,
    steps: D::Decoded,
    position: usize,
}

impl<D: Decoder, S: Synthesizer<D::Decoded>> Merger<D, S> {
    pub(crate) fn new(
        decoder: D,
        synthesizer: S,
        streams: &[Stream],
        jobs: usize,
    ) -> io::Result<Self> {
        let mut cursors = Vec::new();
        for (index, stream) in streams.iter().enumerate() {
            let mut runs = decoder.runs(stream)?;
            (0..).zip(&mut runs).for_each(|(number, (run, _))| run.number = number);
            let runs = runs.into_iter();
            let pieces =
                Box::new(runs.flat_map(move |(run, length)| pieces_of(index, run, length)));
            cursors.push(Cursor {
                pieces,
                pending: VecDeque::new(),
                steps: Default::default(),
                position: 0,
            });
        }
        Ok(Self {
            pool: Pool::new(Arc::new(decoder), jobs)?,
            synthesizer,
            // Each is asked for its first step before any is taken.
            due: (0..cursors.len()).map(|stream| Reverse((0, stream))).collect(),
            current: None,
            lead: (2 * jobs).div_ceil(cursors.len().max(1)),
            cursors,
        })
    }

    /// The time of a stream's next step, for which it may have to wait.
    #[inline]
    fn next_time(&mut self, stream: usize) -> io::Result<Option<u64>> {
        let cursor = &mut self.cursors[stream];
        loop {
            if let Some(time) = cursor.steps.time(cursor.position) {
                return Ok(Some(time));
            }
            let wanted = self.lead + 1 - cursor.pending.len();
            cursor
                .pending
                .extend(cursor.pieces.by_ref().take(wanted).map(|piece| self.pool.start(piece)));
            (cursor.steps, cursor.position) = (Default::default(), 0);
            let Some(next) = cursor.pending.pop_front() else { return Ok(None) };
            cursor.steps = next.wait()?;
        }
    }
}

impl<D: Decoder, S: Synthesizer<D::Decoded>> Merge for Merger<D, S> {
    /// A stream keeps its turn until another has an earlier step.
    fn fill(&mut self, out: &mut Records) -> io::Result<bool> {
        while let Some(stream) = self.current.take().or_else(|| self.due.pop().map(|due| due.0.1)) {
            let limit = self.due.peek().map_or(u64::MAX, |due| due.0.0);
            while let Some(time) = self.next_time(stream)? {
                if time > limit {
                    self.due.push(Reverse((time, stream)));
                    break;
                }
                if out.is_full() {
                    self.current = Some(stream);
                    return Ok(true);
                }
                let cursor = &mut self.cursors[stream];
                out.note_time(time);
                self.synthesizer.step(stream, &cursor.steps, cursor.position, out);
                cursor.position += 1;
            }
        }
        Ok(false)
    }
}

fn pieces_of(stream: usize, run: Run, length: u64) -> impl Iterator<Item = Piece> + Send {
    let run = Arc::new(run);
    (0..run.length).step_by(length.max(1) as usize).map(move |start| {
        let positions = start..(start + length).min(run.length);
        Piece { stream, run: Arc::clone(&run), positions }
    })
}

//! The ordered analysis that passes the session's records on, with the signals in their places.

use std::collections::VecDeque;
use std::io;
use std::sync::mpsc;
use std::time::Instant;

use perf_session::{Analysis, Batch, BatchItem, BatchOptions};
use perfdata_format::{Framer, Metadata, Record};

use super::ROUND_INTERVAL;
use super::chains::Rewriter;
use crate::stages::{Closing, Records, Signal, Stage};

/// A signal that must not overtake the records before it.
pub(super) struct DueSignal {
    /// It is passed on when the end of the round with this number comes out of the session.
    round: u64,
    signal: Signal,
    /// The time up to which waits are written before it, even if they go on.
    settling_time: Option<u64>,
}

impl DueSignal {
    /// A session lets a round's records go just after it has shown the end of the next round.
    pub(super) fn after_round(round: u64, signal: Signal, settling_time: Option<u64>) -> Self {
        Self { round: round + 2, signal, settling_time }
    }
}

pub(super) struct Outlet {
    framer: Framer,
    rewriter: Rewriter,
    /// The records that are yet to be passed on.
    ready: Vec<u8>,
    rounds_seen: u64,
    new_signals: mpsc::Receiver<DueSignal>,
    signals: VecDeque<DueSignal>,
    last_flush: Instant,
    next: Box<dyn Stage>,
}

impl Outlet {
    pub(super) fn new(
        stored: &Metadata,
        rewriter: Rewriter,
        new_signals: mpsc::Receiver<DueSignal>,
        next: Box<dyn Stage>,
    ) -> Self {
        Self {
            framer: Framer::new(stored),
            rewriter,
            ready: Vec::new(),
            rounds_seen: 0,
            new_signals,
            signals: VecDeque::new(),
            last_flush: Instant::now(),
            next,
        }
    }

    pub(super) fn finish(
        mut self,
        closing: &mut Closing,
        settling_time: Option<u64>,
    ) -> io::Result<()> {
        self.pass_signals(u64::MAX)?;
        self.rewriter.settle_waits(settling_time, &mut self.ready)?;
        self.rewriter.finish(closing, &mut self.ready)?;
        self.flush()?;
        self.next.finish(closing)
    }

    /// Copies of the stack fill a buffer in milliseconds, and their chains would make tiny rounds.
    fn end_round(&mut self) -> io::Result<()> {
        self.rounds_seen += 1;
        self.pass_signals(self.rounds_seen)?;
        if self.last_flush.elapsed() >= ROUND_INTERVAL / 2 { self.flush() } else { Ok(()) }
    }

    fn pass_signals(&mut self, round: u64) -> io::Result<()> {
        self.signals.extend(self.new_signals.try_iter());
        while let Some(due) = self.signals.pop_front_if(|due| due.round <= round) {
            self.rewriter.settle_waits(due.settling_time, &mut self.ready)?;
            self.flush()?;
            self.signal(due.signal)?;
        }
        Ok(())
    }

    /// The records are in order of time by now, so a round may end anywhere.
    fn flush(&mut self) -> io::Result<()> {
        self.last_flush = Instant::now();
        self.rewriter.end_round();
        self.signal(Signal::EndOfRound)?;
        self.signal(Signal::Flush)
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        self.pass_on()?;
        self.next.signal(signal)
    }

    fn pass_on(&mut self) -> io::Result<()> {
        self.next.records(Records { bytes: &self.ready, framer: &self.framer })?;
        self.ready.clear();
        Ok(())
    }
}

impl Analysis for Outlet {
    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        (options.no_names, options.addresses) = (true, true);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        for item in batch.items() {
            match item {
                BatchItem::Sample(sample) => self.rewriter.sample(&sample, &mut self.ready)?,
                BatchItem::SideRecord(side) => match side.record {
                    Record::FinishedInit => self.signal(Signal::EndOfPreamble)?,
                    Record::FinishedRound => self.end_round()?,
                    _ => self.rewriter.side_record(&side, &mut self.ready)?,
                },
                _ => {}
            }
        }
        self.pass_on()
    }
}

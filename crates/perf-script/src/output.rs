//! A batch's text, and the last step, which fills in what depends on earlier batches.

use std::io::{self, Write};

use foldhash::HashMap;
use perf_session::EventSwitch;

use crate::decoded::call_indent::ColumnWidth;
use crate::decoded::graph_functions::{CallStep, OpenFunctions};
use crate::digits::{Line, THOUSAND};
use crate::{Options, TimeOrigin};

#[derive(Default)]
pub(crate) struct Text {
    pub(crate) bytes: Vec<u8>,
    /// In order of position.
    holes: Vec<(usize, Hole)>,
}

/// Text that a worker cannot know, since it has not seen the samples before its own.
#[derive(Clone, Copy)]
pub(crate) enum Hole {
    /// A sample of this event starts, which may be dropped or belong in another output.
    SampleStart(usize),
    SampleEnd,
    /// That sample is dropped unless this is within a chosen function.
    CallStep(CallStep),
    /// The padding after a `callindent` of this length.
    CallIndentPadding(usize),
    /// A time that is printed relative to another.
    Time(u64),
    /// The padding after a memory access's description of this length, up to the longest so far.
    DataSourcePadding(usize),
    /// The next `length` bytes are a line of source, which is not repeated for one thread.
    SourceLine {
        tid: i32,
        place: u64,
        length: usize,
    },
}

impl Text {
    pub(crate) fn leave(&mut self, hole: Hole) {
        self.holes.push((self.bytes.len(), hole));
    }
}

#[derive(Clone, Copy)]
pub(crate) struct TimeFormat {
    nanoseconds: bool,
    origin: TimeOrigin,
}

impl TimeFormat {
    pub(crate) fn new(options: &Options) -> Self {
        Self { nanoseconds: options.nanoseconds, origin: options.time_origin }
    }

    /// Writes the part of a time that is the same for a whole second.
    pub(crate) fn start(self, time: u64, line: &mut Vec<u8>) {
        if self.origin == TimeOrigin::Clock {
            write_seconds(time, line);
        }
    }

    #[inline]
    pub(crate) fn finish(self, time: u64, text: &mut Text) {
        match self.origin {
            TimeOrigin::Clock => self.write_fraction(time, &mut text.bytes),
            _ => text.leave(Hole::Time(time)),
        }
    }

    #[inline]
    fn write_fraction(self, time: u64, line: &mut Vec<u8>) {
        let fraction = (time % 1_000_000_000) as usize;
        line.text(&THOUSAND[fraction / 1_000_000]);
        line.text(&THOUSAND[fraction / 1000 % 1000]);
        if self.nanoseconds {
            line.text(&THOUSAND[fraction % 1000]);
        }
        line.text(b": ");
    }
}

fn write_seconds(time: u64, line: &mut Vec<u8>) {
    line.decimal(time / 1_000_000_000, 5);
    line.push(b'.');
}

pub(crate) struct Committer<W> {
    out: W,
    time_format: TimeFormat,
    /// The time that the next is relative to, or zero before the first.
    origin: u64,
    data_source_width: usize,
    call_indent_width: ColumnWidth,
    open_functions: OpenFunctions,
    /// By thread, the place of its last line of source.
    source_places: HashMap<i32, u64>,
    switch: EventSwitch,
    /// The event of the sample that is being copied, and where that starts in `filled`.
    open_sample: Option<(usize, usize)>,
    /// By event, the samples that are kept from `out`. Empty unless each has its own output.
    pub(crate) parted: Vec<EventText>,
    filled: Vec<u8>,
}

#[derive(Clone, Default)]
pub(crate) struct EventText {
    /// The text that is still to be written.
    pub(crate) bytes: Vec<u8>,
    /// How many samples there have been.
    pub(crate) samples: u64,
}

impl<W: Write> Committer<W> {
    pub(crate) fn new(out: W, options: &Options, switch: EventSwitch) -> Self {
        Self {
            out,
            switch,
            open_sample: None,
            parted: Vec::new(),
            time_format: TimeFormat::new(options),
            origin: 0,
            data_source_width: 0,
            call_indent_width: ColumnWidth::default(),
            open_functions: OpenFunctions::default(),
            source_places: HashMap::default(),
            filled: Vec::new(),
        }
    }

    /// Where the text goes, for what is written between two commits.
    pub(crate) fn out(&mut self) -> &mut W {
        &mut self.out
    }

    pub(crate) fn commit(&mut self, text: &mut Text) -> io::Result<()> {
        if !text.holes.is_empty() {
            let mut copied = 0;
            let mut holes = text.holes.drain(..);
            while let Some((position, hole)) = holes.next() {
                self.filled.text(&text.bytes[copied..position]);
                if self.drops_sample(hole) {
                    let end = holes.find(|(_, hole)| matches!(hole, Hole::SampleEnd));
                    copied = end.map_or(text.bytes.len(), |(position, _)| position);
                    continue;
                }
                copied = position + self.fill(hole);
            }
            self.filled.text(&text.bytes[copied..]);
            std::mem::swap(&mut self.filled, &mut text.bytes);
            self.filled.clear();
        }
        self.out.write_all(&text.bytes)?;
        text.bytes.clear();
        self.out.flush()
    }

    fn drops_sample(&mut self, hole: Hole) -> bool {
        match hole {
            Hole::SampleStart(event) => !self.switch.passes(event),
            Hole::CallStep(step) => !self.open_functions.passes(step),
            _ => false,
        }
    }

    /// Gives the number of bytes after the hole that are to be left out.
    fn fill(&mut self, hole: Hole) -> usize {
        match hole {
            Hole::SampleStart(event) => self.open_sample = Some((event, self.filled.len())),
            Hole::SampleEnd => {
                if let Some((event, start)) = self.open_sample.take()
                    && let Some(text) = self.parted.get_mut(event)
                {
                    text.bytes.extend(self.filled.drain(start..));
                    text.samples += 1;
                }
            }
            Hole::CallStep(_) => {}
            Hole::CallIndentPadding(length) => {
                let padding = self.call_indent_width.padding_after(length);
                self.filled.resize(self.filled.len() + padding, b' ');
            }
            Hole::Time(time) => {
                let origin = if self.origin == 0 { time } else { self.origin };
                write_seconds(time.saturating_sub(origin), &mut self.filled);
                self.time_format.write_fraction(time.saturating_sub(origin), &mut self.filled);
                self.origin =
                    if self.time_format.origin == TimeOrigin::PreviousLine { time } else { origin };
            }
            Hole::DataSourcePadding(length) => {
                self.data_source_width = self.data_source_width.max(length);
                self.filled.resize(self.filled.len() + self.data_source_width - length, b' ');
            }
            Hole::SourceLine { tid, place, length } => {
                if self.source_places.insert(tid, place) == Some(place) {
                    return length;
                }
            }
        }
        0
    }
}

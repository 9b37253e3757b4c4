//! Reads a recording from start to end.

mod block;
mod inline;
mod input;
mod limits;
mod splitter;
mod sys;
mod tables;

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs, mem};

pub use block::Block;
use input::{Decompressor, Input, Stream, Windows};
use splitter::Splitter;

use crate::header::{PIPE_HEADER_SIZE, Prefix};
use crate::record::{EventTable, HEADER_SIZE, Header};
use crate::{Error, Metadata, RawRecord, RecordKind};

/// Reads a recording: a file, a pipe, or the folder that `perf record --threads` writes.
///
/// Records come in the order in which they were written, which is time order only within one CPU.
/// A compressed record is followed by the records that it holds. Recordings that were joined end to
/// end give [`Error::Joined`]: a file when it is opened, and a pipe after its last record.
pub struct Reader {
    metadata: Metadata,
    events: Arc<EventTable>,
    /// Whether `events` lacks some of those in `metadata`.
    has_new_events: bool,
    event_tables: usize,
    container: Container,
    outer: Splitter<Box<dyn Input>>,
    decompressed: Option<Splitter<Decompressor>>,
    /// The offset of the record that was last given to `decompressed`.
    compressed_at: u64,
    /// The files of a folder that are still to be read, with their numbers.
    parts: VecDeque<(u32, PathBuf)>,
    /// The number of the one that is being read.
    part: Option<u32>,
    /// What was read to find the metadata.
    read_ahead: VecDeque<Result<Block, Error>>,
    /// How many bytes of AUX trace follow the record that was read last.
    trace_size: u64,
    shortfall: Option<Shortfall>,
    has_failed: bool,
}

/// The form that a recording has.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Container {
    /// A file with a header, whose records lie in this range of bytes.
    File(Range<u64>),
    /// A sequence of records, the first of which hold the metadata.
    #[non_exhaustive]
    Pipe {
        /// Whether the features come before the events, as they did around perf 4.16.
        features_first: bool,
    },
    /// A file like [`File`](Self::File), followed by one for each buffer. As those are read one
    /// after another, their `FINISHED_ROUND` records say nothing about order.
    Directory(Range<u64>),
}

impl Container {
    /// The form of records that arrive as they are made.
    #[doc(hidden)]
    pub fn pipe() -> Self {
        Self::Pipe { features_first: false }
    }
}

/// How a recording falls short of a complete one. All of its whole records are still read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shortfall {
    /// The recorder was killed, or is still running.
    Unfinished,
    /// Its end is missing.
    CutShort,
}

/// The metadata of a pipe is all there by its first sample. This bounds the search for that.
const READ_AHEAD_BYTES: usize = 16 << 20;
/// A file that comes through a pipe stays in memory up to this size.
const HELD_FILE_BYTES: usize = 16 << 20;

impl Reader {
    /// Opens the recording at `path`.
    ///
    /// A regular file is mapped into memory. It may grow meanwhile, but must not be truncated or
    /// rewritten in place.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Self::from_file(File::open(path)?);
        }
        let main = path.join("data");
        if !main.is_file() {
            return Err(Error::NotPerfDirectory);
        }
        let mut reader = Self::from_file(File::open(main)?)?;
        reader.parts = parts_of(path)?;
        if let (Container::File(data), false) = (&reader.container, reader.parts.is_empty()) {
            reader.container = Container::Directory(data.clone());
        }
        Ok(reader)
    }

    /// Reads an open file, which may be a pipe. [`open`](Self::open)'s condition applies.
    pub fn from_file(file: File) -> Result<Self, Error> {
        let status = file.metadata()?;
        if !status.is_file() || status.len() == 0 {
            return Self::from_stream(file);
        }
        let size = usize::try_from(status.len())
            .map_err(|_| io::Error::from(io::ErrorKind::FileTooLarge))?;
        let whole = sys::map(&file, 0, size, false)?;
        let prefix = Prefix::parse(&whole)?;
        if prefix.is_pipe() {
            return Ok(Self::of_pipe(prefix, Windows { file, end: status.len() }));
        }
        let tables = tables::parse(&whole, prefix)?;
        let end = tables.data.end;
        Ok(Self::of_file(tables, Windows { file, end }))
    }

    /// Reads from a stream. A pipe's records are passed on as they arrive; a file is first read
    /// whole, since its metadata is at its end. A large one waits in a temporary file, if one can be
    /// made.
    pub fn from_stream(mut stream: impl Read + Send + 'static) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        stream.by_ref().take(PIPE_HEADER_SIZE as u64).read_to_end(&mut bytes)?;
        let prefix = Prefix::parse(&bytes)?;
        if prefix.is_pipe() {
            return Ok(Self::of_pipe(prefix, Stream::new(stream)));
        }
        stream.by_ref().take(HELD_FILE_BYTES as u64).read_to_end(&mut bytes)?;
        if bytes.len() > HELD_FILE_BYTES
            && let Ok(mut copy) = tempfile::tempfile()
        {
            io::copy(&mut io::Cursor::new(bytes).chain(stream), &mut copy).map_err(cannot_copy)?;
            return Self::from_file(copy);
        }
        stream.read_to_end(&mut bytes)?;
        let tables = tables::parse(&bytes, prefix)?;
        bytes.truncate(tables.data.end as usize);
        let mut data = io::Cursor::new(bytes);
        data.set_position(tables.data.start);
        Ok(Self::of_file(tables, Stream::new(data)))
    }

    /// The events and features. Those of a pipe can grow as it is read, but a recorder sends them
    /// all before the first sample, and that much has been read already.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The form that the recording has.
    pub fn container(&self) -> &Container {
        &self.container
    }

    /// How the recording is incomplete, if it is. This is final once the last block has been read.
    pub fn shortfall(&self) -> Option<Shortfall> {
        self.shortfall
    }

    /// The part of a single file's records that has been handed out, from 0 to 1.
    pub fn share_read(&self) -> Option<f64> {
        let Container::File(data) = &self.container else { return None };
        let done = self.outer.offset.min(data.end).saturating_sub(data.start);
        Some(done as f64 / data.end.saturating_sub(data.start).max(1) as f64)
    }

    /// The next records, or `None` at the end and after an error.
    pub fn next_block(&mut self) -> Result<Option<Block>, Error> {
        self.read_ahead.pop_front().or_else(|| self.read_block()).transpose()
    }

    /// The trace that follows the `AUXTRACE` record of the last block, unless it is cut short.
    pub(crate) fn take_trace(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let (size, mut trace) = (mem::take(&mut self.trace_size), Vec::new());
        self.take_payload(size, |bytes| trace.extend_from_slice(bytes))?;
        Ok((trace.len() as u64 == size).then_some(trace))
    }

    fn of_pipe(prefix: Prefix, input: impl Input + 'static) -> Self {
        let metadata = Metadata { byte_order: prefix.order, ..Metadata::default() };
        Self::new(
            metadata,
            Container::Pipe { features_first: false },
            None,
            Splitter::new(Box::new(input), prefix.size),
        )
    }

    fn of_file(tables: tables::Tables, input: impl Input + 'static) -> Self {
        let outer = Splitter::new(Box::new(input) as Box<dyn Input>, tables.data.start);
        Self::new(tables.metadata, Container::File(tables.data), tables.shortfall, outer)
    }

    fn new(
        metadata: Metadata,
        container: Container,
        shortfall: Option<Shortfall>,
        outer: Splitter<Box<dyn Input>>,
    ) -> Self {
        let mut reader = Self {
            events: Arc::new(EventTable::new(&metadata)),
            has_new_events: false,
            event_tables: 0,
            metadata,
            container,
            outer,
            decompressed: None,
            compressed_at: 0,
            parts: VecDeque::new(),
            part: None,
            read_ahead: VecDeque::new(),
            trace_size: 0,
            shortfall,
            has_failed: false,
        };
        let ends_metadata = |record: RawRecord<'_>| {
            matches!(
                record.kind(),
                RecordKind::SAMPLE | RecordKind::AUXTRACE | RecordKind::FINISHED_INIT
            )
        };
        let mut read = 0;
        while read < READ_AHEAD_BYTES
            && let Some(block) = reader.read_block()
        {
            read += match &block {
                Ok(block) if !block.records().any(ends_metadata) => block.bytes().len(),
                _ => READ_AHEAD_BYTES,
            };
            reader.read_ahead.push_back(block);
        }
        reader
    }

    fn read_block(&mut self) -> Option<Result<Block, Error>> {
        if self.has_failed {
            return None;
        }
        let block =
            self.try_read_block().transpose()?.and_then(|block| self.with_current_events(block));
        self.has_failed = block.is_err();
        Some(block)
    }

    /// A pipe describes its events one by one, so their table is made only once a record needs it.
    fn with_current_events(&mut self, mut block: Block) -> Result<Block, Error> {
        if self.has_new_events && block.records().any(|record| record.kind().is_from_kernel()) {
            self.event_tables += 1;
            limits::check_event_tables(self.event_tables)?;
            (self.events, self.has_new_events) = (Arc::new(EventTable::new(&self.metadata)), false);
            block.events = Arc::clone(&self.events);
        }
        Ok(block)
    }

    fn try_read_block(&mut self) -> Result<Option<Block>, Error> {
        let trace_size = mem::take(&mut self.trace_size);
        self.take_payload(trace_size, |_| ())?;
        loop {
            let events = &self.events;
            if let Some(decompressed) = &mut self.decompressed
                && let Some(block) = decompressed.next_block(events)?
            {
                let compressed_at = Some(self.compressed_at);
                return Ok(Some(Block { part: self.part, compressed_at, ..block }));
            }
            self.compressed_at = self.outer.offset;
            if let Some(block) = self.outer.next_block(events)? {
                if let Some(record) = block.record_at(0) {
                    self.act_on(record)?;
                }
                return Ok(Some(Block { part: self.part, ..block }));
            }
            if self.outer.has_partial_record() {
                self.take_partial_record()?;
                continue;
            }
            if self.decompressed.take().is_some_and(|rest| rest.has_partial_record()) {
                self.shortfall.get_or_insert(Shortfall::CutShort);
            }
            let Some((number, path)) = self.parts.pop_front() else { return Ok(None) };
            self.part = Some(number);
            let file = File::open(path)?;
            let end = file.metadata()?.len();
            self.outer = Splitter::new(Box::new(Windows { file, end }), 0);
        }
    }

    /// Handles the records that the splitter puts in blocks of their own.
    fn act_on(&mut self, record: RawRecord<'_>) -> Result<(), Error> {
        let mut body = record.body();
        let malformed = || record.malformed();
        match record.kind() {
            RecordKind::HEADER_ATTR => {
                inline::add_event(&mut self.metadata, body).ok_or_else(malformed)?;
                limits::check_events(self.metadata.events.len())?;
                self.has_new_events = true;
            }
            RecordKind::HEADER_FEATURE => {
                if let Container::Pipe { features_first } = &mut self.container {
                    *features_first |= self.metadata.events.is_empty();
                }
                inline::add_feature(&mut self.metadata, body);
            }
            RecordKind::EVENT_UPDATE => drop(inline::update_event(&mut self.metadata, body)),
            RecordKind::HEADER_TRACING_DATA => {
                let mut data = Vec::new();
                let size = body.u32().ok_or_else(malformed)?;
                self.take_payload(size.into(), |bytes| data.extend_from_slice(bytes))?;
                self.metadata.features.tracing_data = Some(data);
            }
            RecordKind::AUXTRACE => self.trace_size = body.u64().ok_or_else(malformed)?,
            RecordKind::COMPRESSED => self.decompress(body.rest())?,
            RecordKind::COMPRESSED2 => {
                self.decompress(
                    body.u64().and_then(|size| body.bytes(size)).ok_or_else(malformed)?,
                )?;
            }
            _ => {}
        }
        Ok(())
    }

    /// The input ends inside a record. If that is a compressed one, it may hold whole zstd blocks.
    fn take_partial_record(&mut self) -> Result<(), Error> {
        let mut bytes = Vec::new();
        self.take_payload(u64::MAX, |piece| bytes.extend_from_slice(piece))?;
        let start = match Header::parse(&bytes, self.metadata.byte_order).map(|header| header.kind)
        {
            Some(RecordKind::COMPRESSED) => HEADER_SIZE,
            Some(RecordKind::COMPRESSED2) => HEADER_SIZE + 8,
            _ => return Ok(()),
        };
        self.decompress(bytes.get(start..).unwrap_or_default())
    }

    /// Takes the bytes that follow some records, outside the size in their header.
    fn take_payload(&mut self, size: u64, sink: impl FnMut(&[u8])) -> Result<(), Error> {
        if !self.outer.take_bytes(size, sink)? {
            self.shortfall.get_or_insert(Shortfall::CutShort);
        }
        Ok(())
    }

    fn decompress(&mut self, compressed: &[u8]) -> Result<(), Error> {
        let decompressed = match &mut self.decompressed {
            Some(decompressed) => decompressed,
            empty => empty.insert(Splitter::new(Decompressor::new()?, 0)),
        };
        decompressed.input.feed(compressed);
        Ok(())
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("container", &self.container).finish_non_exhaustive()
    }
}

fn cannot_copy(error: io::Error) -> io::Error {
    if !matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) {
        return error;
    }
    let folder = std::env::temp_dir();
    let advice = "Set TMPDIR to a folder with room for it";
    io::Error::new(error.kind(), format!("{} is too full for a copy. {advice}", folder.display()))
}

/// The files `data.0`, `data.1` and so on, in order of number.
fn parts_of(directory: &Path) -> io::Result<VecDeque<(u32, PathBuf)>> {
    let mut parts = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        let number = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_prefix("data.")?.parse::<u32>().ok());
        parts.extend(number.filter(|_| path.is_file()).map(|number| (number, path)));
    }
    parts.sort();
    Ok(parts.into())
}

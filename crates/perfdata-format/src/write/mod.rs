//! Writes a recording that this crate and perf both read.

mod buffer;
mod compressor;
mod file;
mod pipe;
mod trace;

use std::fmt;
use std::io::{self, Seek, SeekFrom, Write};

use buffer::MISC_LOST_SAMPLES_BPF;
pub use buffer::RecordBuffer;
use compressor::Compressor;
use file::FileLayout;
pub use trace::{TimeConversion, TracePiece, TracePreamble};

use crate::bytes::Encoder;
use crate::{Features, Metadata, Record, SampleId};

/// Output is gathered up to this size before it is written.
const BUFFER_SIZE: usize = 64 << 10;

/// Writes a recording as a file or as a pipe.
///
/// The metadata is written first, so whatever has been [flushed](Self::flush) can be read even if
/// the writer never [finishes](Self::finish). Records are compressed if the metadata has
/// [`Features::compression`].
pub struct Writer<W> {
    out: W,
    metadata: Metadata,
    /// Present for a file, with the means to go back to its header.
    file: Option<(FileLayout, SeekFn<W>)>,
    compressor: Option<Compressor>,
    buffer: Vec<u8>,
    written: u64,
}

type SeekFn<W> = fn(&mut W, SeekFrom) -> io::Result<u64>;

impl<W: Write + Seek> Writer<W> {
    /// Starts a file in `out`, which is empty.
    pub fn file(out: W, metadata: Metadata) -> io::Result<Self> {
        let mut writer = Self::new(out, metadata)?;
        writer.file = Some((FileLayout::start(&writer.metadata, &mut writer.buffer), W::seek));
        writer.flush()?;
        Ok(writer)
    }
}

impl<W: Write> Writer<W> {
    /// Starts a pipe, the form that needs no seeking.
    pub fn pipe(out: W, metadata: Metadata) -> io::Result<Self> {
        let mut writer = Self::new(out, metadata)?;
        pipe::start(&writer.metadata, &mut writer.buffer)?;
        writer.flush()?;
        Ok(writer)
    }

    /// Adds records as a ring buffer holds them, compressed if the recording is.
    ///
    /// A record may be split between consecutive calls, as it is where a ring wraps.
    pub fn write_bytes(&mut self, records: &[u8]) -> io::Result<()> {
        match &mut self.compressor {
            Some(compressor) => compressor.write(records, &mut self.buffer)?,
            None if records.len() < BUFFER_SIZE => self.buffer.extend_from_slice(records),
            None => {
                self.write_buffer()?;
                self.out.write_all(records)?;
                self.written += records.len() as u64;
            }
        }
        self.write_buffer_if_full()
    }

    /// Adds a record that belongs to no event in particular and has no time, such as one that
    /// describes a process that was already running. A sample is taken as the first event's.
    pub fn write_record(&mut self, record: &Record<'_>) -> io::Result<()> {
        self.write_event_record(0, record, &SampleId::default())
    }

    /// Adds a record in the layout of the event at position `event`.
    ///
    /// Where there are several events, readers tell which by the `id` of the sample, or of
    /// `sample_id`, which the kernel's other records end with.
    pub fn write_event_record(
        &mut self,
        event: usize,
        record: &Record<'_>,
        sample_id: &SampleId,
    ) -> io::Result<()> {
        self.write_flagged(event, record, sample_id, 0)
    }

    /// Adds the `LOST_SAMPLES` record that says how many samples an eBPF filter turned down.
    pub fn write_filtered_count(
        &mut self,
        event: usize,
        count: u64,
        sample_id: &SampleId,
    ) -> io::Result<()> {
        self.write_flagged(event, &Record::LostSamples(count), sample_id, MISC_LOST_SAMPLES_BPF)
    }

    fn write_flagged(
        &mut self,
        event: usize,
        record: &Record<'_>,
        sample_id: &SampleId,
        misc_flags: u16,
    ) -> io::Result<()> {
        let event = self.metadata.events.get(event).ok_or_else(|| buffer::no_such_event(event))?;
        let (start, kind) = (self.buffer.len(), record.kind());
        let mut encoder = Encoder::new(&mut self.buffer, self.metadata.byte_order);
        buffer::encode(&mut encoder, &event.attr, record, sample_id, misc_flags)?;
        if let Some(compressor) = &mut self.compressor {
            let bytes = self.buffer.split_off(start);
            if kind.is_from_kernel() {
                compressor.write(&bytes, &mut self.buffer)?;
            } else {
                compressor.flush(&mut self.buffer)?;
                self.buffer.extend(bytes);
            }
        }
        self.write_buffer_if_full()
    }

    /// Adds one of the recorder's own records, which are never compressed, and gives its offset.
    pub(crate) fn write_uncompressed(&mut self, record: &[u8]) -> io::Result<u64> {
        if let Some(compressor) = &mut self.compressor {
            compressor.flush(&mut self.buffer)?;
        }
        let offset = self.written + self.buffer.len() as u64;
        self.buffer.extend_from_slice(record);
        self.write_buffer_if_full().map(|()| offset)
    }

    pub(crate) fn is_pipe(&self) -> bool {
        self.file.is_none()
    }

    /// Passes on everything that has been added.
    pub fn flush(&mut self) -> io::Result<()> {
        if let Some(compressor) = &mut self.compressor {
            compressor.flush(&mut self.buffer)?;
        }
        self.write_buffer()?;
        self.out.flush()
    }

    /// How many bytes have been passed on.
    pub fn bytes_written(&self) -> u64 {
        self.written
    }

    /// The features that a file will have once it is finished, for adding what is known only at
    /// the end. A pipe has sent its features already.
    pub fn features_mut(&mut self) -> &mut Features {
        &mut self.metadata.features
    }

    /// Completes the recording, and gives back its destination.
    pub fn finish(mut self) -> io::Result<W> {
        self.flush()?;
        let Some((mut layout, seek)) = self.file.take() else { return Ok(self.out) };
        // A data size of zero would mark the file as unfinished.
        if layout.is_empty(self.written) {
            self.write_record(&Record::FinishedRound)?;
            self.flush()?;
        }
        self.metadata.features.compression = self.compressor.as_ref().map(Compressor::feature);
        let trailer = layout.finish(&self.metadata, self.written);
        // The header goes first. Were we stopped between the two, the other order would leave an
        // unfinished file that ends in bytes which are not records.
        seek(&mut self.out, SeekFrom::Start(0))?;
        self.out.write_all(&layout.header_bytes(&self.metadata))?;
        seek(&mut self.out, SeekFrom::Start(self.written))?;
        self.out.write_all(&trailer)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn new(out: W, mut metadata: Metadata) -> io::Result<Self> {
        if metadata.events.is_empty() {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a recording needs at least one event",
            ));
        }
        let level = metadata.features.compression.as_ref().map(|compression| compression.level);
        let compressor =
            level.map(|level| Compressor::new(level, metadata.byte_order)).transpose()?;
        metadata.features.compression = compressor.as_ref().map(Compressor::feature);
        Ok(Self { out, metadata, file: None, compressor, buffer: Vec::new(), written: 0 })
    }

    fn write_buffer_if_full(&mut self) -> io::Result<()> {
        if self.buffer.len() >= BUFFER_SIZE { self.write_buffer() } else { Ok(()) }
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer)?;
        self.written += self.buffer.len() as u64;
        self.buffer.clear();
        Ok(())
    }
}

impl<W> fmt::Debug for Writer<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writer").field("written", &self.written).finish_non_exhaustive()
    }
}

//! The last step of a recording: from records to one file, or to a series of them.

mod claim;
mod destination;
mod disk;
mod options;
mod series;
mod setting;
mod stream;

use std::io::{self, Seek, SeekFrom, Write};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use perfdata_format::{Metadata, Writer};

pub use self::destination::Destination;
use self::destination::NewFile;
use self::disk::Disk;
pub use self::options::{ByteSize, OutputOptions, Switching};
use self::series::Series;
use crate::Plan;
use crate::unwinding::Feed;

/// What the recorder's writer writes to.
pub(crate) enum Output {
    Disk(Disk),
    Series(Box<Series>),
    Unwinder(Box<Feed>),
}

/// What passes between the recorder and its output, which the unwinder may have taken to another
/// thread.
#[derive(Clone, Debug, Default)]
pub(crate) struct Link {
    bytes_written: Arc<AtomicU64>,
    wants_switch: Arc<AtomicBool>,
    has_begun: Arc<AtomicBool>,
    /// Readable once the recording should stop.
    stop: Option<Arc<OwnedFd>>,
}

impl Link {
    pub(crate) fn new(stop: Option<OwnedFd>) -> Self {
        Self { stop: stop.map(Arc::new), ..Self::default() }
    }

    pub(crate) fn bytes_written(&self) -> u64 {
        self.bytes_written.load(Ordering::Relaxed)
    }

    /// Says that the first file has its name, so that it can be given another.
    pub(crate) fn begin(&self) {
        self.has_begun.store(true, Ordering::Release);
    }

    /// Asks a series to go on to its next file when the round ends.
    pub(crate) fn switch(&self) {
        self.wants_switch.store(true, Ordering::Relaxed);
    }
}

impl Output {
    /// Writes the headers. A new file stays under a temporary name until it is installed.
    pub(crate) fn create(
        destination: &Destination,
        plan: &Plan,
        mut metadata: Metadata,
        link: &Link,
    ) -> io::Result<(Writer<Self>, Option<NewFile>)> {
        let (file, new_file) = destination.open(link.stop.as_deref())?;
        let path = match destination {
            Destination::File(path) if file.metadata()?.is_file() => Some(path),
            _ => None,
        };
        let queue = plan.options.output.queued_writes * plan.host.online_cpus.iter().len();
        let disk = Disk::new(file, queue, link)?;
        let writer = match (path, plan.options.output.is_series()) {
            (Some(_), false) => Writer::file(Self::Disk(disk), metadata)?,
            (None, false) => Writer::pipe(Self::Disk(disk), metadata)?,
            (Some(path), true) => {
                let series = Series::new(disk, path, plan, metadata.clone(), link)?;
                metadata.features.compression = None;
                Writer::pipe(Self::Series(Box::new(series)), metadata)?
            }
            (None, true) => {
                let reason = "--switch-output, --overwrite and --timestamp-filename need files";
                return Err(io::Error::other(format!("it is a pipe or a device, and {reason}")));
            }
        };
        Ok((writer, new_file))
    }

    /// Waits until all is written, after the writer has finished.
    pub(crate) fn close(self) -> io::Result<()> {
        match self {
            Self::Disk(mut disk) => disk.settle(),
            Self::Series(series) => series.finish(),
            Self::Unwinder(_) => Ok(()),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Self::Disk(disk) => disk.write(bytes),
            Self::Series(series) => series.add(bytes).map(|()| bytes.len()),
            Self::Unwinder(feed) => feed.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self {
            Self::Series(series) => series.flush(),
            Self::Disk(_) | Self::Unwinder(_) => Ok(()),
        }
    }
}

impl Seek for Output {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match self {
            Self::Disk(disk) => disk.seek(to),
            Self::Series(_) | Self::Unwinder(_) => Err(io::ErrorKind::NotSeekable.into()),
        }
    }
}

//! The last stage of a recording: from records to one file, or to a series of them.

mod claim;
mod destination;
mod disk;
mod file;
mod flight;
mod options;
mod series;
mod stream;

use std::io;

use perfdata_format::Metadata;

pub use self::destination::Destination;
use self::destination::NewFile;
use self::disk::Disk;
pub(crate) use self::disk::DiskOptions;
use self::file::SingleFile;
pub use self::options::{ByteSize, OutputOptions, Switching};
use self::series::Series;
use crate::stages::Stage;
use crate::{InvalidOption, Plan};

/// Writes the headers. A new file stays under a temporary name until it is installed.
pub(crate) fn create(
    destination: &Destination,
    plan: &Plan,
    metadata: &Metadata,
    disk_options: &DiskOptions,
) -> io::Result<(Box<dyn Stage>, Option<NewFile>)> {
    let (file, new_file) = destination.open(disk_options.stop.as_deref())?;
    let mut disk = Disk::new(file, disk_options)?;
    // Standard output may be appended to, or shared, so it is never treated as a file.
    disk.is_regular &= *destination != Destination::StandardOutput;
    if !plan.options.output.is_series() {
        return Ok((Box::new(SingleFile::start(disk, metadata)?), new_file));
    }
    match destination {
        Destination::File(path) if disk.is_regular => {
            Ok((Box::new(Series::new(disk, path, plan, metadata, disk_options)?), new_file))
        }
        _ => Err(io::Error::other(InvalidOption::SeriesWithoutFiles)),
    }
}

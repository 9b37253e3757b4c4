//! One Parquet file, which has no name until it is complete.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use perf_export::{Draft, ReadableBy};

use crate::VERSION;
use crate::checksum::{self, Summed};

pub(crate) const VERSION_KEY: &str = "perf_cli.version";
/// A group of rows is held in memory until it is written.
const ROW_GROUP_BYTES: usize = 16 << 20;
/// Their differences are small, and their values never repeat.
const RISING_COLUMNS: [&str; 2] = ["time_ns", "timestamp"];
/// Those by whose least and greatest values an engine can pass over a file.
const FILTERED_COLUMNS: [&str; 5] = ["recording_id", "event", "time_ns", "timestamp", "pid"];

pub(crate) struct ParquetFile {
    draft: Draft,
    writer: ArrowWriter<Summed<File>>,
}

impl ParquetFile {
    pub(crate) fn create(
        path: PathBuf,
        schema: SchemaRef,
        readable_by: ReadableBy,
    ) -> io::Result<Self> {
        path.parent().map_or(Ok(()), |folder| readable_by.create_folder(folder))?;
        let draft = Draft::new(path, readable_by)?;
        let file = Summed::new(draft.file().try_clone()?);
        let writer = ArrowWriter::try_new(file, schema, Some(properties()));
        Ok(Self { writer: writer.map_err(cause)?, draft })
    }

    pub(crate) fn write(&mut self, rows: &RecordBatch) -> io::Result<()> {
        self.writer.write(rows).map_err(cause)?;
        if self.writer.memory_size() > ROW_GROUP_BYTES {
            self.writer.flush().map_err(cause)?;
        }
        Ok(())
    }

    /// Gives the whole file, on the disk and ready to be published.
    pub(crate) fn finish(mut self) -> io::Result<Draft> {
        self.writer.flush().map_err(cause)?;
        self.writer.sync()?;
        let checksum = KeyValue::new(checksum::KEY.into(), self.writer.inner().checksum());
        self.writer.append_key_value_metadata(checksum);
        self.writer.close().map_err(cause)?;
        self.draft.file().sync_data()?;
        Ok(self.draft)
    }
}

fn properties() -> WriterProperties {
    let version = KeyValue::new(VERSION_KEY.into(), VERSION.to_string());
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(3).unwrap_or_default()))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_key_value_metadata(Some(vec![version]));
    for column in RISING_COLUMNS {
        properties = properties
            .set_column_dictionary_enabled(column.into(), false)
            .set_column_encoding(column.into(), Encoding::DELTA_BINARY_PACKED);
    }
    for column in FILTERED_COLUMNS {
        properties =
            properties.set_column_statistics_enabled(column.into(), EnabledStatistics::Chunk);
    }
    properties.build()
}

/// Uncovers the system's own error, such as that of a full disk.
fn cause(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(inner) => inner.downcast().map_or_else(io::Error::other, |io| *io),
        other => io::Error::other(other),
    }
}

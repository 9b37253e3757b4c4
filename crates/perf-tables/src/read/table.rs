//! The rows of a Parquet file, whichever engine wrote it.

use std::fmt::Display;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    TimestampMicrosecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Int64Array, RecordBatch, StringArray,
    StructArray,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder,
};

use crate::parquet_file::VERSION_KEY;
use crate::{Error, VERSION, checksum};

/// A stack is a row, and may have hundreds of frames.
const ROWS_AT_ONCE: usize = 512;

pub(crate) struct TableFile {
    path: PathBuf,
    reader: ParquetRecordBatchReader,
}

/// Some rows, or the structures in one of their columns. A column that is absent reads as nulls.
pub(super) struct Rows<'p> {
    path: &'p Path,
    columns: StructArray,
}

pub(super) struct Numbers(Int64Array);
pub(crate) struct Texts(StringArray);

/// A column of lists or of maps.
pub(super) struct Lists<T> {
    offsets: OffsetBuffer<i32>,
    pub(super) elements: T,
}

impl TableFile {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let unreadable = |source| Error::Open { path: path.to_owned(), source };
        let open = || File::open(path).map_err(unreadable);
        // Arrow has several layouts for text and for lists, where Parquet has one.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(open()?, options)
            .map_err(|error| damaged(path, error))?;

        let metadata = builder.metadata().file_metadata();
        let stated = |key: &str| {
            let entry = metadata.key_value_metadata()?.iter().find(|entry| entry.key == key)?;
            entry.value.as_deref()
        };
        let version = stated(VERSION_KEY).and_then(|version| version.parse().ok());
        if let Some(version) = version.filter(|&version| version > VERSION) {
            return Err(Error::NewerVersion { folder: path.to_owned(), version });
        }
        // Another program may copy our metadata into a file with other bytes.
        let is_ours = metadata.created_by().is_some_and(|name| name.starts_with("parquet-rs"));
        if let Some(checksum) = stated(checksum::KEY).filter(|_| is_ours)
            && !checksum::matches(open()?, checksum).map_err(unreadable)?
        {
            return Err(damaged(path, "its checksum does not match"));
        }
        let reader = builder.with_batch_size(ROWS_AT_ONCE).build();
        Ok(Self { path: path.to_owned(), reader: reader.map_err(|error| damaged(path, error))? })
    }

    pub(super) fn next_rows(&mut self) -> Result<Option<Rows<'_>>, Error> {
        Ok(self.next_batch()?.map(|batch| Rows { path: &self.path, columns: batch.into() }))
    }

    pub(crate) fn next_batch(&mut self) -> Result<Option<RecordBatch>, Error> {
        self.reader.next().transpose().map_err(|error| damaged(&self.path, error))
    }
}

impl<'p> Rows<'p> {
    pub(super) fn len(&self) -> usize {
        self.columns.len()
    }

    /// The names and types of the columns.
    pub(super) fn columns(&self) -> impl Iterator<Item = (&str, &DataType)> {
        self.columns.fields().iter().map(|field| (field.name().as_str(), field.data_type()))
    }

    pub(super) fn numbers(&self, name: &str) -> Result<Numbers, Error> {
        let Some(column) = self.column(name) else {
            return Ok(Numbers(Int64Array::new_null(self.len())));
        };
        as_integers(column).map(Numbers).ok_or_else(|| self.wrong_type(name, "numbers"))
    }

    pub(super) fn texts(&self, name: &str) -> Result<Texts, Error> {
        let Some(column) = self.column(name) else {
            return Ok(Texts(StringArray::new_null(self.len())));
        };
        column.as_string_opt().cloned().map(Texts).ok_or_else(|| self.wrong_type(name, "text"))
    }

    pub(super) fn flags(&self, name: &str) -> Result<Vec<bool>, Error> {
        let Some(column) = self.column(name) else { return Ok(vec![false; self.len()]) };
        let flags: &BooleanArray =
            column.as_boolean_opt().ok_or_else(|| self.wrong_type(name, "true or false"))?;
        Ok(flags.iter().map(|flag| flag == Some(true)).collect())
    }

    /// The entries of a map have the columns `key` and `value`, and plain elements have `element`.
    pub(super) fn lists(&self, name: &str) -> Result<Lists<Rows<'p>>, Error> {
        let (offsets, columns) = match self.column(name) {
            None => (OffsetBuffer::new_zeroed(self.len()), StructArray::new_empty_fields(0, None)),
            Some(column) => as_lists(column).ok_or_else(|| self.wrong_type(name, "lists"))?,
        };
        Ok(Lists { offsets, elements: Rows { path: self.path, columns } })
    }

    pub(super) fn damaged(&self, problem: impl Display) -> Error {
        damaged(self.path, problem)
    }

    /// Engines give a column of nulls any type.
    fn column(&self, name: &str) -> Option<&ArrayRef> {
        let column = self.columns.column_by_name(name)?;
        (column.logical_null_count() < column.len()).then_some(column)
    }

    fn wrong_type(&self, name: &str, expected: &str) -> Error {
        let problem = format!("its column `{name}` should hold {expected}");
        Error::NotAProfile { path: self.path.to_owned(), problem }
    }
}

impl Numbers {
    #[inline]
    pub(super) fn get(&self, row: usize) -> Option<i64> {
        self.0.is_valid(row).then(|| self.0.value(row))
    }

    /// `None` too if the value does not fit.
    #[inline]
    pub(super) fn get_as<T: TryFrom<i64>>(&self, row: usize) -> Option<T> {
        self.get(row)?.try_into().ok()
    }
}

impl Texts {
    #[inline]
    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        self.0.is_valid(row).then(|| self.0.value(row))
    }

    pub(super) fn owned(&self, row: usize) -> String {
        self.get(row).unwrap_or_default().to_owned()
    }
}

impl<T> Lists<T> {
    /// Where a row's elements are among all.
    #[inline]
    pub(super) fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    pub(super) fn map<U>(
        self,
        convert: impl FnOnce(T) -> Result<U, Error>,
    ) -> Result<Lists<U>, Error> {
        Ok(Lists { offsets: self.offsets, elements: convert(self.elements)? })
    }
}

/// The Parquet files under a folder, in order. Like the engines, it passes over names that begin
/// with a dot or an underscore, which copies in progress have.
pub(crate) fn files_under(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_table = |name: &[u8]| !is_hidden(name) && name.ends_with(b".parquet");
    chosen_files_under(folder, &is_table)
}

fn is_hidden(name: &[u8]) -> bool {
    matches!(name, [b'.' | b'_', ..])
}

/// Those with chosen names, in the folders that are not hidden.
pub(super) fn chosen_files_under(
    folder: &Path,
    is_chosen: &dyn Fn(&[u8]) -> bool,
) -> Result<Vec<PathBuf>, Error> {
    let unreadable = |source| Error::Open { path: folder.to_owned(), source };
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name();
        if !entry.file_type().map_err(unreadable)?.is_dir() {
            files.extend(is_chosen(name.as_encoded_bytes()).then(|| entry.path()));
        } else if !is_hidden(name.as_encoded_bytes()) {
            files.extend(chosen_files_under(&entry.path(), is_chosen)?);
        }
    }
    files.sort();
    Ok(files)
}

pub(crate) fn damaged(path: &Path, problem: impl Display) -> Error {
    Error::Damaged { path: path.to_owned(), problem: problem.to_string() }
}

/// A sum has whatever type its engine likes: DuckDB writes one of integers as a float.
fn as_integers(column: &ArrayRef) -> Option<Int64Array> {
    fn widened<T: ArrowPrimitiveType<Native: Into<i64>>>(column: &ArrayRef) -> Int64Array {
        column.as_primitive::<T>().unary(Into::into)
    }
    let rounded = |number: f64| number.round() as i64;
    Some(match column.data_type() {
        DataType::Int64 => column.as_primitive::<Int64Type>().clone(),
        DataType::Int32 => widened::<Int32Type>(column),
        DataType::Int16 => widened::<Int16Type>(column),
        DataType::Int8 => widened::<Int8Type>(column),
        DataType::UInt64 => column.as_primitive::<UInt64Type>().unary(u64::cast_signed),
        DataType::UInt32 => widened::<UInt32Type>(column),
        DataType::UInt16 => widened::<UInt16Type>(column),
        DataType::UInt8 => widened::<UInt8Type>(column),
        DataType::Float64 => column.as_primitive::<Float64Type>().unary(rounded),
        DataType::Float32 => column.as_primitive::<Float32Type>().unary(|it| rounded(it.into())),
        &DataType::Decimal128(_, scale) => {
            let divisor = 10_i128.checked_pow(scale.try_into().ok()?)?;
            let whole = |number: i128| i64::try_from(number / divisor).ok();
            column.as_primitive::<Decimal128Type>().unary_opt(whole)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            widened::<TimestampMicrosecondType>(column)
        }
        _ => return None,
    })
}

fn as_lists(column: &ArrayRef) -> Option<(OffsetBuffer<i32>, StructArray)> {
    let named = |columns: Vec<(&'static str, &ArrayRef)>| {
        crate::columns::structures(
            columns.into_iter().map(|(name, it)| (name, it.clone())).collect(),
        )
    };
    if let Some(maps) = column.as_map_opt() {
        let entries = named(vec![("key", maps.keys()), ("value", maps.values())]);
        return Some((maps.offsets().clone(), entries));
    }
    let lists = column.as_list_opt::<i32>()?;
    let elements = lists.values();
    let plain = || named(vec![("element", elements)]);
    Some((lists.offsets().clone(), elements.as_struct_opt().cloned().unwrap_or_else(plain)))
}

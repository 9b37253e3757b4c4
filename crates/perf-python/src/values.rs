//! Arrow's arrays as Python's own values, for those who have no library for Arrow.

use std::ops::Range;
use std::time::{Duration, SystemTime};

use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

/// A list for each column, by its name.
pub(crate) fn columns<'py>(py: Python<'py>, rows: &RecordBatch) -> PyResult<Bound<'py, PyDict>> {
    let columns = PyDict::new(py);
    for (field, array) in rows.schema_ref().fields().iter().zip(rows.columns()) {
        columns.set_item(field.name(), values(py, array)?)?;
    }
    Ok(columns)
}

/// Lists and structures become tuples, and maps dictionaries. Ours have no nulls of those types.
fn values<'py>(py: Python<'py>, array: &dyn Array) -> PyResult<Vec<Bound<'py, PyAny>>> {
    match array.data_type() {
        DataType::Boolean => each(py, array.as_boolean()),
        DataType::Int32 => each(py, array.as_primitive::<Int32Type>()),
        DataType::Int64 => each(py, array.as_primitive::<Int64Type>()),
        DataType::Utf8 => each(py, array.as_string::<i32>()),
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            let microseconds = array.as_primitive::<TimestampMicrosecondType>();
            each(py, microseconds.iter().map(|time| time.and_then(time_of_day)))
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            let elements = values(py, lists.values())?;
            let tuple = |range| PyTuple::new(py, &elements[range]).map(Bound::into_any);
            ranges(lists.value_offsets()).map(tuple).collect()
        }
        DataType::Struct(_) => {
            let fields = array.as_struct().columns().iter().map(|field| values(py, field));
            let fields = fields.collect::<PyResult<Vec<_>>>()?;
            let tuple = |row: usize| PyTuple::new(py, fields.iter().map(|field| &field[row]));
            (0..array.len()).map(|row| tuple(row).map(Bound::into_any)).collect()
        }
        DataType::Map(..) => {
            let maps = array.as_map();
            let (keys, values) = (values(py, maps.keys())?, values(py, maps.values())?);
            let dictionary = |entries: Range<usize>| {
                let dictionary = PyDict::new(py);
                for entry in entries {
                    dictionary.set_item(&keys[entry], &values[entry])?;
                }
                Ok(dictionary.into_any())
            };
            ranges(maps.value_offsets()).map(dictionary).collect()
        }
        other => Err(PyTypeError::new_err(format!("a column has the unknown type {other}"))),
    }
}

fn each<'py>(
    py: Python<'py>,
    values: impl IntoIterator<Item: IntoPyObject<'py>>,
) -> PyResult<Vec<Bound<'py, PyAny>>> {
    values.into_iter().map(|value| value.into_bound_py_any(py)).collect()
}

fn ranges(offsets: &[i32]) -> impl Iterator<Item = Range<usize>> {
    offsets.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
}

fn time_of_day(microseconds: i64) -> Option<SystemTime> {
    SystemTime::UNIX_EPOCH.checked_add(Duration::from_micros(microseconds.try_into().ok()?))
}

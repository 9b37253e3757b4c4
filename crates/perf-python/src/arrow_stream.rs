//! A table as a stream of Arrow's C interface, which another library reads without a copy.

use std::io;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, SchemaRef};
use perf_tables::{Rows, Wanted};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::errors::printable;
use crate::job::Job;
use crate::rows;
use crate::source::Source;

/// The capsule of `__arrow_c_stream__`, for the samples or else the stacks.
#[pyfunction]
#[pyo3(signature = (source, *, samples))]
pub(crate) fn arrow_stream<'py>(
    py: Python<'py>,
    source: &Source,
    samples: bool,
) -> PyResult<Bound<'py, PyCapsule>> {
    let (wanted, schema) = if samples {
        (Wanted::Samples, Rows::no_samples().schema())
    } else {
        (Wanted::Stacks, Rows::no_stacks().schema())
    };
    let reader = TableReader { source: source.clone(), wanted, schema, job: None };
    let stream = FFI_ArrowArrayStream::new(Box::new(reader));
    PyCapsule::new_with_value(py, stream, c"arrow_array_stream")
}

struct TableReader {
    source: Source,
    wanted: Wanted,
    schema: SchemaRef,
    /// From the first batch on, as DuckDB also asks for streams only to see their schemas.
    job: Option<Job<Rows>>,
}

impl TableReader {
    fn next_batch(&mut self, py: Python<'_>) -> PyResult<Option<RecordBatch>> {
        let job = match &mut self.job {
            Some(job) => job,
            None => self.job.insert(rows::start(self.source.clone(), self.wanted)?),
        };
        Ok(job.next(py)?.map(|(Rows::Samples(batch) | Rows::Stacks(batch))| batch))
    }
}

impl Iterator for TableReader {
    type Item = Result<RecordBatch, ArrowError>;

    /// It is called on any thread, with or without the GIL.
    fn next(&mut self) -> Option<Self::Item> {
        let next =
            Python::try_attach(|py| self.next_batch(py).map_err(|error| describe(py, error)));
        let next = next.unwrap_or_else(|| Err("Python is shutting down".into()));
        next.map_err(|text| ArrowError::IoError(text, io::ErrorKind::Other.into())).transpose()
    }
}

impl RecordBatchReader for TableReader {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

/// The C interface carries only text, of which the reader makes an exception of its own. Ctrl-C
/// must not end as one that `except Exception` swallows, so it is made pending again.
fn describe(py: Python<'_>, error: PyErr) -> String {
    let text = printable(&error.to_string());
    if error.is_instance_of::<PyKeyboardInterrupt>(py) {
        _ = py.import("_thread").and_then(|module| module.call_method0("interrupt_main"));
    }
    text
}

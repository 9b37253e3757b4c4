//! A pass that gives the rows of a data set's tables.

use std::sync::{Mutex, PoisonError, mpsc};

use anyhow::Context;
use perf_tables::{RowStream, Rows, Wanted};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::job::{Job, Outlet};
use crate::settings::why_empty;
use crate::source::Source;
use crate::{values, warnings};

/// Starts to read.
pub(crate) fn start(source: Source, wanted: Wanted) -> PyResult<Job<Rows>> {
    Job::start(move |outlet| read(&source, wanted, &outlet).with_context(|| source.failure()))
}

fn read(source: &Source, wanted: Wanted, outlet: &Outlet<Rows>) -> anyhow::Result<()> {
    let mut stream = RowStream::new(wanted, source.settings.no_inline, |rows| outlet.send(rows));
    let (criterion_sender, criteria) = mpsc::channel();
    for session in source.parts(&outlet.cancellation)? {
        let (mut session, criterion_sender) = (session?, criterion_sender.clone());
        session.on_end(move |summary| {
            warnings::note_health(&summary.health);
            _ = criterion_sender.send(summary.emptied_by);
        });
        if !stream.add(session)? {
            log::warn!("{}: a recording is there twice, and counts once", source.name);
        }
    }
    if stream.is_empty() {
        let emptied_by = criteria.try_iter().flatten().next();
        log::warn!("{}: {}", source.name, why_empty(emptied_by));
    }
    Ok(())
}

/// An iterator over runs of rows: the name of their table, and a list of values for each column.
/// A stack comes before its first sample.
#[pyclass(module = "perf_cli._native")]
pub(crate) struct Columns {
    /// It is never locked, but a class must be `Sync`.
    job: Mutex<Job<Rows>>,
}

#[pymethods]
impl Columns {
    #[new]
    fn new(source: &Source) -> PyResult<Self> {
        Ok(Self { job: Mutex::new(start(source.clone(), Wanted::Both)?) })
    }

    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__<'py>(
        &mut self,
        py: Python<'py>,
    ) -> PyResult<Option<(&'static str, Bound<'py, PyDict>)>> {
        let job = self.job.get_mut().unwrap_or_else(PoisonError::into_inner);
        let (table, rows) = match job.next(py)? {
            Some(Rows::Samples(rows)) => ("samples", rows),
            Some(Rows::Stacks(rows)) => ("stacks", rows),
            None => return Ok(None),
        };
        Ok(Some((table, values::columns(py, &rows)?)))
    }
}

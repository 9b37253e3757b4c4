//! `perf_cli._native`, the compiled part of the Python package.
//!
//! The package in `python/` has the public names, their documentation and the checks of arguments.
//! All long work is a `Job` on threads that never touch Python, while the caller waits
//! without the GIL.

#![cfg(feature = "extension")]

mod arrow_stream;
mod errors;
mod flame_graph;
mod job;
mod recorder;
mod rows;
mod settings;
mod source;
mod values;
mod warnings;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    warnings::collect();
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<recorder::Recorder>()?;
    module.add_class::<rows::Columns>()?;
    module.add_class::<source::Source>()?;
    module.add_function(wrap_pyfunction!(arrow_stream::arrow_stream, module)?)?;
    module.add_function(wrap_pyfunction!(flame_graph::flame_graph, module)?)
}

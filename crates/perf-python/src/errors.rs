//! Our errors as Python's exceptions.

use pyo3::PyErr;

pyo3::import_exception!(perf_cli._errors, Error);

/// A `perf_cli.Error` that tells each cause once.
pub(crate) fn exception(error: anyhow::Error) -> PyErr {
    let mut message = error.to_string();
    for cause in error.chain().skip(1) {
        let cause = format!(": {cause}");
        if !message.contains(&cause) {
            message += &cause;
        }
    }
    Error::new_err(printable(&message))
}

/// Messages quote names from recordings, which must not drive a terminal or end a C string.
pub(crate) fn printable(message: &str) -> String {
    let lines = message.lines().map(|line| perf_session::printable_text(line.as_bytes()));
    Vec::from_iter(lines).join("\n")
}

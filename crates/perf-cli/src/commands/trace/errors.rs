//! The errors of `trace`, with their remedies.

use perf_trace::syscall;

/// Leaves other libraries' errors bare, for the code that knows their remedies.
pub(super) fn explain(error: syscall::Error) -> anyhow::Error {
    match error {
        syscall::Error::Events(error) => error.into(),
        syscall::Error::Read(error) => error.into(),
        syscall::Error::Record(error) => error.into(),
        syscall::Error::NotRecorded | syscall::Error::Sampled => anyhow::anyhow!(
            "{error}. Record them with `perf-cli trace record -- COMMAND`, or show what it has with \
             `perf-cli script`"
        ),
        other => other.into(),
    }
}

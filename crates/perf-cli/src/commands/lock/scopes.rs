//! What `lock record` and `lock contention` share: whose locks are meant, and how to record those.

use anyhow::anyhow;
use perf_trace::lock::{LockError, LockScope};

/// A busy lock's threads would keep the recorder from the CPU for longer than its buffers last.
pub(super) fn keep_up_with_busy_locks() {
    crate::sys::run_ahead_of_others();
}

pub(super) fn scope(is_user: bool) -> LockScope {
    if is_user { LockScope::User } else { LockScope::Kernel }
}

/// Adds what to do about an error, or else uncovers the cause for which others know that.
pub(super) fn with_remedy(error: LockError, scope: LockScope) -> anyhow::Error {
    let record = how_to_record(scope);
    match error {
        LockError::NotRecorded { recorded: Some(LockScope::User), .. } => {
            anyhow!("{error}, but those of programs' own locks. Add --user")
        }
        LockError::NotRecorded { recorded: Some(LockScope::Kernel), .. } => {
            anyhow!(
                "{error}, but those of the kernel's locks. Leave out --user to see these. {record}"
            )
        }
        LockError::NotRecorded { .. } | LockError::Unpairable { .. } => {
            anyhow!("{error}. {record}")
        }
        LockError::Record(error) => error.into(),
        LockError::Read(error) => error.into(),
        error => error.into(),
    }
}

pub(super) fn how_to_record(scope: LockScope) -> String {
    let user = if scope == LockScope::User { " --user" } else { "" };
    format!(
        "Record with `perf-cli lock record{user} -- COMMAND`, or look at a program as it runs with \
         `perf-cli lock contention{user} -- COMMAND`"
    )
}

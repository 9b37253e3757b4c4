//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;

use code_image::{Escape, escape_controls};

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Any error, on its way into one of ours.
pub(crate) type Cause = Box<dyn std::error::Error + Send + Sync>;
pub(crate) type Outcome<T> = Result<T, Cause>;

/// Why an object cannot be opened, loaded, attached or read. Each message includes its cause,
/// which is also its `source()`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message shows what its fields are")]
pub enum Error {
    /// This build lacks the cargo feature `bpf`.
    #[error("eBPF loading was disabled at compile time; build with the cargo feature `bpf`")]
    Disabled,
    /// A file cannot be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
    /// The file is something else.
    #[error(
        "{object} is not an eBPF object for this machine: {reason}; build one with `clang -O2 -g -target bpf -c`"
    )]
    NotBpf { object: String, reason: &'static str },
    /// The file contradicts itself.
    #[error("{object} is damaged: {}; build it again", printable(reason))]
    Damaged { object: String, reason: String },
    /// A section's name does not say where its program goes.
    #[error("{object}: the section {section:?} names no place to attach to: {reason}")]
    UnknownSection { object: String, section: String, reason: String },
    /// The object needs something that this crate or this kernel lacks.
    #[error("{}", printable(.0))]
    Unsupported(String),
    /// The `buildid` section names another kernel. See [`LoadOptions::ignore_build_id`].
    ///
    /// [`LoadOptions::ignore_build_id`]: crate::LoadOptions::ignore_build_id
    #[error(
        "{object} was built for the kernel with build ID {}, but the running kernel's is {}",
        hex(wanted),
        running.as_deref().map_or("unknown".to_owned(), hex)
    )]
    BuildIdMismatch { object: String, wanted: Vec<u8>, running: Option<Vec<u8>> },
    /// This process may not use eBPF.
    #[error("no permission to {action}; run as root, or with CAP_BPF and CAP_PERFMON")]
    Permission { action: String },
    /// The kernel's verifier refused a program. The message shows the end of `log`.
    #[error("the kernel refused the program {program:?}: {cause}{}", log_end(log))]
    Verifier {
        program: String,
        #[source]
        cause: io::Error,
        log: String,
    },
    /// The kernel refused something else.
    #[error("cannot {action}: {cause}{}", remedy(cause))]
    Kernel {
        action: String,
        #[source]
        cause: io::Error,
    },
    /// The place that a section names cannot be found or used.
    #[error("cannot attach the program {program:?}: {}", printable(&cause.to_string()))]
    Attach {
        program: String,
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// The caller named something that is not there.
    #[error("there is no {kind} {name:?}")]
    NotFound { kind: &'static str, name: String },
    /// The caller gave a key or value of the wrong length.
    #[error("{what} takes {expected} bytes, not {given}")]
    WrongSize { what: String, expected: usize, given: usize },
}

impl Error {
    pub(crate) fn kernel(action: impl Into<String>, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::PermissionDenied if !is_privileged() => {
                Self::Permission { action: action.into() }
            }
            _ => Self::Kernel { action: action.into(), cause },
        }
    }

    pub(crate) fn attach(program: &str, cause: impl Into<Cause>) -> Self {
        Self::Attach { program: program.to_owned(), cause: cause.into() }
    }

    pub(crate) fn damaged(object: &str, reason: impl ToString) -> Self {
        Self::Damaged { object: object.to_owned(), reason: reason.to_string() }
    }
}

fn is_privileged() -> bool {
    use rustix::thread::CapabilitySet as Set;
    rustix::thread::capabilities(None).is_ok_and(|sets| {
        sets.effective.contains(Set::SYS_ADMIN) || sets.effective.contains(Set::BPF | Set::PERFMON)
    })
}

fn remedy(cause: &io::Error) -> &'static str {
    // The kernel's own ENOTSUPP, which the C library has no name for.
    const NOT_SUPPORTED: i32 = 524;
    match cause.raw_os_error() {
        Some(libc::ENOSYS) => "; this kernel was built without CONFIG_BPF_SYSCALL",
        Some(libc::EOPNOTSUPP | NOT_SUPPORTED) => "; this kernel does not support it",
        Some(libc::EPERM | libc::EACCES) => {
            "; a container, kernel lockdown or security policy may forbid it, and before Linux \
             5.11 so may a low `ulimit -l`"
        }
        _ => "",
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Text from an object, with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    escape_controls(text, Escape::Fixed(' '), &[])
}

/// The verifier states its reason last, after the instructions that led there.
fn log_end(log: &str) -> String {
    const LINES: usize = 12;
    let is_statistic = |line: &&str| {
        ["processed ", "verification time", "stack depth"].iter().any(|it| line.starts_with(it))
    };
    let lines: Vec<_> = log.lines().filter(|line| !is_statistic(line)).collect();
    let end = &lines[lines.len().saturating_sub(LINES)..];
    end.iter().map(|line| format!("\n    {}", printable(line))).collect()
}

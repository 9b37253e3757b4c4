//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;

use code_image::{Escape, escape_controls};

use crate::MapKind;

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
    /// The object has a map of maps or programs that does not start empty.
    #[error(
        "{} gives the map {map:?} initial values; remove them, as a map of maps or programs can \
         only start empty",
        printable(object)
    )]
    #[non_exhaustive]
    InitialValues { object: String, map: String },
    /// A program uses a kernel function, variable or option.
    #[error(
        "{} uses the external symbol {symbol:?}; define it, as kernel functions, variables and \
         options cannot be linked",
        printable(object)
    )]
    #[non_exhaustive]
    ExternalSymbol { object: String, symbol: String },
    /// A map is of a kind that is newer than this crate.
    #[error("the map {map:?} has the unknown {kind}")]
    #[non_exhaustive]
    UnknownMapKind { map: String, kind: MapKind },
    /// The kernel's description of its own types cannot be read.
    #[error(
        "{} needs the kernel's BTF, which takes CONFIG_DEBUG_INFO_BTF: {}",
        printable(object),
        with_causes(&**cause)
    )]
    #[non_exhaustive]
    NoKernelBtf {
        object: String,
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A CO-RE relocation has no answer in this kernel.
    #[error("{} does not fit this kernel's types: {}", printable(object), with_causes(&**cause))]
    #[non_exhaustive]
    KernelTypesDiffer {
        object: String,
        #[source]
        cause: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A target of the [`Scope`](crate::Scope) is in a PID namespace below this process's.
    #[error(
        "{} {id} is in a nested PID namespace; attach from there, or from the host",
        if *is_thread { "thread" } else { "process" }
    )]
    #[non_exhaustive]
    NestedNamespace { id: u32, is_thread: bool },
    /// A cause of [`Attach`](Self::Attach): the kernel has no such tracepoint.
    #[error("this kernel has no tracepoint {name:?}; check the name")]
    #[non_exhaustive]
    NoSuchTracepoint { name: String },
    /// A cause of [`Attach`](Self::Attach): the kernel's BTF has no such function or tracepoint.
    #[error("the kernel's BTF has no {name:?}; check the name")]
    #[non_exhaustive]
    NoSuchKernelType { name: String },
    /// A cause of [`Attach`](Self::Attach): the probed code cannot run here.
    #[error("{target} was built for another architecture or kernel")]
    #[non_exhaustive]
    ForeignCode { target: String },
    /// A cause of [`Attach`](Self::Attach): the program does not suit the tracepoint.
    #[error("it reads past the end of the tracepoint's fields")]
    ReadsPastFields,
    /// A cause of [`Attach`](Self::Attach): the probe lists more arguments than a program takes.
    #[error("its probe has {count} arguments, and a program takes at most {limit}")]
    #[non_exhaustive]
    TooManyArguments { count: usize, limit: usize },
    /// A cause of [`Attach`](Self::Attach): an argument does not fit a register.
    #[error("{argument:?} cannot be passed to a program; fetch a number or a pointer")]
    #[non_exhaustive]
    UnsuitableArgument { argument: String },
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

/// The message of an error from aya, which leaves its causes out, followed by those.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    printable(&causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}")))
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
        ["processed ", "verification time", "stack depth"]
            .iter()
            .any(|prefix| line.starts_with(prefix))
    };
    let lines: Vec<_> = log.lines().filter(|line| !is_statistic(line)).collect();
    let end = &lines[lines.len().saturating_sub(LINES)..];
    end.iter().map(|line| format!("\n    {}", printable(line))).collect()
}

//! What can go wrong, and what to do about it.

use std::io;
use std::ops::Range;
use std::path::PathBuf;

use code_image::{Escape, escape_controls};

use crate::verifier::explain;
use crate::{MapInfo, MapKind};

/// The kernel's own ENOTSUPP, which the C library has no name for.
pub(crate) const NOT_SUPPORTED: i32 = 524;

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
    /// The kernel's verifier refused a program. The message has the source line, what is wrong and
    /// the usual fix, and then the end of `log`.
    #[error("the kernel refused the program {program:?}: {cause}{}", explain(log))]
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
    /// The caller's structure has a field at another place than C's.
    #[error("in {what}, the field {field:?} is at bytes {expected:?}, not {given:?}")]
    #[non_exhaustive]
    WrongField { what: String, field: String, expected: Range<usize>, given: Range<usize> },
    /// The caller asked of a map what its kind does not do.
    #[error("the map {map:?} is of the kind {kind}, which does not have {wanted}")]
    #[non_exhaustive]
    WrongMapKind { map: String, kind: MapKind, wanted: &'static str },
    /// A map of maps or programs starts with one that is not there.
    #[error(
        "{} gives the map {map:?} initial values that are not among its maps or loaded programs",
        printable(object)
    )]
    #[non_exhaustive]
    InitialValues { object: String, map: String },
    /// A program uses a variable or function that is neither its object's nor the kernel's.
    #[error(
        "{} uses the external symbol {symbol:?}; define it, or if it is the kernel's, declare it \
         __ksym or __kconfig and build with -g",
        printable(object)
    )]
    #[non_exhaustive]
    ExternalSymbol { object: String, symbol: String },
    /// A `__kconfig` variable cannot be given its value.
    #[error("{} uses the kernel option {option:?}, but {problem}", printable(object))]
    #[non_exhaustive]
    KernelOption { object: String, option: String, problem: &'static str },
    /// `/proc/kallsyms` shows this process only zeros.
    #[error("the kernel hides its addresses; run as root, with kernel.kptr_restrict below 2")]
    HiddenKernelAddresses,
    /// A map leaves a size to its loader, and none was set.
    #[error("the map {map:?} leaves its {size} to be set before loading")]
    #[non_exhaustive]
    UnsizedMap { map: String, size: &'static str },
    /// A map that is shared, or pinned at `pin`, is not like the one that it is to stand for.
    #[error(
        "the map {:?} is declared as {}, but {} is {}",
        declared.name,
        shape(declared),
        pin.as_ref().map_or("the shared one".to_owned(), |pin| format!("the one at {pin:?}")),
        shape(found)
    )]
    #[non_exhaustive]
    MapsDiffer { declared: Box<MapInfo>, found: Box<MapInfo>, pin: Option<PathBuf> },
    /// Things can be pinned only in the kernel's file system for them.
    #[error("{folder:?} is not in a bpffs; mount one there with `mount -t bpf bpf {folder:?}`")]
    #[non_exhaustive]
    NotBpffs { folder: PathBuf },
    /// A ring buffer has one end for this process, and that is taken.
    #[error("the ring buffer {map:?} has a reader or writer already; use or drop that one")]
    #[non_exhaustive]
    RingInUse { map: String },
    /// A variable cannot change once it is loaded.
    #[error(
        "the variable {name:?} is constant, or its section has only private ones; set it before loading"
    )]
    #[non_exhaustive]
    FixedGlobal { name: String },
    /// `bpf_get_stackid` returned this error in the place of an ID.
    #[error("no stack was stored: {cause}{}", stack_remedy(cause))]
    #[non_exhaustive]
    StackNotTaken {
        #[source]
        cause: io::Error,
    },
    /// The caller named a place that the program cannot go to.
    #[error("the program {program:?} cannot go to {place:?}: {}", printable(reason))]
    #[non_exhaustive]
    WrongPlace { program: String, place: String, reason: String },
    /// The object's programs have another [`Scope`](crate::Scope), or were loaded to have none.
    #[error(
        "the programs have another scope already; set it before attaching any, and load with `has_scope`"
    )]
    ScopeIsSet,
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
    /// Is not returned any more. A CO-RE relocation that has no answer in this kernel matters only
    /// if a program can reach it, which the [`Verifier`](Self::Verifier) finds.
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

    pub(crate) fn no_global(name: &str) -> Self {
        Self::NotFound { kind: "global variable", name: name.to_owned() }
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
    match cause.raw_os_error() {
        Some(libc::ENOSYS) => "; this kernel was built without CONFIG_BPF_SYSCALL",
        Some(libc::EOPNOTSUPP | NOT_SUPPORTED) => "; this kernel does not support it",
        Some(libc::EPERM | libc::EACCES) => {
            "; a container, kernel lockdown or security policy may forbid it, and before Linux \
             5.11 so may a low hard limit on locked memory (`ulimit -H -l`)"
        }
        _ => "",
    }
}

fn stack_remedy(cause: &io::Error) -> &'static str {
    match cause.raw_os_error() {
        Some(libc::EEXIST | libc::ENOMEM) => {
            "; another stack had its place, so give the map more entries"
        }
        Some(libc::EFAULT) => "; the task had no stack of that kind",
        _ => "",
    }
}

fn shape(map: &MapInfo) -> String {
    let MapInfo { kind, max_entries, key_size, value_size, .. } = map;
    format!("{kind} of {max_entries} with keys of {key_size} bytes and values of {value_size}")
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

use std::io;
use std::path::PathBuf;

use crate::Tracepoint;

/// Tracepoints cannot be reached, or probes cannot be changed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// It is not mounted, and this user may not mount it.
    #[error(
        "tracefs is not mounted, and mounting it takes root; use sudo (in a container, add \
         CAP_SYS_ADMIN or mount /sys/kernel/tracing into it)"
    )]
    NotMounted,
    /// It is not mounted, and a private mount failed for a reason other than privilege.
    #[error("cannot mount tracefs; try `mount -t tracefs nodev /sys/kernel/tracing`")]
    Mount(#[source] io::Error),
    /// This user may not read a file.
    #[error(
        "no permission to read {}; use sudo, or open tracefs to your group with \
         `sudo mount -o remount,mode=750,gid=$(id -g) /sys/kernel/tracing`",
        .0.display()
    )]
    Denied(PathBuf),
    /// A file cannot be read, or does not hold what it should.
    #[error("cannot read {}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// A pattern is malformed.
    #[error("'{0}' is not a valid pattern; the wildcards are *, ? and [a-z]")]
    Pattern(String),
    /// This user may not change probes.
    #[error(
        "no permission to add or remove probes; use sudo (a kernel in lockdown refuses even root)"
    )]
    ProbesDenied,
    /// The kernel was built without kprobes.
    #[error(
        "this kernel has no kprobes; boot one built with CONFIG_KPROBE_EVENTS, or use a tracepoint \
         (`perf-cli list tracepoint`) or a probe in a program"
    )]
    NoKprobes,
    /// The kernel was built without uprobes.
    #[error("this kernel has no uprobes; boot one built with CONFIG_UPROBE_EVENTS")]
    NoUprobes,
    /// The kernel would not take this as the name of a group or an event.
    #[error(
        "{0:?} cannot name a probe; use up to 63 letters, digits and underscores, and no digit first"
    )]
    ProbeName(String),
    /// The kernel would take a part of a probe as several words or lines.
    #[error(
        "{0:?} cannot be written to tracefs, which has no way to quote spaces, line breaks or '#'"
    )]
    NotOneWord(String),
    /// A definition is longer than the kernel reads.
    #[error(
        "the definition of {0} is longer than the kernel's 4,094 bytes; give it fewer arguments"
    )]
    ProbeTooLong(Tracepoint),
    /// An event of this name exists.
    #[error(
        "event \"{0}\" already exists; remove it with `perf-cli probe -d {0}`, give another name \
         with NAME=, or add a numbered one with -f"
    )]
    ProbeExists(Tracepoint),
    /// The kernel refused a probe.
    #[error("the kernel refused '{definition}': {reason}")]
    ProbeRefused {
        /// The probe.
        definition: String,
        /// What the kernel logged.
        reason: String,
    },
    /// A probe cannot be removed while its event is open or enabled.
    #[error("{0} is in use; stop what is recording it, then run `perf-cli probe -d {0}`")]
    ProbeBusy(Tracepoint),
    /// A probe cannot be removed for another reason.
    #[error("cannot remove {event}")]
    ProbeNotRemoved {
        /// Its event.
        event: Tracepoint,
        /// The cause.
        source: io::Error,
    },
    /// The kernel refused a probe, and logged no reason.
    #[error("the kernel refused '{definition}': {source}")]
    #[non_exhaustive]
    ProbeNotAdded {
        /// The probe.
        definition: String,
        /// The cause.
        source: io::Error,
    },
}

impl Error {
    pub(crate) fn reading(path: PathBuf, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::PermissionDenied => Self::Denied(path),
            _ => Self::Read { path, source },
        }
    }
}

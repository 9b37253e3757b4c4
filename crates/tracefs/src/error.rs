use std::io;
use std::path::PathBuf;

/// Tracepoints cannot be reached.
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
}

impl Error {
    pub(crate) fn reading(path: PathBuf, source: io::Error) -> Self {
        match source.kind() {
            io::ErrorKind::PermissionDenied => Self::Denied(path),
            _ => Self::Read { path, source },
        }
    }
}

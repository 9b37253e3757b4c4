//! How far this user can use tracefs.

use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::{AccessFlags, faccessat};

use crate::probes::{KPROBES, UPROBES};
use crate::{Error, ProbeSupport, Tracefs};

/// What [`Tracefs::access`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Access {
    /// The kernel has no tracefs.
    #[default]
    Absent,
    /// It is not mounted, and this user may not mount it.
    NotMounted,
    /// This user may not read it.
    Denied,
    /// Tracepoints can be looked up.
    Readable {
        /// The probes that the kernel has.
        probes: ProbeSupport,
        /// Whether this user may add them.
        may_add_probes: bool,
    },
}

impl Tracefs {
    /// Examines the running kernel's, and changes nothing.
    pub fn access() -> Access {
        let examine = |tracefs: Self| {
            let is_writable = |file| {
                let path = tracefs.path(file);
                faccessat(AT_FDCWD, &path, AccessFlags::W_OK, AtFlags::AT_EACCESS).is_ok()
            };
            let may_add_probes = [KPROBES, UPROBES].into_iter().any(is_writable);
            Ok(Access::Readable { probes: tracefs.probe_support()?, may_add_probes })
        };
        Self::find().and_then(examine).unwrap_or_else(|error| match error {
            Error::NotMounted => Access::NotMounted,
            Error::Denied(_) => Access::Denied,
            _ => Access::Absent,
        })
    }
}

//! The conventions for JIT code that recorders and readers share.

use std::path::PathBuf;

use crate::{Features, Mmap};

/// What an executable mapping means to a profiler of JIT code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JitRole {
    /// Memory with no file behind it, which may hold generated code.
    Anonymous,
    /// A memfd, which holds generated code or else a whole program.
    Memfd,
    /// `jit-PID.dump`, which a runtime maps only to announce it.
    Dump,
}

impl JitRole {
    /// As [`of_name`](Self::of_name), but a shared mapping of a file that `shm_open` made, or that was
    /// unlinked, counts as a memfd. That is how a runtime gets two views of its code.
    #[doc(hidden)]
    pub fn of_mapping(mmap: &Mmap<'_>) -> Option<Self> {
        const MAP_SHARED: u32 = 1;
        let name = mmap.filename;
        let is_transient = name.starts_with(b"/dev/shm/") || name.ends_with(b" (deleted)");
        let is_shared_code = mmap.flags & MAP_SHARED != 0 && !mmap.is_data;
        Self::of_name(name).or((is_transient && is_shared_code).then_some(Self::Memfd))
    }

    /// The role of a mapping, by its [`filename`](crate::Mmap::filename).
    pub fn of_name(name: &[u8]) -> Option<Self> {
        const ANONYMOUS: [&[u8]; 7] =
            [b"//anon", b"[anon", b"/dev/zero", b"/anon_hugepage", b"/SYSV", b"[stack", b"[heap]"];
        if ANONYMOUS.iter().any(|prefix| name.starts_with(prefix)) {
            return Some(Self::Anonymous);
        }
        if name.starts_with(b"/memfd:") {
            return Some(Self::Memfd);
        }
        let file = name.strip_prefix(b"/")?.rsplit(|&byte| byte == b'/').next()?;
        let pid = file.strip_prefix(b"jit-")?.strip_suffix(b".dump")?;
        pid.first()?.is_ascii_digit().then_some(Self::Dump)
    }
}

impl Features {
    /// The folder, within the build-ID cache, for this recording's copies of perf maps and jitdumps.
    /// Process numbers recur, so it is named by the moment of recording.
    pub fn jit_folder(&self) -> Option<PathBuf> {
        Some(format!(".jit/{}", self.clock_reference.as_ref()?.wall_time).into())
    }
}

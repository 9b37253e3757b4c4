use std::fmt::Debug;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use code_image::BuildId;

use crate::{Bundle, Debuginfod, SharedModules};

/// Where to look for symbols, and how to spell them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Look for files below this directory instead of `/`, and do not ask the running kernel for
    /// its symbols.
    pub symfs: Option<PathBuf>,
    /// `symfs` holds the files directly, under their base names.
    pub flat_symfs: bool,
    /// Take the kernel's symbols from this copy of `/proc/kallsyms`.
    pub kallsyms: Option<PathBuf>,
    /// Take the kernel's symbols from this ELF file, unless `kallsyms` is given.
    pub vmlinux: Option<PathBuf>,
    /// Do not look for the kernel's ELF file where one is usually installed.
    pub no_installed_vmlinux: bool,
    /// perf's build-ID cache. By default it is `.debug` in `symfs`, or else in the home directory.
    pub build_id_dir: Option<PathBuf>,
    /// The files that came with the recording. They are tried first, and this system's are then
    /// used only where a build ID vouches for them.
    pub bundle: Option<Bundle>,
    /// The servers to ask for programs, libraries and their debug files. None by default.
    pub debuginfod: Option<Debuginfod>,
    /// Keep the instructions that a jitdump has, for [`Module::read_code_at_time`](crate::Module::read_code_at_time).
    #[doc(hidden)]
    pub keeps_jit_code: bool,
    /// Do not demangle.
    pub keep_mangled: bool,
    /// Gives each function that has no symbol, but is in `.eh_frame`, a name such as `[gzip+0x4a20]`.
    pub split_unnamed: bool,
    /// Files to use before any that a path leads to.
    pub held_files: Option<Arc<dyn HeldFiles>>,
    /// Modules that other symbolizers have read, and that outlive this one.
    #[doc(hidden)]
    pub shared_modules: Option<Arc<SharedModules>>,
}

/// Programs and libraries that are open already, as in a recorder. They may have no path here.
pub trait HeldFiles: Debug + Send + Sync {
    /// The file of a build.
    fn find(&self, build_id: BuildId) -> Option<Arc<File>>;
}

/// What is known of the system that was recorded. It decides whether the running kernel's symbols
/// apply.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RecordedSystem {
    /// As `uname -m` prints it.
    pub arch: Option<String>,
    /// As `uname -r` prints it.
    pub os_release: Option<String>,
    /// The kernel's build ID.
    pub kernel_build_id: Option<BuildId>,
    /// Whether samples have `CLOCK_MONOTONIC` times, which can be compared with a jitdump's.
    pub has_monotonic_times: bool,
    /// The folder in the build-ID cache where the recorder saved perf maps and jitdumps.
    pub jit_folder: Option<PathBuf>,
}

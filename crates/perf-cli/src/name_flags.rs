//! The flags that say where a recording's names come from.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use clap::Args;

use crate::global_flags::GlobalFlags;

#[derive(Debug, Args)]
pub(crate) struct NameFlags {
    /// Look for binaries under this folder; with ",flat", by their last name alone
    #[arg(long, value_name = "DIR", help_heading = "Names")]
    pub(crate) symfs: Option<PathBuf>,
    /// A copy of the recorded kernel's /proc/kallsyms
    #[arg(long, value_name = "FILE", help_heading = "Names")]
    pub(crate) kallsyms: Option<PathBuf>,
    /// The recorded kernel's vmlinux
    #[arg(short = 'k', long, value_name = "FILE", help_heading = "Names")]
    pub(crate) vmlinux: Option<PathBuf>,
}

/// The folder of `--symfs`, and whether its layout is flat.
pub(crate) fn split_symfs(argument: &Path) -> (PathBuf, bool) {
    let argument = argument.as_os_str().as_bytes();
    let flat = argument.strip_suffix(b",flat");
    let folder = flat.or(argument.strip_suffix(b",hierarchy")).unwrap_or(argument);
    (std::ffi::OsStr::from_bytes(folder).into(), flat.is_some())
}

impl NameFlags {
    /// The files that these flags have us read.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.kallsyms.iter().chain(&self.vmlinux).cloned()
    }

    pub(crate) fn options(&self, global: &GlobalFlags) -> anyhow::Result<symbolizer::Options> {
        let mut symbols = symbolizer::Options::default();
        if let Some((folder, is_flat)) = self.symfs.as_deref().map(split_symfs) {
            (symbols.symfs, symbols.flat_symfs) = (Some(folder), is_flat);
        }
        symbols.kallsyms.clone_from(&self.kallsyms);
        symbols.vmlinux.clone_from(&self.vmlinux);
        for (flag, path) in [
            ("--symfs", &symbols.symfs),
            ("--kallsyms", &symbols.kallsyms),
            ("--vmlinux", &symbols.vmlinux),
        ] {
            if let Some(path) = path {
                path.metadata().with_context(|| format!("cannot use {flag} {}", path.display()))?;
            }
        }
        symbols.build_id_dir = global.build_id_dir();
        symbols.debuginfod = symbolizer::Debuginfod::from_environment()?;
        Ok(symbols)
    }
}

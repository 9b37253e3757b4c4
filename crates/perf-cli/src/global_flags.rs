//! The flags that every subcommand shares.

use std::path::{Path, PathBuf};

use clap::Args;
use perf_config::Setting;

use crate::configured_flags;

/// The flags that come before the subcommand.
#[derive(Debug, Args)]
pub(crate) struct GlobalFlags {
    /// The build-ID cache [default: ~/.debug]
    #[arg(long, value_name = "DIR")]
    buildid_dir: Option<PathBuf>,
    /// Write long text straight to the terminal, not through $PERF_PAGER, $PAGER or less
    #[arg(long, global = true)]
    pub(crate) no_pager: bool,
    /// Those of the configuration files.
    #[arg(skip)]
    pub(crate) settings: Vec<Setting>,
}

impl GlobalFlags {
    pub(crate) fn build_id_dir(&self) -> Option<PathBuf> {
        (self.buildid_dir.clone())
            .or_else(|| std::env::var_os("PERF_BUILDID_DIR").map(PathBuf::from))
            .or_else(|| configured_flags::build_id_dir(&self.settings).map(PathBuf::from))
    }

    /// `None` for a user without a home, and for /dev/null, with which perf turns the cache off.
    pub(crate) fn build_id_dir_or_default(&self) -> Option<PathBuf> {
        let dir = self.build_id_dir().or_else(|| Some(std::env::home_dir()?.join(".debug")));
        dir.filter(|dir| dir != Path::new("/dev/null"))
    }
}

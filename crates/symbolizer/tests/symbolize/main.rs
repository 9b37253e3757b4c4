//! Programs from real compilers, and the running kernel.

#[cfg(feature = "debuginfod")]
mod debuginfod;
mod inlines;
mod kernel;
mod programs;
mod unwinding;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use symbolizer::{BuildId, Module, Options, Placement, RuntimeAddr};
use tempfile::TempDir;

/// The build ID that the tests give to what they link.
fn build_id() -> Option<BuildId> {
    BuildId::new(&[0xab, 0xcd, 0xef, 0x01])
}

/// A directory in which to build things.
struct Workshop(TempDir);

impl Workshop {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Runs a shell command there, and returns what it printed.
    fn run(&self, script: &str) -> String {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(&self.0).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Options that keep the user's own build-ID cache out of the test.
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.build_id_dir = Some(self.path("cache"));
        options
    }
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim(), 16).unwrap()
}

fn at(start: u64) -> Placement {
    Placement { start: RuntimeAddr(start), file_offset: 0 }
}

/// `name+offset`
fn describe(module: &Module, placement: Placement, address: u64) -> Option<String> {
    let symbol = module.symbol_at(placement, RuntimeAddr(address))?;
    Some(format!("{}+{}", String::from_utf8_lossy(symbol.name), address - symbol.start.0))
}

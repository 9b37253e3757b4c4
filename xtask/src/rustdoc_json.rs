//! rustdoc's description of each library, from which APIs are listed and compared.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use harness::{cargo, target_dir, workspace_dir};

use crate::execute;

/// Only rustdoc gets `RUSTC_BOOTSTRAP`, as with Cargo it would rebuild every dependency.
///
/// dlfilter-abi's hidden `Exports` was released, and its users' macro calls expand to it.
const JSON_RUSTDOC: &str = r#"#!/bin/sh
case "$CARGO_PKG_NAME $*" in
*--document-hidden-items*) ;;
dlfilter-abi*) set -- --document-hidden-items "$@" ;;
esac
RUSTC_BOOTSTRAP=1 exec rustdoc -Z unstable-options --output-format json "$@"
"#;

/// A folder with a JSON file for each library of a workspace.
pub(crate) struct RustdocJson {
    pub(crate) folder: PathBuf,
}

impl RustdocJson {
    /// Describes the libraries of `workspace` anew.
    pub(crate) fn write(&self, workspace: &Path, rustdoc_flags: &str) -> Result<()> {
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder)?;
        }
        fs::create_dir_all(&self.folder)?;
        let wrapper = target_dir().join("json-rustdoc");
        fs::write(&wrapper, JSON_RUSTDOC)?;
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755))?;

        let mut doc = cargo();
        doc.args(["doc", "--quiet", "--workspace", "--no-deps", "--lib", "--manifest-path"]);
        doc.arg(workspace.join("Cargo.toml")).arg("--target-dir").arg(&self.folder);
        doc.env("RUSTDOC", wrapper).env("RUSTDOCFLAGS", rustdoc_flags);
        // The dependencies that other commands have checked are not checked again.
        doc.env("CARGO_BUILD_BUILD_DIR", target_dir());
        if workspace != workspace_dir() {
            // Cargo would take that workspace's crates for ours, as they have the same names and
            // versions. It keeps apart what was built through a wrapper.
            doc.env("RUSTC_WORKSPACE_WRAPPER", "env").arg("--locked");
        }
        execute(&mut doc)
    }

    pub(crate) fn file_of(&self, library: &str) -> PathBuf {
        self.folder.join(format!("doc/{}.json", library.replace('-', "_")))
    }
}

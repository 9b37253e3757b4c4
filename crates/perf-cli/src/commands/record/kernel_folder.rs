//! `--kcore`: the recording is a folder, which also has the kernel's code.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

const CODE: &str = "kcore_dir";

/// Makes the folder, or uses one that an earlier recording made, and gives the file to record into.
pub(super) fn prepare(folder: &Path) -> anyhow::Result<PathBuf> {
    ensure!(folder != "-", "--kcore writes a folder; name one with -o");
    let failed = || format!("cannot write {}", folder.display());
    // The copy comes first, so that its failure changes nothing.
    let parent = std::path::absolute(folder)?.with_file_name("");
    let draft = tempfile::tempdir_in(parent).with_context(failed)?;
    perf_record::copy_kernel_code(&draft.path().join(CODE)).context(
        "cannot copy the kernel's code from /proc/kcore, which needs root and a kernel that has \
         that file; or leave out --kcore",
    )?;
    let code = folder.join(CODE);
    if code.is_dir() {
        // The earlier recording becomes `data.old`, and may be of another boot.
        let earlier = code.with_added_extension("old");
        _ = fs::remove_dir_all(&earlier);
        fs::rename(&code, earlier).with_context(failed)?;
    } else {
        if folder.is_file() {
            fs::rename(folder, folder.with_added_extension("old")).with_context(failed)?;
        }
        DirBuilder::new().mode(0o700).create(folder).with_context(failed)?;
    }
    fs::rename(draft.path().join(CODE), code).with_context(failed)?;
    Ok(folder.join("data"))
}

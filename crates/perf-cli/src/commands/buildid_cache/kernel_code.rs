//! `--kcore`: a copy of the running kernel's code, where perf looks for one.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use code_image::BuildId;
use symbolizer::BuildIdCache;

pub(super) fn add(cache: &BuildIdCache, file: &Path, is_forced: bool) -> anyhow::Result<()> {
    ensure!(file == "/proc/kcore", "--kcore copies only /proc/kcore, the running kernel's code");
    let id = BuildId::of_running_kernel()
        .context("/sys/kernel/notes gives no build ID for the running kernel")?;
    let copies = cache.dir().join("[kernel.kcore]").join(id.to_string());
    let failed = || format!("cannot write {}", copies.display());
    fs::create_dir_all(&copies).with_context(failed)?;
    // Only its owner may enter a temporary folder.
    let draft = tempfile::tempdir_in(cache.dir()).with_context(failed)?;
    let copy = draft.path().join("copy");
    perf_record::copy_kernel_code(&copy).context(
        "cannot copy the kernel's code from /proc/kcore, which needs root and a kernel that has \
         that file",
    )?;
    let places = places_of_code(&copy);
    let mut earlier = fs::read_dir(&copies)?.flatten().map(|entry| entry.path());
    if let Some(same) = earlier.find(|earlier| !is_forced && places_of_code(earlier) == places) {
        log::debug!("the same code is in {}", same.display());
        return Ok(());
    }
    fs::set_permissions(&copy, draft.path().metadata()?.permissions())?;
    let folder = copies.join(jiff::ZonedDateTime::now().strftime("%Y%m%d%H%M%S%2f").to_string());
    fs::rename(copy, &folder).with_context(failed)?;
    log::debug!("added {}", folder.display());
    Ok(())
}

/// The address of the kernel, and the name and address of each module. Each boot has others.
fn places_of_code(copy: &Path) -> Vec<String> {
    let read = |name| fs::read_to_string(copy.join(name)).unwrap_or_default();
    let (symbols, modules) = (read("kallsyms"), read("modules"));
    let kernel = symbols.lines().find(|line| line.ends_with(" _stext")).map(str::to_owned);
    // The words between those two count the module's users.
    let name_and_address = |line: &str| line.split(' ').step_by(5).collect();
    kernel.into_iter().chain(modules.lines().map(name_and_address)).collect()
}

//! Installs each of the files that `dist` makes in a scratch folder, and uses it there.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use harness::{HOT_CHAIN, Scratch, compile};

use super::COMPLETIONS;
use crate::installs::do_the_main_job;

pub(super) fn tarball(path: &Path) -> Result<()> {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("local"))?;
    scratch.command("tar").words("-C local --strip-components=1 -xzf").arg(path).succeeds();
    try_prefix(&scratch, "local")
}

/// dpkg is given a root of its own, with a copy of this machine's list of packages, so that the
/// dependencies are checked and the machine is left alone.
pub(super) fn debian_package(path: &Path) -> Result<()> {
    let scratch = Scratch::new();
    for folder in ["info", "updates"] {
        fs::create_dir_all(scratch.path("root/var/lib/dpkg").join(folder))?;
    }
    for file in ["status", "info/format"] {
        let database = Path::new("/var/lib/dpkg");
        fs::copy(database.join(file), scratch.path("root/var/lib/dpkg").join(file))?;
    }
    let dpkg = || {
        let flags = "--force-not-root --force-bad-path --no-triggers --log=/dev/null --root";
        scratch.command("dpkg").words(flags).arg(scratch.path("root"))
    };
    dpkg().arg("--install").arg(path).succeeds();
    try_prefix(&scratch, "root/usr")?;
    dpkg().words("--remove perf-cli").succeeds();
    ensure!(!scratch.path("root/usr/bin/perf-cli").exists(), "the package cannot be removed");
    Ok(())
}

/// Its root holds only itself, a static workload, and what every container is given: `/dev`,
/// `/proc` and `/sys`.
pub(super) fn static_program(path: &Path) -> Result<()> {
    const ENTER: &str = r#"for folder in proc sys; do mount --rbind /$folder root/$folder; done &&
        for device in null random urandom; do
            touch root/dev/$device && mount --bind /dev/$device root/dev/$device
        done &&
        exec env -i "$(command -v unshare)" --root=root /perf-cli "$@""#;
    let scratch = Scratch::new();
    for folder in ["root/dev", "root/proc", "root/sys"] {
        fs::create_dir_all(scratch.path(folder))?;
    }
    fs::copy(path, scratch.path("root/perf-cli"))?;
    fs::copy(compile("cc", "hot.c", "-O1 -g -static -pthread"), scratch.path("root/hot"))?;
    let inside = |words: &str| {
        let unshare = scratch.command("unshare").words("--mount sh -c");
        unshare.arg(ENTER).arg("sh").words(words).run()
    };
    let function = HOT_CHAIN[0];
    for (words, expected) in [
        ("record --call-graph unwind -o perf.data /hot", ""),
        ("script -i perf.data", function),
        ("report --stdio -i perf.data", function),
        ("flamegraph -o - /hot", function),
        ("export --format parquet -o set -i perf.data", ""),
        ("report --stdio -i set", function),
        ("stat -e task-clock /hot", ""),
    ] {
        let outcome = inside(words);
        ensure!(outcome.status.success() && outcome.stdout.contains(expected), "{outcome}");
    }
    let outcome = inside("script -i perf.data --dlfilter filter.so");
    ensure!(!outcome.status.success() && outcome.stderr.contains("static build"), "{outcome}");
    Ok(())
}

fn try_prefix(scratch: &Scratch, prefix: &str) -> Result<()> {
    let prefix = scratch.path(prefix);
    do_the_main_job(scratch, &prefix.join("bin/perf-cli"))?;
    let page = prefix.join("share/man/man1/perf-cli-record.1.gz");
    scratch.command("zcat").arg(page).succeeds().assert_stdout_has(r"\-\-call\-graph");
    let completes = r#"source "$0" && complete -p perf-cli"#;
    scratch.command("bash").arg("-c").arg(completes).arg(prefix.join(COMPLETIONS[0].1)).succeeds();
    Ok(())
}

//! The row of `inject --jit`, on Node.js running the TypeScript compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{Need, target_dir};

use super::Bench;
use super::contender::{Contender, isolate};
use super::costs::list;
use super::recording::{Recording, Source, Workload};
use crate::capture;

pub(super) const NEEDS: &[Need] = &[Need::PerfEvents, Need::Node, Need::JavaScriptCheckers];

/// Node.js writes its jitdump into the current folder. Checking any file checks the whole library.
const COMPILE: &str = r#"mkdir -p "$0" && cd "$0" && : >empty.ts &&
    exec node --perf-prof "$(command -v tsc)" --noEmit empty.ts"#;

const COMPILER: Recording = Recording {
    name: "jit",
    subject: "frame-pointer chains of the TypeScript compiler",
    samples: 100_000,
    needs: NEEDS,
    source: Source::Workload(|samples| {
        let command = ["sh".into(), "-c".into(), COMPILE.into(), dump_folder().into()];
        // At the usual rate perf loses a tenth of these samples.
        Workload::sampled_every(50_000, samples, "-k mono -g", command)
    }),
};

pub(super) fn inject(bench: &Bench<'_>) -> Result<String> {
    let recording = bench.recorder.provide(&COMPILER, bench.flags.scale, &bench.folder)?;
    let (contenders, copy) = (bench.recorders(), bench.folder.join("injected.data"));
    let inject = |contender: &Contender| {
        remove_function_files()?;
        fs::remove_file(&copy).ok();
        let mut command = Command::new(contender.program());
        command.args(["inject", "--jit", "-i"]).arg(&recording).arg("-o").arg(&copy);
        Ok(bench.in_new_home(&mut command)?.0)
    };

    // Each copy is read before the next one's files replace its own.
    let reader = bench.peers.last().context("there is no peer")?;
    let names = |contender| inject(contender).and_then(|_| sampled_names(reader, &copy));
    let (ours, theirs) = (names(contenders[0])?, names(reader)?);
    ensure!(ours.contains("/jitted-"), "no sample of our copy is in generated code");
    let difference = ours.lines().zip(theirs.lines()).find(|(ours, theirs)| ours != theirs);
    ensure!(ours == theirs, "{} reads our copy and its own as {difference:?}", reader.label);

    let times = bench.medians(contenders.len(), |turn| inject(contenders[turn]))?;
    let ratio = times[1..].iter().copied().fold(f64::MAX, f64::min) / times[0];
    let list = list(&contenders, &times, |seconds| format!("{seconds:.3} s"));
    let (samples, subject) = (ours.lines().count(), COMPILER.subject);
    Ok(format!("| `inject --jit`, {samples} {subject} | {list}; **{ratio:.1}×** |\n"))
}

fn dump_folder() -> PathBuf {
    target_dir().join("bench/jitdumps")
}

fn remove_function_files() -> Result<()> {
    for entry in dump_folder().read_dir()? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "so") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// A line for each sample, with its address, function and file.
fn sampled_names(reader: &Contender, recording: &Path) -> Result<String> {
    let (mut script, home) = (Command::new(reader.program()), tempfile::tempdir()?);
    script.args(["script", "-G", "-F", "ip,sym,dso", "-i"]).arg(recording);
    capture(isolate(&mut script, home.path()))
}

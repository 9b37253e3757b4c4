//! The row of the whole trip from a command to a picture, beside samply and cargo-flamegraph.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;
use harness::{Need, Peer, Runtime, cargo_flamegraph, compile};

use super::Bench;
use super::contender::isolate;
use crate::{capture, execute};

pub(super) const NEEDS: &[Need] =
    &[Need::Root, Need::CargoFlamegraph, Need::Runtime(Runtime::Samply), Need::Peer(Peer::Perf7)];

/// Each one's flags, at about 1,000 samples a second. samply draws in a browser, so its trip ends at
/// files that hold the profile and its names.
const OURS: &str = "flamegraph -F 997 -o out.svg --";
const SAMPLY: &str = "record -r 997 --save-only --unstable-presymbolicate -o out.json --";
const FLAMEGRAPH: &str = "-F 997 -o out.svg --";

pub(super) fn to_picture(bench: &Bench<'_>) -> Result<String> {
    // perf cannot unwind what lld links.
    let program = compile("rustc", "pipeline.rs", "--edition=2024 -O -g -C link-arg=-fuse-ld=bfd");
    let (samply, flamegraph) = (Runtime::Samply.program(), cargo_flamegraph());
    let tools = [(bench.ours[0].program(), OURS), (&samply, SAMPLY), (&flamegraph, FLAMEGRAPH)];
    let times = bench.medians(tools.len() + 1, |turn| seconds(bench, tools.get(turn), &program))?;
    let alone = times[tools.len()];
    let [ours, samply, flamegraph] = [0, 1, 2].map(|turn| times[turn]);
    Ok(format!(
        "| from a command of {alone:.2} s to its picture | perf-cli {ours:.2} s, \
         samply {samply:.2} s (**{:.1}×**), cargo-flamegraph {flamegraph:.2} s (**{:.1}×**) |\n",
        samply / ours,
        flamegraph / ours
    ))
}

/// How long the program takes, alone or under a tool, whose output must name its functions.
fn seconds(bench: &Bench<'_>, tool: Option<&(&Path, &str)>, program: &Path) -> Result<f64> {
    let home = tempfile::tempdir_in(&bench.folder)?;
    let mut command = Command::new(tool.map_or(program, |(tool, _)| tool));
    if let Some((_, flags)) = tool {
        command.args(flags.split(' ')).arg(program);
    }
    let perf = Peer::Perf7.find().map(|path| ("PERF", path));
    isolate(&mut command, home.path()).envs(perf).current_dir(&home);
    let start = Instant::now();
    capture(&mut command)?;
    let seconds = start.elapsed().as_secs_f64();
    if tool.is_some() {
        let search = ["-rqF", "--include=out.*", "pipeline::", "."];
        execute(Command::new("grep").current_dir(&home).args(search))?;
    }
    Ok(seconds)
}

//! The row of the whole trip from a command to a picture, beside samply and cargo-flamegraph.

use std::fs;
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

struct Tool<'a> {
    name: &'static str,
    program: &'a Path,
    flags: &'static str,
}

pub(super) fn to_picture(bench: &Bench<'_>) -> Result<String> {
    // perf cannot unwind what lld links.
    let program = compile("rustc", "pipeline.rs", "--edition=2024 -O -g -C link-arg=-fuse-ld=bfd");
    let (samply, flamegraph) = (Runtime::Samply.program(), cargo_flamegraph());
    let mut tools = vec![
        Tool { name: "perf-cli", program: bench.ours[0].program(), flags: OURS },
        Tool { name: "cargo-flamegraph", program: &flamegraph, flags: FLAMEGRAPH },
    ];
    // samply refuses to run otherwise, even as root.
    let paranoia = fs::read_to_string("/proc/sys/kernel/perf_event_paranoid")?;
    let mut remark = "; samply needs kernel.perf_event_paranoid at 1 or lower";
    if paranoia.trim().parse::<i32>()? <= 1 {
        tools.push(Tool { name: "samply", program: &samply, flags: SAMPLY });
        remark = "";
    }
    let times = bench.medians(tools.len() + 1, |turn| seconds(bench, tools.get(turn), &program))?;
    let (ours, alone) = (times[0], times[tools.len()]);
    let peers =
        String::from_iter(
            tools.iter().zip(&times).skip(1).map(|(tool, time)| {
                format!(", {} {time:.2} s (**{:.1}×**)", tool.name, time / ours)
            }),
        );
    Ok(format!(
        "| from a command of {alone:.2} s to its picture | perf-cli {ours:.2} s{peers}{remark} |\n"
    ))
}

/// How long the program takes, alone or under a tool, whose output must name its functions.
fn seconds(bench: &Bench<'_>, tool: Option<&Tool<'_>>, program: &Path) -> Result<f64> {
    let home = tempfile::tempdir_in(&bench.folder)?;
    let mut command = Command::new(tool.map_or(program, |tool| tool.program));
    if let Some(tool) = tool {
        command.args(tool.flags.split(' ')).arg(program);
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

//! The row of `trace -s`, beside `perf trace -s` and `strace -c`.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use harness::{with_tracefs, workload};

use super::Bench;

/// What `costs.c` calls in its flood.
const CALL: &str = "sched_get_priority_max";

pub(super) fn summary(bench: &Bench<'_>) -> Result<String> {
    let calls = (5e5 * bench.flags.scale).ceil() as u64;
    let (program, output) = (workload("costs.c"), bench.folder.join("summary.txt"));
    let mut tracers = vec![(bench.ours[0].label.as_str(), bench.ours[0].program(), "trace -s -o")];
    tracers.extend(
        bench.peers.iter().map(|peer| (peer.label.as_str(), peer.program(), "trace -s -o")),
    );
    tracers.push(("strace", Path::new("strace"), "-f -c -o"));
    let seconds = bench.medians(tracers.len(), |turn| {
        let (_, tracer, words) = tracers[turn];
        let mut command = with_tracefs(tracer);
        command
            .args(words.split(' '))
            .args([&output, &program])
            .args(["flood", &calls.to_string()]);
        let (seconds, _) = bench.in_new_home(&mut command)?;
        let summary = std::fs::read_to_string(&output)?;
        std::fs::remove_file(&output)?;
        let rows = summary.lines().filter(|row| row.contains(CALL));
        let counts = Vec::from_iter(rows.filter_map(|row| row.split_whitespace().nth(1)));
        ensure!(!counts.is_empty(), "{tracer:?} counted nothing: {summary}");
        ensure!(turn > 0 || counts == [&calls.to_string(); 2], "we counted {counts:?}");
        Ok(seconds)
    })?;
    let mut cells = format!("{} {:.2} s", tracers[0].0, seconds[0]);
    for ((label, ..), peer) in tracers.iter().zip(&seconds).skip(1) {
        write!(cells, ", {label} {peer:.2} s (**{:.1}×**)", peer / seconds[0])?;
    }
    Ok(format!("| {} system calls in two processes under `trace -s` | {cells} |\n", 2 * calls))
}

//! The results as Markdown.

use std::time::Duration;
use std::{fs, thread};

use anyhow::Result;

use super::contender::{Contender, Cost};
use super::rows::Row;

/// A row's results, in the order of the contenders.
pub(super) struct Measured {
    pub(super) row: &'static Row,
    pub(super) samples: u64,
    pub(super) ours: Vec<Cost>,
    pub(super) peers: Vec<Cost>,
    /// The time just to read the input and write that much output.
    pub(super) limit: Duration,
    /// From 0 to 1.
    pub(super) serial_share: f64,
}

pub(super) fn render(ours: &[Contender], peers: &[Contender], rows: &[Measured]) -> String {
    let mut head = vec!["job".to_owned(), "samples".to_owned()];
    head.extend(peers.iter().chain(ours).map(|contender| contender.label.clone()));
    head.extend(["only reading and writing", "serial"].map(str::to_owned));
    let mut rule = vec!["---:".to_owned(); head.len()];
    rule[0] = "---".to_owned();
    let lines = [head, rule].into_iter().chain(rows.iter().map(cells));
    lines.map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
}

fn cells(measured: &Measured) -> Vec<String> {
    let Measured { row, samples, ours, peers, limit, serial_share } = measured;
    let fastest_peer = peers.iter().min_by_key(|cost| cost.wall).expect("there is a peer");
    let describe = |cost: &Cost| {
        if cost.was_stopped {
            return format!("stopped after {} s", cost.wall.as_secs());
        }
        format!("{:.3} s, {:.0} MB", cost.wall.as_secs_f64(), cost.peak_bytes as f64 / 1e6)
    };
    let with_ratio = |cost: &Cost| {
        let over = if fastest_peer.was_stopped { "over " } else { "" };
        format!(
            "{}, **{over}{:.1}×**",
            describe(cost),
            fastest_peer.wall.div_duration_f64(cost.wall)
        )
    };
    let script = row.script.and_then(|find| Some(format!(" -s {}", find().file_name()?.display())));
    let script = script.unwrap_or_default();
    [format!("`{}{script}`, {}", row.command, row.recording.subject), samples.to_string()]
        .into_iter()
        .chain(peers.iter().map(describe))
        .chain(ours.iter().map(with_ratio))
        .chain([format!("{:.3} s", limit.as_secs_f64()), format!("{:.0}%", 100.0 * serial_share)])
        .collect()
}

/// The processor, memory and kernel.
pub(super) fn machine() -> Result<String> {
    let field = |file: &str, name: &str| -> Result<Option<String>> {
        let text = fs::read_to_string(file)?;
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.split_once(':'));
        Ok(value.map(|(_, value)| value.trim().to_owned()))
    };
    let processor = field("/proc/cpuinfo", "model name")?;
    let memory = field("/proc/meminfo", "MemTotal")?.unwrap_or_default();
    Ok(format!(
        "{}, {} cores, {:.0} GiB, Linux {}",
        processor.as_deref().unwrap_or(std::env::consts::ARCH),
        thread::available_parallelism()?,
        memory.trim_end_matches(" kB").parse::<f64>()? / f64::from(1 << 20),
        fs::read_to_string("/proc/sys/kernel/osrelease")?.trim(),
    ))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::bench::rows::ROWS;

    fn cells_of(ours: Vec<Cost>, peers: Vec<Cost>) -> Vec<String> {
        let (limit, serial_share) = (Duration::from_millis(5), 0.25);
        cells(&Measured { row: &ROWS[0], samples: 7, ours, peers, limit, serial_share })
    }

    #[test]
    fn the_ratio_is_of_medians_against_the_faster_peer() {
        let cost = |millis: &[u64]| {
            let run = |&ms: &u64| Cost {
                wall: Duration::from_millis(ms),
                peak_bytes: ms * 10_000,
                was_stopped: false,
            };
            Cost::summarise(millis.iter().map(run).collect())
        };
        let peers = vec![cost(&[3000]), cost(&[9000, 1000, 2000])];
        let ours = vec![cost(&[600, 400])];
        let cells = cells_of(ours, peers);
        assert_eq!(
            cells[1..],
            ["7", "3.000 s, 30 MB", "2.000 s, 90 MB", "0.500 s, 6 MB, **4.0×**", "0.005 s", "25%"]
        );
    }

    #[test]
    fn a_stopped_peer_gives_a_lower_bound() {
        let cost = |seconds, was_stopped| {
            vec![Cost { wall: Duration::from_secs(seconds), peak_bytes: 0, was_stopped }]
        };
        let (ours, peers) = (cost(2, false), cost(120, true));
        let cells = cells_of(ours, peers);
        assert_eq!(
            cells[2..],
            ["stopped after 120 s", "2.000 s, 0 MB, **over 60.0×**", "0.005 s", "25%"]
        );
    }
}

//! `--total-cycles`: the runs of code between one branch and the next, by the cycles that they took.

use std::cmp::Reverse;
use std::io::{self, Write};

use foldhash::HashMap;
use perf_session::{Aspect, Event, PlaceId, Profile, ProfileOptions};

use crate::Options;
use crate::model::{Cell, SortKey, percent};

const TITLES: [&str; 6] = [
    "Sampled Cycles%",
    "Sampled Cycles",
    "Avg Cycles%",
    "Avg Cycles",
    "[Program Block Range]",
    "Shared Object",
];
const WIDTHS: [usize; 6] = [15, 14, 11, 10, 70, 20];

/// The code that leads up to one branch instruction.
struct Block {
    /// The earliest place in its function from which it was entered, if any was seen.
    start: Option<PlaceId>,
    end: PlaceId,
    cycles: u64,
    runs: u64,
}

pub(crate) fn prepare(options: &mut ProfileOptions) {
    options.aspects.extend([Aspect::BranchSource, Aspect::BlockStart, Aspect::Cycles]);
    options.by_address = true;
}

pub(super) fn write(
    profile: &Profile,
    events: &[Event],
    options: &Options,
    out: &mut impl Write,
) -> io::Result<()> {
    let blocks = blocks_of(profile, events);
    let total = blocks.iter().map(|block| block.cycles).sum();
    let shown: Vec<_> = blocks.iter().filter_map(|block| Some((block.start?, block))).collect();
    warn_of_omissions(profile, &blocks, total);

    write_line("# ", TITLES.map(Vec::from), out)?;
    write_line("# ", WIDTHS.map(|width| vec![b'.'; width]), out)?;
    writeln!(out, "#")?;
    let averages = shown.iter().map(|(_, block)| block.cycles / block.runs).sum();
    for (start, block) in shown {
        let (share, average) = (percent(block.cycles, total), block.cycles / block.runs);
        if share < options.percent_limit.unwrap_or(0.0) {
            break;
        }
        let name = |key, place| {
            Cell::of_place(key, profile, place, options.notation())
                .map_or(Vec::new(), |cell| cell.text())
        };
        let ends = [start, block.end].map(|place| name(SortKey::SourceLine, place));
        let cells = [
            format!("{share:.2}%").into_bytes(),
            cycles_text(block.cycles).into_bytes(),
            format!("{:.2}%", percent(average, averages)).into_bytes(),
            cycles_text(average).into_bytes(),
            [b"[", &ends.join(&b" -> "[..])[..], b"]"].concat(),
            name(SortKey::Dso, block.end),
        ];
        write_line("  ", cells, out)?;
    }
    Ok(())
}

/// The heaviest first.
fn blocks_of(profile: &Profile, events: &[Event]) -> Vec<Block> {
    let mut blocks = HashMap::default();
    let entries = profile.entries.iter();
    for entry in entries.filter(|entry| events.iter().any(|event| event.index == entry.event)) {
        let value = |aspect| profile.aspect(entry, &aspect);
        let (Some(end), Some(cycles)) =
            (value(Aspect::BranchSource).place(), value(Aspect::Cycles).number())
        else {
            continue;
        };
        let block = blocks.entry(end).or_insert(Block { start: None, end, cycles: 0, runs: 0 });
        block.cycles += cycles * entry.weight.samples;
        block.runs += entry.weight.samples;
        // An interrupt, or a branch of a kind that was not recorded, can come between two entries.
        let leads_to_end = |&start: &PlaceId| {
            let (start, end) = (&profile[start], &profile[end]);
            start.function == end.function
                && start.offset <= end.offset
                && profile[end.function].name.is_some()
        };
        let starts = value(Aspect::BlockStart).place().filter(leads_to_end).into_iter();
        block.start = starts.chain(block.start).min_by_key(|&start| profile[start].offset);
    }
    let mut blocks: Vec<Block> = blocks.into_values().collect();
    blocks.sort_unstable_by_key(|block| (Reverse(block.cycles), block.end));
    blocks
}

fn warn_of_omissions(profile: &Profile, blocks: &[Block], total: u64) {
    let is_unnamed = |block: &&Block| profile[profile[block.end].function].name.is_none();
    let unnamed = percent(blocks.iter().filter(is_unnamed).map(|block| block.cycles).sum(), total);
    if total == 0 {
        log::warn!("the recorded branches have no cycles, which only some CPUs count");
    } else if unnamed >= 1.0 {
        log::warn!(
            "{unnamed:.0}% of the cycles are in code without symbols, which has no rows; \
             --split-unnamed gives it functions where its files are at hand"
        );
    }
}

fn cycles_text(cycles: u64) -> String {
    match cycles {
        1_000_000.. => format!("{:.1}M", cycles as f64 / 1e6),
        1000.. => format!("{:.1}K", cycles as f64 / 1e3),
        _ => cycles.to_string(),
    }
}

fn write_line(start: &str, cells: [Vec<u8>; 6], out: &mut impl Write) -> io::Result<()> {
    for (index, (cell, width)) in cells.iter().zip(WIDTHS).enumerate() {
        let before = if index == 0 { start } else { "  " };
        write!(out, "{before}{:padding$}", "", padding = width.saturating_sub(cell.len()))?;
        out.write_all(cell)?;
    }
    writeln!(out)
}

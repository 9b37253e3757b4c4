//! Annotated functions in the form of `perf annotate --stdio2`, which has labels and arrows for jumps.

use std::collections::BTreeSet;
use std::io::{self, Write};

use perf_session::{Function, printable_text};

use super::listing::Listing;
use super::model::{Instruction, Row};

pub(super) fn write(
    listing: &Listing<'_>,
    function: &Function,
    out: &mut impl Write,
) -> io::Result<()> {
    let Listing { annotation, options, .. } = listing;
    let total = listing.total();
    writeln!(
        out,
        "Samples: {} of event '{}', Event count (approx.): {}, [percent: {}]",
        total.samples,
        listing.event_set.name(),
        total.period,
        listing.percent_name()
    )?;
    let file = function.dso.as_ref().map(|dso| printable_text(dso.path())).unwrap_or_default();
    writeln!(out, "{}() {file}\n{}", printable_text(&function.label()), listing.amount_name())?;

    let instructions = &annotation.instructions;
    let addresses = BTreeSet::from_iter(instructions.iter().map(|it| it.address));
    let inner_target =
        |it: &Instruction| it.target.filter(|target| addresses.contains(target) && !is_call(it));
    let targets = BTreeSet::from_iter(instructions.iter().filter_map(inner_target));
    let start = addresses.first().copied().unwrap_or(0);
    for row in annotation.rows(!options.no_source) {
        let instruction = match row {
            Row::Source(line) => {
                writeln!(out, "{}       {}", listing.blank(), line.row_text(options.full_paths))?;
                continue;
            }
            Row::Instruction(instruction) => instruction,
        };
        let Instruction { address, text, .. } = instruction;
        let label = if targets.contains(address) {
            format!("{:x}:", address - start)
        } else {
            String::new()
        };
        let (arrow, text) = match inner_target(instruction) {
            Some(target) => {
                let operation = text.split_once(&format!(" {target:x}")).map(|(start, _)| start);
                let arrow = if target > *address { '↓' } else { '↑' };
                (arrow, format!("{} {:x}", operation.unwrap_or(text), target - start))
            }
            None if is_call(instruction) => ('→', text.clone()),
            None if text.starts_with("ret") => ('←', text.clone()),
            None => (' ', text.clone()),
        };
        let has_samples = listing.has_samples(&instruction.weights);
        let amounts =
            if has_samples { listing.amounts(&instruction.weights) } else { listing.blank() };
        let bytes = if options.show_bytes { instruction.bytes_text() } else { String::new() };
        writeln!(out, "{amounts} {label:>5} {arrow} {bytes}{text}")?;
    }
    writeln!(out)
}

/// On x86-64, arm64, PowerPC and s390.
fn is_call(instruction: &Instruction) -> bool {
    let operation = instruction.text.split_whitespace().next().unwrap_or_default();
    ["call", "callq", "bl", "blr", "bctrl", "brasl"].contains(&operation)
}

//! The fields that describe a memory access: `data_src` and the page sizes.

use crate::digits::Line;

/// The names of the bits of each part of `union perf_mem_data_src`. The lowest says "not available".
const OPERATIONS: [&str; 5] = ["N/A", "LOAD", "STORE", "PFETCH", "EXEC"];
const SNOOPS: [&str; 7] = ["N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"];
/// These two parts have "not available", "hit" and "miss" before the bits that are named here.
const LEVELS: [&str; 11] = [
    "L1",
    "LFB/MAB",
    "L2",
    "L3",
    "Local RAM",
    "Remote RAM (1 hop)",
    "Remote RAM (2 hops)",
    "Remote Cache (1 hop)",
    "Remote Cache (2 hops)",
    "I/O",
    "Uncached",
];
const TLBS: [&str; 4] = ["L1", "L2", "Walker", "Fault"];
/// The newer way to give the level, as a number.
const LEVEL_NUMBERS: [&str; 15] = [
    "",
    "L1",
    "L2",
    "L3",
    "L4",
    "L2 MHB",
    "Memory-side Cache",
    "L0",
    "Uncached",
    "CXL",
    "I/O",
    "Any cache",
    "LFB/MAB",
    "RAM",
    "PMEM",
];
const HOPS: [&str; 5] =
    ["", "core, same node ", "node, same socket ", "socket, same board ", "board "];

pub(crate) fn write_data_source(source: u64, line: &mut Vec<u8>) {
    line.hex(source, 16);
    line.push(b' ');
    write_meaning(source, line);
}

/// `|OP LOAD|LVL L1 hit|` and so on.
pub(crate) fn write_meaning(source: u64, line: &mut Vec<u8>) {
    let part = |shift: u32, width: u32| (source >> shift & ((1 << width) - 1)) as usize;

    line.text(b"|OP ");
    line.text(OPERATIONS.get(part(0, 5).trailing_zeros() as usize).unwrap_or(&"No").as_bytes());

    line.text(b"|LVL ");
    let outcome = match part(6, 2) {
        0 => " ",
        2 => " miss",
        _ => " hit",
    };
    let has_level = match LEVEL_NUMBERS.get(part(33, 4)).filter(|name| !name.is_empty()) {
        Some(name) => {
            let remote = if part(37, 1) != 0 { "Remote " } else { "" };
            [remote, HOPS.get(part(43, 3)).unwrap_or(&""), name]
                .iter()
                .for_each(|word| line.text(word.as_bytes()));
            true
        }
        None => write_set(&LEVELS, part(8, 11), line),
    };
    line.text(if has_level { outcome } else { "N/A" }.as_bytes());

    line.text(b"|SNP ");
    if !write_set(&SNOOPS, part(19, 5) | part(38, 2) << 5, line) {
        line.text(b"N/A");
    }

    line.text(b"|TLB ");
    if !write_set(&TLBS, part(29, 4), line) {
        line.text(b"N/A");
    }
    line.text(["", " hit", " miss", " hit miss"][part(27, 2)].as_bytes());

    line.text(b"|LCK ");
    line.text(["No", "N/A", "Yes", "N/A"][part(24, 2)].as_bytes());

    line.text(b"|BLK ");
    let blocks = if part(40, 1) != 0 { 0 } else { part(41, 2) };
    line.text([" N/A", " Data", " Addr", " Data Addr"][blocks].as_bytes());
}

/// Writes the names of the bits that are set, and says whether there were any.
fn write_set(names: &[&str], bits: usize, line: &mut Vec<u8>) -> bool {
    let set = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
    for (count, (_, name)) in set.enumerate() {
        line.text(if count > 0 { b" or " } else { b"" });
        line.text(name.as_bytes());
    }
    bits != 0
}

/// ` 4K`, ` 2M` and so on.
pub(crate) fn write_page_size(size: u64, line: &mut Vec<u8>) {
    line.push(b' ');
    if size == 0 {
        return line.text(b"N/A");
    }
    let power = (size.ilog(1024) as usize).min(3);
    line.decimal(size >> (10 * power), 0);
    line.push(b"BKMG"[power]);
}

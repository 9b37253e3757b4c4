//! The events that perf_event_open(2) numbers alike on every machine.

use perfdata_format::EventKind;

pub(crate) const CPU_CLOCK: u64 = 0;
pub(crate) const TASK_CLOCK: u64 = 1;
pub(crate) const DUMMY: u64 = 9;
pub(crate) const BPF_OUTPUT: u64 = 10;

/// The names of each hardware event, at the index that is its number.
pub(crate) const HARDWARE: [&[&str]; 10] = [
    &["cpu-cycles", "cycles"],
    &["instructions"],
    &["cache-references"],
    &["cache-misses"],
    &["branch-instructions", "branches"],
    &["branch-misses"],
    &["bus-cycles"],
    &["stalled-cycles-frontend", "idle-cycles-frontend"],
    &["stalled-cycles-backend", "idle-cycles-backend"],
    &["ref-cycles"],
];

/// The names of each software event, at the index that is its number.
pub(crate) const SOFTWARE: [&[&str]; 12] = [
    &["cpu-clock"],
    &["task-clock"],
    &["page-faults", "faults"],
    &["context-switches", "cs"],
    &["cpu-migrations", "migrations"],
    &["minor-faults"],
    &["major-faults"],
    &["alignment-faults"],
    &["emulation-faults"],
    &["dummy"],
    &["bpf-output"],
    &["cgroup-switches"],
];

const CACHES: [&[&str]; 7] = [
    &["L1-dcache", "l1-d", "l1d", "L1-data"],
    &["L1-icache", "l1-i", "l1i", "L1-instruction"],
    &["LLC", "L2"],
    &["dTLB", "d-tlb", "Data-TLB"],
    &["iTLB", "i-tlb", "Instruction-TLB"],
    &["branch", "bpu", "btb", "bpc"],
    &["node"],
];
/// The singular comes first and the plural second.
const OPERATIONS: [&[&str]; 3] = [
    &["load", "loads", "read"],
    &["store", "stores", "write"],
    &["prefetch", "prefetches", "speculative-read", "speculative-load"],
];
const RESULTS: [&[&str]; 2] = [&["refs", "reference", "ops", "access"], &["misses", "miss"]];

/// The kind and number of a generic event, or of a raw one such as `r1a8`.
pub(crate) fn find(name: &str) -> Option<(EventKind, u64)> {
    let name = name.to_ascii_lowercase();
    let whole =
        |table| starts(table, &name).find(|(_, rest)| rest.is_empty()).map(|(number, _)| number);
    (whole(&HARDWARE).map(|config| (EventKind::HARDWARE, config)))
        .or_else(|| Some((EventKind::SOFTWARE, whole(&SOFTWARE)?)))
        .or_else(|| Some((EventKind::HW_CACHE, cache(&name)?)))
        .or_else(|| Some((EventKind::RAW, raw(&name)?)))
}

/// The rows of `table` with a name that `text` starts with, and the words after it.
fn starts<'a>(table: &'a [&[&str]], text: &'a str) -> impl Iterator<Item = (u64, &'a str)> {
    (0..).zip(table).flat_map(move |(number, names)| {
        names.iter().filter_map(move |name| {
            let (start, rest) = text.split_at_checked(name.len())?;
            let rest = if rest.is_empty() { rest } else { rest.strip_prefix('-')? };
            start.eq_ignore_ascii_case(name).then_some((number, rest))
        })
    })
}

/// `CACHE[-OPERATION][-RESULT]`, where the defaults are loads and accesses.
fn cache(name: &str) -> Option<u64> {
    let (cache, rest) = starts(&CACHES, name).next()?;
    let (operation, rest) = starts(&OPERATIONS, rest).next().unwrap_or((0, rest));
    let (result, rest) = starts(&RESULTS, rest).next().unwrap_or((0, rest));
    (rest.is_empty() && exists(cache, operation)).then_some(cache | operation << 8 | result << 16)
}

/// Code is never stored to, and neither its translations nor branches are prefetched.
fn exists(cache: u64, operation: u64) -> bool {
    !matches!((cache, operation), (1, 1) | (4 | 5, 1 | 2))
}

fn raw(name: &str) -> Option<u64> {
    let digits = name.strip_prefix('r')?;
    u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
}

/// The usual name of every cache event.
pub(crate) fn cache_names() -> Vec<String> {
    let mut names = Vec::new();
    for (cache_number, cache) in (0..).zip(CACHES) {
        for (_, operation) in
            (0..).zip(OPERATIONS).filter(|&(number, _)| exists(cache_number, number))
        {
            names.push(format!("{}-{}", cache[0], operation[1]));
            names.push(format!("{}-{}-misses", cache[0], operation[0]));
        }
    }
    names
}

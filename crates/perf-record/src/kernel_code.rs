//! Copies the running kernel's code, with its patches, in the form that perf's `--kcore` has.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const PAGE_SIZE: u64 = 4096;
/// Of ELF's 64-bit forms, with the offsets of the fields that are used.
const HEADER_SIZE: usize = 64;
const SEGMENTS_OFFSET: usize = 32;
const SEGMENT_COUNT: usize = 56;
const SEGMENT_SIZE: usize = 56;
const FILE_OFFSET: usize = 8;
const ADDRESS: usize = 16;
const FILE_SIZE: usize = 32;
const MEMORY_SIZE: usize = 40;
const PT_LOAD: u32 = 1;

type Segment = [u8; SEGMENT_SIZE];

/// Makes `folder`, with `kallsyms`, `modules`, and a `kcore` that has only the code.
pub fn copy_kernel_code(folder: &Path) -> io::Result<()> {
    let (core, symbols) = (File::open("/proc/kcore")?, fs::read("/proc/kallsyms")?);
    let mut header = [0; HEADER_SIZE];
    core.read_exact_at(&mut header, 0)?;
    let count = u16::from_ne_bytes([header[SEGMENT_COUNT], header[SEGMENT_COUNT + 1]]);
    let mut table = vec![0; usize::from(count) * SEGMENT_SIZE];
    core.read_exact_at(&mut table, word(&header, SEGMENTS_OFFSET))?;
    let within = |range| table.as_chunks().0.iter().find_map(|segment| part_of(segment, &range));
    let ranges = code_ranges(&String::from_utf8_lossy(&symbols));
    let mut segments = Vec::from_iter(ranges.into_iter().filter_map(within));
    if segments.is_empty() {
        return Err(io::Error::other("the kernel hides its addresses"));
    }

    fs::create_dir(folder)?;
    let mut copy = File::create(folder.join("kcore"))?;
    let mut end = (HEADER_SIZE + segments.len() * SEGMENT_SIZE) as u64;
    for segment in &mut segments {
        let mut code = vec![0; word(segment, FILE_SIZE) as usize];
        core.read_exact_at(&mut code, word(segment, FILE_OFFSET))?;
        let offset = end.next_multiple_of(PAGE_SIZE);
        copy.write_all_at(&code, offset)?;
        set_word(segment, FILE_OFFSET, offset);
        end = offset + code.len() as u64;
    }
    set_word(&mut header, SEGMENTS_OFFSET, HEADER_SIZE as u64);
    header[SEGMENT_COUNT..][..2].copy_from_slice(&(segments.len() as u16).to_ne_bytes());
    copy.write_all(&[&header[..], segments.as_flattened()].concat())?;
    fs::write(folder.join("kallsyms"), symbols)?;
    // A kernel without modules has no list of them.
    fs::write(folder.join("modules"), fs::read("/proc/modules").unwrap_or_default())
}

/// The pages from the first function to the last, of the kernel and of each module, in order.
fn code_ranges(kallsyms: &str) -> Vec<Range<u64>> {
    let (mut kernel, mut modules) = (0..0, BTreeMap::<&str, Range<u64>>::new());
    for line in kallsyms.lines() {
        let words = Vec::from_iter(line.split_whitespace());
        let Some(address) = words.first().and_then(|it| u64::from_str_radix(it, 16).ok()) else {
            continue;
        };
        match words[1..] {
            [_, "_stext"] => kernel.start = address,
            [_, "_etext"] => kernel.end = address,
            // Generated code is scattered among the modules.
            ["t" | "T", _, module] if module != "[bpf]" && !module.starts_with("[__builtin") => {
                let range = modules.entry(module).or_insert(address..address);
                *range = range.start.min(address)..range.end.max(address + PAGE_SIZE);
            }
            _ => {}
        }
    }
    let mut ranges = Vec::from_iter(modules.into_values().chain([kernel]));
    ranges.sort_by_key(|range| range.start);
    let mut joined: Vec<Range<u64>> = Vec::new();
    for range in ranges.into_iter().filter(|range| range.start > 0) {
        let pages = range.start - range.start % PAGE_SIZE..range.end.next_multiple_of(PAGE_SIZE);
        match joined.last_mut().filter(|last| last.end >= pages.start) {
            Some(last) => last.end = last.end.max(pages.end),
            None => joined.push(pages),
        }
    }
    joined
}

/// The part of a loaded segment that has the addresses in `range`, if it has any.
fn part_of(segment: &Segment, range: &Range<u64>) -> Option<Segment> {
    let first = word(segment, ADDRESS);
    let start = range.start.max(first);
    let end = range.end.min(first.saturating_add(word(segment, FILE_SIZE)));
    (segment.starts_with(&PT_LOAD.to_ne_bytes()) && start < end).then(|| {
        let mut part = *segment;
        set_word(&mut part, FILE_OFFSET, word(segment, FILE_OFFSET) + (start - first));
        set_word(&mut part, ADDRESS, start);
        set_word(&mut part, FILE_SIZE, end - start);
        set_word(&mut part, MEMORY_SIZE, end - start);
        part
    })
}

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_ne_bytes(std::array::from_fn(|position| bytes[at + position]))
}

fn set_word(bytes: &mut [u8], at: usize, value: u64) {
    bytes[at..][..8].copy_from_slice(&value.to_ne_bytes());
}

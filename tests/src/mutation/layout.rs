//! The parts of recordings and ELF files, found without the product's readers.
//!
//! Damage is shared among parts, not bytes, or a header would hardly ever be hit.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use goblin::elf::Elf;

const PIPE_HEADER_SIZE: usize = 16;
const FILE_HEADER_SIZE: usize = 104;
const SAMPLE: u32 = 9;
const TRACING_DATA: u32 = 66;
const AUXTRACE_INFO: u32 = 70;
const AUXTRACE: u32 = 71;

/// The file's header and its program headers, and each section's header and contents.
pub(super) fn elf_regions(bytes: &[u8]) -> Result<Vec<Range<usize>>> {
    let elf = Elf::parse(bytes)?;
    let (header, table) = (&elf.header, elf.header.e_shoff as usize);
    let program_headers = usize::from(header.e_phnum) * usize::from(header.e_phentsize);
    let mut regions = vec![0..64, 64..64 + program_headers];
    for (index, section) in elf.section_headers.iter().enumerate() {
        let name = elf.shdr_strtab.get_at(section.sh_name).unwrap_or_default();
        let is_parsed = [".debug", ".eh_frame", ".symtab", ".strtab", ".BTF", ".rel"]
            .iter()
            .any(|start| name.starts_with(start));
        let size = usize::from(header.e_shentsize);
        regions.push(table + index * size..table + (index + 1) * size);
        regions.extend(section.file_range().into_iter().cycle().take(if is_parsed {
            8
        } else {
            1
        }));
    }
    regions.retain(|region| !region.is_empty());
    Ok(regions)
}

/// The instructions of a program.
pub(super) fn code_region(bytes: &[u8]) -> Result<Range<usize>> {
    section_region(&Elf::parse(bytes)?, ".text")
}

pub(super) fn section_region(elf: &Elf, name: &str) -> Result<Range<usize>> {
    let mut sections = elf.section_headers.iter();
    let found = sections.find(|section| elf.shdr_strtab.get_at(section.sh_name) == Some(name));
    found.and_then(|section| section.file_range()).with_context(|| format!("there is no {name}"))
}

/// Those of any recording, with most of the weight on the trace and on how it was made.
pub(super) fn trace_regions(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut regions = recording_regions(bytes);
    let others = regions.len();
    let traces = records(bytes).filter(|(kind, _)| matches!(*kind, AUXTRACE_INFO | AUXTRACE));
    let traces: Vec<_> = traces.map(|(_, range)| range).collect();
    regions.extend(traces.into_iter().cycle().take(2 * others));
    regions
}

/// The header, the events, the features, and the first few records of each type.
pub(super) fn recording_regions(bytes: &[u8]) -> Vec<Range<usize>> {
    let data = data(bytes).expect("the recording is sound");
    let mut regions = vec![0..data.start, data.start..bytes.len()];
    if !is_pipe(bytes) {
        let events = section(bytes, 24).expect("the recording is sound");
        regions.extend([0..FILE_HEADER_SIZE, data.end..bytes.len()]);
        regions.extend(vec![events; 6]);
        let features =
            bytes[72..FILE_HEADER_SIZE].iter().map(|byte| byte.count_ones() as usize).sum();
        regions.extend((0..features).filter_map(|index| section(bytes, data.end + 16 * index)));
    }
    let mut seen = BTreeMap::new();
    for (kind, range) in records(bytes) {
        let count = seen.entry(kind).or_insert(0);
        *count += 1;
        if *count <= 24 {
            regions.extend(vec![range; if kind == TRACING_DATA { 12 } else { 1 }]);
        }
    }
    regions.retain(|region| !region.is_empty());
    regions
}

/// How many samples a reader of `damaged` must show, unless it warns.
pub(super) fn samples_owed(sound: &[u8], sound_samples: usize, damaged: &[u8]) -> usize {
    // Nothing marks the end of a pipe, so a cut between its records cannot be told.
    let is_whole_pipe =
        is_pipe(sound) && records(sound).any(|(_, range)| range.start == damaged.len());
    if damaged.len() < sound.len() && !is_whole_pipe {
        return sound_samples;
    }
    records(damaged).filter(|(kind, _)| *kind == SAMPLE).count()
}

/// The type and place of each record, as far as their sizes lead.
fn records(bytes: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut rest = data(bytes).unwrap_or_default();
    std::iter::from_fn(move || {
        let start = rest.start;
        let kind = u32::from_ne_bytes(field(bytes, start)?);
        let size = usize::from(u16::from_ne_bytes(field(bytes, start + 6)?));
        let payload = match kind {
            TRACING_DATA => u32::from_ne_bytes(field(bytes, start + 8)?) as usize,
            AUXTRACE => word(bytes, start + 8)?,
            _ => 0,
        };
        rest.start = (start + size).checked_add(payload)?;
        (size >= 8 && rest.start <= rest.end.min(bytes.len())).then_some((kind, start..rest.start))
    })
}

fn is_pipe(bytes: &[u8]) -> bool {
    word(bytes, 8) == Some(PIPE_HEADER_SIZE)
}

fn data(bytes: &[u8]) -> Option<Range<usize>> {
    if is_pipe(bytes) { Some(PIPE_HEADER_SIZE..bytes.len()) } else { section(bytes, 40) }
}

fn section(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    let start = word(bytes, at)?;
    Some(start..start.checked_add(word(bytes, at + 8)?)?)
}

pub(super) fn word(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u64::from_ne_bytes(field(bytes, at)?) as usize)
}

pub(super) fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}

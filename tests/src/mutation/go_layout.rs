//! The parts of a Go program's table of functions, as Go 1.18 and later lay it out.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use goblin::elf::Elf;

use super::layout::{elf_regions, field, section_region, word};

const HEADER_SIZE: usize = 72;
const MAGIC_OF_1_18: usize = 0xffff_fff0;
/// As far as the last word of the runtime's `moduledata` that a reader needs.
const MODULE_SIZE: usize = 41 * 8;
/// Which of a function's data is the tree of its inlined calls.
const INLINE_TREE: usize = 3;
/// What is taken for the size of a list whose end is found only by decoding it.
const LIST_SIZE: usize = 32;

/// Those of any program, the table's own, and what it has on each of the `sampled` functions.
/// A reader looks at no other function, and they are few among the runtime's thousands.
pub(super) fn go_regions(bytes: &[u8], sampled: &BTreeSet<&str>) -> Result<Vec<Range<usize>>> {
    let elf = Elf::parse(bytes)?;
    let table = section_region(&elf, ".gopclntab")?;
    let long = |at| word(bytes, at).expect("the program is sound");
    let short = |at| u32::from_ne_bytes(field(bytes, at).expect("the program is sound")) as usize;
    let [names, units, files, values, functions] =
        [32, 40, 48, 56, 64].map(|at| table.start + long(table.start + at));

    // Go's programs are loaded in one piece, so one distance turns any address into an offset.
    let first_load = elf.program_headers.iter().find(|segment| segment.p_offset == 0);
    let base = first_load.context("the header is loaded")?.p_vaddr as usize;
    let is_module = |&at: &usize| long(at) == base + table.start && long(at + 8) == base + names;
    let module =
        (0..bytes.len() - MODULE_SIZE).step_by(8).find(is_module).context("no moduledata")?;
    let (record_size, data_word) =
        if short(table.start) == MAGIC_OF_1_18 { (40, 38) } else { (44, 40) };
    let function_data = long(module + 8 * data_word).checked_sub(base);

    let mut of_functions = Vec::new();
    for entry in (functions..).step_by(8).take(long(table.start + 8)) {
        let record = functions + short(entry + 4);
        let name_start = names + short(record + 4);
        let name = bytes[name_start..].split(|&byte| byte == 0).next().unwrap_or_default();
        if !sampled.contains(&*String::from_utf8_lossy(name)) {
            continue;
        }
        let data = record + record_size + 4 * short(record + 28);
        let data_count = usize::from(bytes[record + record_size - 1]);
        of_functions.extend([
            entry..entry + 8,
            record..data + 4 * data_count,
            name_start..name_start + name.len(),
        ]);
        // By address: the size of the frame, the file and the line.
        let mut lists = [16, 20, 24].map(|at| values + short(record + at)).to_vec();
        if data_count > INLINE_TREE {
            lists.extend(function_data.map(|start| start + short(data + 4 * INLINE_TREE)));
        }
        of_functions.extend(lists.into_iter().map(|start| start..start + LIST_SIZE));
    }
    // A function that has no tree has an offset of all ones.
    of_functions.retain(|region| region.end <= bytes.len());
    ensure!(!of_functions.is_empty(), "no function of the Go program was sampled");

    let shared = [
        table.start..table.start + HEADER_SIZE,
        module..module + MODULE_SIZE,
        units..files,
        files..values,
    ];
    let mut regions = elf_regions(bytes)?;
    regions.extend(shared.into_iter().cycle().take(of_functions.len() / 8));
    regions.extend(of_functions);
    Ok(regions)
}

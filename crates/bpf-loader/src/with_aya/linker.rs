//! Joins each program with its maps and the functions that it calls.
//!
//! aya-obj panics on damage, which under `panic = "abort"` nothing can catch. So `crate::elf` has
//! checked each symbol, relocation and call that it is shown.

use std::collections::{HashMap, HashSet};
use std::os::fd::RawFd;

use aya_obj::generated::{bpf_func_info, bpf_line_info};
use aya_obj::maps::{LegacyMap, bpf_map_def};
use aya_obj::{EbpfSectionKind, Function, Map, Program};

use crate::elf::Elf;
use crate::error::Outcome;
use crate::instruction::encode;
use crate::map::MapPlan;
use crate::verifier::Code;

/// Each program by name. `bytes` are the object's, perhaps with instructions changed, and
/// `descriptors` are those of its maps.
pub(crate) fn link(
    elf: &Elf,
    bytes: &[u8],
    descriptors: &[RawFd],
) -> Outcome<HashMap<String, Code>> {
    let mut object = aya_obj::Object::parse(bytes)?;
    for ours in &elf.functions {
        let found = object.functions.get_mut(&(ours.section_index, ours.offset as u64));
        let function = found.ok_or("a function is missing")?;
        let start = ours.type_id.map(|type_id| bpf_func_info { insn_off: 0, type_id });
        function.func_info.func_info.extend(start);
        function.line_info.line_info.extend(ours.lines.iter().map(|&line| {
            let [insn_off, file_name_off, line_off, line_col] = line;
            bpf_line_info { insn_off, file_name_off, line_off, line_col }
        }));
    }
    // It was shown every function as a program.
    let any = object.programs.values().next().cloned().ok_or("there is no program")?;
    object.programs.clear();
    for ours in elf.functions.iter().filter(|function| function.is_program()) {
        let (section_index, address) = (ours.section_index, ours.offset as u64);
        let program = Program { section_index, address, ..any.clone() };
        object.programs.insert(ours.name.clone(), program);
    }
    let code: HashSet<_> = elf.functions.iter().map(|function| function.section_index).collect();
    let places: Vec<_> = elf.maps.iter().map(place_of).collect();
    let maps = (elf.maps.iter().zip(descriptors).zip(&places))
        .map(|((plan, &descriptor), place)| (plan.name(), descriptor, place));
    object.relocate_maps(maps, &code)?;
    object.relocate_calls(&code)?;
    let programs = object.programs.iter().filter_map(|(name, program)| {
        Some((name.clone(), code_of(object.functions.get(&program.function_key())?)))
    });
    Ok(programs.collect())
}

/// All that the linker asks of a map: where it is in the file, and whether it holds variables.
fn place_of(plan: &MapPlan) -> Map {
    let holds_globals = plan.holds_globals();
    Map::Legacy(LegacyMap {
        def: bpf_map_def::default(),
        inner_def: None,
        section_index: plan.origin.section,
        section_kind: if holds_globals { EbpfSectionKind::Data } else { EbpfSectionKind::Maps },
        symbol_index: plan.origin.symbol,
        data: vec![0; usize::from(holds_globals)],
    })
}

fn code_of(function: &Function) -> Code {
    let (functions, lines) = (&function.func_info.func_info, &function.line_info.line_info);
    Code {
        instructions: (function.instructions.iter())
            .map(|insn| encode(insn.code, insn.dst_reg(), insn.src_reg(), insn.off, insn.imm))
            .collect(),
        functions: functions.iter().map(|info| [info.insn_off, info.type_id]).collect(),
        lines: (lines.iter())
            .map(|line| [line.insn_off, line.file_name_off, line.line_off, line.line_col])
            .collect(),
    }
}

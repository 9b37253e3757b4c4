//! Puts together a loaded program's names and metadata.

use std::io;

use bpf_metadata::Btf;

use super::sys::{self, ProgramInfo};
use super::{RunningFunction, RunningProgram};

pub(super) fn program(id: u32) -> io::Result<RunningProgram> {
    // The descriptor keeps the program's maps and BTF alive while they are read.
    let program = sys::open_program(id)?;
    let info = sys::program_info(&program)?;
    let types = if info.btf_id == 0 { Vec::new() } else { sys::btf(info.btf_id)? };
    let btf = Btf::parse(&types).ok();

    let mut metadata = Vec::new();
    for &map in &info.map_ids {
        match map_metadata(map) {
            Ok(entries) => metadata.extend(entries),
            Err(error) => log::debug!("cannot read map {map} of eBPF program {id}: {error}"),
        }
    }
    let functions = (0..info.tags.len()).map(|index| function(&info, index, btf.as_ref()));
    Ok(RunningProgram { id, tag: info.tag, functions: functions.collect(), metadata })
}

fn function(info: &ProgramInfo, index: usize, btf: Option<&Btf<'_>>) -> RunningFunction {
    // The main function goes by the whole program's tag, and not by its own.
    let (tag, short_name) =
        if index == 0 { (info.tag, info.name.as_str()) } else { (info.tags[index], "F") };
    // Only BTF has more than 15 letters of a name, and any name for a called function.
    let full_name =
        info.functions.get(index).and_then(|function| btf?.function_name(function.type_id));
    let name = full_name.unwrap_or(short_name);
    let separator = if name.is_empty() { "" } else { "_" };
    let size = info.sizes.get(index).copied().unwrap_or(0);
    RunningFunction {
        symbol: format!("bpf_prog_{:016x}{separator}{name}", u64::from_be_bytes(tag)),
        address: info.addresses.get(index).copied().filter(|&address| address != 0 && size != 0),
        size,
    }
}

fn map_metadata(id: u32) -> io::Result<Vec<(String, String)>> {
    let Some(map) = sys::DataMap::open(id)? else { return Ok(Vec::new()) };
    let types = sys::btf(map.btf_id)?;
    let btf = Btf::parse(&types).map_err(io::Error::other)?;
    // Loaders name the map as they like, so its type tells which section it holds.
    if btf.section_name(map.value_type_id) != Some(".rodata") {
        return Ok(Vec::new());
    }
    bpf_metadata::from_loaded(&btf, &map.contents()?).map_err(io::Error::other)
}

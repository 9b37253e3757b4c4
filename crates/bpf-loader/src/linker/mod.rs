//! Relocates an object's programs. Only this module knows aya.

use std::collections::{HashMap, HashSet};
use std::os::fd::RawFd;
use std::panic::{self, AssertUnwindSafe};

use aya_obj::btf::{Btf, BtfKind};
use aya_obj::maps::{LegacyMap, bpf_map_def};
use aya_obj::{EbpfSectionKind, Function, Map};

use crate::elf::Elf;
use crate::error::{Cause, with_causes};
use crate::instruction::encode;
use crate::map::MapPlan;
use crate::program::Code;
use crate::{Error, MapInfo, MapKind, Result};

pub(crate) const IS_ENABLED: bool = true;

pub(crate) struct Linker {
    name: String,
    object: aya_obj::Object,
    kernel_btf: Option<Btf>,
}

impl Linker {
    pub(crate) fn new(name: &str, elf: &Elf) -> Result<Self> {
        let mut object = contained(|| aya_obj::Object::parse(&elf.bytes))
            .map_err(|cause| Error::damaged(name, with_causes(&*cause)))?;
        for map in &elf.legacy_maps {
            let MapInfo { kind, key_size, value_size, max_entries, .. } = map.info;
            let (map_type, map_flags) = (kind.0, map.flags);
            let rest = bpf_map_def::default();
            let legacy = LegacyMap {
                def: bpf_map_def { map_type, key_size, value_size, max_entries, map_flags, ..rest },
                inner_def: None,
                section_index: map.section,
                section_kind: EbpfSectionKind::Maps,
                symbol_index: Some(map.symbol),
                data: Vec::new(),
            };
            object.maps.insert(map.info.name.clone(), Map::Legacy(legacy));
        }
        let defined: HashSet<_> = object.maps.values().filter_map(Map::symbol_index).collect();
        if !elf.used_maps.iter().all(|symbol| defined.contains(symbol)) {
            return Err(Error::damaged(name, "a program uses a map that has no definition"));
        }
        object.maps.retain(|_, map| map.symbol_index().is_some() || !map.data().is_empty());
        Ok(Self { name: name.to_owned(), object, kernel_btf: None })
    }

    /// In order of name.
    pub(crate) fn maps(&self) -> Vec<MapPlan> {
        let mut maps: Vec<_> =
            self.object.maps.iter().map(|(name, map)| self.plan(name, map)).collect();
        maps.sort_by(|a, b| a.info.name.cmp(&b.info.name));
        maps
    }

    fn plan(&self, name: &str, map: &Map) -> MapPlan {
        let section_type =
            |btf: &Btf| contained(|| btf.id_by_type_name_kind(name, BtfKind::DataSec)).ok();
        MapPlan {
            info: MapInfo {
                name: name.to_owned(),
                kind: MapKind(map.map_type()),
                key_size: map.key_size(),
                value_size: map.value_size(),
                max_entries: map.max_entries(),
            },
            flags: map.map_flags(),
            extra: map.map_extra(),
            types: match map {
                Map::Btf(map) => (map.def.btf_key_type_id, map.def.btf_value_type_id),
                Map::Legacy(map) if map.data.is_empty() => (0, 0),
                Map::Legacy(_) => (0, self.object.btf.as_ref().and_then(section_type).unwrap_or(0)),
            },
            inner: map.inner().map(|inner| Box::new(self.plan(name, &inner))),
            data: map.data().to_vec(),
        }
    }

    /// The object's BTF, in the form that this kernel takes.
    pub(crate) fn btf(&mut self) -> Result<Option<Vec<u8>>> {
        let (Some(_), Some(features)) = (&self.object.btf, aya::features().btf()) else {
            return Ok(None);
        };
        contained(|| self.object.fixup_and_sanitize_btf(features).map(|btf| btf.map(Btf::to_bytes)))
            .map_err(|cause| Error::damaged(&self.name, with_causes(&*cause)))
    }

    /// The ID of a function or typedef in the kernel's BTF.
    pub(crate) fn kernel_type(&mut self, name: &str, is_function: bool) -> Result<Option<u32>> {
        let kind = if is_function { BtfKind::Func } else { BtfKind::Typedef };
        Ok(kernel_btf(&mut self.kernel_btf, &self.name)?.id_by_type_name_kind(name, kind).ok())
    }

    /// Fits the code to this kernel's types, for CO-RE.
    pub(crate) fn relocate_types(&mut self) -> Result<()> {
        let Self { name, object, .. } = self;
        if !object.has_btf_relocations() {
            return Ok(());
        }
        let btf = kernel_btf(&mut self.kernel_btf, name)?;
        contained(|| object.relocate_btf(btf))
            .map_err(|cause| Error::KernelTypesDiffer { object: name.clone(), cause })
    }

    /// Each program by name, with the functions that it calls, given each map's descriptor.
    pub(crate) fn link(&mut self, maps: &HashMap<&str, RawFd>) -> Result<HashMap<String, Code>> {
        let Self { name, object, .. } = self;
        let code: HashSet<_> = object.functions.keys().map(|&(section, _)| section).collect();
        let definitions = std::mem::take(&mut object.maps);
        for (name, _) in
            definitions.iter().filter(|(_, map)| map.pinning() != aya_obj::maps::PinningType::None)
        {
            log::warn!(
                "the map {name:?} asks to be pinned, but lasts only as long as its object is loaded"
            );
        }
        let maps = (definitions.iter())
            .filter_map(|(name, map)| Some((name.as_str(), *maps.get(name.as_str())?, map)));
        contained(|| object.relocate_maps(maps, &code).and_then(|()| object.relocate_calls(&code)))
            .map_err(|cause| Error::damaged(name, with_causes(&*cause)))?;
        let programs = object.programs.iter().filter_map(|(name, program)| {
            Some((name.clone(), code_of(object.functions.get(&program.function_key())?)))
        });
        Ok(programs.collect())
    }
}

fn kernel_btf<'a>(cache: &'a mut Option<Btf>, object: &str) -> Result<&'a Btf> {
    let btf = cache
        .take()
        .map_or_else(|| contained(Btf::from_sys_fs), Ok)
        .map_err(|cause| Error::NoKernelBtf { object: object.to_owned(), cause })?;
    Ok(cache.insert(btf))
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

/// Runs a step of aya-obj, which panics on some damage.
fn contained<T, E: Into<Cause>>(step: impl FnOnce() -> Result<T, E>) -> Result<T, Cause> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(step));
    outcome.map_err(|_| "its parts contradict each other")?.map_err(Into::into)
}

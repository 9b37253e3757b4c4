//! Checks an object and reads what it states. aya-obj links its code, from a copy that shows it
//! nothing else.

mod copy;
mod externs;
mod functions;
mod globals;
mod legacy_maps;
mod relocations;
mod typed_maps;

use std::collections::HashMap;
use std::ops::Range;

use bpf_metadata::Btf;
use bpf_metadata::types::{Extension, Placement};
use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    Architecture, NativeEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind,
    SymbolKind, SymbolScope,
};

use crate::instruction::INSTRUCTION_SIZE;
use crate::map::MapPlan;
use crate::section::Section as ProgramSection;
use crate::{Error, ProgramInfo, Result, c_text};
use copy::EditedElf;
pub(crate) use externs::{Extern, ExternKind, KERNEL_OPTIONS};
pub(crate) use functions::{Function, TypeRelocation};

type File<'a> = ElfFile64<'a, NativeEndian>;
type Section<'a, 'file> = ElfSection64<'a, 'file, NativeEndian>;
/// Why a file is damaged.
type Damage = Box<dyn std::error::Error>;

/// The most bytes of global variables in one section.
const LARGEST_SECTION: u64 = 256 << 20;

const DWARF_OF_TYPES: [&str; 7] = [
    ".debug_abbrev",
    ".debug_addr",
    ".debug_info",
    ".debug_line",
    ".debug_line_str",
    ".debug_str",
    ".debug_str_offsets",
];

/// What an object states.
#[derive(Default)]
pub(crate) struct Elf {
    /// The copy for aya-obj. Code is where it was in the file.
    pub(crate) bytes: Vec<u8>,
    /// In the file's order.
    pub(crate) functions: Vec<Function>,
    /// In order of name.
    pub(crate) maps: Vec<MapPlan>,
    pub(crate) externs: Vec<Extern>,
    pub(crate) type_relocations: Vec<TypeRelocation>,
    btf: Option<Vec<u8>>,
    /// The sections that describe types, by name.
    pub(crate) dwarf: HashMap<String, Vec<u8>>,
    pub(crate) license: Option<String>,
    pub(crate) kernel_version: Option<u32>,
}

impl Elf {
    pub(crate) fn parse(object: &str, bytes: &[u8]) -> Result<(Self, Vec<ProgramInfo>)> {
        let not_bpf = |reason| Error::NotBpf { object: object.to_owned(), reason };
        let native_order = if cfg!(target_endian = "little") { 1 } else { 2 };
        match *bytes {
            [0x7f, b'E', b'L', b'F', 2, order, ..] if order == native_order => {}
            [0x7f, b'E', b'L', b'F', ..] => {
                return Err(not_bpf("it has another word size or byte order"));
            }
            _ => return Err(not_bpf("it is not an ELF file")),
        }
        let file = File::parse(bytes).map_err(|error| Error::damaged(object, error))?;
        if file.architecture() != Architecture::Bpf || file.kind() != ObjectKind::Relocatable {
            return Err(not_bpf("it holds another kind of code"));
        }
        if file.section_by_name(".maps").is_some() && file.section_by_name(".BTF").is_none() {
            return Err(not_bpf("its `.maps` section needs the BTF that -g adds"));
        }
        let elf = Self::read(&file).map_err(|error| Error::damaged(object, error))?;
        let (mut programs, mut left_out) = (Vec::new(), Vec::new());
        for function in elf.functions.iter().filter(|function| function.is_program()) {
            match describe(object, function) {
                Ok(program) => programs.push(program),
                Err(error) if function.section.starts_with('?') => left_out.push(error),
                Err(error) => return Err(error),
            }
        }
        if programs.is_empty() {
            left_out.pop().map_or(Ok(()), Err)?;
            return Err(not_bpf("none of its functions has a section, as SEC(\"...\") gives"));
        }
        left_out.iter().for_each(|error| log::warn!("an optional program is left out: {error}"));
        Ok((elf, programs))
    }

    pub(crate) fn btf(&self) -> Option<Btf<'_>> {
        Btf::parse(self.btf.as_deref()?).ok()
    }

    fn read(file: &File<'_>) -> Result<Self, Damage> {
        let contents = |name| file.section_by_name(name).map(|section| section.data()).transpose();
        let btf_bytes = contents(".BTF")?;
        // The reader takes either byte order, and the kernel only its own.
        if btf_bytes.is_some_and(|bytes| !bytes.starts_with(&0xeb9f_u16.to_ne_bytes())) {
            Err("its BTF has the wrong magic number")?;
        }
        let btf = btf_bytes.map(Btf::parse).transpose()?;
        let mut elf = Self { btf: btf_bytes.map(<[u8]>::to_vec), ..Self::default() };
        let mut copy = EditedElf::new(file)?;
        for section in file.sections() {
            elf.read_section(file, &section, btf.as_ref())?;
            copy.rename(section.index(), name_for_linker(&section))?;
        }
        elf.check_functions(file.data())?;
        elf.read_relocations(file, &mut copy)?;
        elf.classify_externs(btf.as_ref())?;
        if let (Some(btf), Some(extension)) = (&btf, contents(".BTF.ext")?) {
            elf.annotate(&Extension::parse(extension, btf)?, btf)?;
        }
        elf.maps.sort_by(|a, b| a.info.name.cmp(&b.info.name));
        if let Some([twice, _]) = elf.maps.windows(2).find(|pair| pair[0].name() == pair[1].name())
        {
            Err(format!("the map {:?} is defined twice", twice.name()))?;
        }
        elf.bytes = copy.finish()?;
        Ok(elf)
    }

    fn read_section(
        &mut self,
        file: &File<'_>,
        section: &Section<'_, '_>,
        btf: Option<&Btf<'_>>,
    ) -> Result<(), Damage> {
        let (name, data) = (section.name()?, section.data()?);
        if section.address() != 0 || section.size() > LARGEST_SECTION {
            Err(format!("the section {name:?} has an address, or more than 256 MiB"))?;
        }
        let symbols = symbols_in(file, section)?;
        if is_code(section) {
            self.add_functions(section, &symbols)?;
        } else if name.starts_with("maps") {
            self.maps.extend(legacy_maps::read(section, &symbols)?);
        } else if let (".maps", Some(btf)) = (name, btf) {
            self.maps.extend(typed_maps::read(file, section, &symbols, btf)?);
        } else if [".data", ".rodata", ".bss"].iter().any(|prefix| name.starts_with(prefix)) {
            self.maps.extend(globals::read(section, &symbols, btf)?);
        } else if DWARF_OF_TYPES.contains(&name) {
            self.dwarf.insert(name.to_owned(), data.to_vec());
        } else if name == "license" {
            self.license = Some(c_text(data).into_owned());
        } else if name == "version" {
            self.kernel_version = Some(word(data, 0)?);
        }
        Ok(())
    }

    fn map(&self, name: &str) -> Option<&MapPlan> {
        self.maps.iter().find(|map| map.name() == name)
    }
}

impl Placement for Elf {
    fn section_size(&self, section: &str) -> Option<u32> {
        self.map(section).filter(|map| map.holds_globals()).map(|map| map.info.value_size)
    }

    fn variable_offset(&self, section: &str, variable: &str) -> Option<u32> {
        Some(self.map(section)?.variable(variable)?.0.start as u32)
    }

    fn is_hidden(&self, name: &str) -> bool {
        let mut called = self.functions.iter().filter(|function| !function.is_program());
        called.any(|function| function.is_hidden && function.name == name)
    }
}

fn describe(object: &str, function: &Function) -> Result<ProgramInfo> {
    let section = ProgramSection::parse(&function.section).map_err(|reason| {
        let (object, section) = (object.to_owned(), function.section.clone());
        Error::UnknownSection { object, section, reason }
    })?;
    Ok(ProgramInfo {
        name: function.name.clone(),
        section: function.section.clone(),
        attach_point: section.attach_point,
        instructions: function.bytes.len() / INSTRUCTION_SIZE,
        autoload: !section.is_optional,
        hook: section.hook,
        is_sleepable: section.is_sleepable,
    })
}

fn is_code(section: &Section<'_, '_>) -> bool {
    section.kind() == SectionKind::Text && section.size() > 0
}

/// aya-obj tells sections by their names, refuses perf's, and passes over any that it does not know.
/// It is kept from maps and BTF: it misreads some, knows no `extern`, and panics on damage there.
/// Called functions pose as programs, since in `.text` it takes no gap where a weak one was replaced.
fn name_for_linker(section: &Section<'_, '_>) -> &'static str {
    if is_code(section) { "kprobe" } else { "_" }
}

/// A named symbol that lies inside its section.
struct Symbol<'a> {
    name: &'a str,
    index: usize,
    kind: SymbolKind,
    scope: SymbolScope,
    bytes: Range<usize>,
}

/// In order of address.
fn symbols_in<'a>(file: &File<'a>, section: &Section<'_, '_>) -> Result<Vec<Symbol<'a>>, Damage> {
    let mut symbols = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.section_index() == Some(section.index())) {
        let (name, start) = (symbol.name()?, symbol.address());
        let end = start.checked_add(symbol.size()).filter(|&end| end <= section.size());
        let end = end.ok_or_else(|| format!("the symbol {name:?} lies outside its section"))?;
        let (index, kind, scope) = (symbol.index().0, symbol.kind(), symbol.scope());
        if name.is_empty() && kind == SymbolKind::Text {
            Err("a function has no name")?;
        }
        if !name.is_empty() && kind != SymbolKind::Section {
            symbols.push(Symbol { name, index, kind, scope, bytes: start as usize..end as usize });
        }
    }
    symbols.sort_by_key(|symbol| symbol.bytes.start);
    Ok(symbols)
}

fn word(bytes: &[u8], offset: usize) -> Result<u32, Damage> {
    let word = bytes.get(offset..).and_then(<[u8]>::first_chunk).ok_or("a section is cut short")?;
    Ok(u32::from_ne_bytes(*word))
}

//! Checks an object, and makes a copy of it that aya-obj accepts.

mod btf;
mod copy;
mod kconfig;
mod maps;
mod relocations;

use std::collections::BTreeSet;
use std::ops::Range;

use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    Architecture, NativeEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind,
    SymbolKind,
};

use crate::instruction::INSTRUCTION_SIZE;
use crate::{AttachPoint, Error, ProgramInfo, Result};
use copy::EditedElf;
pub(crate) use maps::LegacyMap;

type File<'a> = ElfFile64<'a, NativeEndian>;
type Section<'a, 'file> = ElfSection64<'a, 'file, NativeEndian>;
/// Why a file is damaged.
type Damage = Box<dyn std::error::Error>;

/// The most bytes of global variables in one section.
const LARGEST_SECTION: u64 = 256 << 20;

/// What an object states, apart from its BTF.
#[derive(Clone, Default)]
pub(crate) struct Elf {
    /// The copy for aya-obj.
    pub(crate) bytes: Vec<u8>,
    pub(crate) programs: Vec<ProgramInfo>,
    pub(crate) legacy_maps: Vec<LegacyMap>,
    /// The symbols of the maps that programs use.
    pub(crate) used_maps: BTreeSet<usize>,
    pub(crate) variables: Vec<Variable>,
    /// The symbols that programs use and nothing defines.
    pub(crate) undefined: BTreeSet<String>,
    pub(crate) license: Option<String>,
    pub(crate) kernel_version: Option<u32>,
}

/// A global variable.
#[derive(Clone)]
pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) section: String,
    pub(crate) bytes: Range<usize>,
}

impl Elf {
    pub(crate) fn parse(object: &str, bytes: &[u8]) -> Result<Self> {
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
        let mut elf = Self::default();
        elf.read(&file).map_err(|error| Error::damaged(object, error))?;
        for program in &mut elf.programs {
            program.attach_point = AttachPoint::parse(&program.section).map_err(|reason| {
                let (object, section) = (object.to_owned(), program.section.clone());
                Error::UnknownSection { object, section, reason }
            })?;
        }
        if file.section_by_name(".maps").is_some() && file.section_by_name(".BTF").is_none() {
            return Err(not_bpf("its `.maps` section needs the BTF that -g adds"));
        }
        if let Some(map) = maps::first_filled(&file) {
            return Err(Error::InitialValues { object: object.to_owned(), map: map.to_owned() });
        }
        if elf.programs.is_empty() {
            return Err(not_bpf("none of its functions has a section, as SEC(\"...\") gives"));
        }
        Ok(elf)
    }

    fn read(&mut self, file: &File<'_>) -> Result<(), Damage> {
        let mut copy = EditedElf::new(file)?;
        let mut renamed = Vec::new();
        for section in file.sections() {
            let (name, data) = (section.name()?, section.data()?);
            if section.address() != 0 || section.size() > LARGEST_SECTION {
                Err(format!("the section {name:?} has an address, or more than 256 MiB"))?;
            }
            let symbols = symbols_in(file, &section)?;
            let is_code = section.kind() == SectionKind::Text;
            if is_code {
                self.read_relocations(file, &section, &mut copy)?;
            }
            // A name that starts with `_` hides a section that we read from aya-obj.
            let mut rename = |new_name: String| {
                copy.rename(section.index(), &new_name).map(|()| renamed.push((name, new_name)))
            };
            if is_code && !name.starts_with(".text") && !data.is_empty() {
                self.add_programs(name, &symbols)?;
                // aya-obj wants a name that it knows, and we take no meaning from it.
                rename(format!("kprobe/{}", section.index().0))?;
            } else if name.starts_with("maps") {
                self.legacy_maps.extend(maps::legacy(&section, &symbols)?);
                rename(format!("_{name}"))?;
            } else if name == "license" {
                let text = data.split(|&byte| byte == 0).next().unwrap_or_default();
                self.license = Some(String::from_utf8_lossy(text).into_owned());
                rename(format!("_{name}"))?;
            } else if name == "version" {
                self.kernel_version = Some(word(data, 0)?);
                rename(format!("_{name}"))?;
            } else if [".data", ".rodata", ".bss"].iter().any(|prefix| name.starts_with(prefix)) {
                self.variables.extend(symbols.into_iter().map(|symbol| Variable {
                    name: symbol.name.to_owned(),
                    section: name.to_owned(),
                    bytes: symbol.bytes,
                }));
            } else if name.starts_with(".text") && !is_code {
                Err(format!("the section {name:?} holds no code"))?;
            }
        }
        if kconfig::IS_KNOWN && self.undefined.remove(kconfig::HAS_WRAPPER) {
            kconfig::define(file, &mut copy)?;
            renamed.push((".kconfig", kconfig::SECTION.to_owned()));
        }
        btf::adapt(file, &renamed, &mut copy)?;
        self.bytes = copy.finish()?;
        Ok(())
    }

    fn add_programs(&mut self, section: &str, symbols: &[Symbol<'_>]) -> Result<(), Damage> {
        let known = self.programs.len();
        for symbol in symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Text) {
            if symbol.bytes.is_empty()
                || self.programs.iter().any(|known| known.name == symbol.name)
            {
                Err(format!("the program {:?} is empty, or defined twice", symbol.name))?;
            }
            self.programs.push(ProgramInfo {
                name: symbol.name.to_owned(),
                section: section.to_owned(),
                attach_point: AttachPoint::PerfEvent,
                instructions: symbol.bytes.len() / INSTRUCTION_SIZE,
            });
        }
        if self.programs.len() == known {
            Err(format!("the section {section:?} has code but no function symbol"))?;
        }
        Ok(())
    }
}

/// A named symbol that lies inside its section.
struct Symbol<'a> {
    name: &'a str,
    index: usize,
    kind: SymbolKind,
    bytes: Range<usize>,
}

/// In order of address.
fn symbols_in<'a>(file: &File<'a>, section: &Section<'_, '_>) -> Result<Vec<Symbol<'a>>, Damage> {
    let mut symbols = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.section_index() == Some(section.index())) {
        let (name, start) = (symbol.name()?, symbol.address());
        let end = start.checked_add(symbol.size()).filter(|&end| end <= section.size());
        let end = end.ok_or_else(|| format!("the symbol {name:?} lies outside its section"))?;
        if !name.is_empty() && symbol.kind() != SymbolKind::Section {
            let (index, kind) = (symbol.index().0, symbol.kind());
            symbols.push(Symbol { name, index, kind, bytes: start as usize..end as usize });
        }
    }
    symbols.sort_by_key(|symbol| symbol.bytes.start);
    Ok(symbols)
}

fn word(bytes: &[u8], offset: usize) -> Result<u32, Damage> {
    let word = bytes.get(offset..).and_then(<[u8]>::first_chunk).ok_or("a section is cut short")?;
    Ok(u32::from_ne_bytes(*word))
}

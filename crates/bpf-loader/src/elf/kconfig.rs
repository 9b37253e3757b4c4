//! The one kernel option that libbpf's `BPF_KSYSCALL` macro reads.

use object::read::elf::SectionHeader;
use object::{NativeEndian, Object, ObjectSymbol};

use super::{Damage, EditedElf, File};

pub(super) const HAS_WRAPPER: &str = "LINUX_HAS_SYSCALL_WRAPPER";
/// Where the option is defined, in place of `.kconfig`.
pub(super) const SECTION: &str = ".rodata.kconfig";
/// Elsewhere it depends on how the kernel was built.
pub(super) const IS_KNOWN: bool =
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "s390x"));

const SYMBOL_SIZE: usize = 24;
/// Where `st_shndx` is in a symbol.
const SECTION_FIELD: usize = 6;

/// Makes the option a constant of the object's own.
pub(super) fn define(file: &File<'_>, copy: &mut EditedElf) -> Result<(), Damage> {
    let symbol = file.symbol_by_name(HAS_WRAPPER).ok_or("a symbol is missing")?;
    let sections = file.elf_section_table();
    let symbols = sections.section(file.elf_symbol_table().section())?.sh_offset(NativeEndian);
    let place = symbols as usize + symbol.index().0 * SYMBOL_SIZE + SECTION_FIELD;
    copy.write(place, &u16::try_from(sections.len())?.to_ne_bytes())?;
    copy.add(sections.len(), SECTION, &[1])
}

//! The instructions of PLT stubs, by architecture.
//!
//! ppc64 has no such section: its stubs lie among the code, and the linker gives them symbols.

use object::elf;

use crate::Image;
use crate::image::Section;

pub(super) struct Stub {
    pub(super) start: u64,
    pub(super) size: u64,
    /// The address of the pointer that it jumps through.
    pub(super) slot: u64,
}

/// Everything in `section` that looks like a stub, which may include part of its header.
pub(super) fn stubs(image: &Image, section: &Section) -> Vec<Stub> {
    let Some(code) = image.contents(section) else { return Vec::new() };
    let got = image.section_named(b".got.plt").or_else(|| image.section_named(b".got"));
    let got = got.map(|got| got.address);
    let step = match image.machine {
        elf::EM_X86_64 | elf::EM_386 => x86_stub_size(section, &code),
        elf::EM_S390 => 32,
        _ => 4,
    };
    let mut stubs: Vec<Stub> = Vec::new();
    let mut offset = 0;
    while let Some(code) = code.get(offset..).filter(|code| !code.is_empty()) {
        let start = section.address.wrapping_add(offset as u64);
        let decoded = match image.machine {
            elf::EM_X86_64 => x86_64(code, start).map(|slot| (slot, step)),
            elf::EM_386 => i386(code, got).map(|slot| (slot, step)),
            elf::EM_AARCH64 => arm64(code, start),
            elf::EM_ARM => arm(code, start),
            elf::EM_S390 => s390x(code, start).map(|slot| (slot, step)),
            elf::EM_RISCV => riscv(code, start).map(|slot| (slot, 16)),
            _ => break,
        };
        stubs.extend(decoded.map(|(slot, size)| Stub { start, size: size as u64, slot }));
        offset += decoded.map_or(step, |(_, size)| size);
    }
    stubs
}

/// Stubs that are never bound lazily may be a bare jump and two bytes of padding.
fn x86_stub_size(section: &Section, code: &[u8]) -> usize {
    let is_short = matches!(code, [0xff, 0x25 | 0xa3, _, _, _, _, 0x66, 0x90, ..]);
    if is_short || section.entry_size == 8 { 8 } else { 16 }
}

/// Passes over `endbr`, mold's load of the stub's number, and the `bnd` prefix.
fn x86_jump(mut code: &[u8]) -> &[u8] {
    if let [0xf3, 0x0f, 0x1e, 0xfa | 0xfb, rest @ ..] = code {
        code = rest;
    }
    if let [0x41, 0xbb, _, _, _, _, rest @ ..] | [0xf2, rest @ ..] = code {
        code = rest;
    }
    code
}

/// `jmp *slot(%rip)`
fn x86_64(code: &[u8], start: u64) -> Option<u64> {
    let (distance, rest) = x86_jump(code).strip_prefix(&[0xff, 0x25])?.split_first_chunk()?;
    let next = start.wrapping_add((code.len() - rest.len()) as u64);
    Some(next.wrapping_add_signed(i32::from_le_bytes(*distance).into()))
}

/// `jmp *slot`, or `jmp *slot(%ebx)` with the global offset table in `%ebx`.
fn i386(code: &[u8], got: Option<u64>) -> Option<u64> {
    let (base, operand) = match x86_jump(code) {
        [0xff, 0x25, operand @ ..] => (0, operand),
        [0xff, 0xa3, operand @ ..] => (got? as u32, operand),
        _ => return None,
    };
    Some(base.wrapping_add(word(operand, 0)?).into())
}

/// `[bti c]; adrp x16, slot; ldr x17, [x16, slot]; add x16, ...; [autia1716]; br x17; [nop]`
fn arm64(code: &[u8], start: u64) -> Option<(u64, usize)> {
    const BTI_C: u32 = 0xd503_245f;
    const BR_X17: u32 = 0xd61f_0220;
    const NOP: u32 = 0xd503_201f;
    let first = usize::from(word(code, 0)? == BTI_C);
    let (adrp, ldr) = (word(code, first)?, word(code, first + 1)?);
    if adrp & 0x9f00_001f != 0x9000_0010 || ldr & 0xffc0_03ff != 0xf940_0211 {
        return None;
    }
    let pages = ((adrp >> 5 << 2 | adrp >> 29 & 3) << 11) as i32 >> 11;
    let page = start.wrapping_add(4 * first as u64) & !0xfff;
    let slot = page.wrapping_add_signed(i64::from(pages) << 12) | u64::from(ldr >> 10 & 0x1ff) << 3;
    let branch = (3..6).find(|&index| word(code, index) == Some(BR_X17))?;
    let padding = (branch + 1..6).take_while(|&index| word(code, index) == Some(NOP)).count();
    Some((slot, 4 * (branch + 1 + padding)))
}

/// `[bx pc; nop]; add ip, pc, #a; add ip, ip, #b; [add ip, ip, #c]; ldr pc, [ip, #d]!`
fn arm(code: &[u8], start: u64) -> Option<(u64, usize)> {
    const THUMB_BX_PC: u32 = 0x4778;
    let immediate = |add: u32| (add & 0xff).rotate_right(2 * (add >> 8 & 0xf));
    let first = usize::from(word(code, 0)? & 0xffff == THUMB_BX_PC);
    let add = word(code, first).filter(|add| add >> 12 == 0xe28fc)?;
    let mut slot = (start as u32).wrapping_add(4 * first as u32 + 8).wrapping_add(immediate(add));
    for index in first + 1..first + 4 {
        let instruction = word(code, index)?;
        match instruction >> 12 {
            0xe28cc => slot = slot.wrapping_add(immediate(instruction)),
            0xe5bcf => return Some((slot.wrapping_add(instruction & 0xfff).into(), 4 * index + 4)),
            _ => break,
        }
    }
    None
}

/// `larl %r1, slot`, which counts halfwords.
fn s390x(code: &[u8], start: u64) -> Option<u64> {
    let distance = i32::from_be_bytes(*code.strip_prefix(&[0xc0, 0x10])?.first_chunk()?);
    Some(start.wrapping_add_signed(2 * i64::from(distance)))
}

/// `auipc t3, slot; ld t3, slot(t3)`, or `lw` in 32-bit code.
fn riscv(code: &[u8], start: u64) -> Option<u64> {
    let (auipc, load) = (word(code, 0)?, word(code, 1)?);
    let distance = i64::from((auipc & !0xfff) as i32) + i64::from(load as i32 >> 20);
    (auipc & 0xfff == 0xe17 && load & 0xf_efff == 0xe_2e03)
        .then(|| start.wrapping_add_signed(distance))
}

/// Arm and RISC-V instructions are little-endian even where data is not.
fn word(code: &[u8], index: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*code.get(4 * index..)?.first_chunk()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    // The stubs are as lld and GNU ld wrote them, and the slots as their relocations state them.
    #[test]
    fn stubs_lead_to_their_slots() {
        let relative = [0xff, 0xa3, 0x0c, 0, 0, 0, 0x68, 0];
        assert_eq!(i386(&relative, Some(0x32a8)), Some(0x32b4));

        let short = code(&[0xe28f_c600, 0xe28c_ca20, 0xe5bc_f08c, 0xd4d4_d4d4]);
        assert_eq!(arm(&short, 0x1_0230), Some((0x3_02c4, 12)));

        let signed = [0x9000_0110, 0xf942_9211, 0x9114_8210, 0xd503_219f, 0xd61f_0220, 0xd503_201f];
        assert_eq!(arm64(&code(&signed), 0x1_03f0), Some((0x3_0520, 24)));

        assert_eq!(s390x(&[0xc0, 0x10, 0, 0, 0x0c, 0xcc], 0x668), Some(0x2000));
        assert_eq!(riscv(&code(&[0x2e17, 0x0f0e_3e03]), 0x1360), Some(0x3450));
    }

    #[test]
    fn headers_are_not_stubs() {
        assert_eq!(x86_64(&[0xff, 0x35, 0x22, 0x21, 0, 0, 0xff, 0x25, 0x24, 0x21, 0, 0], 0), None);
        assert_eq!(arm(&code(&[0xe52d_e004, 0xe28f_e600, 0xe28e_ea20, 0xe5be_f0a4]), 0), None);
        assert_eq!(riscv(&code(&[0x2397, 0x41c3_0333]), 0), None);
    }
}

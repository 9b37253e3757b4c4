//! The `iregs` and `uregs` fields.

use perf_session::Architecture;
use perfdata_format::Registers;

use crate::digits::Line;

/// The names of an architecture's registers, by their number in its `asm/perf_regs.h`.
pub(crate) fn names(architecture: Architecture) -> Vec<String> {
    let words = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
    let numbered = |prefix: &str, numbers: std::ops::Range<u32>| {
        numbers.map(|n| format!("{prefix}{n}")).collect()
    };
    let unknown = |count| vec!["unknown".to_owned(); count];
    let parts = match architecture {
        Architecture::X86_64 | Architecture::X86 => {
            // A vector register takes two numbers.
            let vectors = (0..32).map(|half| format!("XMM{}", half / 2)).collect();
            vec![
                words("AX BX CX DX SI DI BP SP IP FLAGS CS SS DS ES FS GS"),
                numbered("R", 8..16),
                unknown(8),
                vectors,
            ]
        }
        Architecture::Arm64 => {
            vec![numbered("x", 0..30), words("lr sp pc"), unknown(13), words("vg")]
        }
        Architecture::Arm => {
            vec![numbered("r", 0..11), words("fp ip sp lr pc")]
        }
        Architecture::Powerpc32 | Architecture::Powerpc64ElfV1 | Architecture::Powerpc64ElfV2 => {
            let special = words(
                "nip msr orig_r3 ctr link xer ccr softe trap dar dsisr sier mmcra mmcr0 mmcr1 mmcr2 mmcr3 sier2 sier3",
            );
            vec![numbered("r", 0..32), special, numbered("pmc", 1..7), words("sdar siar")]
        }
        Architecture::S390 | Architecture::S390x => {
            vec![numbered("R", 0..16), numbered("FP", 0..16), words("MASK PC")]
        }
        Architecture::Riscv32 | Architecture::Riscv64 => {
            vec![
                words("pc ra sp gp tp t0 t1 t2 s0 s1"),
                numbered("a", 0..8),
                numbered("s", 2..12),
                numbered("t", 3..7),
            ]
        }
        _ => vec![numbered("r", 0..64)],
    };
    parts.concat()
}

pub(crate) fn write(registers: Option<Registers<'_>>, names: &[String], line: &mut Vec<u8>) {
    let Some(registers) = registers.filter(|registers| registers.abi() != 0) else { return };
    line.text(b" ABI:");
    line.decimal(registers.abi(), 0);
    line.push(b' ');
    write_values(registers, names, line);
}

pub(crate) fn write_values(registers: Registers<'_>, names: &[String], line: &mut Vec<u8>) {
    for (number, value) in registers.iter() {
        line.right(names.get(number as usize).map_or("unknown", String::as_str).as_bytes(), 5);
        line.text(b":0x");
        line.hex(value, 0);
        line.push(b' ');
    }
}

//! Each architecture's policy, on ELF files and kallsyms that are written out here.

use probe_resolver::{Architecture, Error, Options, Target};

const LOAD_ADDRESS: u64 = 0x10000;
const TEXT: u64 = LOAD_ADDRESS + 0x200;
const OPD: u64 = LOAD_ADDRESS + 0x300;
const FUNCTION: u8 = 0x12;
const LABEL: u8 = 0x00;

/// A symbol: its name, `st_info`, `st_other` and value.
type Symbol = (&'static str, u8, u8, u64);

/// A little-endian ELF64 file with `.text`, an `.opd` that points to `TEXT + 0x40`, and `symbols`.
fn elf(machine: u16, flags: u32, symbols: &[Symbol]) -> Vec<u8> {
    let words =
        |values: &[u64]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let (mut names, mut table) = (b"\0.text\0.opd\0".to_vec(), vec![0; 24]);
    for &(name, info, other, value) in symbols {
        let (section, size) =
            if value >= OPD { (2, 24) } else { (1, if info == FUNCTION { 32 } else { 0 }) };
        table.extend(words(&[
            pair(names.len() as u32, u32::from_le_bytes([info, other, section, 0])),
            value,
            size,
        ]));
        names.extend(name.bytes().chain([0]));
    }
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    file.extend(words(&[
        pair(2 | u32::from(machine) << 16, 1),
        0,
        64,
        0x800,
        pair(flags, 64 | 56 << 16),
        pair(1 | 64 << 16, 5 | 4 << 16),
    ]));
    file.extend(words(&[pair(1, 5), 0, LOAD_ADDRESS, LOAD_ADDRESS, 0x400, 0x400, 0x1000]));
    for (offset, bytes) in [
        (0x300, words(&[TEXT + 0x40])),
        (0x400, table.clone()),
        (0x600, names.clone()),
        (0x800, vec![0; 64]),
    ] {
        file.resize(offset, 0);
        file.extend(bytes);
    }
    file.extend(words(&[pair(1, 1), 6, TEXT, 0x200, 0x100, 0, 4, 0]));
    file.extend(words(&[pair(7, 1), 3, OPD, 0x300, 24, 0, 8, 0]));
    file.extend(words(&[pair(0, 2), 0, 0, 0x400, table.len() as u64, pair(4, 1), 8, 24]));
    file.extend(words(&[pair(0, 3), 0, 0, 0x600, names.len() as u64, 0, 1, 0]));
    file
}

/// Each definition as `KIND EVENT PLACE`, or the error.
fn resolve(target: &Target, probe: &str) -> String {
    let definitions = match target.resolve(&probe.parse().unwrap()) {
        Ok(definitions) => definitions,
        Err(error) => return error.to_string(),
    };
    let brief = |line: String| {
        let (head, place) = line.split_once(' ').unwrap();
        let place = if place.starts_with('/') { place.rsplit_once(':').unwrap().1 } else { place };
        format!("{} {} {place}", &head[..1], head.split_once('/').unwrap().1)
    };
    definitions
        .iter()
        .map(|definition| brief(definition.to_string()))
        .collect::<Vec<_>>()
        .join("; ")
}

#[track_caller]
fn check(target: &Target, cases: &[(&str, &str)]) {
    for (probe, expected) in cases {
        let found = resolve(target, probe);
        let is_error = !expected.starts_with("p ") && !expected.starts_with("r ");
        assert!(
            if is_error { found.contains(expected) } else { found == *expected },
            "{probe}: {found}"
        );
    }
}

fn program(machine: u16, flags: u32, symbols: &[Symbol]) -> Target {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, elf(machine, flags, symbols)).unwrap();
    Target::user(file.path(), &Options::default()).unwrap()
}

fn kernel(architecture: Architecture, return_offsets: bool, kallsyms: &str) -> Target {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kallsyms).unwrap();
    let mut options = Options::default();
    options.kallsyms = Some(file.path().into());
    options.architecture = Some(architecture);
    options.return_offsets = return_offsets;
    Target::kernel(&options).unwrap()
}

#[test]
fn elfv2_probes_the_local_entry_unless_an_offset_is_given() {
    let target = program(
        21,
        2,
        &[
            ("toc", FUNCTION, 3 << 5, TEXT),
            ("leaf", FUNCTION, 0, TEXT + 0x20),
            ("wide", FUNCTION, 4 << 5, TEXT + 0x40),
        ],
    );
    check(
        &target,
        &[
            ("toc", "p toc 0x208"),
            ("toc%return", "r toc__return 0x208"),
            ("toc+0", "p toc 0x200"),
            ("toc+12", "p toc 0x20c"),
            ("leaf", "p leaf 0x220"),
            ("wide", "p wide 0x250"),
            ("toc+2", "multiples of 4"),
            ("toc+32", "only 32 bytes"),
            ("tco", "did you mean toc?"),
        ],
    );
}

#[test]
fn elfv2_adjusts_a_kretprobe_only_where_the_kernel_takes_offsets() {
    let kallsyms = "1000 T _text\n1100 T vfs_read\n1200 T next\n";
    check(
        &kernel(Architecture::Powerpc64ElfV2, true, kallsyms),
        &[("vfs_read%return", "r vfs_read__return _text+264")],
    );
    check(
        &kernel(Architecture::Powerpc64ElfV2, false, kallsyms),
        &[("vfs_read%return", "r vfs_read__return vfs_read"), ("vfs_read", "p vfs_read _text+264")],
    );
}

#[test]
fn elfv1_follows_descriptors_ignores_dots_and_demotes_sys_aliases() {
    let target = program(
        21,
        1,
        &[
            ("SyS_demo", FUNCTION, 0, OPD),
            ("sys_demo", 0x22, 0, OPD),
            (".dotted", FUNCTION, 0, TEXT),
        ],
    );
    check(
        &target,
        &[
            ("SyS_demo", "p SyS_demo 0x240"),
            (".sys_demo", "p sys_demo 0x240"),
            ("*_demo", "p sys_demo 0x240"),
            ("dotted", "p dotted 0x200"),
            ("dot*", "p dotted 0x200"),
            (".dot*", "p dotted 0x200"),
        ],
    );
    let kallsyms = "1000 T _text\n1100 T .SyS_read\n1100 T .sys_read\n9000 D sys_read\n";
    check(
        &kernel(Architecture::Powerpc64ElfV1, true, kallsyms),
        &[("sys_read", "p sys_read _text+256"), ("*_read", "p sys_read _text+256")],
    );
}

#[test]
fn the_thumb_bit_and_mapping_symbols_are_not_code() {
    check(
        &program(40, 0, &[("thumb", FUNCTION, 0, TEXT + 1), ("$t", LABEL, 0, TEXT)]),
        &[("thumb", "p thumb 0x200"), ("\\$t", "no function")],
    );
    for machine in [183, 243] {
        let target = program(machine, 0, &[("$x", LABEL, 0, TEXT), ("start", LABEL, 0, TEXT)]);
        check(&target, &[("start", "p start 0x200"), ("\\$x", "no function")]);
    }
}

#[test]
fn sys_read_finds_the_wrapper() {
    use Architecture::{Arm, Arm64, Riscv64, S390x, X86_64};
    let kallsyms = "1000 T _text\r\n1010 T __ia32_sys_read\r\n1020 T __x64_sys_read\r\n1030 T __arm64_sys_read\r\n\
                    1040 T __s390x_sys_read\r\n1050 T __riscv_sys_read\r\n1060 T sys_read\r\n";
    for (architecture, offset) in [(X86_64, 32), (Arm64, 48), (S390x, 64), (Riscv64, 80), (Arm, 96)]
    {
        check(
            &kernel(architecture, true, kallsyms),
            &[("sys_read", &format!("p sys_read _text+{offset}"))],
        );
    }
}

#[test]
fn modules_and_hidden_addresses_are_probed_by_name() {
    let target = kernel(
        Architecture::X86_64,
        true,
        "0 T _text\n0 T __pfx_vfs_read\n0 T vfs_read\n0 T vfs_write\n0 t ext4_read\t[ext4]\n",
    );
    check(
        &target,
        &[
            ("*vfs_*", "p vfs_write vfs_write+0; p vfs_read vfs_read+0"),
            ("ext4_read+5", "p ext4_read ext4:ext4_read+5"),
        ],
    );
}

#[test]
fn a_bad_place_is_told_by_its_variant() {
    let kallsyms = "1000 T _text\n1100 T vfs_read\n1200 T next\n";
    let target = kernel(Architecture::Arm64, true, kallsyms);
    let refusal = |probe: &str| target.resolve(&probe.parse().unwrap()).unwrap_err();
    assert!(matches!(refusal("vfs_read+2"), Error::MisalignedOffset { alignment: 4, .. }));
    assert!(matches!(refusal("vfs_read+256"), Error::OffsetPastEnd { size: 256, .. }));
    assert!(matches!(refusal("vfs_read $retval"), Error::ResultBeforeReturn { .. }));
    assert!(matches!(refusal("vfs_read%return file"), Error::VariablesAtReturn { .. }));
    assert!(matches!(refusal("vfs_read+4%return"), Error::ReturnInsideFunction { .. }));
}

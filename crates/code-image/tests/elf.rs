//! ELF files from the real toolchain, whole and damaged.

use std::path::{Path, PathBuf};
use std::process::Command;

use code_image::{BuildId, Error, FileOffset, Image, LinkAddr, NameStyle, Root, SymbolTable};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

fn library(directory: &Path, flags: &[&str]) -> PathBuf {
    let path = directory.join("library.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/library.c");
    let mut cc = Command::new("cc");
    assert!(
        cc.args(["-shared", "-fPIC", source, "-o"])
            .arg(&path)
            .args(flags)
            .status()
            .unwrap()
            .success()
    );
    path
}

fn symbols(flags: &[&str]) -> SymbolTable {
    let directory = tempfile::tempdir().unwrap();
    let image = Image::open(&library(directory.path(), flags)).unwrap();
    image.symbols(None, NameStyle::Demangled).unwrap()
}

fn name_near<'a>(table: &'a SymbolTable, symbol: &str, offset: u64) -> Option<&'a str> {
    let address = LinkAddr(table.address_of(symbol.as_bytes()).unwrap().0 + offset);
    table.symbol_at(address).map(|symbol| str::from_utf8(symbol.name).unwrap())
}

#[test]
fn aliases_are_ranked() {
    for flags in [&[][..], &["-s"]] {
        let table = symbols(flags);
        assert_eq!(name_near(&table, "greet", 1), Some("__greet"));
        assert_eq!(name_near(&table, "__sum", 1), Some("sum_longer"));
    }
}

#[test]
fn sizes_are_respected_and_missing_ones_inferred() {
    let table = symbols(&[]);
    let names = [15, 16, 32, 48, 95, 96].map(|offset| name_near(&table, "outer", offset));
    let expected =
        [Some("outer"), Some("inner"), Some("outer"), None, Some("unsized"), Some("label")];
    assert_eq!(names, expected);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn stubs_are_where_objdump_shows_them() {
    for flags in [&[][..], &["-Wl,-z,now"], &["-fcf-protection", "-Wl,-z,ibtplt"]] {
        let directory = tempfile::tempdir().unwrap();
        let path = library(directory.path(), flags);
        let table = Image::open(&path).unwrap().symbols(None, NameStyle::Demangled).unwrap();
        let listing = Command::new("objdump").arg("-d").arg(&path).output().unwrap().stdout;
        let listing = String::from_utf8(listing).unwrap();
        let stubs: Vec<_> = listing
            .lines()
            .filter_map(|line| line.strip_suffix("@plt>:")?.split_once(" <"))
            .collect();
        assert_eq!(stubs.len(), 3, "{stubs:?}");
        for (address, name) in stubs {
            let address = LinkAddr(u64::from_str_radix(address, 16).unwrap());
            let name = if name.starts_with("*ABS*") {
                name_near(&table, "indirect", 0).unwrap()
            } else {
                name
            };
            let stub = table.symbol_at(address).unwrap();
            assert_eq!((stub.start, stub.name), (address, format!("{name}@plt").as_bytes()));
        }
    }
}

#[test]
fn build_ids_are_read_and_compared() {
    let directory = tempfile::tempdir().unwrap();
    let of = |flag| BuildId::of_file(&library(directory.path(), &[flag])).unwrap();
    assert_eq!(of("-Wl,--build-id=none"), None);
    let short = of("-Wl,--build-id=0x0a0b0c0d").unwrap();
    assert_eq!(short.to_string(), "0a0b0c0d");
    assert!(short.matches(&BuildId::new(&[10, 11, 12, 13, 0, 0]).unwrap()));
    assert!(!short.matches(&BuildId::new(&[10, 11, 12, 13, 0, 1]).unwrap()));

    let header = |kind: u32| [4, 4, kind].map(u32::to_ne_bytes).concat();
    let notes = [&header(3), &b"Xen\0abcd"[..], &header(3), b"GNU\0\x0a\x0b\x0c\x0d"].concat();
    assert_eq!(BuildId::from_notes(&notes), Some(short));
    assert_eq!(BuildId::from_notes(&notes[..notes.len() - 1]), None);
}

#[test]
fn other_files_are_refused() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("file");
    assert!(Image::open(&path).unwrap_err().is_not_found());
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    assert!(matches!(Image::open(&path), Err(Error::NotRegularFile)));
    assert!(matches!(code_image::read_regular_file(&path), Err(Error::NotRegularFile)));
    assert!(matches!(Image::from_bytes(Vec::new()), Err(Error::NotElf)));
    assert!(matches!(Image::from_bytes(b"\x7fELF\x02".to_vec()), Err(Error::Damaged(_))));
}

#[test]
fn damaged_files_give_an_error_or_a_consistent_table() {
    let directory = tempfile::tempdir().unwrap();
    let original =
        std::fs::read(library(directory.path(), &["-Wl,-z,noseparate-code,-z,norelro"])).unwrap();
    let value = prop_oneof![Just(0), Just(u64::MAX), 0..300u64, any::<u64>()];
    let edits = prop::collection::vec((0..original.len() / 8, 0..8usize, 1..=8usize, value), 1..24);
    // The machine decides how stubs are decoded: x86-64, i386, Arm, arm64, s390x, RISC-V, ppc64.
    let machine = prop::sample::select(&[62, 3, 40, 183, 22, 243, 21][..]);
    let config = ProptestConfig {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let result = TestRunner::new(config).run(
        &(edits, machine, any::<bool>()),
        |(edits, machine, is_object)| {
            let mut bytes = original.clone();
            (bytes[16], bytes[18]) = (if is_object { 1 } else { 3 }, machine);
            for (word, start, length, value) in edits {
                let field = bytes[8 * word..][start..8].iter_mut().take(length);
                field.zip(value.to_le_bytes()).for_each(|(byte, new)| *byte = new);
            }
            let Ok(image) = Image::from_bytes(bytes) else { return Ok(()) };
            Root::Host.debug_files(&image, Path::new("/library.so"));
            image.link_address(FileOffset(0x500)).and_then(|address| image.file_offset(address));
            let Ok(table) = image.symbols(None, NameStyle::Demangled) else { return Ok(()) };
            for symbol in table.iter().filter(|symbol| symbol.size > 0) {
                prop_assert_eq!(table.symbol_at(symbol.start), Some(symbol));
            }
            Ok(())
        },
    );
    result.unwrap();
}

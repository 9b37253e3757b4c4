//! Objects that clang builds, whole and damaged.

use std::fs;
use std::process::Command;

use bpf_metadata::{Btf, Error, from_loaded, from_object, kernel_build_id};
use harness::{Need, Scratch, needs};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const SOURCE: &str = r#"
#define SEC(name) __attribute__((section(name), used))
typedef unsigned char byte;
const char bpf_metadata_author[] = "Zoë \"Z\"";
const volatile byte bpf_metadata_padded[16] = "1.2";
const int bpf_metadata_number = 3;
const int bpf_metadata_zero = 0;
const char other[] = "not metadata";
char bpf_metadata_writable[] = "in .data";
static const char bpf_metadata_static[] SEC(".rodata") = "";
char id[] SEC("buildid") = "\1\2\3\4\5\6\7\0\1\2\3\4\5\6\7\0\1\2\0\0";
SEC("perf_event") int program(void *context) { return 1; }
"#;

fn compile(source: &str, flags: &[&str]) -> Vec<u8> {
    let scratch = Scratch::new();
    let (input, output) = (scratch.path("a.c"), scratch.path("a.o"));
    fs::write(&input, source).unwrap();
    let mut clang = Command::new("clang");
    clang.args(["-O2", "-c"]).args(flags).arg(input).arg("-o").arg(&output);
    assert!(clang.status().unwrap().success());
    fs::read(output).unwrap()
}

#[test]
fn strings_and_the_build_id_are_found_in_either_byte_order_with_or_without_types() {
    needs!(Need::Clang);
    let expected = [("author", "Zoë \"Z\""), ("padded", "1.2"), ("static", "")]
        .map(|(key, value)| (key.to_owned(), value.to_owned()));
    for target in ["--target=bpfel", "--target=bpfeb"] {
        for types in ["-g", "-g0"] {
            let object = compile(SOURCE, &[target, types]);
            assert_eq!(from_object(&object).unwrap(), expected, "{target} {types}");
            let id = [1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 0, 0];
            assert_eq!(kernel_build_id(&object).unwrap().unwrap(), id);
        }
    }
}

#[test]
fn types_tell_a_number_from_text_that_has_the_same_bytes() {
    needs!(Need::Clang);
    let source = "const int bpf_metadata_a = 'A'; const char bpf_metadata_b[2] = {'h', 'i'};";
    let object = compile(source, &["--target=bpfel", "-g"]);
    assert_eq!(from_object(&object).unwrap(), [("b".to_owned(), "hi".to_owned())]);
    assert_eq!(kernel_build_id(&object).unwrap(), None);
}

#[test]
fn other_files_and_short_build_ids_are_refused() {
    needs!(Need::Clang);
    assert!(matches!(from_object(b"#!/bin/sh\n"), Err(Error::Elf { .. })));
    assert!(matches!(from_object(&compile("int a;", &[])), Err(Error::NotBpf)));
    let short =
        compile(r#"char a[] __attribute__((section("buildid"))) = "ab";"#, &["--target=bpf"]);
    assert!(matches!(kernel_build_id(&short), Err(Error::BuildIdSize { size: 3 })));
}

#[test]
fn damage_never_causes_a_panic() {
    needs!(Need::Clang);
    let object = compile(SOURCE, &["--target=bpfel", "-g"]);
    let btf = object.windows(4).position(|bytes| bytes == [0x9f, 0xeb, 1, 0]).unwrap();
    let config = Config {
        cases: 4000,
        rng_seed: RngSeed::Fixed(84),
        failure_persistence: None,
        ..Config::default()
    };
    let changes = prop::collection::vec(any::<(Index, u8)>(), 1..24);
    let outcome = TestRunner::new(config).run(&changes, |changes| {
        let mut damaged = object.clone();
        for (place, byte) in changes {
            *place.get_mut(&mut damaged) = byte;
        }
        let _ = (from_object(&damaged), kernel_build_id(&damaged));
        if let Ok(types) = Btf::parse(&damaged[btf..]) {
            let _ = from_loaded(&types, &[b'a'; 12]);
            (0..40).for_each(|id| _ = (types.function_name(id), types.section_name(id)));
        }
        Ok(())
    });
    outcome.unwrap();
}

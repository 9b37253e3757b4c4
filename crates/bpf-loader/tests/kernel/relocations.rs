//! CO-RE and the kernel's symbols, against known answers and against libbpf.

use std::process::Command;

use bpf_loader::{Error, LoadOptions, Object};
use harness::{Need, Scratch, needs};
use object::{Object as _, ObjectSection};

use crate::fixture::{Fixture, iterate, needs_libbpf, words};

fn ours(bytes: &[u8]) -> Vec<u64> {
    let loaded = Object::from_bytes("test.o", bytes).unwrap().load(&LoadOptions::default());
    words(&iterate(&loaded.unwrap_or_else(|error| panic!("{error}")), "answer"))
}

fn libbpfs(bytes: &[u8]) -> Vec<u64> {
    let scratch = Scratch::new();
    scratch.write("test.o", bytes);
    let output = Command::new(harness::with_libbpf())
        .arg("iterate")
        .arg(scratch.path("test.o"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    words(&output.stdout)
}

/// Turns each `BPF_CORE_TYPE_EXISTS` into `BPF_CORE_TYPE_MATCHES`. One section has them all.
fn with_matches(mut bytes: Vec<u8>) -> Vec<u8> {
    let file = object::File::parse(&*bytes).unwrap();
    let start = file.section_by_name(".BTF.ext").unwrap().file_range().unwrap().0 as usize;
    let word = |at: usize| u32::from_ne_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
    let table = start + word(start + 4) + word(start + 24);
    let records = table + 12..table + word(start + 28);
    for record in bytes[records].chunks_mut(16).filter(|record| record[12..] == 8_u32.to_ne_bytes())
    {
        record[12..].copy_from_slice(&12_u32.to_ne_bytes());
    }
    bytes
}

#[test]
fn each_kind_of_relocation_is_answered_as_libbpf_answers_it() {
    needs_libbpf!();
    let exists = Fixture::new().bytes("relocations", &[]);
    let matches = with_matches(exists.clone());
    let second_letter = std::fs::read("/proc/thread-self/comm").unwrap()[1].into();
    let answers = ours(&exists);
    assert_eq!(answers[1..15], [second_letter, 1, 7, 0, 0, 0, 16, 1, 0, 0, 16, 0, 0, 3]);
    assert_eq!(answers[15..23], [0, 1, 1, 1, 1, 1, 1, 1]);
    assert_eq!(ours(&matches)[15..23], [0, 1, 0, 0, 0, 0, 1, 1]);
    // The first two are the process's own.
    for bytes in [exists, matches] {
        assert_eq!(ours(&bytes)[2..], libbpfs(&bytes)[2..]);
    }
}

#[test]
fn options_variables_and_functions_of_the_kernel_are_linked() {
    needs_libbpf!();
    needs!(Need::Linux(6, 3), Need::KernelConfiguration);
    let answers = ours(&Fixture::new().bytes("kernel_symbols", &[]));
    assert_eq!(answers[..6], [1, 1, 0, 0, 7, 1]);

    let ask = |script: &str| Scratch::new().shell(script).succeeds().stdout.trim().to_owned();
    let configuration = "{ cat /boot/config-$(uname -r) || zcat /proc/config.gz; } 2>/dev/null";
    assert_eq!(
        format!("CONFIG_HZ={}", answers[6]),
        ask(&format!("{configuration} | grep ^CONFIG_HZ="))
    );
    assert_eq!(format!("{:016x} T schedule", answers[7]), ask("grep ' schedule$' /proc/kallsyms"));
    assert_eq!(
        format!("{}.{}", answers[8] >> 16, answers[8] >> 8 & 0xff),
        ask("uname -r | cut -d. -f1,2")
    );
    let letter = ask(&format!("{configuration} | grep ^CONFIG_DEFAULT_HOSTNAME= | cut -c27"));
    assert_eq!(char::from(answers[9] as u8).to_string(), letter);
}

#[test]
fn an_option_that_the_kernel_lacks_is_refused_unless_it_is_given() {
    needs_libbpf!();
    let fixture = Fixture::new();
    let mut object = fixture.object("externs", &["-DNAME=CONFIG_NO_SUCH_OPTION"]);
    let error = object.load(&LoadOptions::default()).unwrap_err();
    assert!(
        matches!(&error, Error::KernelOption { option, .. } if option == "CONFIG_NO_SUCH_OPTION"),
        "{error}"
    );
    object.set_global("CONFIG_NO_SUCH_OPTION", true).unwrap();
    let attached = fixture.run(&object, &LoadOptions::default());
    assert_eq!(crate::fixture::globals(&attached), [crate::fixture::CALLS]);
}

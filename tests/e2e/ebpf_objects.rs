//! The eBPF objects that the project ships, and the step that compiles them.

use std::fs;

use harness::ebpf::{self, Options};
use harness::{Need, Scratch, needs, workspace_dir};

fn holds(bytes: &[u8], part: &[u8]) -> bool {
    bytes.windows(part.len()).any(|window| window == part)
}

#[test]
fn built_in_objects_are_as_new_as_their_sources_and_the_version() {
    for source in ebpf::BUILT_IN {
        let stamp = ebpf::source_stamp(source).unwrap();
        for object in ebpf::built_in_objects(source) {
            let bytes = fs::read(&object).unwrap();
            assert!(holds(&bytes, stamp.as_bytes()), "run `cargo xtask build-ebpf` for {object:?}");
            let here = workspace_dir().join(source);
            assert!(!holds(&bytes, here.as_os_str().as_encoded_bytes()), "{object:?} has a path");
        }
    }
}

#[test]
fn samples_carry_the_version_and_the_chosen_build_id() {
    needs!(Need::Clang);
    let scratch = Scratch::new();
    let version = scratch.perf_cli("version").succeeds().stdout;
    let version = format!("{}\0", version.split_whitespace().last().unwrap());
    let options = Options { build_id: Some((0..20).collect()), ..Options::default() };
    for name in ["stdout", "stdout_tracepoint", "stdout_uprobe", "by_argument"] {
        let source = format!("{}/{name}.c", ebpf::SAMPLES);
        let bytes = fs::read(ebpf::compile(source, &scratch.path(""), &options).unwrap()).unwrap();
        let elf = goblin::elf::Elf::parse(&bytes).unwrap();
        let section = |wanted| {
            let mut sections = elf.section_headers.iter();
            let found =
                sections.find(|section| elf.shdr_strtab.get_at(section.sh_name) == Some(wanted))?;
            Some(&bytes[found.file_range()?])
        };
        assert_eq!(section(".rodata"), Some(version.as_bytes()), "{name}");
        let id: Vec<u8> = (0..20).chain([0]).collect();
        assert_eq!(section("buildid"), name.starts_with("stdout").then_some(&id[..]), "{name}");
    }
}

#[test]
fn a_source_without_a_program_is_refused() {
    needs!(Need::Clang);
    let scratch = Scratch::new();
    scratch.write("plain.c", "int plain(void) { return 0; }");
    let error = ebpf::compile(scratch.path("plain.c"), &scratch.path(""), &Options::default());
    assert!(format!("{:#}", error.unwrap_err()).contains("it has no program"));
}

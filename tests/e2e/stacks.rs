//! `record --call-graph dwarf` and `script` show a known chain, however it was built and reached.

use harness::{Need, Scratch, compile, needs, workspace_dir};

const CHAIN: [&str; 4] = ["leaf", "inlined (inlined)", "middle", "outer"];
/// In an expected stack: one or more frames of a runtime library, whose names vary.
const RUNTIME: &str = "...";
const MAIN: [&str; 3] = ["main", RUNTIME, "_start"];

fn matches(frames: &[&str], expected: &[&str]) -> bool {
    match (frames, expected) {
        ([_, frames @ ..], [RUNTIME, rest @ ..]) => {
            matches(frames, rest) || matches(frames, expected)
        }
        ([frame, frames @ ..], [name, rest @ ..]) => frame == name && matches(frames, rest),
        _ => frames.is_empty() && expected.is_empty(),
    }
}

/// Of the samples in `leaf`, 99% must show [`CHAIN`] and then exactly `callers`.
#[track_caller]
fn check(scratch: &Scratch, command: &str, callers: &[&str]) {
    let record = "record --no-bpf-event -e cpu-clock:u -F 2000 --call-graph dwarf,16384 --";
    scratch.perf_cli(record).words(command).succeeds();
    let text = scratch.perf_cli("script -F ip,sym").succeeds().stdout.replace("rust_chain::", "");
    let stacks = text.split("\n\n").map(|sample| {
        let names = sample.lines().filter_map(|line| Some(line.trim().split_once(' ')?.1));
        // What is inlined into the innermost function depends on the instruction.
        names.skip_while(|name| name.ends_with("(inlined)")).collect::<Vec<_>>()
    });
    let expected = [&CHAIN, callers].concat();
    let (right, wrong): (Vec<_>, Vec<_>) = stacks
        .filter(|frames| frames.first() == Some(&"leaf"))
        .partition(|frames| matches(frames, &expected));
    assert!(
        right.len() >= 50 && right.len() >= 99 * wrong.len(),
        "{} stacks are right and {} wrong, such as {:?}",
        right.len(),
        wrong.len(),
        wrong.first()
    );
}

/// Builds `./chain` in place, since debug information may be left beside it.
fn build(compiler: &str, flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(workspace_dir().join("tests/workloads/chain.c"));
    let common = "-O2 -g -fomit-frame-pointer -pthread -Wall -Wextra chain.c -o chain";
    scratch.command(compiler).words(common).words(flags).succeeds();
    scratch
}

macro_rules! c_cases {
    ($($name:ident: $flags:expr, $arguments:expr, $callers:expr $(, $need:expr)?;)*) => {
        $(mod $name {
            use super::*;

            #[test]
            fn cc() {
                needs!(Need::PerfEvents, Need::CCompiler $(, $need)?);
                check(&build("cc", $flags), concat!("./chain ", $arguments), &$callers);
            }

            #[test]
            fn clang() {
                needs!(Need::PerfEvents, Need::Clang $(, $need)?);
                check(&build("clang", $flags), concat!("./chain ", $arguments), &$callers);
            }
        })*
    };
}

c_cases! {
    pie: "-fuse-ld=bfd -fPIE -pie", "", MAIN;
    not_pie: "-fuse-ld=bfd -no-pie", "", MAIN;
    statically_linked: "-fuse-ld=bfd -static", "", MAIN;
    lld_pie: "-fuse-ld=lld -fPIE -pie", "", MAIN, Need::Lld;
    lld_not_pie: "-fuse-ld=lld -no-pie", "", MAIN, Need::Lld;
    lld_statically_linked: "-fuse-ld=lld -static", "", MAIN, Need::Lld;
    dwarf_4: "-gdwarf-4", "", MAIN;
    split_dwarf: "-gsplit-dwarf", "", MAIN;
    compressed: "-gz", "", MAIN;
    forked_child: "", "fork", [&["child"][..], &MAIN].concat();
    signal_handler: "", "signal", [&["handler", RUNTIME][..], &MAIN].concat();
    deep: "", "deep 200", [&["recurse"; 200][..], &MAIN].concat();
    alloca_and_alignment: "", "alloca 1000", [&["realigned"][..], &MAIN].concat();
}

/// Only a static C library is sure to name its outermost frame.
#[test]
fn a_thread() {
    needs!(Need::PerfEvents, Need::CCompiler);
    check(&build("cc", ""), "./chain thread", &["thread", RUNTIME]);
    let scratch = build("cc", "-static");
    check(&scratch, "./chain thread", &["thread", "start_thread", RUNTIME]);
    let text = scratch.perf_cli("script -F ip,sym").succeeds().stdout;
    let mut samples = text.split_terminator("\n\n").filter(|sample| sample.contains(" leaf\n"));
    let is_outermost = |frame: &str| frame.contains("clone") || frame.contains("thread_start");
    assert!(samples.all(|sample| sample.lines().last().is_some_and(is_outermost)), "{text}");
}

#[test]
fn a_debug_link() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = build("cc", "");
    let split = "objcopy --only-keep-debug chain chain.debug
                 objcopy --strip-all --add-gnu-debuglink=chain.debug chain";
    scratch.shell(split).succeeds();
    check(&scratch, "./chain", &MAIN);
}

fn check_rust(flags: &str) {
    let scratch = Scratch::new();
    scratch.copy_in(compile("rustc", "rust_chain.rs", &format!("--edition=2024 -O -g {flags}")));
    check(&scratch, "./rust_chain", &MAIN);
}

/// On x86-64 that is lld.
#[test]
fn rust_with_its_default_linker() {
    needs!(Need::PerfEvents, Need::CCompiler);
    check_rust("");
}

#[test]
fn rust_with_gnu_ld() {
    needs!(Need::PerfEvents, Need::CCompiler);
    check_rust("-C link-arg=-fuse-ld=bfd");
}

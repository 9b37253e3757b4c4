//! Stacks that `script` unwinds from copies, against known chains and against perf's.

use std::fs;

use harness::{Need, Scratch, compile, needs, shared_dir};

/// The function names of each sample, innermost first.
fn stacks(script: &str) -> Vec<Vec<&str>> {
    let samples = script.split("\n\n").map(|sample| {
        let frames = sample.lines().filter(|line| line.starts_with('\t'));
        frames.filter_map(|frame| frame.split_whitespace().nth(1)).collect::<Vec<_>>()
    });
    samples.filter(|stack| !stack.is_empty()).collect()
}

fn check_awkward_frames(compiler: &str, flags: &str) {
    let scratch = Scratch::new();
    let program = compile(compiler, "awkward_frames.c", flags);
    scratch
        .perf_cli("record -e cpu-clock:u -F 4000 --call-graph dwarf,16384 --")
        .arg(program)
        .succeeds();
    let script = scratch.perf_cli("script -F ip,sym --no-inline").succeeds().stdout;
    let stacks = stacks(&script);
    // The loader runs before the handler, and `exit` after it.
    let is_working = |stack: &Vec<_>| ["small", "realigned"].contains(&stack[0]);
    let first = stacks.iter().position(is_working).unwrap();
    let working = &stacks[first..=stacks.iter().rposition(is_working).unwrap()];
    let is_whole = |stack: &[&str]| {
        let mut frames = stack.iter();
        ["handler", "interrupted", "main"].iter().all(|name| frames.any(|frame| frame == name))
            && stack.ends_with(&["_start"])
    };
    let cut: Vec<_> = working.iter().filter(|stack| !is_whole(stack)).collect();
    assert!(cut.len() * 100 <= working.len(), "{flags}: of {}: {cut:?}", working.len());
}

#[test]
fn awkward_frames_unwind_under_cc() {
    needs!(Need::PerfEvents, Need::CCompiler);
    check_awkward_frames("cc", "-O2 -fomit-frame-pointer");
    check_awkward_frames("cc", "-O2 -fomit-frame-pointer -static");
    check_awkward_frames("cc", "-O2 -fomit-frame-pointer -g -gz -fno-asynchronous-unwind-tables");
}

#[test]
fn awkward_frames_unwind_under_clang_and_lld() {
    needs!(Need::PerfEvents, Need::Clang, Need::Lld);
    check_awkward_frames("clang", "-O2 -fomit-frame-pointer -fuse-ld=lld");
    check_awkward_frames(
        "clang",
        "-O2 -fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables",
    );
}

#[test]
fn foreign_stacks_are_perfs_as_far_as_the_binaries_go() {
    needs!(Need::SharedFolder);
    for arch in ["arm64", "ppc64el", "s390x"] {
        let (scratch, folder) = (Scratch::new(), shared_dir().join("foreign").join(arch));
        fs::create_dir_all(scratch.path("root/tmp")).unwrap();
        std::os::unix::fs::symlink(folder.join("bin"), scratch.path("root/tmp/bin")).unwrap();
        let script = scratch.perf_cli("script --symfs root --no-inline -i");
        let ours = script.arg(folder.join("data/dwarf.data")).succeeds().stdout;
        let theirs = fs::read_to_string(folder.join("data/dwarf.script")).unwrap();
        let expected = frames_up_to_a_missing_file(&theirs);
        assert!(expected.iter().any(|frame| frame.contains(" main+")), "{arch}");
        assert_eq!(frames_up_to_a_missing_file(&ours), expected, "{arch}");
    }
}

/// The frames in the recorded programs, and the first frame outside them. Of an address, only the
/// offset in its page is kept, since perf 6.1 prints it relative to its file.
fn frames_up_to_a_missing_file(script: &str) -> Vec<String> {
    let mut kept = Vec::new();
    for sample in script.split("\n\n") {
        for frame in sample.lines().skip(1) {
            let words: Vec<_> = frame.split_whitespace().collect();
            let offset = u64::from_str_radix(words[0], 16).unwrap() & 0xfff;
            if !frame.contains("/tmp/bin/") {
                kept.push(format!("{offset:x}"));
                break;
            }
            kept.push(format!("{offset:x} {}", words[1]));
        }
    }
    kept
}

#[test]
fn cut_stacks_are_counted_by_their_reason() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let record = |flags: &str, size: u32| {
        let program = scratch.copy_in(compile("cc", "awkward_frames.c", flags));
        let words = format!("record -N -e cpu-clock:u -F 4000 --call-graph dwarf,{size} --");
        scratch.perf_cli(&words).arg(&program).succeeds();
        program
    };
    let commonest_reason = || {
        let log = scratch.perf_cli("script -v -F ip").succeeds().stderr;
        let counts = log.lines().filter_map(|line| {
            let (before, reason) = line.split_once("% of stacks are cut short: ")?;
            Some((before.rsplit(' ').next()?.parse::<u64>().ok()?, reason.to_owned()))
        });
        counts.max().unwrap_or_else(|| panic!("{log}")).1
    };

    record("-O2 -fomit-frame-pointer", 64);
    assert!(commonest_reason().contains("too small"));
    let program = record("-O2 -fomit-frame-pointer", 16384);
    fs::remove_file(program).unwrap();
    assert!(commonest_reason().contains("missing"));
    record("-O2 -fomit-frame-pointer -fno-asynchronous-unwind-tables", 16384);
    assert!(commonest_reason().contains("no unwind table"));
}

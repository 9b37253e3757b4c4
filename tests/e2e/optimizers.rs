//! The tools that turn a recording into a profile for a compiler or linker, with us as their perf.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use harness::{
    Arch, BranchRecording, Command, Need, PERF2BOLT, Peer, Scratch, compile, llvm_profgen, needs,
    perf_cli, workload,
};

/// A program at a fixed address, with the DWARF that AutoFDO can read.
const OLD_STYLE: &str = "-O2 -gdwarf-4 -no-pie";

/// The file `profile` that a tool writes, with `perf` first on its `$PATH`.
fn profile_with(perf: &Path, scratch: &Scratch, tool: Command) -> String {
    fs::create_dir(scratch.path("bin")).unwrap();
    symlink(perf, scratch.path("bin/perf")).unwrap();
    let path = format!("{}:{}", scratch.path("bin").display(), env::var("PATH").unwrap());
    tool.env("PATH", path).succeeds();
    let profile = String::from_utf8(scratch.read("profile")).unwrap();
    fs::remove_dir_all(scratch.path("bin")).unwrap();
    fs::remove_file(scratch.path("profile")).unwrap();
    profile
}

/// The profile that a tool writes with us, which must be the one that it writes with perf.
fn profile_of_both(scratch: &Scratch, tool: impl Fn() -> Command) -> String {
    let ours = profile_with(perf_cli(), scratch, tool());
    assert_eq!(ours, profile_with(Peer::Perf7.find().unwrap(), scratch, tool()));
    ours
}

fn perf2bolt(scratch: &Scratch, program: &Path) -> Command {
    scratch.command(PERF2BOLT).words("-p perf.data -o profile").arg(program)
}

fn profgen(scratch: &Scratch, program: &Path, input: &str) -> Command {
    let tool = scratch.command(llvm_profgen().unwrap()).arg(input);
    tool.words("--format=text --output=profile --binary").arg(program)
}

#[test]
fn stepped_branches_and_call_chains_are_the_programs() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let scratch = Scratch::new();
    let recording = BranchRecording { has_call_chains: true, ..BranchRecording::default() };
    recording.write(&workload("branchy.c"), &scratch.path("perf.data"));

    let branches = scratch.peer(Peer::Perf7, "script -G -F brstacksym").succeeds();
    assert_eq!(branches.stdout.lines().count() as u64, recording.samples);
    let calls_of_classify: Vec<_> =
        branches.stdout.split_whitespace().filter(|it| it.contains("/classify+0x0/")).collect();
    assert!(!calls_of_classify.is_empty());
    for branch in calls_of_classify {
        assert!(branch.starts_with("play_round+") && branch.contains("/CALL/"), "{branch}");
    }
    let chains = scratch.peer(Peer::Perf7, "report --stdio -g folded --no-branch-stack").succeeds();
    chains.assert_stdout_has(";main;play_round;classify;on_odd");
}

#[test]
fn bolt_and_llvm_profgen_make_the_same_of_branches_as_with_perf() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Need::Bolt, Need::LlvmProfgen, Peer::Perf7);
    for program in [workload("branchy.c"), compile("cc", "branchy.c", OLD_STYLE)] {
        let scratch = Scratch::new();
        BranchRecording::default().write(&program, &scratch.path("perf.data"));

        // A line has the function and offset of each end, the mispredictions, and the count.
        let edges = profile_of_both(&scratch, || perf2bolt(&scratch, &program));
        let is_call =
            |line: &str| line.starts_with("1 play_round ") && line.contains(" 1 classify 0 ");
        assert!(edges.lines().any(is_call), "{edges}");

        let lines =
            profile_of_both(&scratch, || profgen(&scratch, &program, "--perfdata=perf.data"));
        assert!(lines.contains("play_round:") && lines.contains(" on_odd:"), "{lines}");
    }
}

#[test]
fn bolt_makes_the_same_of_our_plain_samples_as_with_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Bolt, Peer::Perf7);
    let (scratch, program) = (Scratch::new(), workload("branchy.c"));
    scratch.perf_cli("record -e cpu-clock:u --").arg(&program).arg("200000").succeeds();
    let places = profile_of_both(&scratch, || perf2bolt(&scratch, &program).arg("-nl"));
    assert!(
        places.starts_with("no_lbr cpu-clock:u") && places.contains(" play_round "),
        "{places}"
    );
}

#[test]
fn llvm_profgen_finds_contexts_also_in_inlined_code() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Need::LlvmProfgen, Peer::Perf7);
    let (scratch, program) = (Scratch::new(), workload("branchy.c"));
    let recording = BranchRecording { has_call_chains: true, ..BranchRecording::default() };
    recording.write(&program, &scratch.path("perf.data"));

    let tool = profgen(&scratch, &program, "--perfdata=perf.data");
    let ours = profile_with(perf_cli(), &scratch, tool);
    assert!(ours.contains(" @ count_down]:") && ours.contains(" @ classify]:"), "{ours}");

    // perf needs a flag for that, which the tool does not give it.
    let text = scratch.peer(Peer::Perf7, "script --show-mmap-events -F ip,brstack --no-inline");
    scratch.write("text", text.succeeds().stdout);
    profgen(&scratch, &program, "--perfscript=text").succeeds();
    assert_eq!(ours.as_bytes(), scratch.read("profile"));
}

#[test]
fn autofdo_reads_our_recording() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::AutoFdo);
    for (linking, recording) in [("--build-id", ""), ("--build-id=none", "--no-buildid-mmap")] {
        let scratch = Scratch::new();
        let program = compile("cc", "branchy.c", &format!("{OLD_STYLE} -Wl,{linking}"));
        let record = scratch.perf_cli("record -e cpu-clock:u").words(recording);
        record.arg(&program).arg("200000").succeeds();
        let convert = "--use_lbr=false --profile=perf.data --gcov=profile --binary";
        scratch.command("create_gcov").words(convert).arg(&program).succeeds();
        let profile = scratch.command("dump_gcov").arg("profile").succeeds();
        profile.assert_stdout_has("play_round total:").assert_stdout_has(": count_down total:");
    }
}

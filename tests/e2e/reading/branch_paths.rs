//! `script -F brstackinsn` and its kin, on branches that are made up, as few machines record them.

#![cfg(target_arch = "x86_64")]

use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;

use harness::{Need, Peer, Scratch, needs};
use perfdata_format::{
    Attr, BranchSampleType, Capability, CpuMode, Event, Group, Metadata, Mmap, Record, RecordKind,
    SampleType, Writer,
};

use super::recorded;

const PROGRAM: &str = "
    .globl leaf, caller
    .type leaf, @function
    .type caller, @function
leaf:   lea 1(%rdi), %eax   # 0
        ret                 # 3
    .size leaf, . - leaf
caller: mov %ebx, %edi      # 4
        call leaf           # 6
        add %eax, %ebp      # 11
        jne caller          # 13
        ret                 # 15
        .fill 32, 1, 0x90
    .size caller, . - caller
";
const START: u64 = 0x40_1000;

/// From, to, and the word of flags and cycles.
type Branch = [u64; 3];
const CALL: Branch = [START + 6, START, 2 | 3 << 4];
const RETURN: Branch = [START + 3, START + 11, 1 | 5 << 4];
const LOOP: Branch = [START + 13, START + 4, 2 | 4 | 7 << 4];

/// A recording of `PROGRAM`. Each sample has its offset in that, and its branches, oldest first.
fn recording(samples: &[(u64, &[Branch])]) -> Scratch {
    let mut metadata = Metadata::default();
    metadata.events.push(event("cycles", 1, BranchSampleType::ANY));
    recording_of(metadata, samples, &[])
}

fn event(name: &str, id: u64, branches: BranchSampleType) -> Event {
    let mut attr = Attr::default();
    attr.sample_type =
        SampleType::IDENTIFIER | SampleType::IP | SampleType::TID | SampleType::BRANCH_STACK;
    (attr.sample_period, attr.branch_sample_type) = (1, branches);
    Event::new(name, attr, vec![id])
}

/// The same with any events. The samples are of the one with ID 1, and each ends with `counters`.
fn recording_of(mut metadata: Metadata, samples: &[(u64, &[Branch])], counters: &[u64]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("program.s", PROGRAM);
    let link = format!("cc -nostdlib -static -Wl,-e,caller,-Ttext={START:#x} program.s -o program");
    scratch.shell(&link).succeeds();

    metadata.features.arch = Some("x86_64".into());
    let mut writer = Writer::file(Cursor::new(Vec::new()), metadata).unwrap();

    let (mut mmap, path) = (Mmap::default(), scratch.path("program"));
    (mmap.cpu_mode, mmap.pid, mmap.tid) = (CpuMode::USER, 7, 7);
    (mmap.addr, mmap.len, mmap.pgoff) = (START, 0x1000, 0x1000);
    mmap.filename = path.as_os_str().as_bytes();
    writer.write_record(&Record::Mmap(mmap)).unwrap();
    for (offset, branches) in samples {
        let size = (40 + 24 * branches.len() + 8 * counters.len()) as u64;
        let header =
            u64::from(RecordKind::SAMPLE.0) | u64::from(CpuMode::USER.0) << 32 | size << 48;
        let fields = [header, 1, START + offset, 7 << 32 | 7, branches.len() as u64];
        let words = fields.iter().chain(branches.iter().rev().flatten()).chain(counters);
        let bytes: Vec<_> = words.flat_map(|word| word.to_le_bytes()).collect();
        writer.write_bytes(&bytes).unwrap();
    }
    scratch.write("perf.data", writer.finish().unwrap().into_inner());
    scratch
}

#[test]
fn the_path_to_a_sample_is_perfs() {
    needs!(Need::CCompiler, Peer::Perf7);
    let uncounted = [RETURN[0], RETURN[1], 0];
    let scratch = recording(&[
        (3, &[CALL, RETURN, LOOP, CALL]),
        (13, &[CALL, RETURN, LOOP]),
        (13, &[CALL, uncounted, LOOP, CALL, RETURN]),
        (11, &[]),
        (0, &[[0x900, 0x920, 2], [0x930, START + 4, 2], CALL]),
        (13, &[RETURN, LOOP, CALL]),
        (4, &[CALL, RETURN]),
    ]);
    for flags in [
        "-F ip,brstackinsn",
        "-F ip,sym,insn,brstackinsnlen",
        "-F tid,brstackinsn --max-blocks 2",
        "-D -F tid",
    ] {
        let command = format!("script {flags}");
        let perfs = scratch.peer(Peer::Perf7, &command).succeeds().stdout;
        assert_eq!(scratch.perf_cli(&command).succeeds().stdout, perfs, "{command}");
    }
}

#[test]
fn a_branch_inside_an_instruction_is_a_mismatch() {
    needs!(Need::CCompiler);
    let scratch = recording(&[(1, &[CALL, [START + 1, START + 11, 0]])]);
    let outcome = scratch.perf_cli("script -F brstackinsn").succeeds();
    outcome.assert_stdout_has("insn: 8d 47 01 \n\tmismatch of LBR data and executable\n");
}

#[test]
fn a_path_needs_branches() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u", "--millis 10");
    scratch.perf_cli("script -F brstackinsn").fails().assert_stderr_has("with -b");
}

#[test]
fn instructions_are_disassembled_as_they_were_written() {
    needs!(Need::CCompiler);
    let scratch = recording(&[(13, &[CALL, RETURN])]);
    let sampled = scratch.perf_cli("script -F ip,disasm").succeeds();
    assert_eq!(sampled.stdout.trim_start(), "40100d\t\tjne caller+0x0\n");

    let path = scratch.perf_cli("script -F brstackdisasm").succeeds().stdout;
    let instructions = path.lines().filter_map(|line| line.split('\t').nth(2)).map(str::trim_end);
    assert_eq!(
        Vec::from_iter(instructions),
        ["call leaf+0x0", "lea 1(%rdi), %eax", "ret", "add %eax, %ebp", "jne caller+0x0"]
    );
    assert!(path.contains("\t# MISPRED 5 cycles [8] 0.40 IPC\n"), "{path}");
}

#[test]
fn the_events_between_branches_are_perfs() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut metadata = Metadata::default();
    metadata.events = vec![
        event("branches", 1, BranchSampleType::ANY | BranchSampleType::COUNTERS),
        event("cache-misses", 2, BranchSampleType::empty()),
        event("branch-misses", 3, BranchSampleType::COUNTERS),
    ];
    let mut group = Group::default();
    (group.name, group.members) = ("{anon_group}".into(), 3);
    metadata.features.groups = Some(vec![group]);
    let capabilities = [("branch_counter_nr", "4"), ("branch_counter_width", "2")];
    let capabilities = capabilities.map(|(name, value)| {
        let mut capability = Capability::default();
        (capability.name, capability.value) = (name.into(), value.into());
        capability
    });
    metadata.features.cpu_capabilities = Some(capabilities.into());
    let scratch = recording_of(metadata, &[(6, &[LOOP, CALL, RETURN, LOOP])], &[11, 0, 4, 13]);

    for (flags, text) in
        [("-F ip,brstackinsn,brcntr", "br_cntr: AAA+BB "), ("-D -F tid", "counters")]
    {
        let command = format!("script {flags}");
        let perfs = scratch.peer(Peer::Perf7, &command).succeeds();
        assert_eq!(
            scratch.perf_cli(&command).succeeds().stdout,
            perfs.assert_stdout_has(text).stdout
        );
    }
    let uncounted = recording(&[(3, &[CALL])]);
    uncounted.perf_cli("script -F ip,brcntr").fails().assert_stderr_has("-j any,counter");
}

//! The events that are opened for a trace, its address filters, and what is refused.

use harness::{Command, Need, Peer, compile, needs};
use perfdata_format::{Attr, AttrFlags, Reader, RecordKind, SampleType};

use super::Tracer;

/// The trace's attribute, whether context switches are recorded, and the words of `AUXTRACE_INFO`.
fn settings(tracer: &Tracer, record: Command) -> (Attr, bool, Vec<u64>) {
    record.succeeds();
    let mut reader = Reader::open(tracer.machine.scratch.path("perf.data")).unwrap();
    let events = reader.metadata().events.clone();
    let switches = events.iter().any(|event| event.attr.flags.contains(AttrFlags::CONTEXT_SWITCH));
    loop {
        let block = reader.next_block().unwrap().expect("there is an AUXTRACE_INFO record");
        if let Some(info) = block.records().find(|it| it.kind() == RecordKind::AUXTRACE_INFO) {
            let words = info.bytes()[8..].as_chunks().0.iter().copied().map(u64::from_ne_bytes);
            return (events[0].attr.clone(), switches, words.collect());
        }
    }
}

#[test]
fn intel_pt_is_opened_and_described_as_perf_does_it() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::IntelVendor, Peer::Perf7);
    /// perf asks the real processor for the crystal's ratio.
    const CRYSTAL_RATIO: std::ops::Range<usize> = 13..15;
    /// perf watches the switches of whole CPUs where it may.
    const KIND_OF_SWITCHES: usize = 8;
    let tracer = Tracer::intel();
    let machine = &tracer.machine;
    let compare = |flags: &str| {
        let words = format!("record {flags} true");
        let [ours, theirs] = [machine.perf_cli(&words), machine.peer_on_intel(Peer::Perf7, &words)]
            .map(|record| {
                let (attr, switches, mut info) = settings(&tracer, record);
                info[KIND_OF_SWITCHES] = info[KIND_OF_SWITCHES].min(2);
                info.drain(CRYSTAL_RATIO);
                let fields = (attr.sample_type, attr.read_format, attr.flags, attr.aux_watermark);
                (machine.take_opened().pop(), fields, switches, info)
            });
        assert_eq!(ours, theirs, "{flags}");
    };
    compare("-e intel_pt//u");
    compare("-e intel_pt/cyc,cyc_thresh=2,mtc_period=9,noretcomp,branch=0/u -m,64");
    compare("-e intel_pt/config=0x2401/u -Se");
    compare("-e intel_pt//u --per-thread -T");
    machine.write(&tracer.file("caps/mtc_periods"), "5");
    compare("-e intel_pt//u");
    machine.write(&tracer.file("caps/mtc"), "0");
    compare("-e intel_pt//u");
}

#[test]
fn spe_samples_at_its_least_interval_unless_told_otherwise() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let tracer = Tracer::arm();
    for (flags, period, config) in [
        ("-e arm_spe//", 1024, 1),
        ("-e arm_spe/jitter/u -c 5000", 5000, 1 << 16 | 1),
        ("-e arm_spe_0/period=2048,pa_enable/ --per-thread", 2048, 2),
    ] {
        let record = tracer.machine.perf_cli(&format!("record {flags} true"));
        let (attr, switches, info) = settings(&tracer, record);
        let is_per_cpu = !flags.contains("--per-thread");
        assert_eq!((attr.sample_period, attr.config, switches), (period, config, is_per_cpu));
        assert_eq!(attr.sample_type.contains(SampleType::PHYS_ADDR), config & 2 != 0);
        assert_eq!(info, [4, 9, is_per_cpu.into()]);
    }
}

#[test]
fn address_filters_reach_the_kernel_as_perfs_do() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::IntelVendor, Peer::Perf7);
    let tracer = Tracer::intel();
    let machine = &tracer.machine;
    // Without PIE, a function's address is not its offset in the file.
    machine.scratch.copy_in(compile("cc", "hot.c", "-O1 -no-pie -pthread"));
    for filter in [
        "filter main @ hot",
        "start hot_leaf @ ./hot , stop main #1 @hot",
        "tracestop hot_leaf #g / 16 @ hot filter _start / main @ hot",
        "filter 0x1000/0x20@hot",
    ] {
        let words = "record -e intel_pt//u --filter";
        let [ours, theirs] = [machine.perf_cli(words), machine.peer_on_intel(Peer::Perf7, words)]
            .map(|record| {
                let (.., info) = settings(&tracer, record.args([filter, "true"]));
                let file = tracer.file("simulated/filter");
                let given = String::from_utf8(machine.scratch.read(&file)).unwrap();
                std::fs::remove_file(machine.scratch.path(file)).unwrap();
                (given, info[17..].to_vec())
            });
        assert_eq!(ours, theirs, "{filter}");
    }
}

#[test]
fn a_bad_address_filter_is_explained() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let machine = Tracer::intel().machine;
    machine.scratch.copy_in(compile("cc", "hot.c", "-O1 -no-pie -pthread"));
    for (flags, filter, reason) in [
        ("", "pid == 1", "write it like"),
        ("", "filter absent @ hot", "has no function absent"),
        ("", "filter main #2 @ hot", "to 'main #1'"),
        ("", "filter main @ absent", "cannot find absent"),
        ("", "filter 0x1000 @ hot", "its region is empty"),
        ("", "stop 1 stop 2 stop 3", "at most 2 filters"),
        ("-a", "filter * @ hot", "only in a process"),
    ] {
        let record = machine.perf_cli(&format!("record {flags} -e intel_pt//u --filter"));
        record.args([filter, "true"]).fails().assert_stderr_has(reason);
    }
}

#[test]
fn what_cannot_work_with_a_trace_is_refused_with_the_reason() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (intel, arm) = (Tracer::intel().machine, Tracer::arm().machine);
    for (machine, words, reason) in [
        (&intel, "record -e intel_pt//u -z", "only uncompressed"),
        (&intel, "record -e intel_pt//u --overwrite", "--snapshot keeps"),
        (&intel, "record -e intel_pt//u --switch-output", "series of files"),
        (&intel, "record -e intel_pt//u -k mono", "own clock"),
        (&intel, "record -e intel_pt//u -e task-clock --call-graph unwind", "rewrites"),
        (&intel, "record -e intel_pt//u -g", "writes no samples"),
        (&intel, "record -e intel_pt//u -d", "writes no samples"),
        (&intel, "record -e intel_pt//u -c 10", "every branch"),
        (&intel, "record -e intel_pt//u -u 0", "by user or process"),
        (&intel, "record -e intel_pt//u -e intel_pt//k", "give only one"),
        (&intel, "record -e {intel_pt//u,task-clock}", "in a group"),
        (&intel, "record -e intel_pt//u -m,1", "at least two pages"),
        (&intel, "record -e intel_pt//u -m,1 -S8K", "cannot be larger"),
        (&intel, "record -e intel_pt/mtc_period=2/u", "one of 0, 3, 6, 9"),
        (&intel, "record -e intel_pt/ptw/u", "lacks the term 'ptw'"),
        (&intel, "record -e task-clock -S", "--snapshot is for a hardware trace"),
        (&intel, "record -e task-clock -m 8,8", "-m is for a hardware trace"),
        (&intel, "top --stdio -e intel_pt//u", "for a live view"),
        (&intel, "stat -e intel_pt//u --filter stop", "counting takes none"),
        (&arm, "record -e arm_spe// -F 99", "give a period"),
        (&arm, "record -e arm_spe// --filter stop", "has no address filters"),
    ] {
        machine.perf_cli(&format!("{words} -- touch ran")).fails().assert_stderr_has(reason);
        assert!(!machine.scratch.path("ran").exists(), "{words}");
    }
}

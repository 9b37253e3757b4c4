//! `c2c report`, against known sharing and against perf.

use harness::memory::{
    AMD, ARM, Access, BLOCK_SIZE, INTEL, MAP_PRIVATE, MAP_SHARED, MemoryRecording, PID,
    false_sharing,
};
use harness::{Need, Peer, Scratch, needs, workload};
use perfdata_format::SampleType;

const HEAP: u64 = 0x7000_0000;

fn report(scratch: &Scratch, flags: &str) -> String {
    let outcome = scratch.perf_cli(&format!("c2c report {flags}")).succeeds();
    outcome.assert_quiet();
    outcome.stdout
}

/// The rows of the table of lines and those of the last table, with single spaces.
fn tables(text: &str) -> [Vec<String>; 2] {
    let (_, both) = text.split_once("Shared Data Cache Line Table").unwrap();
    let (lines, offsets) = both.split_once("Pareto").unwrap();
    [lines, offsets].map(|table| {
        let rows = table.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
        rows.filter(|row| row.starts_with(|first: char| first.is_ascii_digit())).collect()
    })
}

#[track_caller]
fn assert_as_perf(scratch: &Scratch, flags: &str) {
    let theirs =
        scratch.peer(Peer::Perf7, &format!("c2c report --stdio {flags}")).succeeds().stdout;
    let ours = report(scratch, &format!("--stdio {flags}"));
    for (ours, theirs) in ours.lines().zip(theirs.lines()) {
        assert_eq!(ours, theirs, "with `{flags}`");
    }
    assert_eq!(ours, theirs, "with `{flags}`");
}

#[test]
fn the_falsely_shared_line_is_found_with_each_fields_user() {
    needs!(Need::CCompiler);
    for (maker, first, second) in [
        (INTEL, "25.00% 0.00% 0.00%", "75.00% 0.00% 0.00%"),
        (AMD, "25.00% 0.00% 0.00%", "75.00% 0.00% 0.00%"),
        (ARM, "0.00% 0.00% 25.00%", "0.00% 0.00% 75.00%"),
    ] {
        let (scratch, counters) = false_sharing(&maker, SampleType::empty());
        let text = report(&scratch, "-NN");
        assert!(text.contains("Total records                     :        580\n"), "{text}");
        assert!(text.contains("Total Shared Cache Lines          :          1\n"), "{text}");
        let [lines, offsets] = tables(&text);
        assert_eq!((lines.len(), offsets.len()), (1, 3), "{text}");
        assert!(lines[0].starts_with(&format!("0 {counters:#x} 0 2 100.00% 80 40 40 ")), "{text}");
        for (row, start, latencies, end) in [
            (
                &offsets[1],
                format!("75.00% 25.00% {first} 0x0 "),
                " 300 80 0 ",
                "2 [.] count_received false_sharing false_sharing.c:13 0{1} 1{4}",
            ),
            (
                &offsets[2],
                format!("25.00% 75.00% {second} 0x8 "),
                " 200 80 0 ",
                "1 [.] count_sent false_sharing false_sharing.c:15 0{0}",
            ),
        ] {
            assert!(
                row.starts_with(&start) && row.contains(latencies) && row.ends_with(end),
                "{row}"
            );
        }
    }
}

#[test]
fn each_makers_report_is_perfs() {
    needs!(Need::CCompiler, Peer::Perf7);
    for maker in [INTEL, AMD, ARM] {
        let (scratch, _) = false_sharing(&maker, SampleType::empty());
        for flags in ["", "--stats", "-N -c pid,tid,iaddr", "-d rmt --show-all", "-d peer -NN"] {
            assert_as_perf(&scratch, flags);
        }
    }
}

/// Accesses of every kind, to a few lines, from code with and without names.
fn random_accesses(count: usize, more_fields: SampleType) -> Scratch {
    let mut random = fastrand::Rng::with_seed(7);
    let mut recording = MemoryRecording::new(&INTEL, more_fields);
    recording.start(PID, PID + 1, "a longer name");
    recording.map_page(PID, HEAP, MAP_PRIVATE, 0);
    let usual = recording.usual_access();
    let code = [usual.ip, usual.ip + 1, usual.caller, recording.address_of("receiver"), 0x999];
    for _ in 0..count {
        let operation = [1, 2, 2, 4][random.usize(..4)];
        // Half of the sources have no number of hops.
        let source = random.u64(..1 << 38) << 5 | random.u64(..2) << 44 | operation;
        let access = Access {
            source,
            address: [0, HEAP, HEAP, HEAP, 2 * HEAP][random.usize(..5)] + random.u64(..40) * 8,
            physical_address: random.u64(..4) * (BLOCK_SIZE / 2),
            ip: code[random.usize(..code.len())],
            caller: code[random.usize(1..3)],
            tid: PID + random.i32(0..2),
            cpu: random.u32(..8),
            latency: random.u64(..500),
            ..usual
        };
        recording.add(1, access);
    }
    recording.save()
}

#[test]
fn every_data_source_is_counted_and_ordered_as_in_perf() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = random_accesses(2000, SampleType::empty());
    for flags in [
        "",
        "-d lcl -N",
        "-d rmt -c dso,tid",
        "-d peer -N --full-symbols",
        "--double-cl --no-source --show-all -NN",
    ] {
        assert_as_perf(&scratch, flags);
    }
}

#[test]
fn any_number_of_threads_gives_the_same_text() {
    needs!(Need::CCompiler);
    let scratch = random_accesses(50_000, SampleType::CALLCHAIN);
    let alone = report(&scratch, "--jobs 1 -N");
    assert!(alone.contains("Total records                     :      50000\n"));
    assert!(alone == report(&scratch, "--jobs 4 -N"));
}

#[test]
fn recorded_stacks_are_shown_under_each_row() {
    needs!(Need::CCompiler, Peer::Perf7);
    let mut recording = MemoryRecording::new(&INTEL, SampleType::CALLCHAIN);
    let from_main = Access { source: INTEL.near_load, ..recording.usual_access() };
    recording.add(9, from_main);
    recording.add(1, Access { caller: recording.address_of("receiver") + 8, ..from_main });
    let scratch = recording.save();
    let text = report(&scratch, "");
    assert!(text.contains("|--90.00%--main\n") && text.contains(" --10.00%--receiver\n"), "{text}");
    for flags in ["", "-g", "-g none", "-g callee,count"] {
        assert_as_perf(&scratch, flags);
    }
    let pruned = report(&scratch, "-g 20");
    assert!(pruned.contains("--90.00%--main\n") && !pruned.contains("receiver"), "{pruned}");
    scratch.perf_cli("c2c report -g fractal").fails().assert_stderr_has("graph or none");
}

#[test]
fn processes_share_a_line_only_in_shared_memory() {
    needs!(Need::CCompiler);
    let mut recording = MemoryRecording::new(&INTEL, SampleType::empty());
    recording.start(200, 200, "client");
    let usual = Access { source: INTEL.near_load, ..recording.usual_access() };
    for (pid, shared, samples) in [(PID, HEAP, 1), (200, 2 * HEAP, 2)] {
        recording.map_page(pid, shared, MAP_SHARED, 77);
        recording.map_page(pid, 3 * HEAP, MAP_SHARED, pid as u64);
        recording.map_page(pid, 4 * HEAP, MAP_PRIVATE, 0);
        for (address, times) in [(shared, 100), (3 * HEAP, 20), (4 * HEAP, 5), (usual.address, 1)] {
            recording.add(samples * times, Access { address, pid, tid: pid, ..usual });
        }
    }
    let [lines, _] = tables(&report(&recording.save(), ""));
    let hitms: Vec<_> = lines.iter().map(|line| line.split(' ').nth(5).unwrap()).collect();
    assert_eq!(hitms, ["300", "40", "20", "10", "5", "2", "1"], "{lines:#?}");
}

#[test]
fn a_line_with_little_contention_is_listed_only_on_request() {
    needs!(Need::CCompiler);
    let mut recording = MemoryRecording::new(&INTEL, SampleType::empty());
    let usual = Access { source: INTEL.near_load, ..recording.usual_access() };
    for (samples, address) in [(1997, HEAP), (2, HEAP + 64), (1, HEAP + 128)] {
        recording.add(samples, Access { address, ..usual });
    }
    let scratch = recording.save();
    for (flags, lines) in [("", 2), ("--show-all", 3), ("--double-cl", 1)] {
        assert_eq!(tables(&report(&scratch, flags))[0].len(), lines, "{flags}");
    }
}

#[test]
fn a_threads_name_cannot_drive_the_terminal() {
    needs!(Need::CCompiler);
    let mut recording = MemoryRecording::new(&INTEL, SampleType::empty());
    recording.start(PID, PID + 1, "a\x1b[2Jb");
    recording.add(1, Access { source: INTEL.near_load, tid: PID + 1, ..recording.usual_access() });
    let text = report(&recording.save(), "-c tid");
    assert!(text.contains("[2Jb") && !text.contains('\x1b'), "{text:?}");
}

#[test]
fn a_recording_without_accesses_is_told_what_records_them() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let record = scratch.peer(Peer::Perf7, "record -e cpu-clock -o perf.data --");
    record.arg(workload("false_sharing.c")).succeeds();
    let theirs = scratch.peer(Peer::Perf7, "c2c report --stdio").succeeds();
    let ours = scratch.perf_cli("c2c report --stdio").succeeds();
    ours.assert_stderr_has("record with `perf-cli c2c record`");
    assert_eq!(ours.stdout, theirs.stdout);
}

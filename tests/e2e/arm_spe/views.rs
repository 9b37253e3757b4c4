//! `report`, `mem report` and `c2c report` on a trace of false sharing.

use harness::arm_spe::{L1_MISS, OTHER, Operation, PID, RETIRED, STORE, SpeRecording};
use harness::{Need, Peer, Scratch, needs};

use super::assert_as_perf;

/// Two threads share `counters` falsely and `step` harmlessly, in 340 accesses and 50 other
/// operations. Also gives the address of `counters`.
fn false_sharing() -> (Scratch, u64) {
    let mut recording = SpeRecording::of_cpus();
    let (counters, step) = (recording.address_of("counters"), recording.address_of("step"));
    let usual = recording.usual_load();
    let sender = Operation { address: Some(counters + 8), physical_address: Some(0x1008), ..usual };
    let receiver =
        Operation { ip: recording.address_of("count_received"), tid: Some(PID + 1), ..usual };
    for (cpu, thread, near, far, stores, others) in
        [(0, sender, 30, 10, 35, 30), (4, receiver, 10, 30, 25, 20)]
    {
        let missed = Operation { events: L1_MISS, ..thread };
        let counted = [
            (near, Operation { source: Some(9), latency: 81 + cpu, ..missed }),
            (far, Operation { source: Some(13), latency: 310 + cpu, ..missed }),
            (stores, Operation { kind: STORE, source: None, latency: 3, ..thread }),
            (100, Operation { address: Some(step), latency: 5 + cpu, ..thread }),
            (
                others,
                Operation {
                    kind: OTHER,
                    events: RETIRED,
                    latency: 1,
                    ip: thread.ip,
                    tid: thread.tid,
                    ..Operation::default()
                },
            ),
        ];
        let operations = counted.into_iter().flat_map(|(count, it)| std::iter::repeat_n(it, count));
        let times = (1 + u64::from(cpu)..).step_by(8);
        recording.add(
            cpu.into(),
            operations.zip(times).map(|(it, ticks)| Operation { ticks: Some(ticks), ..it }),
        );
    }
    (recording.save(), counters)
}

fn single_spaced(scratch: &Scratch, words: &str) -> String {
    let outcome = scratch.perf_cli(words).succeeds();
    outcome.assert_quiet();
    let lines =
        outcome.stdout.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    lines.map(|line| line + "\n").collect()
}

#[test]
fn c2c_finds_the_line_and_counts_each_access_once() {
    needs!(Need::CCompiler);
    let (scratch, counters) = false_sharing();
    let text = single_spaced(&scratch, "c2c report");
    for part in [
        "Total records : 340\n",
        "Total Shared Cache Lines : 1\n",
        &format!("\n0 {counters:#x} 0 "),
        " 100.00% 80 40 40 ",
        "[.] count_received false_sharing false_sharing.c:13 1\n",
        "[.] count_sent false_sharing false_sharing.c:15 0\n",
    ] {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
}

#[test]
fn a_trace_in_a_pipe_is_said_to_be_left_out() {
    needs!(Need::CCompiler);
    let (scratch, _) = false_sharing();
    let run = |words| scratch.perf_cli(words).stdin(scratch.read("perf.data")).succeeds();
    run("c2c report -i -").assert_stderr_has("name the file with -i");
    run("script -D -i -").assert_stdout_has("bytes, not decoded");
}

#[test]
fn mem_and_report_count_each_access_once_in_a_table() {
    needs!(Need::CCompiler);
    let (scratch, _) = false_sharing();
    let list = single_spaced(&scratch, "mem report -D");
    assert_eq!(list.lines().filter(|line| !line.starts_with('#')).count(), 340);
    let text = single_spaced(&scratch, "mem report --stdio --itrace=M -s symbol_daddr");
    for row in ["65 [.] counters+0x0\n", "75 [.] counters+0x8\n", "200 [.] step+0x0\n"] {
        assert!(text.contains(row), "{text}");
    }
    let text = single_spaced(&scratch, "report --stdio");
    for (count, event) in [(80, "l1d-miss"), (340, "memory"), (390, "instructions")] {
        assert!(text.contains(&format!("Samples: {count} of event '{event}'")), "{text}");
    }
}

#[test]
fn the_reports_are_perfs() {
    needs!(Need::CCompiler, Peer::Perf7);
    let (scratch, _) = false_sharing();
    for words in ["c2c report --stdio", "c2c report --stdio -NN -c tid,iaddr"] {
        assert_as_perf(&scratch, words);
    }
    for words in ["report --stdio", "report --stdio --itrace=Mi3i -n", "mem report --stdio"] {
        scratch.assert_same_table(words);
    }
}

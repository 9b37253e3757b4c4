//! `script -D`.

use harness::{HOT_TRACEPOINT, Need, Peer, needs};

use super::like_perf::check;
use super::recorded;

/// Names would bring in the differences that `script` has without the dump.
const DUMP: &str = "script -D -F tid,event";

#[test]
fn every_field_of_a_sample_is_dumped_as_perf_does() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    check("-e cpu-clock:u -g", &["script -D", "script -D --comms none", "report -D"]);
    check(
        "-e cpu-clock:u -F 200 --sample-cpu -d -W --transaction --code-page-size --intr-regs \
         --call-graph dwarf,64",
        &[DUMP],
    );
    check("-e {cpu-clock,page-faults}:Su --running-time", &[DUMP]);
}

#[test]
fn every_form_of_recording_is_dumped_as_perf_does() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for form in ["-z", "--threads", "-o -", "-z -o -"] {
        check(&format!("-e cpu-clock:u --switch-events {form}"), &[DUMP]);
    }
}

#[test]
fn tracepoints_are_dumped_as_perf_does() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    check(&format!("-e {HOT_TRACEPOINT},cpu-clock:u"), &[DUMP]);
}

#[test]
fn the_unsorted_dump_is_in_the_order_of_the_file() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u", "--fork --millis 30");
    let offsets = |command| -> Vec<u64> {
        let dump = scratch.perf_cli(command).succeeds().stdout;
        let starts = dump.lines().filter_map(|line| line.strip_prefix("0x")?.split_once('@'));
        starts.map(|(offset, _)| u64::from_str_radix(offset, 16).unwrap()).collect()
    };
    let mut all = offsets("script -D");
    assert!(all.len() > 10);
    all.sort_unstable();
    assert_eq!(offsets("script --dump-unsorted-raw-trace"), all);
}

#[test]
fn the_dump_is_the_same_for_any_number_of_jobs() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u -F 10000 -g", "--millis 200");
    let dump = |jobs| scratch.perf_cli(&format!("script -D --deltatime --jobs {jobs}")).succeeds();
    assert!(dump(1).stdout == dump(3).stdout);
}

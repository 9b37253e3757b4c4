//! A short run of what `cargo xtask mutate` does at length.

use harness::mutation::{Campaign, Family};
use harness::{perf_cli, target_dir, test_may_run};

fn survives(family: Family, cases: u64) {
    if !test_may_run(family.needs()) {
        return;
    }
    let findings = target_dir().join("mutate/findings");
    let campaign = Campaign { program: perf_cli(), seed: 0, findings: &findings };
    let tallies = campaign.run(family, 0..cases).unwrap();
    let findings: Vec<_> =
        tallies.iter().flat_map(|tally| &tally.findings).map(ToString::to_string).collect();
    assert!(findings.is_empty(), "{findings:#?}");
    // The damage must be noticed at times, and mild enough at others to get past the first check.
    assert!(tallies.iter().any(|tally| tally.warned + tally.refused > 0), "{tallies:#?}");
    assert!(tallies.iter().any(|tally| tally.warned + tally.accepted > 0), "{tallies:#?}");
}

#[test]
fn damaged_recordings_are_survived() {
    survives(Family::Recordings, 240);
}

#[test]
fn damaged_tracepoint_recordings_are_survived() {
    survives(Family::Tracepoints, 120);
}

#[test]
fn damaged_recordings_for_analyses_are_survived() {
    survives(Family::Analyses, 120);
}

#[test]
fn damaged_data_sets_are_survived() {
    survives(Family::DataSets, 120);
}

#[test]
fn damaged_programs_are_survived() {
    survives(Family::Code, 200);
}

#[test]
fn damaged_ebpf_objects_are_survived() {
    survives(Family::Objects, 200);
}

#[test]
fn damaged_text_is_survived() {
    survives(Family::Text, 200);
}

#[test]
fn damaged_instruction_traces_are_survived() {
    survives(Family::Traces, 100);
}

#[test]
fn damaged_scheduler_recordings_are_survived() {
    survives(Family::Scheduler, 50);
}

#[test]
fn damaged_recordings_of_memory_accesses_are_survived() {
    survives(Family::Accesses, 80);
}

#[test]
fn damaged_branch_stacks_are_survived() {
    survives(Family::Branches, 40);
}

#[test]
fn damaged_go_tables_are_survived() {
    survives(Family::Go, 40);
}

#[test]
fn damaged_descriptions_of_jit_code_are_survived() {
    survives(Family::Jit, 60);
}

#[test]
fn damaged_settings_and_event_tables_are_survived() {
    survives(Family::Settings, 80);
}

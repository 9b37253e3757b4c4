//! Each kind of bad input gives one message, with the cause and the next step.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use harness::{Need, Scratch, needs};

use super::recorded;

const READERS: [&str; 4] = ["script", "report --stdio", "evlist", "buildid-list"];

/// Where the records of a file start.
fn data_offset(file: &[u8]) -> usize {
    u64::from_ne_bytes(*file[40..].first_chunk().unwrap()) as usize
}

#[test]
fn what_is_not_a_recording_is_refused() {
    let scratch = Scratch::new();
    scratch.write("blank", "");
    scratch.write("notes", "some text that is longer than a header");
    scratch.write("stub", b"PERFILE2\x68\0\0\0\0\0\0\0");
    fs::create_dir(scratch.path("files")).unwrap();
    for (name, cause, next_step) in [
        ("absent", "No such file", "perf-cli record"),
        ("blank", "empty", "record again"),
        ("notes", "not a perf recording", "Name a file"),
        ("files", "folder", "Name a file"),
        ("stub", "damaged", "record again"),
    ] {
        for reader in READERS {
            let outcome = scratch.perf_cli(&format!("{reader} -i {name}")).fails();
            outcome.assert_stderr_has(name).assert_stderr_has(cause).assert_stderr_has(next_step);
            assert!(outcome.stdout.is_empty() && outcome.stderr.lines().count() == 1, "{outcome}");
        }
    }
}

#[test]
fn a_damaged_record_is_located() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("", "--millis 10");
    let mut file = scratch.read("perf.data");
    let start = data_offset(&file);
    file[start..start + 8].fill(0);
    scratch.write("perf.data", file);
    for reader in ["script", "report --stdio"] {
        let outcome = scratch.perf_cli(reader).fails();
        outcome.assert_stderr_has(&format!("byte {start}")).assert_stderr_has("record again");
    }
}

#[test]
fn a_cut_file_gives_its_first_samples_and_says_so() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("", "");
    let file = scratch.read("perf.data");
    scratch.write("half", &file[..data_offset(&file).midpoint(file.len())]);
    let whole = scratch.perf_cli("script -F time").succeeds().stdout;
    let half = scratch.perf_cli("script -F time -i half").succeeds();
    half.assert_stderr_has("cut short");
    assert!(
        !half.stdout.is_empty() && half.stdout.lines().all(|line| whole.contains(line)),
        "{half}"
    );
}

#[test]
fn an_unreadable_file_says_who_can_read_it() {
    let scratch = Scratch::new();
    scratch.write("perf.data", "");
    fs::set_permissions(scratch.path("perf.data"), Permissions::from_mode(0o000)).unwrap();
    let outcome = scratch.perf_cli_unprivileged("script").fails();
    outcome.assert_stderr_has("Permission denied").assert_stderr_has("the user who recorded it");
}

#[test]
fn what_we_lack_is_refused_by_name() {
    for (command, name) in [
        ("script --guestmount x", "--guestmount"),
        ("script -F metric", "metric"),
        ("report --gtk", "--gtk"),
        ("report --samples 3", "--samples"),
    ] {
        Scratch::new().perf_cli(command).fails().assert_stderr_has(name);
    }
}

#[test]
fn a_closed_pipe_ends_quietly() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("", "--millis 10");
    for reader in READERS {
        let closed = format!("exec 3> >(true); wait $!; $PERF_CLI {reader} >&3");
        let outcome = scratch.shell(&closed).succeeds();
        assert!(!outcome.stderr.contains("error") && !outcome.stderr.contains("pipe"), "{outcome}");
    }
}

#[test]
fn a_trace_in_a_pipe_is_mentioned_once() {
    needs!(Need::PerfEvents, Need::CCompiler);
    const AUXTRACE_INFO: u32 = 70;
    let scratch = Scratch::new();
    let mut pipe = scratch.perf_cli("record -o - true").succeeds().stdout_bytes;
    pipe.extend(
        [&AUXTRACE_INFO.to_ne_bytes()[..], &[0; 2], &16u16.to_ne_bytes(), &[0; 8]].concat(),
    );
    let outcome = scratch.perf_cli("script -i -").stdin(pipe.clone()).succeeds();
    assert_eq!(outcome.stderr.matches("hardware trace").count(), 1, "{outcome}");
    scratch.perf_cli("script --no-itrace -i -").stdin(pipe).succeeds().assert_quiet();
}

#[test]
fn a_record_that_leads_the_reader_astray_is_named_with_its_offset() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e cpu-clock:u true").succeeds();
    let dump = scratch.perf_cli("report -D").succeeds().stdout;
    let line = dump.lines().find(|line| line.contains("PERF_RECORD_MMAP2")).unwrap();
    let offset = line.split(' ').find(|word| word.starts_with("0x")).unwrap();
    let size_field = usize::from_str_radix(&offset[2..], 16).unwrap() + 6;
    let mut bytes = scratch.read("perf.data");
    bytes[size_field..][..2].copy_from_slice(&16_u16.to_ne_bytes());
    scratch.write("perf.data", bytes);
    let report = scratch.perf_cli("report --stdio").run();
    report.assert_stderr_has(&format!("a damaged MMAP2 (10) record is at offset {offset}: "));
}

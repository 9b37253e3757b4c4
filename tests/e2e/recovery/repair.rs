//! Cut files and saved pipes, and the care that `repair` takes of its input.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use harness::{HOT_TRACEPOINT, Need, Peer, Scratch, needs, workload};

use super::{FIELDS, assert_repairs_to, lines, salvaged};

#[test]
fn a_cut_file_gives_its_first_samples_to_perf_again() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let words = "record -g -e cpu-clock:u --no-bpf-event -o perf.data";
    for recorder in [None, Some(Peer::Perf6), Some(Peer::Perf7)] {
        let scratch = Scratch::new();
        let record = recorder.map_or(scratch.perf_cli(words), |peer| scratch.peer(peer, words));
        // Were it to move, the record of its name could be in a later buffer, and be cut off.
        record.words("taskset -c 0").arg(workload("hot.c")).succeeds();
        let whole = lines(&scratch.perf_cli(&format!("script {FIELDS}")).succeeds().stdout);
        let file = scratch.read("perf.data");
        let [start, size] =
            [40, 48].map(|at| u64::from_ne_bytes(*file[at..].first_chunk().unwrap()) as usize);

        scratch.write("half", &file[..start + size / 2 + 1]);
        let half = salvaged(&scratch, "half", "cut short");
        assert!(half.len() < whole.len() && half.iter().all(|sample| whole.contains(sample)));
        assert_repairs_to(&scratch, "half", &half);

        scratch.write("no-features", &file[..start + size + 20]);
        assert_eq!(salvaged(&scratch, "no-features", "cut short"), whole);
        assert_repairs_to(&scratch, "no-features", &whole);
    }
}

#[test]
fn a_saved_pipe_becomes_a_file_with_its_formats() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let words = format!("record -e {HOT_TRACEPOINT} --no-bpf-event -o -");
    for recorder in [None, Some(Peer::Perf7)] {
        let scratch = Scratch::new();
        let record = recorder.map_or(scratch.perf_cli(&words), |peer| scratch.peer(peer, &words));
        let pipe = record.arg(workload("hot.c")).words("--calls 200 --millis 1").succeeds();
        scratch.write("cut", &pipe.stdout_bytes[..pipe.stdout_bytes.len() - 2001]);
        let read = scratch.perf_cli(&format!("script -i cut {FIELDS}")).succeeds();
        assert_eq!(read.stderr.matches("cut short").count(), 1, "{read}");
        assert_repairs_to(&scratch, "cut", &lines(&read.stdout));
        scratch.peer(Peer::Perf6, "script -i repaired").reads().assert_stdout_has("policy: 0x");

        scratch.perf_cli("repair -i - -o streamed").stdin(scratch.read("cut")).succeeds();
        assert!(scratch.read("streamed") == scratch.read("repaired"));
    }
}

#[test]
fn the_input_is_never_altered() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("folder")).unwrap();
    scratch.perf_cli("record -o folder/data true").succeeds();
    let original = scratch.read("folder/data");
    fs::hard_link(scratch.path("folder/data"), scratch.path("out.old")).unwrap();
    symlink("folder/data", scratch.path("link")).unwrap();
    for arguments in [
        "-i out.old -o out.old",
        "-i out.old -o ./folder/../out.old",
        "-i folder/data -o out.old",
        "-i folder/data -o link",
        "-i link -o folder/data",
        "-i folder -o link",
        "-i folder -o folder/data.0",
        "-i - -o link < folder/data",
    ] {
        let outcome = scratch.shell(&format!("$PERF_CLI repair {arguments}")).fails();
        outcome.assert_stderr_has("would alter");
    }
    scratch.perf_cli("repair -i link -o -").fails().assert_stderr_has("regular file");

    scratch.write("out", "an earlier attempt");
    scratch.perf_cli("repair -i out.old -o out").succeeds();
    assert_eq!(fs::metadata(scratch.path("out")).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(["folder/data", "out.old", "link"].iter().all(|name| scratch.read(name) == original));
}

//! A program that copies its own code onto anonymous huge pages.

use harness::{Need, Peer, Scratch, compile, needs};

const RECORD: &str = "record --no-bpf-event -e cpu-clock:u";
const LIBRARY: &str = "-O1 -DLIBRARY -shared -fPIC -Wl,-Bsymbolic";

fn with_program(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(compile("cc", "moves_code.c", flags));
    scratch
}

fn add_library(scratch: &Scratch) {
    std::fs::copy(compile("cc", "moves_code.c", LIBRARY), scratch.path("libhot.so")).unwrap();
}

/// Records a workload from its start, and then another that is running already.
fn record_both_ways(scratch: &Scratch, flags: &str, mode: &str, check: impl Fn(&str)) {
    scratch.perf_cli(RECORD).words(flags).arg("./moves_code").words(mode).succeeds();
    check(&format!("{flags} {mode}"));

    let mut running = scratch.command("./moves_code").words(mode).arg("go").spawn();
    running.wait_for_line("ready");
    let attach = scratch.perf_cli(RECORD).words(flags).words(&format!("-p {}", running.pid()));
    // Ends the recording once the process has run for a fifth of a second more.
    let wait = format!(
        "ticks() {{ cut -d' ' -f14 /proc/{}/stat; }}
         end=$(($(ticks) + 20)); while [ $(ticks) -lt $end ]; do sleep 0.05; done",
        running.pid()
    );
    attach.words("-- sh -c").arg(wait).succeeds();
    check(&format!("{flags} {mode} -p"));
}

#[track_caller]
fn assert_hot_chain(scratch: &Scratch, case: &str) {
    let script = scratch.perf_cli("script -F ip,sym").succeeds().stdout;
    let samples: Vec<_> = script.split_terminator("\n\n").collect();
    let is_hot = |sample: &&&str| {
        let names = sample.lines().filter_map(|frame| frame.split_whitespace().nth(1));
        names.take(3).eq(["hot", "outer", "main"])
    };
    let hot = samples.iter().filter(is_hot).count();
    assert!(hot >= 20 && hot * 10 > samples.len() * 8, "{case}: {script}");
}

#[test]
fn it_keeps_its_names_and_stacks() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (flags, unwinding, mode) in [
        ("-O1", "--call-graph dwarf", "replace"),
        ("-O1 -no-pie", "--call-graph unwind", "replace"),
        ("-O1 -Wl,-z,noseparate-code", "--call-graph dwarf -d", "remap"),
    ] {
        let scratch = with_program(flags);
        record_both_ways(&scratch, unwinding, mode, |case| assert_hot_chain(&scratch, case));
    }
}

#[test]
fn so_does_a_library_that_it_is_linked_with() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    add_library(&scratch);
    scratch.write("main.c", include_str!("../workloads/moves_code.c"));
    scratch.command("cc").words("-O1 -DNO_HOT_CODE main.c ./libhot.so -o moves_code").succeeds();
    let check = |case: &str| assert_hot_chain(&scratch, case);
    record_both_ways(&scratch, "--call-graph dwarf", "replace", check);
}

#[test]
fn code_generated_where_a_library_was_does_not_get_its_names() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = with_program("-O1");
    add_library(&scratch);
    record_both_ways(&scratch, "", "jit ./libhot.so", |case| {
        let script = scratch.perf_cli("script -F ip,sym,dso").succeeds().stdout;
        assert!(script.matches("[unknown] (/tmp/perf-").count() >= 20, "{case}: {script}");
        assert!(!script.contains(" hot "), "{case}: {script}");
    });
}

#[test]
fn perf_finds_the_names_in_our_recording_of_a_running_one() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = with_program("-O1");
    record_both_ways(&scratch, "", "replace", |_| {});
    scratch.peer(Peer::Perf7, "script -F ip,sym").succeeds().assert_stdout_has(" hot\n");
}

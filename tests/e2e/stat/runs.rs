//! What happens around a run, the times that can be counted, and where the text goes.

use harness::{Need, Peer, Scratch, needs, workload};

use super::{count, shape};

#[test]
fn the_text_goes_to_an_inherited_descriptor_at_its_position() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let script =
        "{ echo before >&3; $PERF_CLI stat -x';' --log-fd 3 -e cs true; echo after >&3; } 3>log";
    scratch.shell(script).succeeds().assert_quiet();
    let log = String::from_utf8(scratch.read("log")).unwrap();
    assert!(
        matches!(log.lines().collect::<Vec<_>>()[..], ["before", line, "after"] if line.contains(";cs")),
        "{log}"
    );
    scratch
        .perf_cli("stat --log-fd 2 --field-separator , --event cs true")
        .succeeds()
        .assert_stderr_has(",cs");
    scratch.perf_cli("stat --log-fd 9 touch ran").fails().assert_stderr_has("9>FILE");
    assert!(!scratch.path("ran").exists());
    scratch.perf_cli("stat --quiet true").succeeds().assert_quiet();
}

#[test]
fn times_are_counted_in_nanoseconds_and_agree_with_the_clocks() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let stat = |flags: &str| {
        let words =
            format!("stat -x, {flags} -e duration_time,user_time,system_time,task-clock -- sh -c");
        scratch.perf_cli(&words).arg("./hot --millis 300; sleep 0.2").succeeds().stderr
    };
    for text in [
        stat(""),
        stat("-I 100000 --summary --no-csv-summary").lines().skip(4).collect::<Vec<_>>().join("\n"),
    ] {
        let value = |event| count(&text, event).parse::<f64>().unwrap();
        let on_cpu = (value("user_time") + value("system_time")) / 1e6;
        assert!((0.8..1.2).contains(&(on_cpu / value("task-clock"))), "{text}");
        assert!(
            value("duration_time") / 1e6 > on_cpu + 150.0 && text.contains(",ns,user_time"),
            "{text}"
        );
    }
    assert_eq!(count(&stat("-D -1"), "user_time"), "<not counted>");
    scratch
        .perf_cli("record -e duration_time true")
        .fails()
        .assert_stderr_has("counted, but not sampled");
}

#[test]
fn hooks_run_around_each_run_and_are_not_counted() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    let hooks = ["--pre", "./hot --millis 200 >/dev/null; echo pre", "--post", "echo post"];
    let outcome = scratch
        .perf_cli("stat -r 2 --sync -x, -e user_time")
        .args(hooks)
        .words("echo run")
        .succeeds();
    assert_eq!(outcome.stdout, "pre\nrun\npost\n".repeat(2));
    assert!(count(&outcome.stderr, "user_time").parse::<f64>().unwrap() < 100e6, "{outcome}");
    let stopped = scratch.perf_cli("stat --pre false echo run").fails();
    assert!(stopped.stdout.is_empty() && stopped.stderr.contains("--pre failed"), "{stopped}");
}

#[test]
fn tables_and_summaries_have_perfs_shapes() {
    needs!(Need::PerfEvents, Peer::Perf7);
    let scratch = Scratch::new();
    for flags in ["-r 3 --table", "-I 100000 --summary -x,", "-I 100000 --summary -j", "-B"] {
        let words = format!("stat {flags} -e page-faults sleep 0.01");
        let [ours, theirs] = [scratch.perf_cli(&words), scratch.peer(Peer::Perf7, &words)]
            .map(|stat| shape(&stat.succeeds().stderr).replace("(-", "(+").replace('#', ""));
        assert_eq!(ours, theirs, "{flags}");
    }
    let cleared =
        scratch.perf_cli("stat -I 10 --interval-count 2 --interval-clear -e cs sleep 5").succeeds();
    assert_eq!(cleared.stderr.matches("\x1b[H\x1b[2J#           time").count(), 2, "{cleared}");
}

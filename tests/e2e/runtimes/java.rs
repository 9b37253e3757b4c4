use std::ffi::OsStr;

use harness::{Need, Runtime, Scratch, needs};

use super::{RECORD, Sample, assert_split, check_attached, check_started, samples, source};

fn compiled(name: &str) -> Scratch {
    let scratch = Scratch::new();
    let flags = "-J-XX:TieredStopAtLevel=1 -Xlint:all -Werror -encoding UTF-8 --release 17 -d .";
    scratch.command("javac").words(flags).arg(source(name)).succeeds();
    scratch
}

/// The one stack is the same at every stage of its compilation.
fn check_marks(java: &OsStr) {
    let scratch = compiled("Marks.java");
    let record = "record -e syscalls:sys_enter_sched_yield -c 97 --call-graph unwind,8192";
    let flags = "-Dfile.encoding=UTF-8 -Dstdout.encoding=UTF-8 Marks";
    let printed = scratch.perf_cli(record).arg(java).words(flags).succeeds().stdout;
    let samples = samples(&scratch, "");
    let marks = Vec::from_iter(samples.iter().filter(|sample| sample.is_in("mark")));
    assert!(marks.len() > 2000, "{java:?}: {}", marks.len());
    for mark in marks {
        assert_eq!(
            mark.callers_of_mark(|frame| frame["file"].is_string() && frame["kind"] == "jit"),
            printed.trim(),
            "{java:?}"
        );
    }
}

fn check_replaced_code(java: &OsStr) {
    let scratch = compiled("Churn.java");
    let printed =
        scratch.perf_cli(RECORD).arg(java).words("-XX:+UseSerialGC Churn").succeeds().stdout;
    let samples = samples(&scratch, "");
    let mut named = 0;
    for line in printed.lines() {
        let [class, start, end] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let during = start.parse::<u64>().unwrap()..end.parse().unwrap();
        let during =
            samples.iter().filter(|sample| during.contains(&sample.0["time_ns"].as_u64().unwrap()));
        let names =
            Vec::from_iter(during.flat_map(Sample::names).filter(|name| name.starts_with("Brief")));
        let own = format!("{class}.spin");
        assert!(names.iter().all(|&name| name == own), "{java:?}: {class} ran as {names:?}");
        named += usize::from(!names.is_empty());
    }
    // A class that is gone before the recorder gets to its samples has no name.
    assert!(2 * named > printed.lines().count(), "{java:?}: only {named} have their names");
}

fn check(java: &OsStr) {
    let scratch = compiled("Split.java");
    check_started(&scratch, &[java, "Split".as_ref()]);
    let samples = samples(&scratch, "");
    let through_jni = |sample: &&Sample| {
        sample.is_in("deflate") && sample.is_in("natively") && sample.is_in("start_thread")
    };
    assert!(samples.iter().filter(through_jni).count() > 100);
    check_attached(&scratch, &[java, "Split".as_ref()]);
    check_marks(java);
    check_replaced_code(java);
}

#[test]
fn the_distributions_own() {
    needs!(Need::Tracepoints, Need::Jdk);
    check("java".as_ref());
}

#[test]
fn version_21() {
    needs!(Need::Tracepoints, Need::Jdk, Runtime::Jdk(21));
    check(Runtime::Jdk(21).program().as_ref());
}

#[test]
fn version_25() {
    needs!(Need::Tracepoints, Need::Jdk, Runtime::Jdk(25));
    check(Runtime::Jdk(25).program().as_ref());
}

#[test]
fn an_ordinary_user_needs_nothing_more() {
    needs!(Need::Root, Need::PerfEvents, Need::Jdk);
    let scratch = compiled("Split.java");
    // A heap that is touched first causes no page faults, whose time an ordinary user's samples would lack.
    let printed = scratch
        .perf_cli_unprivileged(RECORD)
        .words("java -Xms128m -Xmx128m -XX:+AlwaysPreTouch Split")
        .succeeds()
        .stdout;
    assert_split(&scratch, &printed, "unprivileged");
}

#[test]
fn other_methods_of_recording_are_sent_to_the_one_that_works() {
    needs!(Need::PerfEvents, Need::Jdk);
    let scratch = compiled("Split.java");
    scratch.perf_cli("record -e cpu-clock -F 99 java Split").succeeds();
    scratch
        .perf_cli("report --stdio")
        .succeeds()
        .assert_stderr_has("record with --call-graph unwind");
}

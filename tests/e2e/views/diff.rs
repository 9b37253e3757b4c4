//! `diff`.

use harness::{Need, Scratch, compile, needs};

use super::output;

/// Records `split.c`, built under another name with this suffix on `second`.
fn record(scratch: &Scratch, name: &str, suffix: &str, arguments: &str) {
    let program = compile(
        "cc",
        "split.c",
        &format!("-O2 -g -fno-optimize-sibling-calls -DSUFFIX=\"{suffix}\""),
    );
    std::fs::rename(scratch.copy_in(program), scratch.path(name)).unwrap();
    output(
        scratch,
        &format!("record -e cpu-clock:u --call-graph unwind -o {name}.data ./{name} {arguments}"),
    );
}

#[track_caller]
fn delta(table: &str, function: &str) -> f64 {
    let row = table.lines().find(|line| line.ends_with(&format!("] {function}")));
    let row = row.unwrap_or_else(|| panic!("no change of {function} in {table}"));
    row.split('%').nth(1).unwrap().trim().parse().unwrap()
}

#[test]
fn functions_are_matched_across_builds_and_a_rise_closes_the_gate() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, "old", ".part.0", "300 100");
    record(&scratch, "new", ".constprop.1", "300 900");
    let table = output(&scratch, "diff old.data new.data --flamegraph d.svg");
    assert!((30.0..70.0).contains(&delta(&table, "second")), "{table}");
    assert!((-70.0..-30.0).contains(&delta(&table, "first")), "{table}");
    assert_eq!(table.matches("second").count(), 1, "{table}");
    assert!(delta(&output(&scratch, "diff old.data new.data --absolute"), "second") > 100.0);
    assert!(delta(&output(&scratch, "diff old.data new.data --children"), "middle") > 30.0);

    let svg = String::from_utf8(scratch.read("d.svg")).unwrap();
    let is_red = |name: &str| {
        let (before, _) = svg.split_once(&format!("\"><title>{name} (")).unwrap();
        let colour = &before[before.len() - 6..];
        colour[..2] > colour[4..]
    };
    assert!(is_red("second") && !is_red("first"));

    let gate = |words: &str| scratch.perf_cli("diff").words(words).run();
    gate("old.data new.data --fail-above 10%").assert_status(1).assert_stderr_has("second rose by");
    gate("old.data new.data --fail-above 90").assert_status(0);
    gate("old.data old.data --fail-above 0").assert_status(0).assert_stdout_has("second  (noise)");
    gate("old.data new.data --fail-above nan").assert_status(2);
}

#[test]
fn different_events_are_not_compared() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = super::recorded("-e cpu-clock:u", "split.c");
    output(&scratch, "record -e page-faults:u -c 1 -- ls");
    scratch.perf_cli("diff").fails().assert_stderr_has("no samples of cpu-clock");
}

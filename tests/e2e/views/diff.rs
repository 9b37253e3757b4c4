//! `diff`.

use harness::{Arch, BranchRecording, Need, Peer, Scratch, compile, needs, workload};
use perfdata_format::{Lost, Record};

use super::made_up::MadeUp;
use super::{dump_lines, output};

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

#[test]
fn the_gate_fails_exactly_where_missing_samples_could_change_its_verdict() {
    const PASSES: (i32, bool) = (0, false);
    const FAILS: (i32, bool) = (1, false);
    const CANNOT_TELL: (i32, bool) = (1, true);
    let scratch = Scratch::new();
    let clock = |samples| MadeUp::clock().samples(samples, (1, 1));
    let faults = || MadeUp::faults().samples(10_000, (1, 1));
    let lost = |lost| Record::Lost(Lost { id: 0, lost });
    for (name, recording) in [
        ("whole", clock(10_000)),
        ("lost-little", clock(10_000).add(&lost(100))),
        ("lost-much", clock(10_000).add(&lost(2000))),
        ("lost-all", clock(10_000).add(&lost(u64::MAX))),
        ("doubled-and-lost", clock(20_000).add(&lost(2000))),
        ("halved-by-loss", clock(5000).add(&lost(5000))),
        ("throttled-little", clock(10_000).throttles(10)),
        ("throttled-much", clock(10_000).throttles(200)),
        ("faults", faults()),
        ("faults-throttled", faults().throttles(1)),
    ] {
        recording.save(&scratch, name);
    }
    scratch.shell("head -c 100000 whole >cut").succeeds();
    for (words, expected) in [
        ("whole whole", PASSES),
        ("whole lost-little", PASSES),
        ("whole lost-little --absolute", PASSES),
        ("whole lost-much", CANNOT_TELL),
        ("whole lost-much --absolute", CANNOT_TELL),
        ("whole lost-all", CANNOT_TELL),
        ("lost-much whole", CANNOT_TELL),
        // What the earlier one lacks can only have cost more.
        ("lost-much whole --absolute", PASSES),
        ("whole halved-by-loss --absolute", PASSES),
        ("halved-by-loss whole --absolute", CANNOT_TELL),
        ("whole doubled-and-lost --absolute", FAILS),
        ("whole throttled-little", PASSES),
        ("whole throttled-much", CANNOT_TELL),
        ("faults faults-throttled", CANNOT_TELL),
        ("whole cut", CANNOT_TELL),
        ("whole cut --absolute", CANNOT_TELL),
    ] {
        // Half of the samples could all be in a function that is new.
        let limit = if words.starts_with("whole halved") { 51 } else { 5 };
        let outcome = scratch.perf_cli(&format!("diff -q --fail-above {limit} {words}")).run();
        let verdict = (outcome.status.code().unwrap(), outcome.stderr.contains("cannot tell"));
        assert_eq!(verdict, expected, "{outcome}");
    }
    let outcome = scratch.perf_cli("diff --fail-above 5 whole lost-much").fails();
    outcome.assert_stderr_has("as lost-much has lost up to 2000 samples");
    // The header sums up no loss, as that of a killed recorder would not.
    assert_eq!(super::json(&output(&scratch, "report --json -i lost-much"))["lost_samples"], 2000);
}

#[test]
fn a_doubled_workload_whose_samples_were_lost_does_not_pass() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(harness::workload("hot.c"));
    output(&scratch, "record -e cpu-clock:u -o old ./hot --millis 200");
    let stall = "kill -STOP $PPID; ./hot --millis 380; kill -CONT $PPID; ./hot --millis 20";
    scratch.perf_cli("record -e cpu-clock:u -o new -m 1 sh -c").arg(stall).succeeds();
    let gate = scratch.perf_cli("diff old new --absolute --fail-above 50").run();
    gate.assert_status(1).assert_stderr_has("cannot tell").assert_stderr_has("new has lost");
}

#[test]
fn other_computations_keys_and_further_files_give_perfs_figures() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let program = harness::workload("split.c");
    for (name, millis) in [("a", "300 100"), ("b", "300 400"), ("c", "50 100")] {
        scratch
            .perf_cli("record -e cpu-clock:u -o")
            .arg(name)
            .arg(&program)
            .words(millis)
            .succeeds();
    }
    // The headings, and the rows of what every recording has.
    let rows = |text: &str| {
        let is_shared = |line: &&str| {
            ["Shared Object", "Symbol", " first", " second", " split"]
                .iter()
                .any(|end| line.trim_end().ends_with(end))
        };
        let lines = text.lines().map(|line| line.trim_end_matches("  (noise)")).filter(is_shared);
        let lines = lines.filter(|line| {
            !line.contains("[.]") || line.contains(" first") || line.contains(" second")
        });
        let mut rows =
            Vec::from_iter(lines.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
        rows.sort();
        rows
    };
    for flags in
        ["-c ratio", "-c wdiff:1,2", "-c delta -p", "-F", "-s dso -c ratio", "-s comm,sym", "-o 0"]
    {
        for files in ["a b", "a b c"] {
            let words = format!("diff {flags} {files}");
            let theirs = rows(&scratch.peer(Peer::Perf7, &words).succeeds().stdout);
            assert!(theirs.len() >= 2, "{words}: {theirs:?}");
            assert_eq!(rows(&output(&scratch, &words)), theirs, "{words}");
        }
    }
    let first_row = |flags: &str| {
        let table = output(&scratch, &format!("diff -q -b -t ; {flags} a b c"));
        table.lines().next().unwrap().rsplit(';').next().unwrap().to_owned()
    };
    assert_eq!(
        ["-c delta", "-c delta -o 0", "-c wdiff:-1,0"].map(first_row),
        ["[.] second", "[.] first", "[.] first"]
    );
    scratch.perf_cli("diff a a c --fail-above 10").fails().assert_stderr_has("points in c,");
    scratch.perf_cli("diff a b -o 2").fails().assert_stderr_has("from 0 to 1");
    scratch.perf_cli("diff a b -s pid").fails().assert_stderr_has("only comm, dso and symbol");
}

#[test]
fn shares_of_what_the_filters_keep_are_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    for (name, arguments) in [("perf.data.old", "100 100"), ("perf.data", "100 300")] {
        let record = scratch.perf_cli("record -e cpu-clock:u -o").arg(name);
        record.arg(workload("split.c")).words(arguments).succeeds();
    }
    let shares = |table: &str| {
        let row = table.lines().find(|line| line.contains(" split ")).unwrap();
        Vec::from_iter(row.split_whitespace().take(2).map(str::to_owned))
    };
    for whole in ["absolute", "relative"] {
        let command = format!("diff -S second --percentage {whole}");
        let ours = shares(&output(&scratch, &command));
        assert_eq!(ours, shares(&scratch.peer(Peer::Perf7, &command).succeeds().stdout));
        assert_eq!(ours[0] == "100.00%", whole == "relative");
    }

    let dump = |text: &str| text.split_once("# Event ").unwrap().0.to_owned();
    let perfs = dump(&scratch.peer(Peer::Perf7, "diff -D").succeeds().stdout);
    assert!(perfs.contains("@perf.data.old ") && perfs.contains("@perf.data "));
    assert_eq!(dump_lines(&dump(&output(&scratch, "diff -D"))), dump_lines(&perfs));
}

#[test]
fn the_changes_in_each_blocks_cycles_are_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let (scratch, program) = (Scratch::new(), compile("cc", "branchy.c", "-O2"));
    for (name, misprediction_cycles) in [("perf.data.old", 10), ("perf.data", 50)] {
        let recording = BranchRecording { misprediction_cycles, ..BranchRecording::default() };
        recording.write(&program, &scratch.path(name));
    }
    let ours = output(&scratch, "diff -c cycles");
    let perfs = scratch.peer(Peer::Perf7, "diff -c cycles").succeeds().stdout;
    // perf mixes the blocks that end at one branch, so only a function's first are compared.
    for function in ["classify", "on_odd", "compare"] {
        let first_block = |table: &str| {
            let row = table.lines().find(|row| row.contains(&format!("[{function}+0 -> ")));
            Vec::from_iter(row.unwrap().split_whitespace().map(str::to_owned))
        };
        let mut ours = first_block(&ours);
        let same_range = perfs.lines().filter(|row| row.contains(&ours[1..4].join(" ")));
        let mut perfs = first_block(&String::from_iter(same_range));
        // It also counts each stack's oldest branch, whose block has no known start.
        let [change, perfs_change] = [&mut ours, &mut perfs].map(|it| it.remove(4).parse::<i64>());
        let (change, perfs_change) = (change.unwrap(), perfs_change.unwrap());
        assert!(change.abs_diff(perfs_change) <= 2, "{change} and {perfs_change}");
        assert_eq!((ours, change > 0), (perfs, function == "classify"));
    }
    assert_eq!(ours, output(&scratch, "diff -c cycles --jobs 1"));

    // Only a block that follows a wrong guess has changed, and only that has a spread.
    let table = output(&scratch, "diff -c cycles --cycles-hist");
    let has_spread =
        |block: &str| table.lines().find(|row| row.contains(block)).unwrap().contains('±');
    assert!(has_spread("[classify+0 -> ") && !has_spread("[on_odd+0 -> "), "{table}");

    scratch.perf_cli("diff --cycles-hist").fails().assert_stderr_has("needs --compute cycles");
    output(&scratch, &format!("record -e cpu-clock:u {} 50000", program.display()));
    scratch.perf_cli("diff -c cycles").fails().assert_stderr_has("record with -b");
}

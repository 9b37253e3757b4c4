//! Data sets, queries' results and merged recordings as the input of views.

use std::collections::BTreeMap;

use harness::{Need, Runtime, Scratch, needs, workload};
use serde_json::{Value, json};

use super::{EXPORT, engines, files, query, record_hot};

type Stacks = BTreeMap<String, u64>;

#[track_caller]
fn folded(scratch: &Scratch, flags: &str) -> Stacks {
    let text = scratch.perf_cli("export --format folded").words(flags).succeeds().stdout;
    let stacks = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    stacks.map(|(stack, weight)| (stack.to_owned(), weight.parse().unwrap())).collect()
}

fn sum(mut one: Stacks, other: &Stacks) -> Stacks {
    other.iter().for_each(|(stack, weight)| *one.entry(stack.clone()).or_default() += weight);
    one
}

#[track_caller]
fn assert_views_agree(scratch: &Scratch, commands: &[&str]) {
    for command in commands {
        let [original, stored] = ["perf.data", "profiles"]
            .map(|input| scratch.perf_cli(command).args(["-i", input]).succeeds().stdout);
        assert!(!original.trim().is_empty(), "{command}");
        assert_eq!(stored, original, "{command}");
    }
}

#[test]
fn a_data_set_shows_what_its_recording_did() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::DataFrames);
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record --call-graph unwind --sample-cpu -d");
    record.words("-e task-clock,page-faults").arg(workload("hot.c")).arg("--thread").succeeds();
    scratch.perf_cli(EXPORT).words("--label version=1").succeeds();
    assert_views_agree(
        &scratch,
        &[
            "export --format folded -e task-clock",
            "export --format folded -e page-faults --no-inline",
            "export --format folded -e task-clock --time 20%-70%",
            "flamegraph -o - --title same --no-split-unnamed -e task-clock",
            "report -q -n --no-children -g none -s cpu,pid,tgid,dso",
            "report -q -n --no-children -g none -s srcfile",
            "report -q -n --no-children -g none --dsos hot -s comm,sym",
        ],
    );

    // Stored again, it has the same IDs and rows.
    scratch.shell("mv profiles first").succeeds();
    scratch.perf_cli(EXPORT).words("-i first --label copy=yes").succeeds();
    for (table, ignored) in [("samples", "date"), ("stacks", "date"), ("recordings", "labels")] {
        let rows =
            |folder| format!("SELECT * EXCLUDE ({ignored}) FROM '{folder}/{table}/*/*.parquet'");
        let (first, second) = (rows("first"), rows("profiles"));
        let differing =
            format!("({first} EXCEPT ALL {second}) UNION ALL ({second} EXCEPT ALL {first})");
        assert_eq!(
            query(&scratch, &format!("SELECT count(*) FROM ({differing})")),
            json!([[0]]),
            "{table}"
        );
    }
    let labels = query(&scratch, "SELECT labels FROM recordings");
    assert_eq!(labels, json!([[{ "copy": "yes", "version": "1" }]]));
}

#[test]
fn a_cut_stack_stays_cut() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    for (flags, cut) in [
        ("-g -e task-clock/max-stack=2/u", "[cut: depth limit]"),
        ("--call-graph dwarf,8 -e task-clock:u", "[cut: stack deeper than its copy]"),
    ] {
        scratch.shell("rm -rf profiles").succeeds();
        scratch.perf_cli("record").words(flags).arg(workload("hot.c")).succeeds();
        scratch.perf_cli(EXPORT).succeeds();
        let command = "flamegraph -o - --title same --no-split-unnamed";
        assert_views_agree(&scratch, &[command]);
        let picture = scratch.perf_cli(command).words("-i profiles").succeeds();
        picture.assert_stdout_has(cut).assert_stderr_has("of stacks");
    }
}

#[test]
fn fields_weights_and_waits_come_back() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(workload("system_calls.c"));
    let record = scratch.perf_cli("record -g -e raw_syscalls:*,sched:sched_process_exec");
    record.words("./system_calls strings").succeeds();
    scratch.perf_cli(EXPORT).succeeds();
    assert_views_agree(&scratch, &["export --format folded --weight-by id -e sys_enter"]);
    let [original, stored] = ["perf.data", "profiles"].map(|input| {
        let lines = scratch.perf_cli("export --format jsonl -i").arg(input).succeeds().stdout;
        let lines = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        // Other calls have arguments of 2⁶³ or more, which a data set holds as negative.
        let chosen =
            lines.filter(|line| line["fields"]["id"] == 499 || line["fields"]["id"].is_null());
        Vec::from_iter(chosen.map(|line| [line["comm"].clone(), line["fields"].clone()]))
    });
    assert_eq!((original.len(), &original), (3, &stored));
    let report = scratch.perf_cli("report -i profiles -g none").succeeds();
    report
        .assert_stdout_has("id=499 args={0x1,0x2,0x3,0x4,0x5,0x6}")
        .assert_stdout_has("id=499 ret=-38");

    scratch.perf_cli("export --format parquet -o weighed --weight-by id").succeeds();
    let flags = "-e sys_enter --weight-by id";
    assert_eq!(folded(&scratch, "-i weighed -e sys_enter"), folded(&scratch, flags));

    let record = scratch.perf_cli("record --off-cpu -e task-clock --call-graph unwind");
    record.arg(workload("waits.c")).arg("wall").succeeds();
    scratch.shell("rm -r profiles").succeeds();
    scratch.perf_cli(EXPORT).succeeds();
    assert_views_agree(&scratch, &["export --format folded --wall"]);
}

#[test]
fn recordings_are_merged_and_chosen_by_label_and_time() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let now = || scratch.command("date").words("-u +%FT%T.%NZ").succeeds().stdout.trim().to_owned();
    scratch.perf_cli("record -g -e task-clock:u -o a.data").arg(workload("hot.c")).succeeds();
    let between = now();
    scratch.perf_cli("record -g -e task-clock:uP -o b.data").arg(workload("chain.c")).succeeds();
    let (a, b) = (folded(&scratch, "-i a.data"), folded(&scratch, "-i b.data"));
    let both = sum(a.clone(), &b);
    for (input, labels) in [("a.data", "v=1 --label odd=a/b=c"), ("b.data", "v=2")] {
        scratch.perf_cli(EXPORT).args(["-i", input, "--label"]).words(labels).succeeds();
    }
    for (flags, expected) in [
        ("-i b.data -i a.data", &a),
        ("-i a.data --merge b.data", &both),
        ("-i a.data --merge b.data --merge profiles --merge a.data", &both),
        ("-i profiles", &both),
        ("-i profiles --where v=2", &b),
        ("-i profiles --where v=2 --where v=1", &both),
        ("-i profiles --where v=2 --where v=1 --where odd=a/b=c", &a),
        ("-i profiles --since 1h", &both),
        (&format!("-i profiles --since {between}"), &b),
        (&format!("-i a.data --merge b.data --until {between}"), &a),
    ] {
        assert_eq!(&folded(&scratch, flags), expected, "{flags}");
    }

    let diff = |words: &str| scratch.perf_cli("diff -q --children").words(words).succeeds().stdout;
    let expected = diff("a.data b.data");
    assert_eq!(diff("-i profiles --baseline-where v=1 --where v=2"), expected);
    assert_eq!(
        diff(&format!("-i profiles --baseline-until {between} --since {between}")),
        expected
    );

    let refuses = |words: &str, message: &str| {
        scratch.perf_cli(words).fails().assert_stderr_has(message);
    };
    refuses("report -i profiles --where v=3", "no recording has v=3; its values are 1, 2");
    refuses("report -i profiles --where w=1", "host, odd, pod, recording_id, unit, v");
    refuses("flamegraph -i profiles --until 1h", "no sample is from before");
    refuses("flamegraph -i profiles --since 1m --until 2m", "must be later");
    refuses("flamegraph -i profiles --since noon", "give a time such as");
    refuses("flamegraph -i a.data --merge c.data", "c.data: No such file");
    refuses("flamegraph -i a.data --merge b.data -o b.data", "would alter b.data");
    refuses("flamegraph --since 1h true", "name that with -i");
    refuses("report -i profiles --stats", "--stats needs one recording");
    refuses("report -i profiles --symfs .", "give --symfs to the export");
    refuses("script -i profiles", "only flamegraph, report, diff and export");
    refuses("diff -i profiles", "--baseline-where");
}

#[test]
fn a_querys_result_is_a_profile() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::DataFrames);
    let scratch = Scratch::new();
    record_hot(&scratch, "");
    scratch.perf_cli(EXPORT).succeeds();
    let expected = folded(&scratch, "-e task-clock");
    engines(&scratch).arg("totals").succeeds();
    assert_eq!(folded(&scratch, "-i polars.parquet -e task-clock"), expected);

    let result_of = |columns: &str| {
        let from = "FROM samples JOIN stacks USING (recording_id, stack_id)";
        let select = format!("SELECT {columns} {from} WHERE unit = 'nanoseconds' GROUP BY ALL");
        query(&scratch, &format!("COPY ({select}) TO 'result.parquet'"));
        scratch.perf_cli("export --format folded -i result.parquet")
    };
    let names = "[coalesce(f.function, '[' || parse_filename(f.library) || ']', '[unknown]') FOR f IN frames]";
    for columns in [
        "comm, frames, sum(period)".to_owned(),
        format!("comm, {names} AS frames, count(*) AS n, sum(period)::DECIMAL(30, 2) AS period"),
        format!(
            "comm, array_to_string(list_reverse({names}), ';') AS stack, sum(period) AS nanoseconds"
        ),
    ] {
        result_of(&columns).succeeds();
        assert_eq!(folded(&scratch, "-i result.parquet"), expected, "{columns}");
    }
    for (columns, message) in [
        ("comm, sum(period)", "result.parquet is no profile: it needs a column `frames`"),
        ("frames, comm", "it needs a column of weights"),
        ("frames, count(*) AS a, sum(period) AS b", "any of `a`, `b`"),
        ("frames, -sum(period) AS period", "`period` is negative"),
        ("comm AS frames, sum(period)", "`frames` should hold lists"),
    ] {
        result_of(columns).fails().assert_stderr_has(message);
    }
}

#[test]
fn a_damaged_or_newer_file_is_refused_by_name() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record_hot(&scratch, "");
    scratch.perf_cli(EXPORT).succeeds();
    let refuses = |name: &str, message: &str| {
        let outcome = scratch.perf_cli("flamegraph -i profiles").fails();
        outcome.assert_stderr_has(name).assert_stderr_has(message);
        assert!(!scratch.path("flamegraph.svg").exists());
    };
    for name in files(&scratch).iter().filter(|name| name.ends_with(".parquet")) {
        let sound = scratch.read(name);
        let mut flipped = sound.clone();
        flipped[100] ^= 1;
        let key = b"perf_cli.version\x18\x01";
        let version = sound.windows(key.len()).position(|bytes| bytes == key).unwrap() + key.len();
        let mut newer = sound.clone();
        newer[version] = b'2';
        for (bytes, message) in [
            (&flipped[..], "checksum"),
            (&sound[..sound.len() - 1], "is damaged"),
            (&[], "is damaged"),
            (&newer, "of version 2"),
        ] {
            scratch.write(name, bytes);
            refuses(name, message);
        }
        if !name.contains("samples") {
            std::fs::remove_file(scratch.path(name)).unwrap();
            refuses(name, "No such file");
        }
        scratch.write(name, sound);
    }
    scratch.write("profiles/_perf_cli.json", r#"{"version":2}"#);
    refuses("profiles", "of version 2");
}

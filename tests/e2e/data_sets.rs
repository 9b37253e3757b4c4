//! `export --format parquet`, as DuckDB, Polars and pyarrow read it.

mod fleet;
mod read_back;

use std::collections::BTreeSet;
use std::fs;

use harness::{HOT_CHAIN, Need, Outcome, Runtime, Scratch, Signal, needs, workload, workspace_dir};
use serde_json::{Value, json};

const EXPORT: &str = "export --format parquet -o profiles";

fn engines(scratch: &Scratch) -> harness::Command {
    let script = workspace_dir().join("tests/workloads/query.py");
    scratch.command(Runtime::DataFrames.program()).arg(script)
}

#[track_caller]
fn query(scratch: &Scratch, sql: &str) -> Value {
    serde_json::from_str(&engines(scratch).stdin(sql).succeeds().stdout).unwrap()
}

fn files(scratch: &Scratch) -> BTreeSet<String> {
    let found = scratch.command("find").words("profiles -type f").succeeds().stdout;
    found.lines().map(str::to_owned).collect()
}

fn record_hot(scratch: &Scratch, flags: &str) -> Outcome {
    let record = scratch.perf_cli("record -g -e task-clock:u,page-faults:u").words(flags);
    record.arg(workload("hot.c")).arg("--thread").succeeds()
}

#[test]
fn three_engines_agree_with_report_on_totals_and_functions() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::DataFrames);
    let scratch = Scratch::new();
    record_hot(&scratch, "");
    scratch.perf_cli(EXPORT).words("--label version=1.4").succeeds();

    let report =
        scratch.perf_cli("report --stdio --no-children -g none --show-total-period -s sym");
    let report = report.succeeds().stdout;
    let counts = report.lines().filter_map(|line| line.strip_prefix("# Event count (approx.): "));
    let counts = Vec::from_iter(counts.map(|count| count.parse::<u64>().unwrap()));
    let expected = json!({ "task-clock:u": counts[0], "page-faults:u": counts[1] });
    let totals: Value =
        serde_json::from_str(&engines(&scratch).arg("totals").succeeds().stdout).unwrap();
    assert_eq!(totals, json!([expected, expected]));
    let joined = "FROM samples JOIN stacks USING (recording_id, stack_id)";
    let by_unit =
        query(&scratch, &format!("SELECT unit, sum(period) {joined} GROUP BY 1 ORDER BY 1"));
    assert_eq!(by_unit, json!([["events", counts[1]], ["nanoseconds", counts[0]]]));

    let own = "list_filter(frames, lambda frame: NOT frame.inlined)";
    let hottest = format!(
        "SELECT {own}[1].function, sum(period), mode({own}[2].function), mode({own}[1].file) \
         {joined} WHERE unit = 'nanoseconds' GROUP BY 1 ORDER BY 2 DESC LIMIT 1"
    );
    let hottest = &query(&scratch, &hottest)[0];
    assert_eq!([&hottest[0], &hottest[2]], HOT_CHAIN[..2]);
    assert!(hottest[3].as_str().unwrap().ends_with("/hot.c"), "{hottest}");
    let row = report.lines().find(|row| row.ends_with(HOT_CHAIN[0])).unwrap();
    assert_eq!(row.split_whitespace().nth(1).unwrap(), hottest[1].to_string());

    let age = "SELECT epoch(now()) - epoch(max(timestamp)) BETWEEN 0 AND 600 FROM samples";
    assert_eq!(query(&scratch, age), json!([[true]]));
    let page = fs::read_to_string(workspace_dir().join("docs/datasets.md")).unwrap();
    let example = page.split("```sql\n").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(query(&scratch, example)[0][0], "1.4");
}

#[test]
fn fields_are_typed_and_odd_names_and_labels_stay_text() {
    needs!(Need::Tracepoints, Need::CCompiler, Runtime::DataFrames);
    let scratch = Scratch::new();
    scratch.copy_in(workload("system_calls.c"));
    let events = "raw_syscalls:*,sched:sched_process_exec,page-faults/period=1/";
    scratch.perf_cli("record -d -e").arg(events).words("./system_calls strings").succeeds();
    let labels = ["--label", "../a=b=/c", "--label", " k = 1", "--label", "k=2"];
    scratch.perf_cli(EXPORT).args(labels).succeeds();
    assert_eq!(files(&scratch).len(), 4);

    let labels =
        query(&scratch, "SELECT labels, samples = (SELECT count(*) FROM samples) FROM recordings");
    assert_eq!(labels, json!([[{ "../a": "b=/c", "k": "2" }, true]]));
    let unknown = "SELECT comm, array_fields['args'], fields['ret'] FROM samples \
                   WHERE fields['id'] = 499 ORDER BY time_ns";
    let comm = r#"\x1b[31m"odd""#;
    assert_eq!(
        query(&scratch, unknown),
        json!([[comm, [1, 2, 3, 4, 5, 6], null], [comm, null, -38]])
    );
    let program = "SELECT text_fields['filename'] FROM samples WHERE event LIKE 'sched%'";
    assert_eq!(query(&scratch, program), json!([["./system_calls"]]));

    let lines = scratch.perf_cli("export --format jsonl").succeeds().stdout;
    let lines =
        Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let unknown = Vec::from_iter(lines.iter().filter(|line| line["fields"]["id"] == 499));
    assert_eq!(unknown[0]["fields"]["args"], json!([1, 2, 3, 4, 5, 6]));
    assert_eq!(unknown[1]["fields"]["ret"], -38);
    let faults = lines.iter().filter(|line| line["event"].as_str().unwrap().starts_with("page"));
    let addresses = Vec::from_iter(faults.map(|fault| [&fault["data_address"]]));
    let stored = "SELECT printf('0x%x', address) FROM samples WHERE event LIKE 'page%'";
    assert_eq!(query(&scratch, stored), json!(addresses));
    assert!(addresses.len() > 20 && !addresses.contains(&[&json!("0x0")]));
}

#[test]
fn writers_share_a_folder_and_each_recording_is_added_once() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::DataFrames);
    let scratch = Scratch::new();
    record_hot(&scratch, "-o a.data");
    record_hot(&scratch, "-z -o b.data");
    scratch.perf_cli("archive -i a.data -o a.tar.zst").succeeds();
    let inputs = ["a.data", "b.data", "a.tar.zst", "b.data", "a.data"];
    let writers = inputs.map(|input| scratch.perf_cli(EXPORT).arg("-i").arg(input).spawn());
    let said = writers.map(|writer| writer.wait().assert_status(0).stderr.clone());
    assert_eq!(
        said.iter().filter(|said| said.contains("nothing was added")).count(),
        3,
        "{said:?}"
    );
    let before = files(&scratch);
    assert_eq!(before.len(), 7, "{before:?}");
    let again =
        scratch.perf_cli(EXPORT).words("-i a.data --time 50%-100% --label k=new").succeeds();
    assert_eq!(files(&scratch), before);

    // Two runs of one program have most of their time in stacks that they share.
    let shared = "SELECT sum(period) FILTER (stack_id IN (SELECT stack_id FROM stacks GROUP BY 1 \
                  HAVING count(*) = 2)) > sum(period) / 2 FROM samples WHERE unit = 'nanoseconds'";
    assert_eq!(query(&scratch, shared), json!([[true]]));
    let once = "SELECT count(*) = (SELECT sum(samples) FROM recordings) FROM samples \
                JOIN stacks USING (recording_id, stack_id)";
    assert_eq!(query(&scratch, once), json!([[true]]));

    let name = again.stderr.split_whitespace().last().unwrap();
    scratch.command("find").words("profiles -name").args([name, "-delete"]).succeeds();
    scratch.perf_cli(EXPORT).words("-i a.data --label k=new").succeeds();
    assert_eq!(query(&scratch, "SELECT max(labels['k']) FROM recordings"), json!([["new"]]));
}

#[test]
fn the_files_are_the_same_for_any_number_of_jobs() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record_hot(&scratch, "");
    for jobs in ["1", "5"] {
        scratch.perf_cli("export --format parquet --jobs").args([jobs, "-o", jobs]).succeeds();
    }
    scratch.shell("diff -r 1/samples 5/samples; diff -r 1/stacks 5/stacks").succeeds();
}

#[test]
fn a_killed_or_refused_writer_leaves_nothing() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.write("pipe.data", record_hot(&scratch, "-o -").stdout_bytes);
    // The input stays open, so the files are begun and never finished.
    let script = r#"mkfifo in; exec 3<>in; cat pipe.data >&3 & exec "$PERF_CLI" "$@" -i - <in"#;
    let writer = scratch.shell(script).words(EXPORT).spawn();
    scratch.shell("until [ -d profiles/stacks ]; do sleep 0.01; done").succeeds();
    writer.signal(Signal::SIGKILL);
    writer.wait();
    let only_the_version = BTreeSet::from(["profiles/_perf_cli.json".to_owned()]);
    assert_eq!(files(&scratch), only_the_version);

    let refuses = |words: &str, message: &str| {
        scratch.perf_cli("export -i pipe.data").words(words).fails().assert_stderr_has(message);
    };
    refuses("--format parquet", "name one with -o");
    refuses("--format parquet -o pipe.data", "cannot write pipe.data");
    refuses("--format parquet -o profiles --comms none", "nothing was written");
    refuses("--format parquet -o profiles --label version", "as in service=api");
    refuses("--format parquet -o profiles --wall", "leave out --wall");
    refuses("--format folded --label a=b", "only --format parquet");
    let too_small = r#"ulimit -f 1; trap '' XFSZ; exec "$PERF_CLI" "$@" -q -i pipe.data 2>&1"#;
    let said = scratch.shell(&format!("({too_small}) | cat")).words(EXPORT).fails().stdout;
    assert!(said.contains("cannot write") && said.contains("File too large"), "{said}");
    assert_eq!(files(&scratch), only_the_version);
    for (stated, message) in
        [(r#"{"version":2}"#, "of version 2"), ("{", "_perf_cli.json is damaged")]
    {
        scratch.write("profiles/_perf_cli.json", stated);
        refuses("--format parquet -o profiles", message);
    }
}

/// Data sets that are already stored have these, and a later export must agree with them.
#[test]
fn the_ids_of_a_released_recording_never_change() {
    needs!(Runtime::DataFrames);
    let scratch = Scratch::new();
    let archive = workspace_dir().join("tests/fixtures/0.1.0/archive.tar.zst");
    scratch.perf_cli(EXPORT).args(["-f", "-i"]).arg(archive).succeeds();
    let ids = query(&scratch, "SELECT min(recording_id), min(stack_id) FROM stacks");
    assert_eq!(ids, json!([["a2214d793912d3b1480c3c0d7f7458f1", -3248681306741504345_i64]]));
}

//! The views that add samples up: `flamegraph`, `report`, `top`, `annotate`, `diff` and `export`.

mod annotate;
mod batches;
mod branches;
mod browser;
mod diff;
mod export;
mod flame_view;
mod flamegraph;
mod long_names;
mod made_up;
mod notes;
mod own_files;
mod pictures;
mod report;
mod report_filters;
mod report_layouts;
mod reused_numbers;

use std::collections::BTreeMap;

use harness::{Need, Scratch, needs, workload};
use serde_json::Value;

/// The names in `odd_names.c`, as text.
const ODD_NAMES: [&str; 5] = ["<b>&a;\"x", "a 12 b", "[net 0]", r"bad\xff\xfe", r"esc\x1b[2J"];

/// A folder whose `perf.data` is our recording of a workload.
#[track_caller]
fn recorded(flags: &str, file: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.perf_cli(&format!("record {flags} --")).arg(workload(file)).succeeds();
    scratch
}

#[track_caller]
fn split_with_stacks() -> Scratch {
    recorded("-e cpu-clock:u --call-graph unwind", "split.c")
}

#[track_caller]
fn output(scratch: &Scratch, words: &str) -> String {
    scratch.perf_cli(words).succeeds().stdout
}

/// The lines of a raw dump, less those in which perf calls the vDSO by a temporary file's name.
fn dump_lines(dump: &str) -> Vec<&str> {
    dump.lines().filter(|line| !(line.contains(" dso: ") && line.contains("vdso"))).collect()
}

#[track_caller]
fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn folded(text: &str) -> BTreeMap<&str, u64> {
    let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
    lines.map(|(stack, weight)| (stack, weight.parse().unwrap())).collect()
}

/// The word that follows `mark`.
#[track_caller]
fn after<'t>(text: &'t str, mark: &str) -> &'t str {
    let (_, rest) = text.split_once(mark).unwrap_or_else(|| panic!("no {mark} in {text}"));
    rest.split([' ', '"', '\n']).next().unwrap()
}

#[track_caller]
fn pprof(scratch: &Scratch, words: &str) -> String {
    scratch.command("go").words("tool pprof").words(words).succeeds().assert_quiet().stdout.clone()
}

#[test]
fn every_view_has_the_same_total_weight() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Go);
    // Periods of page faults differ from sample to sample.
    for flags in
        ["-e cpu-clock:u --call-graph unwind", "-e page-faults:u -F 2000 -g", "-e cpu-clock:u"]
    {
        let scratch = recorded(flags, "odd_names.c");
        for filter in ["", "--time 0%-50%"] {
            let view = |words: &str| output(&scratch, &format!("{words} {filter}"));
            let number = |text: &str| text.trim().trim_end_matches("ns").parse::<u64>().unwrap();
            let sum = |values: &mut dyn Iterator<Item = &Value>| {
                values.map(|value| value.as_u64().unwrap()).sum()
            };
            let expected: u64 = view("script -F period").lines().map(number).sum();
            assert!(expected > 0, "record {flags}, read {filter}");

            view("export --format pprof -o p.pb.gz");
            let report = json(&view("report --json"));
            let firefox = json(&view("export --format firefox"));
            let lines: Vec<_> = view("export --format jsonl").lines().map(json).collect();
            let totals: [u64; 8] = [
                number(after(&view("report --stdio"), "(approx.): ")),
                sum(&mut list(&report["events"][0]["rows"])
                    .iter()
                    .map(|row| &row["self"]["period"])),
                number(after(&view("flamegraph -o -"), "data-total=\"")),
                folded(&view("export --format folded")).values().sum(),
                number(after(
                    &pprof(&scratch, "-top -nodefraction=0 -unit=ns p.pb.gz"),
                    "100% of ",
                )),
                sum(&mut list(&firefox["threads"])
                    .iter()
                    .flat_map(|thread| list(&thread["samples"]["weight"]))),
                sum(&mut lines.iter().map(|line| &line["period"])),
                number(after(&view("diff perf.data perf.data"), "(approx.): ")),
            ];
            assert_eq!(totals, [expected; 8], "record {flags}, read {filter}");
        }
    }
}

#[test]
fn odd_names_stay_text_in_every_view() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Go);
    let scratch = recorded("-e cpu-clock:u -g", "odd_names.c");
    output(&scratch, "export --format pprof -o p.pb.gz");
    let (report, stacks) =
        (json(&output(&scratch, "report --json")), output(&scratch, "export --format folded"));
    let firefox = json(&output(&scratch, "export --format firefox"));
    let lines: Vec<_> = output(&scratch, "export --format jsonl").lines().map(json).collect();
    let (tags, diff) =
        (pprof(&scratch, "-tags p.pb.gz"), output(&scratch, "diff perf.data perf.data"));
    for name in ODD_NAMES {
        let rows = list(&report["events"][0]["rows"]);
        assert!(rows.iter().any(|row| row["comm"] == name && row["symbol"] == name), "{name}");
        assert!(
            lines.iter().any(|line| line["comm"] == name && line["stack"][0]["symbol"] == name),
            "{name}"
        );
        assert!(list(&firefox["threads"]).iter().any(|thread| thread["name"] == name), "{name}");
        assert!(tags.contains(name) && diff.contains(name), "{name} in {tags}{diff}");
        let frame = name.replace(';', ":");
        let (start, end) = (frame.replace(' ', "_") + ";", format!(";run;{frame}"));
        assert!(
            folded(&stacks).keys().any(|stack| stack.starts_with(&start) && stack.ends_with(&end)),
            "{stacks}"
        );
    }
    for words in ["report --stdio", "report -t ; -g folded", "annotate", "flamegraph -o -"] {
        let text = output(&scratch, words);
        assert!(text.contains("[2J") && !text.contains('\x1b'), "{words}");
    }
}

#[test]
fn an_empty_selection_says_why_and_replaces_no_file() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = split_with_stacks();
    scratch.write("old", "precious");
    let reason = "--comms keeps none of";
    for words in [
        "flamegraph -o old",
        "export --format pprof -o old",
        "annotate",
        "diff perf.data perf.data --flamegraph old",
    ] {
        scratch.perf_cli(words).words("--comms nobody").fails().assert_stderr_has(reason);
    }
    scratch.perf_cli("report --comms nobody").succeeds().assert_stderr_has(reason);
    scratch.perf_cli("flamegraph -o old -i missing").fails().assert_stderr_has("missing");
    scratch.perf_cli("flamegraph -o old -- ./missing").fails().assert_stderr_has("missing");
    assert_eq!(scratch.read("old"), b"precious");
    assert!(!scratch.shell("ls -A").succeeds().stdout.contains(".perf-cli-"));
}

#[test]
fn no_view_depends_on_the_number_of_threads() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u -F 10000 -g", "odd_names.c");
    let exports =
        ["folded", "pprof", "firefox", "jsonl"].map(|format| format!("export --format {format}"));
    for words in exports.iter().map(String::as_str).chain(["report", "flamegraph -o -", "annotate"])
    {
        let with = |jobs| scratch.perf_cli(words).args(["--jobs", jobs]).succeeds().stdout_bytes;
        let alone = with("1");
        assert!(!alone.is_empty() && alone == with("5"), "{words}");
    }
}

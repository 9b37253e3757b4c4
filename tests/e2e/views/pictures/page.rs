//! The page's figures, on real recordings, against those of `report` and `annotate`.

use std::collections::BTreeMap;

use harness::{Browser, Engine, HOT_CHAIN, Need, Scratch, Screen, needs, workload};
use serde_json::{Value, json};

use super::assert_says;

/// By a function's name and whether it is inlined, its self and total percentage.
type Shares = BTreeMap<(String, bool), [f64; 2]>;

fn percentage(cell: &Value) -> f64 {
    cell.as_str().unwrap().trim_end_matches('%').parse().unwrap_or(0.0)
}

/// Every row of the table that `report` has too is equal to it, and the hottest are among them.
#[track_caller]
fn assert_equals_report(scratch: &Scratch, seen: &Value, flags: &str) {
    let report =
        scratch.perf_cli("report --json -s dso,sym --split-unnamed").words(flags).succeeds();
    let report: Value = serde_json::from_str(&report.stdout).unwrap();
    let rows = report["events"][0]["rows"].as_array().unwrap();
    let period = |row: &Value, column: &str| row[column]["period"].as_f64().unwrap();
    // The page's shares are of its selection, where `--tid` leaves the total as it was.
    let total: f64 = rows.iter().map(|row| period(row, "self")).sum();
    let mut expected = Shares::new();
    for row in rows.iter().filter(|row| row["dso"].is_string()) {
        let key = (
            format!("{}\n{}", row["symbol"].as_str().unwrap(), row["dso"].as_str().unwrap()),
            row["inlined"] == true,
        );
        expected
            .insert(key, ["self", "children"].map(|column| 100.0 * period(row, column) / total));
    }
    let mut covered = 0.0;
    for row in seen["functions"].as_array().unwrap().iter().skip(1) {
        let title = Vec::from_iter(row[2].as_str().unwrap().lines().chain(["[off-cpu]"]));
        let key = (format!("{}\n{}", title[0], title[2]), title[1].starts_with("inlined"));
        let Some(expected) = expected.get(&key) else { continue };
        let found = [percentage(&row[0]), percentage(&row[1])];
        assert!(
            (0..2).all(|it| (found[it] - expected[it]).abs() < 0.0051),
            "{key:?} has {found:?}, not {expected:?}, with {flags}"
        );
        covered += found[0];
    }
    assert!(covered > 80.0, "only {covered}% was compared, with {flags}: {}", seen["functions"]);
}

fn drag_over(browser: &mut Browser, seen: &Value, shares: [f64; 2]) -> Value {
    let [x, y, width] = ["x", "y", "width"].map(|key| seen["plot"][key].as_f64().unwrap());
    browser.call(json!(["mouse.move", x + shares[0] * width, y + 5.0]));
    browser.call(json!(["mouse.down"]));
    browser.call(json!(["mouse.move", x + shares[1] * width, y + 5.0]));
    browser.call(json!(["mouse.up"]))
}

#[test]
fn its_figures_are_reports_for_any_event_time_and_thread() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Browsers);
    let scratch = Scratch::new();
    let record = scratch
        .perf_cli("record -e cpu-clock:u,page-faults/period=1/u --call-graph unwind -- sh -c");
    record.arg("$0; $1 --thread").args([workload("split.c"), workload("hot.c")]).succeeds();
    scratch.perf_cli("flamegraph -o page.html").succeeds();
    for engine in [Engine::Chromium, Engine::Firefox] {
        let browser = &mut Browser::start(&scratch, engine, Screen::Laptop);
        let whole = browser.open("page.html");
        assert_equals_report(&scratch, &whole, "-e cpu-clock");

        let part = drag_over(browser, &whole, [0.9, 0.3]);
        let time = part["time-flag"].as_str().unwrap();
        assert!(time.starts_with("--time ") && part["functions"] != whole["functions"], "{part}");
        assert_equals_report(&scratch, &part, &format!("-e cpu-clock {time}"));
        assert_eq!(browser.open(part["address"].as_str().unwrap())["functions"], part["functions"]);

        let thread = browser.click_on("#threads [aria-pressed]");
        let tid = whole["threads"][0].as_str().unwrap().rsplit(' ').next().unwrap();
        assert_equals_report(&scratch, &thread, &format!("-e cpu-clock {time} --tid {tid}"));
        assert_eq!(browser.click_on("#clear")["functions"], whole["functions"]);

        browser.type_into("#to", "0.1");
        let typed = browser.press("Enter");
        assert_equals_report(
            &scratch,
            &typed,
            &format!("-e cpu-clock {}", typed["time-flag"].as_str().unwrap()),
        );
        browser.click_on("#clear");

        let faults = browser.call(json!(["select", "#event", "page-faults/period=1/u"]));
        assert_equals_report(&scratch, &faults, "-e page-faults");
        let about = browser.click_on("[data-tab=about]");
        assert_says(&about, "about", "$1 --thread");
        assert_says(&about, "about", scratch.shell("uname -r").succeeds().stdout.trim());
    }
}

#[test]
fn its_code_is_annotates_and_has_source_only_on_request() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Browsers);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e cpu-clock:u -g --").arg(workload("hot.c")).succeeds();
    scratch.perf_cli("flamegraph -o plain.html").succeeds();
    scratch.perf_cli("flamegraph -o source.html --source").succeeds();
    scratch.perf_cli("flamegraph --source").fails().assert_stderr_has("ends in .html");

    let browser = &mut Browser::start(&scratch, Engine::Chromium, Screen::Laptop);
    for fragment in ["", "&from=0.02&to=0.06"] {
        let seen = browser.open(&format!("source.html#tab=function{fragment}"));
        let annotate = scratch
            .perf_cli("annotate")
            .arg(HOT_CHAIN[0])
            .words(seen["time-flag"].as_str().unwrap());
        let listing = annotate.succeeds().stdout;
        let sampled = Vec::from_iter(
            seen["instructions"].as_array().unwrap().iter().filter(|row| row[0] != ""),
        );
        assert!((sampled.iter().map(|row| percentage(&row[0])).sum::<f64>() - 100.0).abs() < 0.1);
        for row in sampled {
            let address = format!(" {}:", row[1].as_str().unwrap());
            let line = listing.lines().find(|line| line.contains(&address)).unwrap();
            let share: f64 = line.split_whitespace().next().unwrap().parse().unwrap();
            assert!((share - percentage(&row[0])).abs() < 0.011, "{row} and {line}");
            assert!(line.ends_with(row[2].as_str().unwrap()), "{row} and {line}");
        }
        let text = seen["lines"][0][2].as_str().unwrap();
        assert!(text.len() > 5 && listing.contains(text), "{}", seen["lines"]);
    }
    let plain = browser.open("plain.html#tab=function");
    assert!(plain["lines"][0][1].as_str().unwrap().starts_with("hot.c:"));
    let file = String::from_utf8(scratch.read("plain.html")).unwrap();
    assert!(file.contains(r#""source":null"#) && !file.contains(r#""source":""#));
}

#[test]
fn waits_are_in_its_heading_and_on_its_tracks() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::Browsers);
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record --off-cpu -e task-clock --call-graph unwind");
    record.arg(workload("waits.c")).arg("wall").succeeds();
    let browser = &mut Browser::start(&scratch, Engine::Chromium, Screen::Laptop);
    // The share of the first track's width that has the colour of blocked time.
    let blocked_width = "{ const canvas = document.querySelector('canvas');
        const pixels = canvas.getContext('2d').getImageData(0, 10, canvas.width, 1).data;
        pixels.filter((blue, at) => at % 4 === 2 && blue > 230).length / canvas.width }";
    for flags in ["", "--wall"] {
        scratch.perf_cli("flamegraph -o page.html").words(flags).succeeds();
        browser.open("page.html");
        let share = browser.call(json!(["evaluate", blocked_width]))["result"].as_f64().unwrap();
        assert!((0.3..0.95).contains(&share), "{share} with {flags}");
    }
    let seen = browser.open("page.html");
    assert_equals_report(&scratch, &seen, "--wall");
    let blocked = format!("on a CPU, {} blocked", seen["functions"][1][0].as_str().unwrap());
    assert_says(&seen, "summary", &blocked);
    let part = drag_over(browser, &seen, [0.1, 0.999]);
    assert_equals_report(
        &scratch,
        &part,
        &format!("--wall {}", part["time-flag"].as_str().unwrap()),
    );

    scratch.perf_cli("flamegraph --wall -o -").succeeds().assert_stdout_has(&blocked);
    scratch.perf_cli("flamegraph --wall -o wall.svg").succeeds();
    assert_eq!(browser.open("wall.svg")["summary"], seen["summary"]);
}

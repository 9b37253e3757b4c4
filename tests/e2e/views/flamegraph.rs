//! `flamegraph`, from the command to the picture in Chromium.

use std::fs::File;

use harness::{Need, Scratch, Signal, needs, workload};
use perfdata_format::{
    Attr, ByteOrder, CpuMode, Event, Metadata, Record, Sample, SampleType, Words, Writer,
};
use serde_json::Value;

use super::{ODD_NAMES, after, folded, json, list, output, recorded, split_with_stacks};

/// What `use_flame_graph.js` sees of `graph.svg`.
#[track_caller]
fn used(scratch: &Scratch, frame: &str) -> Value {
    const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir=chromium \
        --allow-file-access-from-files --dump-dom";
    scratch.write("use.js", include_str!("use_flame_graph.js"));
    let page =
        r#"<script src="use.js"></script><iframe src="graph.svg" width="1200" height="900">"#;
    scratch.write("use.html", format!("{page}</iframe>"));
    let frame: String = frame.bytes().map(|byte| format!("%{byte:02x}")).collect();
    // As root, Chromium starts only without its sandbox.
    let chromium = scratch
        .command("chromium")
        .words(FLAGS)
        .args(Need::Root.is_met().then_some("--no-sandbox"));
    let page =
        chromium.arg(format!("file://{}#{frame}", scratch.path("use.html").display())).succeeds();
    let mut parts = after(&page.stdout, "seen=").split('%');
    let mut seen = Vec::from(parts.next().unwrap());
    for part in parts {
        seen.push(u8::from_str_radix(&part[..2], 16).unwrap());
        seen.extend(part[2..].bytes());
    }
    json(&String::from_utf8(seen).unwrap())
}

#[test]
fn hover_zoom_and_search_work_in_a_browser() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Chromium);
    let scratch = split_with_stacks();
    let text = output(&scratch, "export --format folded");
    let stacks = folded(&text);
    let weight = |part| {
        stacks
            .iter()
            .filter(|(stack, _)| stack.contains(part))
            .map(|(_, weight)| weight)
            .sum::<u64>() as f64
    };
    let share = weight(";middle") / weight("");

    output(&scratch, "flamegraph -o graph.svg");
    let seen = used(&scratch, "middle");
    let width = |name: &str| seen[name].as_f64().unwrap() / seen["zoomedWidth"].as_f64().unwrap();
    assert!(
        (width("width") - share).abs() < 0.01 && width("resetWidth") == width("width"),
        "{seen:#}"
    );
    let details = seen["details"].as_str().unwrap();
    assert!(details.starts_with("middle") && details.contains("inlined"), "{seen:#}");
    let matched: f64 =
        after(&seen["status"].as_str().unwrap().replace('%', ""), "Matched ").parse().unwrap();
    assert!((matched - 100.0 * share).abs() < 0.01, "{share} in {seen:#}");
    assert_eq!(list(&seen["labels"])[..2], ["all", "split"]);
    assert_eq!(seen["isBelowRoot"], false);

    output(&scratch, "flamegraph -o graph.svg --inverted --reverse");
    let seen = used(&scratch, "second");
    let labels: Vec<_> =
        list(&seen["labels"]).iter().skip_while(|label| *label != "second").take(4).collect();
    assert_eq!(labels, ["second", "middle", "outer", "main"]);
    assert_eq!(seen["isBelowRoot"], true);
}

#[test]
fn odd_names_are_shown_and_found_as_they_are() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Chromium);
    let scratch = recorded("-e cpu-clock:u -g", "odd_names.c");
    scratch.perf_cli("flamegraph -o graph.svg --title").arg("]]></title><script>").succeeds();
    let seen = used(&scratch, "[net 0]");
    for name in ODD_NAMES {
        assert!(
            list(&seen["labels"]).iter().filter(|label| *label == name).count() >= 2,
            "{seen:#}"
        );
    }
    assert!(!seen["status"].as_str().unwrap().contains("100.00%"), "{seen:#}");
}

#[test]
fn a_hundred_thousand_stacks_make_few_elements_and_lose_no_weight() {
    needs!(Need::Chromium);
    const CONTEXT_USER: u64 = -512i64 as u64;
    let (scratch, mut attr, mut metadata) = (Scratch::new(), Attr::default(), Metadata::default());
    (attr.sample_type, attr.sample_period) = (SampleType::TID | SampleType::CALLCHAIN, 1);
    metadata.events.push(Event::new("cycles", attr, vec![]));
    let mut writer =
        Writer::file(File::create(scratch.path("perf.data")).unwrap(), metadata).unwrap();
    for tid in 1..=100_000 {
        let (mut sample, chain) =
            (Sample::default(), [CONTEXT_USER, 3, 2, 1].map(u64::to_ne_bytes));
        (sample.pid, sample.tid, sample.cpu_mode) = (Some(tid), Some(tid), CpuMode::USER);
        sample.callchain = Some(Words::new(&chain, ByteOrder::NATIVE));
        writer.write_record(&Record::Sample(sample)).unwrap();
    }
    writer.finish().unwrap();
    output(&scratch, "flamegraph -o graph.svg --reverse");
    let seen = used(&scratch, "[unknown]");
    assert!(seen["details"].as_str().unwrap().contains("100,000 samples"), "{seen:#}");
    assert!(seen["elements"].as_u64().unwrap() < 2000, "{seen:#}");
}

#[test]
fn one_command_records_true_stacks_and_passes_the_status_on() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let program =
        scratch.copy_in(harness::compile("cc", "split.c", "-O2 -g -fno-optimize-sibling-calls"));
    let command =
        scratch.perf_cli_unprivileged("flamegraph -- sh -c").arg("$0; exit 7").arg(program);
    let outcome = command.env("TMPDIR", scratch.path("")).run();
    outcome.assert_status(7).assert_stderr_has("Wrote flamegraph.svg");
    let svg = String::from_utf8(scratch.read("flamegraph.svg")).unwrap();
    for frame in ["split", "main", "outer", "middle", "second"] {
        assert!(svg.contains(&format!("<title>{frame} (")), "no {frame}");
    }
    let files = scratch.shell("ls -A").succeeds().stdout;
    assert!(!files.contains("perf.data") && !files.contains(".tmp"), "{files}");
}

#[test]
fn pid_attaches_without_a_recording_and_filters_one() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let mut target = scratch.command(workload("hot.c")).arg("--wait").spawn();
    target.wait_for_line("ready");
    let mut viewer =
        scratch.perf_cli(&format!("flamegraph -e cpu-clock:u -o - -p {}", target.pid())).spawn();
    viewer.wait_for_line("Recording");
    target.signal(Signal::SIGUSR1);
    viewer.wait().assert_status(0).assert_stdout_has("<title>hot_middle (");

    let scratch = split_with_stacks();
    scratch
        .perf_cli("flamegraph -i perf.data --pid 1")
        .fails()
        .assert_stderr_has("--pid keeps none");
    scratch.perf_cli("flamegraph -i perf.data -- true").fails().assert_stderr_has("either");
    scratch.perf_cli("flamegraph -F 99").fails().assert_stderr_has("need a command");
}

#[test]
fn cut_stacks_are_marked() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let command = scratch.perf_cli("flamegraph -o - -e cpu-clock:u --call-graph unwind,256 --");
    command
        .arg(workload("deep.c"))
        .arg("200")
        .succeeds()
        .assert_stdout_has("<title>[cut: stack deeper");
}

#[test]
fn open_hands_the_finished_file_to_the_browser() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = split_with_stacks();
    // The pipe stays open until the browser, here a compressor, has ended too.
    let script = r#"BROWSER=gzip "$PERF_CLI" flamegraph --open -o ./-x.svg 2>&1 | cat; gzip -dc ./-x.svg.gz"#;
    scratch.shell(script).succeeds().assert_stdout_has("</svg>");
}

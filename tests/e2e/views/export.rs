//! `export`, read by the real tools.

use harness::{Need, Peer, Scratch, compile, inferno_collapse, needs, workload};

use super::{folded, json, list, output, pprof, recorded, split_with_stacks};

#[test]
fn folded_stacks_are_infernos() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Inferno, Peer::Perf7);
    let rust = compile("rustc", "pipeline.rs", "--edition=2024 -O -g -C force-frame-pointers=yes");
    for program in [workload("split.c"), rust] {
        let scratch = Scratch::new();
        scratch
            .peer(Peer::Perf7, "record --no-bpf-event -e cpu-clock:u -F 1000 -g")
            .arg(program)
            .succeeds();
        let collapse = |text| scratch.command(inferno_collapse()).stdin(text).succeeds().stdout;
        let by_inferno = collapse(scratch.perf_cli("script").succeeds().stdout_bytes);
        assert!(by_inferno.contains("main;"), "{by_inferno}");
        assert_eq!(folded(&output(&scratch, "export --format folded")), folded(&by_inferno));

        // perf spells a few names its own way, such as those of PLT stubs.
        let by_perf =
            collapse(scratch.peer(Peer::Perf7, "script --no-inline").succeeds().stdout_bytes);
        let ours = output(&scratch, "export --format folded --no-inline");
        let (by_perf, ours) = (folded(&by_perf), folded(&ours));
        let same: u64 = ours
            .iter()
            .map(|(stack, weight)| by_perf.get(stack).map_or(0, |theirs| *theirs.min(weight)))
            .sum();
        assert_eq!(ours.values().sum::<u64>(), by_perf.values().sum::<u64>());
        assert!(same * 10 >= ours.values().sum::<u64>() * 9, "{ours:#?}\n{by_perf:#?}");
    }
}

#[test]
fn pprof_reads_mappings_lines_inlined_frames_and_threads() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Go);
    let scratch = split_with_stacks();
    output(&scratch, "export --format pprof -o p");
    assert_eq!(scratch.read("p")[..2], [0x1f, 0x8b]);
    let listing = output(&scratch, "buildid-list");
    let build_id = &listing.lines().find(|line| line.ends_with("/split")).unwrap()[..40];
    let traces = pprof(&scratch, "-traces p");
    let words = traces.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "File: split",
        &format!("Build ID: {build_id}"),
        "Type: cpu",
        "thread_name: split",
        "second middle (inline) outer main",
    ] {
        assert!(words.contains(part), "no {part} in {traces}");
    }
    let source = pprof(&scratch, "-list second p");
    let line = source.lines().find(|line| line.contains("the second loop")).unwrap();
    assert!(line.split_whitespace().next().unwrap().ends_with("ms"), "{source}");
}

#[test]
fn the_firefox_profile_has_a_track_for_each_thread() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u -g", "odd_names.c");
    output(&scratch, "export --format firefox -o p.json.gz");
    let profile = json(&scratch.shell("gzip -dc p.json.gz").succeeds().stdout);
    let threads = list(&profile["threads"]);
    let thread = threads.iter().find(|thread| thread["name"] == "a 12 b").unwrap();
    assert!(threads.len() >= 5 && threads.iter().all(|other| other["pid"] == thread["pid"]));

    let at = |table: &str, column: &str, index: &serde_json::Value| {
        &thread[table][column][index.as_u64().unwrap() as usize]
    };
    let name = |stack| {
        let name =
            at("funcTable", "name", at("frameTable", "func", at("stackTable", "frame", stack)));
        thread["stringArray"][name.as_u64().unwrap() as usize].as_str().unwrap()
    };
    let stacks = list(&thread["samples"]["stack"]);
    let hot = stacks.iter().filter(|&stack| {
        name(stack) == "a 12 b" && name(at("stackTable", "prefix", stack)) == "run"
    });
    assert!(hot.count() * 2 > stacks.len());
}

#[test]
fn a_json_line_is_a_resolved_sample() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = split_with_stacks();
    let lines: Vec<_> =
        output(&scratch, "export --format jsonl -S second").lines().map(json).collect();
    assert_eq!(lines.len(), output(&scratch, "script -S second -F time").lines().count());
    assert!(lines.is_sorted_by_key(|line| line["time_ns"].as_u64().unwrap()));
    let frames = list(&lines[0]["stack"])[..4]
        .iter()
        .map(|frame| format!("{} {}", frame["symbol"], frame["inlined"]));
    assert_eq!(
        Vec::from_iter(frames).join(", "),
        r#""second" false, "middle" true, "outer" false, "main" false"#
    );
    assert!(lines[0]["stack"][1]["file"].as_str().unwrap().ends_with("split.c"));
}

#[test]
fn one_event_is_taken_and_the_others_are_named() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u -e page-faults/period=1/u", "split.c");
    scratch.perf_cli("export --format folded").succeeds().assert_stderr_has("--event: page-faults");
    let faults = scratch.perf_cli("export --format folded -e page-faults").succeeds();
    assert!(!faults.stderr.contains("--event"), "{faults}");
    let count = output(&scratch, "script -e page-faults -F tid").lines().count() as u64;
    assert_eq!(folded(&faults.stdout).values().sum::<u64>(), count);
}

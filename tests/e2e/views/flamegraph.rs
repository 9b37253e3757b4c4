//! `flamegraph`, from the command to the file.

use harness::{Browser, Engine, Need, Scratch, Screen, Signal, needs, workload};

use super::{ODD_NAMES, list, recorded, split_with_stacks};

#[test]
fn odd_names_are_shown_and_found_as_they_are() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Browsers);
    let scratch = recorded("-e cpu-clock:u -g", "odd_names.c");
    let browser = &mut Browser::start(&scratch, Engine::Chromium, Screen::Laptop);
    for file in ["graph.svg", "graph.html"] {
        scratch.perf_cli("flamegraph -o").args([file, "--title", "]]></title><script>"]).succeeds();
        let seen = browser.open(file);
        for name in ODD_NAMES {
            let boxes = list(&seen["boxes"]).iter().filter(|it| it["text"] == name);
            assert!(boxes.count() >= 2, "{seen:#}");
        }
        let status = browser.type_into("#search", "[net 0]")["status"].to_string();
        assert!(status.contains("Matched") && !status.contains("100.00%"), "{status}");
    }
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

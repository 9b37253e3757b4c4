//! Other people's tools, with us in perf's place.

use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::{env, fs};

use harness::{
    HOT_CHAIN, Need, Peer, Scratch, cargo_flamegraph, hotspot_parser, inferno_collapse, needs,
    perf_cli, workload, workspace_dir,
};

/// A `$PATH` on which `perf` is a link to us.
fn path_with_us_as_perf(scratch: &Scratch) -> String {
    fs::create_dir(scratch.path("bin")).unwrap();
    symlink(perf_cli(), scratch.path("bin/perf")).unwrap();
    format!("{}:{}", scratch.path("bin").display(), env::var("PATH").unwrap())
}

#[test]
fn cargo_flamegraph_draws_our_recording() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::CargoFlamegraph);
    for (is_linked, flags) in [(false, ""), (true, "--no-inline")] {
        let scratch = Scratch::new();
        let tool = if is_linked {
            scratch.command(cargo_flamegraph()).env("PATH", path_with_us_as_perf(&scratch))
        } else {
            scratch.command(cargo_flamegraph()).env("PERF", perf_cli())
        };
        tool.words(flags).arg("--").arg(workload("hot.c")).succeeds();
        let picture = String::from_utf8(scratch.read("flamegraph.svg")).unwrap();
        for function in HOT_CHAIN {
            assert!(picture.contains(&format!("<title>{function} (")), "{function} is missing");
        }
    }
}

#[test]
fn inferno_folds_our_text_with_and_without_process_numbers() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Inferno);
    let scratch = Scratch::new();
    scratch.perf_cli("record -g --").arg(workload("hot.c")).succeeds();
    for (fields, flags, root) in [("", "", "hot;"), ("-F +pid", "--tid", "hot-")] {
        let text =
            scratch.perf_cli("script").words(fields).succeeds().assert_quiet().stdout.clone();
        let folded = scratch.command(inferno_collapse()).words(flags).stdin(text).succeeds();
        folded.assert_stdout_has(root).assert_stdout_has("hot_outer;hot_middle;hot_leaf ");
    }
}

#[test]
fn hotspot_finds_its_flags_and_reads_what_they_record() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Hotspot);
    let scratch = Scratch::new();
    let features = scratch.perf_cli("version --build-options").succeeds();
    features.assert_stdout_has("aio: [ on  ]").assert_stdout_has("zstd: [ on  ]");
    let help = scratch.perf_cli("record --help").succeeds();
    for flag in ["--sample-cpu", "--switch-events", "--aio", "--control"] {
        help.assert_stdout_has(flag);
    }

    let flags = "--call-graph dwarf --aio --sample-cpu --switch-events --mmap-pages 16M";
    let steered = r#"mkfifo commands acks
        "$PERF_CLI" record -o perf.data $1 -D -1 --control fifo:commands,acks \
            sh -c 'echo enable >commands; head -c 5 acks >&2; exec "$0"' "$2""#;
    scratch.shell(steered).arg(flags).arg(workload("hot.c")).succeeds();
    let samples = scratch.perf_cli("script -G -F tid").succeeds().stdout.lines().count();
    let parse =
        |flags: &str| scratch.command(hotspot_parser()).words("--input perf.data").words(flags);
    parse("--print-stats").succeeds().assert_stdout_has(&format!("samples: {samples}\n"));
    parse("--output parsed").succeeds();
    let parsed = String::from_utf8_lossy(&scratch.read("parsed")).into_owned();
    assert!(HOT_CHAIN.iter().all(|function| parsed.contains(function)));
}

#[test]
fn bolt_finds_the_words_that_let_it_go_on_without_addresses() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.perf_cli("record --").arg(workload("hot.c")).succeeds();
    scratch
        .perf_cli("script -F pid,event,addr,ip")
        .fails()
        .assert_stderr_has("record again with -d")
        .assert_stderr_has("Samples for '")
        .assert_stderr_has("' event do not have ADDR attribute set. Cannot print 'addr' field.");
}

/// The words in backquotes in each cell of each row of `docs/compatibility.md`.
fn compatibility_rows() -> Vec<Vec<Vec<String>>> {
    let page = fs::read_to_string(workspace_dir().join("docs/compatibility.md")).unwrap();
    let quoted = |cell: &str| {
        let spans = cell.split('`').skip(1).step_by(2);
        spans.flat_map(str::split_whitespace).map(str::to_owned).collect()
    };
    let tables = page.split("### Why flags are missing").next().unwrap();
    let rows = tables.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| row.trim_matches('|').split(" | ").map(quoted).collect()).collect()
}

#[test]
fn each_subcommand_of_perfs_works_or_names_the_nearest_that_does() {
    needs!(Peer::Perf7);
    let (scratch, rows) = (Scratch::new(), compatibility_rows());
    for name in scratch.peer(Peer::Perf7, "--list-cmds").succeeds().stdout.split_whitespace() {
        let outcome = scratch.perf_cli(&format!("help {name}")).run();
        if !outcome.status.success() {
            scratch.perf_cli(name).fails().assert_stderr_has(&format!("not have `perf {name}`; "));
        }
        assert!(name == "help" || rows.iter().any(|row| row[0] == [name]), "{name} is not listed");
    }
}

#[test]
fn the_table_of_flags_is_true_and_has_all_of_perfs() {
    needs!(Peer::Perf7);
    let scratch = Scratch::new();
    let rows: Vec<_> = compatibility_rows().into_iter().filter(|row| row.len() == 3).collect();
    assert!(rows.len() > 10);
    for row in rows {
        let (name, present, missing) = (&row[0][0], &row[1], &row[2]);
        let perfs = scratch.peer(Peer::Perf7, &format!("{name} --list-opts")).run().stdout;
        let listed: BTreeSet<_> = present.iter().chain(missing).map(String::as_str).collect();
        assert_eq!(listed, perfs.split_whitespace().collect(), "{name}");

        let help = scratch.perf_cli(&format!("{name} --help")).succeeds().stdout;
        let defined = |flag: &str| {
            let mut heads = help.lines().filter_map(|line| line.trim_start().split("  ").next());
            heads.any(|head| {
                head.starts_with('-')
                    && head.split([' ', '[']).any(|word| word.trim_end_matches('.') == flag)
            })
        };
        for flag in present {
            let is_alias = help.contains(&format!("[alias: {flag}]"));
            assert!(defined(flag) || is_alias, "{name} {flag} is missing");
        }
        for flag in missing {
            let outcome = scratch.perf_cli(&format!("{name} {flag} --help")).fails();
            outcome.assert_stderr_has(&format!("{flag} is a flag of `perf {name}`"));
        }
    }
}

#[test]
fn shells_and_man_get_the_flags() {
    let scratch = Scratch::new();
    let complete = r#"eval "$("$PERF_CLI" completions bash)"
        COMP_WORDS=(perf-cli record --switch-o) COMP_CWORD=2
        _perf__cli perf-cli --switch-o record; echo "${COMPREPLY[@]}""#;
    assert_eq!(
        scratch.shell(&format!("set +eu; {complete}")).succeeds().stdout,
        "--switch-output --switch-output-event\n"
    );
    for shell in ["zsh", "Fish"] {
        scratch.perf_cli("completions").arg(shell).succeeds().assert_stdout_has("switch-output");
    }
    scratch.perf_cli("man man1").succeeds();
    let page = String::from_utf8(scratch.read("man1/perf-cli-record.1")).unwrap();
    assert!(page.contains(r"\-\-switch\-output") && page.contains("Examples:"), "{page}");
}

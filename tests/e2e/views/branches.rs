//! The views of branches, against the branches that `script` lists and against perf.

use std::collections::{BTreeMap, BTreeSet};

use harness::{
    Arch, BranchRecording, Need, Peer, Scratch, compile, needs, shared_dir, table_lines,
};

use super::{json, list, output};

const SAMPLES: u64 = 400;

fn stepped(depth: usize) -> Scratch {
    let scratch = Scratch::new();
    let program = compile("cc", "branchy.c", "-O1 -g -no-pie -fno-inline -Wall -Wextra");
    let recording = BranchRecording {
        samples: SAMPLES,
        depth,
        has_call_chains: true,
        ..BranchRecording::default()
    };
    recording.write(&program, &scratch.path("perf.data"));
    scratch
}

/// The fields of each branch, as perf's `script` gives them: source, target, prediction, and from
/// the sixth on, cycles and type.
fn branches_by_perf(scratch: &Scratch) -> Vec<Vec<String>> {
    let text = scratch.peer(Peer::Perf7, "script -F brstacksym").succeeds().stdout;
    text.split_whitespace().map(|branch| branch.split('/').map(str::to_owned).collect()).collect()
}

fn function(place: &str) -> &str {
    place.split('+').next().unwrap()
}

#[test]
fn the_table_of_branches_is_perfs() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let scratch = stepped(16);
    for flags in [
        "-U",
        "-n -s dso_from,dso_to",
        "-s in_tx,abort,cycles",
        "-s dso",
        "-H -s comm,dso_from,dso_to",
        "-S classify -s dso_from,cycles",
    ] {
        scratch.assert_same_table(&format!("report --stdio -b {flags}"));
    }
}

#[test]
fn each_branch_counts_once_with_any_number_of_threads() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let scratch = stepped(16);
    let branches = branches_by_perf(&scratch);
    let mut expected = BTreeMap::<_, u64>::new();
    for branch in branches.iter().filter(|branch| function(&branch[0]) == "classify") {
        *expected.entry((function(&branch[1]), branch[2] == "M")).or_default() += 1;
    }
    // The keys choose the view.
    let report = json(&output(&scratch, "report --json -s symbol_from,symbol_to,mispredict"));
    assert_eq!(report["events"][0]["period"], branches.len());
    let rows =
        list(&report["events"][0]["rows"]).iter().filter(|row| row["symbol_from"] == "classify");
    let found: BTreeMap<_, _> = rows
        .map(|row| {
            let key = (row["symbol_to"].as_str().unwrap(), row["mispredict"] == "Y");
            (key, row["self"]["samples"].as_u64().unwrap())
        })
        .collect();
    assert!(expected.len() >= 4);
    assert_eq!(found, expected);

    let text = output(&scratch, "report -b --jobs 1");
    assert_eq!(text, output(&scratch, "report -b --jobs 5"));
    for kind in ["COND", "CALL", "RET"] {
        let count = branches.iter().filter(|branch| branch[6] == kind).count();
        let line = format!("{kind:>8}: {:5.1}%\n", 100.0 * count as f64 / branches.len() as f64);
        assert!(text.contains(&line), "{line}{text}");
    }
    // Unless it is asked to, `report` shows the sampled instructions.
    assert!(output(&scratch, "report -b --no-branch-stack").contains("# Children"));
}

#[test]
fn blocks_have_perfs_cycles_and_averages_that_add_up() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let scratch = stepped(16);
    let words = "report --stdio --total-cycles";
    let rows = |text: &str| -> Vec<Vec<String>> {
        let rows = table_lines(text).into_iter().filter(|line| !line.starts_with('#'));
        rows.map(|line| line.split(' ').map(str::to_owned).collect()).collect()
    };
    let (ours, theirs) =
        (rows(&output(&scratch, words)), rows(&scratch.peer(Peer::Perf7, words).succeeds().stdout));
    let averages: f64 =
        ours.iter().map(|row| row[2].trim_end_matches('%').parse::<f64>().unwrap()).sum();
    assert!((averages - 100.0).abs() < 0.5, "{averages}");
    assert!(ours.iter().any(|row| row[4..7] == ["[branchy.c:11", "->", "branchy.c:13]"]));
    // perf's shares of the averages do not add up to 100%, and it starts a block at its function
    // if that is first seen as the oldest of a sample.
    let of_program = |rows: &[Vec<String>]| {
        let rows = rows.iter().filter(|row| row[4].starts_with("[branchy.c"));
        let mut rows: Vec<_> =
            rows.map(|row| [&row[..2], &row[3..4], &row[6..7]].concat()).collect();
        rows.sort();
        rows
    };
    assert!(of_program(&theirs).len() > 8);
    assert_eq!(of_program(&ours), of_program(&theirs));
}

#[test]
fn a_history_has_the_branches_that_led_to_the_sample() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64), Peer::Perf7);
    let scratch = stepped(2);
    let text = output(&scratch, "report --branch-history -S on_odd -s sym -g folded,0,count");
    let histories: Vec<_> = text.lines().filter(|line| line.contains(';')).collect();
    assert!(!histories.is_empty(), "{text}");
    for history in histories {
        let frames: Vec<_> = history.split_once(' ').unwrap().1.split(';').collect();
        assert!(
            frames[0].starts_with("on_odd branchy.c:") && frames[0].contains("(CALL"),
            "{history}"
        );
        assert!(frames[1].starts_with("classify branchy.c:30 (cycles:"), "{history}");
        // That call is a branch or a caller, but never both.
        assert_eq!(history.matches("play_round branchy.c:50 ").count(), 1, "{history}");
        assert!(frames[4..].contains(&"main branchy.c:58 (calltrace)"), "{history}");
    }

    // perf's averages leave samples out, so only the frames are compared.
    let frames = |text: &str| {
        let lines = text.lines().filter(|line| line.contains(" branchy.c:") && line.ends_with(')'));
        let lines = lines.filter(|line| !line.ends_with("(calltrace)"));
        let frames = lines.map(|line| line.split("cycles:").next().unwrap().split(" pred").next());
        let frames = frames.map(|frame| frame.unwrap().trim_matches([' ', '|', '-', ')']));
        frames.map(str::to_owned).collect::<BTreeSet<_>>()
    };
    let words = "report --stdio --branch-history --no-children --no-inline -S next_random";
    let theirs = frames(&scratch.peer(Peer::Perf7, words).succeeds().stdout);
    assert!(theirs.len() >= 4);
    assert_eq!(frames(&output(&scratch, words)), theirs);
}

#[test]
fn the_rounds_of_a_loop_are_folded_and_counted() {
    needs!(Need::CCompiler, Need::Host(Arch::Amd64));
    let text = output(&stepped(16), "report --branch-history -S count_down -s sym -g folded,0");
    assert!(text.contains(" iter:"), "{text}");
    for history in text.lines().filter(|line| line.contains(';')) {
        let rounds = history.split(';').step_by(2).take_while(|target| target.contains("COND_BWD"));
        assert!(rounds.count() <= 1, "{history}");
    }
}

#[test]
fn a_recording_without_branches_is_told_what_records_them() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = super::recorded("-e cpu-clock:u", "hot.c");
    for flag in ["-b", "--branch-history", "--total-cycles"] {
        let words = format!("report --stdio {flag}");
        scratch.peer(Peer::Perf7, &words).succeeds();
        let outcome = scratch.perf_cli(&words).succeeds();
        outcome.assert_stderr_has("no branch stacks; record with -b");
        assert_eq!(outcome.stdout, "");
    }
    scratch.perf_cli("report --mem-mode -s symbol_to").fails().assert_stderr_has("another view");
    scratch.perf_cli("report -s nothing").run().assert_status(2).assert_stderr_has("symbol_from");
    scratch.perf_cli("report --latency").run().assert_status(255);
    scratch.perf_cli("report -s weight").succeeds().assert_stderr_has("record with -W");
}

#[test]
fn the_corpus_has_perfs_branches_and_accesses() {
    needs!(Need::SharedFolder, Peer::Perf7);
    let branches = "report --stdio -b -s comm,mispredict,in_tx,abort";
    for (name, words) in [
        ("autofdo-perf-kernel", "report --stdio -b -s comm,dso_from,dso_to,cycles"),
        (
            "autofdo-propeller_sample_1",
            "report --stdio -b -s symbol_from,symbol_to,cycles --percent-limit 0.1",
        ),
        ("q-branch-4.14", "report --stdio -b -s comm,dso_from,dso_to,mispredict"),
        ("q-branch_stack_hw_index", branches),
        ("q-callgraph_and_branch-3.4", branches),
        ("q-weight_struct", "mem report --stdio -s local_weight,mem,comm,snoop,tlb,locked,blocked"),
    ] {
        let scratch = Scratch::new();
        let packed = shared_dir().join("corpus").join(name).join("perf.data.zst");
        scratch.command("zstd").args(["-d", "-o", "perf.data"]).arg(packed).succeeds();
        scratch.assert_same_table(words);
    }
}

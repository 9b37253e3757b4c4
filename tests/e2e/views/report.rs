//! `report`'s shares and trees, against perf's.

use std::collections::BTreeSet;

use harness::{Need, Peer, Scratch, needs, workload};

use super::{json, list, output, recorded, split_with_stacks};

/// Each row with its tree. Rows of equal weight may come in any order, and perf pads their ends.
fn rows(text: &str) -> BTreeSet<String> {
    let mut rows: Vec<String> = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        match rows.last_mut() {
            Some(row) if !line.contains("%  ") => row.extend(["\n", line]),
            _ => rows.push(line.split_whitespace().collect::<Vec<_>>().join(" ")),
        }
    }
    rows.iter().map(|row| row.trim_end().to_owned()).collect()
}

#[test]
fn shares_and_trees_are_those_of_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for method in ["fp", "dwarf"] {
        let scratch = Scratch::new();
        let record = format!("record --no-bpf-event -e cpu-clock:u -F 1000 --call-graph {method}");
        // perf cannot unwind a sample that falls in the loader's lazy binding.
        let record = scratch.peer(Peer::Perf7, &record).env("LD_BIND_NOW", "1");
        record.arg(workload("split.c")).words("100 300").succeeds();
        for flags in [
            "",
            "-n --show-total-period -g none",
            "--no-children",
            "--no-children -G",
            "--no-children -g flat",
            "--no-children -g graph,5,count --sort sym",
            "-g folded,5,callee,period",
            "--max-stack 2 --no-children",
        ] {
            // The limit leaves out stray samples in the loader, whose equal branches have no order.
            let report = format!("report --stdio --no-inline --percent-limit 5 {flags}");
            let perf = rows(&scratch.peer(Peer::Perf7, &report).succeeds().stdout);
            let ours = rows(&output(&scratch, &report));
            let show = |rows: &BTreeSet<String>| Vec::from_iter(rows.clone()).join("\n");
            assert!(perf.len() >= 2, "{}", show(&perf));
            assert!(
                ours == perf,
                "{method} {flags}\nperf:\n{}\nours:\n{}",
                show(&perf),
                show(&ours)
            );
        }
    }
}

#[test]
fn an_inlined_function_has_a_row_and_a_place_in_trees() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = split_with_stacks();
    let report = json(&output(&scratch, "report --json -g caller,5"));
    let row =
        |name| list(&report["events"][0]["rows"]).iter().find(|row| row["symbol"] == name).unwrap();
    assert_eq!(row("middle")["inlined"], true);
    assert_eq!(row("middle")["children"], row("outer")["children"]);
    let tree = list(&row("outer")["call_graph"])
        .iter()
        .map(|frame| format!("{} {}", frame["depth"], frame["symbol"]));
    assert_eq!(Vec::from_iter(tree), [r#"0 "outer""#, r#"1 "middle""#, r#"2 "second""#]);
    let plain = output(&scratch, "report --no-inline");
    assert!(plain.contains("outer") && !plain.contains("middle"), "{plain}");
}

#[test]
fn rows_can_be_source_lines_and_fields() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u", "split.c");
    let source = include_str!("../../workloads/split.c");
    let line = source.lines().position(|line| line.contains("the second loop")).unwrap() + 1;
    let table = output(&scratch, "report -q -t , --sort srcline,srcfile,sym");
    let fields: Vec<_> = table.lines().next().unwrap().split(',').skip(1).collect();
    assert_eq!(fields, [&format!("split.c:{line}"), "split.c", "[.] second"]);
    let table = output(&scratch, "report -q -t c --sort sym");
    assert!(table.lines().next().unwrap().ends_with("%c[.] se.ond"), "{table}");
    scratch.perf_cli("report -g graph").succeeds().assert_stderr_has("has no stacks");
}

#[test]
fn group_puts_separate_events_side_by_side() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u -e task-clock:u", "split.c");
    let report = output(&scratch, "report --group --sort comm");
    assert!(report.contains(" of events 'cpu-clock:u, task-clock:u'\n"), "{report}");
    assert!(report.contains("100.00% 100.00%  split"), "{report}");
}

#[test]
fn events_have_tables_and_members_of_a_group_have_columns() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e {cpu-clock,task-clock}:u -e page-faults:u -g", "split.c");
    let report = output(&scratch, "report -g none --sort comm");
    let shares = report
        .lines()
        .filter(|line| line.contains("split"))
        .map(|line| line.matches("100.00%").count());
    assert_eq!(Vec::from_iter(shares), [4, 2], "{report}");
    assert_eq!(output(&scratch, "report --no-group").matches("# Samples").count(), 3);
    assert_eq!(
        output(&scratch, "report -e page-faults --no-group").matches("# Samples").count(),
        1
    );
}

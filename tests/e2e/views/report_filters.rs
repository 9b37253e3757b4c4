//! What chooses the rows and samples of `report` and `top`, and the keys for tracepoints' fields.

use harness::{Need, Peer, Scratch, needs, table_lines, workload};

use super::report_layouts::{assert_as_perf, recorded_by_perf};
use super::{json, list, output, recorded, split_with_stacks};

fn recorded_shell(events: &str, script: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.perf_cli(&format!("record --no-bpf-event {events} -- sh -c")).arg(script).succeeds();
    scratch
}

/// A shell that writes 1, 2, 2 and 3 bytes, and changes its folder after the first and the third.
fn writes() -> Scratch {
    let events = "-e syscalls:sys_enter_write,syscalls:sys_enter_chdir,syscalls:sys_enter_umask";
    recorded_shell(events, "printf a; cd /; printf bb; printf cc; umask 0; printf ddd")
}

#[test]
fn a_tracepoints_fields_are_sort_keys() {
    needs!(Need::Root, Need::Tracepoints);
    let scratch = writes();
    let rows = output(&scratch, "report -q -e sys_enter_write -n -s write.count,fd");
    assert_eq!(table_lines(&rows), ["25.00% 1 1 1", "25.00% 1 3 1", "50.00% 2 2 1"]);
    let all = output(&scratch, "report -e sys_enter_umask --raw-trace");
    assert_eq!(all, output(&scratch, "report -e sys_enter_umask -s umask.*/raw"));
    assert!(table_lines(&all).contains(&"# Overhead __syscall_nr mask".to_owned()), "{all}");
    scratch.perf_cli("report -s read.count").fails().assert_stderr_has("cannot sort by `count`");
}

/// perf shows a field only if the text has `name=value`, which a system call's usually has not.
#[test]
fn the_columns_of_fields_are_perfs() {
    needs!(Need::Root, Need::Tracepoints, Peer::Perf7);
    let events = "-e signal:signal_generate,syscalls:sys_enter_umask";
    let script = "trap : USR1 USR2; kill -USR1 $$; kill -USR2 $$; kill -USR2 $$; umask 0";
    let scratch = recorded_shell(events, script);
    for flags in ["-s comm,sig,errno", "-s generate.sig/raw", "-s %1.sig"] {
        scratch.assert_same_table(&format!("report --stdio {flags}"));
    }
}

#[test]
fn a_switch_keeps_the_samples_between_two_events() {
    needs!(Need::Root, Need::Tracepoints, Peer::Perf7);
    let scratch = writes();
    let switch = "--switch-on syscalls:sys_enter_chdir --switch-off syscalls:sys_enter_umask";
    let rows = output(&scratch, &format!("report -q -n -s count {switch}"));
    assert_eq!(table_lines(&rows), ["100.00% 2 2"]);
    let shown = output(&scratch, &format!("report -s comm {switch} --show-on-off-events"));
    assert_eq!(shown.matches("# Samples: 1 ").count(), 2, "{shown}");
}

#[test]
fn rows_are_chosen_by_a_part_of_their_name() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf("-e cpu-clock:u");
    let top = json(&output(&scratch, "report --json -s sym"));
    let name = top["events"][0]["rows"][0]["symbol"].as_str().unwrap();
    assert_as_perf(&scratch, &format!("--symbol-filter {}", &name[1..]));
    assert_as_perf(&scratch, &name[1..]);
}

#[test]
fn a_function_whose_callees_are_ignored_takes_their_samples() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = split_with_stacks();
    let main_row = |flags: &str| {
        let report = json(&output(&scratch, &format!("report --json -s sym {flags}")));
        let rows = list(&report["events"][0]["rows"]);
        rows.iter().find(|row| row["symbol"] == "main").unwrap().clone()
    };
    let (usual, ignoring) = (main_row(""), main_row("--ignore-callees ^main$"));
    assert_ne!(usual["self"], usual["children"]);
    assert_eq!(ignoring["self"], usual["children"]);
}

#[test]
fn the_levels_of_parallelism_divide_the_samples() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::TwoCpus);
    let scratch = recorded("-e cpu-clock:u --latency", "two_threads.c");
    let samples = |flags: &str| -> Vec<u64> {
        let report = json(&output(&scratch, &format!("report --json {flags}")));
        let rows = list(&report["events"][0]["rows"]).iter();
        rows.map(|row| row["self"]["samples"].as_u64().unwrap()).collect()
    };
    let sum = |flags: &str| samples(flags).iter().sum::<u64>();
    assert_eq!(sum("--parallelism 1") + sum("--parallelism 2-1000"), sum(""));
    assert_eq!(sum("--parallelism 1000"), 0);
    let by_level = output(&scratch, "report -q -F parallelism,sample");
    let first = table_lines(&by_level).into_iter().find(|line| line.starts_with("1 "));
    assert_eq!(first.unwrap_or("1 0".into()), format!("1 {}", sum("--parallelism 1")));
}

#[test]
fn a_socket_stands_for_its_cpus() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u --sample-cpu", "hot.c");
    let first = json(&output(&scratch, "report --json -s socket"))["events"][0]["rows"][0].clone();
    let socket: u32 = first["socket"].as_str().unwrap().parse().unwrap();
    let chosen = json(&output(&scratch, &format!("report --json --socket-filter {socket}")));
    assert_eq!(chosen["events"][0]["samples"], first["self"]["samples"]);
    scratch
        .perf_cli("report --socket-filter 999")
        .fails()
        .assert_stderr_has("no CPU of socket 999");
}

#[test]
fn raw_counts_have_a_line_for_each_event_of_a_thread() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-s -e cpu-clock:u,page-faults:u", "two_threads.c");
    let counts = |style: &str| {
        let text = output(&scratch, &format!("report -T --pretty {style}"));
        let lines = text.split_once("PID").unwrap().1.lines().skip(1);
        lines
            .map(|line| line.split_whitespace().map(str::to_owned).collect())
            .collect::<Vec<Vec<_>>>()
    };
    let (normal, raw) = (counts("normal"), counts("raw"));
    assert_eq!(raw.len(), 2 * normal.len());
    assert_eq!(raw[0][2..], ["cpu-clock:u", "0", &normal[0][2]]);
    assert_eq!(raw[1][2..], ["page-faults:u", "2", &normal[0][3]]);
}

#[test]
fn top_leaves_out_the_code_and_rows_that_it_is_told_to() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let top = |flags: &str| {
        let words = format!("top --stdio -e cpu-clock -d 100 -E 1000 {flags} -- sh -c");
        let script = format!("head -c 200M /dev/zero >/dev/null; {}", workload("hot.c").display());
        scratch.perf_cli(&words).arg(script).succeeds().stdout
    };
    let levels = |text: String| [text.contains("[k]"), text.contains("[.]")];
    assert_eq!(levels(top("-K")), [false, true]);
    assert_eq!(levels(top("-U")), [true, false]);
    assert_eq!(levels(top("-f 1000000")), [false, false]);
    assert!(!top("-i --sort comm").contains("head"));
    assert_eq!(levels(top("-u nobody")), [false, false]);
    let satisfied = "--namespaces --overwrite --force --proc-map-timeout 1 --no-bpf-event";
    assert_eq!(levels(top(satisfied)), [true, true]);
}

//! `-p`: no thread slips through while we attach, and children that were there first are told of.

use harness::{HOT_TRACEPOINT, Need, Outcome, Running, Scratch, Signal, needs, workload};

/// Starts `tool` with the events of `-p`, and gives it once they are on.
fn attach(scratch: &Scratch, tool: &str, pids: &str) -> Running {
    scratch.shell("rm -f commands acks; mkfifo commands acks").succeeds();
    let words = format!("{tool} --control fifo:commands,acks -p {pids}");
    let tool = scratch.perf_cli(&words).spawn();
    scratch.shell("exec 7<>acks; echo ping >commands; read -r <&7").succeeds();
    tool
}

/// How many calls the breeder's threads made, and what `tool` said.
fn follow_breeder(scratch: &Scratch, tool: &str) -> (usize, Outcome) {
    let mut target = scratch.command(workload("breeder.c")).spawn();
    target.wait_for_line("ready");
    let tool = attach(scratch, &format!("{tool} -e {HOT_TRACEPOINT}"), &target.pid().to_string());
    target.signal(Signal::SIGUSR1);
    let calls = target.wait_for_line("calls").replace("calls ", "").parse().unwrap();
    let outcome = tool.wait();
    assert!(outcome.status.success() && !outcome.stderr.contains("warning"), "{outcome}");
    (calls, outcome)
}

#[test]
fn each_thread_that_starts_while_we_attach_is_followed_once() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    for tool in ["stat -x,", "stat -x, -e task-clock,page-faults"] {
        let (calls, counted) = follow_breeder(&scratch, tool);
        let expected = format!("{calls},,{HOT_TRACEPOINT},");
        assert!(
            counted.stderr.lines().any(|line| line.starts_with(&expected)),
            "{calls}: {counted}"
        );
    }

    let (calls, _) = follow_breeder(&scratch, "record");
    let text = scratch.perf_cli("script -F comm,tid").succeeds().stdout;
    let mut threads: Vec<_> = text.lines().filter(|line| line.contains("breeder")).collect();
    assert_eq!(threads.len(), calls);
    threads.sort_unstable();
    threads.dedup();
    assert_eq!(threads.len(), calls);
}

#[test]
fn an_idle_parent_of_busy_children_is_told_of_with_the_flag_that_records_them() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let family = r#"sh -c '"$0" --millis 600000 & echo worker $!; wait' "$0" & wait"#;
    let mut parent = scratch.command("sh").args(["-c", family]).arg(workload("hot.c")).spawn();
    let worker = parent.wait_for_line("worker").replace("worker ", "");
    // This ends once the worker has had a fifth of a second more on a CPU.
    let until_worked = format!(
        r#"ticks() {{ cut -d' ' -f14 /proc/{worker}/stat; }}; end=$(($(ticks) + 20))
        while [ $(ticks) -lt $end ]; do sleep 0.05; done"#
    );
    let run = |tool: &str, pids: &str| {
        let words = format!("{tool} -e task-clock:u -p {pids} sh -c");
        scratch.perf_cli(&words).arg(&until_worked).succeeds().stderr
    };
    let advised = |said: &str| {
        let (_, pids) = said.split_once("name them too: -p ").unwrap_or_else(|| panic!("{said}"));
        pids.lines().next().unwrap().to_owned()
    };

    let all = format!("{},{worker}", parent.pid());
    for tool in ["stat", "record"] {
        assert_eq!(advised(&run(tool, &parent.pid().to_string())), all);
    }
    scratch.perf_cli("report --health --json").succeeds().assert_stdout_has("busy_children");
    for tool in ["stat", "record"] {
        assert!(!run(tool, &all).contains("name them too"));
    }
    scratch.perf_cli("script").succeeds().assert_stdout_has("hot_leaf");
}

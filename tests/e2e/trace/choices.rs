//! Page faults, switches, depths of stack, and the targets that are parts of the system.

use harness::{Arch, Need, Peer, Scratch, allowed_cpus, needs, perf_cli, workload};
use serde_json::Value;

use super::{calls_of, objects, row, traced, with_workload};

/// What follows the thread in each line of a fault on the pages that `toucher.c` touches.
fn touches(text: &str) -> Vec<&str> {
    let lines = text.lines().filter(|line| line.contains("=> //anon@0x70"));
    let mut touches =
        Vec::from_iter(lines.filter_map(|line| Some(&line[line.find("minfault")?..])));
    touches.retain(|touch| touch.ends_with("0000 (d.)") && touch.contains("@0x70"));
    touches.retain(|touch| touch.rsplit('@').next().unwrap().len() == "0x70000000 (d.)".len());
    touches
}

#[test]
fn page_faults_have_their_functions_and_mappings_as_in_perf() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let (words, toucher) = ("trace -F all --no-syscalls", workload("toucher.c"));
    let ours = scratch.perf_cli(words).arg(&toucher).succeeds().stderr;
    let perfs = scratch.peer(Peer::Perf7, words).arg("--sort-events").arg(&toucher).succeeds();
    assert_eq!(touches(&ours).len(), 60, "{ours}");
    assert_eq!(touches(&ours)[..5], touches(&perfs.stderr)[..5]);
    assert!(ours.contains("/libc.so.6@0x") && !ours.contains("mmap("), "{ours}");

    scratch.copy_in(toucher);
    let lines = traced(&scratch, "-F min -S -e mmap ./toucher");
    let faults = Vec::from_iter(lines.iter().filter(|line| line["type"] == "fault"));
    assert!(faults.iter().any(|fault| fault["address"] == "0x703b0000" && fault["major"] == false));
    assert_eq!(lines.last().unwrap()["minor_faults"], faults.len());
    assert!(!calls_of(&lines, "mmap").is_empty());
    let major = traced(&scratch, "--pf maj --no-syscalls ./toucher");
    assert!(major.iter().all(|fault| fault["major"] == true), "{major:?}");
}

#[test]
fn a_threads_time_on_a_cpu_is_what_its_own_clock_says() {
    needs!(Need::Root, Need::Tracepoints);
    let scratch = Scratch::new();
    let spin = "i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done; sleep 0.3; times >times";
    let trace = scratch.perf_cli("trace --json --sched -e wait4 sh -c").arg(spin).succeeds();
    let summary = objects(&trace.stdout).pop().unwrap();
    let threads = summary["threads"].as_array().unwrap();
    let shell = threads.iter().find(|thread| thread["comm"] == "sh").unwrap();
    let times = String::from_utf8(scratch.read("times")).unwrap();
    let seconds = |time: &str| time[2..].trim_end_matches('s').parse::<f64>().unwrap();
    let truth: f64 = times.split_whitespace().take(2).map(seconds).sum();
    let measured = shell["run_time_ns"].as_f64().unwrap() / 1e9;
    assert!(truth > 0.03 && (measured - truth).abs() < 0.03, "{measured} and {times}");
    scratch.perf_cli("trace --sched -s sleep 0.01").succeeds().assert_stderr_has(" msec\n");
}

#[test]
fn switches_keep_what_lies_between_two_events() {
    needs!(Need::Root, Need::Tracepoints);
    let scratch = Scratch::new();
    let (on, off) = ("syscalls:sys_enter_chdir", "syscalls:sys_enter_umask");
    let names = |flags: &str| {
        let words = format!("trace --json -e kill,{on},{off} {flags} sh -c");
        let script = "k() { kill -0 $$; }; k; cd /; k; k; umask 0; k; k; k; k; cd /; k";
        let lines = objects(&scratch.perf_cli(&words).arg(script).succeeds().stdout);
        let name = |line: &Value| match line["event"].as_str() {
            Some(event) if event == on => "<",
            Some(_) => ">",
            None => "k",
        };
        lines.iter().map(name).collect::<String>()
    };
    let both = format!("--switch-on {on} --switch-off {off}");
    assert_eq!(names(&both), "kkk");
    assert_eq!(names(&format!("{both} --show-on-off-events")), "<kk><k");
    assert_eq!(names(&format!("--switch-off {off}")), "k<kk");
    let absent = scratch.perf_cli("trace --switch-on sched:sched_switch true").fails();
    absent.assert_stderr_has("add -e sched:sched_switch");
}

#[test]
fn stacks_choose_lines_by_their_depth_and_may_have_the_kernels_frames() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    let stacks = |flags: &str| -> Vec<Vec<Value>> {
        let calls = traced(&scratch, &format!("-e mmap,exit_group {flags} ./system_calls strings"));
        calls.iter().map(|call| call["stack"].as_array().unwrap().clone()).collect()
    };
    let mut all = stacks("--call-graph unwind");
    let (count, deepest) = (all.len(), all.iter().map(Vec::len).max().unwrap());
    all.retain(|stack| stack.len() == deepest);
    assert!(all.len() < count);
    assert_eq!(stacks(&format!("--min-stack {deepest}")), all);
    let is_kernels = |frame: &Value| frame.as_str().unwrap().contains("syscall");
    assert!(!all.concat().iter().any(is_kernels));
    assert!(stacks("--kernel-syscall-graph").iter().all(|stack| stack.iter().any(is_kernels)));
}

#[test]
fn fields_are_written_as_perf_writes_them() {
    needs!(Need::Root, Need::Tracepoints, Peer::Perf7);
    let scratch = Scratch::new();
    // The times, the threads and the kernel's addresses differ from run to run.
    let shape = |text: &str, start: &str| {
        let line = text.lines().find(|line| line.contains(start)).expect(text);
        line[line.find(start).unwrap()..].replace(|next: char| next.is_ascii_digit(), "")
    };
    for (words, start) in [
        ("-e syscalls:sys_enter_exit_group true", "syscalls:"),
        ("--libtraceevent_print -e sched:sched_process_exec /bin/true", "sched:"),
        ("--print-sample --sort-events --proc-map-timeout 9 -e brk true", "raw_syscalls:sys_exit"),
    ] {
        let ours = scratch.perf_cli("trace").words(words).succeeds().stderr;
        let perfs = scratch.peer(Peer::Perf7, "trace").words(words).succeeds().stderr;
        assert_eq!(shape(&ours, start), shape(&perfs, start));
    }
    let timers = scratch.perf_cli("trace -e timer:hrtimer_start sleep 0.01").succeeds();
    timers.assert_stderr_has(", mode: HRTIMER_MODE_REL");
}

#[test]
fn a_recording_is_narrowed_to_the_calls_that_began_on_some_cpus() {
    needs!(Need::Root, Need::Tracepoints, Need::TwoCpus);
    let scratch = Scratch::new();
    let [first, second] = [allowed_cpus()[0], allowed_cpus()[1]];
    let words = format!("trace record -e sched_setaffinity taskset -c {first} taskset -c {second}");
    scratch.perf_cli(&words).words(&format!("taskset -c {first} true")).succeeds();
    let all = traced(&scratch, "-i perf.data");
    assert_eq!((&all[1]["cpu"], &all[2]["cpu"]), (&first.into(), &second.into()));
    let kept = traced(&scratch, &format!("-i perf.data -C {second}"));
    // The call that moves its thread ends on the other CPU.
    assert_eq!((kept.last().unwrap(), &all[2]["result"]), (&all[2], &0.into()));
    assert!(!kept.contains(&all[1]));
}

#[test]
fn a_cgroup_a_user_or_a_cpu_is_traced_alone() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = with_workload();
    scratch.copy_in(perf_cli());
    scratch.write(
        "run",
        r#"set -e
        mount -t cgroup2 none /sys/fs/cgroup
        echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
        mkdir /sys/fs/cgroup/chosen
        cp system_calls /tmp/
        trace() { name=$1; shift; ./perf-cli trace --json -s -e getppid -o $name.json "$@"; }
        trace cgroup -G chosen sh -c './system_calls crowd 5
            echo $$ >/sys/fs/cgroup/chosen/cgroup.procs; ./system_calls crowd 2'
        trace cpu -C 0 taskset -c 0 ./system_calls crowd 3
        mkfifo -m 666 /tmp/go /tmp/done
        /usr/bin/setpriv --reuid 1234 sh -c 'echo >/tmp/done; read go </tmp/go
            /tmp/system_calls crowd 4; echo >/tmp/done' &
        read ready </tmp/done
        trace user -u 1234 sh -c './system_calls crowd 5; echo >/tmp/go; read done </tmp/done'"#,
    );
    scratch.guest(Arch::Amd64, "sh run").succeeds();
    for (file, children) in [("cgroup.json", 2), ("cpu.json", 3), ("user.json", 4)] {
        let summary: Value = serde_json::from_slice(&scratch.read(file)).unwrap();
        assert_eq!(row(&summary, "getppid")["calls"], 3 * children, "{file}");
    }
}

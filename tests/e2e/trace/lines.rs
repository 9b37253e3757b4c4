//! The lines of `trace`, and the flags that choose them.

use harness::mutation::acts_on_terminal;
use harness::{Need, Peer, Scratch, Signal, needs};
use serde_json::{Value, json};

use super::{calls_of, objects, traced, with_workload};

#[test]
fn strings_and_structures_are_decoded_and_stay_text() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    let text = scratch.perf_cli("trace --string-limit 10 ./system_calls strings").succeeds().stderr;
    assert!(!acts_on_terminal(text.as_bytes()), "{text}");
    let deleted = scratch.path("").canonicalize().unwrap().join("deleted (deleted)");
    for expected in [
        r#"\x1b[31m"odd"/"#,
        r#"filename: "a\x1b[2J\n\"\\\xff\xe2\x80\xaeé", mode: F_OK)"#,
        &format!("filename: \"{}\", mode", "p".repeat(300)),
        "= -1 ENAMETOOLONG (File name too long)",
        r#"filename: "deleted", flags: RDWR|CREAT, mode: 0640)"#,
        &format!("write(fd: 4<{}>, buf: \"untouched\\0\", count: 10)", deleted.display()),
        r#"filename: "untouched", mode"#,
        "filename: 0x8, mode",
        r#"msg_iov: [{iov_base: "ab", iov_len: 2}, {iov_base: "cde", iov_len: 3}]"#,
        r#"msg_iov: [{iov_base: "abc", iov_len: 3}, {iov_base: "de", iov_len: 8}]"#,
        "epoll_pwait(epfd: 3<anon_inode:[eventpoll]>, events: [{events: IN, data: 0x1234}]",
        "ufds: [{fd: 6, events: IN|PRI, revents: IN}], nfds: 1, tsp: {tv_sec: 1, tv_nsec: 2}",
        "pselect6(n: 7, inp: [6]",
        r#"buff: "pppppppppp"..., len: 300)"#,
        // What the kernel has not written is not shown.
        r#"ubuf: "pppp", size: 4, flags: TRUNC)"#,
        "usockaddr: 0x",
        "wait4(upid: -1, stat_addr: 0x",
        "wait4(upid: -1, stat_addr: [exited with 3])",
        "connect(fd: -1, uservaddr: {family: INET6, port: 8080, addr: ::1}, addrlen: 28)",
        "syscall_499(arg0: 0x1, arg1: 0x2, arg2: 0x3, arg3: 0x4, arg4: 0x5, arg5: 0x6)",
    ] {
        assert!(text.contains(expected), "{expected} is not in\n{text}");
    }

    let json = scratch.perf_cli("trace --json -S -e file,sendto ./system_calls strings").succeeds();
    assert!(!acts_on_terminal(&json.stdout_bytes));
    let calls = objects(&json.stdout);
    let odd = calls.iter().find(|call| call["comm"] == "\x1b[31m\"odd\"").unwrap();
    assert_eq!(odd["args"]["filename"], "a\x1b[2J\n\"\\\\xff\u{202e}é");
    assert_eq!((&odd["errno"], &odd["result"]), (&json!("ENOENT"), &json!(-2)));
    let sent = calls_of(&calls, "sendto")[0];
    assert_eq!((&sent["args"]["buff"], &sent["cut"]), (&json!("p".repeat(64)), &json!(["buff"])));
}

#[test]
fn flags_choose_the_lines_and_the_status_is_the_workloads() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    let naps = |flags: &str| {
        let outcome = scratch.perf_cli("trace --json").words(flags).words("./system_calls naps");
        objects(&outcome.run().assert_status(7).stdout)
    };
    let names = |calls: &[Value]| {
        let names =
            calls.iter().filter_map(|call| call["syscall"].as_str().or(call["event"].as_str()));
        let mut names = Vec::from_iter(names.map(str::to_owned));
        names.dedup();
        names
    };
    assert_eq!(names(&naps("-e *sleep,exit_group")), ["clock_nanosleep", "exit_group"]);
    assert_eq!(names(&naps("-e sched:sched_process_exec")), ["sched:sched_process_exec"]);
    let mixed = naps("-e process,sched:sched_process_exec");
    assert_eq!(names(&mixed), ["sched:sched_process_exec", "execve", "exit_group"]);
    assert_eq!(mixed[0]["fields"]["filename"], "./system_calls");
    assert_eq!([&mixed[1]["state"], &mixed[2]["state"]], ["no_entry", "never_returns"]);
    let others = names(&naps("-e !clock_nanosleep,memory"));
    assert!(others.contains(&"close".into()), "{others:?}");
    assert!(!others.iter().any(|name| name.contains("sleep") || name == "mmap"), "{others:?}");

    let failed = naps("--failure");
    assert!(failed.iter().all(|call| call["errno"].is_string()));
    assert_eq!(calls_of(&failed, "close").len(), 5);
    // A short sleep may be late.
    let slow = naps("--duration 29.5 --call-graph unwind");
    assert!(slow.iter().all(|call| call["duration_ns"].as_u64() > Some(29_500_000)), "{slow:?}");
    let long = slow.iter().filter(|call| call["args"]["rqtp"]["tv_nsec"] == 30_000_000);
    let stacks = Vec::from_iter(long.map(|call| call["stack"].as_array().unwrap()));
    assert_eq!(stacks.len(), 3);
    assert!(stacks[0].windows(2).any(|frames| frames == ["doze", "main"]), "{stacks:?}");

    assert_eq!(traced(&scratch, "--max-events 5 -e *sleep ./system_calls naps").len(), 5);
}

#[test]
fn an_attached_call_is_shown_while_it_waits_and_its_ends_are_not_made_up() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    let mut echo = scratch.shell("mkfifo in; exec ./system_calls echo <> in").spawn();
    echo.wait_for_line("ready");
    let in_read = format!("until grep -qs pipe /proc/{}/wchan; do sleep 0.01; done", echo.pid());
    scratch.shell(&in_read).succeeds();
    let stuck = traced(&scratch, &format!("-s -p {} true", echo.pid())).remove(0);
    assert_eq!(stuck["threads"][0]["without_exit"][0]["syscall"], "read");
    let mut trace = scratch.perf_cli(&format!("trace -S -p {}", echo.pid())).spawn();
    trace.wait_for_line("read(fd: 0");
    scratch.write("in", "x");
    trace.wait_for_lines("read(fd: 0", 3);
    trace.signal(Signal::SIGINT);
    let text = trace.wait().assert_status(0).stderr.clone();
    let lines = Vec::from_iter(text.lines().skip(1).take(6));
    let expected = [
        ("         ? (         ): system_calls/", " read(fd: 0</", " ..."),
        ("         ? (         ): system_calls/", " ... [continued]: read(fd: 0</", "= 1"),
        (" ms): system_calls/", " getppid()", ""),
        (" ms): system_calls/", r#"buf: "heard\n", count: 6)"#, "= 6"),
        (" (         ): system_calls/", " read(fd: 0</", " ..."),
        (" (         ): system_calls/", "[continued]: read(fd: 0</", "= ? (had not returned)"),
    ];
    for (line, (start, call, end)) in lines.iter().zip(expected) {
        assert!(line.contains(start) && line.contains(call) && line.ends_with(end), "{text}");
    }
    assert!(text.contains("# read: 1 more had no exit in the trace after"), "{text}");
}

#[test]
fn lost_records_are_shown_and_pair_no_entry_with_another_calls_exit() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Need::TwoCpus);
    let scratch = with_workload();
    let trace = |flags: &str| {
        scratch.perf_cli("trace --json -e lseek").words(flags).words("./system_calls seeks 10000")
    };
    let outcome = trace("-S -m 1").succeeds();
    outcome.assert_stderr_has("records were lost").assert_stderr_has("with -m");
    let lines = objects(&outcome.stdout);
    assert!(lines.iter().any(|line| line["type"] == "lost"));
    let paired = Vec::from_iter(lines.iter().filter(|line| line["state"] == "returned"));
    assert!((1..20_000).contains(&paired.len()), "{}", paired.len());
    for call in paired {
        assert_eq!(call["args"]["offset"], call["result"], "{call}");
    }
    assert_eq!(super::row(lines.last().unwrap(), "lseek")["calls"], 20_000);
    assert_eq!(objects(&trace("-m 32M").succeeds().assert_quiet().stdout).len(), 20_000);
}

#[test]
fn perf_and_we_read_each_others_recordings_alike() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch = with_workload();
    // The time, duration, thread, name and result of each call that succeeded.
    let outline = |text: &str| {
        let whole = text.lines().filter(|line| line.contains(" ms): ") && !line.contains("= -1"));
        let parts = whole.map(|line| {
            let (start, rest) = line.split_at(line.match_indices('(').nth(1).unwrap().0);
            format!("{start} {}", rest.rsplit("= ").next().unwrap().split(' ').next().unwrap())
        });
        Vec::from_iter(parts)
    };
    scratch.perf_cli("trace record -o ours ./system_calls naps").run().assert_status(7);
    scratch.peer(Peer::Perf7, "trace record --no-bpf-event -o theirs ./system_calls naps").run();
    for file in ["ours", "theirs"] {
        let ours = scratch.perf_cli("trace -T -i").arg(file).succeeds().stderr;
        let theirs = scratch.peer(Peer::Perf7, "trace -T -i").arg(file).succeeds().stderr;
        assert!(outline(&ours).len() > 110, "{ours}");
        assert_eq!(outline(&ours), outline(&theirs));
        assert_eq!(ours.contains("libc.so.6\""), file == "ours");

        let sleeps = |text: &str| {
            let row = text.lines().find(|line| line.contains("clock_nanosleep")).unwrap();
            row.split_inclusive('%').next().unwrap().to_owned()
        };
        let ours = scratch.perf_cli("trace -s -i").arg(file).succeeds().stderr;
        let theirs = scratch.peer(Peer::Perf7, "trace -s -i").arg(file).succeeds().stderr;
        assert_eq!(sleeps(&ours), sleeps(&theirs));
    }
}

#[test]
fn bad_input_gets_its_cause_and_remedy() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = with_workload();
    scratch.perf_cli("record -e task-clock -o clock.data true").succeeds();
    scratch.perf_cli("record -e raw_syscalls:* -c 3 -o sampled.data true").succeeds();
    scratch
        .perf_cli("trace record -e process,raw_syscalls:sys_exit -c 3 -o calls.data true")
        .succeeds();
    for (words, message) in [
        ("-e opnat true", "did you mean openat?"),
        ("-e read,,write true", "\"\" is no system call"),
        ("-e !all true", "none of the system calls"),
        ("-e read --filter fd==1 true", "-e syscalls:sys_enter_read --filter"),
        ("-s -e faults true", "use -S for both"),
        ("-s --duration 1 true", "add -S"),
        ("--errno-summary --failure true", "add -S"),
        ("--string-limit 5000 true", "from 0 to 4096"),
        ("--duration=-1 true", "a number of milliseconds"),
        ("-C 4000 true", "some of the online CPUs"),
        ("--no-syscalls true", "leaves nothing to trace"),
        ("-G a -G b true", "one cgroup"),
        ("-u 4194305", "has no running process"),
        ("record -C 0 --dry-run true", "leave out -C"),
        ("record --all-user true", "leave that out"),
        ("-e read,!faults true", "only system calls can be left out"),
        ("-e faults --failure true", "add --syscalls"),
        ("-i sampled.data", "cannot be paired"),
        ("-i clock.data", "Record them with `perf-cli trace record"),
        ("-i calls.data -e sched:sched_switch", "it has no event \"sched:sched_switch\""),
        ("-i calls.data -o calls.data", "calls.data"),
        ("-s -p 4194305", "no process or thread 4194305"),
    ] {
        scratch.perf_cli("trace").words(words).fails().assert_stderr_has(message);
    }
    scratch.perf_cli("trace -i calls.data").succeeds().assert_stderr_has("exit_group()");
    let filtered =
        ["-e", "syscalls:sys_enter_close", "--filter", "fd > 100", "./system_calls", "naps"];
    assert_eq!(scratch.perf_cli("trace").args(filtered).run().stderr.lines().count(), 5);
    for words in ["trace true", "trace -s true", "trace record true"] {
        scratch.perf_cli_unprivileged(words).fails().assert_stderr_has("sudo");
    }
}

#[test]
fn ctrl_c_lets_the_workload_end_in_its_own_way() {
    needs!(Need::Root, Need::Tracepoints);
    let script = "trap 'exit 5' INT; echo ready; while :; do sleep 0.05; done";
    for flags in ["-s", "-e exit_group"] {
        let scratch = Scratch::new();
        // Tests that run as a background job ignore SIGINT, and a shell cannot trap it then.
        let shell = ["env", "--default-signal=INT", "sh", "-c", script];
        let mut trace = scratch.perf_cli("trace").words(flags).args(shell).spawn();
        trace.wait_for_line("ready");
        trace.ctrl_c();
        trace.wait().assert_status(5);
    }
}

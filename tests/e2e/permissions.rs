//! What an ordinary user gets, and `doctor`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use harness::{Arch, Command, HOT_CHAIN, Need, Scratch, needs, perf_cli, workload};

/// A scratch folder that any user may work in, with our command and `hot`.
fn open_scratch() -> Scratch {
    let scratch = Scratch::new();
    fs::set_permissions(scratch.path(""), Permissions::from_mode(0o777)).unwrap();
    scratch.copy_in(perf_cli());
    fs::rename(scratch.copy_in(workload("hot.c")), scratch.path("hot")).unwrap();
    scratch
}

/// Runs `words` under `limits` as a user of this test's own, since a user's processes share one
/// allowance of buffers. Each test gives another `number`, below 4.
fn as_user(scratch: &Scratch, number: u32, limits: &str, words: &str) -> Command {
    let id = 1_000_000_000 + std::process::id() * 4 + number;
    let user = format!("setpriv --reuid {id} --regid {id} --clear-groups");
    scratch.command("prlimit").words(limits).words(&user).words(words)
}

fn warnings(said: &str) -> Vec<&str> {
    let is_fallback =
        |line: &&str| line.contains("user space only") || line.contains("locked memory");
    said.lines().filter(is_fallback).collect()
}

fn setting(name: &str) -> i64 {
    fs::read_to_string(format!("/proc/sys/kernel/{name}")).unwrap().trim().parse().unwrap()
}

#[test]
fn roots_commands_give_an_ordinary_user_a_profile() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    for (flags, depth) in
        [("", 1), ("-g", 3), ("--call-graph dwarf", 3), ("--call-graph unwind", 3)]
    {
        let scratch = open_scratch();
        let run = |words: &str| as_user(&scratch, 0, "--memlock=65536", words).succeeds();
        let said = run(&format!("./perf-cli record {flags} ./hot")).stderr;
        assert_eq!(
            warnings(&said).len(),
            usize::from(setting("perf_event_paranoid") > 1),
            "{said}"
        );
        let text = run("./perf-cli script --no-inline -F ip,sym").stdout;
        let names: Vec<_> =
            text.lines().filter_map(|line| line.split_whitespace().nth(1)).collect();
        let chains = names.windows(depth).filter(|window| **window == HOT_CHAIN[..depth]).count();
        assert!(chains >= 20, "{flags}: {text}");
    }
}

#[test]
fn buffers_shrink_to_what_is_left_and_one_line_says_so() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let scratch = open_scratch();
    // The outer recorder takes the user's allowance, which leaves the inner one 32 KiB for each CPU.
    let cpus = scratch.command("getconf").arg("_NPROCESSORS_ONLN").succeeds().stdout;
    let limit = format!("--memlock={}", cpus.trim().parse::<u32>().unwrap() << 15);
    let nested = "./perf-cli record -q -n -e dummy:u -o outer ./perf-cli record -g ./hot";
    let said = as_user(&scratch, 1, &limit, nested).succeeds().stderr;
    let [line] = warnings(&said)[..] else { panic!("{said}") };
    assert!(line.contains("locked memory is short"), "{said}");
    scratch.perf_cli("script -f").succeeds().assert_stdout_has(HOT_CHAIN[2]);
}

#[test]
fn what_a_recorder_without_locked_memory_is_told_works() {
    needs!(Need::Root, Need::PerfEvents);
    let scratch = open_scratch();
    // The outer recorder may lock more than the user's allowance, and so leaves none of that.
    let outer = "./perf-cli record -q -n -e dummy:u -o outer";
    let run = |limits: &str, words: &str| as_user(&scratch, 3, limits, words);
    let nested = |limit: &str| format!("{outer} prlimit {limit} ./perf-cli record true");
    let said = run("--memlock=8388608", &nested("--memlock=0")).fails().stderr;
    assert!(
        said.contains("end another one, or raise `ulimit -l`") && !said.contains("-m"),
        "{said}"
    );
    run("--memlock=0", "./perf-cli record true").succeeds();
    run("--memlock=8388608", &nested("--memlock=8388608")).succeeds();

    run("--memlock=0", "./perf-cli record -m 4096 true").fails().assert_stderr_has("fewer with -m");
    run("--memlock=0", "./perf-cli record -m 128 true").succeeds();
}

#[test]
fn the_descriptor_limit_is_raised_as_far_as_allowed_but_not_for_the_workload() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let record = |limits: &str| {
        let events = ["cpu-clock:u"; 24].join(",");
        let limited = scratch.command("prlimit").words(limits).arg(perf_cli());
        limited.words(&format!("record -o perf.data -e {events} sh -c")).arg("ulimit -n")
    };
    assert_eq!(record("--nofile=20:").succeeds().stdout, "20\n");
    record("--nofile=20:20").fails().assert_stderr_has("hard limit of `ulimit -n`");
}

#[test]
fn doctor_tells_root_from_an_ordinary_user() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = open_scratch();
    let root = scratch.perf_cli("doctor").succeeds();
    for subject in ["perf events", "paranoid level", "capabilities", "locked memory", "tracefs"] {
        root.assert_stdout_has(&format!("ok       {subject}"));
    }
    let user = as_user(&scratch, 2, "--memlock=0 --nofile=64", "./perf-cli doctor").succeeds();
    user.assert_stdout_has("limited  capabilities").assert_stdout_has("at most 64,");
    user.assert_stdout_has(&format!("{} KiB of buffers", setting("perf_event_mlock_kb")));
    // The root of a user namespace is an ordinary user to the kernel's events.
    let contained = scratch.command("unshare").words("-U -r ./perf-cli doctor").succeeds();
    contained.assert_stdout_has("limited  capabilities");
}

#[test]
fn doctors_commands_mend_what_it_finds_and_it_changes_nothing_itself() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = open_scratch();
    let commands = r#"
        user='/usr/bin/setpriv --reuid 1000 --regid 0 --clear-groups'
        state() { cat /proc/mounts /proc/sys/kernel/perf_event_paranoid /proc/sys/kernel/kptr_restrict; }
        sudo() { "$@"; }
        mend() { eval "$(sed -n 's/^ *\$ \(sudo \(sysctl\|mount\)\)/\1/p' "$1" | sort -r)"; }
        PATH=$PATH:/usr/sbin:/sbin
        umount /sys/kernel/tracing /sys/kernel/debug 2>/dev/null || true
        sysctl -q kernel.perf_event_paranoid=3 kernel.kptr_restrict=1
        before=$(state)
        ./perf-cli doctor >as-root
        if $user ./perf-cli doctor >first || $user ./perf-cli record true 2>refusal; then exit 1; fi
        test "$before" = "$(state)"
        mend first
        $user ./perf-cli doctor >second
        mend second
        $user ./perf-cli doctor >third
        $user ./perf-cli record -N -o /tmp/all -a -e cpu-clock true"#;
    scratch.guest(Arch::Amd64, commands).succeeds();
    let text = |name| String::from_utf8(scratch.read(name)).unwrap();
    assert!(text("first").contains("BLOCKED  paranoid level"), "{}", text("first"));
    assert!(text("refusal").contains("sysctl kernel.perf_event_paranoid=2"));
    for subject in ["paranoid level", "kptr_restrict", "tracefs"] {
        let is_ok = |name| text(name).contains(&format!("ok       {subject}"));
        assert!(!is_ok("first") && is_ok("third"), "{}{}", text("first"), text("third"));
    }
}

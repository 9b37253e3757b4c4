//! `--filter` on events that are not tracepoints, judged by page faults at known addresses.

use std::ops::Range;

use harness::{Arch, Need, Peer, Scratch, needs, perf_cli, workload};

const BASE: u64 = 0x7000_0000;
const STEP: u64 = 0x1_0000;
const OURS: &str = "addr >= 0x70000000, addr < 0x70400000";

/// The pages of `toucher.c` in the output of `script -F addr`, which must hold nothing else.
#[track_caller]
fn pages(addresses: &str) -> Vec<u64> {
    let address = |line: &str| u64::from_str_radix(line.trim(), 16).unwrap();
    let mut pages: Vec<_> = addresses.lines().map(|line| (address(line) - BASE) / STEP).collect();
    pages.sort_unstable();
    pages
}

#[track_caller]
fn check(flags: &str, filter: &str, expected: Range<u64>) {
    let scratch = Scratch::new();
    let record = scratch.perf_cli(&format!("record -d -c 1 {flags} -e faults"));
    record.args(["--filter", OURS, "--filter", filter]).arg(workload("toucher.c")).succeeds();
    let kept = pages(&scratch.perf_cli("script -F addr").succeeds().stdout);
    assert_eq!(kept, expected.collect::<Vec<_>>(), "{filter}");
}

#[test]
fn exactly_the_matching_samples_are_kept_in_threads_and_children() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    check("", "ip > 0", 0..60);
    check("", "ip == 0", 0..0);
    check("", "addr > 0x70030000, addr <= 0x70200000", 4..33);
    check("", "addr == 0x70010000 || addr == 0x70020000, addr != 0x70010000", 2..3);
    check("", "addr & 0x200000", 32..60);
    check("", "uid == 1234, gid == 5678", 30..60);
    check("", "uid == 0", 0..30);
    check("-P", "period == 1, mem_op == na, mem_dtlb == na, mem_lock != locked", 0..60);
    check("-W --transaction", "weight > 0 || ins_lat > 0 || txn != 0 || mem_op == load", 0..0);
    check("", &["ip > 0"; 62].join(","), 0..60);
}

#[test]
fn terms_see_the_values_that_samples_get() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Need::Linux(6, 3));
    check("--code-page-size", "code_pgsz >= 4096, code_pgsz & 0xfffff000", 0..60);
    // The page is not there yet when it faults.
    check("--phys-data --data-page-size", "phys_addr == 0, data_pgsz == 0", 0..60);
    check("--sample-identifier --sample-cpu", "id > 0, time > 1000000, cpu < 8192", 0..60);
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap();
    let path = |prefix| groups.lines().find_map(|line| Some(line.split_once(prefix)?.1));
    let own = path("perf_event:").or(path("0::")).expect("we are in a cgroup");
    check("--all-cgroups", &format!("cgroup == {own}"), 0..60);
    check("--all-cgroups", &format!("cgroup != {own}"), 0..0);
}

/// Attaches to a shell that keeps forking and then becomes the workload, so that its ID is known.
fn by_task_script() -> String {
    format!(
        r#"cpu=$(sed -n '/^Cpus_allowed_list/s/.*[^0-9]//p' /proc/self/status)
        taskset -c $cpu sh -c 'until [ -e go ]; do sleep 0.05; done; exec ./toucher' & id=$!
        ./perf-cli record -d -W -c 1 --sample-cpu -e faults -p $id \
            --filter "{OURS}, ip > 0x1000, ip < 0x800000000000, mem_op == na, weight == 0" \
            --filter "tid == $id || pid != $id, cpu == $cpu" -- sh -c ': >go; exec sleep 60' ||
            {{ kill $id; exit 1; }}
        ./perf-cli script -F addr"#
    )
}

#[track_caller]
fn assert_by_task(addresses: &str) {
    assert_eq!(pages(addresses), (0..10).chain(30..60).collect::<Vec<_>>());
}

#[test]
fn processes_threads_and_cpus_are_told_apart() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("toucher.c"));
    assert_by_task(&scratch.shell(&by_task_script()).succeeds().stdout);
}

#[test]
fn linux_6_1_filters_alike_or_refuses() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("toucher.c"));
    let script = by_task_script() + "\n! ./perf-cli record -e faults --filter 'time > 0' true";
    scratch.write("run", format!("({script}) >kept 2>errors || {{ cat errors; exit 1; }}"));
    scratch.guest(Arch::Amd64, "sh run").succeeds();
    assert_by_task(&String::from_utf8_lossy(&scratch.read("kept")));
    assert!(String::from_utf8_lossy(&scratch.read("errors")).contains("before Linux 6.3"));
}

#[test]
fn each_event_has_its_own_filter_and_its_own_count_of_dropped_samples() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    // The breakpoint is hit once, by root, and the two software events see the same faults.
    scratch
        .perf_cli("record -d -c 1 -e faults:u --filter addr==0x70010000")
        .words("-e minor-faults:u --filter addr>=0x70000000,addr<0x70050000")
        .words("-e mem:0x70140000/1:w:u --filter uid==1234")
        .arg(workload("toucher.c"))
        .succeeds();
    assert_eq!(pages(&scratch.perf_cli("script -F addr").succeeds().stdout), [0, 1, 1, 2, 3, 4]);
    for reader in [scratch.perf_cli("report --stats"), scratch.peer(Peer::Perf7, "report --stats")]
    {
        let stats = reader.succeeds().stdout;
        let counts = stats.lines().filter_map(|line| line.split_once("(BPF) events:"));
        let counts: Vec<u64> = counts.map(|(_, count)| count.trim().parse().unwrap()).collect();
        assert!(counts.len() == 3 && counts[0] >= 59 && counts[1] >= 55, "{stats}");
        assert_eq!(counts[2], 1, "{stats}");
    }
}

#[test]
fn an_ordinary_user_is_told_to_use_root() {
    needs!(Need::Root, Need::PerfEvents);
    let scratch = Scratch::new();
    let outcome = scratch.perf_cli_unprivileged("record -e cs:u --filter ip>0 touch ran").fails();
    outcome.assert_stderr_has("cannot filter the samples of 'cs:u'").assert_stderr_has("CAP_BPF");
    assert!(!scratch.path("ran").exists() && !scratch.path("perf.data").exists());
}

//! What an agent has stored is found again, and adds up.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{fs, thread};

use harness::{Need, Running, Runtime, Scratch, Signal, needs, workspace_dir};
use serde_json::{Value, json};

use super::{
    agent, busy_service, files_of, is_stopped, logged, python, service, stacks, stop,
    stored_samples, total, wait_for_intervals, wait_until,
};

fn now(scratch: &Scratch) -> String {
    scratch.command("date").args(["-u", "+%FT%T.%NZ"]).succeeds().stdout.trim().to_owned()
}

fn cpu_nanoseconds(process: &Running) -> u64 {
    let text = fs::read_to_string(format!("/proc/{}/schedstat", process.pid())).unwrap();
    text.split(' ').next().unwrap().parse().unwrap()
}

fn share_of(function: &str, scratch: &Scratch, flags: &str) -> f64 {
    let stacks = stacks(scratch, flags);
    let within = stacks.iter().filter(|(stack, _)| stack.contains(function));
    within.map(|(_, sum)| sum).sum::<u64>() as f64 / stacks.values().sum::<u64>() as f64
}

#[test]
fn a_planted_slowdown_is_found_by_time_and_label() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let services = ["api", "web", "db"].map(|name| service(&scratch, name, ""));
    let agent = agent(&scratch, &services.each_ref(), "--label version=7");
    let before = services.each_ref().map(cpu_nanoseconds);
    services.iter().for_each(|service| service.signal(Signal::SIGCONT));
    wait_for_intervals(&scratch, 6);
    let since = now(&scratch);
    services[0].signal(Signal::SIGUSR1);
    wait_for_intervals(&scratch, 8);
    services[0].signal(Signal::SIGUSR2);
    let slow = format!("--since {since} --until {}", now(&scratch));
    wait_for_intervals(&scratch, 4);
    services.iter().for_each(|service| service.signal(Signal::SIGSTOP));
    wait_until("all have stopped", || services.iter().all(is_stopped));
    stop(agent);

    let share = |flags: String| share_of("answer;check_quota", &scratch, &flags);
    assert!(share(format!("--where executable=api --where version=7 {slow}")) > 0.55);
    assert_eq!(share(format!("--where executable=api --until {since}")), 0.0);
    assert_eq!(share(format!("--where executable=web --where executable=db {slow}")), 0.0);
    let earlier = format!("--baseline-since 1h --baseline-until {since} --where executable=api");
    for baseline in [earlier.as_str(), "--baseline-where executable=web --where executable=api"] {
        let text =
            scratch.perf_cli("diff -i profiles").words(baseline).words(&slow).succeeds().stdout;
        let row = text.lines().find(|row| row.ends_with("check_quota"));
        assert!(row.is_some_and(|row| row.contains('+')), "{text}");
    }
    scratch.perf_cli("flamegraph -i profiles --where executable=api").words(&slow).succeeds();
    assert!(String::from_utf8(scratch.read("flamegraph.svg")).unwrap().contains("check_quota"));

    for ((service, before), name) in services.iter().zip(before).zip(["api", "web", "db"]) {
        let real = cpu_nanoseconds(service) - before;
        let stored =
            total(&scratch, &format!("--where executable={}", scratch.path(name).display()));
        assert!(stored.abs_diff(real) < real / 6, "{name} took {real} ns, and {stored} are stored");
    }
    let unknown = scratch.perf_cli("report -i profiles --where executable=cache").fails();
    unknown.assert_stderr_has("no sample has executable=cache").assert_stderr_has("/web");
}

#[test]
fn a_wait_that_goes_on_is_in_each_interval() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let service = service(&scratch, "api", "");
    let agent = agent(&scratch, &[&service], "--off-cpu");
    wait_for_intervals(&scratch, 3);
    let since = now(&scratch);
    // It is stopped all this time, in one wait that began before the agent did.
    thread::sleep(Duration::from_secs(3));
    let still = format!("--since {since} --until {}", now(&scratch));
    service.signal(Signal::SIGCONT);
    wait_for_intervals(&scratch, 5);
    stop(agent);
    let blocked = total(&scratch, &format!("--event offcpu-time --where executable=api {still}"));
    assert!((2_000_000_000..5_000_000_000).contains(&blocked), "{blocked}");
    assert!(share_of(";rest;", &scratch, "--wall") > 0.02);
}

#[test]
fn python_has_its_functions_in_every_interval() {
    needs!(Need::Root, Runtime::Python(13));
    let scratch = Scratch::new();
    let program = python(&scratch, Runtime::Python(13), "runtimes/bursts.py").arg("100000").spawn();
    let agent = agent(&scratch, &[&program], "");
    wait_for_intervals(&scratch, 5);
    let since = now(&scratch);
    wait_for_intervals(&scratch, 5);
    stop(agent);
    assert!(share_of(";burst", &scratch, &format!("--since {since}")) > 0.9);
}

#[test]
fn small_files_are_merged_and_no_reader_counts_a_sample_twice() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::DataFrames);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let agent = agent(&scratch, &[&service], "--label service=api --label version=7");
    wait_for_intervals(&scratch, 2);
    // An early copy has small files that the final one has merged.
    agent.signal(Signal::SIGSTOP);
    scratch.command("cp").words("-r profiles copy").succeeds();
    agent.signal(Signal::SIGCONT);
    let mut last_count = 0;
    for _ in 0..8 {
        let text = scratch.perf_cli("export --format jsonl -i profiles").succeeds().stdout;
        let samples = Vec::from_iter(text.lines());
        assert_eq!(std::collections::BTreeSet::from_iter(&samples).len(), samples.len());
        assert!(std::mem::replace(&mut last_count, samples.len()) <= last_count);
        wait_for_intervals(&scratch, 4);
    }
    let outcome = stop(agent);
    let (samples, intervals) =
        (logged(&outcome, " samples stored"), logged(&outcome, " intervals"));
    assert_eq!(stored_samples(&scratch), samples);
    for table in ["samples", "stacks", "recordings"] {
        assert!(files_of(&scratch, table).len() as u64 <= intervals - 19, "{outcome}");
    }
    let query = |sql: &str| -> Value {
        let answer = python(&scratch, Runtime::DataFrames, "query.py").stdin(sql).succeeds();
        serde_json::from_str(&answer.stdout).unwrap()
    };
    let joined = "samples JOIN stacks USING (recording_id, stack_id)";
    let counts = format!("SELECT count(*), (SELECT sum(samples) FROM recordings) FROM {joined}");
    assert_eq!(query(&counts), json!([[samples, samples]]));

    let nanoseconds = total(&scratch, "");
    scratch.command("cp").words("-rn copy/. profiles").run();
    assert_ne!(query("SELECT count(*) FROM samples"), json!([[samples]]));
    assert_eq!(stored_samples(&scratch), samples);
    let views = fs::read_to_string(workspace_dir().join("examples/fleet/tables.sql")).unwrap();
    assert_eq!(query(&(views + "SELECT sum(nanoseconds) FROM profile")), json!([[nanoseconds]]));
    scratch.perf_cli("export --format parquet -i profiles -o again").succeeds();
    let again = "export --format folded -i again --merge copy --where executable=api";
    assert_eq!(
        scratch.perf_cli(again).succeeds().stdout.lines().count(),
        stacks(&scratch, "").len()
    );
}

#[test]
fn old_samples_go_and_other_recordings_stay() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    scratch
        .perf_cli("export --format parquet -o profiles --label by=hand -- ./api brief 9000000")
        .succeeds();
    let own = total(&scratch, "");
    let neighbour = agent(&scratch, &[&service], "--label host=neighbour");
    wait_for_intervals(&scratch, 2);
    stop(neighbour);
    let copied = total(&scratch, "--where host=neighbour");
    let agent = agent(&scratch, &[&service], "--keep 2s --label by=agent");
    wait_for_intervals(&scratch, 2);
    let early = now(&scratch);
    thread::sleep(Duration::from_secs(3));
    wait_for_intervals(&scratch, 3);
    stop(agent).assert_stderr_has("hosts other than");
    assert_eq!(total(&scratch, "--where host=neighbour"), copied);
    let gone = scratch.perf_cli("report -i profiles --where by=agent --until").arg(early).fails();
    gone.assert_stderr_has("no sample is from before");
    assert!(total(&scratch, "--where by=agent") > 0);
    assert_eq!(total(&scratch, "--where by=hand"), own);
}

#[test]
fn the_folder_stays_within_its_size_and_is_private() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let mut agent = agent(&scratch, &[&service], "--max-size 300K");
    agent.wait_for_line("removed to stay within the size limit");
    wait_for_intervals(&scratch, 10);
    stop(agent);
    let files = scratch.command("find").arg("profiles").succeeds().stdout;
    let statuses = Vec::from_iter(files.lines().map(|file| scratch.path(file).metadata().unwrap()));
    assert!(statuses.iter().map(|status| status.blocks() * 512).sum::<u64>() <= 300 << 10);
    assert!(statuses.iter().all(|status| status.mode() & 0o077 == 0));
    assert!(total(&scratch, "--since 1m") > 0);
}

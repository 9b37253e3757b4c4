//! Kills, full disks, mistakes and floods of processes.

use std::time::Duration;
use std::{fs, thread};

use harness::{Need, Scratch, Signal, needs};

use super::{
    QUICKLY, agent, agent_command, busy_service, files_of, logged, service, stacks, stop,
    stored_samples, total, wait_for_intervals, wait_until,
};

#[test]
fn sigterm_writes_the_current_interval_and_so_does_the_targets_end() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let slowly = || {
        let command = scratch.perf_cli("agent -o profiles --interval 1h -F 499 -p");
        let agent = super::start(command.arg(service.pid().to_string()));
        thread::sleep(Duration::from_secs(2));
        agent
    };
    let first = logged(&stop(slowly()), " samples stored");
    assert!(first > 0 && stored_samples(&scratch) == first);
    let second = slowly();
    service.signal(Signal::SIGKILL);
    let second = second.wait();
    second.assert_status(0).assert_stderr_has("the sampled processes have ended");
    assert_eq!(stored_samples(&scratch), first + logged(&second, " samples stored"));
}

#[test]
fn a_kill_at_any_moment_keeps_all_that_was_stored() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::FullRun);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let mut random = fastrand::Rng::with_seed(24);
    for _ in 0..6 {
        let agent = agent(&scratch, &[&service], "");
        wait_for_intervals(&scratch, 4);
        let seen = total(&scratch, "");
        thread::sleep(Duration::from_millis(random.u64(..200)));
        agent.signal(Signal::SIGKILL);
        agent.wait();
        assert!(total(&scratch, "") >= seen);
    }
    stop(agent(&scratch, &[&service], ""));
    let [mut samples, mut stacks, mut rows] =
        ["samples", "stacks", "recordings"].map(|it| files_of(&scratch, it));
    [&mut samples, &mut stacks, &mut rows].into_iter().for_each(|files| files.sort());
    assert!(samples == stacks && samples == rows);
}

/// Each step is too brief to hit with a signal, so the states between them are made of copies.
#[test]
fn a_merge_that_was_cut_short_counts_each_sample_once_and_is_completed() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let first = agent(&scratch, &[&service], "");
    wait_for_intervals(&scratch, 4);
    stop(first);
    let (samples, small) = (stored_samples(&scratch), files_of(&scratch, "samples"));
    scratch.command("cp").words("-r profiles small").succeeds();
    // Other labels end the group, which is then merged.
    let second = agent(&scratch, &[&service], "--label run=2");
    super::wait_until("it is merged", || !files_of(&scratch, "recordings").contains(&small[0]));
    stop(second);
    let rows = "cd profiles; for row in recordings/*/*; do \
        if [ $($PERF_CLI export --format jsonl -i . --where run=2 --where recording_id=$(basename $row .parquet) | wc -l) != 0 ]; \
        then rm */*/$(basename $row); fi; done; cp -r . ../merged";
    scratch.shell(rows).succeeds();
    let merged = files_of(&scratch, "samples").remove(0).replace(".parquet", "");
    assert_eq!(stored_samples(&scratch), samples);

    service.signal(Signal::SIGSTOP);
    let hide = format!("cd profiles/samples/*; mv {merged}.parquet _{merged}.merged");
    for (state, is_complete) in [
        (format!("rm profiles/samples/*/{merged}.parquet"), false),
        (hide.clone(), true),
        (format!("{hide}; rm {}", small[0]), true),
        (format!("rm profiles/samples/*/{{{}}}", small.join(",")), true),
    ] {
        scratch
            .shell(&format!(
                "rm -r profiles; cp -r merged profiles; cp -r small/. profiles; {state}"
            ))
            .succeeds();
        assert_eq!(stored_samples(&scratch), samples, "{state}");
        stop(agent(&scratch, &[&service], ""));
        assert_eq!(stored_samples(&scratch), samples, "{state}");
        for table in ["samples", "stacks", "recordings"] {
            let expected = if is_complete { 1 } else { small.len() };
            assert_eq!(files_of(&scratch, table).len(), expected, "{table} after {state}");
        }
    }
}

#[test]
fn a_full_disk_costs_only_the_intervals_that_meet_it() {
    needs!(Need::Root, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    fs::create_dir(scratch.path("disk")).unwrap();
    let script = format!(
        r#"mount -t tmpfs -o size=4m none disk; cd disk
        count() {{ find profiles/samples -type f 2>/dev/null | wc -l; }}
        "$0" agent {QUICKLY} -p {} 2>../log & agent=$!
        until [ $(count) -ge 2 ]; do sleep 0.1; done
        cat /dev/zero >filler 2>/dev/null
        until grep -q 'No space left' ../log; do cat /dev/zero >>filler 2>/dev/null; sleep 0.1; done
        rm filler; before=$(count)
        until [ $(count) -ge $((before + 3)) ]; do sleep 0.1; done
        kill $agent; wait $agent && cp -r profiles .. && cat ../log >&2"#,
        service.pid()
    );
    let command = scratch.command("unshare").args(["-m", "sh", "-c", &script]);
    let outcome = command.arg(harness::perf_cli()).succeeds();
    outcome.assert_stderr_has("an interval was not stored");
    assert!(logged(&outcome, " not stored") > 0);
    assert_eq!(stored_samples(&scratch), logged(&outcome, " samples stored"));
}

#[test]
fn a_second_agent_is_refused() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = busy_service(&scratch);
    let mut first = agent(&scratch, &[&service], "");
    let second = agent_command(&scratch, &[&service], "").fails();
    second.assert_stderr_has(&format!("another agent, process {}, is writing", first.pid()));
    wait_for_intervals(&scratch, 1);

    fs::rename(scratch.path("profiles"), scratch.path("earlier")).unwrap();
    first.wait_for_line("was removed or replaced");
    agent_command(&scratch, &[&service], "").fails().assert_stderr_has("another agent");

    // Whoever finds its folder taken has to leave.
    let lock = fs::File::create(scratch.path("lock")).unwrap();
    lock.lock().unwrap();
    fs::rename(scratch.path("lock"), scratch.path("profiles/_agent.lock")).unwrap();
    first.wait().assert_status(1).assert_stderr_has("another agent is writing");
}

#[test]
fn brief_processes_keep_their_names_after_their_files_are_gone() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let service = service(&scratch, "api", "churn 0");
    let command = scratch.perf_cli("agent -o profiles --interval 1s -F 4999 -p");
    let agent = super::start(command.arg(service.pid().to_string()));
    service.signal(Signal::SIGCONT);
    wait_for_intervals(&scratch, 4);
    stop(agent);
    let stacks = stacks(&scratch, "");
    for program in ["api;", "copy-"] {
        let has_names =
            |stack: &String| stack.starts_with(program) && stack.ends_with(";answer;parse_request");
        assert!(stacks.keys().any(has_names), "{program} {stacks:#?}");
    }
}

#[test]
fn a_program_that_is_overwritten_in_place_keeps_its_names() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let (busy, idle) = (busy_service(&scratch), service(&scratch, "idle", ""));
    let command = scratch.perf_cli("agent -o profiles --interval 1h -F 4999 -p");
    let agent = super::start(command.arg(format!("{},{}", busy.pid(), idle.pid())));
    let has_read_it =
        || fs::read_to_string(format!("/proc/{}/maps", agent.pid())).unwrap().contains("/api\n");
    wait_until("the agent has the program", has_read_it);
    thread::sleep(Duration::from_secs(1));
    // Samples in a function that has not been unwound yet are still on their way.
    busy.signal(Signal::SIGUSR1);
    thread::sleep(Duration::from_millis(20));
    busy.signal(Signal::SIGKILL);
    busy.wait();
    fs::write(scratch.path("api"), "").unwrap();
    stop(agent);
    let stacks = stacks(&scratch, "");
    assert!(
        stacks.keys().any(|stack| stack.ends_with(";main;answer;parse_request")),
        "{stacks:#?}"
    );
}

#[test]
fn mistakes_are_refused_before_anything_is_written() {
    let scratch = Scratch::new();
    scratch.write("empty", "\n");
    for (flags, message) in [
        ("--interval 1ms", "from 100ms to 1h"),
        ("--interval soon", "such as 500ms"),
        ("--keep 1s", "at least one interval"),
        ("--max-size 1K", "at least 64K"),
        ("--call-graph dwarf", "unwind or fp"),
        ("--metrics 9464", "HOST:PORT"),
        ("--push-format pyroscope", "--push <URL>"),
        ("--push http://127.0.0.1:9 --push-format pyroscope --label 1st=a", "label \"1st\""),
        (
            "--push http://127.0.0.1:9 --push-format pyroscope --label a-b=1 --label a.b=2",
            "\"a.b\"",
        ),
        ("--push localhost:4318", "http://HOST:PORT"),
        ("--push http://me:hunter2@127.0.0.1:9", "give that as a token"),
        ("--push http://127.0.0.1:9 --push-header Authorization=hunter2", "give that as a token"),
        ("--push http://127.0.0.1:9 --push-token-file empty", "one line"),
        ("--push http://127.0.0.1:9 --push-token-file missing", "cannot use missing"),
    ] {
        let outcome = scratch.perf_cli("agent -o profiles -p 2147483647").words(flags).fails();
        assert!(!outcome.assert_stderr_has(message).stderr.contains("hunter2"));
        assert!(!scratch.path("profiles").exists(), "{flags}");
    }
}

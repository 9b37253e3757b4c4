//! Kinds of event, and forms of file.

use harness::{HOT_CHAIN, HOT_TRACEPOINT, Need, Peer, Scratch, compile, needs, workload};

use super::{assert_hot, script};

#[test]
fn samples_name_their_cgroup() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.perf_cli("record --all-cgroups -e task-clock").arg(workload("hot.c")).succeeds();
    let ours = scratch.perf_cli("script -F comm,cgroup,ip").succeeds().stdout;
    assert_eq!(ours, scratch.peer(Peer::Perf7, "script -F comm,cgroup,ip").succeeds().stdout);

    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap();
    let path = |prefix| groups.lines().find_map(|line| Some(line.split_once(prefix)?.1));
    let own = path("perf_event:").or(path("0::")).expect("we are in a cgroup");
    assert!(
        ours.lines().count() > 10 && ours.lines().all(|line| line.contains(&format!(" {own} ")))
    );
}

#[test]
fn the_hot_function_is_found_in_every_form_of_recording() {
    needs!(Need::FullRun, Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for (flags, mode) in [
        ("", ""),
        ("", "--thread"),
        ("--", "--fork"),
        ("-z", ""),
        ("-z3 -m 2", "--thread"),
        ("-e cpu-clock,page-faults", ""),
        ("-e {cpu-clock,page-faults}:S", ""),
        ("-e page-faults/period=1/,task-clock/call-graph=fp/", ""),
        ("--per-thread -B -k boottime", ""),
    ] {
        let scratch = Scratch::new();
        scratch.perf_cli(&format!("record {flags}")).arg(workload("hot.c")).words(mode).succeeds();
        assert_hot(&scratch);
    }
}

#[test]
fn a_pipe_carries_the_recording_and_nothing_of_the_workloads() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flags in ["-o -", "-z -o -", ""] {
        let scratch = Scratch::new();
        let pipeline = format!(r#"$PERF_CLI record {flags} sh -c "echo hello; $1" | cat >piped"#);
        scratch.shell(&pipeline).arg(workload("hot.c")).succeeds().assert_stderr_has("hello");
        assert!(!scratch.path("perf.data").exists());
        let words = "script -i - -F ip,sym";
        let [old, new] = Peer::ALL.map(|peer| scratch.peer(peer, words));
        for reader in [old, new, scratch.perf_cli(words)] {
            let read = reader.stdin(scratch.read("piped")).reads();
            assert!(read.stdout.matches("hot_leaf").count() >= 50, "{flags}: {read}");
        }
    }
}

#[test]
fn call_chains_are_whole_for_an_ordinary_user_too() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6);
    for flags in ["-g", "--call-graph dwarf,4096 -g"] {
        let scratch = Scratch::new();
        let hot = scratch.copy_in(workload("hot.c"));
        scratch.perf_cli_unprivileged(&format!("record -F 997 {flags}")).arg(hot).succeeds();
        let text = scratch.peer(Peer::Perf6, "script -f --no-inline -F ip,sym").succeeds().stdout;
        let names: Vec<_> =
            text.lines().filter_map(|line| line.split_whitespace().nth(1)).collect();
        let chains = names.windows(HOT_CHAIN.len()).filter(|window| *window == HOT_CHAIN).count();
        assert!(chains >= 20, "{flags}: {text}");
    }
}

#[test]
fn a_tracepoint_records_each_hit_that_its_filters_keep() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    let flags = format!("-e {HOT_TRACEPOINT}* --filter policy>1 --filter policy!=3 -e task-clock");
    let record = scratch.perf_cli(&format!("record {flags}")).arg(workload("hot.c"));
    record.words("--fork --calls 5").succeeds();
    assert_hot(&scratch);
    let hits = script(&scratch, "-F trace:trace -F sw:");
    assert_eq!(hits, ["policy: 0x00000002", "policy: 0x00000004"]);
}

#[test]
fn every_hit_is_written_or_counted_as_lost() {
    needs!(Need::Tracepoints, Need::CCompiler);
    // The recorder is stopped meanwhile, so its one page must overflow.
    let stop_and_call = r#"kill -STOP $PPID; "$0" 5000; kill -CONT $PPID"#;
    let scratch = Scratch::new();
    let record = scratch.perf_cli("record -m 1 -e syscalls:sys_enter_dup sh -c").arg(stop_and_call);
    let said = record.arg(workload("reader.c")).succeeds().stderr;
    let number_before = |text| {
        let before = said.split_once(text).expect(&said).0;
        before.rsplit([' ', '(']).next().unwrap().parse::<u32>().unwrap()
    };
    // Records of mappings and exits are lost too.
    let total = number_before(" samples)") + number_before(" records were lost");
    assert!((5000..5020).contains(&total), "{said}");
}

#[test]
fn a_breakpoint_catches_each_call() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    let hot = compile("cc", "hot.c", "-O1 -pthread -no-pie");
    let symbols = scratch.command("nm").arg(&hot).succeeds().stdout;
    let address = symbols.lines().find_map(|line| line.strip_suffix(" T main")).unwrap();
    scratch.perf_cli(&format!("record -e mem:0x{address}:x")).arg(hot).succeeds();
    assert_eq!(
        script(&scratch, "-F ip,sym"),
        [format!("{} main", address.trim_start_matches('0'))]
    );
}

#[test]
fn a_clock_stands_in_for_cycles_with_a_warning_where_they_were_asked_for() {
    needs!(Need::PerfEvents, Peer::Perf7);
    let scratch = Scratch::new();
    let said = scratch.perf_cli("record -e cycles:u true").succeeds().stderr;
    let events = scratch.peer(Peer::Perf7, "evlist").succeeds().stdout;
    assert_eq!(said.contains("falling back to task-clock"), !events.contains("cycles"), "{said}");
    assert!(events.contains("cycles") || events == "task-clock:u\n", "{events}");
    for unasked in ["record", "flamegraph --"] {
        let said = scratch.perf_cli(unasked).words("seq 3000000").succeeds();
        assert!(!said.stderr.contains("cycles"), "{said}");
    }
}

#[test]
fn the_kernel_is_mapped_with_its_build_id() {
    needs!(Need::Root, Need::PerfEvents, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e page-faults:k -c 1 true").succeeds();
    let samples = script(&scratch, "-F ip,sym,dso");
    let is_named =
        |line: &String| line.ends_with("([kernel.kallsyms])") && !line.contains("[unknown]");
    assert!(!samples.is_empty() && samples.iter().all(is_named), "{samples:?}");
    let id = scratch.peer(Peer::Perf7, "buildid-list -k").succeeds().stdout;
    let listed = scratch.peer(Peer::Perf7, "buildid-list").succeeds();
    listed.assert_stdout_has(&format!("{} [kernel.kallsyms]", id.trim()));
}

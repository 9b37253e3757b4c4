//! Whose events are recorded, and when.

use harness::{Arch, HOT_TRACEPOINT, Need, Peer, Scratch, Signal, needs, perf_cli, workload};

use super::{assert_hot, hot_samples, script};

#[test]
fn a_running_process_or_thread_is_recorded_until_it_ends() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    for flag in ["-p", "-t"] {
        let scratch = Scratch::new();
        let mut hot = scratch.command(workload("hot.c")).words("--thread --wait").spawn();
        let tid = hot.wait_for_line("ready").replace("ready ", "");
        let id = if flag == "-p" { hot.pid().to_string() } else { tid };
        let mut record = scratch.perf_cli(&format!("record {flag} {id}")).spawn();
        record.wait_for_line("Recording");
        hot.signal(Signal::SIGUSR1);
        record.wait().assert_status(0);
        hot.wait();
        assert_hot(&scratch);

        let notes = scratch.peer(Peer::Perf7, "buildid-list -i").arg(workload("hot.c")).succeeds();
        let listed = scratch.peer(Peer::Perf7, "buildid-list").succeeds();
        listed.assert_stdout_has(&format!(
            "{} {}",
            notes.stdout.trim(),
            workload("hot.c").display()
        ));
    }
}

#[test]
fn children_are_left_out_on_request() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.perf_cli("record --no-inherit").arg(workload("hot.c")).arg("--fork").succeeds();
    assert_eq!(hot_samples(&scratch), 0);
}

#[test]
fn a_delay_skips_the_start_and_still_knows_the_mappings() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    let record = scratch.perf_cli(&format!("record -D 50 -e {HOT_TRACEPOINT},task-clock"));
    let mut record = record.arg(workload("hot.c")).words("--wait --calls 1").spawn();
    let pid = record.wait_for_line("ready").replace("ready ", "");
    record.wait_for_line("Events enabled");
    scratch.shell(&format!("kill -USR1 {pid}")).succeeds();
    record.wait().assert_status(0);
    assert_hot(&scratch);
    assert_eq!(script(&scratch, "-F trace:trace -F sw:"), ["policy: 0x00000000"]);

    scratch.perf_cli("record -D -1").arg(workload("hot.c")).succeeds();
    assert_eq!(hot_samples(&scratch), 0);
}

/// Two counted callers run under each recording: one inside a cgroup, and one outside it.
const WHOLE_SYSTEM: &str = r#"
    mkdir /tmp/groups; mount -t cgroup2 none /tmp/groups; mkdir /tmp/groups/inner
    echo +cpu >/tmp/groups/cgroup.subtree_control
    both='./hot --millis 0 --calls 2; echo $$ >/tmp/groups/inner/cgroup.procs; ./hot --millis 0 --calls 3'
    ./perf-cli record -o all -a -e "$1" sh -c "$both"
    ./perf-cli record -o cpu -C 0 -e "$1" sh -c "$both"
    ./perf-cli record -o cgroup -a -e "$1" -G inner sh -c "$both"

    ./hot --wait >ready & hot=$!
    until [ -s ready ]; do sleep 0.1; done
    ./perf-cli record -F 500 -o perf.data 2>said & recorder=$!
    until grep -q Recording said; do sleep 0.1; done
    kill -USR1 $hot; wait $hot; kill -INT $recorder; wait $recorder || [ $? = 130 ]
    chmod a+w .; status=0
    /usr/bin/setpriv --reuid 65534 ./perf-cli record 2>refused || status=$?; [ $status = 1 ]
    cp /proc/kallsyms /proc/modules .; chmod a+r all cpu cgroup perf.data
"#;

#[test]
fn whole_cpus_and_cgroups_are_recorded_in_a_guest() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.copy_in(workload("hot.c"));
    scratch.copy_in(perf_cli());
    scratch.guest(Arch::Amd64, WHOLE_SYSTEM).arg(HOT_TRACEPOINT).succeeds();
    for (file, calls) in [("all", 5), ("cpu", 5), ("cgroup", 3)] {
        assert_eq!(
            script(&scratch, &format!("-f --kallsyms kallsyms -i {file} -F comm")),
            vec!["hot"; calls],
            "{file}"
        );
    }

    let refusal = String::from_utf8(scratch.read("refused")).unwrap();
    assert!(refusal.contains("`perf-cli record -- PROGRAM`"), "{refusal}");

    let samples = script(&scratch, "-f --kallsyms kallsyms -F comm,event,ip,sym -S hot_leaf");
    let is_hot = |line: &&String| line.starts_with("hot cpu-clock") && line.ends_with(" hot_leaf");
    assert!(samples.iter().filter(is_hot).count() >= 10, "{samples:?}");
    let maps = scratch.peer(Peer::Perf7, "script -f --show-mmap-events").succeeds();
    maps.assert_stdout_has("[kernel.kallsyms]_text");
    let modules = String::from_utf8(scratch.read("modules")).unwrap();
    maps.assert_stdout_has(&format!("[{}]", modules.split(' ').next().unwrap()));
}

//! Each flag opens the events that it opens in perf 7.3.

use harness::{Arch, Need, Peer, Scratch, needs};

#[test]
fn flags_give_the_attributes_that_perf_gives() {
    needs!(Need::Tracepoints, Peer::Perf7);
    let scratch = Scratch::new();
    for flags in [
        "-e cpu-clock:u,cs:k,faults:H,minor-faults:G,major-faults:ppI -F 99",
        "-e {cpu-clock,faults}:S -s --running-time",
        "-e {task-clock,cpu-clock}:u -c 100000 -P --no-inherit --sample-identifier",
        "-e sched:sched_process_exi*,cpu-clock/period=100000,name=tick/ --call-graph fp,32",
        "-e cpu-clock --call-graph dwarf,4001 -g --all-user",
        "-e cpu-clock -d -W -R -T --sample-cpu --switch-events --namespaces --all-kernel",
        "-e faults --phys-data --data-page-size --code-page-size --transaction --user-regs",
        "-e cs -g --user-callchains --no-buildid-mmap",
    ] {
        assert_same_attributes(&scratch, flags);
    }
}

#[test]
fn registers_have_perfs_names() {
    needs!(Need::Tracepoints, Peer::Perf7, Need::Host(Arch::Amd64));
    assert_same_attributes(&Scratch::new(), "-e cpu-clock --call-graph dwarf -Iax,sp");
}

#[track_caller]
fn assert_same_attributes(scratch: &Scratch, flags: &str) {
    let record = format!("record -N --no-bpf-event -k mono {flags} true");
    let [ours, theirs] =
        [scratch.perf_cli(&record), scratch.peer(Peer::Perf7, &record)].map(|recorder| {
            recorder.succeeds();
            let listed = scratch.peer(Peer::Perf7, "evlist -v").succeeds().stdout;
            // We write the shortest attribute that will do, and --no-bpf-event drops symbols too.
            let is_shared = |line: &&str| !line.starts_with(" size: ") && *line != " ksymbol: 1";
            let settings = listed.split([',', '\n']).filter(is_shared);
            settings.collect::<Vec<_>>().join(",")
        });
    assert_eq!(ours, theirs, "{flags}");
}

#[test]
fn a_dry_run_shows_the_plan_and_does_nothing() {
    let scratch = Scratch::new();
    let shown = scratch.perf_cli("record --dry-run -e cs -c 7 touch ran").succeeds();
    shown.assert_stdout_has("sample_period        7\n");
    assert!(!scratch.path("ran").exists() && !scratch.path("perf.data").exists());
}

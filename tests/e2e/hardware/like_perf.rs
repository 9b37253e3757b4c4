//! We and perf 7.3, on the same simulated machine.

use std::collections::{BTreeMap, BTreeSet};

use harness::{Command, Machine, Need, Peer, needs};
use serde_json::Value;

use super::with_real_tables;

/// The names of the tables' events, each after its PMU.
fn listed(list: Command) -> BTreeSet<String> {
    let objects: Vec<Value> = serde_json::from_str(&list.succeeds().stdout).unwrap();
    let of_tables = objects.iter().filter(|object| object["Topic"].is_string());
    let text = |object: &Value| {
        Some(format!("{}/{}/", object["Unit"].as_str()?, object["EventName"].as_str()?))
    };
    of_tables.filter_map(text).collect()
}

/// For each event, the attributes that were opened for it.
fn encodings(
    machine: &Machine,
    events: &[&String],
    stat: impl Fn(&str) -> Command,
) -> Vec<BTreeSet<(u32, [u64; 2])>> {
    // An event that nothing else opens tells where each ends.
    const MARK: &str = "uncore_imc_0/event=0xfe,umask=0xfe/";
    let marked: Vec<_> = events.iter().map(|event| format!("-e {event} -e {MARK}")).collect();
    machine.take_opened();
    stat(&format!("stat -C 0 {} true", marked.join(" "))).succeeds();
    let mut opened = machine.take_opened();
    opened.retain(|event| event.is_cpu_wide);
    let parts = opened.split(|event| event.config[0] == 0xfefe);
    parts.map(|part| part.iter().map(|event| (event.kind, event.config)).collect()).collect()
}

#[test]
fn published_events_are_encoded_as_perf_encodes_them() {
    needs!(Need::SharedFolder, Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    // Intel's table gives these an extended mask, which perf's copy of it lacks.
    let extended = ["uncore_m2hbm/unc_m2hbm_cms_clockticks/", "uncore_m2m/unc_m2m_cms_clockticks/"];
    for (name, least, exceptions) in [("xeon", 691, &extended[..]), ("hybrid", 533, &[])] {
        let machine = Machine::new(name);
        // With one CPU for all PMUs, both open events in the order in which they are written.
        machine.write("sys/devices/system/cpu/online", "0");
        if name == "hybrid" {
            machine.write("sys/bus/event_source/devices/cpu_atom/cpus", "0");
        }
        let theirs = listed(machine.peer(Peer::Perf7, "list --json"));
        let ours = listed(with_real_tables(&machine, "list --json"));
        let both: Vec<_> = ours.intersection(&theirs).collect();
        assert!(both.len() >= least, "{name}: {} of our {}", both.len(), ours.len());
        let ours = encodings(&machine, &both, |words| with_real_tables(&machine, words));
        let theirs = encodings(&machine, &both, |words| machine.peer(Peer::Perf7, words));
        let pairs = both.iter().zip(ours.iter().zip(&theirs));
        let differing: BTreeMap<_, _> =
            pairs.filter(|(_, (ours, theirs))| ours != theirs || ours.is_empty()).collect();
        assert!(
            ours.len() > both.len()
                && differing.keys().map(|event| event.as_str()).eq(exceptions.iter().copied()),
            "{name}: {differing:x?}"
        );
    }
}

#[test]
fn sums_by_place_and_by_pmu_are_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let machine = Machine::new("xeon");
    let places = [
        "",
        "-A",
        "--per-core",
        "--per-cluster",
        "--per-cache",
        "--per-cache=L2",
        "--per-die",
        "--per-socket",
    ];
    for place in places {
        for shape in ["", "-x,", "-j"] {
            let words = format!("stat -a {place} {shape} -e cycles,power/energy-pkg/ true");
            let text = |stat: Command| {
                let stderr = stat.succeeds().stderr;
                let lines = stderr.lines().filter(|line| !line.contains("seconds"));
                lines.map(|line| line.trim_end().to_owned()).collect::<Vec<_>>()
            };
            assert_eq!(
                text(machine.perf_cli(&words)),
                text(machine.peer(Peer::Perf7, &words)),
                "{words}"
            );
        }
    }
    let by_node = machine.perf_cli("stat -a --per-node -x, -e cycles true").succeeds();
    assert_eq!(super::counts(&by_node), ["N0,4,4000,,cycles", "N1,4,4000,,cycles"]);
}

#[test]
fn stored_counts_of_whole_cpus_are_added_up_as_they_were_live() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let machine = Machine::new("xeon");
    let (events, stat) = ("-x, -a -e cycles,cas_count_read", |words: String| {
        machine.perf_cli(&words).succeeds().stderr
    });
    stat(format!("stat record -o perf.data {events} true"));
    for place in ["", "-A", "--per-core", "--per-cache", "--per-die", "--per-socket", "--per-node"]
    {
        let live = stat(format!("stat {place} {events} true"))
            .replace(",cas_count", ",uncore_imc/cas_count");
        let stored =
            stat(format!("stat report -i perf.data -x, {place}")).replace("read/,", "read,");
        assert_eq!(stored, live.replace("read/,", "read,"), "{place}");
    }
    machine
        .perf_cli("stat report -i perf.data --per-cluster")
        .fails()
        .assert_stderr_has("no file says which cores form a cluster");
    for peer in Peer::ALL {
        let report = machine.peer(peer, "stat report -i perf.data --per-socket").succeeds();
        assert_eq!(report.stderr.matches("4000      cycles").count(), 2, "{report}");
        machine.peer(peer, "stat record -o theirs.data -a --per-core -e cycles true").succeeds();
        assert!(
            stat("stat report -x, -i theirs.data".into()).contains(",2,2000,,cycles,"),
            "{peer}"
        );
    }
}

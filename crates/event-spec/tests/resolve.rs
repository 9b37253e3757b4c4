//! Event text against made-up machines.

use std::fs;

use event_spec::{CallGraph, Catalogue, Category, Error, Event, EventList, Rate};
use perfdata_format::AttrFlags;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use tracefs::Tracefs;

const PLAIN: &[(&str, &str)] = &[
    ("cpu/type", "4"),
    ("cpu/format/event", "config:0-7,32-35"),
    ("cpu/format/umask", "config:8-15"),
    ("cpu/format/inv", "config:23"),
    ("cpu/format/ldlat", "config1:0-15"),
    ("cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
    ("cpu/events/open", "event=0x1,umask=?"),
    ("software/type", "1"),
    ("uncore_imc_0/type", "20"),
    ("uncore_imc_0/cpumask", "0"),
    ("uncore_imc_0/events/reads", "config=4"),
    ("uncore_imc_0/events/reads.unit", "MiB"),
    ("uncore_imc_1/type", "21"),
    ("uncore_imc_1/cpumask", "0"),
    ("uncore_imc_1/events/reads", "config=4"),
];

const HYBRID: &[(&str, &str)] = &[
    ("cpu_core/type", "4"),
    ("cpu_core/cpus", "0-3"),
    ("cpu_core/events/slots", "config=0x400"),
    ("cpu_atom/type", "10"),
    ("cpu_atom/cpus", "4-7"),
    ("cpu_lowpower/type", "11"),
    ("cpu_lowpower/cpus", ""),
];

struct Machine(TempDir);

impl Machine {
    fn new(pmus: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let tracepoints = [("sched/switch/id", "7"), ("sched/wakeup/id", "8"), ("app/up/id", "9")];
        for (folder, files) in [("bus/event_source/devices", pmus), ("events", &tracepoints)] {
            for (name, text) in files {
                let path = root.path().join(folder).join(name);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, format!("{text}\n")).unwrap();
            }
        }
        Self(root)
    }

    fn list(&self, text: &str) -> Result<EventList, Error> {
        let mut list = EventList::new(Catalogue::new(self.0.path(), Tracefs::at(self.0.path())));
        list.add(text).map(|()| list)
    }

    fn event(&self, text: &str) -> Event {
        self.list(text).unwrap().groups()[0].events[0].clone()
    }

    /// Expects each group as `NAME TYPE:CONFIG + ... @CPUS`.
    fn check(&self, text: &str, expected: &[&str]) {
        let describe =
            |event: &Event| format!("{} {}:{:x}", event.name, event.attr.kind.0, event.attr.config);
        let list = self.list(text).unwrap();
        let groups = list.groups().iter().map(|group| {
            let events: Vec<_> = group.events.iter().map(describe).collect();
            events.join(" + ")
                + &group.cpus.as_ref().map_or(String::new(), |cpus| format!(" @{cpus}"))
        });
        assert_eq!(groups.collect::<Vec<_>>(), expected, "{text}");
    }
}

#[test]
fn generic_events_have_the_numbers_of_the_manual() {
    let machine = Machine::new(PLAIN);
    machine.check(" Cycles , branch-misses:u\r\n", &["Cycles 0:0", "branch-misses:u 0:5"]);
    machine.check("cs,r1A8,ref-cycles", &["cs 1:3", "r1A8 4:1a8", "ref-cycles 0:9"]);
    machine.check(
        "L1-dcache-load-misses,llc-stores",
        &["L1-dcache-load-misses 3:10000", "llc-stores 3:102"],
    );
    machine.check("dTLB-misses,branch-loads", &["dTLB-misses 3:10003", "branch-loads 3:5"]);
}

#[test]
fn terms_are_placed_as_sysfs_says() {
    let machine = Machine::new(PLAIN);
    machine
        .check("cpu/event=0x28f, umask=3,inv/u", &["cpu/event=0x28f, umask=3,inv/u 4:20080038f"]);
    machine.check("cpu/r0x1a8,name='a,b/c'/", &["a,b/c 4:1a8"]);
    machine.check("cpu/cycles/,software/config=3/", &["cpu/cycles/ 0:0", "software/config=3/ 1:3"]);
    machine
        .check("MEM-LOADS:p,cpu/open,umask=2/", &["MEM-LOADS:p 4:1cd", "cpu/open,umask=2/ 4:201"]);
    machine.check("cs/cpu=0,cpu=2-3/", &["cs/cpu=0,cpu=2-3/ 1:3 @0,2-3"]);
    machine.check("imc/reads/", &["uncore_imc_0/reads/ 20:4 @0", "uncore_imc_1/reads/ 21:4 @0"]);
    assert_eq!(machine.event("cpu/ldlat=30,mem-loads/").attr.config1, 30);

    let overrides = machine.event("sched:switch/period=5,call-graph=dwarf,no-inherit/").overrides;
    assert_eq!(overrides.rate, Some(Rate::Period(5)));
    assert_eq!(overrides.call_graph, Some(CallGraph::Dwarf { stack_size: 8192 }));
    assert_eq!(overrides.inherit, Some(false));
}

#[test]
fn a_hybrid_machine_counts_on_each_kind_of_core() {
    let machine = Machine::new(HYBRID);
    machine.check(
        "cycles:P",
        &["cpu_atom/cycles/P 0:a00000000 @4-7", "cpu_core/cycles/P 0:400000000 @0-3"],
    );
    machine.check("r3c", &["cpu_atom/r3c/ 10:3c @4-7", "cpu_core/r3c/ 4:3c @0-3"]);
    machine.check(
        "cpu_atom/LLC-loads/,slots",
        &["cpu_atom/LLC-loads/ 3:a00000002 @4-7", "slots 4:400 @0-3"],
    );
    machine.check(
        "{instructions,cs,slots}",
        &[
            "cpu_atom/instructions/ 0:a00000001 + cs 1:3 @4-7",
            "cpu_core/instructions/ 0:400000001 + cs 1:3 + slots 4:400 @0-3",
        ],
    );
}

#[test]
fn modifiers_of_an_event_and_its_group_add_up() {
    let list = Machine::new(PLAIN).list("pair{cycles:kpp,cs}:uD").unwrap();
    let group = &list.groups()[0];
    assert_eq!(group.name.as_deref(), Some("pair"));
    assert_eq!(group.events[0].attr.flags, AttrFlags::EXCLUDE_HV | AttrFlags::PINNED);
    assert_eq!(group.events[0].attr.precise_ip, 2);
    assert_eq!(group.events[1].attr.flags, AttrFlags::EXCLUDE_HV | AttrFlags::EXCLUDE_KERNEL);
}

#[test]
fn breakpoints_take_a_length_an_access_and_terms() {
    let machine = Machine::new(PLAIN);
    for (text, expected) in [
        ("mem:0x1000", (0x1000, 4, 3)),
        ("mem:0x1000/8:w:u,cs", (0x1000, 8, 2)),
        ("mem:4096/2/name=x/", (0x1000, 2, 3)),
        ("mem:0x20:r/period=2/u", (0x20, 4, 1)),
    ] {
        let attr = machine.event(text).attr;
        assert_eq!((attr.config1, attr.config2, attr.bp_type), expected, "{text}");
    }
}

#[test]
fn a_filter_covers_the_tracepoints_of_the_latest_text() {
    let machine = Machine::new(PLAIN);
    machine.check("sched:*:k,app:up", &["sched:switch:k 2:7", "sched:wakeup:k 2:8", "app:up 2:9"]);
    let mut list = machine.list("bpf-output").unwrap();
    assert!(matches!(list.filter("a"), Err(Error::NotFilterable(_))));
    list.add("sched:*").unwrap();
    list.filter("a || b").unwrap();
    list.filter("c").unwrap();
    let filters: Vec<_> =
        list.groups().iter().map(|group| group.events[0].filter.as_deref()).collect();
    assert_eq!(filters, [None, Some("(a || b) && (c)"), Some("(a || b) && (c)")]);
}

#[test]
fn cgroups_pair_with_events_as_written() {
    let mut list = Machine::new(HYBRID).list("cycles,cs,faults").unwrap();
    list.confine_to_cgroups("a,,b").unwrap();
    list.add("cs,faults").unwrap();
    list.confine_to_cgroups("c").unwrap();
    let cgroups: Vec<_> = list.groups().iter().map(|group| group.cgroup.as_deref()).collect();
    assert_eq!(cgroups, [Some("a"), Some("a"), None, Some("b"), Some("c"), Some("c")]);
    assert!(matches!(list.confine_to_cgroups("d"), Err(Error::CgroupWithoutEvent(_))));
}

#[test]
fn mistakes_are_explained() {
    let machine = Machine::new(PLAIN);
    for (text, expected) in [
        ("cyclez:u", "unknown event 'cyclez'; did you mean 'cycles'?"),
        ("wakeup", "did you mean 'sched:wakeup'?"),
        ("sched:swicth", "unknown tracepoint 'sched:swicth'; did you mean 'sched:switch'?"),
        ("cpv/event=1/", "did you mean 'cpu'?"),
        ("cpu/umsk=1/", "did you mean 'umask'? its terms are event, inv, ldlat, umask, config"),
        ("cpu/umask=256/", "'umask' needs a number from 0 to 255"),
        ("cpu/open/", "'umask' needs a value"),
        ("cpu/event=1", "closing '/'"),
        ("cycles:z", "'z' is none of the modifiers"),
        ("cycles:pppp", "highest precision"),
        ("cycles:b", "the modifier 'b' is not supported"),
        ("cycles/overwrite/", "the term 'overwrite' is not supported"),
        ("iTLB-stores", "unknown event"),
        ("{cs,{faults}}", "cannot hold another group"),
        ("{cs,faults", "closing '}'"),
        ("cs}", "'}' is out of place"),
        ("cs,", "name is missing"),
        ("mem:zz", "mem:0xADDRESS"),
        ("mem:1:wx", "cannot be combined"),
        ("sched:[", "not a valid pattern"),
    ] {
        let message = machine.list(text).unwrap_err().to_string();
        assert!(message.contains(expected), "{text}: {message}");
    }
}

#[test]
fn the_catalogue_lists_events_and_not_their_properties() {
    let machine = Machine::new(PLAIN);
    let list = machine.list("cs").unwrap();
    let entries = list.catalogue().entries(Category::Pmu).unwrap();
    let names: Vec<_> =
        entries.iter().filter(|entry| entry.matches("READ*")).map(|entry| &entry.name).collect();
    assert_eq!(names, ["uncore_imc_0/reads/", "uncore_imc_1/reads/"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 128, ..Default::default() })]
    #[test]
    fn any_text_gives_events_or_an_error(
        text in "(cs|cpu|mem|sched|l1d|r|0x1|name|é|[-,:/{}='*u ]){0,9}"
    ) {
        if let Ok(list) = Machine::new(PLAIN).list(&text) {
            prop_assert!(!list.groups().is_empty());
            prop_assert!(list.groups().iter().all(|group| !group.events.is_empty()));
        }
    }
}

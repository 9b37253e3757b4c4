//! Typed maps and globals, maps that start filled, and those that objects share.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, AsRawFd};

use bpf_loader::{Attached, Error, LoadOptions, Map, Object, Scope, plain};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use perf_events::Counter;
use perfdata_format::{Attr, EventKind};

use crate::fixture::{CALLS, Fixture, finish, iterate, needs_libbpf};

plain! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    struct Key { kind: u8, id: u32 }

    #[derive(Clone, Copy, Debug, PartialEq)]
    struct Value { count: u64, names: [[u8; 4]; 2] }

    #[derive(Debug)]
    struct Swapped { id: u32, kind: u8 }
}

fn tables(fixture: &Fixture) -> Object {
    let mut object = fixture.object("tables", &[]);
    object.set_value_size("stacks", 8 * 32).unwrap();
    object
}

fn only_count(map: &Map) -> u64 {
    map.typed::<u32, u64>().unwrap().get(&0).unwrap().unwrap()
}

fn map<'a>(attached: &'a Attached, name: &str) -> &'a Map {
    attached.map(name).unwrap()
}

#[test]
fn maps_and_globals_have_types_and_first_values() {
    needs_libbpf!();
    let fixture = Fixture::new();
    let mut object = tables(&fixture);
    object.set_global("id", 9_u32).unwrap().set_global("step", 2_u32).unwrap();
    let attached = fixture.run(&object, &LoadOptions::default());

    let counts = map(&attached, "counts").typed::<Key, Value>().unwrap();
    let (key, value) =
        (Key { kind: 2, id: 9 }, Value { count: 2 * CALLS, names: [*b"ab\0\0", *b"cd\0\0"] });
    assert_eq!(counts.entries().unwrap(), [(key, value)]);
    // The key's padding must be zero, as the program's is.
    assert_eq!(counts.get(&key).unwrap(), Some(value));
    let per_cpu = map(&attached, "per_cpu").per_cpu::<u32, u32>().unwrap();
    let each = per_cpu.get(&0).unwrap().unwrap();
    assert_eq!(u64::from(each.iter().sum::<u32>()), 2 * CALLS);
    let numbered: Vec<_> = (1..).take(each.len()).collect();
    per_cpu.set(&0, &numbered).unwrap();
    assert_eq!(per_cpu.entries().unwrap(), [(0, numbered)]);

    assert_eq!(
        [only_count(map(&attached, "first")), only_count(map(&attached, "second"))],
        [0, 2 * CALLS]
    );
    assert_eq!(attached.loaded().global::<u64>("tail_calls").unwrap().get().unwrap(), CALLS);
}

#[test]
fn a_global_changes_while_programs_run() {
    needs_libbpf!();
    let fixture = Fixture::new();
    let (loaded, workload) =
        (tables(&fixture).load(&LoadOptions::default()).unwrap(), fixture.hold());
    let attached = loaded.attach(Scope::FromExec(workload.pid())).unwrap();
    attached.loaded().global("step").unwrap().set(&3_u32).unwrap();
    finish(workload);
    assert_eq!(only_count(map(&attached, "second")), 3 * CALLS);
    let constant = attached.loaded().global("id").unwrap();
    assert!(matches!(constant.set(&3_u32), Err(Error::FixedGlobal { .. })));
    assert_eq!(constant.get().unwrap(), 1);
}

#[test]
fn a_wrong_type_is_refused() {
    needs_libbpf!();
    let mut object = tables(&Fixture::new());
    let loaded = object.load(&LoadOptions::default()).unwrap();
    let (counts, per_cpu) = (loaded.map("counts").unwrap(), loaded.map("per_cpu").unwrap());
    for (error, words) in [
        (
            counts.typed::<Key, u64>().unwrap_err(),
            "a value of the map \"counts\" takes 16 bytes, not 8",
        ),
        (
            counts.typed::<Swapped, Value>().unwrap_err(),
            "the field \"id\" is at bytes 4..8, not 0..4",
        ),
        (counts.per_cpu::<Key, Value>().unwrap_err(), "use `typed`"),
        (per_cpu.typed::<u32, u32>().unwrap_err(), "use `per_cpu`"),
        (counts.reader().unwrap_err(), "does not have messages"),
        (loaded.global::<u64>("step").unwrap_err(), "\"step\" takes 4 bytes, not 8"),
        (object.set_global("id", 1_u8).unwrap_err(), "\"id\" takes 4 bytes, not 1"),
        (object.set_global("nothing", 1_u8).unwrap_err(), "no global variable \"nothing\""),
        (
            object.set_value_size("stacks", 0).unwrap().load(&LoadOptions::default()).unwrap_err(),
            "leaves its size of a value to be set",
        ),
    ] {
        assert!(error.to_string().contains(words), "{error}");
    }
    object.set_value_size("stacks", 8).unwrap().set_autoload("continued", false).unwrap();
    assert!(
        matches!(object.load(&LoadOptions::default()), Err(Error::InitialValues { map, .. }) if map == "jumps")
    );
}

#[test]
fn many_entries_go_in_batches() {
    needs_libbpf!();
    const ENTRIES: u32 = 50_000;
    let mut object = tables(&Fixture::new());
    let loaded =
        object.set_max_entries("counts", ENTRIES).unwrap().load(&LoadOptions::default()).unwrap();
    let counts = loaded.map("counts").unwrap().typed::<Key, Value>().unwrap();
    let entry = |id: u32| (Key { kind: 1, id }, Value { count: id.into(), names: [[7; 4]; 2] });
    let entries: Vec<_> = (0..ENTRIES).map(entry).collect();
    counts.set_all(&entries).unwrap();
    assert!(counts.set_all(&[entry(ENTRIES)]).is_err(), "the map is full");
    for read in [counts.entries().unwrap(), counts.drain().unwrap()] {
        assert_eq!(read.len(), entries.len());
        assert!(BTreeMap::from_iter(read).into_iter().eq(entries.iter().copied()));
    }
    assert_eq!(counts.entries().unwrap(), []);

    let queue = loaded.map("queue").unwrap().typed::<(), u16>().unwrap();
    queue.set_all(&[((), 5), ((), 6)]).unwrap();
    assert_eq!([(); 3].map(|key| queue.take(&key).unwrap()), [Some(5), Some(6), None]);
}

#[test]
fn objects_share_a_map() {
    needs_libbpf!();
    let fixture = Fixture::new();
    let mut object = tables(&fixture);
    let first = fixture.run(&object, &LoadOptions::default());
    object.share_map("pinned", map(&first, "second")).unwrap();
    fixture.run(&object, &LoadOptions::default());
    assert_eq!(only_count(map(&first, "second")), 2 * CALLS);
    let error = object
        .share_map("pinned", map(&first, "counts"))
        .unwrap()
        .load(&LoadOptions::default())
        .unwrap_err();
    assert!(
        error.to_string().contains("the shared one is hash of 4 with keys of 8 bytes"),
        "{error}"
    );
}

#[test]
fn what_is_pinned_outlasts_its_object() {
    needs_libbpf!();
    let (fixture, folder) = (Fixture::new(), tempfile::tempdir().unwrap());
    let (object, mut options) = (tables(&fixture), LoadOptions::default());
    options.pin_folder = Some(folder.path().to_owned());
    let error = object.load(&options).unwrap_err();
    assert!(error.to_string().contains("mount -t bpf bpf"), "{error}");

    // The mount belongs to this thread, and ends with it.
    let with_bpffs = || {
        unshare(CloneFlags::CLONE_NEWNS).unwrap();
        let none = None::<&str>;
        mount(none, "/", none, MsFlags::MS_REC | MsFlags::MS_PRIVATE, none).unwrap();
        mount(Some("bpf"), folder.path(), Some("bpf"), MsFlags::empty(), none).unwrap();
        object.verify(&options).unwrap();
        assert!(!folder.path().join("pinned").exists());
        fixture.run(&object, &options);
        let attached = fixture.run(&object, &options);
        let fill = attached.loaded().program("fill").unwrap();
        fill.pin(folder.path().join("fill")).unwrap();
        assert!(fill.attach().unwrap_err().to_string().contains("on one tracepoint twice"));
        let link = fill.attach_at("tp/syscalls/sys_enter_getpgid").unwrap();
        assert!(
            link.pin(folder.path().join("link"))
                .unwrap_err()
                .to_string()
                .contains("it has a scope")
        );
        drop((link, attached));
        assert_eq!(only_count(&Map::open_pinned(folder.path().join("pinned")).unwrap()), 2 * CALLS);
        assert!(Map::open_pinned(folder.path().join("absent")).is_err());

        let loaded = fixture.object("rings", &[]).load(&options).unwrap();
        loaded.program("emit").unwrap().attach().unwrap().pin(folder.path().join("emit")).unwrap();
        let next = loaded.global::<u64>("next").unwrap();
        drop(loaded);
        std::fs::read(folder.path().join("emit")).unwrap();
        assert_eq!(next.get().unwrap(), 100);
    };
    std::thread::scope(|threads| threads.spawn(with_bpffs).join().unwrap());
}

#[test]
fn stacks_come_back_as_names() {
    needs_libbpf!();
    let fixture = Fixture::new();
    let (loaded, mut child) =
        (tables(&fixture).load(&LoadOptions::default()).unwrap(), fixture.start());
    let attached = loaded.attach(Scope::Threads(vec![child.id()])).unwrap();
    let place = format!("uprobe/{}:serve", fixture.app().display());
    let _link = attached.loaded().program("take_stack").unwrap().attach_at(&place).unwrap();
    let mut stacks = map(&attached, "stacks").stack_traces().unwrap();
    stacks.remember(child.id());
    assert!(matches!(stacks.kernel(-17), Err(Error::StackNotTaken { .. })));
    assert!(child.wait().unwrap().success());

    let id = |name| attached.loaded().global::<i64>(name).unwrap().get().unwrap();
    let user = stacks.user(id("user_stack"), child.id()).unwrap();
    assert_eq!(
        (user[0].to_string(), user[0].file.as_deref()),
        ("serve+0x0".into(), fixture.app().to_str())
    );
    let kernel = stacks.kernel(id("kernel_stack")).unwrap();
    assert!(kernel.iter().any(|frame| frame.to_string().contains("syscall")), "{kernel:?}");
}

#[test]
fn a_perf_event_array_keeps_its_length_and_the_callers_counters() {
    needs_libbpf!();
    let loaded = Fixture::new().object("counters", &[]).load(&LoadOptions::default()).unwrap();
    let mut clock = Attr::default();
    (clock.kind, clock.config) = (EventKind::SOFTWARE, 1);
    let us = perf_events::Scope::Thread { tid: 0, cpu: None };
    let clock = Counter::open(&clock, us, None).unwrap();
    let counters = loaded.map("counters").unwrap();
    assert_eq!(counters.info().max_entries, 5000);
    counters.typed::<u32, i32>().unwrap().set(&0, &clock.as_fd().as_raw_fd()).unwrap();

    let attached = loaded.attach(Scope::Threads(Vec::new())).unwrap();
    let before = clock.read().unwrap().value;
    iterate(attached.loaded(), "read_first");
    let read = attached.loaded().global::<u64>("nanoseconds").unwrap().get().unwrap();
    assert!((before.max(1)..=clock.read().unwrap().value).contains(&read), "{read}");
}

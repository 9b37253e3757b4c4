//! The objects inside Debian's libbpf-tools, which other people wrote for libbpf.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::process::Command;
use std::time::Duration;

use bpf_loader::{Attached, LoadOptions, Object, Plain, Scope, c_text, plain};
use harness::{Arch, Need, Scratch, needs};
use perf_events::{Counter, Workload};
use perfdata_format::{Attr, AttrFlags, EventKind};

use crate::fixture::{Fixture, finish, in_guest};

/// Each by the name of its tool.
fn all_objects() -> BTreeMap<String, Vec<u8>> {
    let listing = Scratch::new().shell("dpkg --listfiles libbpf-tools").succeeds().stdout;
    let tools = listing.lines().filter_map(|path| Some((path, path.strip_prefix("/usr/sbin/")?)));
    let tools = tools.filter(|(path, _)| !std::path::Path::new(path).is_symlink());
    tools
        .map(|(path, name)| (name.to_owned(), embedded_object(&std::fs::read(path).unwrap())))
        .collect()
}

/// It ends with its table of sections.
fn embedded_object(program: &[u8]) -> Vec<u8> {
    const EM_BPF: u16 = 247;
    let mut starts = (1..program.len()).map(|start| &program[start..]);
    let is_object = |rest: &&[u8]| {
        rest.starts_with(b"\x7fELF\x02") && u16::read_from(&rest[18..]) == Some(EM_BPF)
    };
    let object = starts.find(is_object).unwrap();
    let (table, sections) =
        (u64::read_from(&object[40..]).unwrap(), u16::read_from(&object[60..]).unwrap());
    object[..table as usize + 64 * usize::from(sections)].to_vec()
}

fn run_in_guest(test: &str, preparation: &str) {
    let scratch = Scratch::new();
    all_objects().iter().for_each(|(name, bytes)| scratch.write(&format!("{name}.o"), bytes));
    scratch.copy_in(Fixture::new().program("activity"));
    in_guest(&scratch, preparation, test);
}

#[test]
fn every_object_opens() {
    needs!(Need::LibbpfTools);
    let objects = all_objects();
    assert!(objects.len() >= 52, "{:?}", objects.keys());
    for (name, bytes) in objects {
        let object = Object::from_bytes(name, &bytes).unwrap_or_else(|error| panic!("{error}"));
        assert!(!object.programs().is_empty());
    }
}

#[test]
fn all_that_libbpf_loads_is_loaded() {
    needs!(Need::LibbpfTools, Need::Bpftool, Need::CCompiler, Need::Guest(Arch::Amd64));
    let with_libbpf = "for object in *.o; do
        if /usr/sbin/bpftool prog loadall $object /sys/fs/bpf/all 2>/dev/null; then echo $object; fi
        rm -rf /sys/fs/bpf/all
    done >loaded";
    run_in_guest("load_what_libbpf_did", with_libbpf);
}

#[test]
#[ignore = "another test runs it in a guest"]
fn load_what_libbpf_did() {
    let loaded = std::fs::read_to_string("loaded").unwrap();
    assert!(loaded.lines().count() > 35, "{loaded}");
    let load = |file| Object::open(file)?.load(&LoadOptions::default());
    let errors: Vec<_> =
        loaded.lines().filter_map(|file| Some(format!("{file}: {}", load(file).err()?))).collect();
    assert!(errors.is_empty(), "{}", errors.join("\n"));
}

#[test]
fn adjusted_tools_see_what_a_program_does() {
    needs!(Need::LibbpfTools, Need::CCompiler, Need::Guest(Arch::Amd64));
    run_in_guest("drive_tools", "ip link set lo up");
}

type Check = Box<dyn FnOnce(&mut Attached)>;
/// It is given the ID of the process.
type Adjust = fn(&mut Object, u32) -> bpf_loader::Result<Check>;

/// Each adjusts its object as its tool does, and says what it must see of `activity.c`.
const TOOLS: [(&str, Adjust); 12] = [
    ("funclatency", funclatency),
    ("fsdist", fsdist),
    ("fsslower", fsslower),
    ("offcputime", offcputime),
    ("wakeuptime", wakeuptime),
    ("klockstat", klockstat),
    ("bashreadline", bashreadline),
    ("gethostlatency", gethostlatency),
    ("javagc", javagc),
    ("cachestat", cachestat),
    ("vfsstat", vfsstat),
    ("tcpconnect", tcpconnect),
];

#[test]
#[ignore = "another test runs it in a guest"]
fn drive_tools() {
    for (name, adjust) in TOOLS {
        let workload = Workload::hold(Command::new("./activity")).unwrap();
        let (pid, mut object) = (workload.pid(), Object::open(format!("{name}.o")).unwrap());
        let started = adjust(&mut object, pid).and_then(|check| {
            // A sleeper is woken by other tasks.
            let scope = if matches!(name, "offcputime" | "wakeuptime") {
                Scope::System
            } else {
                Scope::FromExec(pid)
            };
            Ok((check, object.load(&LoadOptions::default())?.attach(scope)?))
        });
        let (check, mut attached) = started.unwrap_or_else(|error| panic!("{name}: {error}"));
        finish(workload);
        check(&mut attached);
    }
    runqlen();
}

fn keep_only(object: &mut Object, is_kept: impl Fn(&str) -> bool) -> bpf_loader::Result<()> {
    let names: Vec<_> = object.programs().iter().map(|program| program.name.clone()).collect();
    names.iter().try_for_each(|name| object.set_autoload(name, is_kept(name)).map(drop))
}

fn global<T: Plain>(attached: &Attached, name: &str) -> T {
    attached.loaded().global(name).unwrap().get().unwrap()
}

/// The start of each.
fn messages<T: Plain>(attached: &mut Attached) -> Vec<T> {
    let all = attached.read(Duration::ZERO).unwrap();
    all.iter().map(|message| T::read_from(&message.bytes).unwrap()).collect()
}

fn funclatency(object: &mut Object, _: u32) -> bpf_loader::Result<Check> {
    const MILLISECONDS: i32 = 2;
    object.set_global("units", MILLISECONDS)?;
    object.set_attach_point("dummy_kprobe", "uprobe/./activity:nap")?;
    object.set_attach_point("dummy_kretprobe", "uretprobe/./activity:nap")?;
    Ok(Box::new(|attached| {
        // Each slot is a power of two, and a nap takes 20 ms.
        let slots: [u32; 25] = global(attached, "hist");
        assert_eq!([&slots[..4], &slots[4..]].map(|part| part.iter().sum::<u32>()), [0, 5]);
    }))
}

/// With trampolines, on tmpfs.
fn fsdist(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    keep_only(object, |name| name.starts_with("file_write_f") || name.starts_with("file_sync_f"))?;
    for (operation, function) in [("write", "generic_file_write_iter"), ("sync", "noop_fsync")] {
        for end in ["fentry", "fexit"] {
            object.set_attach_point(
                &format!("file_{operation}_{end}"),
                &format!("{end}/{function}"),
            )?;
        }
    }
    object.set_global("target_pid", pid)?;
    Ok(Box::new(|attached| {
        let histograms: [[u32; 32]; 5] = global(attached, "hists");
        assert_eq!(histograms.map(|slots| slots.iter().sum::<u32>()), [0, 7, 0, 3, 0]);
    }))
}

/// With kprobes.
fn fsslower(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Event { microseconds: u64, end: u64, offset: i64, size: i64, pid: u32, operation: u32, file: [u8; 32] }
    }
    keep_only(object, |name| matches!(name, "file_sync_entry" | "file_sync_exit"))?;
    object.set_attach_point("file_sync_entry", "kprobe/noop_fsync")?;
    object.set_attach_point("file_sync_exit", "kretprobe/noop_fsync")?;
    Ok(Box::new(move |attached| {
        let seen: Vec<_> = messages::<Event>(attached)
            .iter()
            .map(|event| (event.pid, c_text(&event.file).into_owned()))
            .collect();
        assert_eq!(seen, vec![(pid, "watched".to_owned()); 3]);
    }))
}

/// The kernel drops a stack whose bucket is taken, and the workload makes about 40.
fn size_stacks<'a>(object: &'a mut Object, map: &str) -> bpf_loader::Result<&'a mut Object> {
    object.set_value_size(map, 8 * 24)?.set_max_entries(map, 1 << 18)
}

/// Tells of a stack's number whether it has the function.
fn stacks_through(
    attached: &Attached,
    map: &str,
    function: &str,
) -> impl FnMut(i32) -> bool + use<> {
    let (mut stacks, start) =
        (attached.map(map).unwrap().stack_traces().unwrap(), format!("{function}+"));
    move |stack| {
        let frames = stacks.kernel(stack.into()).unwrap_or_default();
        frames.iter().any(|frame| frame.to_string().starts_with(&start))
    }
}

fn offcputime(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Key { pid: u32, tgid: u32, user_stack_id: i32, kern_stack_id: i32 }
        struct Value { delta: u64, comm: [u8; 16] }
    }
    size_stacks(object, "stackmap")?.set_global("targ_tgid", pid)?;
    Ok(Box::new(|attached| {
        let mut waits =
            attached.map("info").unwrap().typed::<Key, Value>().unwrap().entries().unwrap();
        let mut is_nap = stacks_through(attached, "stackmap", "do_nanosleep");
        waits.retain(|(key, _)| is_nap(key.kern_stack_id));
        let microseconds: u64 = waits.iter().map(|(_, value)| value.delta).sum();
        // A nap's timer starts a little before the task leaves the CPU.
        assert!(microseconds > 50_000, "{microseconds}");
    }))
}

fn wakeuptime(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Key { waker: [u8; 16], target: [u8; 16], w_k_stack_id: i32 }
    }
    size_stacks(object, "stackmap")?
        .set_global("targ_pid", pid)?
        .set_global("max_block_ns", u64::MAX)?;
    Ok(Box::new(|attached| {
        let wakeups =
            attached.map("counts").unwrap().typed::<Key, u64>().unwrap().entries().unwrap();
        let mut is_by_timer = stacks_through(attached, "stackmap", "hrtimer_wakeup");
        assert!(
            wakeups
                .iter()
                .any(|(key, _)| c_text(&key.target) == "activity" && is_by_timer(key.w_k_stack_id))
        );
    }))
}

fn klockstat(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    keep_only(object, |name| matches!(name, "down_write" | "down_write_exit" | "up_write"))?;
    object.set_global("targ_tgid", pid)?;
    Ok(Box::new(|attached| {
        // Each write takes the file's lock once. The first word is the count.
        let mut takers =
            attached.map("stat_map").unwrap().typed::<i32, [u64; 14]>().unwrap().entries().unwrap();
        let mut is_write = stacks_through(attached, "stack_map", "vfs_write");
        takers.retain(|&(stack, _)| is_write(stack));
        assert_eq!(takers.iter().map(|(_, words)| words[0]).sum::<u64>(), 7);
    }))
}

fn bashreadline(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Line { pid: u32, text: [u8; 80] }
    }
    object.set_attach_point("printret", "uretprobe/./activity:readline")?;
    Ok(Box::new(move |attached| {
        let [line] = &messages::<Line>(attached)[..] else { panic!("there is one line") };
        assert_eq!((line.pid, &*c_text(&line.text)), (pid, "echo hello"));
    }))
}

fn gethostlatency(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Event { time: u64, pid: u32, comm: [u8; 16], host: [u8; 80] }
    }
    object.set_attach_point("handle_entry", "uprobe/libc:getaddrinfo")?;
    object.set_attach_point("handle_return", "uretprobe/libc:getaddrinfo")?;
    Ok(Box::new(move |attached| {
        let [event] = &messages::<Event>(attached)[..] else { panic!("there is one lookup") };
        assert_eq!((event.pid, &*c_text(&event.host)), (pid, "127.0.0.1"));
    }))
}

/// From each `gc__begin` to the next nap's end.
fn javagc(object: &mut Object, pid: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Collection { cpu: u32, pid: u32, ts: u64 }
    }
    object.set_attach_point("handle_gc_start", "usdt/./activity:hotspot:gc__begin")?;
    object.set_attach_point("handle_gc_end", "uretprobe/./activity:nap")?;
    Ok(Box::new(move |attached| {
        let collections = messages::<Collection>(attached);
        assert_eq!(collections.len(), 4);
        assert!(
            collections
                .iter()
                .all(|collection| collection.pid == pid && collection.ts >= 20_000_000)
        );
    }))
}

/// Linux 5.16 renamed two of its functions. Any that the program calls will do for the test.
fn cachestat(object: &mut Object, _: u32) -> bpf_loader::Result<Check> {
    keep_only(object, |name| name == "add_to_page_cache_lru")?;
    object.set_attach_point("add_to_page_cache_lru", "fentry/__x64_sys_getsid")?;
    Ok(Box::new(|attached| assert_eq!(global::<i64>(attached, "misses"), 5)))
}

fn vfsstat(object: &mut Object, _: u32) -> bpf_loader::Result<Check> {
    keep_only(object, |name| name.starts_with("kprobe_"))?;
    Ok(Box::new(|attached| {
        let [reads, writes, _syncs, opens, _creations]: [u64; 5] = global(attached, "stats");
        assert!(reads > 0 && writes == 7 && opens > 1, "{reads} {writes} {opens}");
    }))
}

fn tcpconnect(object: &mut Object, _: u32) -> bpf_loader::Result<Check> {
    plain! {
        struct Flow { saddr: [u8; 4], daddr: [u8; 4], sport: u16, dport: [u8; 2] }
    }
    object.set_global("do_count", true)?;
    Ok(Box::new(|attached| {
        let flows =
            attached.map("ipv4_count").unwrap().typed::<Flow, u64>().unwrap().drain().unwrap();
        let [(flow, count)] = &flows[..] else { panic!("there is one destination") };
        assert_eq!((flow.daddr, u16::from_be_bytes(flow.dport), *count), ([127, 0, 0, 1], 4321, 2));
    }))
}

/// It runs on a clock of the caller's. The program spins until it has had half a second.
fn runqlen() {
    let loaded = Object::open("runqlen.o").unwrap().load(&LoadOptions::default()).unwrap();
    let workload = Workload::hold(Command::new("./activity")).unwrap();
    let mut clock = Attr::default();
    (clock.kind, clock.sample_period) = (EventKind::SOFTWARE, 10_000_000);
    clock.flags = AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC;
    let event =
        Counter::open(&clock, perf_events::Scope::Thread { tid: workload.pid(), cpu: None }, None)
            .unwrap();
    let _link = loaded.program("do_sample").unwrap().attach_to_event(event.as_fd()).unwrap();
    finish(workload);
    let histograms: [[u32; 32]; 128] = loaded.global("hists").unwrap().get().unwrap();
    let (samples, periods) =
        (histograms[0].iter().sum::<u32>(), event.read().unwrap().value / 10_000_000);
    assert!((1..=periods + 1).contains(&samples.into()), "{samples} of {periods}");
}

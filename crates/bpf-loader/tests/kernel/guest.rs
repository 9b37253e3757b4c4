//! What hooks the kernel's own functions runs in a guest.

use bpf_loader::{LoadOptions, Object, Scope};
use harness::{Arch, Need, Scratch, needs};

use crate::fixture::{CALLS, Fixture, finish, globals, in_guest, in_newer_guest, section};

/// A source, a section, and the globals that each call adds to. `getsid(1)` looks up one task.
const CASES: [(&str, &str, &[u64]); 8] = [
    ("count", "fentry/find_task_by_vpid", &[1]),
    ("count", "fexit/find_task_by_vpid", &[1]),
    ("count", "kprobe/find_task_by_vpid", &[1]),
    ("count", "kretprobe/find_task_by_vpid", &[1]),
    ("count", "ksyscall/getsid", &[1]),
    ("count", "probe=sys_getsid", &[1]),
    ("count", "exec=./calls;hit=serve", &[1]),
    ("arguments", "e=sys_getsid pid=$arg1:s32 b=\\\\2 c=\\\\3", &[0, 1, 2, 3]),
];

#[test]
fn kernel_functions_count_every_call() {
    needs!(Need::Guest(Arch::Amd64), Need::Clang, Need::CCompiler);
    let (fixture, scratch) = (Fixture::new(), Scratch::new());
    for (number, (source, name, _)) in CASES.into_iter().enumerate() {
        scratch.write(&format!("{number}.o"), fixture.bytes(source, &[&section(name), "-DTYPED"]));
    }
    scratch.copy_in(fixture.app());
    in_guest(&scratch, "", "in_the_guest");
}

#[test]
#[ignore = "the other test runs it in a guest"]
fn in_the_guest() {
    for (number, (_, name, per_call)) in CASES.into_iter().enumerate() {
        let object = Object::open(format!("{number}.o")).unwrap();
        let attached = Fixture::built_here().run(&object, &LoadOptions::default());
        let expected: Vec<_> = per_call.iter().map(|count| count * CALLS).collect();
        assert_eq!(globals(&attached), expected, "{name}");
    }
}

#[test]
fn modules_variables_many_kprobes_and_map_iterators_work() {
    needs!(Need::NewerGuest, Need::Clang, Need::CCompiler, Need::Libbpf, Need::Bpftool);
    let (fixture, scratch) = (Fixture::new(), Scratch::new());
    scratch.write("modules.o", fixture.bytes("modules", &[]));
    scratch.write("counters.o", fixture.bytes("counters", &[]));
    scratch.copy_in(fixture.app());
    let size = "/usr/sbin/bpftool btf dump file /sys/kernel/btf/9p | grep \"STRUCT 'v9fs_session_info'\" >size";
    in_newer_guest(&scratch, size, "with_modules");
}

#[test]
#[ignore = "the other test runs it in a guest"]
fn with_modules() {
    let loaded = Object::open("modules.o").unwrap().load(&LoadOptions::default()).unwrap();
    let workload = Fixture::built_here().hold();
    let attached = loaded.attach(Scope::FromExec(workload.pid())).unwrap();
    let program = attached.loaded().program("after_many").unwrap();
    let _link = program.with_cookie(3).attach_at("kretprobe.multi/*_sys_getsid").unwrap();
    // ftrace knows this one by another name.
    let alias = Object::open("modules.o").unwrap().load(&LoadOptions::default()).unwrap();
    drop(alias.program("at_many").unwrap().attach_at("kprobe.multi/__x64_sys_getppid").unwrap());
    finish(workload);
    let global = |name| attached.loaded().global::<u64>(name).unwrap().get().unwrap();
    assert_eq!(["entries", "returns", "cookies"].map(global), [CALLS, CALLS, 3 * CALLS]);
    // The workload is in a shared folder, and starts itself three times.
    assert!(global("opens") >= 3 && global("own_queues") == global("opens"));
    let described = std::fs::read_to_string("size").unwrap();
    assert!(described.contains(&format!(" size={} ", global("session_size"))), "{described}");
    iterate_over_a_map();
}

fn iterate_over_a_map() {
    let mut object = Object::open("counters.o").unwrap();
    let loaded = object.set_autoload("spell", true).unwrap().load(&LoadOptions::default()).unwrap();
    let (letters, spell) = (loaded.map("letters").unwrap(), loaded.program("spell").unwrap());
    letters.typed::<u32, u8>().unwrap().set_all(&[(0, b'a'), (1, b'b'), (2, b'c')]).unwrap();
    assert_eq!(std::io::read_to_string(spell.iterate_map(letters).unwrap()).unwrap(), "abc");
    assert!(spell.iterate().unwrap_err().to_string().contains("iterate_map"));
}

//! What hooks the kernel's own functions runs in a guest, whose kernel is also an older one.

use bpf_loader::{LoadOptions, Object};
use harness::{Arch, Need, Scratch, needs};

use crate::fixture::{CALLS, Fixture, globals, section};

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
    scratch.copy_in(std::env::current_exe().unwrap());
    let guest = scratch.guest(Arch::Amd64, "./kernel-* --ignored in_the_guest").succeeds();
    guest.assert_stdout_has("1 passed");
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

use bpf_loader::LoadOptions;
use perf_events::{Counter, Scope};
use perfdata_format::{Attr, AttrFlags, EventKind};

use crate::fixture::{CALLS, Fixture, finish, globals, needs_kernel, section, words};

#[test]
fn each_style_counts_every_call_with_and_without_debug_information() {
    needs_kernel!();
    let (fixture, getsid) = (Fixture::new(), format!("-DSYSTEM_CALL={}", libc::SYS_getsid));
    for (name, flag) in [
        ("syscalls:sys_enter_getsid", "-g0"),
        ("syscalls:sys_enter_getsid", "-DLICENSE=\"MIT\""),
        ("tracepoint/syscalls/sys_exit_getsid", "-g"),
        ("tp/syscalls/sys_enter_getsi?", "-g"),
        ("exec=@APP;hit=serve", "-g0"),
        ("exec=@APP;force=yes;left=serve%return", "-g"),
        ("uprobe/@APP:serve", "-g"),
        ("uretprobe/@APP:serve", "-g"),
        ("raw_tp/sys_enter", &getsid),
    ] {
        assert_eq!(fixture.hits("count", &[&section(name), flag]), CALLS, "{name} {flag}");
    }
    assert_eq!(fixture.hits("count", &[&section("tp_btf/sys_enter"), &getsid, "-DTYPED"]), CALLS);
}

#[test]
fn the_prologue_passes_arguments() {
    needs_kernel!();
    let fixture = Fixture::new();
    // Each task's ten calls have n = 0, -1, ... -9.
    for (arguments, flag, per_task) in [
        ("serve n request->size request->flags", "-g", [0, -45, -3000, 210]),
        ("serve limit request->next->size name:string", "-DSTRING", [10, 90, 0, 50]),
        ("serve%return a=$retval:s32 b=\\\\7 c=\\\\0", "-g0", [0, 45, 70, 0]),
    ] {
        let object =
            fixture.object("arguments", &[&section(&format!("exec=@APP;e={arguments}")), flag]);
        let sums = globals(&fixture.run(&object, &LoadOptions::default()));
        assert_eq!(sums, per_task.map(|sum: i64| (sum * 13) as u64), "{arguments}");
    }
}

#[test]
fn a_filter_on_the_callers_event_sees_each_sample() {
    needs_kernel!();
    let fixture = Fixture::new();
    let loaded =
        fixture.object("count", &[&section("perf_event")]).load(&Default::default()).unwrap();
    let workload = fixture.hold();
    let mut faults = Attr::default();
    (faults.kind, faults.config, faults.sample_period) = (EventKind::SOFTWARE, 2, 1);
    faults.flags = AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC | AttrFlags::INHERIT;
    let event =
        Counter::open(&faults, Scope::Thread { tid: workload.pid(), cpu: None }, None).unwrap();
    loaded.attach_to_event("count_with_a_long_name", std::os::fd::AsFd::as_fd(&event)).unwrap();
    finish(workload);
    // A child that is still exiting may yet fault.
    let counted = || event.read().unwrap().value;
    let before = counted();
    let hits = words(&loaded.map(".bss").unwrap().entries().unwrap()[0].1)[0];
    assert!(before > 20 && (before - 1..=counted()).contains(&hits), "{hits} of {before}");
}

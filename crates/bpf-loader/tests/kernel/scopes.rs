use std::process::Command;

use bpf_loader::{LoadOptions, Scope};
use perf_events::{Counter, hold_uprobe};
use perfdata_format::{Attr, AttrFlags, EventKind};
use tracefs::Tracefs;

use crate::fixture::{CALLS, Fixture, finish, globals, needs_kernel, section};

#[test]
fn running_targets_are_followed() {
    needs_kernel!();
    let fixture = Fixture::new();
    let scopes: [(fn(_) -> _, _); 2] = [(Scope::Processes, CALLS), (Scope::Threads, CALLS - 10)];
    for name in ["syscalls:sys_enter_getsid", "uprobe/@APP:serve"] {
        let object = fixture.object("count", &[&section(name)]);
        for (scope, expected) in scopes {
            let loaded = object.load(&LoadOptions::default()).unwrap();
            let (mut target, mut other) = (fixture.start(), fixture.start());
            let attached = loaded.attach(scope(vec![target.id()])).unwrap();
            assert!(other.wait().unwrap().success() && target.wait().unwrap().success());
            assert_eq!(globals(&attached), [expected], "{name}");
        }
    }
}

#[test]
fn the_whole_system_counts_every_process() {
    needs_kernel!();
    let fixture = Fixture::new();
    let loaded =
        fixture.object("count", &[&section("uprobe/@APP:serve")]).load(&Default::default());
    let attached = loaded.unwrap().attach(Scope::System).unwrap();
    finish(fixture.hold());
    finish(fixture.hold());
    assert_eq!(globals(&attached), [2 * CALLS]);
}

#[test]
fn nothing_counts_before_exec() {
    needs_kernel!();
    // The workload enters `execve` itself first, and three of its descendants do later.
    assert_eq!(Fixture::new().hits("count", &[&section("syscalls:sys_enter_execve")]), 3);
}

#[test]
fn the_result_decides_for_the_target_and_for_nobody_else() {
    needs_kernel!();
    let fixture = Fixture::new();
    for (name, event) in
        [("tp/syscalls/sys_enter_getsid", "sys_enter_getsid"), ("exec=@APP;hit=serve", "hit")]
    {
        let object = fixture.object("count", &[&section(name)]);
        for result in [0_u32, 1] {
            let loaded =
                object.load(LoadOptions::default().set_global("result", &result.to_ne_bytes()));
            let workloads = [fixture.hold(), fixture.hold()];
            let attached = loaded.unwrap().attach(Scope::FromExec(workloads[0].pid())).unwrap();
            let [traced] = attached.trace_events() else { panic!("{attached:?}") };
            assert_eq!(traced.name, event);
            let mut attr = Attr::default();
            (attr.kind, attr.flags) = (EventKind::TRACEPOINT, AttrFlags::INHERIT);
            attr.config = Tracefs::find().unwrap().id(&traced.tracepoint).unwrap();
            // The loader keeps the breakpoint in its target alone, and the kernel would lose the other's.
            let _held = hold_uprobe(attr.config, &[workloads[1].pid()], 0).unwrap();
            let counts = workloads.map(|workload| {
                let scope = perf_events::Scope::Thread { tid: workload.pid(), cpu: None };
                let counter = Counter::open(&attr, scope, None).unwrap();
                finish(workload);
                counter.read().unwrap().value
            });
            assert_eq!(counts, [CALLS * u64::from(result), CALLS], "{name}");
        }
    }
}

#[test]
fn scopes_hold_in_a_pid_namespace() {
    needs_kernel!();
    let mut command = Command::new("unshare");
    command.args(["--pid", "--fork", "--mount-proc"]).arg(std::env::current_exe().unwrap());
    let output = command.args(["running_targets", "before_exec"]).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("2 passed; 0 failed"), "{report}");
}

use std::time::Duration;

use bpf_loader::{LoadOptions, Loader, Scope};

use crate::fixture::{CALLS, Fixture, finish, needs_kernel, section};

#[test]
fn a_loader_reads_all_that_its_objects_emit_on_every_cpu() {
    needs_kernel!();
    let (fixture, mut loader) = (Fixture::new(), Loader::new());
    loader.add(fixture.object("stdout", &["-g0"]));
    loader.add(fixture.object("stdout", &[&section("exec=@APP;hit=serve")]));
    loader.load(&LoadOptions::default()).unwrap();
    let workload = fixture.hold();
    let pid = workload.pid();
    loader.attach(Scope::FromExec(pid)).unwrap();
    finish(workload);

    let messages = loader.read(Duration::ZERO).unwrap();
    assert_eq!(messages.len() as u64, 2 * CALLS);
    assert!(messages.iter().all(|message| message.text() == Some("Raise a BPF event!")));
    assert!(messages.is_sorted_by_key(|message| message.time));
    assert_eq!(messages.iter().filter(|message| message.tid == pid).count(), 2 * 20);
    assert_eq!(loader.attached()[0].output_maps(), [&messages[0].map]);
    assert_eq!(loader.read(Duration::ZERO).unwrap(), []);
    loader.clear();
    assert!(loader.attached().is_empty());
}

#[test]
fn what_does_not_fit_is_counted() {
    needs_kernel!();
    let (fixture, mut options) = (Fixture::new(), LoadOptions::default());
    options.buffer_size = 1;
    // The workload inherits this, and so fills one CPU's page.
    let mut one_cpu = nix::sched::CpuSet::new();
    one_cpu.set(nix::sched::sched_getcpu().unwrap()).unwrap();
    nix::sched::sched_setaffinity(nix::unistd::Pid::from_raw(0), &one_cpu).unwrap();
    let mut attached = fixture.run(&fixture.object("stdout", &[]), &options);
    let read = attached.read(Duration::ZERO).unwrap().len() as u64;
    assert_eq!(read + attached.lost(), CALLS);
    assert_eq!(attached.lost() > 0, perf_events::page_size() == 4096);
}

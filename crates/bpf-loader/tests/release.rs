//! Alone in its process, so that it can count that process's descriptors and probes.

#![cfg(feature = "bpf")]

#[allow(dead_code, unused_macros, unused_imports)]
#[path = "kernel/fixture.rs"]
mod fixture;

use std::{fs, process};

use bpf_loader::{LoadOptions, Scope};
use fixture::{Fixture, needs_kernel, section};
use tracefs::Tracefs;

/// Nothing is pinned, so descriptors and mappings are all that can hold a program or a map.
fn holdings() -> [usize; 3] {
    let group = format!("perf_cli_{}_", process::id());
    let probes = Tracefs::find().unwrap().probes().unwrap();
    [
        probes.iter().filter(|probe| probe.group.starts_with(&group)).count(),
        fs::read_dir("/proc/self/fd").unwrap().count(),
        fs::read_to_string("/proc/self/maps").unwrap().matches("perf_event").count(),
    ]
}

#[test]
fn nothing_is_left_after_a_drop_or_an_error() {
    needs_kernel!();
    let (fixture, probe) = (Fixture::new(), section("exec=@APP;hit=serve"));
    let before = holdings();
    let attached = fixture.run(&fixture.object("stdout", &[&probe]), &LoadOptions::default());
    assert!(holdings().iter().zip(before).all(|(&now, before)| now > before));
    drop(attached);
    assert_eq!(holdings(), before);

    for (second, thread) in [("raw_tp/nothing", process::id()), ("raw_tp/sys_exit", u32::MAX)] {
        let object = fixture.object("count", &[&probe, &format!("-DSECOND=\"{second}\"")]);
        let loaded = object.load(&LoadOptions::default()).unwrap();
        loaded.attach(Scope::Threads(vec![thread])).unwrap_err();
        assert_eq!(holdings(), before, "{second}");
    }
}

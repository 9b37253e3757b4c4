use std::os::fd::{AsFd, AsRawFd};

use bpf_loader::{Error, LoadOptions, RunningPrograms};

use crate::fixture::{CALLS, Fixture, globals, needs_kernel, words};

#[test]
fn each_style_of_map_gets_its_own_counts() {
    needs_kernel!();
    let fixture = Fixture::new();
    for style in [
        &["-DLINKAGE="][..],
        &["-DLINKAGE=static"],
        &["-DLINKAGE=", "-DWORDS=4", "-DTAIL=", "-g0"],
        &["-DLINKAGE=static", "-DWORDS=5", "-DTAIL=0"],
        &["-DLINKAGE=", "-DWORDS=7", "-DTAIL=0,0,1"],
        &["-DLINKAGE=static", "-DWORDS=9", "-DTAIL=0,0,7", "-g0"],
    ] {
        let attached = fixture.run(&fixture.object("maps", style), &LoadOptions::default());
        let total = |name| {
            let value = attached.map(name).unwrap().get(&2_u32.to_ne_bytes()).unwrap().unwrap();
            words(&value).iter().sum::<u64>()
        };
        assert_eq!(
            ["hash", "array", "per_cpu"].map(total),
            [1, 2, 3].map(|step| step * CALLS),
            "{style:?}"
        );
    }
}

#[test]
fn entries_are_set_listed_and_removed() {
    needs_kernel!();
    let loaded = Fixture::new().object("maps", &["-DLINKAGE="]).load(&Default::default()).unwrap();
    let map = loaded.map("hash").unwrap();
    map.set(&[1; 4], &[2; 8]).unwrap();
    assert_eq!(map.entries().unwrap(), [(vec![1; 4], vec![2; 8])]);
    assert!(matches!(map.set(&[1; 4], &[2]), Err(Error::WrongSize { expected: 8, given: 1, .. })));
    assert!(map.remove(&[1; 4]).unwrap());
    assert_eq!(map.get(&[1; 4]).unwrap(), None);
}

#[test]
fn a_constant_is_set_before_loading() {
    needs_kernel!();
    let (fixture, mut options) = (Fixture::new(), LoadOptions::default());
    let object = fixture.object("count", &[]);
    options.set_global("step", &5_u64.to_ne_bytes());
    assert_eq!(globals(&fixture.run(&object, &options)), [5 * CALLS]);
    assert!(matches!(object.load(options.set_global("step", &[1])), Err(Error::WrongSize { .. })));
}

#[test]
fn fields_are_moved_to_where_this_kernel_has_them() {
    needs_kernel!();
    assert_eq!(Fixture::new().hits("core", &[]), CALLS);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn libbpfs_macros_learn_that_system_calls_have_wrappers() {
    needs_kernel!();
    for flag in ["-g", "-g0"] {
        assert_eq!(
            Fixture::new().hits("externs", &["-DNAME=LINUX_HAS_SYSCALL_WRAPPER", flag]),
            CALLS
        );
    }
}

#[test]
fn metadata_is_typed_and_bound_to_a_program_that_never_reads_it() {
    needs_kernel!();
    let flags = ["-DSECTION=\"perf_event\"", "-DSECOND=\"perf_event/second\""];
    let loaded = Fixture::new().object("count", &flags).load(&Default::default()).unwrap();
    let fd = loaded.map(".rodata").unwrap().as_fd().as_raw_fd();
    let details = std::fs::read_to_string(format!("/proc/self/fdinfo/{fd}")).unwrap();
    let id: u32 = details
        .lines()
        .find_map(|line| line.strip_prefix("map_id:"))
        .unwrap()
        .trim()
        .parse()
        .unwrap();
    let users = aya::programs::loaded_programs()
        .flatten()
        .filter(|program| program.map_ids().ok().flatten().is_some_and(|maps| maps.contains(&id)));
    let users: Vec<_> = users.map(|program| program.id()).collect();
    let ours: Vec<_> =
        RunningPrograms::new().flatten().filter(|program| users.contains(&program.id)).collect();
    for name in ["_count_with_a_long_name", "_second"] {
        let program =
            ours.iter().find(|program| program.functions[0].symbol.ends_with(name)).expect(name);
        assert_eq!(program.metadata, [("author".to_owned(), "Ada".to_owned())]);
    }
}

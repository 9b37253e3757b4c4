//! Programs that are attached one by one, where the caller says.

use bpf_loader::{AttachPoint, Error, LoadOptions, Loaded, Object, Scope};
use harness::{Arch, Need, needs};
use perf_events::Workload;

use crate::fixture::{CALLS, Fixture, finish, needs_libbpf};

fn places(fixture: &Fixture) -> Object {
    fixture.object("places", &[&format!("-DSYSTEM_CALL={}", libc::SYS_getsid)])
}

fn load_for(object: &Object, workload: &Workload) -> Loaded {
    let loaded = object.load(&LoadOptions::default()).unwrap_or_else(|error| panic!("{error}"));
    loaded.set_scope(Scope::FromExec(workload.pid())).unwrap();
    loaded
}

fn global(loaded: &Loaded, name: &str) -> u64 {
    loaded.global(name).unwrap().get().unwrap()
}

#[test]
fn each_attachment_has_its_cookie_and_ends_when_it_is_dropped() {
    needs_libbpf!();
    needs!(Need::Linux(6, 6));
    let fixture = Fixture::new();
    let (mut object, workload) = (places(&fixture), fixture.hold());
    let loaded = load_for(object.set_autoload("at_many", true).unwrap(), &workload);
    let attach = |program, place: &str, cookie| {
        let place = place.replace("@APP", fixture.app().to_str().unwrap());
        loaded.program(program).unwrap().with_cookie(cookie).attach_at(&place).unwrap()
    };
    let _links = [
        attach("anywhere", "uprobe/@APP:serve", 1),
        attach("anywhere", "uretprobe/@APP:serve", 10),
        attach("at_tracepoint", "tp/syscalls/sys_enter_getsid", 100),
        attach("at_many", "uprobe.multi/@APP:ser?e", 1000),
        attach("sleepy", "uprobe/@APP:serve", 0),
    ];
    drop(attach("anywhere", "uprobe/@APP:serve", 10_000));
    drop(attach("at_many", "uretprobe.multi/@APP:*", 100_000));
    finish(workload);
    finish(fixture.hold());
    assert_eq!(
        ["hits", "cookies", "letters"].map(|name| global(&loaded, name)),
        [4 * CALLS, 1111 * CALLS, CALLS]
    );
}

#[test]
fn programs_without_a_place_wait_for_one() {
    needs_libbpf!();
    let fixture = Fixture::new();
    let mut object = places(&fixture);
    let unplaced =
        object.programs().iter().filter(|program| program.attach_point == AttachPoint::Unplaced);
    assert_eq!(unplaced.count(), 6);
    let attached = fixture.run(&object, &LoadOptions::default());
    assert_eq!(global(attached.loaded(), "hits"), 0);
    let program = |name| attached.loaded().program(name);
    for (error, words) in [
        (program("typed").unwrap_err(), "no loaded program \"typed\""),
        (program("optional").unwrap_err(), "no loaded program \"optional\""),
        (program("anywhere").unwrap().attach().unwrap_err(), "names no place"),
        (
            program("anywhere").unwrap().attach_at("raw_tp/sys_enter").unwrap_err(),
            "another kind of program",
        ),
        (program("anywhere").unwrap().attach_at("uprobe/serve").unwrap_err(), "write it in full"),
        (
            program("anywhere").unwrap().attach_at("exec=/bin/sh;e=main argc").unwrap_err(),
            "before it is loaded",
        ),
        (program("anywhere").unwrap().iterate().unwrap_err(), "another kind of program"),
        (attached.loaded().set_scope(Scope::System).unwrap_err(), "another scope already"),
    ] {
        assert!(error.to_string().contains(words), "{error}");
    }

    object.set_attach_point("typed", "tp_btf/sys_enter").unwrap();
    object
        .set_attach_point("anywhere", &format!("uprobe/{}:serve", fixture.app().display()))
        .unwrap();
    assert!(global(fixture.run(&object, &LoadOptions::default()).loaded(), "hits") > CALLS);
    let refused = object.set_autoload("optional", true).unwrap().load(&LoadOptions::default());
    assert!(matches!(refused, Err(Error::Verifier { program, .. }) if program == "optional"));
}

#[test]
fn a_marker_gives_its_arguments_as_libbpfs_header_expects() {
    needs_libbpf!();
    needs!(Need::Host(Arch::Amd64), Need::Linux(5, 15));
    const NO_SUCH_ARGUMENT: i64 = -libc::ENOENT as i64;
    const UNREADABLE: i64 = -libc::EINVAL as i64;
    let (object, program) = (places(&Fixture::new()), harness::workload("markers.c"));
    for (marker, count, expected) in [
        ("globals", 3, [Some(-777), Some(22), Some(33), Some(NO_SUCH_ARGUMENT)]),
        ("texts", 4, [None, None, None, Some(2)]),
        ("indexed", 2, [Some(UNREADABLE), Some(-6), Some(NO_SUCH_ARGUMENT), None]),
    ] {
        let mut command = std::process::Command::new(&program);
        command.arg("word");
        let workload = Workload::hold(command).unwrap();
        let loaded = load_for(&object, &workload);
        let place = format!("usdt/{}:markers:{marker}", program.display());
        let _link = loaded.program("at_marker").unwrap().with_cookie(42).attach_at(&place).unwrap();
        finish(workload);
        assert_eq!(
            (global(&loaded, "argument_count"), global(&loaded, "cookies")),
            (count, 42),
            "{marker}"
        );
        let arguments: [i64; 4] = loaded.global("arguments").unwrap().get().unwrap();
        let agree = arguments
            .iter()
            .zip(expected)
            .all(|(&found, known)| known.is_none_or(|known| known == found));
        assert!(agree, "{marker}: {arguments:?}");
        // One address, in a register and in memory.
        assert!(
            marker != "texts" || arguments[0] == arguments[1] && arguments[0] > 4096,
            "{arguments:?}"
        );
    }
}

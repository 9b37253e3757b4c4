use bpf_loader::{Error, LoadOptions, Scope};
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use crate::fixture::{Fixture, needs_kernel, section};

#[test]
fn each_refusal_names_its_cause() {
    needs_kernel!();
    let fixture = Fixture::new();
    for (source, flag, cause) in [
        ("stdout", "-DLICENSE=\"Mine\"".to_owned(), "GPL"),
        ("externs", "-DNAME=CONFIG_NO_SUCH".to_owned(), "\"CONFIG_NO_SUCH\""),
        ("count", section("sched:nothing"), "no tracepoint \"sched:nothing\""),
        ("count", section("raw_tp/nothing"), "no tracepoint \"nothing\""),
        ("count", section("fentry/no_such_function"), "has no \"no_such_function\""),
        ("count", section("uprobe/@APP:nothing"), "nothing"),
        ("count", section("exec=@APP;e=serve n request name limit"), "at most 3"),
    ] {
        let loaded = fixture.object(source, &[&flag]).load(&LoadOptions::default());
        let error =
            loaded.and_then(|loaded| loaded.attach(Scope::Threads(Vec::new()))).unwrap_err();
        assert!(error.to_string().contains(cause), "{flag}: {error}");
    }
}

#[test]
fn a_build_id_must_be_the_running_kernels() {
    needs_kernel!();
    let fixture = Fixture::new();
    let built_for = |id: &[u8]| {
        let escapes: String = id.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        fixture.object("count", &[&format!("-DBUILD_ID=\"{escapes}\"")])
    };
    let (foreign, mut options) = (built_for(&[0xab; 20]), LoadOptions::default());
    let error = foreign.load(&options).unwrap_err();
    assert!(error.to_string().contains(&"ab".repeat(20)), "{error}");
    let Error::BuildIdMismatch { running: Some(running), .. } = error else { panic!("{error}") };
    built_for(&running).load(&options).unwrap();
    options.ignore_build_id = true;
    foreign.load(&options).unwrap();
}

#[test]
fn a_missing_privilege_is_named() {
    needs_kernel!();
    let object = Fixture::new().object("count", &[]);
    // Capabilities belong to a thread.
    let unprivileged = std::thread::spawn(move || {
        let mut sets = capabilities(None).unwrap();
        sets.effective = CapabilitySet::empty();
        set_capabilities(None, sets).unwrap();
        object.load(&LoadOptions::default()).unwrap_err().to_string()
    });
    let message = unprivileged.join().unwrap();
    assert!(message.contains("run as root"), "{message}");
}

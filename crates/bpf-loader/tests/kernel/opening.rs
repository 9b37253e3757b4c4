use bpf_loader::{Error, LoadOptions, MapKind, Object};
use bpf_metadata::types::Layout;
use harness::{Need, Scratch, needs};

use crate::fixture::{CALLS, Fixture, globals, needs_libbpf, section};

#[test]
fn an_object_is_described() {
    needs!(Need::Clang);
    let bytes = Fixture::new().bytes("count", &[&section("probe=sys_read")]);
    let object = Object::from_bytes("count.o", &bytes).unwrap();
    let [program] = object.programs() else { panic!("{object:?}") };
    assert_eq!((&*program.name, &*program.section), ("count_with_a_long_name", "probe=sys_read"));
    assert_eq!(program.attach_point.to_string(), "kprobe sys_read");
    let maps: Vec<_> = object.maps().iter().map(|map| (&*map.name, map.kind)).collect();
    assert_eq!(maps, [(".bss", MapKind::ARRAY), (".rodata", MapKind::ARRAY)]);
    assert_eq!((object.license(), object.kernel_version()), (Some("Dual MIT/GPL"), Some(0x60100)));
    assert_eq!(object.metadata(), [("author".to_owned(), "Ada".to_owned())]);
}

#[test]
fn a_section_may_end_with_a_call() {
    needs!(Need::Clang);
    let object = Object::from_bytes("x.o", &Fixture::new().bytes("last_call", &[])).unwrap();
    assert_eq!(object.programs()[0].instructions, 1);
}

#[test]
fn other_files_are_refused() {
    needs!(Need::Clang);
    let open = |bytes: &[u8]| Object::from_bytes("x.o", bytes).unwrap_err();
    let unknown = Fixture::new().bytes("count", &[&section("xdp")]);
    assert!(matches!(open(&unknown), Error::UnknownSection { section, .. } if section == "xdp"));
    assert!(open(&unknown).to_string().contains("for networking; load them with aya"));
    assert!(matches!(open(&unknown[..200]), Error::Damaged { .. }));
    let untyped = Fixture::new().bytes("maps", &["-DLINKAGE=", "-g0"]);
    assert!(open(&untyped).to_string().contains("the BTF that -g adds"));
    assert!(matches!(open(b"int main;"), Error::NotBpf { .. }));
    assert!(matches!(Object::open("/bin/sh"), Err(Error::NotBpf { .. })));
    assert!(matches!(Object::open("/dev/zero"), Err(Error::Read { .. })));
}

#[test]
fn linking_may_replace_a_weak_function_and_an_optional_program_may_be_of_any_kind() {
    needs_libbpf!();
    needs!(Need::Bpftool);
    let (fixture, scratch) = (Fixture::new(), Scratch::new());
    scratch.write("weak.o", fixture.bytes("weak", &[]));
    scratch.write("strong.o", fixture.bytes("weak", &["-DSTRONG"]));
    for order in ["weak.o strong.o", "strong.o weak.o"] {
        scratch.command("/usr/sbin/bpftool").words(&format!("gen object x.o {order}")).succeeds();
        let object = Object::open(scratch.path("x.o")).unwrap();
        assert_eq!(object.programs().len(), 1);
        assert_eq!(globals(&fixture.run(&object, &LoadOptions::default())), [11 * CALLS]);
    }
}

#[test]
fn a_message_is_given_a_structure_only_where_no_other_fits() {
    needs!(Need::Clang, Need::Libbpf);
    for (case, expected) in [
        ("-DALIKE", [(vec!["event"], None), (vec!["event"], None)]),
        ("-DUNLIKE", [(vec![""], None), (vec![""], None)]),
        ("-DTEXT", [(vec![""], None), (vec![""], None)]),
        ("-DVARYING", [(vec!["count", ""], Some("event")), (vec![], None)]),
    ] {
        let object = Object::from_bytes("x.o", &Fixture::new().bytes("guesses", &[case])).unwrap();
        let layouts = ["first", "second"].map(|map| object.message_layouts(map));
        let names = layouts.each_ref().map(|layouts| {
            let by_size: Vec<_> = layouts.by_size.iter().map(Layout::name).collect();
            (by_size, layouts.otherwise.as_ref().map(Layout::name))
        });
        assert_eq!(names, expected, "{case}");
    }
}

use bpf_loader::{Error, MapKind, Object};
use harness::{Need, needs};

use crate::fixture::{Fixture, section};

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

use std::sync::Mutex;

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
fn other_files_are_refused() {
    needs!(Need::Clang);
    let open = |bytes: &[u8]| Object::from_bytes("x.o", bytes).unwrap_err();
    let unknown = Fixture::new().bytes("count", &[&section("xdp")]);
    assert!(matches!(open(&unknown), Error::UnknownSection { section, .. } if section == "xdp"));
    assert!(matches!(open(&unknown[..200]), Error::Damaged { .. }));
    let untyped = Fixture::new().bytes("maps", &["-DLINKAGE=", "-g0"]);
    assert!(open(&untyped).to_string().contains("the BTF that -g adds"));
    let filled = open(&Fixture::new().bytes("filled", &[]));
    assert!(matches!(&filled, Error::InitialValues { map, .. } if map == "jumps"));
    assert!(filled.to_string().contains("gives the map \"jumps\" initial values"), "{filled}");
    assert!(matches!(open(b"int main;"), Error::NotBpf { .. }));
    assert!(matches!(Object::open("/bin/sh"), Err(Error::NotBpf { .. })));
    assert!(matches!(Object::open("/dev/zero"), Err(Error::Read { .. })));
}

/// Even a panic that is caught prints a message, and ends a program built with `panic = "abort"`.
#[test]
fn damage_causes_no_panic() {
    needs!(Need::Clang);
    static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let (us, usual) = (std::thread::current().id(), std::panic::take_hook());
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().id() == us {
            PANICS.lock().unwrap().push(panic.to_string());
        }
        usual(panic);
    }));
    let (fixture, mut state, mut refused) = (Fixture::new(), 1_u64, 0);
    let mut random = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize
    };
    for (source, flag) in
        [("count", "-g"), ("maps", "-DLINKAGE=static"), ("stdout", "-g0"), ("core", "-g")]
    {
        let sound = fixture.bytes(source, &[flag]);
        for _ in 0..2500 {
            let mut bytes = sound.clone();
            for _ in 0..=random() % 4 {
                bytes[random() % sound.len()] = [0, 0xff, random() as u8][random() % 3];
            }
            refused += usize::from(Object::from_bytes("x.o", &bytes).is_err());
        }
    }
    let panics = PANICS.lock().unwrap().clone();
    assert!(panics.is_empty() && refused > 1000, "{} panics, {refused} refusals", panics.len());
}

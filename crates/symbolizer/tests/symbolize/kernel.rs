use std::fs;

use symbolizer::{Origin, Problem, RecordedSystem, RuntimeAddr, Symbolizer};

use crate::{Workshop, at, build_id, describe, hex};

fn kernel(anchor: &str, address: u64) -> Origin {
    Origin::Kernel { anchor: Some((anchor.to_owned(), RuntimeAddr(address))) }
}

fn this_system() -> RecordedSystem {
    let mut system = RecordedSystem::default();
    system.os_release = Some(Workshop::new().run("uname -r").trim().to_owned());
    system
}

#[test]
fn the_running_kernel_stands_in_only_for_itself() {
    let workshop = Workshop::new();
    let module = |system, build_id| {
        Symbolizer::new(workshop.options(), system).module(kernel("schedule", 0x1000), build_id)
    };
    let running = module(this_system(), None);
    if hex(&workshop.run("grep -m1 ' T schedule$' /proc/kallsyms | cut -d' ' -f1")) == 0 {
        assert!(running.problem().unwrap().to_string().contains("kptr_restrict"));
    } else {
        assert_eq!(describe(&running, at(0), 0x1004).unwrap(), "schedule+4");
    }
    for other in [module(RecordedSystem::default(), None), module(this_system(), build_id())] {
        assert!(matches!(other.problem(), Some(Problem::OtherKernel)));
    }
}

#[test]
fn cached_kallsyms_is_relocated_by_the_anchor() {
    let workshop = Workshop::new();
    workshop.write("cache/.build-id/ab/cdef01/kallsyms", "1000 T _text\n1100 t idle\n");
    let symbolizer = Symbolizer::new(workshop.options(), RecordedSystem::default());
    let module = |origin| symbolizer.module(origin, build_id());
    assert_eq!(describe(&module(kernel("_text", 0x7000)), at(0), 0x7101).unwrap(), "idle+1");
    assert_eq!(describe(&module(kernel("_text", 0)), at(0), 0x1101).unwrap(), "idle+1");
    assert!(matches!(module(kernel("_stext", 1)).problem(), Some(Problem::NoAnchor { .. })));
}

#[test]
fn vmlinux_is_relocated_and_checked() {
    let workshop = Workshop::new();
    workshop.write("k.s", ".text\n.globl _text\n_text: .skip 64\nidle: .skip 64\n");
    workshop.run("cc -nostdlib -static -Wl,-e,_text,--build-id=0xabcdef01 k.s -o vmlinux");
    let mut options = workshop.options();
    options.vmlinux = Some(workshop.path("vmlinux"));
    let symbolizer = Symbolizer::new(options, RecordedSystem::default());
    let module = |build_id| symbolizer.module(kernel("_text", 0x7000), build_id);
    assert_eq!(describe(&module(build_id()), at(0x7000), 0x7041).unwrap(), "idle+1");
    let other = module(symbolizer::BuildId::new(&[1]));
    assert!(matches!(other.problem(), Some(Problem::BuildIdDiffers { .. })));
}

#[test]
fn a_module_is_named_from_kallsyms_or_its_file() {
    let workshop = Workshop::new();
    workshop.write(
        "m.s",
        ".text\nfirst: .skip 20\n.section .init.text,\"ax\"\ninit: .skip 64\n\
         .section .text.unlikely,\"ax\"\n.balign 16\ncold: .skip 8\n",
    );
    workshop.run("cc -c m.s -o demo.ko");
    let name = |options| {
        let origin =
            Origin::KernelModule { name: "demo".into(), path: Some(workshop.path("demo.ko")) };
        describe(
            &Symbolizer::new(options, RecordedSystem::default()).module(origin, None),
            at(0x9000),
            0x9021,
        )
    };
    assert_eq!(name(workshop.options()).unwrap(), "cold+1");
    let mut options = workshop.options();
    options.kallsyms = Some(workshop.write("kallsyms", "1000 T _text\n9020 t listed\t[demo]\n"));
    assert_eq!(name(options).unwrap(), "listed+1");
}

#[test]
fn the_running_vdso_stands_in_only_for_itself() {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let line = maps.lines().find(|line| line.ends_with("[vdso]")).unwrap();
    let range: Vec<_> = line.split(['-', ' ']).take(2).map(hex).collect();
    let has_clock = |system, build_id| {
        let vdso =
            Symbolizer::new(Workshop::new().options(), system).module(Origin::Vdso, build_id);
        (range[0]..range[1])
            .filter_map(|address| describe(&vdso, at(range[0]), address))
            .any(|name| name.ends_with("clock_gettime+0"))
    };
    assert!(has_clock(this_system(), None));
    assert!(!has_clock(this_system(), build_id()));
    assert!(!has_clock(RecordedSystem::default(), None));
}

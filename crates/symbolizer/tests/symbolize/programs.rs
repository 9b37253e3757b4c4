use std::sync::Arc;

use symbolizer::{
    BuildId, Module, Options, Origin, Placement, Problem, RecordedSystem, RuntimeAddr, Symbolizer,
};

use crate::{Workshop, at, build_id, describe, hex};

/// Both programs print the address of `hot`, then their mappings.
const C: &str = r#"
#include <stdio.h>
static void hot(void) {}
int main(void) {
    printf("%lx\n", (unsigned long)hot);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(maps)) != EOF;) putchar(c);
}"#;
const RUST: &str = r#"
fn hot() {}
fn main() {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    print!("{:x}\n{maps}", hot as fn() as usize);
}"#;
pub(crate) const CC: &str = "cc app.c -o app -Wl,--build-id=0xabcdef01";

/// One run of `./app`.
pub(crate) struct Run {
    pub(crate) workshop: Workshop,
    placement: Placement,
    hot: u64,
}

impl Run {
    pub(crate) fn new(build: &str) -> Self {
        let workshop = Workshop::new();
        workshop.write("app.c", C);
        workshop.write("app.rs", RUST);
        let output = workshop.run(&format!("{build}; ./app"));
        let (hot, maps) = output.split_once('\n').unwrap();
        let hot = hex(hot);
        let placement = maps.lines().find_map(|line| {
            let fields: Vec<_> = line.split(['-', ' ']).take(2).map(hex).collect();
            let file_offset = hex(line.split(' ').nth(2)?);
            (fields[0]..fields[1])
                .contains(&hot)
                .then_some(Placement { start: RuntimeAddr(fields[0]), file_offset })
        });
        Self { workshop, placement: placement.unwrap(), hot }
    }

    fn module(&self, options: Options, build_id: Option<BuildId>) -> Arc<Module> {
        Symbolizer::new(options, RecordedSystem::default())
            .module(Origin::File(self.workshop.path("app")), build_id)
    }

    pub(crate) fn name_with(&self, options: Options, build_id: Option<BuildId>) -> Option<String> {
        describe(
            &self.module(options, build_id),
            self.placement,
            self.hot + u64::from(build_id.is_some()),
        )
    }

    pub(crate) fn source_names(&self, options: Options) -> Vec<String> {
        let module = self.module(options, build_id());
        let frames = module.source_frames(self.placement, RuntimeAddr(self.hot));
        frames.into_iter().filter_map(|frame| frame.name).collect()
    }

    fn name(&self, build_id: Option<BuildId>) -> Option<String> {
        self.name_with(self.workshop.options(), build_id)
    }
}

#[test]
fn c_is_named_however_it_is_linked() {
    for flags in ["-fPIE -pie", "-no-pie", "-static", "-Wl,--section-start=.text=0x900000"] {
        assert_eq!(
            Run::new(&format!("{CC} {flags}")).name(build_id()).unwrap(),
            "hot+1",
            "{flags}"
        );
    }
}

#[test]
fn rust_is_named_in_both_manglings() {
    for flags in ["", "-C symbol-mangling-version=v0"] {
        let run = Run::new(&format!("rustc app.rs {flags}"));
        assert_eq!(run.name(None).unwrap(), "app::hot+0");
        let mut options = run.workshop.options();
        options.keep_mangled = true;
        assert!(run.name_with(options, None).unwrap().contains("3app3hot"));
    }
}

#[test]
fn a_rebuilt_file_is_not_used_but_its_cached_copy_is() {
    let run = Run::new(CC);
    run.workshop.run("mv app old; cc app.c -o app -Dhot=other -Wl,--build-id=0x11111111");
    let module = run.module(run.workshop.options(), build_id());
    assert_eq!(describe(&module, run.placement, run.hot), None);
    assert!(matches!(module.problem(), Some(Problem::BuildIdDiffers { .. })));

    run.workshop.run("mkdir -p cache/.build-id/ab/cdef01; mv old cache/.build-id/ab/cdef01/elf");
    assert_eq!(run.name(build_id()).unwrap(), "hot+1");
}

#[test]
fn a_debug_link_is_followed_and_checked() {
    for flags in ["", "-Wl,--build-id=none"] {
        let split = "mkdir .debug; objcopy --only-keep-debug app .debug/app.dbg;
                     objcopy -S --add-gnu-debuglink=.debug/app.dbg app";
        let run = Run::new(&format!("{CC} {flags}; {split}"));
        assert_eq!(run.name(None).unwrap(), "hot+0");
        let source = run.workshop.path(".debug/app.dbg");
        assert_eq!(run.module(run.workshop.options(), None).symbol_source(), Some(&*source));

        run.workshop.run("cc app.c -Dhot=other -o .debug/app.dbg");
        assert_eq!(run.name(None), None);
    }
}

#[test]
fn symfs_has_a_tree_or_a_flat_layout() {
    let run = Run::new(CC);
    let name = |directory, is_flat| {
        let mut options = run.workshop.options();
        (options.symfs, options.flat_symfs) = (Some(run.workshop.path(directory)), is_flat);
        run.name_with(options, build_id())
    };
    assert_eq!(name("tree", false), None);
    run.workshop.run(&format!(
        "ids=tree/usr/lib/debug/.build-id/ab; mkdir -p flat $ids tree{here}; cp app flat;
         objcopy --only-keep-debug app $ids/cdef01.debug; objcopy -S app tree{here}/app",
        here = run.workshop.path("").display()
    ));
    assert_eq!(name("tree", false).unwrap(), "hot+1");
    assert_eq!(name("flat", true).unwrap(), "hot+1");
    assert_eq!(name("flat", false), None);
}

#[test]
fn each_failure_has_its_reason() {
    let run = Run::new(CC);
    for (damage, reason) in [
        ("truncate -s 2000 app", "damaged ELF file"),
        ("echo text >app", "not an ELF file"),
        ("rm app", "was not found"),
        ("mkfifo app", "not a regular file"),
    ] {
        run.workshop.run(damage);
        let problem = run.module(run.workshop.options(), None).problem().unwrap().to_string();
        assert!(problem.contains(reason), "{problem}");
    }
}

#[test]
fn generated_code_is_named() {
    let symbolizer = Symbolizer::new(Options::default(), RecordedSystem::default());
    let program = Origin::Generated { name: "bpf_prog_1".into(), size: 16 };
    let module = symbolizer.module(program.clone(), None);
    assert!(Arc::ptr_eq(&module, &symbolizer.module(program, None)));
    assert_eq!(describe(&module, at(0x1000), 0x100f).unwrap(), "bpf_prog_1+15");
    assert_eq!(describe(&module, at(0x1000), 0x1010), None);

    let pid = std::process::id();
    let map = tempfile::TempPath::try_from_path(format!("/tmp/perf-{pid}.map")).unwrap();
    std::fs::write(&map, "5000 20 compiled\n").unwrap();
    let module = symbolizer.module(Origin::Anonymous { pid, dump: None }, None);
    assert_eq!(describe(&module, at(0x4000), 0x5002).unwrap(), "compiled+2");
}

#[test]
fn mini_debug_info_names_a_stripped_program_unless_it_is_damaged() {
    for (damage, name) in [("cat", Some("hot+1")), ("head -c 200", None)] {
        let run = Run::new(&format!(
            "{CC}; objcopy --only-keep-debug app mini; objcopy -S --keep-symbol=hot mini
             xz <mini | {damage} >mini.xz; strip app; objcopy --add-section .gnu_debugdata=mini.xz app"
        ));
        assert_eq!(run.name(build_id()).as_deref(), name);
    }
}

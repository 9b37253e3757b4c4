//! Inlined frames and lines, wherever the toolchain put the DWARF.

use std::fs;
use std::sync::Arc;

use code_image::{Image, LinkAddr};
use harness::{Need, needs};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use symbolizer::{Module, Options, Origin, RecordedSystem, RuntimeAddr, SourceFrame, Symbolizer};

use crate::{Workshop, at, build_id, hex};

const HEADER: &str = "
extern volatile int sink;
struct state { int first, second, third, fourth; const char *name; struct state *next; };
static inline __attribute__((always_inline)) void inner(int n) { sink = n * sink; }
static inline __attribute__((always_inline)) void middle(struct state *state) {
    for (int i = 0; i < state->first; i++)
        inner(i);
}";
const MAIN: &str = r#"#include "inc/work.h"
volatile int sink;
void other(struct state *state);
int main(int count, char **words) {
    struct state state = { count };
    middle(&state);
    other(&state);
}"#;
const OTHER: &str = r#"#include "inc/work.h"
void other(struct state *state) {
    middle(state);
    sink = 3;
}"#;
const RUST: &str = "#![no_std]
#![no_main]
#[inline(always)]
fn inner(n: u32) -> u32 { core::hint::black_box(n) }
#[inline(always)]
fn middle(n: u32) -> u32 { inner(n) ^ inner(7) }
#[no_mangle]
extern \"C\" fn main(n: u32) -> u32 { middle(n) }
#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }";

const GCC: &str = "cc -O2 -g main.c other.c -o app";
const CLANG: &str = "clang -O2 -g -c main.c other.c";
const LINK: &str = "cc main.o other.o -o app";
const RUSTC: &str = "rustc -O -g -Cpanic=abort -Clink-arg=-lc app.rs";

/// For each byte of code, its frames as `name file:line`.
type Listing = Vec<Vec<String>>;

struct Program {
    workshop: Workshop,
    /// The link address and file offset of each byte of `main` and `other`.
    code: Vec<(u64, u64)>,
}

impl Program {
    fn new(build: &str) -> Self {
        let workshop = Workshop::new();
        let sources =
            [("inc/work.h", HEADER), ("main.c", MAIN), ("other.c", OTHER), ("app.rs", RUST)];
        for (name, text) in sources {
            workshop.write(name, text);
        }
        let symbols = workshop.run(&format!("{build}; nm -S app | grep -E ' (main|other)$'"));
        let image = Image::open(&workshop.path("app")).unwrap();
        let addresses = symbols.lines().flat_map(|line| {
            let fields: Vec<_> = line.split(' ').take(2).map(hex).collect();
            fields[0]..fields[0] + fields[1]
        });
        let offset =
            |address| image.file_offset(LinkAddr(address)).map_or(address, |offset| offset.0);
        Self { code: addresses.map(|address| (address, offset(address))).collect(), workshop }
    }

    fn module(&self, options: Options) -> Arc<Module> {
        Symbolizer::new(options, RecordedSystem::default())
            .module(Origin::File(self.workshop.path("app")), None)
    }

    fn frames(&self, module: &Module) -> Vec<Vec<SourceFrame>> {
        self.code
            .iter()
            .map(|&(_, address)| module.source_frames(at(0), RuntimeAddr(address)))
            .collect()
    }

    fn listing_of(&self, module: &Module) -> Listing {
        let describe = |frame: &SourceFrame| {
            let place = frame.file.as_ref().zip(frame.line);
            let place = place.map(|(file, line)| format!("{}:{line}", file.display()));
            describe(frame.name.as_deref().unwrap_or("??"), &place.unwrap_or_default())
        };
        self.frames(module).iter().map(|frames| frames.iter().map(describe).collect()).collect()
    }

    fn listing(&self) -> Listing {
        let mut options = self.workshop.options();
        options.keep_mangled = true;
        self.listing_of(&self.module(options))
    }

    /// What `tool`, which prints as addr2line does, says. It must have found inlined calls.
    fn listing_by(&self, tool: &str) -> Listing {
        let addresses: String =
            self.code.iter().map(|(address, _)| format!(" {address:#x}")).collect();
        let text = self.workshop.run(&format!("echo; {tool} -a -f -i -e app {addresses}"));
        let frames = |text: &str| {
            let lines: Vec<_> = text.lines().skip(1).collect();
            lines.chunks(2).map(|pair| describe(pair[0], pair[1])).collect()
        };
        let listing: Listing = text.split("\n0x").skip(1).map(frames).collect();
        assert!(depth(&listing) >= 3, "{text}");
        listing
    }

    /// The listing once `script` has moved or changed the files.
    fn after(&self, script: &str) -> Listing {
        self.workshop.run(script);
        self.listing()
    }
}

/// Leaves out directories and discriminators, and the file of a place with no line.
fn describe(name: &str, place: &str) -> String {
    let place = place.rsplit('/').next().unwrap().split(' ').next().unwrap();
    format!("{name} {}", if place.ends_with(":0") || place.ends_with(":?") { "" } else { place })
}

fn depth(listing: &Listing) -> usize {
    listing.iter().map(Vec::len).max().unwrap()
}

const LLVM: &str = "llvm-symbolizer --output-style=GNU --no-demangle";

#[test]
fn gcc_agrees_with_addr2line() {
    needs!(Need::CCompiler);
    for flags in
        ["-gdwarf-4", "-gdwarf-5", "-flto -gdwarf-4", "-gz=zlib", "-no-pie -ffunction-sections"]
    {
        let program = Program::new(&format!("{GCC} {flags}"));
        assert_eq!(program.listing(), program.listing_by("addr2line"), "{flags}");
    }
}

#[test]
fn every_compiler_agrees_with_llvm_symbolizer() {
    needs!(Need::CCompiler, Need::Clang, Need::Llvm);
    for build in [
        format!("{GCC} -flto"),
        format!("{CLANG} -gdwarf-4; {LINK}"),
        format!("{CLANG} -gdwarf-5; {LINK}"),
        RUSTC.to_owned(),
    ] {
        let program = Program::new(&build);
        assert_eq!(program.listing(), program.listing_by(LLVM), "{build}");
    }
}

#[test]
fn linkage_names_are_demangled() {
    needs!(Need::CxxCompiler);
    let program = Program::new("sed -i s/^static// inc/work.h; c++ -O2 -g main.c other.c -o app");
    let listing = program.listing_of(&program.module(program.workshop.options()));
    let expected = ["inner(int) work.h:4", "middle(state*) work.h:7", "main main.c:6"];
    assert!(listing.iter().any(|frames| *frames == expected), "{listing:?}");
}

#[test]
fn a_debug_file_is_found_and_checked() {
    needs!(Need::CCompiler);
    for build_id in ["sha1", "none"] {
        let program = Program::new(&format!("{GCC} -Wl,--build-id={build_id}"));
        let expected = program.listing();
        assert_eq!(depth(&expected), 3);
        // The symbol table stays in the program, and the debug file has none.
        let split = "objcopy --strip-all --keep-section='.debug_*' app app.dbg
                     objcopy --compress-debug-sections=zlib app.dbg
                     objcopy --strip-debug --add-gnu-debuglink=app.dbg app";
        assert_eq!(program.after(split), expected);
        assert_eq!(depth(&program.after("cc -O2 -g other.c main.c -o app.dbg")), 0);
    }
}

#[test]
fn split_dwarf_is_found_loose_moved_or_packed() {
    needs!(Need::CCompiler, Need::Clang, Need::Llvm);
    for (compile, pack) in [
        ("cc -O2 -g -c main.c other.c -gdwarf-4", "dwp"),
        ("cc -O2 -g -c main.c other.c -gdwarf-5", ""),
        (&format!("{CLANG} -gdwarf-4"), "llvm-dwp"),
        (&format!("{CLANG} -gdwarf-5"), "llvm-dwp"),
    ] {
        let expected = Program::new(&format!("{compile}; {LINK}")).listing_by(LLVM);
        let program = Program::new(&format!(
            "mkdir build; mv *.c inc build; cd build; {compile} -gsplit-dwarf; {LINK}; cd ..
             mv build/app ."
        ));
        assert_eq!(program.listing(), expected, "{compile}: at the recorded path");
        assert_eq!(program.after("mv build/*.dwo ."), expected, "{compile}: beside the program");

        let swap = "mv main.dwo swapped; mv other.dwo main.dwo; mv swapped other.dwo";
        let lines_only = program.after(swap);
        assert_eq!(depth(&lines_only), 1, "{compile}: another unit's file");
        assert!(lines_only.contains(&vec!["?? work.h:4".to_owned()]));
        if !pack.is_empty() {
            let packed = program.after(&format!("{pack} -o app.dwp *.dwo; rm *.dwo"));
            assert_eq!(packed, expected, "{compile}: packed");
        }
    }
}

#[test]
fn rustc_split_debuginfo_is_found() {
    needs!(Need::CCompiler, Need::Llvm);
    let expected = Program::new(RUSTC).listing_by(LLVM);
    for kind in ["packed", "unpacked"] {
        let program = Program::new(&format!("{RUSTC} -Csplit-debuginfo={kind}"));
        assert_eq!(program.listing(), expected, "{kind}");
        assert_ne!(program.after("rm *.dw[op]"), expected, "{kind}");
    }
}

#[test]
fn split_dwarf_is_found_under_symfs() {
    needs!(Need::CCompiler);
    let program = Program::new(&format!("mkdir build; {GCC} -gsplit-dwarf -dumpdir $PWD/build/"));
    let expected = program.listing();
    assert_eq!(depth(&expected), 3);
    program.workshop.run("mkdir -p root$PWD; mv app build root$PWD");
    let mut options = program.workshop.options();
    options.symfs = Some(program.workshop.path("root"));
    assert_eq!(program.listing_of(&program.module(options)), expected);
}

#[test]
fn an_alternate_file_is_found_and_checked() {
    needs!(Need::CCompiler, Need::Dwz);
    for flags in ["-M $PWD/dwz/common", "--relative", "--relative --dwarf-5"] {
        let program = Program::new(GCC);
        let expected = program.listing_by("addr2line");
        let share = format!("mkdir -p dwz; cp app twin; dwz -m dwz/common {flags} app twin");
        assert_eq!(program.after(&share), expected, "{flags}");

        let replace =
            format!("sed -i s/inner/wrong/ inc/work.h; mv app kept; {GCC}; {share}; mv kept app");
        let listing = program.after(&replace);
        assert_ne!(listing, expected, "{flags}");
        assert!(!listing.concat().concat().contains("wrong"), "{flags}: {listing:?}");
    }
}

#[test]
fn an_alternate_file_is_found_by_build_id() {
    needs!(Need::CCompiler, Need::Dwz);
    let program = Program::new(GCC);
    let expected = program.listing_by("addr2line");
    program.workshop.run("cp app twin; dwz -m common -M /nowhere app twin; mkdir -p root$PWD");
    let id = Image::open(&program.workshop.path("common")).unwrap().build_id().unwrap().to_string();
    let folder = format!("root/usr/lib/debug/.build-id/{}", &id[..2]);
    let install =
        format!("mv app root$PWD; mkdir -p {folder}; mv common {folder}/{}.debug", &id[2..]);
    program.workshop.run(&install);
    let mut options = program.workshop.options();
    options.symfs = Some(program.workshop.path("root"));
    assert_eq!(program.listing_of(&program.module(options)), expected);
}

#[test]
fn code_that_the_linker_dropped_is_not_reported() {
    needs!(Need::CCompiler);
    // It is described as starting at 0, and is long enough to cover the code that was kept.
    let dead = r#"echo 'void dead(void) { asm(".skip 200000"); }' > dead.c"#;
    let flags = "-ffunction-sections -pie -Wl,--gc-sections";
    let expected = Program::new(&format!("{GCC} {flags}")).listing_by("addr2line");
    assert_eq!(Program::new(&format!("{dead}; {GCC} dead.c {flags}")).listing(), expected);
    let in_same_unit =
        Program::new(&format!("{dead}; (echo; cat dead.c) >> main.c; {GCC} {flags}"));
    assert!(!in_same_unit.listing().concat().concat().contains("dead"));
}

#[test]
fn the_kernel_and_its_modules_have_frames() {
    needs!(Need::CCompiler);
    let id = "-Wl,--build-id=0xabcdef01";
    let mut kernel = Program::new(&format!("{GCC} {id} -no-pie"));
    let mut options = kernel.workshop.options();
    options.vmlinux = Some(kernel.workshop.path("app"));
    let module = Symbolizer::new(options, RecordedSystem::default())
        .module(Origin::Kernel { anchor: None }, build_id());
    kernel.code.iter_mut().for_each(|(address, sampled)| *sampled = *address);
    assert_eq!(kernel.listing_of(&module), kernel.listing_by("addr2line"));

    let driver = Program::new(&format!("cc -O2 -g -r other.c -o app {id}"));
    let listed = "1000 T _text\n2000 T _etext\n8000 t other\t[app]\n";
    for kallsyms in [None, Some(driver.workshop.write("kallsyms", listed))] {
        let mut options = driver.workshop.options();
        options.kallsyms = kallsyms;
        let path = Some(driver.workshop.path("app"));
        let module = Symbolizer::new(options, RecordedSystem::default())
            .module(Origin::KernelModule { name: "app".into(), path }, build_id());
        assert_eq!(driver.listing_of(&module), driver.listing_by("addr2line"));
    }
}

#[test]
fn damage_costs_frames_and_nothing_else() {
    needs!(Need::CCompiler);
    let mut random = TestRng::deterministic_rng(RngAlgorithm::default());
    for (flags, victim) in [("", "app"), ("-flto", "app"), ("-gsplit-dwarf", "app-main.dwo")] {
        let program = Program::new(&format!("{GCC} {flags}"));
        let expected = program.listing();
        let path = program.workshop.path(victim);
        let (sound, image) = (fs::read(&path).unwrap(), Image::open(&path).unwrap());
        let suffix = if victim == "app" { "" } else { ".dwo" };
        let sections = ["info", "abbrev", "line", "rnglists", "aranges", "str_offsets"];
        let sections: Vec<_> = (sections.iter())
            .map(|name| image.debug_section(&format!(".debug_{name}{suffix}")).unwrap().bytes)
            .filter(|bytes| !bytes.is_empty())
            .map(|bytes| {
                (
                    sound.windows(bytes.len()).position(|window| window == bytes).unwrap(),
                    bytes.len(),
                )
            })
            .collect();
        drop(image);

        let mut harmed = 0;
        for _ in 0..100 {
            let mut bytes = sound.clone();
            let (start, size) = sections[random.random_range(0..sections.len())];
            for _ in 0..random.random_range(1..5) {
                bytes[start + random.random_range(0..size)] = random.random();
            }
            fs::write(&path, bytes).unwrap();
            let module = program.module(program.workshop.options());
            harmed += usize::from(program.listing_of(&module) != expected);
            assert!(module.symbol_at(at(0), RuntimeAddr(program.code[0].1)).is_some());
        }
        assert!(harmed > 0, "{flags}: the damage missed the DWARF");
    }
}

//! Stacks laid out by hand, over code from a real assembler and linker.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::sync::Arc;

use code_image::Image;
use harness::{Need, needs};
use symbolizer::{
    LinkAddr, Mappings, Module, Origin, Placement, RecordedSystem, RuntimeAddr, StackEnd,
    Symbolizer, Unwinder,
};

use super::{Workshop, at};

const CODE: u64 = 0x7f00_0000_0000;
const JIT: u64 = 0x7f10_0000_0000;
const MISSING: u64 = 0x7f20_0000_0000;
const SP: u64 = 0x7ffc_0000_0000;

const X86_64: &str = "
    .globl _start
    _start: .cfi_startproc; .cfi_undefined rip; call framed
    in_start: hlt; .cfi_endproc
    framed: .cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset rbp, -16
        mov %rsp, %rbp; .cfi_def_cfa_register rbp; call leaf
    in_framed: pop %rbp; .cfi_def_cfa rsp, 8
    popped: nop; ret; .cfi_endproc
    leaf: .cfi_startproc; nop; ret; .cfi_endproc
    computed: .cfi_startproc; .cfi_escape 0x0f, 3, 0x77, 0, 0x06; nop; .cfi_endproc
    endless: .cfi_startproc; .cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff; nop; .cfi_endproc
    still: .cfi_startproc; .cfi_def_cfa_offset 0; .cfi_offset rip, 0; nop
    in_still: nop; .cfi_endproc
    .fill 128
    bare: push %rbp
    pushed: mov %rsp, %rbp
    in_bare: call imported@PLT; pop %rbp
    returning: ret
    trampoline: mov $15, %rax; syscall";

const ARM64: &str = "
    .globl _start
    _start: .cfi_startproc; .cfi_undefined x30; bl signed
    in_start: nop; .cfi_endproc
    signed: .cfi_startproc; hint 25; .cfi_negate_ra_state
        stp x29, x30, [sp, -32]!; .cfi_def_cfa_offset 32; .cfi_offset x29, -32; .cfi_offset x30, -24
        mov x29, sp; bl leaf
    in_signed: nop; .cfi_endproc
    leaf: .cfi_startproc; nop; ret; .cfi_endproc
    .fill 128
    bare: stp x29, x30, [sp, -32]!
    pushed: mov x29, sp
    in_bare: nop; nop
    trampoline: mov x8, 139; svc 0";

const PPC64LE: &str = "
    .globl _start
    _start: .cfi_startproc; .cfi_undefined lr; bl bare
    in_start: nop; .cfi_endproc
    .fill 128
    bare: stdu 1, -32(1)
    in_bare: nop; nop; nop; nop; nop
    stub: ld 12, 0(2); mtctr 12; bctr";

struct Process {
    workshop: Workshop,
    arch: &'static str,
    labels: HashMap<String, u64>,
    modules: [(u64, Arc<Module>); 3],
}

impl Mappings for Process {
    fn find(&self, address: RuntimeAddr) -> Option<(&Module, Placement)> {
        let mut modules = self.modules.iter();
        let (start, module) =
            modules.find(|(start, _)| address.0.wrapping_sub(*start) < 1 << 20)?;
        Some((module, at(*start)))
    }
}

impl Process {
    fn new(arch: &'static str, source: &str) -> Self {
        let workshop = Workshop::new();
        workshop.write("code.s", &format!("{source}\n"));
        let target = arch.replace("ppc", "powerpc");
        workshop.run(&format!(
            "clang --target={target}-linux-gnu -c code.s
             ld.lld -shared -e _start code.o -o labelled
             ld.lld -shared -e _start code.o -o code --discard-all"
        ));
        let image = Image::open(&workshop.path("labelled")).unwrap();
        let place = |address| CODE + image.file_offset(address).unwrap().0;
        let table = image.symbols(None, Default::default()).unwrap();
        let names = source.split_whitespace().filter_map(|word| word.strip_suffix(':'));
        let mut labels: HashMap<_, _> = names
            .map(|name| (name.to_owned(), place(table.address_of(name.as_bytes()).unwrap())))
            .collect();
        let plt = image.section_range(".plt").filter(|_| arch == "x86_64");
        labels.extend(plt.map(|plt| ("plt".into(), place(LinkAddr(plt.start)))));
        let modules = Self::modules(&workshop);
        Self { workshop, arch, labels, modules }
    }

    fn modules(workshop: &Workshop) -> [(u64, Arc<Module>); 3] {
        let symbolizer = Symbolizer::new(workshop.options(), RecordedSystem::default());
        [
            (CODE, Origin::File(workshop.path("code"))),
            (JIT, Origin::Nameless),
            (MISSING, Origin::File(workshop.path("missing"))),
        ]
        .map(|(start, origin)| (start, symbolizer.module(origin, None)))
    }

    fn labels<const N: usize>(&self, names: [&str; N]) -> [u64; N] {
        names.map(|name| self.labels[name])
    }

    /// The callers of `pc`, given the frame pointer and the link register.
    fn callers(&self, pc: u64, [fp, link]: [u64; 2], stack: &[u64]) -> (Vec<u64>, StackEnd) {
        let numbers = match self.arch {
            "x86_64" => [8, 7, 6, 64],
            "aarch64" => [32, 31, 29, 30],
            _ => [32, 1, 31, 36],
        };
        let values = HashMap::<_, _>::from_iter(numbers.into_iter().zip([pc, SP, fp, link]));
        let stack: Vec<_> = stack.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut frames = Vec::new();
        let mut unwinder = Unwinder::new(self.arch, false).unwrap();
        let end = unwinder.unwind(&|n| values.get(&n).copied(), false, &stack, self, &mut frames);
        assert_eq!((frames[0].address.0, frames[0].is_return), (pc, false));
        (frames[1..].iter().map(|frame| frame.address.0).collect(), end)
    }
}

fn complete(callers: &[u64]) -> (Vec<u64>, StackEnd) {
    (callers.to_vec(), StackEnd::Complete)
}

#[test]
fn x86_64_unwinds_from_every_kind_of_place() {
    needs!(Need::Clang, Need::Lld);
    for sections in [".eh_frame", ".debug_frame"] {
        let process = Process::new("x86_64", &format!(".cfi_sections {sections}\n{X86_64}"));
        let [start, framed, plt] = process.labels(["in_start", "in_framed", "plt"]);
        let label = |name: &str| process.labels[name];
        // Each case is called from `framed`, whose own frame follows these words.
        let check = |pc: u64, words: &[u64], fp: Option<u64>| {
            let outer_fp = SP + 8 * words.len() as u64;
            let stack = [words, &[0, start]].concat();
            let found = process.callers(pc, [fp.unwrap_or(outer_fp), 0], &stack);
            assert_eq!(found, complete(&[framed, start]), "{pc:x} by {sections}");
        };
        for pc in process.labels(["leaf", "popped", "bare", "returning"]) {
            check(pc, &[framed], None);
        }
        check(label("pushed"), &[SP + 16, framed], None);
        check(label("in_bare"), &[SP + 16, framed], Some(SP));
        check(JIT, &[SP + 16, framed], Some(SP));
        check(label("computed"), &[SP + 24, 1, framed], None);
        for (offset, pushed) in [(16, 0), (22, 0), (27, 1), (0, 1), (6, 2)] {
            check(plt + offset, &[vec![1; pushed], vec![framed]].concat(), None);
        }
    }
}

#[test]
fn a_cut_stack_has_its_reason() {
    needs!(Need::Clang, Need::Lld);
    let process = Process::new("x86_64", X86_64);
    let [leaf, framed, bare, endless, still] =
        process.labels(["leaf", "in_framed", "in_bare", "endless", "in_still"]);
    for (pc, fp, stack, callers, end) in [
        (leaf, SP + 8, &[][..], &[][..], StackEnd::CopyTooSmall),
        (leaf, SP + 8, &[framed, 0], &[framed], StackEnd::CopyTooSmall),
        (JIT, SP, &[SP + 16, JIT + 1], &[JIT + 1], StackEnd::CopyTooSmall),
        (leaf, SP + 8, &[MISSING + 1, 0, framed], &[MISSING + 1], StackEnd::BinaryMissing),
        (bare, 42, &[0, framed], &[], StackEnd::NoUnwindTable),
        (bare, 0, &[0, framed], &[], StackEnd::NoUnwindTable),
        (bare, SP, &[0, 42], &[], StackEnd::NoUnwindTable),
        (JIT, SP, &[SP, JIT + 1], &[JIT + 1], StackEnd::NoUnwindTable),
        (endless, SP, &[framed], &[], StackEnd::Damaged),
        (still, SP, &[still], &[still], StackEnd::Damaged),
    ] {
        let expected = (callers.to_vec(), end);
        assert_eq!(process.callers(pc, [fp, 0], stack), expected, "{pc:x} {stack:x?}");
    }
}

#[test]
fn depth_has_no_limit_but_a_circle_of_signals_ends() {
    needs!(Need::Clang, Need::Lld);
    let process = Process::new("x86_64", X86_64);
    let [leaf, start, trampoline] = process.labels(["leaf", "in_start", "trampoline"]);
    let deep = [vec![leaf + 1; 8000], vec![start]].concat();
    assert_eq!(process.callers(leaf, [0, 0], &deep), complete(&deep));

    let mut context = [0; 23];
    context[20..].copy_from_slice(&[SP + 8 * 22, leaf, start]);
    assert_eq!(process.callers(trampoline, [0, 0], &context), complete(&[leaf, start]));
    context[20..22].copy_from_slice(&[SP, trampoline]);
    assert_eq!(process.callers(trampoline, [0, 0], &context).1, StackEnd::Damaged);
}

#[test]
fn arm64_strips_signatures_and_crosses_frame_records_and_signals() {
    needs!(Need::Clang, Need::Lld);
    let process = Process::new("aarch64", ARM64);
    let [start, signed, leaf, bare, pushed, in_bare, trampoline] = process.labels([
        "in_start",
        "in_signed",
        "leaf",
        "bare",
        "pushed",
        "in_bare",
        "trampoline",
    ]);
    let expected = complete(&[signed, start]);
    let outer = [0, start | 0x5a << 48, 0, 0];
    let under_bare = [[SP + 32, signed, 0, 0], outer].concat();
    assert_eq!(process.callers(leaf, [SP, signed], &outer), expected);
    assert_eq!(process.callers(bare, [SP, signed], &outer), expected);
    assert_eq!(process.callers(pushed, [SP + 32, signed], &under_bare), expected);
    assert_eq!(process.callers(in_bare, [SP, 0], &under_bare), expected);

    let mut context = vec![0; 72];
    context[69..].copy_from_slice(&[signed, SP + 8 * 72, leaf]);
    context.extend(outer);
    let found = process.callers(leaf, [0, trampoline], &context);
    assert_eq!(found, complete(&[trampoline, leaf, signed, start]));
}

#[test]
fn ppc64le_follows_the_back_chain_and_leaves_stubs() {
    needs!(Need::Clang, Need::Lld);
    let process = Process::new("ppc64le", PPC64LE);
    let [start, bare, stub] = process.labels(["in_start", "in_bare", "stub"]);
    let stack = [SP + 32, 0, 0, 0, 0, 0, start];
    assert_eq!(process.callers(bare, [0, 0], &stack), complete(&[start]));
    assert_eq!(process.callers(stub, [0, bare], &stack), complete(&[bare, start]));
}

#[test]
fn damaged_tables_and_stacks_end_without_a_panic() {
    needs!(Need::Clang, Need::Lld);
    let mut seed = 0x9e37_79b9_7f4a_7c15_u64;
    let mut below = |limit: usize| {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (seed >> 33) as usize % limit
    };
    for (arch, source) in [("x86_64", X86_64), ("aarch64", ARM64)] {
        let mut process = Process::new(arch, source);
        let path = process.workshop.path("code");
        let sound = fs::read(&path).unwrap();
        // The first segment, which holds the table, is at address 0.
        let table = Image::open(&path).unwrap().section_range(".eh_frame").unwrap();
        let labels = BTreeSet::from_iter(process.labels.values().copied());
        let pointers = (0..8).map(|index| SP + 16 * index);
        let words = Vec::from_iter(labels.iter().copied().chain(pointers).chain([0, u64::MAX]));
        let mut ends = BTreeSet::new();
        for _ in 0..200 {
            let mut bytes = sound.clone();
            for _ in 0..=below(4) {
                bytes[table.start as usize + below(table.clone().count())] = below(256) as u8;
            }
            fs::write(&path, bytes).unwrap();
            process.modules = Process::modules(&process.workshop);
            for &pc in &labels {
                let stack = [(); 24].map(|()| words[below(words.len())]);
                let (callers, end) = process.callers(pc, [stack[0], stack[1]], &stack);
                assert!(callers.len() <= stack.len() + 2);
                ends.insert(end);
            }
        }
        assert!(
            ends.contains(&StackEnd::Damaged) && ends.contains(&StackEnd::Complete),
            "{ends:?}"
        );
    }
}

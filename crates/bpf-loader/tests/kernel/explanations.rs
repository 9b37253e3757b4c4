//! Each mistake is explained at its line, and the advice mends it.

use bpf_loader::{LoadOptions, Object, Verdict};
use harness::{Need, needs};

use crate::fixture::{Fixture, needs_libbpf};

/// A program of `mistakes.c`, and words of its problem and of its fix.
const MISTAKES: [(&str, &str, &str); 22] = [
    ("null", "may be null", "if (!pointer)"),
    ("address", "cannot follow", "bpf_probe_read_kernel"),
    ("leak", "still holds", "discard"),
    ("unbounded", "no known bounds", "compare it with its limit"),
    ("past_the_end", "past the end", "within the length"),
    ("endless", "cannot see that it ends", "constant limit"),
    ("deep", "512 bytes", "in a global"),
    ("context", "part of its context", "as the section's hook has them"),
    ("helper", "does not have", "uprobe.s"),
    ("constant", "writes to a constant", "without `const`"),
    ("result", "can return a value", "return 0"),
    ("argument", "wrong kind of argument", "address of a variable"),
    ("late", "has given back", "after its last use"),
    ("varying", "must be a constant", "reserve a constant size"),
    ("global", "is verified alone", "`static`"),
    ("kind", "kind of map", "pass another map"),
    ("writing", "the kernel's memory", "only read it"),
    ("format", "a local variable", "`static const`"),
    ("unset", "has not set", "on every path"),
    (
        "field",
        "the field `no_such_field` of `struct task_struct` is not in this kernel",
        "bpf_core_field_exists",
    ),
    ("function", "the symbol `no_such_function` is not in this kernel", "bpf_ksym_exists"),
    ("licence", "under the GPL", "SEC(\"license\")"),
];

/// The flags of the objects that have the mistakes, and of those in which they are mended.
const WRONG: [&[&str]; 2] = [&[], &["-DOTHER_LICENSE"]];
const MENDED: [&[&str]; 2] = [&["-DMENDED"], &["-DMENDED", "-DOTHER_LICENSE"]];

fn verdicts(objects: [Object; 2]) -> Vec<Verdict> {
    let verify = |object: &Object| object.verify(&LoadOptions::default()).unwrap();
    let verdicts: Vec<_> = objects.iter().flat_map(verify).collect();
    assert_eq!(verdicts.len(), MISTAKES.len());
    verdicts
}

fn assert_explained(verdict: &Verdict) {
    let name = verdict.program.as_str();
    let (_, problem, fix) = MISTAKES.into_iter().find(|mistake| mistake.0 == name).unwrap();
    let message = verdict.result.as_ref().expect_err(name).to_string();
    let (explanation, _log) = message.split_once("the verifier's log ends:").unwrap();
    let has = |start: &str, words| {
        explanation.lines().any(|line| line.starts_with(start) && line.contains(words))
    };
    assert!(has("  problem: ", problem) && has("  fix: ", fix), "{message}");
    // The lines that are to blame end in the program's name.
    let mut source = (1..).zip(include_str!("../c/mistakes.c").lines());
    if let Some((number, line)) = source.find(|(_, line)| line.ends_with(&format!("// {name}"))) {
        assert!(has(&format!("  at mistakes.c:{number}: "), line.trim()), "{message}");
    }
}

fn assert_accepted(verdict: &Verdict) {
    let cost = verdict.result.as_ref().unwrap_or_else(|error| panic!("{error}"));
    assert!(cost.instructions >= 2 && cost.steps >= 2, "{verdict:?}");
}

#[test]
fn a_refusal_has_the_line_the_problem_and_the_fix_before_the_log() {
    needs_libbpf!();
    needs!(Need::Linux(6, 1));
    let verdicts = verdicts(WRONG.map(|flags| Fixture::new().object("mistakes", flags)));
    // The newest kernels take an endless loop and a larger stack. The guest's refuses those too.
    let is_always_refused = |verdict: &&Verdict| !matches!(&*verdict.program, "endless" | "deep");
    verdicts.iter().filter(is_always_refused).for_each(assert_explained);
}

#[test]
fn the_advice_mends_each_mistake() {
    needs_libbpf!();
    needs!(Need::Linux(6, 1));
    let objects = MENDED.map(|flags| Fixture::new().object("mistakes", flags));
    verdicts(objects).iter().for_each(assert_accepted);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn an_older_verifiers_words_are_explained_too() {
    needs!(Need::Guest(harness::Arch::Amd64), Need::Clang, Need::Libbpf);
    let (fixture, scratch) = (Fixture::new(), harness::Scratch::new());
    for (number, flags) in WRONG.into_iter().chain(MENDED).enumerate() {
        scratch.write(&format!("{number}.o"), fixture.bytes("mistakes", flags));
    }
    crate::fixture::in_guest(&scratch, "", "with_an_older_verifier");
}

#[test]
#[ignore = "another test runs it in a guest"]
fn with_an_older_verifier() {
    let open = |file| Object::open(file).unwrap();
    verdicts(["0.o", "1.o"].map(open)).iter().for_each(assert_explained);
    verdicts(["2.o", "3.o"].map(open)).iter().for_each(assert_accepted);
}

//! The arguments of SDT markers, in a program with no debug information.
#![cfg(target_arch = "x86_64")]

use harness::{Command, Need, Outcome, Scratch, needs};

fn built(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("markers.c", include_str!("../../workloads/markers.c"));
    let build =
        format!("cc -c -DOTHER markers.c -o other.o && cc {flags} markers.c other.o -o app");
    scratch.shell(&build).succeeds();
    scratch
}

fn record(scratch: &Scratch, probe: &str) -> Command {
    scratch.perf_cli("record -e").arg(format!("uprobe:./app:%markers:{probe}")).words("./app word")
}

/// The fields of the one hit, and what `record` said.
fn fields(scratch: &Scratch, probe: &str) -> (String, Outcome) {
    let outcome = record(scratch, probe).succeeds();
    let script = scratch.perf_cli("script").succeeds().stdout;
    (script.split_once(") ").unwrap().1.trim_end().to_owned(), outcome)
}

#[test]
fn globals_are_read_wherever_the_program_is_loaded() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::Lld);
    for flags in ["-O1", "-O1 -fno-pie -no-pie", "-O2 -fuse-ld=lld", "-O1 -static"] {
        assert_eq!(fields(&built(flags), "globals").0, "arg1=-777 arg2=22 arg3=33", "{flags}");
    }
}

#[test]
fn an_argument_can_be_given_a_type_or_followed() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = built("-O1");
    let (strings, _) = fields(&scratch, "texts arg1:string arg2:string arg3:string");
    assert_eq!(strings, r#"arg1="word" arg2="word" arg3="hello" arg4=2"#);
    let (named, _) = fields(&scratch, "texts tail=+2(arg1):string count=arg4:x8");
    assert!(named.ends_with(r#" arg4=2 tail="rd" count=0x2"#), "{named}");
    record(&scratch, "texts arg5").fails().assert_stderr_has("it has 4");
    record(&scratch, "texts arg4:u64").fails().assert_stderr_has("only 32 bits");
}

#[test]
fn what_cannot_be_read_is_told_of() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = built("-O1");
    let (found, outcome) = fields(&scratch, "ambiguous");
    assert_eq!(found, "arg2=18");
    outcome.assert_stderr_has("arg1 of %markers:ambiguous is left out: `shared` is ambiguous");
    record(&scratch, "ambiguous arg1").fails().assert_stderr_has("`shared` is ambiguous");

    let (found, outcome) = fields(&scratch, "indexed");
    assert!(found.starts_with("arg1_base=0x"), "{found}");
    assert!(found.ends_with(" arg1_index=0x2 arg2=-6"), "{found}");
    outcome.assert_stderr_has("arg1 of %markers:indexed is replaced by arg1_base and arg1_index");

    let split = "objcopy --only-keep-debug app app.debug && strip app";
    scratch.shell(split).succeeds();
    record(&scratch, "globals").succeeds().assert_stderr_has("`total` was stripped");
    scratch.shell("objcopy --add-gnu-debuglink=app.debug app").succeeds();
    assert_eq!(fields(&scratch, "globals").0, "arg1=-777 arg2=22 arg3=33");
}

//! Each cause of a cut stack, whether it is unwound when read or while recording.

use harness::{Need, Outcome, Scratch, compile, needs, workload, workspace_dir};

use super::names::{account_with_root, move_under_root};
use super::{WHOLE, account, advised, assert_gone, assert_most, finding, on_terminal, record};

const METHODS: [&str; 2] = ["dwarf", "unwind"];
const NO_FRAME_POINTERS: &str = "-O2 -pthread -fomit-frame-pointer";

/// Records a mode of `cut_stacks.c`.
fn record_mode(scratch: &Scratch, build: &str, flags: &str, mode: &str) -> Outcome {
    scratch.copy_in(compile("cc", "cut_stacks.c", build));
    scratch.perf_cli(&format!("record -v -N -F 499 {flags} -- ./cut_stacks {mode}")).succeeds()
}

/// How many of the stacks that end in `innermost` there are, and how many of those are cut.
fn cut_among(scratch: &Scratch, innermost: &str) -> (usize, usize) {
    let lines = scratch.perf_cli("export --format jsonl").succeeds().stdout;
    let samples = lines.lines().map(|line| line.parse::<serde_json::Value>().unwrap());
    let is_chosen = |sample: &serde_json::Value| {
        let mut frames = sample["stack"].as_array().unwrap().iter();
        let first = frames.find(|frame| frame["kind"] == "user");
        first
            .and_then(|frame| frame["symbol"].as_str())
            .is_some_and(|symbol| symbol.contains(innermost))
    };
    let chosen: Vec<_> = samples.filter(is_chosen).collect();
    (chosen.len(), chosen.iter().filter(|sample| !sample["cut"].is_null()).count())
}

#[test]
fn a_small_copy_is_mended_by_a_larger_one() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for method in METHODS {
        let scratch = Scratch::new();
        let said =
            record(&scratch, WHOLE, &format!("-F 499 --call-graph {method},256"), 100).stderr;
        assert_eq!(said.matches("cut short").count(), 1, "{said}");
        let faulty = account(&scratch);
        assert_most(&faulty, "copy_too_small", "stacks");
        let flags = advised(&faulty, "copy_too_small", "--call-graph", 1);
        assert!(flags.contains(method) && said.contains(&flags), "{flags}: {said}");
        assert!(on_terminal(&scratch, "script").contains(&flags));

        let said = record(&scratch, WHOLE, &format!("-F 199 {flags}"), 100).stderr;
        assert!(!said.contains("cut short"), "{said}");
        assert_gone(&account(&scratch), "stacks");
    }
}

#[test]
fn a_view_that_records_tells_of_small_copies_once() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let view = "flamegraph -v -o f.svg -e cpu-clock:u --call-graph unwind,256 --";
    let scratch = Scratch::new();
    let said = scratch.perf_cli(view).arg(workload("deep.c")).arg("100").succeeds().stderr;
    assert_eq!(said.matches("cut short").count(), 1, "{said}");
}

#[test]
fn what_no_copy_can_hold_is_mended_by_frame_pointers() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (mode, code) in [
        ("untouched", "untouched_page"),
        ("altstack", "other_stack"),
        ("huge", "copy_too_small"),
        ("damaged", "damaged_stack"),
    ] {
        let scratch = Scratch::new();
        for method in METHODS {
            let flags = format!("-e cpu-clock:u --call-graph {method},32768");
            let said = record_mode(&scratch, NO_FRAME_POINTERS, &flags, mode).stderr;
            assert_eq!(said.matches("cut short").count(), 1, "{said}");
            assert!(!said.contains("65528") && !said.contains("too small"), "{said}");
            assert_most(&account(&scratch), code, "stacks");
        }

        let faulty = account(&scratch);
        let build = format!("-O2 -pthread {}", advised(&faulty, code, "-fno", 0));
        let flags = format!("-e cpu-clock:u {}", advised(&faulty, code, "-g", 0));
        record_mode(&scratch, &build, &flags, mode);
        assert_gone(&account(&scratch), "stacks");
        let stacks = scratch.perf_cli("export --format folded").succeeds().stdout;
        let mut spinning = stacks.lines().filter(|stack| stack.contains(";spin "));
        assert!(spinning.any(|stack| stack.contains(";main;")), "{stacks}");
    }
}

#[test]
fn samples_inside_execve_are_not_blamed_on_the_copy() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler);
    for method in METHODS {
        let (scratch, flags) = (Scratch::new(), format!("-e cpu-clock --call-graph {method}"));
        let run = |flags: &str| {
            let program = compile("cc", "cut_stacks.c", "-O2 -pthread -static");
            scratch.perf_cli(&format!("record -N {flags} --")).arg(program).arg("exec").succeeds()
        };
        let said = run(&flags).stderr;
        assert!(!said.contains("65528"), "{said}");
        let faulty = account(&scratch);
        let count = finding(&faulty, "memory_released")["count"].as_u64().unwrap();
        assert!(count * 2 > faulty["cut_stacks"].as_u64().unwrap(), "{faulty:#}");
        assert!(!faulty.to_string().contains("copy_too_small"), "{faulty:#}");

        run(&format!("{flags} {}", advised(&faulty, "memory_released", "--all", 0)));
        let mended = account(&scratch);
        assert!(
            mended["stacks"] != 0 && !mended.to_string().contains("memory_released"),
            "{mended:#}"
        );
    }
}

#[test]
fn a_missing_table_is_mended_by_either_flag() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let bare = format!("{NO_FRAME_POINTERS} -fno-asynchronous-unwind-tables");
    for method in METHODS {
        let (scratch, flags) = (Scratch::new(), format!("-e cpu-clock:u --call-graph {method}"));
        record_mode(&scratch, &bare, &flags, "plain");
        let faulty = account(&scratch);
        assert_most(&faulty, "no_unwind_table", "stacks");
        for start in ["-fasynchronous", "-fno-omit"] {
            let build = format!("{bare} {}", advised(&faulty, "no_unwind_table", start, 0));
            record_mode(&scratch, &build, &flags, "plain");
            assert_gone(&account(&scratch), "stacks");
        }
    }
}

#[test]
fn jit_code_with_no_frame_pointer_is_mended_by_the_runtimes_flag() {
    needs!(Need::PerfEvents, Need::Jdk);
    let scratch = Scratch::new();
    scratch.copy_in(workspace_dir().join("tests/workloads/Crowded.java"));
    scratch.command("javac").arg("Crowded.java").succeeds();
    let record = |ours: &str, javas: &str| {
        let record = scratch.perf_cli("record -N -e cpu-clock:u -F 499").words(ours).arg("java");
        record.words(javas).arg("Crowded").succeeds();
        account(&scratch)
    };
    let native = "--call-graph unwind --no-runtime-stacks";
    let faulty = record(native, "");
    assert_eq!(finding(&faulty, "no_unwind_table")["notable"], true, "{faulty:#}");
    assert_gone(&record(native, &advised(&faulty, "no_unwind_table", "-XX", 0)), "stacks");
    assert_gone(&record(&advised(&faulty, "no_unwind_table", "--call-graph", 1), ""), "stacks");
}

#[test]
fn a_missing_binary_is_mended_by_a_copy_of_it() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, WHOLE, "-F 499 --call-graph dwarf", 3);
    move_under_root(&scratch);
    let faulty = account(&scratch);
    assert_most(&faulty, "binary_missing", "stacks");
    assert_gone(&account_with_root(&scratch, &faulty, "binary_missing"), "stacks");
}

#[test]
fn the_outermost_frames_of_musl_are_whole() {
    needs!(Need::PerfEvents, Need::Musl);
    let scratch = Scratch::new();
    for build in ["-O2", "-O2 -static", "-O2 -static -s"] {
        let program = compile("musl-gcc", "cut_stacks.c", build);
        for (method, mode) in [("dwarf", "plain"), ("unwind", "thread")] {
            let words = format!("record -N -F 499 -e cpu-clock:u --call-graph {method} --");
            scratch.perf_cli(&words).arg(&program).arg(mode).succeeds();
            assert_gone(&account(&scratch), "stacks");
        }
    }
    // Here it is the program's own code that has no table.
    let program = compile("musl-gcc", "cut_stacks.c", "-O2 -fno-asynchronous-unwind-tables");
    let record = scratch.perf_cli("record -N -F 499 -e cpu-clock:u --call-graph unwind --");
    record.arg(program).arg("thread").succeeds();
    assert_most(&account(&scratch), "no_unwind_table", "stacks");
}

#[test]
fn a_stack_from_makecontext_is_whole() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record_mode(&scratch, NO_FRAME_POINTERS, "-e cpu-clock:u --call-graph unwind", "context");
    assert_gone(&account(&scratch), "stacks");
}

#[test]
fn both_sides_of_a_clone_are_whole() {
    needs!(Need::Tracepoints, Need::CCompiler);
    // Only a static C library is sure to name the function.
    let program = compile("cc", "short_threads.c", "-O2 -pthread -static");
    for method in METHODS {
        let scratch = Scratch::new();
        let events = "-e syscalls:sys_exit_clone*";
        let record = scratch.perf_cli(&format!("record -N {events} --call-graph {method} --"));
        record.arg(&program).words("thread 20 1").succeeds();
        let (count, cut) = cut_among(&scratch, "clone");
        assert!(count >= 20 && cut == 0, "{cut} of {count}");
        // Only the parent was called.
        let stacks = scratch.perf_cli("script -F ip,sym").succeeds().stdout;
        assert!(stacks.matches(" main\n").count() >= 20, "{stacks}");
    }
}

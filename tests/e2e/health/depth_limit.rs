//! Chains that reach their limit of frames. [`settings`](super::settings) changes that limit.

use harness::{Need, Scratch, compile, needs};

use super::{WHOLE, account, advised, assert_gone, assert_most, record};

const MARK: &str = "[cut: depth limit]";

/// Whether each view has the mark of a cut.
fn marks(scratch: &Scratch) -> [bool; 7] {
    [
        "flamegraph -o -",
        "export --format folded",
        "export --format pprof | gzip -d",
        "export --format firefox",
        "report --stdio",
        "report --stdio --no-children -g callee",
        "report --json -g graph",
    ]
    .map(|view| {
        let shown = scratch.shell(&format!(r#""$PERF_CLI" {view}"#)).succeeds().stdout_bytes;
        String::from_utf8_lossy(&shown).contains(MARK)
    })
}

#[test]
fn a_cut_chain_is_marked_in_every_view_but_script() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, WHOLE, "-F 499 -g", 200);
    assert_eq!(marks(&scratch), [true; 7]);
    let output = |words| scratch.perf_cli(words).succeeds().stdout;
    assert!(output("export --format folded").contains(&format!("deep;{MARK};descend;")));
    assert!(output("export --format jsonl").contains(r#""cut":"depth limit""#));
    assert!(!output("script").contains("cut"));
    assert!(!output("report --stdio -g none").contains(MARK));

    record(&scratch, WHOLE, "-F 499 -g", 100);
    assert_eq!(marks(&scratch), [false; 7]);
}

#[test]
fn a_chain_that_just_fits_its_limit_is_whole() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    // With `main`, a depth of N is N + 2 frames.
    for method in ["fp", "unwind"] {
        let event = format!("cpu-clock/call-graph={method},max-stack=20/u");
        let record = |depth: u32| {
            scratch.copy_in(compile("cc", "deep.c", WHOLE));
            scratch.perf_cli(&format!("record -N -F 499 -e {event} ./deep {depth}")).succeeds();
            account(&scratch)
        };
        assert_most(&record(19), "depth_limit", "stacks");
        assert_gone(&record(15), "stacks");
        assert_gone(&record(17), "stacks");
    }
}

#[test]
fn unwinding_mends_a_chain_whose_stack_can_be_copied() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, WHOLE, "-F 499 -g", 2000).assert_stderr_has("the limit of 127 frames");
    let faulty = account(&scratch);
    assert_most(&faulty, "depth_limit", "stacks");
    let flags = advised(&faulty, "depth_limit", "--call-graph", 1);
    let said = record(&scratch, WHOLE, &format!("-F 199 {flags}"), 2000).stderr;
    assert!(!said.contains("cut short"), "{said}");
    assert_gone(&account(&scratch), "stacks");
}

//! The wheel of `crates/perf-python`, in new environments outside the checkout. Most of the cases
//! are Python's own, in that crate's `tests`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use harness::{
    Need, Profile, Runtime, SYSTEM_PYTHON, Scratch, build_wheel, cargo, install_wheel, needs,
    perf_cli, workload, workspace_dir,
};

/// Records and reads with no other library, and prints the function that took most time.
const ROUND_TRIP: &str = "
import collections, time, perf_cli
def spin():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(1000))
with perf_cli.record() as recording:
    spin()
frames = (frame for sample in recording for frame in sample.stack.frames[:1])
print(collections.Counter(frame.function for frame in frames).most_common(1)[0][0])
";

fn install(scratch: &Scratch, python: &Path) -> PathBuf {
    static WHEEL: OnceLock<PathBuf> = OnceLock::new();
    let wheel = WHEEL.get_or_init(|| build_wheel(Profile::Dev));
    assert!(wheel.to_str().unwrap().contains("-cp310-abi3-"), "{wheel:?}");
    install_wheel(wheel, python, &scratch.path("venv"))
}

fn run_cases(module: &str) {
    let scratch = Scratch::new();
    let python = install(&scratch, &Runtime::Notebook.program());
    let cases = scratch.command(python).words("-B -m unittest --verbose").arg(module);
    let cases = cases.env("PYTHONPATH", workspace_dir().join("crates/perf-python/tests"));
    let outcome = cases.env("PERF_CLI", perf_cli()).env("HOT", workload("hot.c")).succeeds();
    // Nothing was skipped.
    assert!(outcome.stderr.ends_with("\nOK\n"), "{outcome}");
}

#[test]
fn reading_agrees_with_the_command() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Notebook);
    run_cases("test_reading");
}

#[test]
fn data_sets_are_read_and_merged() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Notebook);
    run_cases("test_data_sets");
}

#[test]
fn fields_reach_python() {
    needs!(Need::Tracepoints, Need::CCompiler, Runtime::Notebook);
    run_cases("test_fields");
}

#[test]
fn faults_are_raised_or_warned_of() {
    needs!(Need::Root, Need::PerfEvents, Need::CCompiler, Runtime::Notebook);
    run_cases("test_faults");
}

#[test]
fn long_calls_share_the_interpreter_and_can_be_stopped() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Notebook);
    run_cases("test_long_calls");
}

#[test]
fn a_block_is_recorded() {
    needs!(Need::PerfEvents, Need::CCompiler, Runtime::Notebook);
    run_cases("test_record");
}

#[test]
fn the_flame_graph_works_in_its_sandbox() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Chromium, Runtime::Notebook);
    run_cases("test_notebook");
}

#[test]
fn the_stubs_describe_the_compiled_part() {
    needs!(Runtime::Notebook);
    let scratch = Scratch::new();
    let python = install(&scratch, &Runtime::Notebook.program());
    scratch.command(python).words("-m mypy.stubtest perf_cli._native").succeeds();
}

#[test]
fn one_wheel_serves_the_oldest_and_the_newest_python() {
    needs!(Need::PerfEvents, Runtime::Notebook, Runtime::Python(10), Runtime::Python(14));
    for runtime in [Runtime::Python(10), Runtime::Python(14)] {
        let scratch = Scratch::new();
        let python = install(&scratch, &runtime.program());
        assert_eq!(scratch.command(python).args(["-c", ROUND_TRIP]).succeeds().stdout, "spin\n");
    }
}

#[test]
fn an_ordinary_user_records_python_frames() {
    needs!(Need::Root, Need::PerfEvents, Need::Python, Runtime::Notebook);
    let scratch = Scratch::new();
    let python = install(&scratch, SYSTEM_PYTHON.as_ref());
    fs::set_permissions(scratch.path("."), Permissions::from_mode(0o777)).unwrap();
    let as_nobody = scratch.command("setpriv").words("--reuid 65534 --regid 65534 --clear-groups");
    assert_eq!(as_nobody.arg(python).args(["-c", ROUND_TRIP]).succeeds().stdout, "spin\n");
}

#[test]
fn the_walk_in_the_manual_ends_in_a_plot() {
    needs!(Need::PerfEvents, Runtime::Notebook);
    let page = fs::read_to_string(workspace_dir().join("docs/notebooks.md")).unwrap();
    let cells = page.split("```python\n").skip(1).filter_map(|rest| rest.split("```").next());
    let scratch = Scratch::new();
    scratch.write("walk.py", cells.collect::<String>());
    let python = install(&scratch, &Runtime::Notebook.program());
    let outcome = scratch.command(python).arg("walk.py").succeeds();
    outcome.assert_stdout_has("count_primes").assert_stdout_has("sort_words");
    assert!(scratch.read("functions.png").starts_with(b"\x89PNG"));
    assert!(String::from_utf8(scratch.read("flamegraph.svg")).unwrap().contains(">count_primes"));
}

#[test]
fn the_workspace_builds_without_python() {
    let tree = cargo().args(["tree", "--workspace", "--prefix=none"]).output().unwrap();
    let packages = String::from_utf8(tree.stdout).unwrap();
    assert!(packages.contains("perf-python") && !packages.contains("pyo3"), "{packages}");
}

//! A script's surroundings, and the ways in which its run can end.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use harness::{Need, Scratch, needs};

use super::{ours, with_script};

/// Far more than a socket holds, so that the reader is still at work when a script ends early.
const MANY: u64 = 30_000;
const COUNT: &str = "seen = 0
def trace_unhandled(name, context, fields):
    global seen
    seen += 1
def trace_end(): print('seen', seen)
";

#[test]
fn it_has_its_arguments_its_input_and_its_neighbours() {
    needs!(Need::Python);
    let scratch = with_script(10, "");
    fs::create_dir(scratch.path("my tools")).unwrap();
    scratch.write("my tools/helper.py", "WORD = 'helped'");
    let source = "import helper, os, sys
folder = os.environ['PERF_EXEC_PATH'] + '/scripts/python/Perf-Trace-Util/lib/Perf/Trace'
print(__name__, sys.argv, helper.WORD, input(), 'Core.py' in os.listdir(folder))";
    scratch.write("my tools/a:b", source);
    let run = ours(&scratch, "-i perf.data -s").arg("Python:my tools/a:b").words("one -i -- two");
    let outcome = run.stdin("typed\n").succeeds();
    let expected = "__main__ ['my tools/a:b', 'one', '-i', '--', 'two'] helped typed True\n";
    assert_eq!(outcome.stdout, expected);
    outcome.assert_stderr_has("no handler for any recorded event: sched:");
}

#[test]
fn filters_apply_and_a_piped_recording_is_not_the_scripts_to_read() {
    needs!(Need::Python);
    let scratch = with_script(500, &format!("import sys\nassert sys.stdin.read() == ''\n{COUNT}"));
    let mut counts = Vec::new();
    for filter in ["", "-C 1", "-e sched_switch"] {
        let lines = ours(&scratch, filter).succeeds().stdout.lines().count();
        let run = ours(&scratch, filter).words("-i - -s s.py").stdin(scratch.read("perf.data"));
        assert_eq!(run.succeeds().stdout, format!("seen {lines}\n"));
        counts.push(lines);
    }
    assert!(counts[1] < counts[0] && counts[2] < counts[0]);
}

#[test]
fn a_script_that_raises_gets_its_own_traceback_and_fails() {
    needs!(Need::Python);
    let scratch = with_script(MANY, "");
    let handler =
        |name, error| format!("def {name}(*all):\n    print('before')\n    raise {error}");
    for (name, error) in [
        ("trace_begin", "KeyError"),
        ("trace_unhandled", "EOFError"),
        ("sched__sched_switch", "BrokenPipeError"),
        ("trace_end", "KeyError"),
    ] {
        scratch.write("s.py", handler(name, error));
        let outcome = ours(&scratch, "-q -s s.py").run();
        outcome.assert_status(1).assert_stderr_has(error);
        let start =
            format!("Traceback (most recent call last):\n  File \"s.py\", line 3, in {name}");
        assert!(outcome.stderr.starts_with(&start), "{}", outcome.stderr);
        assert_eq!(outcome.stdout, "before\n");
    }
    scratch.write("s.py", "print 'old'");
    ours(&scratch, "-s s.py").run().assert_status(1).assert_stderr_has("SyntaxError");
}

#[test]
fn its_status_is_ours_and_nothing_is_left_behind() {
    needs!(Need::Python);
    let scratch = with_script(MANY, "");
    fs::create_dir(scratch.path("tmp")).unwrap();
    for (ending, status) in
        [("sys.exit()", 0), ("sys.exit(7)", 7), ("os.kill(os.getpid(), 9)", 137)]
    {
        scratch
            .write("s.py", format!("import os, sys\n{COUNT}def trace_unhandled(*all): {ending}"));
        let outcome = ours(&scratch, "-s s.py").env("TMPDIR", "tmp").run();
        assert_eq!(outcome.assert_status(status).stdout, "");
        assert_eq!(outcome.stderr.contains("SIGKILL"), status == 137);
        assert_eq!(fs::read_dir(scratch.path("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_closed_pipe_is_no_fault() {
    needs!(Need::Python);
    let scratch = with_script(MANY, "def trace_unhandled(*all): print(all)");
    let outcome =
        scratch.shell("PATH=/usr/bin:/bin; $PERF_CLI script -s s.py | head -1").succeeds();
    assert_eq!((outcome.stdout.lines().count(), &*outcome.stderr), (1, ""));
}

#[test]
fn ctrl_c_ends_the_events_and_the_script_reports() {
    needs!(Need::Python);
    // The first event waits for the driver's handler of the signal to have run.
    let source = format!(
        "import signal, time
{COUNT}
def sched__sched_switch(*all):
    global sched__sched_switch
    sched__sched_switch = lambda *all: None
    print('waiting', flush=True)
    while signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        time.sleep(0.01)"
    );
    let scratch = with_script(MANY, &source);
    let mut running = ours(&scratch, "-s s.py").spawn();
    running.wait_for_line("waiting");
    running.ctrl_c();
    let outcome = running.wait();
    outcome.assert_stdout_has("seen ").assert_stderr_has("only the start of the recording");
    assert_eq!(outcome.status.signal(), Some(2));
}

#[test]
fn what_cannot_be_run_is_refused_with_the_reason() {
    needs!(Need::Python);
    let scratch = with_script(10, COUNT);
    for (words, reason) in [
        ("-s a.pl", "Perl"),
        ("-s perl:s.py", "Perl"),
        ("-g perl", "Perl"),
        ("-g ruby", "-g python"),
        ("-s missing.py", "cannot read the script missing.py"),
        ("-s .", "cannot read the script ."),
        ("-s s.py -F comm", "cannot be used with"),
        ("-s s.py --show-task-events", "cannot be used with"),
        ("-s s.py -i s.py", "cannot read s.py"),
        ("report syscall-counts", "-s FILE.py"),
    ] {
        assert_eq!(ours(&scratch, words).fails().assert_stderr_has(reason).stdout, "");
    }
    let without_python = || ours(&scratch, "").env("PATH", Scratch::new().path(""));
    without_python().words("-s s.py").fails().assert_stderr_has("`python3` on the PATH");
    without_python().words("-g python").succeeds();
    ours(&scratch, "-s s.py").env("TMPDIR", "missing").fails().assert_stderr_has("Set TMPDIR");
}

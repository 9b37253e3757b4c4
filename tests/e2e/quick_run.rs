//! A quick run names each test that it leaves out.

use std::env;

use harness::{LEFT_OUT_LOG_VARIABLE, Need, Scratch, needs};

const MARK_VARIABLE: &str = "MARK_OF_THE_SLOW_TEST";

#[test]
fn a_slow_test_either_runs_or_is_listed() {
    let scratch = Scratch::new();
    let run_slow_test = || {
        let tests = scratch.command(env::current_exe().unwrap());
        tests.words("--ignored --exact quick_run::slow").env(MARK_VARIABLE, "ran").env("CI", "true")
    };
    run_slow_test().env(LEFT_OUT_LOG_VARIABLE, "left-out").succeeds();
    assert_eq!(scratch.read("left-out"), b"quick_run::slow\n");
    assert!(!scratch.path("ran").exists());

    run_slow_test().succeeds();
    assert!(scratch.path("ran").exists());
}

#[test]
#[ignore = "the other test runs it"]
fn slow() {
    needs!(Need::FullRun);
    std::fs::write(env::var(MARK_VARIABLE).unwrap(), "").unwrap();
}

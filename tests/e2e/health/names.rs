//! Each cause of a frame with no name, but the kernel's.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use harness::{Need, Scratch, compile, needs, workload};
use serde_json::Value;

use super::{STRIPPED, WHOLE, account, advised, assert_gone, assert_most, finding, record};

/// Moves `deep` to where it would be if the folder `root` were the root.
pub(super) fn move_under_root(scratch: &Scratch) {
    scratch.shell(r#"mkdir -p "root$PWD"; mv deep "root$PWD""#).succeeds();
}

/// The account with that folder named as the remedy of `code` says.
pub(super) fn account_with_root(scratch: &Scratch, faulty: &Value, code: &str) -> Value {
    let words = format!("report --health --json {} root", advised(faulty, code, "--symfs", 0));
    scratch.perf_cli(&words).succeeds().stdout.parse().unwrap()
}

#[test]
fn a_missing_binary_is_told_from_another_build_and_a_copy_mends_both() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, WHOLE, "", 0);
    move_under_root(&scratch);
    let check = |code| {
        let faulty = account(&scratch);
        assert_most(&faulty, code, "frames");
        assert_gone(&account_with_root(&scratch, &faulty, code), "frames");
    };
    check("missing");
    fs::copy(workload("hot.c"), scratch.path("deep")).unwrap();
    check("other_build");
    // This warning does not wait for a terminal.
    scratch.perf_cli("script").succeeds().assert_stderr_has("is not the build that was recorded");
}

#[test]
fn an_unreadable_binary_is_mended_by_its_permissions() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let program = scratch.copy_in(compile("cc", "deep.c", WHOLE));
    scratch.perf_cli_unprivileged("record -N -e cpu-clock:u ./deep").succeeds();
    let account = |mode| -> Value {
        fs::set_permissions(&program, Permissions::from_mode(mode)).unwrap();
        scratch.perf_cli_unprivileged("report --health --json").succeeds().stdout.parse().unwrap()
    };
    let faulty = account(0o000);
    assert_most(&faulty, "unreadable", "frames");
    advised(&faulty, "unreadable", "permissions", 0);
    assert_gone(&account(0o755), "frames");
}

#[test]
fn a_stripped_binary_is_mended_by_its_symbols_or_its_debug_file() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    record(&scratch, STRIPPED, "", 0);
    let faulty = account(&scratch);
    assert_most(&faulty, "stripped", "frames");
    record(&scratch, WHOLE, "", 0);
    assert_gone(&account(&scratch), "frames");

    scratch.shell("objcopy --only-keep-debug deep kept; strip deep").succeeds();
    scratch.perf_cli("record -N -e cpu-clock:u ./deep").succeeds();
    assert_most(&account(&scratch), "stripped", "frames");
    let link = advised(&faulty, "stripped", "objcopy", 1).replace("FILE", "kept");
    scratch.shell(&format!("{link} deep")).succeeds();
    assert_gone(&account(&scratch), "frames");
}

#[test]
fn unlisted_jit_code_is_mended_by_the_runtimes_flag() {
    needs!(Need::PerfEvents, Need::Node);
    let scratch = Scratch::new();
    let program =
        "function hot() { let sum = 0; for (let i = 0; i < 1e6; i++) sum ^= i * i; return sum }
                   while (process.cpuUsage().user < 7e5) hot();
                   console.log(process.pid)";
    let record = |flags: &str| {
        let record = scratch.perf_cli(&format!("record -N -e cpu-clock:u -F 499 node {flags} -e"));
        let pid = record.arg(program).succeeds().stdout;
        (account(&scratch), format!("/tmp/perf-{}.map", pid.trim()))
    };
    let (faulty, _) = record("");
    assert_eq!(finding(&faulty, "jit")["notable"], true, "{faulty:#}");
    let (mended, map) = record(&advised(&faulty, "jit", "--perf", 0));
    fs::remove_file(map).unwrap();
    let findings = mended["findings"].as_array().unwrap().iter();
    let unlisted = findings
        .filter(|finding| finding["code"] == "jit")
        .map(|finding| finding["count"].as_u64().unwrap());
    assert!(unlisted.sum::<u64>() * 20 < mended["frames"].as_u64().unwrap(), "{mended:#}");
}

#[test]
fn stray_frames_are_mended_by_unwinding_or_by_frame_pointers() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let record = |build: &str, flags: &str| {
        let program = compile("cc", "cut_stacks.c", &format!("-O1 -pthread -static {build}"));
        let record = scratch.perf_cli(&format!("record -N -e cpu-clock:u -F 499 {flags}"));
        record.arg(program).arg("stray").succeeds();
        account(&scratch)
    };
    let faulty = record("-fomit-frame-pointer", "-g");
    assert_most(&faulty, "unmapped", "frames");
    let flags = advised(&faulty, "unmapped", "--call-graph", 1);
    assert_gone(&record("-fomit-frame-pointer", &flags), "frames");
    assert_gone(&record(&advised(&faulty, "unmapped", "-fno", 0), "-g"), "frames");
}

//! The findings whose cause or remedy concerns the whole system, in one boot of a guest.

use harness::{Arch, Need, Scratch, compile, needs, perf_cli, workload};
use serde_json::Value;

use super::short_threads::{tells_of_short_threads, workers_to_main};
use super::{WHOLE, advised, assert_gone, assert_most, finding};

/// The limit of frames that is advised, which the steps get as `$1`.
const DEEPEST_CHAIN: &str = "8000";

/// Each step leaves `NAME.data`. What names the kernel's frames is read in the guest, as `NAME.json`.
const STEPS: &str = r#"
    cp perf-cli /tmp # The shared folder is slow to run it from.
    set_kernel() { echo "$2" >"/proc/sys/kernel/$1"; }
    record() { name=$1; shift; /tmp/perf-cli record -N --no-bpf-event -o "$name.data" "$@"; }
    read_here() { /tmp/perf-cli report --health --json -i "$1.data" >"$2.json"; }
    in_kernel='dd if=/dev/urandom of=/dev/null bs=1M count=32'

    set_kernel perf_event_max_sample_rate 1000
    set_kernel kptr_restrict 2
    record throttled -e cpu-clock -c 400000 $in_kernel
    /tmp/perf-cli doctor
    set_kernel kptr_restrict 1
    record slower -e cpu-clock -F 100 $in_kernel
    read_here slower kernel_shown
    set_kernel kptr_restrict 2
    read_here slower kernel_hidden
    set_kernel perf_event_max_sample_rate 100000
    record allowed -e cpu-clock -c 400000 $in_kernel

    deep() { name=$1; shift; record "$name" -e syscalls:sys_enter_getppid "$@"; }
    deep chain_cut -g ./deep_calls 5000
    deep copy_cut --call-graph unwind,65528 ./deep_calls 5000
    set_kernel perf_event_max_stack 40
    deep cut_at_40 -g ./deep_calls 100
    set_kernel perf_event_max_stack "$1"
    # One of these chains has just 127 frames.
    deep chain_whole -g ./deep_calls 5000 $(seq 110 127)

    record unwound_32 -e page-faults:u -c 1 --call-graph unwind,256 ./bare_32
    record followed_32 -e page-faults:u -c 1 -g ./bare_32

    record threads -e cpu-clock:u -F 250 ./short_threads thread 200 1000
    record system -e cpu-clock:u -F 250 -a ./short_threads thread 1500 1000
"#;

#[test]
fn remedies_that_change_a_setting_or_watch_every_cpu_work() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    for program in
        [perf_cli().into(), compile("cc", "deep_calls.c", WHOLE), workload("short_threads.c")]
    {
        scratch.copy_in(program);
    }
    // Not every host runs 32-bit programs. At -O0 each function has a frame pointer.
    scratch.copy_in(compile("cc", "bare_32.c", "-m32 -O0 -nostdlib -static"));
    let guest = scratch.guest(Arch::Amd64, STEPS).arg(DEEPEST_CHAIN).succeeds();
    guest.assert_stdout_has("$ sudo sysctl kernel.kptr_restrict=0");
    guest.assert_stdout_has("ok       kprobes");
    let account = |name: &str| -> Value {
        let words = format!("report --health --json --force -i {name}.data");
        scratch.perf_cli(&words).succeeds().stdout.parse().unwrap()
    };
    let read_there = |name: &str| serde_json::from_slice(&scratch.read(name)).unwrap();

    let throttled = account("throttled");
    let throttles = &finding(&throttled, "throttled")["count"];
    guest.assert_stderr_has(&format!("the kernel throttled sampling {throttles} times"));
    advised(&throttled, "throttled", "kernel.perf_event_max_sample_rate", 0);
    for mended in ["slower", "allowed"] {
        assert_eq!(account(mended)["throttles"], 0, "{mended}");
    }

    let hidden: Value = read_there("kernel_hidden.json");
    for (faulty, code) in [(&throttled, "kernel_unmapped"), (&hidden, "kernel")] {
        assert_most(faulty, code, "frames");
        assert_eq!(advised(faulty, code, "kernel.kptr", 2), "kernel.kptr_restrict below 2");
    }
    assert_eq!(finding(&throttled, "kernel_unmapped")["binary"], Value::Null);
    let shown: Value = read_there("kernel_shown.json");
    let mut findings = shown["findings"].as_array().unwrap().iter();
    let is_of_kernel = |finding: &Value| finding["code"].as_str().unwrap().starts_with("kernel");
    assert!(
        !findings.any(|finding| is_of_kernel(finding) && finding["notable"] == true),
        "{shown:#}"
    );

    // Either method leads to the same setting, and not to the other method's own failure.
    let setting = format!("kernel.perf_event_max_stack={DEEPEST_CHAIN}");
    for (name, code) in
        [("chain_cut", "depth_limit"), ("cut_at_40", "depth_limit"), ("copy_cut", "copy_too_small")]
    {
        let faulty = account(name);
        assert_most(&faulty, code, "stacks");
        assert_eq!(advised(&faulty, code, "kernel.perf", 0), setting);
    }
    guest.assert_stderr_has(&format!("run `sudo sysctl {setting}` and record with -g"));
    let whole = account("chain_whole");
    assert_eq!((&whole["stacks"], &whole["cut_stacks"]), (&380.into(), &0.into()), "{whole:#}");

    let unwound_32 = account("unwound_32");
    assert_most(&unwound_32, "unsupported_code", "stacks");
    advised(&unwound_32, "unsupported_code", "-g", 0);
    assert_gone(&account("followed_32"), "stacks");
    let stacks = scratch.perf_cli("export --format folded --force -i followed_32.data").succeeds();
    stacks.assert_stdout_has("_start;touch ");

    let threads = account("threads");
    assert!(tells_of_short_threads(&threads), "{threads:#}");
    advised(&threads, "short_threads", "-a", 0);
    assert!(!tells_of_short_threads(&account("system")));
    let ratio = workers_to_main(&scratch, "system.data");
    assert!((0.5..2.0).contains(&ratio), "{ratio}");
}

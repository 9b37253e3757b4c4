//! Threads and processes that end before their first sample.

use harness::{Need, Scratch, needs, workload};
use serde_json::Value;

use super::{account, advised, finding};

fn record(scratch: &Scratch, flags: &str, arguments: &str) -> Value {
    let record = scratch.perf_cli(&format!("record -N -e cpu-clock:u {flags} --"));
    record.arg(workload("short_threads.c")).words(arguments).succeeds();
    account(scratch)
}

pub(super) fn tells_of_short_threads(account: &Value) -> bool {
    let mut findings = account["findings"].as_array().unwrap().iter();
    findings.any(|finding| finding["code"] == "short_threads" && finding["notable"] == true)
}

/// The samples in the workers for each one in the main thread, which does as much work.
pub(super) fn workers_to_main(scratch: &Scratch, file: &str) -> f64 {
    let symbols = scratch.perf_cli("script -F ip,sym -i").arg(file).succeeds().stdout;
    let [workers, main] = ["in_worker", "in_main"].map(|name| symbols.matches(name).count());
    workers as f64 / main as f64
}

#[test]
fn the_advised_rate_finds_their_work() {
    needs!(Need::FullRun, Need::PerfEvents, Need::CCompiler);
    for kind in ["thread", "process"] {
        let (scratch, arguments) = (Scratch::new(), format!("{kind} 1000 300"));
        let faulty = record(&scratch, "-F 999", &arguments);
        assert!(tells_of_short_threads(&faulty), "{faulty:#}");
        let count = finding(&faulty, "short_threads")["count"].as_u64().unwrap();
        assert!((500..=1000).contains(&count), "{faulty:#}");
        assert!(workers_to_main(&scratch, "perf.data") < 0.5);

        let mended = record(&scratch, &advised(&faulty, "short_threads", "-F", 1), &arguments);
        assert!(!tells_of_short_threads(&mended), "{mended:#}");
        let ratio = workers_to_main(&scratch, "perf.data");
        assert!((0.6..1.4).contains(&ratio), "{ratio}");
    }
}

#[test]
fn idle_threads_and_long_ones_are_not_short() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    for (flags, arguments) in [("-F 199", "idle 100 3000"), ("-F 1999", "thread 50 4000")] {
        let account = record(&scratch, flags, arguments);
        assert!(!tells_of_short_threads(&account), "{account:#}");
    }
}

//! `runnable-time` against the kernel's own count of the time that a thread waited for a CPU.

use harness::{Arch, Need, Running, Scratch, Signal, allowed_cpus, needs, perf_cli, workload};
use serde_json::{Value, json};

/// A scratch folder with `starved.c`, a rival for its CPU, and a writer to its pipe.
struct Crowd {
    scratch: Scratch,
    cpu: usize,
    feeder: Running,
    _rival: Running,
}

impl Crowd {
    fn new() -> Self {
        let (scratch, cpu) = (Scratch::new(), allowed_cpus()[0]);
        scratch.shell("mkfifo bytes").succeeds();
        let program = scratch.copy_in(workload("starved.c"));
        let start = |mode| scratch.command(&program).words(&format!("{mode} {cpu}")).spawn();
        Self { feeder: start("feed"), _rival: start("spin"), scratch, cpu }
    }

    /// Each of these gives the line in which the program states its waits.
    fn record_workload(&self, mode: &str) -> String {
        let words = format!("record --off-cpu ./starved {mode} {}", self.cpu);
        self.scratch.perf_cli(&words).succeeds().stdout
    }

    fn record_running(&self, mode: &str, flag: &str) -> String {
        let program = self.scratch.command(self.scratch.path("starved"));
        let mut target = program.words(&format!("{mode} {} wait", self.cpu)).spawn();
        target.wait_for_line("ready");
        let words = format!("record --off-cpu {flag} {}", target.pid());
        let mut record = self.scratch.perf_cli(&words).spawn();
        record.wait_for_line("Recording");
        target.signal(Signal::SIGUSR1);
        let said = record.wait();
        assert!(said.status.success(), "{said}");
        target.wait_for_line("waited")
    }
}

fn samples(scratch: &Scratch, file: &str, event: &str) -> Vec<Value> {
    let words = format!("export --format jsonl -i {file} -e {event} -c starved");
    let lines = scratch.perf_cli(&words).succeeds().stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn is_in(sample: &Value, function: &str) -> bool {
    sample["stack"].as_array().unwrap().iter().any(|frame| frame["symbol"] == function)
}

fn nanoseconds<'a>(waits: impl Iterator<Item = &'a Value>) -> f64 {
    waits.map(|wait| wait["period"].as_f64().unwrap()).sum()
}

/// `waited` is the program's line. The waits of its first thread that count are those in `starve`.
/// Up to `unsplit` nanoseconds of them may have been counted as blocked.
#[track_caller]
fn assert_agrees(scratch: &Scratch, file: &str, waited: &str, unsplit: f64) {
    let numbers = waited.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
    let [least, most] = numbers.collect::<Vec<_>>()[..] else { panic!("{waited}") };
    let waits = samples(scratch, file, "runnable-time");
    let counts = |wait: &&Value| is_in(wait, "starve") || wait["tid"] != wait["pid"];
    let ours = nanoseconds(waits.iter().filter(counts));
    assert!(least > 10e6, "the rival did not make it wait: {waited}");
    assert!(
        ours < 1.1 * most && ours + unsplit > 0.9 * least,
        "{file}: {ours} ns and {unsplit} ns unsplit, but it {waited}"
    );
}

/// The waits for the timer or the pipe, and not those for a page or a lock on the way there.
fn blocks(scratch: &Scratch, file: &str) -> Vec<Value> {
    let mut waits = samples(scratch, file, "offcpu-time");
    waits.retain(|wait| is_in(wait, "block"));
    waits
}

fn wakers(waits: &[Value]) -> Vec<&Value> {
    let mut wakers: Vec<_> = waits.iter().map(|wait| &wait["woken_by"]).collect();
    wakers.dedup();
    wakers
}

/// A kernel need not report every wake-up: some hosts fire no tracepoint while their own services
/// run. Such a wait stays unsplit. The guests' tests allow none.
#[test]
fn waits_agree_with_schedstat_whoever_wakes_the_thread_and_name_who_did() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let crowd = Crowd::new();
    let feeder = json!({ "pid": crowd.feeder.pid(), "tid": crowd.feeder.pid() });
    for (mode, waker) in [("timer", json!("interrupt")), ("pipe", feeder)] {
        for flag in [None, Some("-p"), Some("-t")] {
            let waited = match flag {
                None => crowd.record_workload(mode),
                Some(flag) => crowd.record_running(mode, flag),
            };
            let (unseen, seen): (Vec<_>, Vec<_>) = blocks(&crowd.scratch, "perf.data")
                .into_iter()
                .partition(|wait| wait["woken_by"].is_null());
            assert_agrees(&crowd.scratch, "perf.data", &waited, nanoseconds(unseen.iter()));
            assert_eq!(wakers(&seen), [&waker], "{mode} {flag:?}");
        }
    }
}

#[test]
fn no_wake_up_is_missed_where_the_kernel_reports_them_all() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("starved.c"));
    let commands = r#"here=$PWD; cd /tmp; mkfifo bytes
        nice -n 19 $here/starved spin 0 & rival=$!
        $here/starved feed 0 & feeder=$!
        echo $feeder >$here/feeder
        record="$here/perf-cli record -N --off-cpu -e dummy"
        wait_for() { until grep -q $1 $2; do sleep 0.1; done; }
        for mode in timer pipe; do
            $record -o $here/$mode $here/starved $mode 0 >$here/$mode.txt
            for flag in -p -t; do
                file=$here/$mode$flag
                $here/starved $mode 0 wait >$file.txt & target=$!
                wait_for ready $file.txt
                $record -o $file $flag $target 2>$file.log & recorder=$!
                wait_for Recording $file.log
                kill -USR1 $target
                wait $target $recorder
            done
        done
        kill $rival $feeder"#;
    scratch.guest(Arch::Amd64, commands).succeeds();
    let text = |name: &str| String::from_utf8(scratch.read(name)).unwrap();
    let feeder: u32 = text("feeder").trim().parse().unwrap();
    let feeder = json!({ "pid": feeder, "tid": feeder });
    for (mode, waker) in [("timer", json!("interrupt")), ("pipe", feeder)] {
        for flag in ["", "-p", "-t"] {
            let file = format!("{mode}{flag}");
            assert_agrees(&scratch, &file, &text(&format!("{file}.txt")), 0.0);
            assert_eq!(wakers(&blocks(&scratch, &file)), [&waker], "{file}");
        }
    }
}

#[test]
fn waits_that_are_shorter_than_a_switch_agree_too() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let program = workload("starved.c");
    let words = format!(
        "record --off-cpu -g -m 64M -e dummy --no-inherit {} rally {}",
        program.display(),
        allowed_cpus()[0]
    );
    let waited = scratch.perf_cli(&words).succeeds().stdout;
    let truth: f64 = waited.split(' ').nth(1).unwrap().parse().unwrap();
    let folded = scratch.perf_cli("export --format folded -e runnable-time -o -").succeeds().stdout;
    let in_rally =
        |line: &&str| ["read", "write", ";starve"].iter().any(|frame| line.contains(frame));
    let ours: f64 = folded
        .lines()
        .filter(in_rally)
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum();
    assert!((0.9..1.1).contains(&(ours / truth)), "{ours} ns, but it {waited}");
}

#[test]
fn a_new_thread_waits_from_its_birth() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let crowd = Crowd::new();
    assert_agrees(&crowd.scratch, "perf.data", &crowd.record_workload("brood"), 0.0);
}

#[test]
fn the_whole_system_and_a_user_without_ebpf_agree_too() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    scratch.copy_in(workload("starved.c"));
    let commands = "echo 2 >/proc/sys/kernel/perf_event_paranoid
        nice -n 19 ./starved spin 0 & rival=$!
        record() { file=$1; shift; \"$@\" -N --off-cpu -e dummy -o $file ./starved timer 0 >$file.txt; }
        record system ./perf-cli record -a
        record workload ./perf-cli record
        record plain /usr/bin/setpriv --bounding-set -bpf,-sys_admin ./perf-cli record
        kill $rival";
    scratch.guest(Arch::Amd64, commands).succeeds();
    for (file, waker) in
        [("system", "interrupt".into()), ("workload", "interrupt".into()), ("plain", Value::Null)]
    {
        let waited = String::from_utf8(scratch.read(&format!("{file}.txt"))).unwrap();
        assert_agrees(&scratch, file, &waited, 0.0);
        assert_eq!(wakers(&blocks(&scratch, file)), [&waker], "{file}");
    }
}

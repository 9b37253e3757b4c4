//! Records a guest's scheduler, and holds the views to perf and to the kernel's own accounts.

use harness::{Arch, Need, Peer, Scratch, compile, needs, perf_cli};
use perfdata_format::{Reader, Record};
use serde_json::Value;

use super::{assert_same_as_perf, both_outputs, json, json_lines};

const SCRIPT: &str = r#"
    set -e
    ./perf-cli sched record -g -o ours.data -- ./rivals >schedstat
    "$PERF6" sched record -o perf6.data -- ./rivals >/dev/null
    "$PERF7" sched record -g -o perf7.data -- sh -c 'sleep 1 | cat'
    cp /proc/kallsyms .

    ./perf-cli sched latency -g --worst 999 --json -- ./rivals >live.json
    ./perf-cli sched latency -a --json -- sh -c 'exit 3' >all.json || echo $? >status
    sh -c 'while :; do sleep 0.1; done' & echo $! >looper
    ./perf-cli sched latency -p $! --json -- sleep 1 >attached.json
    unshare --pid --fork --mount-proc ./perf-cli sched timehist -s --json -- ./rivals \
        >contained.json 2>contained.txt
    /usr/bin/setpriv --reuid 65534 ./perf-cli sched latency -- true 2>unprivileged.txt || true
    chmod a+r ./*.data
"#;

fn text(scratch: &Scratch, name: &str) -> String {
    String::from_utf8(scratch.read(name)).unwrap()
}

fn names(report: &Value) -> Vec<&str> {
    let tasks = report["tasks"].as_array().unwrap().iter();
    let mut names: Vec<_> = tasks.map(|task| task["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

#[test]
fn a_guests_scheduler_agrees_with_perf_and_schedstat() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler, Peer::Perf6, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    let program = compile("cc", "rivals.c", "-O1 -fno-omit-frame-pointer");
    std::fs::copy(program, scratch.path("rivals")).unwrap();
    let [perf6, perf7] = [Peer::Perf6, Peer::Perf7].map(|peer| peer.find().unwrap().display());
    scratch.guest(Arch::Amd64, &format!("PERF6={perf6} PERF7={perf7}\n{SCRIPT}")).succeeds();

    for recording in ["ours.data", "perf6.data", "perf7.data"] {
        check_against_perf(&scratch, recording);
    }
    let is_of_a_cpu_or_stack = |line: &String| !line.contains('[') && !line.contains("Total");
    let idle = "sched timehist -Is --max-stack 1 --kallsyms kallsyms -i perf7.data";
    let [ours, perfs] = both_outputs(&scratch, idle)
        .map(|lines| Vec::from_iter(lines.into_iter().filter(is_of_a_cpu_or_stack)));
    assert!(
        ours == perfs && ours.iter().any(|line| line.contains("Callchains")),
        "{ours:#?} {perfs:#?}"
    );
    check_against_schedstat(&scratch);
    check_live_views(&scratch);
}

fn check_against_perf(scratch: &Scratch, recording: &str) {
    for view in ["latency", "latency -p", "map"] {
        assert_same_as_perf(scratch, &format!("sched {view} -i {recording}"));
    }
    // perf forgets a thread that begins to exit, so its last rows are wrong there.
    let mut exits = Vec::new();
    let mut reader = Reader::open(scratch.path(recording)).unwrap();
    while let Some(block) = reader.next_block().unwrap() {
        for record in block.records() {
            if let (Ok(Record::Exit(task)), Some(time)) = (record.parse(), record.time()) {
                exits.push((format!("[{}", task.tid), (time / 1000) as f64 / 1e6));
            }
        }
    }
    // The first frames are the kernel's. perf 7.3 has no inlined ones for a program's.
    let flags = "-wMn --state --max-stack 1 --kallsyms kallsyms";
    let [ours, perfs] = both_outputs(scratch, &format!("sched timehist {flags} -i {recording}"));
    assert_eq!(ours.len(), perfs.len());
    let mut compared = 0;
    for (ours, perfs) in ours.iter().zip(&perfs).skip(3) {
        let time: f64 = ours.split_whitespace().next().unwrap().parse().unwrap();
        // And it cuts a name in the middle of its number.
        let is_cut = perfs.matches('[').count() > perfs.matches(']').count();
        if !is_cut && !exits.iter().any(|(thread, exit)| time >= *exit && ours.contains(thread)) {
            assert_eq!(ours, perfs, "in {recording}");
            compared += 1;
        }
    }
    assert!(compared > ours.len() / 2);
}

fn check_against_schedstat(scratch: &Scratch) {
    let numbers = text(scratch, "schedstat");
    let numbers: Vec<u64> = numbers.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let [tid, run, wait, count] = numbers[..] else { panic!("{numbers:?}") };
    let task = &json(scratch, &format!("sched latency -i ours.data -t {tid} --json"))["tasks"][0];
    let summary = json_lines(scratch, &format!("sched timehist -i ours.data -s -t {tid} --json"));
    let sums = &summary[0]["threads"][0];

    assert_eq!(task["name"], "victim");
    assert_eq!([&task["count"], &sums["count"]], [count, count]);
    // What the kernel charges while it wakes the recorder is not recorded.
    assert!((run - run / 10..=run).contains(&task["runtime_ns"].as_u64().unwrap()), "{task}");
    // The kernel reads its clock a little before each tracepoint does, which shows under emulation.
    for (ours, kernels) in
        [(&task["total_delay_ns"], wait), (&sums["delay_ns"], wait), (&sums["run_ns"], run)]
    {
        let ours = ours.as_u64().unwrap();
        assert!(ours.abs_diff(kernels) < (run + wait) / 10, "{ours} is not {kernels}");
    }
}

fn check_live_views(scratch: &Scratch) {
    let read = |name| serde_json::from_slice::<Value>(&scratch.read(name)).unwrap();
    let live = read("live.json");
    assert_eq!(names(&live), ["bully", "driver", "hog", "victim"]);
    let of_victim = || {
        live["worst"].as_array().unwrap().iter().filter(|delay| delay["thread"]["name"] == "victim")
    };
    let rival = &of_victim().next().unwrap()["ran_instead"];
    assert!(["hog", "bully"].iter().any(|name| rival.to_string().contains(name)), "{rival}");
    let by_pipe = |delay: &&Value| delay["woken_by"]["stack"].to_string().contains("pipe_write");
    let waker = &of_victim().find(by_pipe).unwrap()["woken_by"];
    assert_eq!([&waker["thread"]["name"], &waker["context"]], ["driver", "thread"]);
    let by_timer = live["worst"].as_array().unwrap().iter().map(|delay| &delay["woken_by"]);
    let mut by_timer =
        by_timer.filter(|waker| waker["stack"].to_string().contains("hrtimer_wakeup"));
    assert_eq!(by_timer.next().unwrap()["context"], "irq");

    assert!(names(&read("all.json")).contains(&"perf-cli"));
    assert_eq!(text(scratch, "status").trim(), "3");
    let attached = read("attached.json");
    assert_eq!(names(&attached), ["sh"]);
    assert_eq!(attached["tasks"][0]["tid"].to_string(), text(scratch, "looper").trim());

    let threads = read("contained.json")["threads"].as_array().unwrap().clone();
    let contained: Vec<_> = threads.iter().map(|sums| &sums["thread"]["name"]).collect();
    assert_eq!(contained, ["driver", "hog", "bully", "victim"]);
    assert!(text(scratch, "contained.txt").contains("PID namespace"));
    assert!(text(scratch, "unprivileged.txt").contains("sudo"));
}

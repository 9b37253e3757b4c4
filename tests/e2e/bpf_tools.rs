//! An eBPF object as a whole tool: `bpf run`, `bpf verify`, and its messages in a recording.

use harness::{Need, Peer, Scratch, compile, libbpf_flags, needs, workload};
use serde_json::{Value, json};

macro_rules! needs_ebpf {
    () => {
        needs!(
            Need::Root,
            Need::Tracepoints,
            Need::Clang,
            Need::CCompiler,
            Need::Libbpf,
            Need::Linux(5, 15)
        );
    };
}

const FIRST_CALL: &str =
    r#"call {number=1 colour=RED name="nobody" point={x=-1 y=2} low=5 high=9}"#;

fn with_tool(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let object = compile("clang", "tool.bpf.c", &format!("{} -O2 -g {flags}", libbpf_flags()));
    scratch.write("tool.o", std::fs::read(object).unwrap());
    scratch.copy_in(workload("asks_parent.c"));
    scratch
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn run_prints_messages_and_maps_by_their_types() {
    needs_ebpf!();
    needs!(Need::Llvm);
    let stripped = with_tool("-DSTRIPPED");
    stripped.command("llvm-strip").words("--strip-debug tool.o").succeeds();
    for scratch in [with_tool(""), stripped] {
        let outcome = scratch.perf_cli("bpf run tool.o -- ./asks_parent 3").succeeds();
        outcome.assert_stdout_has(&format!("calls: {FIRST_CALL}\ncalls: \"some text\"\n"));
        outcome.assert_stdout_has("sums: totals {first=3 second=2 third=3 fourth=4 fifth=5}\n");
        outcome.assert_stdout_has("\n.bss:\n  seen = 3\n");
        outcome.assert_stdout_has(
            "\ncounts:\n  {parity=0 name=\"odd\"} = 1\n  {parity=1 name=\"odd\"} = 2\n",
        );
        outcome
            .assert_stderr_has("\"waiting\" is skipped, as its section \"uprobe\" names no place");
        assert_eq!(outcome.stdout.matches("calls: ").count(), 6);
    }
}

#[test]
fn run_adjusts_the_object_and_writes_json() {
    needs_ebpf!();
    let scratch = with_tool("");
    let flags = "--set colour=green --attach waiting=uretprobe/./asks_parent:ask --attach on_tick=perf_event";
    let command = scratch.perf_cli(&format!("bpf run -q --json -F 100 tool.o {flags} --set"));
    let outcome = command.arg("name=a\"\n").words("-- ./asks_parent 2").succeeds();
    let lines = json_lines(&outcome.assert_quiet().stdout);
    let fields = json!({ "number": 102, "colour": "GREEN", "name": "a\"\n", "point": { "x": -1, "y": 2 }, "low": 5, "high": 9 });
    assert!(
        lines.contains(&json!({ "map": "calls", "type": "call", "fields": fields })),
        "{outcome}"
    );
    assert!(lines.contains(&json!({ "map": ".bss", "key": "seen", "value": 202 })), "{outcome}");
    let ticks =
        lines.iter().find(|line| line["key"] == "ticks").unwrap()["value"].as_u64().unwrap();
    assert!(ticks >= 5, "0.2 s gave {ticks} ticks");
    assert!(lines.iter().any(|line| line["map"] == "sums" && line["pid"].as_u64() > Some(0)));
}

#[test]
fn run_ends_with_its_target_its_time_or_its_iterators() {
    needs_ebpf!();
    let scratch = with_tool("");
    let iterated =
        scratch.perf_cli("bpf run tool.o --skip on_call --attach list=iter/task").succeeds();
    assert!(
        iterated.stdout.starts_with("the end ") && !iterated.stdout.contains('\x1b'),
        "{iterated}"
    );
    scratch.perf_cli("bpf run tool.o -- sh -c").arg("exit 3").run().assert_status(3);

    let target = scratch.command("sleep").arg("600").spawn();
    let words = format!("bpf run tool.o -p {}", target.pid());
    scratch.perf_cli(&words).words("-d 0.1").succeeds().assert_stdout_has("seen = 0");
    let mut run = scratch.perf_cli(&words).spawn();
    run.wait_for_line("Running");
    drop(target);
    run.wait().assert_status(0).assert_stdout_has("seen = 0");
}

#[test]
fn run_names_what_is_wrong_with_its_flags() {
    needs_ebpf!();
    let scratch = with_tool("");
    for (flags, words) in [
        ("--set seen=-1", "takes a number from 0 to 4294967295"),
        ("--set name=12345678", "text of up to 7 bytes"),
        ("--set colour=blue", "one of RED, GREEN"),
        ("--set nothing=1", "no global variable \"nothing\""),
        ("--skip nothing", "no program \"nothing\""),
        ("--skip on_call", "--attach PROGRAM=PLACE"),
        ("--attach on_call=kprobe/f", "another kind of program"),
        ("--attach on_call=tp/no/such", "--skip on_call"),
        ("--max-entries counts=0", "--max-entries counts=N"),
    ] {
        scratch
            .perf_cli(&format!("bpf run tool.o {flags} -- touch started"))
            .fails()
            .assert_stderr_has(words);
    }
    assert!(!scratch.path("started").exists());
}

#[test]
fn verify_reports_each_program_and_fails_if_one_is_refused() {
    needs_ebpf!();
    let scratch = with_tool("");
    let report = scratch.perf_cli("bpf verify --json tool.o").succeeds().stdout;
    let report: Value = serde_json::from_str(&report).unwrap();
    let [on_call, waiting] = &report["programs"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    // It is straight code, which the verifier goes through once. Its wide load is one step.
    assert_eq!(
        [&waiting["name"], &waiting["instructions"], &waiting["steps"]],
        [&json!("waiting"), &json!(7), &json!(6)]
    );
    assert!(on_call["steps"].as_u64() > Some(50) && on_call["accepted"] == true, "{report}");

    let refused = scratch
        .perf_cli("bpf verify tool.o --attach careless=tp/syscalls/sys_enter_getppid")
        .fails();
    assert_eq!(
        [refused.stdout.matches("accepted ").count(), refused.stdout.matches("refused ").count()],
        [2, 1]
    );
    refused
        .assert_stderr_has("at tool.bpf.c:")
        .assert_stderr_has("problem: it uses a pointer that may be null");
    refused.assert_stderr_has("1 of 3 programs were refused");
    scratch.perf_cli_unprivileged("bpf verify tool.o").fails().assert_stderr_has("run as root");
}

#[test]
fn a_recording_has_every_message_with_its_fields() {
    needs_ebpf!();
    needs!(Peer::Perf6, Peer::Perf7);
    let scratch = with_tool("");
    let recorded =
        scratch.perf_cli("record -e ./tool.o --no-bpf-event -- ./asks_parent 1000").succeeds();
    recorded
        .assert_stderr_has("\"waiting\" is skipped")
        .assert_stderr_has("\"careless\" is skipped");
    let script = scratch.perf_cli("script").succeeds();
    script
        .assert_stdout_has(&format!("BPF fields: {FIRST_CALL}\n"))
        .assert_stdout_has("BPF string: \"some text\"");
    assert_eq!(script.stdout.matches("BPF fields: ").count(), 2000);
    for peer in Peer::ALL {
        assert_eq!(
            scratch.peer(peer, "script").succeeds().stdout.matches("BPF output:").count(),
            3000
        );
    }

    let piped = format!(
        "{0} record -e ./tool.o -o - -- ./asks_parent 1000 | {0} export -i - --format jsonl -o -",
        harness::perf_cli().display()
    );
    let lines = json_lines(&scratch.shell(&piped).succeeds().stdout);
    for (structure, field) in [("call", "number"), ("totals", "first")] {
        let of_type = lines.iter().filter(|line| line["type"] == structure);
        assert!(
            of_type.map(|line| line["fields"][field].as_u64().unwrap()).eq(1..=1000),
            "{structure}"
        );
    }
    let while_off = scratch.perf_cli("record -e ./tool.o -D -1 -- ./asks_parent 10").succeeds();
    assert!(!scratch.perf_cli("script").run().stdout.contains("BPF output"), "{while_off}");
}

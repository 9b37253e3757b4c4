//! `record -e prog.o` and `bpf inspect`, with the samples in examples/ebpf.

use std::path::PathBuf;

use harness::ebpf::{self, Options};
use harness::{Arch, Need, Peer, Scratch, needs, perf_cli, workload, workspace_dir};

const MESSAGE: &str = "BPF string: \"Raise a BPF event!\"";
/// Counts the workload's distinctive calls with even arguments, and keeps those hits alone.
const EVEN_CALLS: &str = r#"
#include "perf_bpf.h"
char _license[] SEC("license") = "Dual MIT/GPL";
struct bpf_map_def __bpf_stdout__ SEC("maps") = { BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, 1 };
SEC(SECTION) int even(u64 *context)
{
	char message[] = "Raise a BPF event!";
	bpf_perf_event_output(context, &__bpf_stdout__, BPF_F_CURRENT_CPU, message, sizeof message);
	return context[2] % 2 == 0;
}
"#;

fn sample(scratch: &Scratch, name: &str, options: &Options) -> PathBuf {
    ebpf::compile(format!("{}/{name}.c", ebpf::SAMPLES), &scratch.path(""), options).unwrap()
}

fn own(scratch: &Scratch, name: &str, source: &str, section: &str) {
    scratch.write(&format!("{name}.c"), source.replace("SECTION", &format!("{section:?}")));
    ebpf::compile(scratch.path(format!("{name}.c")), &scratch.path(""), &Options::default())
        .unwrap();
}

fn with_build_id(id: Vec<u8>) -> Options {
    Options { build_id: Some(id), ..Options::default() }
}

#[test]
fn messages_and_kept_hits_are_recorded_beside_other_events() {
    needs!(Need::Root, Need::Tracepoints, Need::Clang, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();

    own(&scratch, "even", EVEN_CALLS, harness::HOT_TRACEPOINT);
    for mode in ["--millis 20", "--thread --millis 20", "--fork --millis 20"] {
        scratch
            .perf_cli("record -o perf.data -e cpu-clock,./even.o --")
            .arg(workload("hot.c"))
            .words(mode)
            .words("--calls 10")
            .succeeds();
        for text in [
            scratch.perf_cli("script").succeeds().stdout,
            scratch.peer(Peer::Perf7, "script").succeeds().stdout,
        ] {
            assert_eq!(text.matches(MESSAGE).count(), 10, "{mode}: {text}");
            assert_eq!(
                text.matches("perf_bpf_probe:sys_enter_sched_get_priority_max:").count(),
                5,
                "{mode}: {text}"
            );
            assert!(text.contains("hot_leaf"), "{mode}: {text}");
        }
    }
}

#[test]
fn a_running_process_is_attached_to() {
    needs!(Need::Root, Need::Tracepoints, Need::Clang, Need::CCompiler);
    let scratch = Scratch::new();
    own(&scratch, "even", EVEN_CALLS, harness::HOT_TRACEPOINT);
    let mut target =
        scratch.command(workload("hot.c")).words("--wait --calls 6 --millis 1").spawn();
    target.wait_for_line("ready");
    let mut recorder =
        scratch.perf_cli(&format!("record -o perf.data -e even.o -p {}", target.pid())).spawn();
    recorder.wait_for_line("Recording");
    scratch.command(workload("hot.c")).words("--calls 50 --millis 1").succeeds();
    target.signal(harness::Signal::SIGUSR1);
    recorder.wait().assert_status(0);
    assert_eq!(scratch.perf_cli("script").succeeds().stdout.matches(MESSAGE).count(), 6);
}

#[test]
fn a_perf_event_program_decides_on_clock_samples() {
    needs!(Need::Root, Need::Clang, Need::CCompiler);
    let scratch = Scratch::new();
    for (verdict, has_samples) in [(0, false), (1, true)] {
        let source = format!(
            "#include \"perf_bpf.h\"\nchar _l[] SEC(\"license\") = \"GPL\";\nSEC(SECTION) int tick(void *c) {{ return {verdict}; }}"
        );
        own(&scratch, "tick", &source, "perf_event");
        scratch
            .perf_cli("record -o perf.data -e tick.o --")
            .arg(workload("hot.c"))
            .words("--fork --millis 30")
            .succeeds();
        assert_eq!(
            scratch.perf_cli("script").succeeds().stdout.contains("perf_bpf_probe:tick:"),
            has_samples
        );
    }
}

#[test]
fn the_samples_on_uprobes_count_exactly() {
    needs!(Need::Root, Need::Tracepoints, Need::Clang, Need::CCompiler);
    let scratch = Scratch::new();
    let source = workspace_dir().join(ebpf::SAMPLES).join("server/server.c");
    scratch.command("cc").arg(source).words("-g -o server").succeeds();
    let hits = |name, pattern| {
        let object = sample(&scratch, name, &Options::default());
        scratch.perf_cli("record -o perf.data -e").arg(object).words("-- ./server").succeeds();
        scratch.perf_cli("script").succeeds().stdout.matches(pattern).count()
    };
    assert_eq!(hits("stdout_uprobe", MESSAGE), 100);
    assert_eq!(hits("by_argument", "perf_bpf_probe:hit:"), 10);
}

#[test]
fn an_object_for_another_kernel_is_refused_unless_forced() {
    needs!(Need::Root, Need::Tracepoints, Need::Clang);
    let scratch = Scratch::new();
    sample(&scratch, "stdout_tracepoint", &with_build_id(vec![0xab; 20]));
    let running: String =
        ebpf::kernel_build_id().unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    let refusal =
        scratch.perf_cli("record -o perf.data -e stdout_tracepoint.o -- touch ran").fails();
    refusal
        .assert_stderr_has(&"ab".repeat(20))
        .assert_stderr_has(&running)
        .assert_stderr_has("--ignore-bpf-buildid");
    assert!(!scratch.path("ran").exists() && !scratch.path("perf.data").exists());
    scratch.perf_cli("record -o perf.data --ignore-bpf-buildid -e stdout_tracepoint.o -- cat stdout_tracepoint.o").succeeds();
    scratch.perf_cli("script").succeeds().assert_stdout_has(MESSAGE);
}

#[test]
fn inspecting_needs_no_privilege_and_loading_does() {
    needs!(Need::Root, Need::Clang);
    let scratch = Scratch::new();
    sample(&scratch, "stdout", &with_build_id(vec![0xab; 20]));
    sample(&scratch, "stdout_tracepoint", &Options::default());
    let text = scratch.perf_cli_unprivileged("bpf inspect stdout.o").succeeds();
    for expected in [
        "license: Dual MIT/GPL",
        "on_read: ",
        "probe=sys_read",
        "__bpf_stdout__: ",
        "perf_version = ",
    ] {
        text.assert_stdout_has(expected);
    }
    let json: serde_json::Value =
        serde_json::from_str(&scratch.perf_cli("bpf inspect --json stdout.o").succeeds().stdout)
            .unwrap();
    assert_eq!(json["build_id"], "ab".repeat(20));
    assert_eq!(json["programs"][0]["section"], "probe=sys_read");
    scratch
        .perf_cli_unprivileged("record -o perf.data -e stdout_tracepoint.o -- true")
        .fails()
        .assert_stderr_has("root");
}

#[test]
fn what_is_no_object_is_refused() {
    let scratch = Scratch::new();
    scratch.write("text.o", "not an object");
    scratch.write("prog.c", "");
    for (event, expected) in [
        ("./text.o", "text.o"),
        ("missing.o", "No such file"),
        ("prog.c", "compile it"),
        ("{cpu-clock,./text.o}", "group"),
    ] {
        scratch
            .perf_cli("record -o perf.data -e")
            .arg(event)
            .words("-- true")
            .fails()
            .assert_stderr_has(expected);
    }
}

/// Shows the refusal of an object built for the host, and the guest's ID.
const GUEST_SCRIPT: &str = r#"
./perf-cli record -o a.data -e ./stdout.o -- true 2>refusal && exit 1
cat refusal
echo "guest: $(./perf-cli buildid-list -k)."
"#;
const RUN_SCRIPT: &str = r#"
./perf-cli record -q -o a.data -e ./stdout.o -e ./libbpf.o -- ./reads
./perf-cli script -i a.data -F event,bpf-output >text
echo "messages: $(grep -c 'BPF string: "Raise a BPF event!"' text)."
for event in probe on_syscall on_entry on_return; do echo "$event: $(grep -c "perf_bpf_probe:$event:" text)."; done
mount -t tracefs nodev /sys/kernel/tracing 2>/dev/null || true
echo "left: $(wc -l </sys/kernel/tracing/kprobe_events)."
"#;
const READS: &str = "#include <unistd.h>\nint main(void) { char c; for (int i = 0; i < 7; i++) if (read(-1, &c, 1) > 0) return 1; }";
const LIBBPF_STYLE: &str = r#"
#include "perf_bpf.h"
char _license[] SEC("license") = "GPL";
SEC("ksyscall/read") int on_syscall(void *context) { return 1; }
SEC("kprobe/ksys_read") int on_entry(void *context) { return 1; }
SEC("kretprobe/ksys_read") int on_return(void *context) { return 1; }
"#;

#[test]
fn the_stdout_example_runs_only_on_the_kernel_that_it_was_built_for() {
    needs!(Need::Guest(Arch::Amd64), Need::Clang, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    sample(&scratch, "stdout", &Options::default());
    let refused = scratch.guest(Arch::Amd64, GUEST_SCRIPT).succeeds();
    let guest_id =
        refused.stdout.split("guest: ").nth(1).and_then(|rest| rest.split('.').next()).unwrap();
    assert!(
        refused.stdout.matches(guest_id).count() == 2
            && refused.stdout.contains("--ignore-bpf-buildid"),
        "{refused}"
    );

    let id = (0..guest_id.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&guest_id[at..at + 2], 16).unwrap());
    sample(&scratch, "stdout", &with_build_id(id.collect()));
    own(&scratch, "libbpf", LIBBPF_STYLE, "");
    scratch.write("reads.c", READS);
    scratch.command("cc").words("-static reads.c -o reads").succeeds();
    let run = scratch.guest(Arch::Amd64, RUN_SCRIPT).succeeds();
    for expected in
        ["messages: 7.", "probe: 7.", "on_syscall: 7.", "on_entry: 7.", "on_return: 7.", "left: 0."]
    {
        run.assert_stdout_has(expected);
    }
}

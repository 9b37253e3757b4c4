//! Files and names that are made to do harm. `mutation` has the ones that are damaged by chance.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use harness::mutation::acts_on_terminal;
use harness::{Arch, Need, Outcome, Scratch, compile, needs, workload};
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

/// `-N`, so that readers must go to the paths in the recording.
const RECORD: &str = "record -N -e cpu-clock:u -g";

#[test]
fn a_recording_is_private_whatever_was_there() {
    needs!(Need::PerfEvents);
    for before in [None, Some(""), Some("an older file")] {
        let scratch = Scratch::new();
        if let Some(contents) = before {
            scratch.write("perf.data", contents);
            fs::set_permissions(scratch.path("perf.data"), Permissions::from_mode(0o666)).unwrap();
        }
        scratch.shell("umask 0; $PERF_CLI record -e cpu-clock:u true").succeeds();
        let mode = fs::metadata(scratch.path("perf.data")).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{before:?}");
    }
}

/// Runs a command with a FIFO in place of `path`, and asserts that the FIFO is not even opened.
#[track_caller]
fn with_fifo(scratch: &Scratch, path: PathBuf, words: &str) -> Outcome {
    fs::remove_file(&path).unwrap();
    scratch.command("mkfifo").arg(&path).succeeds();
    let opens = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).unwrap();
    opens.add_watch(&path, AddWatchFlags::IN_OPEN).unwrap();
    let outcome = scratch.perf_cli(words).run();
    let was_opened = opens.read_events().is_ok();
    fs::remove_file(&path).unwrap();
    assert!(!was_opened, "{path:?} was opened: {outcome}");
    outcome
}

#[test]
fn a_fifo_in_place_of_a_program_or_its_companions_is_not_opened() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    scratch.write("app.c", "int main(void) {\n  for (volatile int i = 0; i < 30000000; i++);\n}\n");
    let build = "cc -g app.c -o app; objcopy --only-keep-debug app app.debug
        objcopy --strip-all --add-gnu-debuglink=app.debug app";
    scratch.shell(build).succeeds();
    scratch.perf_cli(RECORD).arg("./app").succeeds();
    let (script, lines) = ("script -F ip,sym", "probe -x ./app -L main");
    scratch.perf_cli(script).succeeds().assert_stdout_has(" main\n");
    scratch.perf_cli(lines).succeeds().assert_stdout_has("volatile");

    with_fifo(&scratch, scratch.path("app.c"), lines).assert_stderr_has("not a regular file");
    for name in ["app.debug", "app"] {
        let outcome = with_fifo(&scratch, scratch.path(name), script);
        assert!(!outcome.assert_status(0).stdout.contains(" main\n"), "{outcome}");
    }
    std::os::unix::fs::symlink("/dev/zero", scratch.path("app")).unwrap();
    scratch.perf_cli(script).words("-v").succeeds().assert_stderr_has("not a regular file");
}

#[test]
fn jit_files_that_are_fifos_or_huge_are_not_read() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for way in ["dump .", "map -"] {
        let scratch = Scratch::new();
        scratch.perf_cli(RECORD).words("-k mono").arg(workload("jit.c")).words(way).succeeds();
        let pids = scratch.perf_cli("script -F pid").succeeds().stdout;
        let pid = pids.split_whitespace().next().unwrap();
        let name = if way == "map -" { "/tmp/perf-PID.map" } else { "jit-PID.dump" };
        let (path, script) = (scratch.path(name.replace("PID", pid)), "script -v -F ip,sym");
        scratch.perf_cli(script).succeeds().assert_stdout_has(" second\n");

        File::options().write(true).open(&path).unwrap().set_len(1 << 40).unwrap();
        let huge = scratch.perf_cli(script).run();
        with_fifo(&scratch, path, script).assert_status(0).assert_stderr_has("not a regular file");
        huge.assert_status(0).assert_stderr_has("limit of 2 GiB");
    }
}

#[test]
fn no_name_drives_the_terminal() {
    needs!(Need::Tracepoints, Need::CCompiler);
    // ESC, CSI in both of its forms, a right-to-left override, and a carriage return.
    const NAME: &[u8; 8] = b"\x1b\xc2\x9b\x9b\xe2\x80\xae\r";
    let scratch = Scratch::new();
    let mut bytes = fs::read(workload("hot.c")).unwrap();
    while let Some(at) = bytes.windows(NAME.len()).position(|window| window == b"hot_leaf") {
        bytes[at..][..NAME.len()].copy_from_slice(NAME);
    }
    scratch.write("renamed", bytes);
    let program = scratch.path(OsStr::from_bytes(NAME));
    scratch.command("install").arg("renamed").arg(&program).succeeds();
    let events = "cpu-clock/name='a\u{202e}b'/u,sched:sched_process_exec";
    scratch.perf_cli("record -N -g -e").arg(events).arg(&program).words("--millis 20").succeeds();

    let check = |words: &str| {
        // Through a file, since an outcome's standard error is no longer raw bytes.
        scratch.shell(&format!("$PERF_CLI {words} >said 2>&1")).arg(&program).succeeds();
        let said = scratch.read("said");
        let text = String::from_utf8_lossy(&said).into_owned();
        assert!(!acts_on_terminal(&said), "{words}: {text:?}");
        let escapes = [r"\xe2\x80\xae", r"\u{202e}", r"\u202e", "\u{fffd}"];
        assert!(
            escapes.iter().any(|escape| text.contains(escape)),
            "{words} shows no name: {text}"
        );
    };
    for words in [
        "script --header --show-task-events --show-mmap-events -F +srcline",
        "report --header",
        "report --sort trace",
        "report --stats",
        "evlist -v",
        "buildid-list",
        "data convert --to-json -",
        "probe -x \"$1\" -F",
    ] {
        check(words);
    }
    scratch.command("install").arg(workload("chain.c")).arg(&program).succeeds();
    check("script -F ip,sym");

    // A tracepoint's format names its fields.
    scratch.perf_cli("record -N -e raw_syscalls:*,sched:sched_process_exec true").succeeds();
    let mut bytes = scratch.read("perf.data");
    let at = bytes.windows(8).position(|window| window == b"old_pid;").unwrap();
    bytes[at..][..3].copy_from_slice("\u{202e}".as_bytes());
    scratch.write("perf.data", bytes);
    check("trace -i perf.data");
    check("data convert --to-json -");
}

#[test]
fn inlined_calls_nest_as_deep_as_the_limit() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for depth in [512, 513] {
        let scratch = Scratch::new();
        let inline = "static inline __attribute__((always_inline)) void";
        let mut source = format!("{inline} f1() {{ for (volatile int i = 0; i < 1 << 25; i++); }}");
        source.extend((2..=depth).map(|n| format!("\n{inline} f{n}() {{ f{}(); }}", n - 1)));
        scratch.write("app.c", format!("{source}\nint main() {{ f{depth}(); }}\n"));
        scratch.command("cc").words("-g -O1 app.c -o app").succeeds();
        scratch.perf_cli(RECORD).words("-F 500 ./app").succeeds();
        let outcome = scratch.perf_cli("script -F ip,sym --max-stack 1000 --jobs 2").succeeds();
        if depth == 512 {
            outcome.assert_stdout_has(" f1 (inlined)").assert_quiet();
        } else {
            outcome.assert_stdout_has(" main\n").assert_stderr_has("nest more than 512 deep");
        }
    }
}

#[test]
fn a_second_unit_that_claims_the_code_is_measured_too() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let scratch = Scratch::new();
    scratch.perf_cli(RECORD).arg(compile("cc", "rival_units.s", "")).succeeds();
    let outcome = scratch.perf_cli("script -F ip,sym --jobs 2").succeeds();
    outcome.assert_stdout_has(" main\n").assert_stderr_has("nest more than 512 deep");
}

#[test]
fn enormous_names_are_shown() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let (scratch, name) = (Scratch::new(), "x".repeat(70_000));
    let source = format!("void {name}() {{ for (volatile int i = 0; i < 1 << 25; i++); }}");
    scratch.write("app.c", format!("{source}\nint main() {{ {name}(); }}\n"));
    scratch.command("cc").words("app.c -o app").succeeds();
    scratch.perf_cli(&format!("record -N -F 500 -e cpu-clock/name={name}/u ./app")).succeeds();
    scratch.perf_cli("script -F event").succeeds().assert_stdout_has(&name);
    scratch.perf_cli("report").succeeds().assert_stdout_has(&format!("[.] {name}"));
}

#[test]
fn a_long_list_of_unknown_events_is_refused() {
    let events = vec!["nil"; 20_000].join(",");
    let scratch = Scratch::new();
    scratch
        .perf_cli("record --dry-run -e")
        .arg(events)
        .arg("true")
        .fails()
        .assert_stderr_has("nil");
}

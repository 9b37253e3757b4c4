//! `trace` on a whole machine, on 32-bit programs, and on other architectures' recordings.

use harness::{Arch, Need, Scratch, compile, needs, perf_cli, shared_dir};

use super::{calls_of, objects, row, with_workload};

const STEPS: &str = r#"
    programs() { grep -c bpf_prog_ /proc/kallsyms || true; }
    before=$(programs)
    ./perf-cli trace --json -a -S -e getppid,write -o system.json ./system_calls crowd 5
    ./perf-cli trace --json -S -o narrow.json ./bare_32
    ./perf-cli trace -e getuid ./bare_32 2> narrow.txt
    unshare --pid --fork --mount-proc ./perf-cli trace --json -S -e getppid -o nested.json ./system_calls crowd 2
    ./perf-cli trace --json -e write -o strings.json ./system_calls strings
    echo 2 > /proc/sys/kernel/perf_event_paranoid
    ./system_calls without_bpf ./perf-cli trace -S -e getppid,file ./system_calls crowd 2 2> plain.txt
    ./system_calls without_perf ./perf-cli trace true 2> refused.txt && exit 1
    ./perf-cli trace -S -o /dev/null sh -c 'kill -9 $PPID' || true
    for try in $(seq 100); do [ "$(programs)" = "$before" ] && exit; sleep 0.1; done
    exit 1
"#;

#[test]
fn in_a_guest_with_an_older_kernel() {
    needs!(Need::Guest(Arch::Amd64), Need::Host(Arch::Amd64), Need::CCompiler);
    let scratch = with_workload();
    scratch.copy_in(perf_cli());
    scratch.copy_in(compile("cc", "bare_32.c", "-m32 -O0 -nostdlib -static"));
    scratch.guest(Arch::Amd64, STEPS).succeeds();
    let text = |name| String::from_utf8(scratch.read(name)).unwrap();

    let system = objects(&text("system.json"));
    assert_eq!(calls_of(&system, "getppid").len(), 15);
    assert_eq!(row(system.last().unwrap(), "getppid")["calls"], 15);
    assert!(!text("system.json").contains("perf-cli\""), "we traced ourselves");

    // As a 64-bit call, number 1 would be `write`.
    let narrow = objects(&text("narrow.json"));
    assert_eq!([&narrow[0]["syscall"], &narrow[1]["syscall"]], ["execve", "exit"]);
    assert_eq!(row(&narrow[2], "execve")["calls"], 1);
    assert_eq!(narrow[2]["without_exit"], serde_json::json!([]));
    assert!(text("narrow.txt").contains("is a 32-bit one"));

    let nested = objects(&text("nested.json"));
    let threads = nested[6]["threads"].as_array().unwrap();
    assert!(threads.iter().any(|thread| thread["tid"] == nested[0]["tid"]), "{nested:?}");

    let written = &objects(&text("strings.json"))[0]["args"];
    assert!(written["fd"]["file"].as_str().unwrap().ends_with("/deleted (deleted)"), "{written}");

    assert!(text("refused.txt").contains("perf_event_paranoid"), "{}", text("refused.txt"));
    let plain = text("plain.txt");
    assert!(plain.contains("as eBPF cannot be used") && plain.contains("filename: 0x"), "{plain}");
    assert_eq!(plain.matches("   getppid                3 ").count(), 2, "{plain}");
}

#[test]
fn numbers_are_those_of_the_recordings_architecture() {
    needs!(Need::SharedFolder);
    for architecture in ["arm64", "ppc64el", "s390x"] {
        let file = shared_dir().join(format!("foreign/{architecture}/data/tracepoint.data"));
        let outcome = Scratch::new().perf_cli("trace -f --json -i").arg(file).succeeds();
        let calls = objects(&outcome.stdout);
        // The dynamic linker does this everywhere.
        let first_open = &calls_of(&calls, "openat")[0]["args"];
        assert_eq!([&first_open["dfd"], &first_open["flags"]], ["AT_FDCWD", "O_RDONLY|O_CLOEXEC"]);
        assert_eq!(calls_of(&calls, "exit_group")[0]["state"], "never_returns");
        assert_eq!(calls_of(&calls, "openat")[0]["state"], "no_exit");
    }
}

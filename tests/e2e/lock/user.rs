//! Programs' own locks, against what the programs measured themselves.

use std::fs;
use std::path::{Path, PathBuf};

use harness::{Need, Peer, Scratch, compile, needs};
use serde_json::Value;

use super::{WITHOUT_FRAME_POINTERS, contention, has_frame, locks_program, number, result, rows};

fn rust_program(flags: &str) -> PathBuf {
    compile("rustc", "ledger.rs", &format!("--edition=2024 -O {flags}"))
}

/// Runs a program live. Gives the result, and the nanoseconds that the program says it waited.
fn watch(scratch: &Scratch, program: &Path, words: &str) -> (Value, u64) {
    let printed = contention(scratch, "--user --").arg(program).words(words).succeeds().stdout;
    (result(scratch), printed.trim().parse().unwrap())
}

/// The program reads its clock outside the kernel's, so it can only have seen more.
#[track_caller]
fn assert_first_agrees(all: &Value, measured: u64) {
    let ours = number(&rows(all)[0]["total_wait_ns"]);
    assert!(ours <= measured && ours >= measured / 4 * 3, "{measured} ns, but {all:#}");
}

#[track_caller]
fn assert_planted_lock_is_first(all: &Value, measured: u64, name: &str, lock_type: &str) {
    let first = &rows(all)[0];
    assert_eq!((&first["name"], &first["type"]), (&name.into(), &lock_type.into()), "{all:#}");
    assert_first_agrees(all, measured);
    assert!(has_frame(&first["waiters"][0], "post_entry"), "{all:#}");
    assert!(has_frame(&first["releasers"][0], "slow_audit"), "{all:#}");
}

fn left_out(all: &Value, wait_type: &str) -> u64 {
    let mut types = all["left_out"].as_array().unwrap().iter();
    types.find(|left| left["type"] == wait_type).map_or(0, |left| number(&left["wait_ns"]))
}

#[test]
fn the_planted_lock_and_its_holder_come_first_live_and_from_a_file() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::CxxCompiler);
    let cxx = compile("c++", "ledger.cpp", &format!("-std=c++17 {WITHOUT_FRAME_POINTERS}"));
    for (program, name) in [
        (locks_program(), "ledger_lock"),
        (cxx, "books::ledger_lock"),
        (rust_program(""), "ledger::LEDGER_LOCK"),
    ] {
        let scratch = Scratch::new();
        let program = scratch.copy_in(program);
        let live = watch(&scratch, &program, "");
        let printed = scratch.perf_cli("lock record --user --").arg(&program).succeeds().stdout;
        fs::remove_file(program).unwrap();
        contention(&scratch, "--user").succeeds();
        for (all, measured) in [live, (result(&scratch), printed.trim().parse().unwrap())] {
            assert_planted_lock_is_first(&all, measured, name, "mutex");
            assert!(has_frame(&rows(&all)[0]["waiters"][0], "clone"), "it is cut: {all:#}");
            let is_decoy = |row: &Value| row["name"].to_string().to_lowercase().contains("decoy");
            assert!(rows(&all).iter().any(is_decoy), "{all:#}");
            assert!(left_out(&all, "condvar") > measured / 2, "{all:#}");
        }
    }
}

#[test]
fn every_kind_of_lock_is_one_row_under_its_name() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let fixed = compile("cc", "locks.c", &format!("{WITHOUT_FRAME_POINTERS} -no-pie"));
    for (program, kind, name, lock_type) in [
        (locks_program(), "timed", "ledger_lock", "mutex"),
        (locks_program(), "pi", "ledger_lock", "pi-mutex"),
        (locks_program(), "robust", "ledger_lock", "mutex"),
        (locks_program(), "rwlock", "ledger_rwlock", "rwlock"),
        (locks_program(), "member", "bank+0x10000", "mutex"),
        (fixed, "member", "bank+0x10000", "mutex"),
        (rust_program(""), "rwlock", "ledger::LEDGER_RWLOCK", "rwlock"),
    ] {
        let (all, measured) = watch(&scratch, &program, kind);
        assert_planted_lock_is_first(&all, measured, name, lock_type);
    }
    let (all, _) = watch(&scratch, &locks_program(), "heap");
    assert_eq!(
        (&all["rows"][0]["name"], &all["rows"][0]["memory"]),
        (&Value::Null, &"heap".into())
    );
}

#[test]
fn a_librarys_lock_is_named() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let library = compile("cc", "locks.c", &format!("{WITHOUT_FRAME_POINTERS} -shared -fPIC"));
    fs::copy(library, scratch.path("libledger.so")).unwrap();
    scratch.shell("cc -o host \"$PWD/libledger.so\"").succeeds();
    let (all, measured) = watch(&scratch, &scratch.path("host"), "member");
    assert_planted_lock_is_first(&all, measured, "bank+0x10000", "mutex");
    assert_eq!(all["rows"][0]["memory"], "libledger.so");
}

#[test]
fn musls_locks_are_told_by_their_values() {
    needs!(Need::Tracepoints, Need::Musl);
    let scratch = Scratch::new();
    for flags in ["-O2", "-O2 -static"] {
        let program = compile("musl-gcc", "locks.c", flags);
        for (kind, name) in [("mutex", "ledger_lock"), ("rwlock", "ledger_rwlock")] {
            let (all, measured) = watch(&scratch, &program, kind);
            assert_eq!(
                (&all["rows"][0]["name"], &all["rows"][0]["type"]),
                (&name.into(), &kind.into())
            );
            assert_first_agrees(&all, measured);
        }
    }
}

#[test]
fn stripped_programs_locks_are_told_from_their_idle_threads() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let static_c = compile("cc", "locks.c", "-O2 -pthread -static -s");
    for program in [static_c, rust_program("-C strip=symbols")] {
        let (all, measured) = watch(&scratch, &program, "");
        assert_eq!(all["rows"][0]["type"], "likely-lock", "{all:#}");
        assert_first_agrees(&all, measured);
        // An idle thread's one wait lasts as long as all of one clerk's.
        let is_idle = |row: &Value| number(&row["max_wait_ns"]) > measured / 4;
        assert!(!rows(&all)[1..].iter().any(is_idle), "{all:#}");
        assert!(left_out(&all, "unknown") > measured / 2, "{all:#}");
    }
}

#[test]
fn retaking_a_mutex_is_contention_and_the_condition_wait_before_it_is_not() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    // Nothing leads from this copy to the names of the C library's inner functions.
    let strip = "objcopy -R .note.gnu.build-id -R .gnu_debuglink $(cc -print-file-name=libc.so.6)";
    scratch.shell(&format!("mkdir bare; {strip} bare/libc.so.6")).succeeds();
    for libraries in ["bare", "none"] {
        let command = contention(&scratch, &format!("--user env LD_LIBRARY_PATH={libraries}"));
        command.arg(locks_program()).arg("retake").succeeds();
        let all = result(&scratch);
        let first = &rows(&all)[0];
        assert_eq!((&first["name"], &first["contended"]), (&"ledger_lock".into(), &1.into()));
        assert!(has_frame(&first["waiters"][0], "pthread_cond_wait"), "{all:#}");
        assert!(has_frame(&first["releasers"][0], "announce_and_linger"), "{all:#}");
        assert!(left_out(&all, "condvar") > 0, "{all:#}");
    }
}

#[test]
fn only_shared_memory_makes_two_processes_locks_one() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let private = |all: &Value| {
        let named = rows(all).iter().filter(|row| row["name"] == "ledger_lock");
        Vec::from_iter(named.map(|row| (row["address"].clone(), row["pid"].clone())))
    };
    let fixed = compile("cc", "locks.c", &format!("{WITHOUT_FRAME_POINTERS} -no-pie"));
    let (all, _) = watch(&scratch, &fixed, "shared");
    let [parent, child] = &private(&all)[..] else { panic!("{all:#}") };
    assert!(parent.0 == child.0 && parent.1 != child.1, "{all:#}");
    let shared = Vec::from_iter(rows(&all).iter().filter(|row| row["shared"] == true));
    assert!(shared.len() == 1 && shared[0]["memory"] == "shared memory", "{all:#}");

    let all = contention(&scratch, "--user").arg(fixed).arg("exec").succeeds();
    let [before, after] = &private(&result(&scratch))[..] else { panic!("{}", all.stderr) };
    assert_eq!(before, after);
}

#[test]
fn a_running_process_is_shown_as_text() {
    needs!(Need::Tracepoints, Need::CCompiler);
    let scratch = Scratch::new();
    let mut server = scratch.command(locks_program()).arg("serve").spawn();
    server.wait_for_line("ready");
    let words = format!("lock contention --user -L ledger_lock -p {} sleep 1", server.pid());
    let text = scratch.perf_cli(&words).succeeds().stdout;
    let first_row = text.lines().nth(2).unwrap();
    assert!(first_row.contains(&format!("ledger_lock (locks, pid {})", server.pid())), "{text}");
    let holder = text.split("released by").nth(1).unwrap();
    assert!(holder.contains("slow_audit  locks.c:") && !text.contains("decoy"), "{text}");
}

#[test]
fn filters_choose_among_a_recordings_waits() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    scratch.perf_cli("lock record --user -o own.data").arg(locks_program()).succeeds();
    scratch.peer(Peer::Perf7, "script -i own.data").succeeds().assert_stdout_has("slow_audit");
    let chosen = |words: &str, key: &str| {
        contention(&scratch, "--user -i own.data").words(words).succeeds();
        Vec::from_iter(rows(&result(&scratch)).iter().map(|row| row[key].clone()))
    };
    assert_eq!(chosen("-S count_oft", "name"), ["decoy_lock"]);
    assert_eq!(chosen("-E 1", "name"), ["ledger_lock"]);
    assert_eq!(chosen("-t -S post_entry", "comm"), ["locks"; 3]);
    let address = chosen("-L decoy_lock", "address");
    assert_eq!(chosen(&format!("-L {}", address[0].as_str().unwrap()), "name"), ["decoy_lock"]);

    let outcome = scratch.perf_cli("lock -i own.data contention --user").succeeds();
    outcome.assert_stdout_has("Left out as idle: condvar").assert_stderr_has("-Y semaphore shows");
    assert_eq!(chosen("-Y semaphore", "name"), ["jobs"]);
}

#[test]
fn perfs_recording_of_futex_calls_is_read() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let words =
        "record -m 16M --call-graph dwarf -e syscalls:sys_enter_futex,syscalls:sys_exit_futex";
    let printed = scratch.peer(Peer::Perf7, words).arg(locks_program()).succeeds().stdout;
    contention(&scratch, "--user").succeeds();
    let measured = printed.trim().parse().unwrap();
    assert_planted_lock_is_first(&result(&scratch), measured, "ledger_lock", "mutex");
}

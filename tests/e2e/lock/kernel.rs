//! The kernel's locks, against perf.

use std::collections::BTreeMap;
use std::path::PathBuf;

use harness::{Arch, Need, Peer, Scratch, compile, needs, perf_cli};
use serde_json::Value;

use super::{WITHOUT_FRAME_POINTERS, contention, has_frame, locks_program, number, result, rows};

fn program() -> PathBuf {
    compile("cc", "kernel_locks.c", WITHOUT_FRAME_POINTERS)
}

/// The lines of a table, each cut after so many words, in an order that ties do not change.
fn cells(table: &str, count: usize) -> Vec<Vec<&str>> {
    let lines = table.lines().map(|line| line.split_whitespace().take(count).collect());
    let mut lines = Vec::from_iter(lines);
    lines.sort();
    lines
}

/// The waits and their time. perf has several rows for a caller whose outer frames differ.
fn by_caller(table: &str) -> BTreeMap<&str, [u64; 2]> {
    let mut sums = BTreeMap::<_, [u64; 2]>::new();
    for cells in table.lines().map(|line| Vec::from_iter(line.split(", "))) {
        let [waits, time] = sums.entry(cells[5]).or_default();
        *waits += cells[0].parse::<u64>().unwrap();
        *time += cells[1].parse::<u64>().unwrap();
    }
    sums
}

#[test]
fn the_tables_are_perfs_on_its_recordings_and_on_ours() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::TwoCpus, Need::Linux(5, 19), Peer::Perf7);
    let scratch = Scratch::new();
    scratch.peer(Peer::Perf7, "lock record -o perfs.data").arg(program()).succeeds();
    scratch.perf_cli("lock record -o ours.data").arg(program()).succeeds();
    for file in ["perfs.data", "ours.data"] {
        let both = |words: &str| {
            let theirs = scratch.peer(Peer::Perf7, &format!("lock contention -i {file} {words}"));
            let ours =
                scratch.perf_cli(&format!("lock -i {file} contention --stack-skip 4 {words}"));
            (theirs.succeeds().stderr, ours.succeeds().stderr)
        };
        // perf names no thread, and names a lock after whatever marker comes before it.
        for words in ["-x, -t", "-x, -l", "-q -x, -l -Y rwsem:W,mutex"] {
            let (theirs, ours) = both(words);
            assert!(ours.contains(", "), "{ours}");
            assert_eq!(cells(&ours, 5), cells(&theirs, 5), "{file} {words}");
        }
        // By default, perf looks for the caller in only eight frames.
        let (theirs, ours) = both("-q -x, --max-stack 64");
        let (mut theirs, ours) = (by_caller(&theirs), by_caller(&ours));
        // perf has no name for a caller outside the kernel, where skipping four frames can lead.
        theirs.remove("Unknown");
        assert!(theirs.len() > 1);
        for (caller, figures) in &theirs {
            assert_eq!(ours.get(caller), Some(figures), "{caller} in {file}");
        }
        for words in ["-l -E 1", "-l -Y rwsem -q -E 1 -F wait_min -k wait_max"] {
            let (theirs, ours) = both(words);
            assert_eq!(ours, theirs, "{file} {words}");
        }
    }
}

#[test]
fn the_caller_is_the_code_that_asked_and_its_stack_is_whole() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::TwoCpus, Need::Linux(5, 19));
    let scratch = Scratch::new();
    contention(&scratch, "-Y rwsem:W -S munmap --").arg(program()).succeeds();
    let all = result(&scratch);
    let first = &rows(&all)[0];
    assert!(first["caller"].as_str().unwrap().contains("munmap"), "{all:#}");
    assert!(
        ["down_write", "churn_mappings", "clone"].map(|name| has_frame(&first["waiters"][0], name))
            == [true; 3],
        "{all:#}"
    );
    assert!(rows(&all).iter().all(|row| row["type"] == "rwsem:W"), "{all:#}");

    let outcome = scratch.perf_cli("lock contention -b -t -q --").arg(program()).succeeds();
    outcome.assert_stderr_has("   kernel_locks\n");
}

#[test]
fn a_lock_is_named_after_the_symbol_that_holds_it() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Need::TwoCpus, Need::Linux(5, 19));
    let scratch = Scratch::new();
    scratch.perf_cli("lock record").arg(program()).succeeds();
    contention(&scratch, "-l -Y rwsem").succeeds();
    let busiest = result(&scratch)["rows"][0].clone();
    // No lock in a variable is sure to be contended, so this one is given a symbol.
    let address = u64::from_str_radix(&busiest["address"].as_str().unwrap()[2..], 16).unwrap();
    let real = std::fs::read_to_string("/proc/kallsyms").unwrap();
    scratch.write("kallsyms", format!("{:x} d planted\n{real}", address - 8));
    contention(&scratch, "-l -L planted --kallsyms kallsyms").succeeds();
    let all = result(&scratch);
    let named = rows(&all).iter().find(|row| row["address"] == busiest["address"]);
    assert_eq!(named.unwrap_or_else(|| panic!("{all:#}"))["name"], "planted+0x8");
}

#[test]
fn the_whole_system_is_watched() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = Scratch::new();
    [perf_cli().to_owned(), program(), locks_program()]
        .iter()
        .for_each(|file| _ = scratch.copy_in(file));
    let script = "
        ./perf-cli lock contention -ab --json --output kernel.json ./kernel_locks 60
        ./perf-cli lock contention --user -a -S post_entry --json --output user.json ./locks";
    scratch.guest(Arch::Amd64, script).succeeds();
    let read = |file| serde_json::from_slice::<Value>(&scratch.read(file)).unwrap();

    let all = read("kernel.json");
    let is_ours = |row: &&Value| has_frame(&row["waiters"][0], "churn_mappings");
    let first = rows(&all).iter().find(is_ours).unwrap_or_else(|| panic!("{all:#}"));
    let caller = first["caller"].as_str().unwrap();
    assert!(number(&first["contended"]) > 0 && !caller.contains("down_"), "{all:#}");
    assert_eq!(read("user.json")["rows"][0]["name"], "ledger_lock");
}

//! Compares with strace. Both watch the very same run, so even addresses must agree.

use std::collections::BTreeMap;
use std::fs;

use harness::{Need, SYSTEM_PYTHON, Scratch, needs, workspace_dir};
use serde_json::Value;

use super::{objects, with_workload};

/// strace's words for what we, like perf and the kernel's headers, name otherwise.
const SYNONYMS: [(&str, &str); 2] = [("AF_LOCAL", "AF_UNIX"), ("FUTEX_PRIVATE_FLAG", "_PRIVATE")];

/// One line of `strace -xx -X verbose`.
struct Theirs {
    name: String,
    /// With their strings decoded as in our JSON.
    arguments: String,
    strings: Vec<String>,
    result: String,
}

fn decode(text: &str) -> String {
    let mut pieces = text.split("\\x");
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(&piece[..2], 16).unwrap());
        bytes.extend_from_slice(&piece.as_bytes()[2..]);
    }
    let chunks = bytes.utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

fn parse(line: &str) -> Theirs {
    let (call, result) = line.rsplit_once(" = ").unwrap_or_else(|| panic!("{line}"));
    let (name, arguments) = call.split_once('(').unwrap();
    // A port and an address come as raw bytes too.
    let pieces = Vec::from_iter(arguments.split('"'));
    let is_raw = |before: &str| before.ends_with("_port=") || before.ends_with("_addr=");
    let strings = pieces.chunks_exact(2).filter(|pair| !is_raw(pair[0]));
    Theirs {
        name: name.into(),
        arguments: decode(arguments),
        strings: strings.map(|pair| decode(pair[1])).collect(),
        result: result.into(),
    }
}

/// Whether strace shows this number, in any base, as an `int` or as a `long`.
fn has_number(theirs: &str, number: i128) -> bool {
    let words = theirs.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    let mut numbers = words.filter_map(|word| match word.strip_prefix("0x") {
        _ if word == "NULL" => Some(0),
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => i128::from_str_radix(word, if word.starts_with('0') { 8 } else { 10 }).ok(),
    });
    numbers.any(|found| found == number || found as i32 == number as i32 && found.min(number) < 0)
}

/// Adds each part of a value that strace's line lacks.
fn find_lacking(value: &Value, theirs: &Theirs, lacking: &mut Vec<String>) {
    let is_there = match value {
        Value::Array(items) => {
            return items.iter().for_each(|item| find_lacking(item, theirs, lacking));
        }
        Value::Object(members) if members.contains_key("file") => {
            let file = members["file"].as_str().map(|file| file.trim_end_matches(" (deleted)"));
            let file = file.map(|file| format!("<{file}")).unwrap_or_default();
            theirs.arguments.contains(&format!("{}{file}", members["fd"]))
        }
        Value::Object(members) => {
            return members.values().for_each(|member| find_lacking(member, theirs, lacking));
        }
        Value::String(text) if theirs.strings.contains(text) => true,
        Value::String(words) => words.split('|').all(|word| has_word(theirs, word)),
        number => has_number(&theirs.arguments, number.to_string().parse().unwrap()),
    };
    if !is_there {
        lacking.push(value.to_string());
    }
}

fn has_word(theirs: &Theirs, word: &str) -> bool {
    let synonym = SYNONYMS.iter().find(|(ours, _)| *ours == word).map(|(_, theirs)| *theirs);
    let number = word.strip_prefix("0x").map(|digits| i128::from_str_radix(digits, 16).unwrap());
    match (number, word.strip_prefix("exited with ")) {
        // We give the address of whatever we do not decode, and strace decodes more.
        (Some(number), _) => {
            has_number(&theirs.arguments, number) || theirs.arguments.contains(['{', '[', '"', '*'])
        }
        (_, Some(status)) => theirs.arguments.contains(&format!("WEXITSTATUS(s) == {status}")),
        _ if word.contains('[') => {
            let signals = word.split(['~', '[', ' ', ']']);
            // strace has names for the real-time ones.
            let mut named = signals.filter(|signal| signal.parse::<u8>().is_err());
            named.all(|signal| theirs.arguments.contains(signal))
        }
        // strace lists only the descriptors that are ready.
        _ if word == "0" => has_number(&theirs.arguments, 0) || theirs.name.ends_with("poll"),
        _ => theirs.arguments.contains(synonym.unwrap_or(word)),
    }
}

fn strings_in<'v>(value: &'v Value, found: &mut Vec<&'v str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| strings_in(item, found)),
        Value::Object(members) => members.values().for_each(|member| strings_in(member, found)),
        _ => {}
    }
}

/// How one of our calls differs from strace's.
fn differences(ours: &Value, theirs: &Theirs) -> Vec<String> {
    let mut found = Vec::new();
    find_lacking(&ours["args"], theirs, &mut found);
    let mut strings = Vec::new();
    strings_in(&ours["args"], &mut strings);
    let missing = theirs.strings.iter().filter(|string| !strings.contains(&string.as_str()));
    // We leave out the kernel's version and the domain.
    let missing = missing.filter(|_| theirs.name != "uname");
    found.extend(missing.map(|string| format!("we lack {string:?}")));
    let is_same_result = match (ours["errno"].as_str(), ours["result"].as_i64()) {
        (Some(errno), _) => theirs.result.contains(&format!(" {errno} ")),
        (None, Some(result)) => {
            has_number(theirs.result.split([' ', '<']).next().unwrap(), result.into())
        }
        (None, None) => theirs.result.starts_with('?'),
    };
    if !is_same_result {
        found.push(format!("the result is {}", theirs.result));
    }
    found
}

/// Runs a command under both, compares every call of every thread, and gives their number.
fn compare(scratch: &Scratch, command: &[&str]) -> BTreeMap<String, usize> {
    let strace = "strace -ff -o theirs -qq -y -xx -X verbose -s 64 -e signal=none -e abbrev=!uname";
    scratch.perf_cli("trace --json -o ours").words(strace).args(command).succeeds();
    let ours = objects(&String::from_utf8(scratch.read("ours")).unwrap());
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for file in fs::read_dir(scratch.path("")).unwrap().map(|entry| entry.unwrap().path()) {
        if file.file_stem().is_none_or(|stem| stem != "theirs") {
            continue;
        }
        let tid: i64 = file.extension().unwrap().to_str().unwrap().parse().unwrap();
        let theirs = Vec::from_iter(fs::read_to_string(&file).unwrap().lines().map(parse));
        let ours = Vec::from_iter(ours.iter().filter(|call| call["tid"] == tid));
        // The first process made calls of strace's own before its exec.
        let is_first = ours.first().is_some_and(|call| call["comm"] == "strace");
        let start = ours.iter().position(|call| !is_first || call["syscall"] == "execve").unwrap();
        let our_names = Vec::from_iter(ours[start..].iter().map(|call| &call["syscall"]));
        let their_names = Vec::from_iter(theirs.iter().map(|call| call.name.as_str()));
        assert_eq!(our_names, their_names, "in thread {tid}");
        for (ours, theirs) in ours[start..].iter().zip(&theirs) {
            *counts.entry(theirs.name.clone()).or_default() += 1;
            if let found @ [_, ..] = &differences(ours, theirs)[..] {
                faults.push(format!("{found:?}\n  {}\n  {}", ours["args"], theirs.arguments));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    counts
}

#[test]
fn ls_makes_the_same_calls_with_the_same_arguments_and_results() {
    needs!(Need::Root, Need::Tracepoints, Need::CCompiler, Need::Strace);
    let scratch = with_workload();
    std::os::unix::fs::symlink("system_calls", scratch.path("link")).unwrap();
    let counts = compare(&scratch, &["ls", "-l", "link", "system_calls", "/etc/ld.so.conf.d"]);
    assert!(counts["openat"] > 5 && counts["write"] > 0, "{counts:?}");
}

#[test]
fn so_do_curl_and_a_threaded_server() {
    needs!(Need::Root, Need::Tracepoints, Need::Python, Need::Strace);
    let scratch = Scratch::new();
    scratch.write("page.txt", "Hello\n");
    let server = workspace_dir().join("tests/workloads/web_server.py");
    let counts = compare(&scratch, &[SYSTEM_PYTHON, server.to_str().unwrap()]);
    assert_eq!((counts["accept4"], counts["execve"] >= 3), (2, true), "{counts:?}");
}

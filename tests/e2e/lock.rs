//! `lock`.

mod bad_input;
mod kernel;
mod user;

use std::path::PathBuf;

use harness::{Command, Scratch, compile};
use serde_json::Value;

const WITHOUT_FRAME_POINTERS: &str = "-O2 -g -fomit-frame-pointer -pthread -Wall -Wextra";

fn locks_program() -> PathBuf {
    compile("cc", "locks.c", WITHOUT_FRAME_POINTERS)
}

/// `lock contention` with these words, whose JSON [`result`] then gives.
fn contention(scratch: &Scratch, words: &str) -> Command {
    scratch.perf_cli("lock contention --json --output out.json").words(words)
}

fn result(scratch: &Scratch) -> Value {
    serde_json::from_slice(&scratch.read("out.json")).unwrap()
}

fn rows(all: &Value) -> &[Value] {
    all["rows"].as_array().unwrap()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is no number"))
}

/// Whether a frame of one of a row's `waiters` or `releasers` has this in its name.
fn has_frame(share: &Value, part: &str) -> bool {
    let frames = share["stack"].as_array().unwrap_or_else(|| panic!("{share} has no stack"));
    frames.iter().any(|frame| frame.as_str().unwrap().contains(part))
}

//! `probe`, and probes for one run, against the running kernel.

mod bad_input;
mod containers;
mod kernel;
mod lasting;
mod markers;
mod one_hit;
mod queries;
mod rust_names;
mod temporary;

use std::sync::atomic::{AtomicU32, Ordering};

use harness::{Outcome, Scratch, workload};

/// What `parse` in `probed.c` is given.
const LENGTHS: [i64; 9] = [1, 2, 3, 4, 11, 12, 13, 21, 22];

/// A folder with `./probed`, and a group of probes that is this test's alone.
struct Bench {
    scratch: Scratch,
    group: String,
}

impl Bench {
    fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        // A failed build must panic here, not in `drop`.
        harness::perf_cli();
        let scratch = Scratch::new();
        scratch.copy_in(workload("probed.c"));
        let group =
            format!("test_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        Self { scratch, group }
    }

    /// Our command, where `GROUP` in any argument stands for the group.
    fn run(&self, words: &str, arguments: &[&str]) -> harness::Command {
        let expand = |text: &str| text.replace("GROUP", &self.group);
        self.scratch
            .perf_cli(&expand(words))
            .args(arguments.iter().map(|argument| expand(argument)))
    }

    fn script(&self) -> Outcome {
        self.run("script", &[]).succeeds()
    }

    /// The group's events.
    fn events(&self) -> Vec<String> {
        let listed = self.run("probe -l GROUP:*", &[]).succeeds().stdout;
        listed.lines().map(|line| line.split([':', ' ']).nth(3).unwrap().to_owned()).collect()
    }

    /// The lines of `probe -l` for any group's probes on files in the folder.
    fn probes_here(&self) -> Vec<String> {
        let (listed, folder) = (self.run("probe -l", &[]).succeeds().stdout, self.scratch.path(""));
        listed
            .lines()
            .filter(|line| line.contains(folder.to_str().unwrap()))
            .map(Into::into)
            .collect()
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        self.run("probe -d GROUP:*", &[]).run();
    }
}

/// The values of a field in `script`'s text, in rising order.
fn values(script: &Outcome, field: &str) -> Vec<i64> {
    let texts = script
        .stdout
        .split_whitespace()
        .filter_map(|word| word.strip_prefix(field)?.strip_prefix('='));
    let mut values: Vec<_> = texts.map(|text| text.parse().unwrap()).collect();
    values.sort_unstable();
    values
}

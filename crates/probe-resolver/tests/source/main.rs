//! Probes that need DWARF, in programs built by the real compilers. The registers are x86-64's.
#![cfg(target_arch = "x86_64")]

mod foreign;
mod places;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;

use harness::Need;
use probe_resolver::{Options, ProbePlace, Target};

/// A program built from `tests/programs`.
struct Program {
    folder: tempfile::TempDir,
}

impl Program {
    fn build(command: &str, source: &str) -> Self {
        let program = Self { folder: tempfile::tempdir().unwrap() };
        let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
        std::fs::copy(sources.join(source), program.folder.path().join(source)).unwrap();
        program.run(&format!("{command} {source} -o app"));
        program
    }

    fn run(&self, command: &str) {
        let mut words = command.split(' ');
        let mut process = Command::new(words.next().unwrap());
        assert!(
            process.args(words).current_dir(&self.folder).status().unwrap().success(),
            "{command}"
        );
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("app")
    }

    fn target(&self) -> Target {
        Target::user(self.path(), &Options::default()).unwrap()
    }
}

/// The commands whose compiler is installed. Those of clang are reported as skipped without it.
fn installed<const N: usize>(commands: [&'static str; N]) -> impl Iterator<Item = &'static str> {
    let has_clang = harness::test_may_run(&[Need::Clang]);
    commands.into_iter().filter(move |command| has_clang || !command.starts_with("clang"))
}

/// The arguments at each place of a probe.
#[track_caller]
fn arguments(target: &Target, probe: &str) -> Vec<String> {
    let definitions = target.resolve(&probe.parse().unwrap()).unwrap();
    definitions.iter().map(|definition| definition.arguments.join(" ")).collect()
}

#[track_caller]
fn places(target: &Target, probe: &str) -> Vec<ProbePlace> {
    let definitions = target.resolve(&probe.parse().unwrap()).unwrap();
    definitions.into_iter().map(|definition| definition.place).collect()
}

#[track_caller]
fn check_refusal(target: &Target, probe: &str, expected: &str) {
    let message = target.resolve(&probe.parse().unwrap()).unwrap_err().to_string();
    assert!(message.contains(expected), "{probe}: {message}");
}

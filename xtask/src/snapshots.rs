//! `cargo xtask snapshots`: files that are made from the code, so that a change shows in a diff.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use harness::{Need, may_run, perf_cli, target_dir, workspace_dir};

use crate::rustdoc_json::RustdocJson;
use crate::{capture, release};

const FLAGS_FILE: &str = "api/flags.txt";

const IMPLICIT_TRAITS: [&str; 11] = [
    "Clone",
    "Copy",
    "Debug",
    "Default",
    "Eq",
    "Hash",
    "Ord",
    "PartialEq",
    "PartialOrd",
    "Send",
    "Sync",
];

#[derive(clap::Args)]
pub(crate) struct Flags {
    /// Write the files instead of checking them
    #[arg(long)]
    write: bool,
}

pub(crate) fn run(flags: &Flags) -> Result<()> {
    let command_flags = flags_of(&[])?;
    if may_run("the check of released flags", &[Need::ReleasedCommit]) {
        require_released_flags(&release::read(FLAGS_FILE)?, &command_flags)?;
    }
    let mut files = vec![(PathBuf::from(FLAGS_FILE), command_flags)];
    let json = RustdocJson { folder: target_dir().join("api/public") };
    json.write(workspace_dir(), "")?;
    for entry in fs::read_dir(workspace_dir().join("crates"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if let Ok(source) = fs::read_to_string(entry.path().join("src/lib.rs")) {
            files.push((format!("api/{name}.txt").into(), api_of(&json.file_of(&name))?));
            files.push((format!("crates/{name}/README.md").into(), readme(&name, &source)));
        }
    }

    let mut stale = 0;
    for (path, text) in files {
        let stored = fs::read_to_string(workspace_dir().join(&path)).unwrap_or_default();
        if flags.write {
            fs::write(workspace_dir().join(&path), text)?;
        } else if stored != text {
            show_changes(&path, &stored, &text);
            stale += 1;
        }
    }
    ensure!(
        stale == 0,
        "{stale} files are out of date. What a release has had must stay; for anything else, run \
         `cargo xtask snapshots --write`"
    );
    Ok(())
}

/// Even `--write` must not drop one.
fn require_released_flags(released: &str, current: &str) -> Result<()> {
    // A word that was required, in angle brackets, may become optional, in square ones.
    let is_gone = |line: &&str| {
        let optional = line.replace('<', "[").replace('>', "]");
        !current.lines().any(|other| other == *line || other == optional)
    };
    let gone: Vec<_> = released.lines().filter(is_gone).collect();
    ensure!(gone.is_empty(), "these were released, and must stay:\n{}", gone.join("\n"));
    Ok(())
}

fn api_of(json: &Path) -> Result<String> {
    let list = |is_brief| {
        let builder = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true);
        let api = builder.omit_auto_trait_impls(is_brief).omit_auto_derived_impls(is_brief).build();
        api.map(|api| api.to_string()).context("the public-api crate must suit this Rust's version")
    };
    let (mut text, whole) = (list(true)?, list(false)?);
    // Derived and automatic traits are promises too, but one line for each type is enough.
    let mut traits = BTreeMap::<&str, Vec<&str>>::new();
    for line in whole.lines().filter(|line| line.starts_with("impl")) {
        let Some((head, subject)) = line.split_once(" for ") else { continue };
        let name = head.rsplit("::").next().unwrap_or(head);
        if IMPLICIT_TRAITS.contains(&name) && !head.contains('!') {
            traits.entry(subject.split(" where").next().unwrap_or(subject)).or_default().push(name);
        }
    }
    for (subject, names) in traits {
        writeln!(text, "{subject}: {}", names.join(" + "))?;
    }
    Ok(text)
}

/// A line for each flag and argument that `--help` lists, here and in each subcommand.
fn flags_of(subcommand: &[&str]) -> Result<String> {
    let help = capture(Command::new(perf_cli()).args(subcommand).arg("--help"))?;
    let (mut own, mut nested, mut heading) = (String::new(), String::new(), "");
    for line in help.lines().filter(|line| !line.is_empty()) {
        let depth = line.len() - line.trim_start().len();
        let item = line.trim_start().split("  ").next().unwrap_or_default();
        match (depth, heading) {
            (0, _) => heading = line,
            (_, "Examples:") | (7.., _) => {}
            (_, "Commands:") if item == "help" => {}
            (_, "Commands:") => {
                let name = item.split(',').next().unwrap_or_default();
                nested += &flags_of(&[subcommand, &[name]].concat())?;
            }
            _ => writeln!(own, "{}", [&["perf-cli"], subcommand, &[item]].concat().join(" "))?,
        }
    }
    Ok(own + &nested)
}

/// The crate's front page, without what only rustdoc understands.
fn readme(name: &str, source: &str) -> String {
    let (mut text, mut is_code) = (format!("# {name}\n\n"), false);
    for line in source.lines().map_while(|line| line.strip_prefix("//!")) {
        let line = line.strip_prefix(' ').unwrap_or(line);
        is_code ^= line.starts_with("```");
        match line {
            "```" | "```no_run" if is_code => text += "```rust",
            _ if is_code && (line == "#" || line.starts_with("# ")) => continue,
            _ if is_code => text += line,
            _ => text += &without_links(line),
        }
        text.push('\n');
    }
    text + "\nIt is part of perf-cli, and is licensed under MIT or Apache-2.0, at your choice.\n"
}

fn without_links(line: &str) -> String {
    let mut parts = line.split("[`");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = part.split_once("`]").unwrap_or((part, ""));
        let after_target = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        text += &format!("`{name}`{}", after_target.map_or(rest, |(_, rest)| rest));
    }
    text
}

fn show_changes(path: &Path, old: &str, new: &str) {
    eprintln!("{}:", path.display());
    for (sign, these, others) in [('-', old, new), ('+', new, old)] {
        let changed = these.lines().filter(|line| !others.lines().any(|other| other == *line));
        changed.for_each(|line| eprintln!("  {sign} {line}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_may_be_added_but_not_removed() {
        let released = "perf-cli top -z, --zero\nperf-cli top -g\n";
        require_released_flags(released, &format!("perf-cli top --new\n{released}")).unwrap();
        let error = require_released_flags(released, "perf-cli top -g\nperf-cli top -z\n");
        assert!(error.unwrap_err().to_string().ends_with(":\nperf-cli top -z, --zero"));
    }
}

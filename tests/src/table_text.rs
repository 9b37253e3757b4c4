//! Compares the text of a table with perf's.

use crate::{Peer, Scratch};

/// What perf adds to a table whose sort keys name a symbol: a column that is empty without cycles.
const EMPTY_IPC: [&str; 4] = [" IPC [IPC Coverage]", " - -", " -", ",ipc_null"];

/// The titles and rows of a table, in alphabetical order and with single spaces. Rules, tips and the
/// statistics of branches are left out.
pub fn table_lines(text: &str) -> Vec<String> {
    let table = text.split("# Branch Statistics").next().unwrap_or_default();
    let is_filler =
        |line: &str| line.starts_with("# (") || line.trim_matches(['#', '.', ' ']).is_empty();
    let has_ipc = table.contains("[IPC Coverage]");
    let lines = table.lines().filter(|line| !is_filler(line)).map(|line| {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        let without_ipc =
            EMPTY_IPC.iter().find_map(|end| line.strip_suffix(end)).filter(|_| has_ipc);
        without_ipc.map_or_else(|| line.clone(), str::to_owned)
    });
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}

impl Scratch {
    /// Asserts that a command gives the same [`table_lines`] as in perf 7.3, and at least one row.
    #[track_caller]
    pub fn assert_same_table(&self, words: &str) {
        let theirs = table_lines(&self.peer(Peer::Perf7, words).succeeds().stdout);
        let ours = table_lines(&self.perf_cli(words).succeeds().stdout);
        assert!(theirs.iter().any(|line| !line.starts_with('#')), "{words}: {theirs:#?}");
        let only_in = |lines: &[String], others: &[String]| {
            Vec::from_iter(lines.iter().filter(|line| !others.contains(line)).cloned())
        };
        assert!(
            theirs == ours,
            "{words}\nonly perf's: {:#?}\nonly ours: {:#?}",
            only_in(&theirs, &ours),
            only_in(&ours, &theirs)
        );
    }
}

//! Reads the verifier's log, and adds what only the loader knows.

use bpf_metadata::Btf;

use super::Code;
use crate::patches::FIRST_TRAP;

/// Starts the line that stands for a trap.
pub(super) const TRAP: &str = "the program can reach an instruction that does not fit: ";

/// What an object's instructions came from.
#[derive(Default)]
pub(crate) struct Sources<'a> {
    pub(crate) btf: Option<&'a Btf<'a>>,
    /// What each trap stands for.
    pub(crate) traps: &'a [String],
}

impl Sources<'_> {
    /// Says what a trap stands for, and puts the source of the last instruction just before it, in
    /// the form of Linux 6.9. Older kernels give no file and line, and none repeats a line.
    pub(super) fn annotate(&self, log: &str, code: &Code) -> String {
        let mut lines: Vec<_> =
            log.lines().map(|line| self.trap(line).unwrap_or(line.into())).collect();
        let last =
            lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, instruction(line)?)));
        if let Some((at, index)) = last
            && let Some(source) = self.source(index, code)
        {
            match at.checked_sub(1).map(|before| &mut lines[before]) {
                Some(before) if before.starts_with("; ") => *before = source,
                _ => lines.insert(at, source),
            }
        }
        lines.iter().flat_map(|line| [line, "\n"]).collect()
    }

    fn trap(&self, line: &str) -> Option<String> {
        let number: i32 = line.strip_prefix("invalid func unknown#")?.parse().ok()?;
        let reason = self.traps.get(usize::try_from(number.checked_sub(FIRST_TRAP)?).ok()?)?;
        Some(format!("{TRAP}{reason}"))
    }

    fn source(&self, index: u32, code: &Code) -> Option<String> {
        // The compiler gives line 0 to instructions that several lines share.
        let mut before = code.lines.iter().rev().filter(|line| line[0] <= index);
        let &[_, file, text, line_and_column] = before.find(|line| line[3] >> 10 != 0)?;
        let (file, text) = (self.btf?.text(file)?, self.btf?.text(text)?);
        let file = file.rsplit('/').next()?;
        Some(format!("; {} @ {file}:{}", text.trim(), line_and_column >> 10))
    }
}

/// The index in a line such as `12: (85) call bpf_map_lookup_elem#1`.
pub(super) fn instruction(line: &str) -> Option<u32> {
    line.split_once(": (")?.0.parse().ok()
}

pub(super) fn is_total(line: &str) -> bool {
    ["processed ", "verification time", "stack depth"].iter().any(|start| line.starts_with(start))
}

/// The number after a word of `processed 9 insns (limit 1000000) … total_states 1 …`.
pub(super) fn total(log: &str, name: &str) -> Option<u64> {
    let mut words = log.lines().rfind(|line| line.starts_with("processed "))?.split(' ');
    words.find(|&word| word == name)?;
    words.next()?.parse().ok()
}

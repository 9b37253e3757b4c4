//! The stacks behind the rows, as text.

use std::io::{self, Write};

use perf_stat::duration_text;

use super::counted;
use crate::lock::stacks::StackTimes;
use crate::lock::{Contention, LockScope};

/// Unless all are asked for, so many rows have so many stacks of each role.
const FIRST_ROWS: usize = 3;
const FIRST_STACKS: usize = 2;

impl Contention {
    pub(super) fn write_stacks(&self, is_all: bool, out: &mut impl Write) -> io::Result<()> {
        let (max_rows, max_stacks) =
            if is_all { (usize::MAX, usize::MAX) } else { (FIRST_ROWS, FIRST_STACKS) };
        for row in self.rows.iter().take(max_rows) {
            let total = row.tally.all().total;
            writeln!(out, "\n{}", row.subject.title())?;
            self.write_role("waited in", &row.tally.waiters, total, max_stacks, out)?;
            self.write_role("released by", &row.tally.releasers, total, max_stacks, out)?;
            // Less is only the waits that found the lock free after all.
            let unreleased = row.tally.unreleased();
            if self.scope == LockScope::User
                && (is_all || unreleased >= total / 20)
                && unreleased > 0
            {
                writeln!(out, "{}  no release was seen", share_text(unreleased, total))?;
            }
        }
        Ok(())
    }

    fn write_role(
        &self,
        role: &str,
        stacks: &StackTimes,
        total: u64,
        max_stacks: usize,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let ranked = stacks.ranked(&self.depths);
        let (shown, rest) = ranked.split_at(max_stacks.min(ranked.len()));
        for (frames, share) in shown {
            let (waits, threads) = (counted(share.waits, "wait"), share.thread_names().join(", "));
            writeln!(out, "{}  {role} {threads} ({waits})", share_text(share.time, total))?;
            for frame in frames {
                match &frame.line {
                    Some(line) => writeln!(out, "\t\t\t{}  {line}", frame.name)?,
                    None => writeln!(out, "\t\t\t{}", frame.name)?,
                }
            }
        }
        if !rest.is_empty() {
            let time = rest.iter().map(|(_, share)| share.time).fold(0, u64::saturating_add);
            let others = counted(rest.len() as u64, "other stack");
            writeln!(out, "{}  {role} {others}", share_text(time, total))?;
        }
        Ok(())
    }
}

fn share_text(time: u64, total: u64) -> String {
    format!("{:>12} {:5.1}%", duration_text(time), 100.0 * time as f64 / total.max(1) as f64)
}

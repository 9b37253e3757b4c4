//! Sentences on what is not in the table.

use perf_stat::duration_text;

use super::counted;
use crate::lock::tally::{Unpaired, Waits};
use crate::lock::{Contention, LockScope};

impl Contention {
    pub(super) fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.scope == LockScope::User && self.rows.is_empty() {
            notes.push("No wait for a lock was found.".to_owned());
        }
        for row in self.rows.iter().chain(&self.unfinished_rows) {
            if row.tally.unfinished.count > 0 {
                let (waits, title) = (waits_text(row.tally.unfinished), row.subject.title());
                notes.push(format!("Never ended: {waits} of {title}"));
            }
        }
        for (is_idle, heading) in [(true, "idle"), (false, "not known to be contention")] {
            let types = self.left_out.iter().filter(|left_out| left_out.is_idle == is_idle);
            let types = types.map(|left| format!("{} {}", left.wait_type, waits_text(left.waits)));
            let types = Vec::from_iter(types);
            if !types.is_empty() {
                notes.push(format!("Left out as {heading}: {}", types.join(", ")));
            }
        }
        let Unpaired { ends_without_beginning, beginnings_without_end, discarded, lost } =
            self.unpaired;
        if ends_without_beginning > 0 {
            let waits = counted(ends_without_beginning, "wait");
            notes.push(format!("Left out, as no beginning was recorded: {waits}"));
        }
        if beginnings_without_end > 0 {
            let waits = counted(beginnings_without_end, "wait");
            notes.push(format!("Left out, as no end was recorded: {waits}"));
        }
        if lost > 0 || discarded > 0 {
            notes.push(format!(
                "The figures are too low: {} lost, and {discarded} more could not be paired safely",
                counted(lost, "record")
            ));
        }
        notes
    }
}

fn waits_text(waits: Waits) -> String {
    format!("{} ({})", duration_text(waits.total), counted(waits.count, "wait"))
}

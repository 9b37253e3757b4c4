//! Contention as text and as JSON.

mod json;
mod notes;
mod stacks;
mod table;

use std::io::{self, Write};

use super::contention::Subject;
use super::user::UserLock;
use super::{Contention, Figure, LockScope};

/// How to write the text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TextOptions {
    /// The table's first columns.
    pub figures: Vec<Figure>,
    /// Parts the columns with this, and gives times in nanoseconds.
    pub separator: Option<String>,
    /// Writes only the rows: no titles, stacks or notes.
    pub only_rows: bool,
    /// Writes every stack of every row. Without it, programs' first locks have their first stacks.
    pub all_stacks: bool,
}

impl Default for TextOptions {
    fn default() -> Self {
        let figures = vec![Figure::Contended, Figure::Total, Figure::Longest, Figure::Mean];
        Self { figures, separator: None, only_rows: false, all_stacks: false }
    }
}

impl Contention {
    /// Writes perf's table, then the stacks, and then what is not in the table.
    pub fn write_text(&self, options: &TextOptions, mut out: impl Write) -> io::Result<()> {
        if let Some(separator) = &options.separator {
            self.write_separated(options, separator, &mut out)?;
        } else {
            self.write_table(options, &mut out)?;
            if !options.only_rows && (options.all_stacks || self.scope == LockScope::User) {
                self.write_stacks(options.all_stacks, &mut out)?;
            }
        }
        let notes = if options.only_rows { Vec::new() } else { self.notes() };
        if !notes.is_empty() && options.separator.is_none() {
            writeln!(out)?;
        }
        let start = if options.separator.is_some() { "# " } else { "" };
        notes.iter().try_for_each(|note| writeln!(out, "{start}{note}"))?;
        out.flush()
    }
}

impl Subject {
    /// How a sentence refers to it.
    fn title(&self) -> String {
        match self {
            Self::Caller { lock_type, caller } => format!("{caller} ({lock_type})"),
            Self::Thread { tid, comm, .. } => format!("{comm} {tid}"),
            Self::KernelLock { lock_type, address, name } => match name {
                Some(name) => format!("{name} ({lock_type})"),
                None => format!("{address:016x} ({lock_type})"),
            },
            Self::UserLock(lock) => format!("{} ({})", lock.name(), lock.circumstances()),
        }
    }
}

impl UserLock {
    fn name(&self) -> String {
        let by_caller = || Some(format!("taken in {}", self.caller.as_ref()?));
        let by_address = || format!("{:#x}", self.address.unwrap_or(0));
        self.variable.clone().or_else(by_caller).unwrap_or_else(by_address)
    }

    fn circumstances(&self) -> String {
        let process = if self.is_shared { "first in pid" } else { "pid" };
        match &self.memory {
            Some(memory) => format!("{memory}, {process} {}", self.pid),
            None => format!("{process} {}", self.pid),
        }
    }
}

/// As in `1 wait` and `2 waits`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

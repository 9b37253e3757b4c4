//! perf's table, aligned or with a separator.

use std::io::{self, Write};

use perf_stat::duration_text;

use super::TextOptions;
use crate::lock::contention::{Row, Subject};
use crate::lock::{Contention, Figure, Grouping, LockScope};

/// perf's units, each with its nanoseconds. Single precision rounds a last digit as perf does.
const UNITS: [(f32, &str); 5] =
    [(3600e9, "h "), (60e9, "m "), (1e9, "s "), (1e6, "ms"), (1e3, "us")];

impl Contention {
    pub(super) fn write_table(
        &self,
        options: &TextOptions,
        out: &mut impl Write,
    ) -> io::Result<()> {
        if !options.only_rows {
            for &figure in &options.figures {
                write!(out, "{:>width$} ", title(figure), width = width(figure))?;
            }
            match (self.grouping, self.scope) {
                (Grouping::Thread, _) => writeln!(out, "  {:>10}   comm\n", "pid")?,
                (_, LockScope::User) => writeln!(out, "  {:>11}   lock\n", "type")?,
                (Grouping::Lock, _) => writeln!(out, "  {:>16}   symbol\n", "address")?,
                (Grouping::Caller, _) => writeln!(out, "  {:>10}   caller\n", "type")?,
            }
        }
        for row in &self.rows {
            for &figure in &options.figures {
                let value = row.tally.finished.figure(figure);
                let text =
                    if figure == Figure::Contended { value.to_string() } else { time(value) };
                write!(out, "{text:>width$} ", width = width(figure))?;
            }
            writeln!(out, "  {}", aligned_subject(row))?;
        }
        Ok(())
    }

    pub(super) fn write_separated(
        &self,
        options: &TextOptions,
        separator: &str,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let joint = format!("{separator} ");
        if !options.only_rows {
            let subject: &[&str] = match (self.grouping, self.scope) {
                (Grouping::Thread, _) => &["pid", "comm"],
                (_, LockScope::User) => &["type", "lock", "memory", "pid", "unfinished"],
                (Grouping::Lock, _) => &["address", "symbol", "type"],
                (Grouping::Caller, _) => &["type", "caller"],
            };
            let figures = options.figures.iter().map(|&figure| title(figure));
            let titles = Vec::from_iter(figures.chain(subject.iter().copied()));
            writeln!(out, "# output: {}", titles.join(&joint))?;
        }
        for row in &self.rows {
            let figures = options.figures.iter().map(|&figure| row.tally.finished.figure(figure));
            // A name must not add a column.
            let subject = subject_cells(row).into_iter().map(|cell| cell.replace(separator, "_"));
            let cells = Vec::from_iter(figures.map(|value| value.to_string()).chain(subject));
            writeln!(out, "{}", cells.join(&joint))?;
        }
        Ok(())
    }
}

fn aligned_subject(row: &Row) -> String {
    match &row.subject {
        Subject::Caller { lock_type, caller } => format!("{lock_type:>10}   {caller}"),
        Subject::Thread { tid, comm, .. } => format!("{tid:>10}   {comm}"),
        Subject::KernelLock { lock_type, address, name } => {
            format!("{address:016x}   {} ({lock_type})", name.as_deref().unwrap_or_default())
        }
        Subject::UserLock(lock) => {
            let text = format!("{:>11}   {}", lock.lock_type, row.subject.title());
            match row.tally.unfinished {
                waits if waits.count == 0 => text,
                waits => {
                    format!("{text}  + {} unfinished, {}", waits.count, duration_text(waits.total))
                }
            }
        }
    }
}

fn subject_cells(row: &Row) -> Vec<String> {
    match &row.subject {
        Subject::Caller { lock_type, caller } => vec![lock_type.to_string(), caller.clone()],
        Subject::Thread { tid, comm, .. } => vec![tid.to_string(), comm.clone()],
        Subject::KernelLock { lock_type, address, name } => {
            vec![format!("{address:x}"), name.clone().unwrap_or_default(), lock_type.to_string()]
        }
        Subject::UserLock(lock) => vec![
            lock.lock_type.to_string(),
            lock.name(),
            lock.memory.clone().unwrap_or_default(),
            lock.pid.to_string(),
            row.tally.unfinished.count.to_string(),
        ],
    }
}

fn title(figure: Figure) -> &'static str {
    match figure {
        Figure::Contended => "contended",
        Figure::Total => "total wait",
        Figure::Longest => "max wait",
        Figure::Shortest => "min wait",
        Figure::Mean => "avg wait",
    }
}

fn width(figure: Figure) -> usize {
    if figure == Figure::Contended { 10 } else { 12 }
}

fn time(nanoseconds: u64) -> String {
    let exact = nanoseconds as f32;
    match UNITS.iter().find(|&&(size, _)| exact >= size) {
        Some((size, unit)) => format!("{:.2} {unit}", exact / size),
        None => format!("{nanoseconds} ns"),
    }
}

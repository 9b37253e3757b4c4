//! `report --tasks` and `--mmaps`: a recording's threads as a tree, and what they mapped.

mod changes;
mod family;

use std::io::{self, Write};

use perf_session::{Error, Session, printable};

use self::changes::{ChangeReader, Mapping};
use self::family::Family;

/// Where a thread's name starts, at the root of the tree.
const NAME_COLUMN: usize = 32;

/// What [`write_tasks`] says of each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TaskDetail {
    /// Its numbers and its last name.
    Names,
    /// Its process's mappings too.
    Mappings,
}

/// Reads the whole recording, and lists its threads as `perf report --tasks` or `--mmaps` does.
pub fn write_tasks(mut session: Session, detail: TaskDetail, out: impl Write) -> Result<(), Error> {
    session.options_mut().side_records = ChangeReader::record_kinds(detail == TaskDetail::Mappings);
    let recording = session.recording().clone();
    let build_ids = recording.metadata.features.build_ids.as_deref().unwrap_or_default();
    let mut family = Family::new();
    session.run(
        || ChangeReader { build_ids },
        |changes| {
            changes.drain(..).for_each(|change| family.apply(change));
            Ok(())
        },
    )?;
    write(&family, out).map_err(Error::Output)
}

fn write(family: &Family, mut out: impl Write) -> io::Result<()> {
    writeln!(out, "# {:>8} {:>8} {:>8}  comm", "pid", "tid", "ppid")?;
    for (depth, task) in family.tree() {
        let indent = " ".repeat(depth);
        write!(out, "  {:8} {:8} {:8} |{indent}", task.pid, task.tid, task.parent.unwrap_or(-1))?;
        match &task.comm {
            Some(comm) => out.write_all(&printable(comm))?,
            None => write!(out, ":{}", task.tid)?,
        }
        writeln!(out)?;
        for mapping in family.mappings_of(task) {
            let Mapping { start, end, permissions, offset, identity, path } = mapping;
            write!(out, "{:NAME_COLUMN$}{indent}", "")?;
            write!(out, "{start:x}-{end:x} {permissions} {offset:08x} {identity} ")?;
            out.write_all(&printable(path))?;
            writeln!(out)?;
        }
    }
    out.flush()
}

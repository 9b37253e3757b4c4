//! `--switch-output` and `--overwrite`: one stream of records into several files.
//!
//! Each file begins with a [`ProcessSnapshot`] of what the records before it have left. A flight
//! recorder holds its latest rounds in memory, and only those that fall out go into the snapshot.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use perf_session::ProcessSnapshot;
use perfdata_format::{Framer, Metadata, RecordBuffer};

use super::flight::RecentRounds;
use super::{ByteSize, Disk, DiskOptions, OutputOptions, SingleFile, Switching};
use crate::Plan;
use crate::stages::{Closing, Records, Signal, Stage, Totals};

/// The step of the time in a file's name.
const NAME_RESOLUTION: Duration = Duration::from_millis(10);

pub(super) struct Series {
    options: OutputOptions,
    disk_options: DiskOptions,
    metadata: Metadata,
    framer: Framer,
    /// The name of the file that is being written.
    path: PathBuf,
    part: Part,
    /// Whether the first file has that name yet.
    is_installed: bool,
    /// The completed files, oldest first.
    completed: VecDeque<PathBuf>,
    /// The lock is never taken: a stage must be `Sync`, and a snapshot is not.
    snapshot: Mutex<ProcessSnapshot>,
    /// Present for a flight recorder.
    recent: Option<RecentRounds>,
}

/// The file that is being written.
struct Part {
    file: SingleFile,
    /// The size of its header and snapshot, which do not count towards a switch.
    preamble: u64,
    started: Instant,
    totals: Totals,
}

impl Series {
    pub(super) fn new(
        disk: Disk,
        path: &Path,
        plan: &Plan,
        metadata: &Metadata,
        disk_options: &DiskOptions,
    ) -> io::Result<Self> {
        let options = plan.options.output.clone();
        let capacity = plan.buffer_pages
            * plan.placed.host.page_size
            * plan.placed.host.online_cpus.iter().len();
        Ok(Self {
            recent: options.overwrite.then(|| RecentRounds::new(capacity)),
            options,
            disk_options: disk_options.clone(),
            framer: Framer::new(metadata),
            part: Part::new(disk, metadata)?,
            is_installed: false,
            metadata: metadata.clone(),
            path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
            completed: VecDeque::new(),
            snapshot: Mutex::new(ProcessSnapshot::new(metadata)),
        })
    }

    fn snapshot(&mut self) -> &mut ProcessSnapshot {
        self.snapshot.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn end_round(&mut self, ending: Signal) -> io::Result<()> {
        let Some(recent) = &mut self.recent else {
            self.snapshot().end_round();
            return self.part.file.signal(ending);
        };
        recent.end_round(ending);
        while let Some(round) = self.recent.as_mut().and_then(RecentRounds::pop_spare) {
            self.snapshot().note(&round.records);
            self.snapshot().end_round();
        }
        Ok(())
    }

    fn is_switch_due(&self) -> bool {
        let has = |size: ByteSize| self.part.file.bytes_written() - self.part.preamble >= size.0;
        let has_lasted = |interval| self.part.started.elapsed() >= interval;
        match self.options.switching.filter(|_| self.is_installed) {
            Some(Switching::Size(size)) => has(size),
            Some(Switching::Interval(interval)) => has_lasted(interval),
            Some(Switching::SizeOrInterval(size, interval)) => has(size) || has_lasted(interval),
            _ => false,
        }
    }

    fn switch(&mut self) -> io::Result<()> {
        self.dump()?;
        let name = self.rename()?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(&self.path)?;
        let next = Part::new(Disk::new(file, &self.disk_options)?, &self.metadata)?;
        mem::replace(&mut self.part, next).close()?;
        announce(&name);
        if self.recent.is_none() {
            self.write_snapshot()?;
            self.part.file.signal(Signal::Flush)?;
            self.part.preamble = self.part.file.bytes_written();
        }
        Ok(())
    }

    fn write_snapshot(&mut self) -> io::Result<()> {
        let mut records = RecordBuffer::new(&self.metadata);
        self.snapshot().write(&mut records)?;
        self.part.file.write_preamble(&records.bytes)
    }

    /// Writes what a flight recorder holds, and forgets it.
    fn dump(&mut self) -> io::Result<()> {
        let Some(rounds) = self.recent.as_mut().map(RecentRounds::take_all) else { return Ok(()) };
        self.write_snapshot()?;
        for round in rounds {
            self.part.write(Records { bytes: &round.records, framer: &self.framer })?;
            self.part.file.signal(round.ending)?;
            self.snapshot().note(&round.records);
            self.snapshot().end_round();
        }
        Ok(())
    }

    /// Adds the local time to the file's name, to a hundredth of a second.
    fn rename(&mut self) -> io::Result<PathBuf> {
        let name = loop {
            let time = jiff::ZonedDateTime::now().strftime("%Y%m%d%H%M%S%2f").to_string();
            match self.path.with_added_extension(time) {
                name if name.exists() => thread::sleep(NAME_RESOLUTION),
                name => break name,
            }
        };
        fs::rename(&self.path, &name)?;
        if let Some(most) = self.options.max_files {
            self.completed.push_back(name.clone());
            if self.completed.len() > most.get() {
                // Its user may have moved it away already.
                self.completed.pop_front().map(fs::remove_file);
            }
        }
        Ok(name)
    }
}

/// perf's words, which scripts wait for.
fn announce(name: &Path) {
    let folder = std::env::current_dir().unwrap_or_default();
    log::info!("[ perf record: Dump {} ]", name.strip_prefix(folder).unwrap_or(name).display());
}

impl Stage for Series {
    fn records(&mut self, records: Records<'_>) -> io::Result<()> {
        if let Some(recent) = &mut self.recent {
            recent.add(records.bytes);
            return Ok(());
        }
        self.snapshot().note(records.bytes);
        self.part.write(records)
    }

    fn signal(&mut self, signal: Signal) -> io::Result<()> {
        match signal {
            Signal::EndOfPreamble | Signal::EndOfRound => self.end_round(signal),
            Signal::Installed => {
                self.is_installed = true;
                Ok(())
            }
            Signal::Flush => {
                self.part.file.signal(signal)?;
                if self.is_switch_due() { self.switch() } else { Ok(()) }
            }
            Signal::Rotate if self.options.can_switch() => self.switch(),
            Signal::Rotate => Ok(()),
        }
    }

    fn finish(mut self: Box<Self>, closing: &mut Closing) -> io::Result<()> {
        self.dump()?;
        self.part.file.conclude(closing)?;
        let name = self.options.stamps_last_file().then(|| self.rename()).transpose()?;
        self.part.close()?;
        name.inspect(|name| announce(name));
        Ok(())
    }
}

impl Part {
    fn new(disk: Disk, metadata: &Metadata) -> io::Result<Self> {
        let file = SingleFile::start(disk, metadata)?;
        let preamble = file.bytes_written();
        Ok(Self { file, preamble, started: Instant::now(), totals: Totals::default() })
    }

    fn write(&mut self, records: Records<'_>) -> io::Result<()> {
        records.iter().for_each(|record| self.totals.count(record));
        self.file.records(records)
    }

    fn close(self) -> io::Result<()> {
        self.file.close(self.totals.times)
    }
}

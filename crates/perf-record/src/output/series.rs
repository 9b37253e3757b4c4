//! `--switch-output` and `--overwrite`: one stream of records into several files.
//!
//! Each file begins with the [`Setting`] that the records before it have left. A flight recorder
//! holds its latest rounds in memory, and only those that fall out go into the setting. The kernel
//! could overwrite its buffers for us, but then the mappings of a process that has ended, and its
//! program, would be gone by the time of the dump.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{io, mem, thread};

use perf_session::Wait;
use perfdata_format::{Framer, Metadata, RecordKind, SampleTimes, Writer};

use super::setting::Setting;
use super::{Disk, Link, OutputOptions, Switching};
use crate::Plan;

/// The step of the time in a file's name.
const NAME_RESOLUTION: Duration = Duration::from_millis(10);

pub(crate) struct Series {
    options: OutputOptions,
    metadata: Metadata,
    framer: Framer,
    link: Link,
    /// The name of the file that is being written.
    path: PathBuf,
    part: Part,
    /// The completed files, oldest first.
    completed: VecDeque<PathBuf>,
    setting: Setting,
    recent: Option<Recent>,
    /// The stream's header ends with its first flush, and is not wanted.
    is_past_header: bool,
}

/// The file that is being written.
struct Part {
    writer: Writer<Disk>,
    queue_length: usize,
    /// The size of its header and setting, which do not count towards a switch.
    preamble: u64,
    started: Instant,
    times: Option<SampleTimes>,
}

/// A flight recorder's memory.
#[derive(Default)]
struct Recent {
    rounds: VecDeque<Vec<u8>>,
    unfinished: Vec<u8>,
    bytes: usize,
    capacity: usize,
}

impl Series {
    pub(super) fn new(
        disk: Disk,
        path: &Path,
        plan: &Plan,
        metadata: Metadata,
        link: &Link,
    ) -> io::Result<Self> {
        let options = plan.options.output.clone();
        let capacity = plan.buffer_pages * plan.host.page_size * plan.host.online_cpus.iter().len();
        Ok(Self {
            recent: options.overwrite.then(|| Recent { capacity, ..Recent::default() }),
            options,
            framer: Framer::new(&metadata),
            part: Part::new(disk, &metadata)?,
            metadata,
            link: link.clone(),
            path: fs::canonicalize(path).unwrap_or_else(|_| path.to_owned()),
            completed: VecDeque::new(),
            setting: Setting::default(),
            is_past_header: false,
        })
    }

    /// Takes whole records.
    pub(super) fn add(&mut self, records: &[u8]) -> io::Result<()> {
        match &mut self.recent {
            _ if !self.is_past_header => {}
            Some(recent) => recent.unfinished.extend_from_slice(records),
            None => {
                self.setting.note(&self.framer, records);
                self.part.write(&self.framer, records)?;
            }
        }
        Ok(())
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        if !mem::replace(&mut self.is_past_header, true) {
            return Ok(());
        }
        self.part.writer.flush()?;
        if let Some(recent) = &mut self.recent {
            recent.end_round(|forgotten| self.setting.note(&self.framer, forgotten));
        }
        let is_due = match self.options.switching {
            Some(Switching::Size(size)) => {
                self.part.writer.bytes_written() - self.part.preamble >= size.0
            }
            Some(Switching::Interval(interval)) => self.part.started.elapsed() >= interval,
            _ => false,
        };
        let is_asked = self.link.wants_switch.swap(false, Ordering::Relaxed);
        let is_due = is_due && self.link.has_begun.load(Ordering::Acquire);
        if is_due || is_asked { self.switch() } else { Ok(()) }
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.dump()?;
        let name = self.options.stamps_last_file().then(|| self.rename()).transpose()?;
        self.part.finish()?;
        name.inspect(|name| announce(name));
        Ok(())
    }

    fn switch(&mut self) -> io::Result<()> {
        self.dump()?;
        let name = self.rename()?;
        let file = File::options().write(true).create_new(true).mode(0o600).open(&self.path)?;
        let next = Part::new(Disk::new(file, self.part.queue_length, &self.link)?, &self.metadata)?;
        mem::replace(&mut self.part, next).finish()?;
        announce(&name);
        if self.recent.is_none() {
            self.setting.write(&self.framer, &mut self.part.writer)?;
            self.part.writer.flush()?;
            self.part.preamble = self.part.writer.bytes_written();
        }
        Ok(())
    }

    /// Writes what a flight recorder holds, and forgets it.
    fn dump(&mut self) -> io::Result<()> {
        let Some(recent) = &mut self.recent else { return Ok(()) };
        self.setting.write(&self.framer, &mut self.part.writer)?;
        recent.bytes = 0;
        for round in recent.rounds.drain(..) {
            self.part.write(&self.framer, &round)?;
            self.setting.note(&self.framer, &round);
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

impl Part {
    fn new(disk: Disk, metadata: &Metadata) -> io::Result<Self> {
        let queue_length = disk.queue_length;
        let writer = Writer::file(disk, metadata.clone())?;
        let preamble = writer.bytes_written();
        Ok(Self { writer, queue_length, preamble, started: Instant::now(), times: None })
    }

    fn write(&mut self, framer: &Framer, records: &[u8]) -> io::Result<()> {
        for record in framer.records(records) {
            if record.kind() == RecordKind::SAMPLE
                && let Some(time) = record.time().filter(|&it| it != Wait::TIME_OF_SUMS)
            {
                SampleTimes::include(&mut self.times, time);
            }
            // The recorder's own records are never compressed.
            match record.kind().is_from_kernel() {
                true => self.writer.write_bytes(record.bytes())?,
                false => self.writer.write_record(&record.parse().map_err(io::Error::other)?)?,
            }
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.writer.features_mut().sample_times = self.times;
        self.writer.finish().map(drop)
    }
}

impl Recent {
    /// Gives up the oldest rounds, as long as those that are left fill the capacity.
    fn end_round(&mut self, mut forget: impl FnMut(&[u8])) {
        if !self.unfinished.is_empty() {
            self.bytes += self.unfinished.len();
            self.rounds.push_back(mem::take(&mut self.unfinished));
        }
        let spare = |bytes: usize, round: &[u8]| bytes - round.len() >= self.capacity;
        while let Some(round) = self.rounds.pop_front_if(|round| spare(self.bytes, round)) {
            self.bytes -= round.len();
            forget(&round);
        }
    }
}

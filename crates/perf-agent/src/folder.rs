//! The agent's data set: its lock, and what is kept for how long.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use nix::time::ClockId;
use perf_session::{Session, Summary};
use perf_tables::{IntervalRun, RollingDataSet};

use crate::error::with_causes;
use crate::merging::{self, Limits};
use crate::metrics::Metrics;
use crate::push::Outbox;
use crate::{Error, Options};

/// Engines pass over a name that begins with an underscore.
const LOCK_FILE: &str = "_agent.lock";
/// About what the folders themselves take.
const OVERHEAD: u64 = 40 << 10;
/// One part in so many of the size is kept free, for the next interval and for merging.
const HEADROOM: u64 = 10;

pub(crate) struct Folder<'f> {
    options: &'f Options,
    data_set: RollingDataSet,
    /// Oldest first.
    kept: Vec<Kept>,
    /// Whether a write has failed, and may have left files that `kept` does not tell of.
    is_untidy: bool,
    _lock: File,
}

pub(crate) struct Kept {
    pub(crate) run: IntervalRun,
    /// When it ended, in seconds since the boot. So a time of day that jumps removes nothing.
    ended: f64,
    /// Whether a merge has failed on its files.
    pub(crate) is_damaged: bool,
}

impl<'f> Folder<'f> {
    pub(crate) fn open(options: &'f Options) -> Result<Self, Error> {
        let data_set = RollingDataSet::open_or_create(&options.folder)?;
        let _lock = lock(&options.folder)?;
        let kept = data_set.recover()?.into_iter().map(Kept::found).collect();
        Ok(Self { options, data_set, kept, is_untidy: false, _lock })
    }

    pub(crate) fn add(&mut self, session: Session) -> Result<Option<Summary>, perf_tables::Error> {
        let mut options = perf_tables::Options::default();
        (options.labels, options.no_inline) = (self.options.labels.clone(), !self.options.inline);
        let added = self.data_set.add(session, &options);
        let (run, summary) = added.inspect_err(|_| self.is_untidy = true)?;
        if let Some(run) = run {
            self.kept.push(Kept { run, ended: seconds_since_boot(), is_damaged: false });
            self.tidy();
        }
        Ok(summary)
    }

    /// Removes what is too old, and then the oldest until there is room. That waits for readers, as
    /// long as the size allows.
    pub(crate) fn make_room(&mut self, outbox: &Outbox, metrics: &Metrics) {
        let no_readers = self.data_set.exclude_readers();
        let is_old =
            |kept: &Kept| seconds_since_boot() - kept.ended > self.options.keep.as_secs_f64();
        while no_readers.is_some() && self.kept.first().is_some_and(is_old) {
            self.remove_oldest();
        }
        let room = self.options.max_size - OVERHEAD;
        let room = if no_readers.is_some() { room - room / HEADROOM } else { room };
        let mut bytes = self.bytes();
        while bytes + outbox.bytes() > room {
            if outbox.bytes() > bytes && outbox.drop_oldest() {
                continue;
            }
            let Some(removed) = self.remove_oldest() else { break };
            bytes -= removed.bytes;
            metrics.count_removed_early(removed.intervals());
        }
        metrics.folder_bytes.set(bytes);
    }

    /// Makes at most one merge, so that the next interval does not wait for many.
    pub(crate) fn merge(&mut self, metrics: &Metrics) {
        let limits = Limits::new(self.options.keep, (self.options.max_size - OVERHEAD) / HEADROOM);
        let Some(group) = merging::due(&self.kept, limits).filter(|_| !self.is_untidy) else {
            return;
        };
        let Some(no_readers) = self.data_set.exclude_readers() else { return };
        let runs = Vec::from_iter(self.kept[group.clone()].iter().map(|kept| &kept.run));
        match self.data_set.merge(&runs, &no_readers) {
            Ok(run) => {
                let ended = self.kept[group.end - 1].ended;
                self.kept.splice(group, [Kept { run, ended, is_damaged: false }]);
                metrics.folder_bytes.set(self.bytes());
            }
            Err(error) => {
                log::warn!("some files stay unmerged: {}", with_causes(&error));
                if matches!(error, perf_tables::Error::Write { .. }) {
                    self.is_untidy = true;
                } else {
                    self.kept[group].iter_mut().for_each(|kept| kept.is_damaged = true);
                }
            }
        }
    }

    fn bytes(&self) -> u64 {
        self.kept.iter().map(|kept| kept.run.bytes).sum()
    }

    fn remove_oldest(&mut self) -> Option<IntervalRun> {
        let run = (!self.kept.is_empty()).then(|| self.kept.remove(0).run)?;
        if let Err(error) = self.data_set.remove(&run) {
            log::warn!("old samples stay: {}", with_causes(&error));
            self.is_untidy = true;
        }
        Some(run)
    }

    /// Lists the folder again, if that is needed.
    fn tidy(&mut self) {
        let no_readers = self.is_untidy.then(|| self.data_set.exclude_readers()).flatten();
        let Some(Ok(runs)) = no_readers.as_ref().map(|_| self.data_set.recover()) else { return };
        let ends = std::collections::HashMap::<_, _>::from_iter(
            self.kept.iter().map(|kept| (kept.run.end(), kept.ended)),
        );
        self.kept = runs.into_iter().map(Kept::found).collect();
        for kept in &mut self.kept {
            kept.ended = ends.get(&kept.run.end()).copied().unwrap_or(kept.ended);
        }
        self.kept.sort_by(|one, other| one.ended.total_cmp(&other.ended));
        self.is_untidy = false;
    }
}

impl Kept {
    /// Only the time of day tells the age of an earlier agent's run.
    fn found(run: IntervalRun) -> Self {
        let age = run.end().elapsed().unwrap_or_default();
        Self { run, ended: seconds_since_boot() - age.as_secs_f64(), is_damaged: false }
    }
}

fn seconds_since_boot() -> f64 {
    ClockId::CLOCK_BOOTTIME.now().map_or(0.0, |time| Duration::from(time).as_secs_f64())
}

/// The kernel releases the lock however the agent ends.
fn lock(folder: &Path) -> Result<File, Error> {
    let path = folder.join(LOCK_FILE);
    let failed = |source| Error::File { path: path.clone(), source };
    let mut open = File::options();
    let mut file =
        open.write(true).create(true).truncate(false).mode(0o600).open(&path).map_err(failed)?;
    match file.try_lock() {
        Ok(()) => {}
        Err(TryLockError::Error(source)) => return Err(failed(source)),
        Err(TryLockError::WouldBlock) => {
            let process = fs::read_to_string(&path).ok().and_then(|text| text.trim().parse().ok());
            return Err(Error::FolderTaken { folder: folder.to_owned(), process });
        }
    }
    // The number is only for that message, so a full disk need not stop us here.
    file.set_len(0).and_then(|()| writeln!(file, "{}", std::process::id())).ok();
    Ok(file)
}

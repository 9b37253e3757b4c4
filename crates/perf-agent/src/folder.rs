//! The agent's data set, and what is kept in it for how long.

use std::time::Duration;

use perf_session::{Session, Summary};
use perf_tables::{IntervalRun, RollingDataSet};

use crate::clock::Moment;
use crate::error::with_causes;
use crate::lock::FolderLock;
use crate::merging::{self, Limits};
use crate::metrics::Metrics;
use crate::push::Outbox;
use crate::{Error, Options};

/// About what the folders themselves take.
const OVERHEAD: u64 = 40 << 10;
/// One part in so many of the size is kept free, for the next interval and for merging.
const HEADROOM: u64 = 10;
/// A disk with no room for a merge will have none in the next interval either.
const PAUSE_AFTER_FAILED_MERGE: Duration = Duration::from_secs(600);

pub(crate) struct Folder<'f> {
    options: &'f Options,
    data_set: RollingDataSet,
    /// Only this host's runs are merged and removed.
    host: String,
    /// Oldest first.
    kept: Vec<Kept>,
    /// Whether a write has failed, and may have left files that `kept` does not tell of.
    is_untidy: bool,
    failed_merge: Option<Moment>,
    lock: FolderLock,
}

pub(crate) struct Kept {
    pub(crate) run: IntervalRun,
    ended: Moment,
    /// Whether a merge has failed on its files.
    pub(crate) is_damaged: bool,
}

impl<'f> Folder<'f> {
    pub(crate) fn open(options: &'f Options) -> Result<Self, Error> {
        let data_set = RollingDataSet::open_or_create(&options.folder)?;
        let lock = FolderLock::take(&options.folder)?;
        let host = options.labels.get("host").cloned().unwrap_or_else(name_of_this_machine);
        let kept = data_set.recover(&host)?.into_iter().map(Kept::found).collect();
        Ok(Self { options, data_set, host, kept, is_untidy: false, failed_merge: None, lock })
    }

    /// Begins anew if somebody has removed or replaced the folder. Another agent may be there by now.
    pub(crate) fn reopen_if_lost(&mut self) -> Result<(), Error> {
        if self.lock.is_lost() {
            *self = Self::open(self.options)?;
            log::warn!("{} was removed or replaced", self.options.folder.display());
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, session: Session) -> Result<Option<Summary>, perf_tables::Error> {
        let mut options = perf_tables::Options::default();
        (options.labels, options.no_inline) = (self.options.labels.clone(), !self.options.inline);
        let added = self.data_set.add(session, &options);
        let (run, summary) = added.inspect_err(|_| self.is_untidy = true)?;
        if let Some(run) = run {
            self.kept.push(Kept { run, ended: Moment::now(), is_damaged: false });
            self.tidy();
        }
        Ok(summary)
    }

    /// Removes what is too old, and then the oldest until there is room. That waits for readers, as
    /// long as the size allows.
    pub(crate) fn make_room(&mut self, outbox: &Outbox, metrics: &Metrics) {
        let no_readers = self.data_set.exclude_readers();
        outbox.drop_older_than(self.options.keep);
        let is_old = |kept: &Kept| kept.ended.is_older_than(self.options.keep);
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
        if self.failed_merge.is_some_and(|time| !time.is_older_than(PAUSE_AFTER_FAILED_MERGE)) {
            return;
        }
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
                    (self.is_untidy, self.failed_merge) = (true, Some(Moment::now()));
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
        let Some(Ok(runs)) = no_readers.as_ref().map(|_| self.data_set.recover(&self.host)) else {
            return;
        };
        let ends = std::collections::HashMap::<_, _>::from_iter(
            self.kept.iter().map(|kept| (kept.run.end(), kept.ended)),
        );
        self.kept = runs.into_iter().map(Kept::found).collect();
        for kept in &mut self.kept {
            kept.ended = ends.get(&kept.run.end()).copied().unwrap_or(kept.ended);
        }
        self.kept.sort_by(|one, other| one.ended.order(other.ended));
        self.is_untidy = false;
    }
}

impl Kept {
    fn found(run: IntervalRun) -> Self {
        Self { ended: Moment::at(run.end()), run, is_damaged: false }
    }
}

fn name_of_this_machine() -> String {
    let names = nix::sys::utsname::uname();
    names.map(|names| names.nodename().to_string_lossy().into_owned()).unwrap_or_default()
}

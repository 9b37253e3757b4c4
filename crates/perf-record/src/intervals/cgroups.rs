//! The names of the cgroups that samples are taken in.

use std::io;
use std::os::unix::ffi::OsStringExt;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use perfdata_format::{Cgroup, Record, RecordBuffer};

/// A name that has not been needed for so long is forgotten. If its cgroup is still there, it can be
/// listed again.
const LIFETIME: Duration = Duration::from_secs(120);
const PAUSE_BETWEEN_LISTINGS: Duration = Duration::from_millis(500);

/// The kernel tells of a new cgroup only if a recorded thread makes it, so others are looked up.
#[derive(Default)]
pub(super) struct CgroupNames {
    /// By ID, each with the time when it was last heard of. One that was not found has no name.
    known: HashMap<u64, (Option<Vec<u8>>, Instant)>,
    /// Those of this interval's samples.
    sampled: HashSet<u64>,
    lacks_some: bool,
    last_listing: Option<Instant>,
}

impl CgroupNames {
    pub(super) fn add(&mut self, cgroup: &Cgroup<'_>) {
        self.known.insert(cgroup.id, (Some(cgroup.path.to_vec()), Instant::now()));
    }

    pub(super) fn note_sample(&mut self, id: u64) {
        if id != 0 && self.sampled.insert(id) {
            self.lacks_some |= !self.known.contains_key(&id);
        }
    }

    /// Looks for the names that samples lack, before their cgroups are removed.
    pub(super) fn end_round(&mut self) {
        if self.last_listing.is_none_or(|time| time.elapsed() >= PAUSE_BETWEEN_LISTINGS) {
            self.find_lacking();
        }
    }

    /// Writes the names that this interval needs, and begins the next.
    pub(super) fn end_interval(&mut self, out: &mut RecordBuffer) -> io::Result<()> {
        self.find_lacking();
        let now = Instant::now();
        for id in self.sampled.drain() {
            let Some((name, last_needed)) = self.known.get_mut(&id) else { continue };
            *last_needed = now;
            if let Some(path) = name {
                out.write_record(&Record::Cgroup(Cgroup { id, path }))?;
            }
        }
        self.known.retain(|_, (_, last_needed)| now - *last_needed < LIFETIME);
        Ok(())
    }

    fn find_lacking(&mut self) {
        if !std::mem::take(&mut self.lacks_some) {
            return;
        }
        let now = *self.last_listing.insert(Instant::now());
        for (id, path) in perf_events::Cgroup::list().unwrap_or_default() {
            self.known.insert(id, (Some(path.into_os_string().into_vec()), now));
        }
        for &id in &self.sampled {
            self.known.entry(id).or_insert((None, now));
        }
    }
}

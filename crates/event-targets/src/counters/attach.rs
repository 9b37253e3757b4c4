//! Attaches to running threads while they start others, so that each has every event exactly once.
//!
//! Events are opened one at a time, and a new thread inherits those that its creator has by then:
//! all, some or none. Usually none starts meanwhile. If one does, the events are opened again
//! under the eye of a [`Witness`], which tells what each newcomer has inherited.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

use perf_events::Counter;
use perfdata_format::AttrFlags;

use super::opening::{Opened, Opener};
use super::witness::{Inheritance, Witness};
use crate::{Error, Placement, Target, procfs, uprobes};

/// A thread that starts others faster than its events can be opened is given up on after so many.
const MOST_ROUNDS: usize = 100;
/// A thread that has run for this long has finished any `clone` that it was in.
const LONGEST_CLONE: Duration = Duration::from_millis(1);
/// How long to wait for threads that get no time on a CPU.
const PATIENCE: Duration = Duration::from_millis(500);
const LOOK_INTERVAL: Duration = Duration::from_micros(500);

/// The processes that the targets belong to.
pub(super) struct Family {
    /// A thread of each.
    members: Vec<u32>,
    /// Whether all their threads are targets, or only `members`.
    wants_all_threads: bool,
    /// The threads and children that were there before any event was opened.
    elders: BTreeSet<u32>,
}

impl Family {
    /// There is none unless the targets are running, and pass their events on.
    pub(super) fn before_attaching(placement: &Placement) -> Option<Self> {
        let (members, wants_all_threads) = match &placement.options.target {
            Target::Processes(pids) => (pids.clone(), true),
            Target::Threads(tids) => (tids.clone(), false),
            Target::Workload | Target::System => return None,
        };
        placement.events().find(|event| event.attr.flags.contains(AttrFlags::INHERIT))?;
        let mut family = Self { members, wants_all_threads, elders: BTreeSet::new() };
        family.elders = family.threads_and_children();
        Some(family)
    }

    /// Whether any thread or child has started while events were opened on `attached`.
    pub(super) fn has_grown(&self, attached: &[u32]) -> bool {
        wait_for_clones(attached.iter().copied(), || {});
        !self.threads_and_children().is_subset(&self.elders)
    }

    /// Replaces the counters that follow threads. Closing one takes it from all its heirs too.
    pub(super) fn attach_again(
        &self,
        opener: &Opener<'_>,
        counters: Vec<Opened>,
        uprobe_holds: &mut Vec<Counter>,
    ) -> Result<Vec<Opened>, Error> {
        let mut witness = match Witness::new(opener.placement) {
            Ok(witness) => witness,
            Err(cause) => {
                log::warn!("threads that started while we attached may be missed: {cause}");
                return Ok(counters);
            }
        };
        let mut by_thread = BTreeMap::<Option<u32>, Vec<Opened>>::new();
        for opened in counters {
            by_thread.entry(opened.thread).or_default().push(opened);
        }

        let mut due = self.targets();
        // A thread that has ended still lends its events to its heirs.
        let mut ended: Vec<u32> =
            by_thread.keys().flatten().copied().filter(|tid| !due.contains(tid)).collect();
        for _ in 0..MOST_ROUNDS {
            uprobe_holds
                .extend(uprobes::hold(opener.placement, &Vec::from_iter(due.iter().copied())));
            for &tid in &due {
                // The old ones go last, as the kernel is slow to let go of a tracepoint's last event.
                let counters = witness.watch(tid, || opener.thread(tid))?;
                by_thread.insert(Some(tid), counters);
            }
            for tid in ended.drain(..) {
                by_thread.remove(&Some(tid));
            }
            wait_for_clones(due.iter().copied(), || witness.listen());
            due = self.still_due(&mut witness, |tid| by_thread.contains_key(&Some(tid)));
            if due.is_empty() {
                break;
            }
        }
        if !due.is_empty() || witness.has_missed_something() {
            log::warn!(
                "the target started threads too fast for us to tell which of them are followed, so \
                 some may be missed or counted twice; start it under perf-cli instead"
            );
        }
        Ok(by_thread.into_values().flatten().collect())
    }

    /// The targets that have no events, and the threads that passed on only some of theirs.
    fn still_due(&self, witness: &mut Witness, is_attached: impl Fn(u32) -> bool) -> BTreeSet<u32> {
        let mut newcomers = self.threads_and_children();
        newcomers.retain(|&tid| !is_attached(tid) && !self.elders.contains(&tid));
        witness.wait_until_each_has_run(newcomers.iter().copied());
        let due = |tid| match witness.inheritance(tid) {
            Inheritance::All => None,
            Inheritance::Part { from } => Some(from),
            Inheritance::Nothing => self.is_target(tid).then_some(tid),
        };
        newcomers.into_iter().filter_map(due).collect()
    }

    fn targets(&self) -> BTreeSet<u32> {
        if self.wants_all_threads { self.threads() } else { self.members.iter().copied().collect() }
    }

    fn is_target(&self, tid: u32) -> bool {
        self.wants_all_threads && self.members.iter().any(|&pid| procfs::has_thread(pid, tid))
    }

    fn threads(&self) -> BTreeSet<u32> {
        self.members.iter().flat_map(|&id| procfs::threads(id)).collect()
    }

    fn threads_and_children(&self) -> BTreeSet<u32> {
        let with_children = |tid| procfs::children(tid).into_iter().chain([tid]);
        self.threads().into_iter().flat_map(with_children).collect()
    }
}

/// A new thread inherits its events some time before /proc lists it. So this waits until each of
/// `threads` has been seen asleep, or has run for longer than a `clone` takes.
fn wait_for_clones(threads: impl Iterator<Item = u32>, meanwhile: impl FnMut()) {
    let mut first_run_times = BTreeMap::new();
    let is_past_clone = |tid| {
        if !matches!(procfs::state(tid), Some('R' | 'D')) {
            return true;
        }
        let Some(run_time) = procfs::run_time(tid) else { return true };
        run_time.saturating_sub(*first_run_times.entry(tid).or_insert(run_time)) > LONGEST_CLONE
    };
    wait_for_each(threads, is_past_clone, meanwhile);
}

/// Says whether all of `threads` were ready in time.
pub(super) fn wait_for_each(
    threads: impl Iterator<Item = u32>,
    mut is_ready: impl FnMut(u32) -> bool,
    mut meanwhile: impl FnMut(),
) -> bool {
    let mut waiting: Vec<u32> = threads.collect();
    let started = Instant::now();
    loop {
        waiting.retain(|&tid| !is_ready(tid));
        meanwhile();
        if waiting.is_empty() || started.elapsed() > PATIENCE {
            return waiting.is_empty();
        }
        thread::sleep(LOOK_INTERVAL);
    }
}

//! The sums for each of the programs' locks, and the rows that they become.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::classify::{Class, Identity};
use super::history::History;
use super::memory::{FutexKey, Process, Space};
use super::names::{LockNames, Whereabouts};
use super::wait_type::{Verdict, WaitType};
use crate::lock::contention::{Row, Subject};
use crate::lock::tally::{Tally, Waits};
use crate::lock::waiter::Waiter;
use crate::lock::{ContentionOptions, Grouping};

/// The waits of a type that is not contention, or may not be.
#[derive(Debug)]
pub(in crate::lock) struct LeftOut {
    pub(in crate::lock) wait_type: &'static str,
    pub(in crate::lock) is_idle: bool,
    pub(in crate::lock) waits: Waits,
}

/// Where a wait is added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Account {
    Kept {
        lock: usize,
        tally: usize,
    },
    LeftOut(WaitType),
    /// A filter has turned it down.
    Unwanted,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum LockKey {
    At(FutexKey),
    Caller(Space, Arc<str>),
}

struct Lock {
    key: LockKey,
    wait_type: WaitType,
    whereabouts: Whereabouts,
    history: History,
}

pub(super) struct Locks<'o> {
    options: &'o ContentionOptions,
    /// The types to show.
    types: Vec<WaitType>,
    lock_positions: HashMap<(LockKey, WaitType), usize>,
    locks: Vec<Lock>,
    /// By lock and, if the rows are threads, by thread.
    tally_positions: HashMap<(usize, Option<Waiter>), usize>,
    tallies: Vec<Tally>,
    left_out: BTreeMap<WaitType, Waits>,
}

impl<'o> Locks<'o> {
    pub(super) fn new(options: &'o ContentionOptions, chosen_types: &[&str]) -> Self {
        let is_shown = |wait_type: &WaitType| match chosen_types {
            [] => wait_type.verdict() == Verdict::Contention,
            chosen => chosen.contains(&wait_type.name()),
        };
        Self {
            options,
            types: WaitType::ALL.into_iter().filter(is_shown).collect(),
            lock_positions: HashMap::default(),
            locks: Vec::new(),
            tally_positions: HashMap::default(),
            tallies: Vec::new(),
            left_out: BTreeMap::new(),
        }
    }

    /// The account for a wait on `futex`.
    pub(super) fn account(
        &mut self,
        class: Class,
        futex: &FutexKey,
        thread: &Waiter,
        process: &Process,
    ) -> Account {
        let Class { wait_type, identity, .. } = class;
        // An unknown futex may yet turn out to be a lock.
        if !self.types.contains(&wait_type) && wait_type != WaitType::Unknown {
            return Account::LeftOut(wait_type);
        }
        let is_shared = matches!(futex.space, Space::Shared { .. });
        let key = match &identity {
            Identity::Address(address) => LockKey::At(process.key(*address, !is_shared)),
            Identity::Caller(function) => {
                LockKey::Caller(futex.space.clone(), Arc::clone(function))
            }
        };
        let lock = *self.lock_positions.entry((key, wait_type)).or_insert_with_key(|(key, _)| {
            let whereabouts = Whereabouts::new(identity, is_shared, thread.pid, process);
            self.locks.push(Lock {
                key: key.clone(),
                wait_type,
                whereabouts,
                history: History::default(),
            });
            self.locks.len() - 1
        });
        let thread = (self.options.grouping == Grouping::Thread).then(|| thread.clone());
        let tally = *self.tally_positions.entry((lock, thread)).or_insert_with(|| {
            self.tallies.push(Tally::default());
            self.tallies.len() - 1
        });
        Account::Kept { lock, tally }
    }

    pub(super) fn tally(&mut self, position: usize) -> &mut Tally {
        &mut self.tallies[position]
    }

    pub(super) fn history(&mut self, lock: usize) -> &mut History {
        &mut self.locks[lock].history
    }

    pub(super) fn left_out(&mut self, wait_type: WaitType) -> &mut Waits {
        self.left_out.entry(wait_type).or_default()
    }

    pub(super) fn finish(mut self, names: &LockNames) -> (Vec<Row>, Vec<LeftOut>) {
        let mut positions = Vec::from_iter(std::mem::take(&mut self.tally_positions));
        positions.sort_by_key(|&(_, position)| position);
        let tallies = std::mem::take(&mut self.tallies);
        let mut by_thread = HashMap::<Waiter, Tally>::default();
        // History may have given two locks at one place the same type.
        let mut by_lock = HashMap::<(LockKey, WaitType), Row>::default();
        for (((lock, thread), _), tally) in positions.into_iter().zip(tallies) {
            let wait_type = self.locks[lock].final_type();
            if !self.types.contains(&wait_type) {
                self.left_out(wait_type).merge(tally.all());
                continue;
            }
            let key = (self.locks[lock].key.clone(), wait_type);
            let lock = names.name(&self.locks[lock].whereabouts, wait_type);
            let name = lock.variable.as_deref().or(lock.caller.as_deref());
            if tally.all().count == 0 || !self.options.keeps_lock(lock.address, name) {
                continue;
            }
            match thread {
                Some(thread) => by_thread.entry(thread).or_default().merge(tally),
                None => {
                    let empty = Row { subject: Subject::UserLock(lock), tally: Tally::default() };
                    by_lock.entry(key).or_insert(empty).tally.merge(tally);
                }
            }
        }
        let thread_row = |(thread, tally)| Row { subject: Subject::of_thread(&thread), tally };
        let rows = by_lock.into_values().chain(by_thread.into_iter().map(thread_row)).collect();

        let left_out = self.left_out.into_iter().filter_map(|(wait_type, waits)| {
            let (verdict, wait_type) = (wait_type.verdict(), wait_type.name());
            let is_told_of = verdict != Verdict::Contention && waits.count > 0;
            is_told_of.then_some(LeftOut { wait_type, is_idle: verdict == Verdict::Idle, waits })
        });
        (rows, left_out.collect())
    }
}

impl Lock {
    fn final_type(&self) -> WaitType {
        if self.wait_type == WaitType::Unknown { self.history.wait_type() } else { self.wait_type }
    }
}

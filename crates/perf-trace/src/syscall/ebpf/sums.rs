//! Runs `sums.c`, and takes its sums out of the kernel.

use std::collections::BTreeMap;

use bpf_loader::{Attached, Global, LoadOptions, Object, Plain, Table, plain};
use event_targets::sampling::scope_of;
use perf_events::Workload;
use perf_record::{NestedNamespace, Options, Target};
use perf_session::Architecture;

use super::{KernelTypes, set_common, width_of_row};
use crate::sleepers::{self, Sleeper};
use crate::syscall::abi::{Abis, Width};
use crate::syscall::details::until_nul;
use crate::syscall::errno::ErrorNumber;
use crate::syscall::summary::{Durations, Summary, ThreadSums};
use crate::syscall::{Error, Trace, call};

#[cfg(target_endian = "little")]
const OBJECT: &[u8] = include_bytes!("sums.el.o");
#[cfg(target_endian = "big")]
const OBJECT: &[u8] = include_bytes!("sums.eb.o");

/// The names that architectures have for a call's number among its saved registers.
const NUMBER_MEMBERS: [&str; 3] = ["pt_regs.orig_ax", "pt_regs.syscallno", "pt_regs.a7"];
/// Room is made once so many threads have ended. The map has room for the sums of some thousands.
const ENDED_BATCH: u64 = 128;

// As in the program.
const KEPT_BITS: u32 = 5;
const SQUARED_BITS: u32 = 16;
const UNTIMED: u64 = u64::MAX;
const IN_CALL: u64 = 1;
const NOT_FOLLOWED: u64 = 4;

plain! {
    #[derive(Clone, Copy, Debug)]
    struct Thread {
        serial: u64,
        entry_time: u64,
        tid: u32,
        pid: u32,
        comm: [u8; 16],
        number: i32,
        first_row_of_call: u16,
        first_row: u16,
        state: u64,
    }

    #[derive(Clone, Copy, Debug)]
    struct Kind {
        serial: u64,
        floor: u64,
        number: i32,
        first_row: u16,
        error: u16,
    }

    #[derive(Clone, Copy, Debug)]
    struct Sum {
        count: u64,
        total: u64,
        least: u64,
        greatest: u64,
        squares: u64,
    }
}

/// System calls that the kernel is adding up. Dropping it removes the programs that do so.
#[derive(Debug)]
pub struct KernelSums {
    programs: Attached,
    tables: Tables,
    /// The threads that were in a chosen call at the start, which was at this time.
    sleepers: (Vec<Sleeper>, u64),
}

#[derive(Debug)]
struct Tables {
    threads: Table<u64, Thread>,
    ended: Table<u64, Thread>,
    sums: Table<Kind, Sum>,
    ended_threads: Global<u64>,
    lost_calls: Global<u64>,
    abis: Abis,
    /// By serial, the threads that have been taken out.
    taken: BTreeMap<u64, ThreadSums>,
    hidden_processes: Vec<u32>,
}

impl KernelSums {
    /// Starts on the calls that `trace` chooses, for the target of `options`. A workload counts from
    /// its `exec`. Go on with [`follow`](Self::follow), or with [`Trace::follow`] for lines too.
    pub fn start(
        trace: &Trace,
        options: &Options,
        workload: Option<&Workload>,
    ) -> Result<Self, Error> {
        let abis = Abis::of(Architecture::of_this_program());
        trace.calls.check(abis.get(Width::Native), Architecture::of_this_program())?;
        let mut object = Object::from_bytes("syscall_sums", OBJECT)?;
        KernelTypes::with(|types| {
            let number = NUMBER_MEMBERS.into_iter().find_map(|member| types.offset(member));
            object.set_global("number_position", number.map_or(0, |offset| offset + 1))?;
            set_common(&mut object, &trace.calls, &abis, types)
        })?;
        let traces_unknown = trace.calls.has(None, abis.get(Width::Native));
        object.set_global("traces_unknown", u32::from(traces_unknown))?;
        let inherits = options.inherit.unwrap_or(!matches!(options.target, Target::Threads(_)));
        object.set_global("follows_children", u32::from(inherits))?;
        let mut loading = LoadOptions::default();
        NestedNamespace::of("self").inspect(|namespace| namespace.tell(&mut loading));

        let scope = scope_of(&(&options.target).into(), workload);
        let programs = object.load(&loading)?.attach(scope)?;
        let (mut asleep, abi) = (Sleeper::all_of(&options.target), abis.get(Width::Native));
        asleep.retain(|sleeper| {
            !sleeper.is_32_bit() && trace.calls.has(abi.name_of(sleeper.number), abi)
        });
        let tables = Tables {
            threads: table(&programs, "threads")?,
            ended: table(&programs, "ended")?,
            sums: table(&programs, "sums")?,
            ended_threads: programs.loaded().global("ended_threads")?,
            lost_calls: programs.loaded().global("lost_calls")?,
            abis,
            taken: BTreeMap::new(),
            hidden_processes: trace.hidden_processes.clone(),
        };
        Ok(Self { programs, tables, sleepers: (asleep, sleepers::now()) })
    }

    /// Takes the sums of the threads that have ended out of the kernel, so that its map does not fill.
    pub(in crate::syscall) fn make_room(&mut self) -> Result<(), Error> {
        let tables = &mut self.tables;
        if tables.ended_threads.get()? < tables.taken.len() as u64 + ENDED_BATCH {
            return Ok(());
        }
        let ended = tables.ended.drain()?;
        for kind in tables.take(ended.into_iter().map(|(_, thread)| thread), None)? {
            tables.sums.remove(&kind)?;
        }
        Ok(())
    }

    /// Stops, and gives all the sums.
    pub(in crate::syscall) fn finish(self) -> Result<Summary, Error> {
        let Self { programs, mut tables, sleepers: (asleep, since) } = self;
        programs.loaded().global("is_stopped")?.set(&1_u32)?;
        let (lost, now) = (tables.lost_calls.get()?, sleepers::now());
        let running = tables.threads.entries()?.into_iter().map(|(_, thread)| thread);
        let ended = tables.ended.entries()?.into_iter().map(|(_, thread)| thread);
        let by_serial = running.chain(ended).map(|thread| (thread.serial, thread));
        tables.take(BTreeMap::from_iter(by_serial).into_values(), Some(now))?;

        let mut threads = Vec::from_iter(tables.taken.into_values());
        // The programs know only the threads that have moved.
        for Sleeper { pid, tid, comm, number, .. } in asleep {
            if threads.iter().all(|thread| thread.tid != tid) {
                let mut sums = ThreadSums::new(pid, tid, &comm);
                let name = tables.abis.get(Width::Native).name_of(number);
                sums.add_unfinished(call::label(name, number), Some(now.saturating_sub(since)));
                threads.push(sums);
            }
        }
        threads.retain(|thread| !tables.hidden_processes.contains(&thread.pid.cast_unsigned()));
        Ok(Summary { threads, lost_calls: Some(lost), lost_records: 0 })
    }
}

impl Tables {
    /// Copies the sums of these threads, and gives their keys.
    fn take(
        &mut self,
        threads: impl Iterator<Item = Thread>,
        now: Option<u64>,
    ) -> Result<Vec<Kind>, Error> {
        let followed = threads.filter(|thread| thread.state != NOT_FOLLOWED);
        let sums_of = |thread: Thread| (thread.serial, self.without_calls(&thread, now));
        let (mut taken, mut keys) = (BTreeMap::from_iter(followed.map(sums_of)), Vec::new());
        for (kind, sum) in self.sums.entries()? {
            let Some(thread) = taken.get_mut(&kind.serial) else { continue };
            let name = self.name_of(kind.first_row, kind.number);
            let error = (kind.error != 0).then_some(ErrorNumber(kind.error));
            let durations = (kind.floor != UNTIMED).then(|| durations(kind.floor, &sum));
            thread.sums_of(name, kind.number.into()).add(sum.count, error, durations);
            keys.push(kind);
        }
        self.taken.append(&mut taken);
        Ok(keys)
    }

    fn without_calls(&self, thread: &Thread, now: Option<u64>) -> ThreadSums {
        let (pid, tid) = (thread.pid.cast_signed(), thread.tid.cast_signed());
        let mut sums = ThreadSums::new(pid, tid, until_nul(&thread.comm));
        if thread.state == IN_CALL {
            let name = self.name_of(thread.first_row_of_call, thread.number);
            let so_far = now.map(|now| now.saturating_sub(thread.entry_time));
            if call::ends_its_thread(name) {
                sums.add_last_call();
            } else {
                sums.add_unfinished(call::label(name, thread.number.into()), so_far);
            }
        }
        sums
    }

    fn name_of(&self, first_row: u16, number: i32) -> Option<&'static str> {
        self.abis.get(width_of_row(first_row.into())).name_of(number.into())
    }
}

fn table<K: Plain, V: Plain>(programs: &Attached, name: &str) -> Result<Table<K, V>, Error> {
    Ok(programs.map(name).expect("the built-in object has its maps").typed()?)
}

fn durations(floor: u64, sum: &Sum) -> Durations {
    let dropped_bits = (u64::BITS - floor.leading_zeros()).saturating_sub(KEPT_BITS);
    let scale = f64::from(dropped_bits.saturating_sub(SQUARED_BITS)).exp2();
    let (floor, count) = (floor as f64, sum.count as f64);
    let above = sum.total as f64 - count * floor;
    // Each duration is the floor and what is above it, and this is the square of that sum.
    let squares = count * floor * floor + 2.0 * floor * above + sum.squares as f64 * scale * scale;
    Durations { total: sum.total, least: sum.least, greatest: sum.greatest, squares }
}

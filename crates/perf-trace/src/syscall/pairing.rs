//! Pairs the entries of system calls with their exits, thread by thread.

use std::fs;
use std::sync::Arc;

use event_spec::system_calls;
use foldhash::{HashMap, HashSet};
use perf_session::Stack;

use super::abi::{Abis, Width};
use super::call::{self, Call, CallEnd, Caller, Entry, FORGOTTEN_NUMBER};
use super::details::Details;
use crate::sleepers::Sleeper;

/// A hit of `raw_syscalls:sys_enter` or `sys_exit`.
pub(super) struct Hit {
    pub(super) caller: Caller,
    pub(super) time: u64,
    pub(super) number: i64,
    pub(super) stack: Option<Arc<Stack>>,
}

/// Calls come out in the order in which they end.
pub(super) struct Pairing {
    abis: Arc<Abis>,
    /// Whether the samples have the clock of [`Details::entry_time`].
    can_check_entries: bool,
    /// By thread.
    open: HashMap<i32, Call>,
    /// By thread, the message whose sample comes next.
    details: HashMap<i32, Details>,
    narrow_processes: HashSet<i32>,
    pub(super) ended: Vec<Call>,
}

impl Pairing {
    pub(super) fn new(abis: Arc<Abis>, can_check_entries: bool) -> Self {
        Self {
            abis,
            can_check_entries,
            open: HashMap::default(),
            details: HashMap::default(),
            narrow_processes: HashSet::default(),
            ended: Vec::new(),
        }
    }

    pub(super) fn set_width(&mut self, pid: i32, width: Width) {
        match width {
            Width::Native => self.narrow_processes.remove(&pid),
            Width::Narrow => self.narrow_processes.insert(pid),
        };
    }

    pub(super) fn width_of(&self, pid: i32) -> Width {
        if self.narrow_processes.contains(&pid) { Width::Narrow } else { Width::Native }
    }

    pub(super) fn add_details(&mut self, tid: i32, details: Details) {
        self.details.insert(tid, details);
    }

    /// Adds a call that `/proc` had shown by `time`.
    pub(super) fn add_sleeper(&mut self, sleeper: Sleeper, time: u64) {
        if sleeper.is_32_bit() {
            return;
        }
        let Sleeper { pid, tid, comm, number, arguments: registers, .. } = sleeper;
        let file = |register: u64| {
            let link = fs::read_link(format!("/proc/{tid}/fd/{}", register as i32));
            link.ok().map(|path| path.into_os_string().into_encoded_bytes())
        };
        let found_waiting = Some(Box::new(registers.map(file)));
        let entry = Entry { time, registers, details: None, found_waiting, was_announced: false };
        let caller = Caller { pid, tid, comm, cpu: None };
        let call = self.call_of(Hit { caller, time, number, stack: None });
        self.open.insert(tid, Call { entry: Some(entry), ..call });
    }

    pub(super) fn enter(&mut self, hit: Hit, registers: [u64; 6]) {
        let (tid, time, number) = (hit.caller.tid, hit.time, hit.number);
        let unfinished = self.take_open(tid, time);
        self.ended.extend(unfinished);
        let details = self.details.remove(&tid);
        let details = details.filter(|details| !details.is_of_exit && details.number == number);
        let mut call = self.call_of(hit);
        call.entry =
            Some(Entry { time, registers, details, found_waiting: None, was_announced: false });
        if call::ends_its_thread(call.name) {
            self.ended.push(Call { end: CallEnd::NeverReturns, ..call });
        } else {
            self.open.insert(tid, call);
        }
    }

    pub(super) fn leave(&mut self, hit: Hit, result: i64) {
        let (tid, time) = (hit.caller.tid, hit.time);
        let details = self.details.remove(&tid).filter(|details| details.is_of_exit);
        let exit = self.call_of(hit);
        let open = self.take_open(tid, time).or_else(|| self.take_exec_of_other_thread(&exit));
        let call = match open {
            Some(open) if self.is_its_exit(&open, &exit, result, details.as_ref()) => {
                Call { stack: open.stack.or(exit.stack), ..open }
            }
            unrelated => {
                self.ended.extend(unrelated);
                // A new thread begins by returning from its parent's call.
                if result == 0 && exit.name.is_some_and(system_calls::forks) {
                    return;
                }
                exit
            }
        };
        self.ended.push(Call { end: CallEnd::Returned { time, result, details }, ..call });
    }

    pub(super) fn end_thread(&mut self, tid: i32, time: u64) {
        self.details.remove(&tid);
        let open = self.open.remove(&tid);
        self.ended.extend(open.map(|call| Call { end: CallEnd::Unfinished { time }, ..call }));
    }

    /// Ends every open call, as any might otherwise be paired with the exit of a later one.
    pub(super) fn note_loss(&mut self) {
        self.end_all(|| CallEnd::Lost);
    }

    pub(super) fn finish(&mut self, time: u64) {
        self.end_all(|| CallEnd::Unfinished { time });
    }

    /// The open calls, oldest first.
    pub(super) fn open_calls(&mut self) -> Vec<&mut Call> {
        let mut calls: Vec<_> = self.open.values_mut().collect();
        calls.sort_by_key(|call| place_in_order(call));
        calls
    }

    fn end_all(&mut self, end: impl Fn() -> CallEnd) {
        self.details.clear();
        let first = self.ended.len();
        self.ended.extend(self.open.drain().map(|(_, call)| Call { end: end(), ..call }));
        self.ended[first..].sort_by_key(place_in_order);
    }

    /// What `/proc` showed is of no use if the thread made calls before that, as its entry will come.
    fn take_open(&mut self, tid: i32, time: u64) -> Option<Call> {
        let is_stale = |entry: &Entry| entry.found_waiting.is_some() && entry.time > time;
        self.open.remove(&tid).filter(|call| !call.entry.as_ref().is_some_and(is_stale))
    }

    /// It counts as lost until it is seen to end.
    fn call_of(&self, Hit { caller, number, stack, .. }: Hit) -> Call {
        let width = self.width_of(caller.pid);
        let name = self.abis.get(width).name_of(number);
        Call { number, name, width, caller, stack, entry: None, end: CallEnd::Lost }
    }

    /// A thread that calls `exec` returns as its process's first.
    fn take_exec_of_other_thread(&mut self, exit: &Call) -> Option<Call> {
        if !call::executes(exit.name) {
            return None;
        }
        let is_its_entry =
            |open: &Call| open.caller.pid == exit.caller.pid && call::executes(open.name);
        self.open.extract_if(|_, open| is_its_entry(open)).next().map(|(_, call)| call)
    }

    fn is_its_exit(
        &self,
        open: &Call,
        exit: &Call,
        result: i64,
        details: Option<&Details>,
    ) -> bool {
        let is_same_call = exit.number == open.number
            || exit.number == FORGOTTEN_NUMBER && call::restores_registers(open.name)
            // The new program may number its calls differently.
            || result == 0 && call::executes(open.name);
        let began_later = (details.zip(open.entry.as_ref()))
            .is_some_and(|(details, entry)| details.entry_time > entry.time);
        is_same_call && !(began_later && self.can_check_entries)
    }
}

fn place_in_order(call: &Call) -> (Option<u64>, i32) {
    (call.entry.as_ref().map(|entry| entry.time), call.caller.tid)
}

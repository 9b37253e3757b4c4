//! Keeps programs to the tasks in scope, since the kernel runs them for every task.
//!
//! `members` has a byte for each thread ID of the machine. Every new task takes its creator's, so
//! the table never fills, and an ID that is used again starts afresh. The first targets are in
//! `targets` instead, by their IDs in our PID namespace, as we cannot know the machine's.

use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;

use nix::sys::stat::{major, minor};

use crate::instruction::{Address, Assembler, CONTEXT, Helper, Jump, Operation, Register, Width};
use crate::map::{MapPlan, Surroundings};
use crate::section::Hook;
use crate::sys::ProgramRequest;
use crate::verifier::{self, Code, Sources};
use crate::{Map, MapInfo, MapKind, Result};

/// The kernel's `PID_MAX_LIMIT` is 2 to this power.
const ID_BITS: u32 = 22;
/// `members` is in rows, as the kernel limits a value's size.
const ROW_BITS: u32 = 12;
const MOST_TARGETS: u32 = 1 << 15;
/// `PROC_PID_INIT_INO`.
const FIRST_NAMESPACE: u64 = 0xefff_fffc;

const KEY: Address = Address::slot(0);
/// The machine's ID of the thread in question.
const THREAD: Register = 7;
const IS_MEMBER: Register = 8;

#[derive(Debug)]
pub(crate) struct Guard {
    /// One byte: whether every task counts.
    everyone: Map,
    members: Map,
    /// A target's byte says whether it counts before it calls `exec`.
    targets: Map,
    /// Ours, unless it is the machine's.
    pub(crate) namespace: Option<Namespace>,
}

/// A PID namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Namespace {
    /// In the kernel's own encoding.
    device: u64,
    inode: u64,
}

impl Namespace {
    pub(crate) fn of(process: &str) -> Option<Self> {
        let file = std::fs::metadata(format!("/proc/{process}/ns/pid")).ok()?;
        let device = major(file.dev()) << 20 | minor(file.dev());
        Some(Self { device, inode: file.ino() })
    }
}

impl Guard {
    /// A guard that admits nobody yet.
    pub(crate) fn new(surroundings: &Surroundings<'_>) -> Result<Self> {
        let map = |name: &str, kind, value_size, max_entries| {
            let info = MapInfo { name: name.into(), kind, key_size: 4, value_size, max_entries };
            surroundings.create(MapPlan::new(info))
        };
        let rows = 1 << (ID_BITS - ROW_BITS);
        Ok(Self {
            everyone: map("scope_everyone", MapKind::ARRAY, 1, 1)?,
            members: map("scope_members", MapKind::ARRAY, 1 << ROW_BITS, rows)?,
            targets: map("scope_targets", MapKind::HASH, 1, MOST_TARGETS)?,
            namespace: Namespace::of("self").filter(|ours| ours.inode != FIRST_NAMESPACE),
        })
    }

    pub(crate) fn admit_everyone(&self) -> Result<()> {
        self.everyone.set(&[0; 4], &[1])
    }

    pub(crate) fn admit(&self, thread: u32, before_exec: bool) -> Result<()> {
        self.targets.set(&thread.to_ne_bytes(), &[before_exec.into()])
    }

    /// Returns `result` unless the current task is in scope. It calls no helper that is kept for
    /// the GPL, so it suits a program under any licence.
    pub(crate) fn check(&self, code: &mut Assembler, result: i32) {
        code.map_value(0, &self.everyone);
        let everyone = jump_if_set(code);
        let member = self.jump_if_member(code);
        code.exit(result);
        code.land(member.into_iter().chain([everyone]));
    }

    /// For the tracepoint `task:task_newtask`, which has the new ID at `id_offset`.
    pub(crate) fn on_new_task(&self, id_offset: i16) -> Result<OwnedFd> {
        let mut code = start();
        let member = self.jump_if_member(&mut code);
        code.apply(Operation::Set, IS_MEMBER, 0);
        code.land(member);
        code.load(Width::Word, THREAD, Address(CONTEXT, id_offset));
        self.finish(code, "scope_new_task", Hook::Tracepoint)
    }

    /// For the raw tracepoint `sched_process_exec`. A thread takes its leader's ID here, and its
    /// old one is the second argument.
    pub(crate) fn on_exec(&self) -> Result<OwnedFd> {
        let mut code = start();
        code.load(Width::Double, THREAD, Address(CONTEXT, 8));
        code.copy_low_half(THREAD, THREAD);
        let missing = self.find_member(&mut code);
        let member = jump_if_set(&mut code);
        code.land([missing]);
        self.target_key(&mut code);
        on_key(&mut code, Helper::MapDelete, &self.targets);
        let target = code.jump_if_zero(0);
        code.apply(Operation::Set, IS_MEMBER, 0);
        code.land([member, target]);
        current_thread(&mut code);
        self.finish(code, "scope_exec", Hook::RawTracepoint)
    }

    /// For the raw tracepoint `sched_process_exit`. A target gives up its ID, but is not done yet.
    pub(crate) fn on_exit(&self) -> Result<OwnedFd> {
        let mut code = start();
        let member = self.jump_if_member(&mut code);
        code.apply(Operation::Set, IS_MEMBER, 0);
        code.land(member);
        self.target_key(&mut code);
        on_key(&mut code, Helper::MapDelete, &self.targets);
        self.finish(code, "scope_exit", Hook::RawTracepoint)
    }

    /// Notes whether the thread is a member, and loads the program.
    fn finish(&self, mut code: Assembler, name: &str, hook: Hook) -> Result<OwnedFd> {
        let missing = self.find_member(&mut code);
        code.store(Width::Byte, Address(0, 0), IS_MEMBER);
        code.land([missing]);
        // Zero would drop other tracers' samples.
        code.exit(1);
        let code = &Code { instructions: code.instructions, ..Code::default() };
        let request = ProgramRequest {
            name,
            kind: hook.kind(),
            code,
            license: c"Dual MIT/GPL",
            btf: None,
            module: None,
            called_modules: &[],
        };
        verifier::load(&request, &Sources::default())
    }

    /// Leaves the current thread in `THREAD`.
    fn jump_if_member(&self, code: &mut Assembler) -> [Jump; 2] {
        current_thread(code);
        let missing = self.find_member(code);
        let member = jump_if_set(code);
        code.land([missing]);
        self.target_key(code);
        on_key(code, Helper::MapLookup, &self.targets);
        let missing = code.jump_if_zero(0);
        let target = jump_if_set(code);
        code.land([missing]);
        [member, target]
    }

    /// Points register 0 at the thread's byte, or jumps.
    fn find_member(&self, code: &mut Assembler) -> Jump {
        code.copy(1, THREAD);
        code.apply(Operation::ShiftRight, 1, ROW_BITS as i32);
        code.store(Width::Word, KEY, 1);
        on_key(code, Helper::MapLookup, &self.members);
        let missing = code.jump_if_zero(0);
        code.copy(1, THREAD);
        code.apply(Operation::And, 1, (1 << ROW_BITS) - 1);
        code.add(0, 1);
        missing
    }

    /// Makes `KEY` the thread's ID as we see it, or 0 if it has none.
    fn target_key(&self, code: &mut Assembler) {
        let Some(Namespace { device, inode }) = self.namespace else {
            code.store(Width::Word, KEY, THREAD);
            return;
        };
        code.store_constant(Width::Double, KEY, 0);
        code.constant(1, device);
        code.constant(2, inode);
        code.address(3, KEY);
        code.apply(Operation::Set, 4, 8);
        code.call(Helper::CurrentIdsInNamespace);
    }
}

fn start() -> Assembler {
    let mut code = Assembler::default();
    code.copy(CONTEXT, 1);
    code.apply(Operation::Set, IS_MEMBER, 1);
    code
}

fn current_thread(code: &mut Assembler) {
    code.call(Helper::CurrentIds);
    code.copy_low_half(THREAD, 0);
}

fn on_key(code: &mut Assembler, helper: Helper, map: &Map) {
    code.map(1, map);
    code.address(2, KEY);
    code.call(helper);
}

/// Jumps if the byte that register 0 points at is not zero.
fn jump_if_set(code: &mut Assembler) -> Jump {
    code.load(Width::Byte, 0, Address(0, 0));
    code.jump_unless_zero(0)
}

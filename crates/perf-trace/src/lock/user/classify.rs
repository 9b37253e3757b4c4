//! Tells a wait's type and its lock, from the call's operation and value and the stack's clues.

use std::sync::Arc;

use super::clues::{Clues, Library};
use super::futex::{FutexCall, WaitOperation};
use super::wait_type::{Verdict, WaitType};

/// "Locked, with waiters" in the mutexes of glibc and Rust. It is also musl's "still waiting" in a
/// condition wait, and a value that any counter passes through.
const CONTENDED: u32 = 2;
/// What glibc's readers and writers wait on while a writer has the lock.
const GLIBC_WRITING: u32 = 3;
/// Robust mutexes, and all of musl's locks, set this beside the owner or the number of readers.
const HAS_WAITERS: u32 = 1 << 31;
/// musl's plain mutex has `EBUSY` in place of an owner.
const MUSL_BUSY: u32 = HAS_WAITERS | 16;
/// Its futex comes after its type.
const MUSL_FUTEX_OFFSET: u64 = 4;
/// `PID_MAX_LIMIT`.
const MAX_TID: u32 = 1 << 22;
/// A Rust `RwLock` that a writer has, and only readers wait for.
const RUST_WRITE_LOCKED: u32 = 0x7fff_ffff;

/// How to tell one lock from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Identity {
    /// By the address of its first byte.
    Address(u64),
    /// By the function that asked for it.
    Caller(Arc<str>),
}

#[derive(Clone, Debug)]
pub(super) struct Class {
    pub(super) wait_type: WaitType,
    pub(super) identity: Identity,
    /// Where in the lock its futexes are, if it has several. A wake of any is a release.
    futex_offsets: &'static [u64],
    /// Whether its value is one that a mutex would have, and can be told by its history.
    pub(super) has_lock_value: bool,
}

/// `is_thread` says whether a number is that of one of the caller's own threads.
pub(super) fn classify(
    call: &FutexCall,
    operation: WaitOperation,
    clues: &Clues,
    is_thread: impl Fn(u32) -> bool,
) -> Class {
    let by_value = type_by_value(call, operation, clues.library);
    let has_glibc = matches!(clues.library, Library::Glibc | Library::GlibcProgram);
    let wait_type = match (operation, clues.primitive) {
        (WaitOperation::PiLock, _) => WaitType::PiMutex,
        (WaitOperation::PiCondition, _) => WaitType::Condvar,
        // The function that retakes the mutex has no name in a stripped C library.
        (WaitOperation::Plain, Some(WaitType::Condvar))
            if by_value == Some(WaitType::Mutex) || (has_glibc && call.value == CONTENDED) =>
        {
            WaitType::Mutex
        }
        (_, Some(named)) => named,
        // The kernel clears the number of a thread that ends, and wakes whoever waits on it.
        _ if !call.is_private() && call.value > GLIBC_WRITING && is_thread(call.value) => {
            WaitType::Join
        }
        _ => by_value.unwrap_or(WaitType::Unknown),
    };
    let (wait_type, identity) = match &clues.queueing_lock {
        _ if wait_type.verdict() == Verdict::Contention => {
            let offset = offset_in_lock(call, operation, wait_type, clues);
            (wait_type, Identity::Address(call.address.wrapping_sub(offset)))
        }
        _ if clues.is_for_gil => (WaitType::Gil, condition_identity(call)),
        Some((lock_type, caller)) => (*lock_type, Identity::Caller(Arc::clone(caller))),
        None if wait_type == WaitType::Condvar && clues.library == Library::Glibc => {
            (wait_type, condition_identity(call))
        }
        None => (wait_type, Identity::Address(call.address)),
    };
    // musl's condition waits repeat their value too, and only they are plain waits without glibc.
    let has_lock_value = [CONTENDED, GLIBC_WRITING].contains(&call.value)
        && (has_glibc || operation == WaitOperation::Bitset);
    let futex_offsets: &[u64] = match (wait_type, clues.library) {
        (WaitType::RwLock, Library::Glibc) => &[0, 8, 12],
        (WaitType::RwLock, _) if clues.is_rust_rwlock => &[0, 4],
        _ => &[],
    };
    Class { wait_type, identity, futex_offsets, has_lock_value }
}

fn type_by_value(call: &FutexCall, operation: WaitOperation, library: Library) -> Option<WaitType> {
    let owner = call.value.checked_sub(HAS_WAITERS);
    match (call.value, library, operation) {
        (CONTENDED, Library::Glibc, _) => Some(WaitType::Mutex),
        (CONTENDED, Library::Musl, WaitOperation::Plain) => Some(WaitType::Parked),
        (RUST_WRITE_LOCKED, _, WaitOperation::Bitset) => Some(WaitType::RwLock),
        (HAS_WAITERS, ..) => None,
        (..MUSL_BUSY, Library::Musl, WaitOperation::Plain) => owner.map(|_| WaitType::RwLock),
        _ => owner.filter(|&owner| owner < MAX_TID).map(|_| WaitType::Mutex),
    }
}

/// How far into its lock the futex is. A lock with several is still one lock.
fn offset_in_lock(
    call: &FutexCall,
    operation: WaitOperation,
    wait_type: WaitType,
    clues: &Clues,
) -> u64 {
    let is_musl = call.value == MUSL_BUSY
        || (clues.library == Library::Musl && operation != WaitOperation::Bitset);
    match wait_type {
        WaitType::Mutex | WaitType::PiMutex if is_musl => MUSL_FUTEX_OFFSET,
        WaitType::RwLock if clues.is_rust_writer => 4,
        // glibc has one futex for the change of phase, and after it one for the writers' turns.
        WaitType::RwLock if call.value <= GLIBC_WRITING && !clues.is_rust_rwlock => {
            8 + call.address % 8
        }
        _ => 0,
    }
}

/// glibc's condition variable uses two neighbouring futexes in turn.
fn condition_identity(call: &FutexCall) -> Identity {
    Identity::Address(call.address & !7)
}

impl Class {
    /// The addresses of its lock's futexes, if that has several.
    pub(super) fn futexes(&self) -> impl Iterator<Item = u64> {
        self.futex_offsets.iter().filter_map(|offset| match self.identity {
            Identity::Address(lock) => lock.checked_add(*offset),
            Identity::Caller(_) => None,
        })
    }

    /// Of a waiter that was moved to `futex`, as musl moves a condition's waiters to their mutex.
    pub(super) fn of_moved_waiter(futex: u64) -> Self {
        let identity = Identity::Address(futex.wrapping_sub(MUSL_FUTEX_OFFSET));
        Self { wait_type: WaitType::Mutex, identity, futex_offsets: &[], has_lock_value: false }
    }
}

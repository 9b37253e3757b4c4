//! What a stack's functions say of a futex wait.

use std::sync::Arc;

use perf_session::{CodeKind, Dso, Stack, StackFrame};

use super::wait_type::WaitType;

/// Parts of the names of the functions that wait on a futex themselves. The innermost one decides,
/// so that retaking the mutex within a condition wait counts as the mutex's.
const PRIMITIVES: &[(&str, WaitType)] = &[
    ("pthread_mutex_", WaitType::Mutex),
    ("__lll_lock_wait", WaitType::Mutex),
    ("mtx_lock", WaitType::Mutex),
    ("mtx_timedlock", WaitType::Mutex),
    ("pthread_rwlock_", WaitType::RwLock),
    ("pthread_once", WaitType::Once),
    ("__cxa_guard_acquire", WaitType::Once),
    ("pthread_cond_", WaitType::Condvar),
    ("pthread_join", WaitType::Join),
    ("pthread_clockjoin", WaitType::Join),
    ("pthread_timedjoin", WaitType::Join),
    ("pthread_barrier_", WaitType::Barrier),
    ("sem_wait", WaitType::Semaphore),
    ("sem_timedwait", WaitType::Semaphore),
    ("sem_clockwait", WaitType::Semaphore),
    // `std::future` in libstdc++.
    ("_M_futex_wait_until", WaitType::Parked),
    // Rust's standard library, since 1.78 and before.
    ("mutex::futex::Mutex", WaitType::Mutex),
    ("futex_mutex::Mutex", WaitType::Mutex),
    ("rwlock::futex::RwLock", WaitType::RwLock),
    ("futex_rwlock::RwLock", WaitType::RwLock),
    ("once::futex::Once", WaitType::Once),
    ("Condvar::wait", WaitType::Condvar),
    ("Condvar>::wait", WaitType::Condvar),
    ("thread_parking::", WaitType::Parked),
    ("thread::park", WaitType::Parked),
    ("Thread::park", WaitType::Parked),
    ("Thread>::park", WaitType::Parked),
    ("thread::functions::park", WaitType::Parked),
    // Go's idle threads.
    ("runtime.notesleep", WaitType::Parked),
    ("runtime.notetsleep", WaitType::Parked),
];
/// The C library needs this many frames at most. Beyond them is the program, whose `pthread_once`
/// says nothing of what its callback waits for.
const PRIMITIVE_DEPTH: usize = 6;

/// Locks whose waiters each sleep on a futex of their own, which so cannot say which lock it was.
const QUEUEING_LOCKS: &[(&str, WaitType)] = &[
    ("LWLockAcquire", WaitType::LwLock),
    ("LWLockWaitForVar", WaitType::LwLock),
    ("ObjectMonitor::enter", WaitType::Monitor),
    ("ObjectMonitor::EnterI", WaitType::Monitor),
    ("ObjectMonitor::reenter", WaitType::Monitor),
    ("ObjectMonitor::ReenterI", WaitType::Monitor),
    ("locks.ReentrantLock", WaitType::Mutex),
    ("locks.ReentrantReadWriteLock", WaitType::RwLock),
    ("raw_mutex::RawMutex", WaitType::Mutex),
    ("raw_rwlock::RawRwLock", WaitType::RwLock),
    ("lock_PyThread_acquire_lock", WaitType::Mutex),
    ("rlock_acquire", WaitType::Mutex),
];
const QUEUEING_DEPTH: usize = 14;
/// What lies between those and the code that wanted the lock.
const LOCKING_CODE: [&str; 4] =
    ["LWLock", "java.util.concurrent.locks.", "parking_lot", "lock_api"];
/// Python builds its conditions, events and joins from a lock that stays taken.
const PYTHON_IDLING: [&str; 3] = ["wait", "join", "_wait_for_tstate_lock"];

/// Whose code made the call, which decides what its values mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Library {
    /// One of glibc's own functions.
    Glibc,
    /// A program that was linked with glibc, or glibc's `syscall` on its behalf.
    GlibcProgram,
    Musl,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Clues {
    pub(super) library: Library,
    pub(super) primitive: Option<WaitType>,
    pub(super) is_rust_rwlock: bool,
    /// Rust's writers wait on the word after the lock's first.
    pub(super) is_rust_writer: bool,
    pub(super) is_for_gil: bool,
    /// The type of a queueing lock, and the function that asked for it.
    pub(super) queueing_lock: Option<(WaitType, Arc<str>)>,
}

impl Clues {
    pub(super) fn of(stack: &Stack) -> Self {
        let frames = stack.frames.iter().filter(|frame| frame.kind != CodeKind::Kernel);
        let frames: Vec<&StackFrame> = frames.map(|frame| &**frame).collect();
        let near = innermost(&frames, PRIMITIVE_DEPTH);
        let has = |part| near.iter().any(|frame| is_named(frame, part));
        let is_rust_writer = has("::write_contended");
        Self {
            library: library_of(innermost(&frames, 1)),
            primitive: near.iter().find_map(|frame| type_in(PRIMITIVES, frame)),
            is_rust_rwlock: is_rust_writer || has("::read_contended"),
            is_rust_writer,
            is_for_gil: is_for_gil(near),
            queueing_lock: queueing_lock(&frames),
        }
    }
}

impl Library {
    /// The C library that has this path, if any has.
    pub(super) fn at_path(path: &[u8]) -> Option<Self> {
        let name = path.rsplit(|&byte| byte == b'/').next()?;
        let is_any =
            |starts: &[&str]| starts.iter().any(|start| name.starts_with(start.as_bytes()));
        if is_any(&["libc.so.6", "libc-2.", "libpthread"]) {
            Some(Self::Glibc)
        } else {
            (name == b"libc.so" || is_any(&["ld-musl", "libc.musl"])).then_some(Self::Musl)
        }
    }
}

/// The first `depth` frames, with the functions that were inlined into them.
fn innermost<'f, 's>(frames: &'f [&'s StackFrame], depth: usize) -> &'f [&'s StackFrame] {
    let mut outer = frames.iter().enumerate().filter(|(_, frame)| !frame.is_inlined);
    outer.nth(depth - 1).map_or(frames, |(last, _)| &frames[..=last])
}

fn library_of(first: &[&StackFrame]) -> Library {
    let Some((frame, dso)) = first.last().and_then(|frame| Some((frame, frame.dso.as_ref()?)))
    else {
        return Library::Unknown;
    };
    match Library::at_path(dso.path()) {
        Some(Library::Glibc) if frame.function.as_deref() == Some(b"syscall") => {
            Library::GlibcProgram
        }
        Some(library) => library,
        None if is_linked_with_glibc(dso) => Library::GlibcProgram,
        None => Library::Unknown,
    }
}

/// glibc's start-up code brings this note, which stripping leaves.
fn is_linked_with_glibc(dso: &Dso) -> bool {
    dso.module().code().is_some_and(|code| code.image().section_range(".note.ABI-tag").is_some())
}

/// CPython has one timed condition wait, so this holds in a stripped interpreter too.
fn is_for_gil(frames: &[&StackFrame]) -> bool {
    let Some(wait) = frames.iter().rposition(|frame| is_named(frame, "pthread_cond_timedwait"))
    else {
        return false;
    };
    let caller = frames.get(wait + 1).and_then(|frame| frame.dso.as_ref());
    caller.is_some_and(|dso| dso.is_python_interpreter())
}

fn queueing_lock(frames: &[&StackFrame]) -> Option<(WaitType, Arc<str>)> {
    let mut near = innermost(frames, QUEUEING_DEPTH).iter().enumerate();
    let (depth, lock_type) =
        near.find_map(|(depth, frame)| Some((depth, type_in(QUEUEING_LOCKS, frame)?)))?;
    let file = frames[depth].dso.as_ref();
    let is_python = file.is_some_and(|dso| dso.is_python_interpreter());
    let is_caller = |frame: &&&StackFrame| match lock_type {
        _ if is_python => frame.kind == CodeKind::Interpreted,
        WaitType::Monitor => frame.kind == CodeKind::Jit && is_named(frame, "."),
        _ => !LOCKING_CODE.iter().any(|part| is_named(frame, part)),
    };
    let caller = frames[depth..].iter().find(is_caller);
    if is_python && caller.is_none_or(|caller| is_python_idling(caller)) {
        return caller.map(|caller| (WaitType::Parked, function_name(caller)));
    }
    Some((lock_type, function_name(caller.unwrap_or(&frames[depth]))))
}

fn is_python_idling(frame: &StackFrame) -> bool {
    let function = frame.function.as_deref().unwrap_or_default();
    frame.dso.as_ref().is_some_and(|dso| dso.short_name() == b"threading.py")
        && PYTHON_IDLING.iter().any(|name| function.ends_with(name.as_bytes()))
}

fn function_name(frame: &StackFrame) -> Arc<str> {
    frame.function.as_deref().map_or_else(|| frame.label(), perf_session::printable_text).into()
}

fn type_in(table: &[(&str, WaitType)], frame: &StackFrame) -> Option<WaitType> {
    table.iter().find(|(part, _)| is_named(frame, part)).map(|&(_, wait_type)| wait_type)
}

fn is_named(frame: &StackFrame, part: &str) -> bool {
    let name = frame.function.as_deref().unwrap_or_default();
    memchr::memmem::find(name, part.as_bytes()).is_some()
}

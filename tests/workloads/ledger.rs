//! Contends for a `Mutex`, or with an argument an `RwLock`, beside a busy decoy and idle threads.
//! It prints the nanoseconds waited.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Barrier, Condvar, Mutex, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

const ROUNDS: usize = 10;
const CLERKS: usize = 3;

static LEDGER_LOCK: Mutex<()> = Mutex::new(());
static LEDGER_RWLOCK: RwLock<()> = RwLock::new(());
static DECOY_LOCK: Mutex<()> = Mutex::new(());
static IS_OVER: Mutex<bool> = Mutex::new(false);
static IDLE_CONDITION: Condvar = Condvar::new();
static TURN: Barrier = Barrier::new(CLERKS + 1);
static WAITED: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn slow_audit(uses_rwlock: bool) {
    let mutex = (!uses_rwlock).then(|| LEDGER_LOCK.lock());
    let rwlock = uses_rwlock.then(|| LEDGER_RWLOCK.write());
    TURN.wait();
    thread::sleep(Duration::from_millis(30));
    drop((mutex, rwlock));
    TURN.wait();
}

#[inline(never)]
fn post_entry(uses_rwlock: bool, clerk: usize) {
    TURN.wait();
    let before = Instant::now();
    let guards = (
        (!uses_rwlock).then(|| LEDGER_LOCK.lock()),
        (uses_rwlock && clerk == 0).then(|| LEDGER_RWLOCK.write()),
        (uses_rwlock && clerk > 0).then(|| LEDGER_RWLOCK.read()),
    );
    WAITED.fetch_add(before.elapsed().as_nanos() as u64, Ordering::Relaxed);
    drop(guards);
    TURN.wait();
}

fn count_often() {
    for _ in 0..150 {
        let guard = DECOY_LOCK.lock();
        thread::sleep(Duration::from_micros(1));
        drop(guard);
        thread::sleep(Duration::from_micros(1));
    }
}

fn main() {
    let uses_rwlock = std::env::args().count() > 1;
    // The condition's counter is then what a contended mutex holds.
    IDLE_CONDITION.notify_all();
    IDLE_CONDITION.notify_all();
    let (sender, receiver) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || receiver.recv());
        scope.spawn(count_often);
        scope.spawn(count_often);
        for clerk in 0..CLERKS {
            scope.spawn(|| drop(IDLE_CONDITION.wait_while(IS_OVER.lock().unwrap(), |over| !*over)));
            scope.spawn(move || (0..ROUNDS).for_each(|_| post_entry(uses_rwlock, clerk)));
        }
        (0..ROUNDS).for_each(|_| slow_audit(uses_rwlock));
        *IS_OVER.lock().unwrap() = true;
        IDLE_CONDITION.notify_all();
        drop(sender);
    });
    println!("{}", WAITED.load(Ordering::Relaxed));
}

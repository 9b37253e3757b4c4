//! Why a program is slow without using the CPU: its system calls, the scheduler, and locks.

pub mod lock;
pub mod sched;
mod sleepers;
pub mod syscall;

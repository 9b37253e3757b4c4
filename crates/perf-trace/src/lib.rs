//! Why a program is slow without using the CPU: its system calls, the scheduler, and locks.

pub mod lock;
pub mod sched;
pub mod syscall;

//! Why a program is slow without using the CPU: its system calls, the scheduler, and locks.
//!
//! Each module says which events to record, and pairs them in a [`perf_session::Session`], which may be
//! a file or a live recording. The results are written as perf's text or as JSON.
//!
//! | module | answers |
//! |---|---|
//! | [`syscall`] | Which system call was slow, with what arguments? |
//! | [`sched`] | Who had the CPU while a thread waited for it? |
//! | [`lock`] | Which lock was waited for, and who held it? |
//!
//! ```no_run
//! use perf_session::Session;
//! use perf_trace::syscall::{SummaryOptions, Trace};
//!
//! let mut trace = Trace::default();
//! trace.calls.add("file", |_| false)?;
//! trace.only_failures = true;
//! let session = Session::open("perf.data", perf_session::Options::default())?;
//! let summary = trace.read(session, std::io::stdout())?;
//! summary.write_text(&SummaryOptions::default(), std::io::stdout())?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[doc(hidden)]
pub mod calls;
mod json;
pub mod lock;
mod perfetto;
pub mod sched;
mod sleepers;
pub mod syscall;

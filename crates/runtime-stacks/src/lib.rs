//! Reads the call stacks of CPython, HotSpot, Go, Node.js and .NET, for a sampling profiler.
//!
//! It is a part of `perf-record`, which uses it for `CallGraph::Unwind`, and it makes no promise of
//! its own API. A recorder shows it the records of processes and mappings, and it recognises each
//! runtime by its file. Then it unwinds their samples. The stacks that it gives have native frames,
//! and frames at made-up addresses that stand for a language's functions and lines.
//!
//! | runtime | where its frames come from |
//! |---|---|
//! | CPython | The interpreter's list of frames, which an eBPF program reads at each sample. Without eBPF a thread reads it about as often. |
//! | HotSpot | The sample's copy of the stack, and the JVM's description of its code. |
//! | Go | Its own tables, and for code on a thread's own stack, the goroutine that it left. |
//! | Node.js, .NET | Frame pointers, and the list of code that the runtime is asked to write. |
//!
//! No process is paused or written to. Its memory may hold anything, so what makes no sense is left
//! out, and counted in a note.

mod announced;
mod capture;
mod functions;
mod go;
mod hotspot;
mod memory;
mod process;
mod programs;
mod python;
mod runtime;
mod runtimes;
mod snapshots;
mod x86;

#[doc(hidden)]
pub use announced::Announcements;
#[doc(hidden)]
pub use capture::{CAPTURE_OBJECT, Capturer};
#[doc(hidden)]
pub use functions::FunctionId;
#[doc(hidden)]
pub use runtimes::{Clock, Options, Runtimes};

//! Opens, loads and attaches eBPF objects, and reads what they emit.
//!
//! ```no_run
//! use std::time::Duration;
//! use bpf_loader::{LoadOptions, Object, Scope};
//!
//! let object = Object::open("prog.o")?;
//! let mut attached = object.load(&LoadOptions::default())?.attach(Scope::System)?;
//! loop {
//!     for message in attached.read(Duration::from_secs(1))? {
//!         println!("{}: {}", message.pid, message.text().unwrap_or("(not text)"));
//!     }
//! }
//! # Ok::<(), bpf_loader::Error>(())
//! ```
//!
//! Each step is a type: an [`Object`] can be inspected with no privilege, a [`Loaded`] one has
//! [`Map`]s and verified programs, and an [`Attached`] one runs. A [`Loader`] holds many. Dropping
//! any of them releases what it made in the kernel. Diagnostics go through `log`, with the
//! verifier's whole log at the debug level.
//!
//! # Sections
//!
//! | section | the program runs | its result |
//! |---|---|---|
//! | `EVENT=PROBE`, `module=NAME;EVENT=PROBE` | at a kprobe | decides |
//! | `exec=PATH;EVENT=PROBE` | at a uprobe | decides |
//! | `SUBSYSTEM:NAME`, `tracepoint/SUBSYSTEM/NAME`, `tp/…` | at a tracepoint | decides |
//! | `kprobe/FUNC`, `kretprobe/FUNC` | at a kprobe | decides |
//! | `ksyscall/NAME`, `kretsyscall/NAME` | at a kprobe on a system call | decides |
//! | `uprobe/PATH:FUNC`, `uretprobe/PATH:FUNC` | at a uprobe | decides |
//! | `raw_tp/NAME`, `tp_btf/NAME` | at a tracepoint, with its arguments | is unused |
//! | `fentry/FUNC`, `fexit/FUNC` | around a kernel function | must be 0 |
//! | `perf_event` | at each sample of [your event](Loaded::attach_to_event) | decides |
//!
//! A result that decides keeps the hit when it is non-zero: see [`TraceEvent`]. Zero hides the hit
//! from every perf event on that tracepoint, but only for tasks in the [`Scope`].
//!
//! `PROBE` is as in perf-probe(1), and `inlines=no;` before `EVENT` leaves out inlined copies. If it
//! lists arguments, the program is `f(ctx, err, a, b, c)`, with up to three. `err` is 1 when memory
//! could not be read, and a string arrives as its address. On `sys_NAME`, `$arg1` to `$arg6` are the
//! system call's own.
//!
//! Maps are in `maps` (definitions of 16 bytes or more) or `.maps`, `static` or not. Global
//! variables and CO-RE work, and only `.maps` and CO-RE need `-g`. A perf event array gets an entry
//! for each CPU. A `buildid` section must match the running kernel. `version` is shown, not checked.
//!
//! # What it needs
//!
//! Linux 5.5, and root, or `CAP_BPF` and `CAP_PERFMON` with access to tracefs. A PID namespace
//! takes 5.7, and metadata that other tools see 5.10. CO-RE, `tp_btf`, `fentry` and `fexit` take
//! `CONFIG_DEBUG_INFO_BTF`. Before 6.12 a uprobe slows every process that runs its code, in scope
//! or not.
//!
//! The cargo feature `bpf` is on by default. Without it the API is the same, aya is not built, and
//! opening an object fails with [`Error::Disabled`].
//!
//! # What it leaves out
//!
//! Kernel functions and variables (`__ksym`), kernel options (`__kconfig`) other than
//! `LINUX_HAS_SYSCALL_WRAPPER`, sleepable programs, pinning, and the initial values of maps of maps
//! or programs. [`Attached::read`] does not read `ringbuf` maps. Arguments are fetched on x86-64,
//! arm64, ppc64 and s390x. A scope starts with at most 32,768 threads.

// What follows `Object::open` is out of reach without the feature.
#![cfg_attr(not(feature = "bpf"), allow(dead_code))]

mod attached;
mod elf;
mod error;
mod guard;
mod hooks;
mod info;
mod instruction;
#[cfg_attr(not(feature = "bpf"), path = "linker/disabled.rs")]
mod linker;
mod loaded;
mod loader;
mod map;
mod object;
mod output;
mod program;
mod prologue;
mod running;
mod scope;
mod section;
mod site;
#[allow(unsafe_code)]
mod sys;

pub use attached::{Attached, TraceEvent};
pub use error::{Error, Result};
pub use info::{MapInfo, MapKind, ProgramInfo};
pub use loaded::{LoadOptions, Loaded};
pub use loader::Loader;
pub use map::Map;
pub use object::Object;
pub use output::Message;
pub use running::{RunningFunction, RunningProgram, RunningPrograms};
pub use scope::Scope;
pub use section::{AttachPoint, ProbePoint, ProbeTarget};

/// Whether this build can load eBPF, which takes the cargo feature `bpf`.
pub const IS_ENABLED: bool = linker::IS_ENABLED;

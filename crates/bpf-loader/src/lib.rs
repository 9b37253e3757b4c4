//! Opens, adjusts, loads and attaches eBPF objects for tracing, and reads what they emit. It takes
//! objects written for libbpf, and needs no C library.
//!
//! ```no_run
//! use std::time::Duration;
//! use bpf_loader::{LoadOptions, Object, Scope};
//!
//! let mut object = Object::open("prog.o")?;
//! object.set_global("min_size", 4096_u64)?.set_max_entries("counts", 1 << 16)?;
//! let mut attached = object.load(&LoadOptions::default())?.attach(Scope::System)?;
//! attached.reader()?.read(Duration::from_secs(1), |message| println!("{:?}", message.text()))?;
//!
//! let counts = attached.map("counts").ok_or("no such map")?.typed::<u32, u64>()?;
//! for (pid, count) in counts.drain()? {
//!     println!("{pid}: {count}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each step is a type: an [`Object`] can be inspected and adjusted with no privilege, a [`Loaded`]
//! one has [`Map`]s and verified [`Program`]s, and an [`Attached`] one runs. A [`Link`] is one
//! attachment at a place of your choice, and a [`Loader`] holds many objects. Dropping any of them
//! releases what it made in the kernel. A refusal by the verifier comes with the source line, the
//! problem and the usual fix. Diagnostics go through `log`, with the whole log at the debug level.
//!
//! # Coming from libbpf
//!
//! | libbpf | here |
//! |---|---|
//! | `bpf_program__set_autoload`, `set_attach_target` | [`Object::set_autoload`], [`Object::set_attach_point`] |
//! | `bpf_map__set_max_entries`, `set_value_size`, `reuse_fd` | [`Object::set_max_entries`], [`Object::set_value_size`], [`Object::share_map`] |
//! | a skeleton's `rodata`, `data` and `bss` | [`Object::set_global`] before loading, [`Loaded::global`] after |
//! | `bpf_program__attach_kprobe`, `_uprobe`, `_usdt` and the like | [`Program::attach_at`], after [`Program::with_cookie`] |
//! | `bpf_program__attach_perf_event`, `_iter` | [`Program::attach_to_event`], [`Program::iterate`] |
//! | a `pid` argument, or a filter in the program | a [`Scope`], which follows new threads and children |
//! | `bpf_map_lookup_elem` and the like, and batches | [`Map::typed`] and [`Map::per_cpu`], with [`plain!`] for structures |
//! | `ring_buffer`, `perf_buffer`, `user_ring_buffer` | [`Reader`], [`Writer`] |
//! | a symbolizer of your own | [`Map::stack_traces`] |
//! | `__pin` | [`Map::pin`], [`Program::pin`], [`Link::pin`], [`Map::open_pinned`] |
//! | `LIBBPF_PIN_BY_NAME`, `pin_root_path` | [`LoadOptions::pin_folder`], without which nothing is pinned |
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
//! | `usdt/PATH:PROVIDER:NAME` | at a marker, with `usdt.bpf.h`'s arguments | decides |
//! | `kprobe.multi/PATTERN`, `uprobe.multi/PATH:PATTERN`, and `kret…`, `uret…` | at every function that fits | is unused |
//! | `raw_tp/NAME`, `tp_btf/NAME` | at a tracepoint, with its arguments | is unused |
//! | `fentry/FUNC`, `fexit/FUNC` | around a kernel function | must be 0 |
//! | `fmod_ret/FUNC`, `lsm/HOOK` | before a function, or at a security hook | can refuse the call |
//! | `iter/KIND` | for each such object, [on request](Program::iterate) | must be 0 or 1 |
//! | `perf_event` | at each sample of [your event](Program::attach_to_event) | decides |
//!
//! A kind with no place, such as `kprobe`, waits for you to give one. A section that starts with `?`
//! is loaded only if you ask, and `.s` after the kind makes a program sleepable. A module's function
//! may be written `MODULE:FUNC`.
//!
//! A result that decides keeps the hit when it is non-zero: see [`TraceEvent`]. Zero hides the hit
//! from every perf event on that tracepoint, but only for tasks in the [`Scope`].
//!
//! `PROBE` is as in perf-probe(1). Before `EVENT`, `inlines=no;` leaves out inlined copies, and
//! `force=yes;` changes nothing, as these probes never clash. If it lists arguments, the program is
//! `f(ctx, err, a, b, c)`, with up to three. `err` is 1 when memory could not be read, and a string
//! arrives as its address. On `sys_NAME`, `$arg1` to `$arg6` are the system call's own.
//!
//! Maps are in `maps` (definitions of 16 bytes or more) or `.maps`, where tables of maps and of
//! programs may have initial values. A perf event array gets at least an entry for each CPU. Global variables,
//! every CO-RE relocation, modules' BTF, `__kconfig` and `__ksym` work, weak ones too. `.maps`, CO-RE
//! and externs need `-g`. A `buildid` section must match the running kernel. `version` is shown, not
//! checked.
//!
//! # What it needs
//!
//! Linux 5.5, and root, or `CAP_BPF` and `CAP_PERFMON` with access to tracefs. A PID namespace takes
//! 5.7, metadata that other tools see 5.10, and cookies and `usdt` arguments 5.15. CO-RE, typed
//! `__ksym`s and the sections with typed arguments take `CONFIG_DEBUG_INFO_BTF`. A `CONFIG_` option
//! comes from `/proc/config.gz` or `/boot`. Before 5.11, loading raises this process's limit on locked
//! memory. Before 6.12 a uprobe slows every process that runs its code, in scope or not, and a
//! `uprobe.multi` always does.
//!
//! The cargo feature `bpf` is on by default. Without it the API is the same, aya is not built, and
//! opening an object fails with [`Error::Disabled`].
//!
//! # What it leaves out
//!
//! Networking programs, for which there is aya. `struct_ops`, `freplace`, `syscall`, `raw_tp.w` and
//! `*.session` programs: one of these fails the whole object, unless its section starts with `?`. Objects
//! of the other byte order. A marker's argument with an index register cannot
//! be read, and `bpf_usdt_arg` fails for it. Probes' arguments are fetched on x86-64, arm64, ppc64 and
//! s390x. A scope starts with at most 32,768 threads.

// What follows `Object::open` is out of reach without the feature.
#![cfg_attr(not(feature = "bpf"), allow(dead_code))]

mod adjustments;
mod attach;
mod attached;
mod co_re;
mod elf;
mod error;
mod guard;
mod info;
mod instruction;
mod kernel;
mod loaded;
mod loader;
mod loading;
mod map;
mod messages;
mod object;
mod patches;
mod plain;
mod program;
mod prologue;
mod running;
mod scope;
mod section;
#[allow(unsafe_code)]
mod sys;
mod verifier;
#[cfg_attr(not(feature = "bpf"), path = "with_aya/disabled.rs")]
mod with_aya;

pub use attached::{Attached, TraceEvent};
pub use error::{Error, Result};
pub use info::{MapInfo, MapKind, ProgramInfo};
pub use loaded::Loaded;
pub use loader::Loader;
pub use loading::LoadOptions;
pub use map::{Global, Map, StackFrame, StackTraces, Table};
pub use messages::{Message, MessageRef, Reader, Sender, Writer};
pub use object::{Object, Verdict};
pub use plain::{Plain, c_text};
pub use program::{Link, Program};
pub use running::{RunningFunction, RunningProgram, RunningPrograms};
pub use scope::Scope;
pub use section::{AttachPoint, ProbePoint, ProbeTarget};
pub use verifier::VerifierCost;

/// Whether this build can load eBPF, which takes the cargo feature `bpf`.
pub const IS_ENABLED: bool = with_aya::IS_ENABLED;

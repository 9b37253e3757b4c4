//! Opens, loads and attaches eBPF objects, and reads what they emit.

// What follows `Object::open` is out of reach without the feature.
#![cfg_attr(not(feature = "bpf"), allow(dead_code))]

mod attached;
mod elf;
mod error;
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
mod running;
mod section;
#[allow(unsafe_code)]
mod sys;

pub use attached::{Attached, Scope, TraceEvent};
pub use error::{Error, Result};
pub use info::{MapInfo, MapKind, ProgramInfo};
pub use loaded::{LoadOptions, Loaded};
pub use loader::Loader;
pub use map::Map;
pub use object::Object;
pub use output::Message;
pub use running::{RunningFunction, RunningProgram, RunningPrograms};
pub use section::{AttachPoint, ProbePoint, ProbeTarget};

/// Whether this build can load eBPF, which takes the cargo feature `bpf`.
pub const IS_ENABLED: bool = linker::IS_ENABLED;

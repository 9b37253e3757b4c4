//! Names the functions behind sampled addresses.
//!
//! The caller keeps track of what was mapped where. For each mapped thing it asks the
//! [`Symbolizer`] for a [`Module`], which finds its files on the first lookup, checks that they are
//! the recorded build, and answers from any thread. A wrong name is worse than none: where nothing
//! can be trusted there is no symbol, and [`Module::problem`] says why.
//!
//! ```
//! use symbolizer::{Options, Origin, Placement, RecordedSystem, RuntimeAddr, Symbolizer};
//!
//! let directory = tempfile::tempdir()?;
//! let kallsyms = directory.path().join("kallsyms");
//! std::fs::write(&kallsyms, "1000 T _text\n1200 T schedule\n1300 T _etext\n")?;
//! let mut options = Options::default();
//! options.kallsyms = Some(kallsyms);
//! let symbolizer = Symbolizer::new(options, RecordedSystem::default());
//!
//! // When it was recorded, the kernel was at another address.
//! let start = RuntimeAddr(0x8000);
//! let kernel = symbolizer.module(Origin::Kernel { anchor: Some(("_text".into(), start)) }, None);
//! let symbol = kernel.symbol_at(Placement { start, file_offset: 0 }, RuntimeAddr(0x8234)).unwrap();
//! assert_eq!((symbol.name, symbol.start), (&b"schedule"[..], RuntimeAddr(0x8200)));
//! # Ok::<(), std::io::Error>(())
//! ```

mod bundle;
mod cache;
mod debug_info;
mod debuginfod;
mod host;
mod jit;
mod kernel;
mod loaded;
mod mini_debug_info;
mod module;
mod options;
mod problem;
mod search;
mod shared_modules;
mod stored_names;
mod symbolizer;
mod unwind;
mod user;

pub use bundle::Bundle;
pub use cache::{BuildIdCache, CacheEntry, CacheKind};
pub use code_image::{BuildId, LinkAddr, RuntimeAddr};
pub use debug_info::SourceFrame;
pub use debuginfod::Debuginfod;
#[cfg(feature = "debuginfod")]
pub use debuginfod::FileServer;
#[cfg(feature = "debuginfod")]
#[doc(hidden)]
pub use debuginfod::trust::{is_unknown_issuer, tls_config};
pub use host::running_vdso;
pub use module::{Code, Module, Origin, Placement, Symbol};
#[doc(hidden)]
pub use module::{RUNTIME_FUNCTION_SIZE, RUNTIME_LINE_SIZE};
pub use options::{HeldFiles, Options, RecordedSystem};
pub use probe_resolver::Architecture;
pub use problem::Problem;
#[doc(hidden)]
pub use shared_modules::SharedModules;
#[doc(hidden)]
pub use stored_names::StoredNames;
pub use symbolizer::Symbolizer;
#[doc(hidden)]
pub use unwind::{FrameState, Guide, SampledStack, StackCopy};
pub use unwind::{Mappings, StackEnd, Unwinder, UnwoundFrame};

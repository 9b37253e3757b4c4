//! Finds where a function, line or SDT marker is, so that a probe there catches every call.
//!
//! A [`Probe`] is what the user wrote, in the syntax of perf-probe(1). A [`Target`] is a program, a
//! library, the kernel or a module, of any [`Architecture`]. Together they give definitions, which
//! the `tracefs` crate installs; nothing here changes the system or needs a privilege.
//!
//! ```
//! use probe_resolver::{Architecture, Options, Target};
//!
//! let kallsyms = tempfile::NamedTempFile::new()?;
//! std::fs::write(&kallsyms, "c000000000000000 T _text\nc000000000001000 T vfs_read\n")?;
//! let mut options = Options::default();
//! options.kallsyms = Some(kallsyms.path().into());
//! options.architecture = Some(Architecture::Powerpc64ElfV2);
//!
//! // For a program, use `Target::user("./app", &options)`.
//! let definitions = Target::kernel(&options)?.resolve(&"vfs_read".parse()?)?;
//! // On ppc64le, calls from inside the kernel enter a function 8 bytes in.
//! assert_eq!(definitions[0].to_string(), "p:probe/vfs_read _text+4104");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![cfg_attr(not(feature = "resolve"), allow(dead_code, reason = "the policies serve resolving"))]

#[cfg(feature = "resolve")]
mod arguments;
#[cfg(feature = "resolve")]
mod caveats;
#[cfg(feature = "resolve")]
mod copies;
#[cfg(feature = "resolve")]
mod definitions;
#[cfg(feature = "resolve")]
mod error;
#[cfg(feature = "resolve")]
mod filter;
#[cfg(feature = "resolve")]
mod flow;
#[cfg(feature = "resolve")]
mod functions;
#[cfg(feature = "resolve")]
mod go;
mod instruction;
#[cfg(feature = "resolve")]
mod listings;
#[cfg(feature = "resolve")]
mod markers;
#[cfg(feature = "resolve")]
mod names;
mod policy;
#[cfg(feature = "resolve")]
mod repeats;
#[cfg(feature = "resolve")]
mod resolve;
#[cfg(feature = "resolve")]
mod site;
#[cfg(feature = "resolve")]
mod source;
#[cfg(feature = "resolve")]
mod syntax;
#[cfg(feature = "resolve")]
mod target;

#[cfg(feature = "resolve")]
pub use error::Error;
#[cfg(feature = "resolve")]
pub use filter::NameFilter;
pub use policy::Architecture;
#[cfg(feature = "resolve")]
pub use source::SourceError;
#[cfg(feature = "resolve")]
pub use syntax::Probe;
#[cfg(feature = "resolve")]
#[doc(hidden)]
pub use target::path_in_namespace;
#[cfg(feature = "resolve")]
pub use target::{Options, Target};
#[cfg(feature = "resolve")]
pub use tracefs::{ProbeDefinition, ProbeKind, ProbePlace};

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

mod arguments;
mod caveats;
mod copies;
mod definitions;
mod error;
mod filter;
mod flow;
mod functions;
mod listings;
mod markers;
mod names;
mod policy;
mod repeats;
mod resolve;
mod site;
mod source;
mod syntax;
mod target;

pub use error::Error;
pub use filter::NameFilter;
pub use policy::Architecture;
pub use source::SourceError;
pub use syntax::Probe;
pub use target::{Options, Target};
pub use tracefs::{ProbeDefinition, ProbeKind, ProbePlace};

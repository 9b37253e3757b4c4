//! Reads and edits the text of perf's configuration files, such as `~/.perfconfig`.
//!
//! The caller reads and writes the files, and decides what the settings mean. An edit changes only the
//! value that it sets, so comments, order and line ends stay.
//!
//! ```
//! use perf_config::{ConfigFile, Name};
//!
//! let mut file = ConfigFile::parse(b"[Report]\n  children = yes # for now\n".to_vec());
//! let name: Name = "report.children".parse()?;
//! assert_eq!(file.settings()[0].name, name);
//! file.set(&name, "no");
//! assert_eq!(file.text(), b"[Report]\n  children = no # for now\n");
//! # Ok::<(), perf_config::InvalidName>(())
//! ```

mod file;
mod name;
mod syntax;

pub use file::ConfigFile;
pub use name::{InvalidName, Name};
pub use syntax::Setting;

//! Copies a recording, and puts into the copy what other tools cannot find for themselves: build IDs,
//! the code of jitdumps, and unwound stacks. This is the work of `perf inject`.
//!
//! The caller supplies the recording and somewhere to write. The copy is never compressed. A hardware
//! trace is copied, unless [`Options::trace`] asks for its samples.
//!
//! ```
//! use perf_inject::{Input, Options, Output};
//! # use perfdata_format::{Attr, Event, Metadata, Record, Writer};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("perf.data");
//! # let mut metadata = Metadata::default();
//! # metadata.events.push(Event::new("cycles", Attr::default(), vec![]));
//! # let mut writer = Writer::pipe(std::fs::File::create(&path)?, metadata)?;
//! # writer.write_record(&Record::Sample(Default::default()))?;
//! # writer.finish()?;
//! # let copy = tempfile::tempfile()?;
//!
//! let mut options = Options::default();
//! options.jit = true;
//! let copied = perf_inject::inject(Input::Path(path), Output::File(&copy), &options)?;
//! assert_eq!(copied.samples, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build_ids;
mod call_chains;
mod copy;
mod decoded_trace;
mod error;
mod identities;
mod input;
mod jit;
mod options;
mod reordered;
mod waits;

pub use copy::{Output, inject};
pub use error::Error;
pub use input::Input;
pub use options::{BuildIds, Options};

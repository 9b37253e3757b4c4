//! Writes a recording in the forms that browsers and other tools read: a [`FlameGraph`], a [`Page`], and each
//! [`Format`].
//!
//! The caller opens a [`Session`], which orders and filters the samples, and supplies somewhere to
//! write. In every form a sample weighs its period, and those with room for them hold the profile's
//! [notes](Profile::notes).
//!
//! ```
//! use perf_export::{Format, Options};
//! use perf_session::Session;
//! # use perfdata_format::{Attr, Comm, Event, Metadata, Reader, Record, SampleType, Writer};
//! # let mut attr = Attr::default();
//! # (attr.sample_type, attr.sample_period) = (SampleType::TID, 100);
//! # let mut metadata = Metadata::default();
//! # metadata.events.push(Event::new("cycles", attr, vec![]));
//! # let mut writer = Writer::pipe(Vec::new(), metadata)?;
//! # writer.write_record(&Record::Comm(Comm { pid: 0, tid: 0, comm: b"make", is_exec: true }))?;
//! # writer.write_record(&Record::Sample(Default::default()))?;
//! # let reader = Reader::from_stream(std::io::Cursor::new(writer.finish()?))?;
//!
//! // For a file, use `Session::open("perf.data", ...)`.
//! let session = Session::new(reader, perf_session::Options::default())?;
//! let mut text = Vec::new();
//! perf_export::export(session, &Options::new(Format::Folded), &mut text)?;
//! assert_eq!(text, b"make;[unknown] 100\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bpf_value;
mod cgroup_labels;
mod draft;
mod firefox;
mod flamegraph;
#[cfg(feature = "fleet")]
mod fleet;
mod folded;
mod frame_kind;
mod json_lines;
mod perf_json;
mod pprof;
mod times;
mod weight_field;

use std::io::{self, BufWriter, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use perf_session::{Error, Profile, ProfileOptions, Session, Summary};

#[doc(hidden)]
pub use bpf_value::bpf_value_as_json;
#[doc(hidden)]
pub use cgroup_labels::CgroupLabels;
#[doc(hidden)]
pub use draft::{Draft, ReadableBy, path_of_open};
pub use flamegraph::{FlameGraph, FlameOptions, Page};
#[cfg(feature = "fleet")]
#[doc(hidden)]
pub use fleet::{FleetProfile, rejection_in_otlp_response};
#[doc(hidden)]
pub use perf_json::write_perf_json;

/// A form in which other tools read profiles. All but `JsonLines` hold one event: see
/// [`Profile::main_event`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Lines of `comm;outer;inner WEIGHT`.
    Folded,
    /// pprof's `profile.proto`.
    Pprof,
    /// The Firefox Profiler's processed profile.
    Firefox,
    /// A JSON object for each sample.
    JsonLines,
}

/// What [`export`] writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The form.
    pub format: Format,
    /// Gives inlined functions no frames of their own.
    pub no_inline: bool,
    /// Joins time on and off the CPU into one event. [`Format::Firefox`] does so unasked, where it
    /// can and no event was chosen, and [`Format::JsonLines`] never does.
    pub wall_time: bool,
    /// Does so, and follows each wait to the stack that ended it. [`Format::JsonLines`] gives that
    /// stack a key of its own.
    pub wakers: bool,
    /// Does so, and leaves out the threads that only slept, except from [`Format::JsonLines`].
    pub no_idle_threads: bool,
    /// Compresses with gzip, which is the default for [`Format::Pprof`] alone.
    pub gzip: bool,
}

impl Options {
    /// The defaults for a format.
    pub fn new(format: Format) -> Self {
        Self {
            format,
            no_inline: false,
            wall_time: false,
            wakers: false,
            no_idle_threads: false,
            gzip: format == Format::Pprof,
        }
    }
}

/// Writes the selected samples, or nothing if there are none. `out` need not be buffered.
pub fn export(
    session: Session,
    options: &Options,
    out: impl Write + Send,
) -> Result<Summary, Error> {
    if !options.gzip {
        return write_plain(session, options, out);
    }
    let mut encoder = GzEncoder::new(out, Compression::fast());
    let summary = write_plain(session, options, &mut encoder)?;
    encoder.finish().map_err(Error::Output)?;
    Ok(summary)
}

fn write_plain(
    mut session: Session,
    options: &Options,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let mut profile_options = ProfileOptions::default();
    profile_options.merge_core_types = true;
    profile_options.no_inline = options.no_inline;
    profile_options.no_thread_ids = options.format == Format::Folded;
    profile_options.by_address = options.format == Format::Pprof;
    profile_options.mark_depth_limit = matches!(options.format, Format::Folded | Format::Pprof);
    profile_options.spooled_timeline = options.format == Format::Firefox;
    let shows_waits = options.format == Format::Firefox
        && session.options_mut().selection.events.is_empty()
        && session.recording().has_wall_time();
    profile_options.wall_time = options.wall_time || shows_waits;
    profile_options.wakers = options.wakers;
    profile_options.no_idle_threads = options.no_idle_threads;
    let write: fn(&Profile, usize, &mut BufWriter<&mut dyn Write>) -> io::Result<()> =
        match options.format {
            Format::JsonLines => return json_lines::write(session, options, out),
            Format::Folded => |profile, event, out| folded::write(profile, event, out),
            Format::Pprof => |profile, event, out| pprof::write(profile, event, out),
            Format::Firefox => |profile, event, out| firefox::write(profile, event, out),
        };
    let (profile, summary) = Profile::collect(session, &profile_options)?;
    if let Some(event) = profile.main_event() {
        let mut out = BufWriter::with_capacity(256 << 10, &mut out as &mut dyn Write);
        write(&profile, event, &mut out).and_then(|()| out.flush()).map_err(Error::Output)?;
    }
    Ok(summary)
}

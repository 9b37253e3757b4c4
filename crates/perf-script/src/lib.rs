//! A recording as the lines of text that `perf script` and `perf evlist` print.
//!
//! The caller opens a [`Session`], which orders and filters the samples, and supplies somewhere to
//! write. The text is the same for any number of threads. The module [`python`] hands the samples
//! to one of perf's Python scripts instead.
//!
//! ```
//! use perf_session::Session;
//! # use perfdata_format::{Attr, Event, Metadata, Reader, Record, Sample, SampleType, Writer};
//! # let mut attr = Attr::default();
//! # attr.sample_type = SampleType::TIME;
//! # let mut metadata = Metadata::default();
//! # metadata.events.push(Event::new("cycles", attr, vec![]));
//! # let mut writer = Writer::pipe(Vec::new(), metadata)?;
//! # let mut sample = Sample::default();
//! # sample.time = Some(12_500_000_000);
//! # writer.write_record(&Record::Sample(sample))?;
//! # let reader = Reader::from_stream(std::io::Cursor::new(writer.finish()?))?;
//!
//! // For a file, use `Session::open("perf.data", ...)`.
//! let session = Session::new(reader, perf_session::Options::default())?;
//! let mut options = perf_script::Options::default();
//! options.fields.apply("time,event")?;
//!
//! let mut text = Vec::new();
//! perf_script::write_samples(session, &options, &mut text)?;
//! assert_eq!(text, b"   12.500000: cycles: \n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access_list;
mod attr_text;
mod body;
mod bpf_output;
mod branch_counters;
mod branch_path;
mod branches;
mod decoded;
mod digits;
mod disassembly;
mod dump;
mod error;
mod event_list;
mod fields;
mod function_texts;
mod header;
mod instruction;
mod memory;
mod output;
mod place;
mod plan;
mod prefix;
pub mod python;
mod registers;
mod side_records;
mod source_code;
mod text_poke;
mod time_of_day;
mod trace;
mod worker;

use std::io::Write;

#[doc(hidden)]
pub use access_list::{AccessListOptions, write_accesses};
pub use dump::write_raw_dump;
pub use error::Error;
pub use event_list::{EventListOptions, write_event_list};
pub use fields::{FieldError, FieldSelection};
pub use header::write_header;
use output::{Committer, EventText, TimeFormat};
use perf_session::{EventSwitch, Recording, Session, Summary, SwitchNames};
use plan::Plan;
use worker::LineWriter;

/// What [`write_samples`] prints of each sample.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The fields.
    pub fields: FieldSelection,
    /// Gives times nine decimals in place of six.
    pub nanoseconds: bool,
    /// What times count from.
    pub time_origin: TimeOrigin,
    /// Prints the sampled instruction in place of the call stack.
    pub hide_call_graph: bool,
    /// Leaves out the frames of inlined functions.
    pub no_inline: bool,
    /// Gives `srcline` the whole path of a source file, in place of its last part.
    pub full_source_path: bool,
    /// The most frames to print of a stack.
    pub max_stack: Option<usize>,
    /// The most blocks of code to print for `brstackinsn`.
    pub max_blocks: Option<usize>,
    /// Ends a stack at the first of these functions.
    pub last_functions: Vec<String>,
    /// Cuts a thread's name to eight bytes, and prints its CPU without brackets.
    pub latency_format: bool,
    /// Prints the path of the kernel's image, where names came from one, for `[kernel.kallsyms]`.
    pub kernel_path: bool,
    /// Prints samples only after one of this event.
    pub switch_on: Option<String>,
    /// Prints no samples after one of this event, until one of `switch_on`.
    pub switch_off: Option<String>,
    /// Also prints the samples that switch printing on and off.
    pub show_on_off_events: bool,
    /// Of a hardware trace, prints only what happens in calls of these functions, if any are named.
    pub graph_functions: Vec<String>,
    /// Pads the names of files to this width, so that what follows them lines up.
    pub dso_width: usize,
    /// Prints `insn` as `disasm`, and `brstackinsn` as `brstackdisasm`.
    pub disassemble: bool,
}

/// What a printed time counts from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeOrigin {
    /// The zero of the recording's clock.
    #[default]
    Clock,
    /// The first time that is printed.
    FirstLine,
    /// The time that was printed last.
    PreviousLine,
}

/// Writes each of the session's samples, and the other records that its options ask for.
///
/// The text is written in large pieces, so `out` needs no buffer.
pub fn write_samples(
    session: Session,
    options: &Options,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let plan = Plan::new(session.recording(), options)?;
    out.write_all(&plan.legend).map_err(perf_session::Error::Output)?;
    let mut committer = Committer::new(out, options, options.event_switch(session.recording())?);
    let (summary, _) = session
        .run(|| LineWriter::new(&plan, TimeFormat::new(options)), |text| committer.commit(text))?;
    Ok(summary)
}

/// As [`write_samples`], but each event's samples go to the output at its position in `by_event`,
/// if there is one. It also gives how many samples each of those got.
pub fn write_samples_by_event(
    session: Session,
    options: &Options,
    by_event: &mut [impl Write + Send],
    mut out: impl Write + Send,
) -> Result<(Summary, Vec<u64>), Error> {
    let plan = Plan { marks_samples: true, ..Plan::new(session.recording(), options)? };
    out.write_all(&plan.legend).map_err(perf_session::Error::Output)?;
    let mut committer = Committer::new(out, options, options.event_switch(session.recording())?);
    committer.parted = vec![EventText::default(); by_event.len()];
    let (summary, _) = session.run(
        || LineWriter::new(&plan, TimeFormat::new(options)),
        |text| {
            committer.commit(text)?;
            for (text, out) in committer.parted.iter_mut().zip(&mut *by_event) {
                out.write_all(&text.bytes)?;
                text.bytes.clear();
            }
            Ok(())
        },
    )?;
    Ok((summary, committer.parted.iter().map(|text| text.samples).collect()))
}

impl Options {
    fn event_switch(&self, recording: &Recording) -> Result<EventSwitch, Error> {
        let (on, off) = (self.switch_on.as_ref(), self.switch_off.as_ref());
        Ok(EventSwitch::new(
            recording,
            SwitchNames { on, off, shows_turns: self.show_on_off_events },
        )?)
    }
}

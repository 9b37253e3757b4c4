//! Opens a recording and runs a view over it.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, io, thread};

use perfdata_format::{Reader, RecordKind, SampleTimes, SampleType};

use crate::archive;
use crate::dlfilter::FilterChain;
use crate::pipeline::Pipeline;
use crate::progress::Observer;
use crate::selection::Filter;
use crate::sequencer::Sequencer;
use crate::source::Input;
use crate::summary::warn_of_shortfall;
use crate::{
    Dlfilter, Error, Event, Progress, RecordSource, Recording, RuntimeUnwinder, Scrutiny,
    Selection, Stored, Summary, TimeRanges, TraceOptions, Worker, trace,
};

/// How to read a recording.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Which samples to keep.
    pub selection: Selection,
    /// Native filters, which a sample must pass too. They run on the thread that calls [`Session::run`].
    pub dlfilters: Vec<Dlfilter>,
    /// Where to look for names.
    pub symbols: symbolizer::Options,
    /// How many threads to use. The default is one for each CPU.
    pub jobs: Option<NonZeroUsize>,
    /// The types of the other records that workers are shown among the samples.
    pub side_records: Vec<RecordKind>,
    /// Leaves the records in the order in which they were written.
    pub file_order: bool,
    /// Shows each sample record exactly once, for a view that writes a recording: a guest's too, and
    /// one with a group's counters only for the event that took it.
    pub verbatim_samples: bool,
    /// How closely to look at stacks and frames, for [`Summary::health`].
    pub scrutiny: Scrutiny,
    /// Keeps the interpreter's own frames in the stacks that have Python's.
    pub interpreter_frames: bool,
    /// Makes these samples of a hardware trace, if the recording has one and is [opened](Session::open)
    /// from a file. Their events follow the recorded ones.
    pub trace: Option<TraceOptions>,
    /// Lengthens the stacks of `--call-graph lbr` with the callers that a thread's previous sample had.
    pub stitch_lbr: bool,
    /// Weighs a sample by this field of its tracepoint or probe, which then is its period to every
    /// worker. A negative value weighs nothing, and that of a sampled tracepoint is multiplied by the
    /// recorded period. Events that lack the field are not selected. It is read when the session opens.
    pub weight_field: Option<String>,
    /// Gives the sample of a wait what it takes to name its waker's frames.
    #[doc(hidden)]
    pub follows_wakers: bool,
    /// Unwinds the stacks of the runtimes that it knows, for a recorder.
    #[doc(hidden)]
    pub runtimes: Option<Arc<dyn RuntimeUnwinder>>,
    /// Bounds the memory of a session that runs for days: it soon forgets the threads that have
    /// ended and the files that are no longer mapped, and keeps no names of cgroups.
    #[doc(hidden)]
    pub is_endless: bool,
    /// Once another thread sets this, any view ends at its next batch, with [`Error::Output`].
    #[doc(hidden)]
    pub is_cancelled: Arc<AtomicBool>,
    /// Whether samples may go to [`Worker::bare_sample`].
    pub(crate) bare_samples: bool,
    /// Whether each record goes to [`Worker::any_record`].
    pub(crate) every_record: bool,
}

impl Options {
    pub(crate) fn job_count(&self) -> usize {
        self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

/// A recording that is ready for one pass.
pub struct Session {
    /// The recording's own comes first.
    inputs: Vec<Input>,
    recording: Arc<Recording>,
    sample_times: Option<SampleTimes>,
    pub(crate) options: Options,
    observer: Option<Observer>,
    end_observer: Option<EndObserver>,
}

type EndObserver = Box<dyn FnOnce(&Summary) + Send>;

impl Session {
    /// Opens the file, named pipe, `--threads` folder or [archive](crate::write_archive) at `path`.
    pub fn open(path: impl AsRef<Path>, mut options: Options) -> Result<Self, Error> {
        let (reader, path) = open_reader(path.as_ref(), &mut options)?;
        let status = path.metadata().map_err(perfdata_format::Error::from)?;
        let modified = status.modified().ok();
        let can_be_reread = status.is_file() || status.is_dir();
        let path_of_trace = can_be_reread.then_some(path.as_path());
        let mut session =
            Self::of_source(reader, path_of_trace, options, |it| it.modified = modified)?;
        if session.lacks_duration() && can_be_reread {
            session.sample_times = Some(measure_duration(Reader::open(path)?));
        }
        Ok(session)
    }

    /// Takes records from any source, such as a [`Reader`] of standard input.
    pub fn new(source: impl RecordSource + 'static, options: Options) -> Result<Self, Error> {
        Self::of_source(source, None, options, |_| {})
    }

    /// Takes the records that were made up for stored samples.
    #[doc(hidden)]
    pub fn of_stored(
        source: impl RecordSource + 'static,
        stored: Stored,
        mut options: Options,
    ) -> Result<Self, Error> {
        // Why a stack was cut or a frame has no name was judged when the files were at hand.
        options.scrutiny = Scrutiny::Losses;
        Self::of_source(source, None, options, |recording| {
            for (event, field) in recording.events.iter_mut().zip(&stored.weight_fields) {
                event.stored_weight_field.clone_from(field);
            }
            recording.stored = Some(Arc::new(stored));
        })
    }

    /// Merges more records into the recording's by time, such as the samples that a decoder makes of
    /// a hardware trace. They share the recording's clock, threads and mappings.
    ///
    /// The source's events follow the others in a new [`recording`](Self::recording), at the positions
    /// that this returns; to select one, use [`options_mut`](Self::options_mut). As in any source, a
    /// record waits in memory until the second `FINISHED_ROUND` after it.
    pub fn add_source(
        &mut self,
        source: impl RecordSource + 'static,
    ) -> Result<Range<usize>, Error> {
        let added = Recording::new(source.metadata().clone(), source.container().clone());
        let first = self.recording.events.len();
        let recording = self.recording.with_events_of(added);
        let events = first..recording.events.len();
        let input = Input::new(source, events.clone());
        for input in self.inputs.iter().filter(|input| !input.is_decoded).chain([&input]) {
            let can_be_sorted = input.can_be_sorted(&recording);
            let lacks_time = |event: &&Event| {
                !can_be_sorted || !event.attr.sample_type.contains(SampleType::TIME)
            };
            if let Some(event) = recording.events[input.events.clone()].iter().find(lacks_time) {
                return Err(Error::MergeWithoutTimes { event: event.name.clone() });
            }
        }
        let has_counters = |event: &&Event| event.attr.sample_type.contains(SampleType::READ);
        if let Some(event) = recording.events[first..].iter().find(has_counters) {
            return Err(Error::MergeWithCounters { event: event.name.clone() });
        }
        self.inputs.push(input);
        self.recording = Arc::new(recording);
        Ok(events)
    }

    /// The events and header. It is shared, so that workers can refer to it during the run.
    pub fn recording(&self) -> &Arc<Recording> {
        &self.recording
    }

    /// The options, which a view may add to before it runs.
    pub fn options_mut(&mut self) -> &mut Options {
        &mut self.options
    }

    /// Has `observer` called after every few hundred samples, on any thread. It is dropped when
    /// [`run`](Self::run) has read them all.
    pub fn on_progress(&mut self, observer: impl FnMut(Progress) + Send + 'static) {
        self.observer = Some(Box::new(observer));
    }

    /// Has `observer` called once [`run`](Self::run) has read everything, so that the caller learns
    /// of losses even from a view that keeps the summary, or fails to write its output.
    pub fn on_end(&mut self, observer: impl FnOnce(&Summary) + Send + 'static) {
        self.end_observer = Some(Box::new(observer));
    }

    /// Shows every selected sample to one of the workers that `new_worker` makes, and passes their
    /// outputs to `commit` in the order of the samples, whatever the number of threads.
    ///
    /// It gives back the workers, and logs a warning if the recording was damaged or incomplete.
    pub fn run<W: Worker>(
        self,
        new_worker: impl FnMut() -> W,
        mut commit: impl FnMut(&mut W::Output) -> io::Result<()> + Send,
    ) -> Result<(Summary, Vec<W>), Error> {
        if self.lacks_duration() {
            return Err(Error::UnknownDuration);
        }
        let Self { inputs, recording, sample_times, mut options, observer, end_observer } = self;
        options.every_record = W::SEES_EVERY_RECORD;
        let times = sample_times.unwrap_or_default();
        let filter = Filter::new(options.selection.clone(), &recording, times.first, times.last)?;
        let jobs = options.job_count();
        let mut workers: Vec<W> = std::iter::repeat_with(new_worker).take(jobs).collect();

        let start = || FilterChain::start(&options.dlfilters, W::PLACES_PRINTED_TEXT, &recording);
        let mut chain = (!options.dlfilters.is_empty()).then(start).transpose()?;
        let has_warned = inputs[0].source.shortfall().is_some();
        let sequencer = Sequencer::new(inputs, &recording, &filter, &options, observer);
        let commit = |output: &mut W::Output| {
            if options.is_cancelled.load(Ordering::Relaxed) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            commit(output)
        };
        let summary = Pipeline::new(&recording, &filter, &options, sequencer, commit)
            .run(&mut workers, chain.as_mut());
        let stopped = chain.map_or(Ok(()), FilterChain::stop);
        let mut summary = summary?;
        summary.emptied_by = filter.emptied_by();
        stopped?;
        warn_of_shortfall(summary.shortfall.filter(|_| !has_warned));
        summary.warn();
        if let Some(observer) = end_observer {
            observer(&summary);
        }
        Ok((summary, workers))
    }

    /// `complete` adds what the source does not say of its recording. `path` is where that can be read
    /// again.
    fn of_source(
        source: impl RecordSource + 'static,
        path: Option<&Path>,
        options: Options,
        complete: impl FnOnce(&mut Recording),
    ) -> Result<Self, Error> {
        let metadata = source.metadata().clone();
        if metadata.events.is_empty() {
            return Err(Error::NoEvents);
        }
        warn_of_shortfall(source.shortfall());
        let sample_times = metadata.features.sample_times.clone().filter(|times| times.last != 0);
        let mut recording = Recording::new(metadata, source.container().clone());
        complete(&mut recording);
        let mut inputs = vec![Input::new(source, 0..recording.events.len())];
        if options.trace == Some(TraceOptions::default()) {
            // No samples of it are wanted.
            recording.is_trace_handled = path.is_some();
        } else if let Some((path, trace_options)) = path.zip(options.trace.as_ref()) {
            match trace::decode(path, &recording, trace_options, &options)? {
                Some(Ok(decoded)) => {
                    let first = recording.events.len();
                    recording = recording.with_decoded_events(&decoded);
                    inputs.push(Input {
                        is_decoded: true,
                        ..Input::new(decoded, first..recording.events.len())
                    });
                }
                Some(Err(reason)) => {
                    log::warn!(
                        "only the ordinary samples are shown, and not the recording's trace: {reason}"
                    );
                    recording.is_trace_handled = true;
                }
                None => {}
            }
        }
        let is_chosen = recording.choose_events(&options.selection.events)?;
        if let Some(field) = &options.weight_field {
            let lacking = recording.weigh_by(field, &is_chosen)?.join(", ");
            if !lacking.is_empty() {
                log::warn!("the events with no number `{}` are left out: {lacking}", field.trim());
            }
        }
        Ok(Self {
            inputs,
            recording: Arc::new(recording),
            sample_times,
            options,
            observer: None,
            end_observer: None,
        })
    }

    pub(crate) fn may_wait_for_input(&self) -> bool {
        self.inputs.iter().any(Input::may_wait)
    }

    fn lacks_duration(&self) -> bool {
        self.sample_times.is_none()
            && self.options.selection.time.as_ref().is_some_and(TimeRanges::needs_duration)
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("options", &self.options).finish_non_exhaustive()
    }
}

/// Also gives the recording's path, which for an archive is in the bundle that `options` now hold.
pub(crate) fn open_reader(path: &Path, options: &mut Options) -> Result<(Reader, PathBuf), Error> {
    match Reader::open(path) {
        Err(perfdata_format::Error::NotPerfData { start })
            if archive::is_compressed(&start) && path.is_file() =>
        {
            let folder =
                archive::unpack(path)?.ok_or(perfdata_format::Error::NotPerfData { start })?;
            let root: &Path = folder.as_ref();
            let path = root.join(archive::RECORDING);
            options.symbols.bundle = Some(symbolizer::Bundle::new(folder));
            Ok((Reader::open(&path)?, path))
        }
        reader => {
            // `record --kcore` keeps the kernel's symbols beside the recording.
            let symbols = Some(path.join("kcore_dir/kallsyms")).filter(|file| file.is_file());
            options.symbols.kallsyms = options.symbols.kallsyms.take().or(symbols);
            Ok((reader?, path.to_owned()))
        }
    }
}

/// Finds what the header does not say. A fault in the file is left for the real pass to report.
fn measure_duration(mut reader: Reader) -> SampleTimes {
    let mut times = SampleTimes { first: u64::MAX, last: 0 };
    while let Ok(Some(block)) = reader.next_block() {
        let samples = block.records().filter(|record| record.kind() == RecordKind::SAMPLE);
        for time in samples.filter_map(|record| record.time()) {
            times = SampleTimes { first: times.first.min(time), last: times.last.max(time) };
        }
    }
    times
}

//! Records the process that it runs in.
//!
//! The events are opened on the threads that exist, but not on the recorder's, and are inherited
//! from there. So the threads that the recorder starts are not sampled, and all other new ones are.
//! The recorder is steered through perf's pipes for commands, which need no signal handler.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::{env, process};

use anyhow::Context;
use event_spec::{Catalogue, EventList, Rate};
use event_targets::procfs;
use perf_events::Host;
use perf_record::{Destination, Options, Plan, Target};
use perfdata_format::SampleType;
use pyo3::prelude::*;

use crate::job::Job;
use crate::{settings, warnings};

/// A running recording. Dropping it ends that too.
#[pyclass(module = "perf_cli._native")]
pub(crate) struct Recorder {
    /// A forked child has a copy of all this, and must not stop its parent's recording.
    owner: u32,
    commands: PipeWriter,
    /// The recorder opens its own by this one's number. It also keeps a command from raising SIGPIPE.
    _command_reader: PipeReader,
    /// It is never locked, but a class must be `Sync`.
    job: Mutex<Job<()>>,
}

#[pymethods]
impl Recorder {
    /// Returns once samples are being taken. `notes_health` is for a file that may never be read.
    #[new]
    #[pyo3(signature = (path, *, events, frequency, notes_health))]
    fn start(
        py: Python<'_>,
        path: PathBuf,
        events: Vec<String>,
        frequency: Option<u64>,
        notes_health: bool,
    ) -> PyResult<Self> {
        let (command_reader, mut commands) = io::pipe()?;
        let (mut answers, answer_writer) = io::pipe()?;
        let control = format!("fd:{},{}", command_reader.as_raw_fd(), answer_writer.as_raw_fd());
        // Commands are first read when the events are on.
        commands.write_all(b"ping\n")?;
        let job = Job::start(move |_outlet| {
            // If the recorder fails, closing this ends the wait for its answer.
            let _answer_writer = answer_writer;
            let mut options = options(frequency);
            options.control = Some(control.parse()?);
            let recorder = open(&events, options).context("cannot record")?;
            let summary = recorder.run(&Destination::File(path), None)?;
            if notes_health {
                warnings::note_health(&summary.health);
            }
            Ok(())
        })?;
        let job = Mutex::new(job);
        let mut this =
            Self { owner: process::id(), commands, _command_reader: command_reader, job };
        if py.detach(|| answers.read_exact(&mut [0])).is_err() {
            this.stop(py)?;
        }
        warnings::issue(py)?;
        Ok(this)
    }

    /// Returns once the file is complete.
    fn stop(&mut self, py: Python<'_>) -> PyResult<()> {
        self.ask_to_stop()?;
        self.job.get_mut().unwrap_or_else(PoisonError::into_inner).next(py)?;
        Ok(())
    }
}

impl Recorder {
    fn ask_to_stop(&mut self) -> io::Result<()> {
        if self.owner == process::id() { self.commands.write_all(b"stop\n") } else { Ok(()) }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        _ = self.ask_to_stop();
    }
}

/// Those of `perf-cli flamegraph`.
fn options(frequency: Option<u64>) -> Options {
    let in_home = || Some(env::home_dir()?.join(".debug"));
    let mut options = Options::default();
    options.rate = frequency.map(Rate::Frequency);
    options.call_graph = "unwind".parse().expect("it is a method");
    options.sample_fields = SampleType::CPU;
    options.inherit = Some(true);
    options.build_id_dir = settings::cache_from_environment().or_else(in_home);
    options
}

/// Opens the events on every thread but the calling one.
fn open(events: &[String], mut options: Options) -> anyhow::Result<perf_record::Recorder<'static>> {
    let own_thread = nix::unistd::gettid().as_raw().cast_unsigned();
    loop {
        let host = Host::detect()?;
        let mut list = EventList::new(Catalogue::of_this_machine());
        events.iter().try_for_each(|event| list.add(event))?;
        let mut threads = procfs::threads(process::id());
        threads.retain(|&thread| thread != own_thread);
        options.target = Target::Threads(threads);
        let plan = Plan::new(list, options.clone(), host);
        match plan.and_then(|plan| perf_record::Recorder::open(plan, None)) {
            // It has ended since it was listed.
            Err(perf_record::Error::NoSuchTask(_)) => {}
            opened => return Ok(opened?),
        }
    }
}

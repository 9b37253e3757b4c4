//! Runs the Python scripts that people have written for `perf script -s`.
//!
//! The script runs in a child process, so nothing here links to Python. Once it has begun, the
//! child says which handlers the script has. The session's workers then write the calls of those
//! handlers as one long pickle, which Python carries out without running any code of ours.
//!
//! ```no_run
//! use perf_script::python::{self, Script};
//! use perf_session::{Options, Session};
//!
//! let session = Session::open("perf.data", Options::default())?;
//! let outcome = python::run(session, &Script::new("count.py"))?;
//! assert!(outcome.status.success());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod branches;
mod callchain;
mod calls;
mod error;
mod handlers;
mod interpreter;
mod memo;
mod pickle;
mod plan;
mod sample_dict;
mod starter;
mod tracepoint;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, thread};

use perf_session::{Session, Summary};

use self::calls::CallWriter;
pub use self::error::Error;
use self::handlers::Handlers;
use self::interpreter::Interpreter;
use self::memo::Memo;
use self::plan::Plan;
pub use self::starter::starter_script;

/// One Python keeps no more workers busy, and each has a share of its memory.
const MOST_USEFUL_JOBS: NonZeroUsize = NonZeroUsize::new(4).unwrap();

/// A script, and how to run it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Script {
    /// Its file.
    pub path: PathBuf,
    /// What follows that in `sys.argv`.
    pub arguments: Vec<OsString>,
    /// The program that runs it. The default is the `python3` on the `PATH`.
    pub interpreter: PathBuf,
    /// Gives it an empty standard input in place of this process's, as when that has the recording.
    pub no_stdin: bool,
    /// Leaves the frames of inlined functions out of stacks.
    pub no_inline: bool,
    /// The most frames to give of a stack.
    pub max_stack: Option<usize>,
    /// The numbers and names for `Util.syscall_name`, which gives any other as its number.
    pub system_calls: Vec<(i64, String)>,
    /// Once this is set the script gets no more events, and its `trace_end` is called.
    pub stop: Arc<AtomicBool>,
}

impl Script {
    /// The script in this file, with no arguments.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            arguments: Vec::new(),
            interpreter: "python3".into(),
            no_stdin: false,
            no_inline: false,
            max_stack: None,
            system_calls: Vec::new(),
            stop: Arc::default(),
        }
    }
}

/// How a script's run ended.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Python's status. A script that raised has printed its traceback, and failed.
    pub status: ExitStatus,
    /// What was read, unless the script ended or was stopped before the recording's end.
    pub summary: Option<Summary>,
}

/// Calls the script's handlers for each of the session's samples, and waits for it to end.
///
/// The script writes to this process's standard output and error.
pub fn run(session: Session, script: &Script) -> Result<Outcome, Error> {
    let mut interpreter = Interpreter::start(script)?;
    let fed = interpreter.handlers().and_then(|handlers| match handlers {
        Some(handlers) => feed(session, script, &handlers, &mut interpreter),
        None => Ok(None),
    });
    let status = interpreter.wait()?;
    Ok(Outcome { status, summary: fed? })
}

fn feed(
    mut session: Session,
    script: &Script,
    handlers: &Handlers,
    interpreter: &mut Interpreter,
) -> Result<Option<Summary>, Error> {
    let recording = Arc::clone(session.recording());
    let plan = Plan::new(&recording, script, handlers);
    let options = session.options_mut();
    options.side_records = plan.side_records();
    let cpus = thread::available_parallelism().unwrap_or(NonZeroUsize::MIN);
    let jobs = options.jobs.get_or_insert(cpus.min(MOST_USEFUL_JOBS)).get();

    if interpreter.send(&calls::prologue(&plan)).is_err() {
        return Ok(None);
    }
    let mut workers = 0;
    let new_worker = || {
        workers += 1;
        CallWriter::new(&plan, Memo::new(workers - 1, jobs))
    };
    let outcome = session.run(new_worker, |calls: &mut Vec<u8>| {
        if script.stop.load(Ordering::Relaxed) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        interpreter.send(calls)?;
        calls.clear();
        Ok(())
    });
    let outcome = match outcome {
        Ok((summary, _)) => Ok(Some(summary)),
        // The script was stopped or has ended, and its status says which.
        Err(perf_session::Error::Output(_)) => Ok(None),
        // The samples before the damage are worth their report.
        Err(error @ perf_session::Error::Read(_)) => Err(error.into()),
        Err(error) => return Err(error.into()),
    };
    interpreter.send(&pickle::END).ok();
    outcome
}

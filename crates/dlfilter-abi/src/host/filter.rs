//! A loaded filter, from `start` to `stop`.

use std::ffi::{CString, OsString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::sys::{Instance, StdoutUser, flush_stdout};
use super::{Batch, Error, Resolver, search};
use crate::Verdict;

/// When a filter sees a sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Before the built-in filters: `filter_event_early`.
    Early,
    /// After them: `filter_event`.
    Late,
}

impl Stage {
    pub(super) fn function(self) -> &'static str {
        match self {
            Stage::Early => "filter_event_early",
            Stage::Late => "filter_event",
        }
    }
}

/// A loaded filter. It stays on one thread, and is stopped when dropped.
pub struct Filter {
    path: PathBuf,
    instance: Instance,
    running: bool,
    _stdout: StdoutUser,
}

impl Filter {
    /// Loads a filter, whose `args` callback will return `arguments`.
    ///
    /// A name with no `/` is looked for in the current folder, `$PERF_EXEC_PATH/dlfilters`, the
    /// folders where perf is usually installed, and the dynamic linker's paths. Filters loaded from
    /// one file have their own arguments and `data`, and share its global variables.
    pub fn load(name: &Path, arguments: &[OsString]) -> Result<Self, Error> {
        let c_string = |argument: &OsString| {
            CString::new(argument.as_bytes())
                .map_err(|_| Error::NulInArgument { argument: argument.clone() })
        };
        let arguments = arguments.iter().map(c_string).collect::<Result<_, _>>()?;
        // Its initializers may print.
        let stdout = StdoutUser::new();
        let object = search::open(name)?;
        if !object.has_entry_point() {
            return Err(Error::NoEntryPoint { path: name.into() });
        }
        let instance = Instance::new(object, arguments);
        Ok(Self { path: name.into(), instance, running: false, _stdout: stdout })
    }

    /// Calls `start`, unless the filter is running, and flushes C's `stdout`.
    ///
    /// As in perf, any result but 0 is a failure, and `stop` is called after it.
    pub fn start(&mut self) -> Result<(), Error> {
        if self.running {
            return Ok(());
        }
        let code = self.instance.start();
        flush_stdout();
        self.running = true;
        if code == 0 {
            return Ok(());
        }
        // The first error is the one to report.
        let _ = self.stop();
        Err(self.failure("start", code))
    }

    /// Calls `stop`, if the filter is running, and flushes C's `stdout`.
    pub fn stop(&mut self) -> Result<(), Error> {
        if !std::mem::take(&mut self.running) {
            return Ok(());
        }
        let code = self.instance.stop();
        flush_stdout();
        self.check("stop", code)
    }

    /// Whether the filter looks at samples in this stage.
    #[inline]
    pub fn has(&self, stage: Stage) -> bool {
        self.instance.has(stage)
    }

    /// Asks the filter about sample `index` of `batch`, starting it first if it is not running.
    ///
    /// # Panics
    /// If the batch has no such sample.
    #[inline]
    pub fn filter(
        &mut self,
        stage: Stage,
        batch: &Batch,
        index: usize,
        resolver: &mut dyn Resolver,
    ) -> Result<Verdict, Error> {
        if !self.running {
            self.start()?;
        }
        let code = self.instance.filter(stage, batch.row(index), resolver);
        self.check(stage.function(), code)?;
        Ok(Verdict::keep_if(code == 0))
    }

    #[inline]
    fn check(&self, function: &'static str, code: c_int) -> Result<(), Error> {
        if code < 0 { Err(self.failure(function, code)) } else { Ok(()) }
    }

    fn failure(&self, function: &'static str, code: c_int) -> Error {
        Error::Failed { path: self.path.clone(), function, errno: code.saturating_abs() }
    }
}

impl Drop for Filter {
    fn drop(&mut self) {
        // A caller that wants the error calls `stop` itself.
        let _ = self.stop();
    }
}

//! The recording to copy, which some changes read more than once.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::path::PathBuf;

use perf_session::{Session, TraceOptions};
use perfdata_format::{Error as FormatError, Reader};

use crate::error::Error;
use crate::options::Options;

/// A recording in any form.
#[derive(Debug)]
#[non_exhaustive]
pub enum Input {
    /// A file, a named pipe or a `--threads` folder.
    Path(PathBuf),
    /// An open file or pipe.
    File(File),
}

impl Input {
    pub(crate) fn reader(&self) -> Result<Reader, FormatError> {
        match self {
            Self::Path(path) => Reader::open(path),
            Self::File(file) => Reader::from_file(file.try_clone()?),
        }
    }

    /// A session that shows each sample once, with all of its frames.
    pub(crate) fn session(&self, options: &Options) -> Result<Session, Error> {
        Ok(Session::new(self.reader()?, session_options(options))?)
    }

    /// The same, with the samples of its hardware trace. It must be rereadable.
    pub(crate) fn decoding_session(
        &self,
        trace: &TraceOptions,
        options: &Options,
    ) -> Result<Session, Error> {
        let mut session_options = session_options(options);
        session_options.trace = Some(trace.clone());
        let path = match self {
            Self::Path(path) => path.clone(),
            Self::File(file) => format!("/proc/self/fd/{}", file.as_raw_fd()).into(),
        };
        Ok(Session::open(path, session_options)?)
    }

    /// Drains a pipe into a temporary file.
    pub(crate) fn into_rereadable(self) -> Result<Self, Error> {
        let mut file = match self {
            Self::Path(ref path) if path.is_dir() => return Ok(self),
            Self::Path(path) => File::open(path).map_err(FormatError::from)?,
            Self::File(file) => file,
        };
        if file.metadata().map_err(FormatError::from)?.is_file() {
            return Ok(Self::File(file));
        }
        let mut kept = tempfile::tempfile().map_err(Error::Temporary)?;
        io::copy(&mut file, &mut kept).map_err(Error::Temporary)?;
        Ok(Self::File(kept))
    }
}

fn session_options(options: &Options) -> perf_session::Options {
    let mut session_options = perf_session::Options::default();
    session_options.symbols = options.symbols.clone();
    session_options.verbatim_samples = true;
    session_options.interpreter_frames = true;
    session_options
}

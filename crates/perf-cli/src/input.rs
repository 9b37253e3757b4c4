//! Finds and opens the recording that a reading command was given.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use clap::Args;
use perf_session::{Options, Session};
use perfdata_format::{Error as FormatError, Reader};

#[derive(Debug, Args)]
pub(crate) struct InputFlags {
    /// The recording, or - for standard input [default: perf.data, or standard input if that is a pipe]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) input: Option<PathBuf>,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    force: bool,
}

impl InputFlags {
    pub(crate) fn new(path: &Path, force: bool) -> Self {
        Self { input: Some(path.to_owned()), force }
    }

    /// Opens the recording and runs `view` on it, adding its name and the next step to any error.
    pub(crate) fn with_session<T>(
        &self,
        options: Options,
        view: impl FnOnce(Session) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.with_path(|path| {
            let mut session = open(path, options)?;
            crate::progress::follow(&mut session);
            view(session)
        })
    }

    /// Runs `read` on the recording's path, adding its name and the next step to any error.
    pub(crate) fn with_path<T>(
        &self,
        read: impl FnOnce(Option<&Path>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let path = self.path();
        self.check_owner().and_then(|()| read(path)).map_err(|error| {
            if matches!(
                session_error(&error),
                Some(perf_session::Error::Output(_) | perf_session::Error::Dlfilter(_))
            ) || error.is::<io::Error>()
            {
                return error;
            }
            let name = self.name();
            anyhow::anyhow!(
                "cannot read {name}: {error:#}{}",
                self.next_step(&error).map(|step| format!(". {step}")).unwrap_or_default()
            )
        })
    }

    pub(crate) fn name(&self) -> String {
        self.path().map_or("standard input".into(), |path| path.display().to_string())
    }

    /// `None` for standard input.
    pub(crate) fn path(&self) -> Option<&Path> {
        let is_pipe = || {
            standard_input()
                .and_then(|file| file.metadata())
                .is_ok_and(|it| it.file_type().is_fifo())
        };
        match &self.input {
            Some(path) => Some(path.as_path()).filter(|path| path.as_os_str() != "-"),
            None => Some(Path::new("perf.data")).filter(|_| !is_pipe()),
        }
    }

    /// A recording names files for us to read, so a stranger's needs consent.
    fn check_owner(&self) -> anyhow::Result<()> {
        let owners = [0, nix::unistd::geteuid().as_raw()];
        let status = self.path().and_then(|path| path.metadata().ok());
        if !self.force && status.is_some_and(|status| !owners.contains(&status.uid())) {
            bail!("it belongs to another user. Add -f to read it all the same");
        }
        Ok(())
    }

    fn next_step(&self, error: &anyhow::Error) -> Option<&'static str> {
        let error = match session_error(error)? {
            perf_session::Error::Read(error) => error,
            perf_session::Error::NoEvents => {
                return Some("See what the recorder printed, and record again");
            }
            _ => return None,
        };
        Some(match error {
            FormatError::Io(error) => match error.kind() {
                io::ErrorKind::NotFound => {
                    "Make one with `perf-cli record -- COMMAND`, or name one with -i FILE"
                }
                io::ErrorKind::PermissionDenied => {
                    "Read it as the user who recorded it, or have them change its owner"
                }
                _ => return None,
            },
            FormatError::Empty if self.input.is_none() && self.path().is_none() => {
                "Pipe `perf-cli record -o -` into it, or name a file with -i FILE"
            }
            FormatError::Empty => "See what the recorder printed, and record again",
            FormatError::NotPerfData { .. } | FormatError::NotPerfDirectory => {
                "Name a file that `perf-cli record` or `perf record` wrote, unpacked if it was compressed later"
            }
            _ => "Fetch a sound copy, or record again",
        })
    }
}

fn open(path: Option<&Path>, options: Options) -> Result<Session, perf_session::Error> {
    let Some(path) = path else {
        let reader = standard_input().map_err(FormatError::from).and_then(Reader::from_file);
        return Session::new(reader?, options);
    };
    Session::open(path, options)
}

fn session_error(error: &anyhow::Error) -> Option<&perf_session::Error> {
    match error.downcast_ref() {
        Some(perf_script::Error::Session(error)) => Some(error),
        _ => error.downcast_ref(),
    }
}

fn standard_input() -> io::Result<File> {
    Ok(io::stdin().as_fd().try_clone_to_owned()?.into())
}

/// Standard output without the standard library's line buffer, which would split large writes.
pub(crate) fn standard_output() -> anyhow::Result<File> {
    Ok(io::stdout().as_fd().try_clone_to_owned().context("cannot use standard output")?.into())
}

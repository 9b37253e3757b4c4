//! Finds and opens the recording that a reading command was given.

use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc;

use anyhow::bail;
use clap::Args;
use perf_session::{Options, Session};
use perfdata_format::{Error as FormatError, Reader};

use crate::data_set_flags::{DataSetFlags, is_stored};
use crate::messages::HealthNotes;
use crate::standard_streams::standard_input;

#[derive(Debug, Args)]
pub(crate) struct InputFlags {
    /// The recording, or - for standard input [default: perf.data, or standard input if that is a pipe]
    #[arg(short, long, value_name = "FILE")]
    pub(crate) input: Option<PathBuf>,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    pub(crate) force: bool,
    /// What messages call a recording whose path would mean nothing to the user.
    #[arg(skip)]
    pub(crate) description: Option<&'static str>,
    /// Set by the views that read data sets.
    #[arg(skip)]
    pub(crate) data_sets: Option<DataSetFlags>,
}

impl InputFlags {
    pub(crate) fn new(path: &Path, force: bool) -> Self {
        Self { input: Some(path.to_owned()), force, description: None, data_sets: None }
    }

    /// Takes on the same flags from before the subcommand.
    pub(crate) fn inherit(&mut self, outer: &Self) {
        self.input = self.input.take().or_else(|| outer.input.clone());
        self.force |= outer.force;
    }

    /// Opens the recording and runs `view` on it, adding its name and the next step to any error.
    /// If all of it was read, `notes` then tell how good the data is, even if the view failed.
    pub(crate) fn with_session<T>(
        &self,
        options: Options,
        notes: HealthNotes,
        view: impl FnOnce(Session) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.with_path(|path| {
            let mut session = match self.stored_form() {
                Some(flags) => flags.session(&self.file(), options)?,
                None => open(path, options)?,
            };
            crate::progress::follow(&mut session);
            let (sender, receiver) = mpsc::channel();
            session.on_end(move |summary| _ = sender.send(summary.health.clone()));
            let outcome = view(session);
            if let Ok(health) = receiver.try_recv() {
                notes.warn(&health);
            }
            outcome
        })
    }

    /// Runs `read` on the recording's path, adding its name and the next step to any error.
    pub(crate) fn with_path<T>(
        &self,
        read: impl FnOnce(Option<&Path>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let path = self.path();
        self.check().and_then(|()| read(path)).map_err(|error| {
            if matches!(
                session_error(&error),
                Some(perf_session::Error::Output(_) | perf_session::Error::Dlfilter(_))
            ) || error.is::<io::Error>()
            {
                return error;
            }
            let name = self.name();
            // It was read, and the exit status depends on what it lacks.
            if error.is::<perf_report::Unanswerable>() {
                return error.context(name);
            }
            anyhow::anyhow!(
                "cannot read {name}: {}{}",
                crate::causes::describe(&error),
                self.next_step(&error).map(|step| format!(". {step}")).unwrap_or_default()
            )
        })
    }

    pub(crate) fn name(&self) -> String {
        let name = match (self.description, self.path()) {
            (Some(description), _) => description.into(),
            (None, Some(path)) => path.display().to_string(),
            (None, None) => "standard input".into(),
        };
        match self.files().as_slice() {
            [_, other] => format!("{name} and {}", other.display()),
            [_, others @ ..] if !others.is_empty() => format!("{name} and {} more", others.len()),
            _ => name,
        }
    }

    /// The flags to read by, if the samples are to be read in the form that a data set has.
    pub(crate) fn stored_form(&self) -> Option<&DataSetFlags> {
        self.data_sets.as_ref().filter(|flags| flags.apply_to(&self.file()))
    }

    /// The recording, and those that are merged with it.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.data_sets.as_ref().unwrap_or(&DataSetFlags::default()).paths(&self.file())
    }

    /// A path to the recording, also when that is standard input.
    pub(crate) fn file(&self) -> PathBuf {
        self.path().unwrap_or(Path::new("/dev/stdin")).to_owned()
    }

    /// `None` for standard input.
    pub(crate) fn path(&self) -> Option<&Path> {
        let is_pipe = || {
            standard_input()
                .and_then(|file| file.metadata())
                .is_ok_and(|status| status.file_type().is_fifo())
        };
        match &self.input {
            Some(path) => Some(path.as_path()).filter(|path| path.as_os_str() != "-"),
            None => Some(Path::new("perf.data")).filter(|_| !is_pipe()),
        }
    }

    fn check(&self) -> anyhow::Result<()> {
        if self.data_sets.is_none() && self.path().is_some_and(is_stored) {
            bail!("it is a data set, which only flamegraph, report, diff and export read");
        }
        // A recording names files for us to read, so a stranger's needs consent.
        let owners = [0, nix::unistd::geteuid().as_raw()];
        let is_foreign = |path: &Path| {
            let is_ours = path.metadata().map_or(true, |status| owners.contains(&status.uid()));
            !(self.force || is_ours || is_stored(path))
        };
        if self.path().is_some_and(is_foreign) {
            bail!("it belongs to another user. Add -f to read it all the same");
        }
        if let Some(path) = self.files()[1..].iter().find(|path| is_foreign(path)) {
            bail!("{} belongs to another user. Add -f to read it all the same", path.display());
        }
        Ok(())
    }

    fn next_step(&self, error: &anyhow::Error) -> Option<String> {
        let error = match session_error(error)? {
            perf_session::Error::Read(error) => error,
            perf_session::Error::NoEvents => {
                return Some("See what the recorder printed, and record again".into());
            }
            _ => return None,
        };
        let step = match error {
            FormatError::Joined { offset } => return Some(advice_for_joined(*offset)),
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
        };
        Some(step.into())
    }
}

/// The advice for recordings that are joined at `offset`.
pub(crate) fn advice_for_joined(offset: u64) -> String {
    let rest = offset + 1;
    format!(
        "Read each by itself: `head -c {offset}` gives the first, and `tail -c +{rest}` the rest"
    )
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

//! Recordings that can be read any number of times.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, ensure};
use perf_session::{Options, Session};
use perf_tables::{Filter, Inputs};
use pyo3::prelude::*;

use crate::job::{Cancellation, Job};
use crate::settings::Settings;

/// A pipe is copied in parts of this many bytes, between which the copy can be cancelled.
const COPIED_AT_ONCE: u64 = 1 << 20;

/// What `perf_cli.open` was given. Each pass opens it anew.
#[pyclass(frozen, module = "perf_cli._native")]
#[derive(Clone)]
pub(crate) struct Source {
    /// What messages call it.
    #[pyo3(get)]
    pub(crate) name: String,
    pub(crate) settings: Arc<Settings>,
    paths: Vec<PathBuf>,
    filter: Filter,
    options: Options,
    /// The files without names that some of the paths lead to.
    unnamed: Vec<Arc<File>>,
}

#[pymethods]
impl Source {
    /// Opens it once, so that what is wrong with it is raised here.
    #[new]
    fn new(
        py: Python<'_>,
        name: String,
        paths: Vec<PathBuf>,
        settings: Settings,
    ) -> PyResult<Self> {
        Job::run(py, move |cancellation| {
            if paths.iter().all(|path| Inputs::is_stored(path)) {
                settings.check_for_stored_names()?;
            }
            let mut source = Self {
                name,
                filter: settings.filter()?,
                options: settings.options()?,
                settings: Arc::new(settings),
                paths: Vec::new(),
                unnamed: Vec::new(),
            };
            for path in paths {
                source.add(&path, cancellation).with_context(|| cannot_read(path.display()))?;
            }
            let first = source.parts(cancellation).and_then(|mut parts| parts.next().transpose());
            first.with_context(|| source.failure())?;
            Ok(source)
        })
    }
}

impl Source {
    /// All of it as one session, with code that has no symbols split by function.
    pub(crate) fn for_picture(&self, cancellation: &Cancellation) -> anyhow::Result<Session> {
        let mut options = self.options(cancellation);
        options.symbols.split_unnamed = true;
        self.checked(Inputs::open(&self.paths, &self.filter, options)?.session()?)
    }

    /// Each recording by itself.
    pub(crate) fn parts(
        &self,
        cancellation: &Cancellation,
    ) -> anyhow::Result<impl Iterator<Item = anyhow::Result<Session>> + use<'_>> {
        let inputs = Inputs::open(&self.paths, &self.filter, self.options(cancellation))?;
        Ok(inputs.parts()?.map(|session| self.checked(session?)))
    }

    /// The start of a message about it.
    pub(crate) fn failure(&self) -> String {
        cannot_read(&self.name)
    }

    fn options(&self, cancellation: &Cancellation) -> Options {
        let mut options = self.options.clone();
        options.is_cancelled = Arc::clone(cancellation);
        options
    }

    fn checked(&self, session: Session) -> anyhow::Result<Session> {
        self.settings.check(session.recording())?;
        Ok(session)
    }

    fn add(&mut self, path: &Path, cancellation: &Cancellation) -> anyhow::Result<()> {
        if path == "-" {
            let input = io::stdin().as_fd().try_clone_to_owned()?;
            return self.add_copy(input.into(), cancellation);
        }
        let status = path.metadata()?;
        // A recording names files for us to read, so a stranger's needs consent.
        let is_trusted = [0, nix::unistd::geteuid().as_raw()].contains(&status.uid());
        ensure!(
            is_trusted || self.settings.force || Inputs::is_stored(path),
            "it belongs to another user; pass force=True to read it all the same"
        );
        if !status.is_file() && !status.is_dir() {
            return self.add_copy(File::open(path)?, cancellation);
        }
        if status.is_file() && status.nlink() == 0 {
            // Its path is that of a descriptor, which the caller may close.
            self.add_unnamed(File::open(path)?);
        } else {
            // The program may change its folder before a later pass.
            self.paths.push(std::path::absolute(path)?);
        }
        Ok(())
    }

    /// A pipe gives its bytes only once.
    fn add_copy(&mut self, pipe: File, cancellation: &Cancellation) -> anyhow::Result<()> {
        const FAILURE: &str = "cannot keep a copy in TMPDIR";
        let mut copy = tempfile::tempfile().context(FAILURE)?;
        while io::copy(&mut (&pipe).take(COPIED_AT_ONCE), &mut copy).context(FAILURE)? > 0 {
            ensure!(!cancellation.load(Ordering::Relaxed), "it was cancelled");
        }
        self.add_unnamed(copy);
        Ok(())
    }

    fn add_unnamed(&mut self, file: File) {
        self.paths.push(format!("/proc/self/fd/{}", file.as_raw_fd()).into());
        self.unnamed.push(Arc::new(file));
    }
}

fn cannot_read(name: impl std::fmt::Display) -> String {
    format!("cannot read {name}")
}

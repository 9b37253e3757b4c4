//! Any mix of recordings, data sets and results of queries.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use perf_session::{Selection, Session, TemporaryFolder};

use super::filter::Filter;
use super::part::Part;
use super::replay::Contents;
use super::table::files_under;
use crate::data_set::is_data_set;
use crate::{DataSet, Error};

const PARQUET_MAGIC: &[u8; 4] = b"PAR1";

/// Recordings, archives, data sets and Parquet files of stacks and weights, to be read together.
///
/// A stored sample has its frames' names and lines, but not their addresses. Recordings are stored
/// too, in a temporary folder, where they are read with others or with a [`Filter`].
#[derive(Clone, Debug)]
pub struct Inputs {
    recordings: Vec<PathBuf>,
    parts: Vec<Part>,
    /// Each with its files.
    queries: Vec<Vec<PathBuf>>,
    filter: Filter,
    options: perf_session::Options,
}

impl Inputs {
    /// Whether `path` is a data set or a query's result, which [`Session::open`] does not read.
    pub fn is_stored(path: &Path) -> bool {
        is_data_set(path) || query_files(path).is_some()
    }

    /// Finds out what each path is, and lists the recordings of data sets. `options` apply to every
    /// session that is made of them.
    pub fn open(
        paths: &[impl AsRef<Path>],
        filter: &Filter,
        options: perf_session::Options,
    ) -> Result<Self, Error> {
        let (mut recordings, mut parts, mut queries) = (Vec::new(), Vec::new(), Vec::new());
        for path in paths.iter().map(AsRef::as_ref) {
            if is_data_set(path) {
                parts.extend(Part::all_in(path)?);
            } else if let Some(files) = query_files(path) {
                if !filter.is_empty() {
                    let problem = "has no labels or times to choose by; do that in the query";
                    return Err(Error::NothingSelected(format!("{} {problem}", path.display())));
                }
                queries.push(files);
            } else {
                recordings.push(path.to_owned());
            }
        }
        if recordings.is_empty() && parts.is_empty() && queries.is_empty() {
            return Err(Error::NothingSelected("the data set has no recordings yet".into()));
        }
        Ok(Self { recordings, parts, queries, filter: filter.clone(), options })
    }

    /// All of them as one recording. Events are one if they have the same name and unit, and a
    /// recording that is there twice counts once. Samples are in order of time within each recording.
    pub fn session(&self) -> Result<Session, Error> {
        if let [only] = self.recordings.as_slice()
            && self.parts.is_empty()
            && self.queries.is_empty()
            && self.filter.is_empty()
        {
            return Ok(Session::open(only, self.options.clone())?);
        }
        self.contents(&self.recordings)?.session(&self.filter, self.options.clone(), false)
    }

    /// Each recording by itself. [`DataSet::add`] keeps the ID and the labels of one that was stored.
    /// One that lacks the chosen events is passed over, unless all do.
    pub fn parts(&self) -> Result<impl Iterator<Item = Result<Session, Error>> + use<>, Error> {
        let (direct, to_store) = if self.filter.is_empty() {
            (self.recordings.clone(), &[][..])
        } else {
            (Vec::new(), self.recordings.as_slice())
        };
        let Contents { parts, temporary, .. } = self.contents(to_store)?;
        let parts = parts.into_iter().map(move |part| Contents {
            parts: vec![part],
            queries: Vec::new(),
            temporary: temporary.clone(),
        });
        let queries = self.queries.clone().into_iter();
        let queries = queries.map(|queries| Contents { queries, ..Contents::default() });

        let (filter, options) = (self.filter.clone(), self.options.clone());
        let stored = parts.chain(queries).map(move |it| it.session(&filter, options.clone(), true));
        let options = self.options.clone();
        let direct = direct.into_iter().map(move |path| {
            Session::open(&path, options.clone())
                .map_err(|source| Error::Recording { path, source })
        });
        Ok(without_unselected(direct.chain(stored)))
    }

    /// What the filter keeps of the data sets and of `recordings`.
    fn contents(&self, recordings: &[PathBuf]) -> Result<Contents, Error> {
        let (mut parts, mut temporary) = (self.parts.clone(), None);
        if !recordings.is_empty() {
            let failed = |source| Error::Write { path: std::env::temp_dir(), source };
            let folder = TemporaryFolder::new().map_err(failed)?;
            // Each of the two holds a lock on its folder.
            let path = folder.as_ref().join("merged");
            let data_set = DataSet::open_or_create(&path)?;
            recordings.iter().try_for_each(|path| self.store(path, &data_set))?;
            parts.extend(Part::all_in(&path)?);
            temporary = Some(Arc::new(folder));
        }
        // A copy of an agent's folder may have recordings beside the one that they were merged into.
        let mut seen = HashSet::from_iter(parts.iter().flat_map(|part| part.replaces.clone()));
        parts.retain(|part| seen.insert(part.id.clone()));
        self.filter.apply(&mut parts)?;
        // A host's threads go on from one recording to the next.
        parts.sort_by(|a, b| {
            (a.host(), a.start_time, a.span).cmp(&(b.host(), b.start_time, b.span))
        });
        let incomplete = parts.iter().filter(|part| !part.is_complete).count();
        if incomplete > 0 && !self.parts.is_empty() {
            let all = parts.len();
            log::warn!(
                "{incomplete} of {all} recordings were damaged or cut short, and may lack samples"
            );
        }
        Ok(Contents { parts, queries: self.queries.concat(), temporary })
    }

    /// Samples are chosen and weighed when they are read back, so that shares are those of the whole.
    fn store(&self, path: &Path, data_set: &DataSet) -> Result<(), Error> {
        let mut options = self.options.clone();
        (options.selection, options.weight_field) = (Selection::default(), None);
        let added = Session::open(path, options)
            .map_err(Error::Read)
            .and_then(|session| data_set.add(session, &crate::Options::default()));
        match added {
            Err(Error::Read(source)) => Err(Error::Recording { path: path.to_owned(), source }),
            Ok(addition) if addition.summary.is_none() => {
                log::warn!("{} is a copy of another recording, and counts once", path.display());
                Ok(())
            }
            other => other.map(drop),
        }
    }
}

/// Passes over the recordings that lack the chosen event or weight. If all do, it ends with why.
fn without_unselected(
    mut sessions: impl Iterator<Item = Result<Session, Error>>,
) -> impl Iterator<Item = Result<Session, Error>> {
    let (mut refusal, mut has_any) = (None, false);
    std::iter::from_fn(move || {
        for session in sessions.by_ref() {
            use perf_session::Error::{NoSuchEvent, Weight};
            match session {
                Err(error @ Error::Read(NoSuchEvent { .. } | Weight(_))) => refusal = Some(error),
                other => {
                    has_any = true;
                    return Some(other);
                }
            }
        }
        refusal.take().filter(|_| !has_any).map(Err)
    })
}

/// Spark writes a folder of files, where the other engines write one.
fn query_files(path: &Path) -> Option<Vec<PathBuf>> {
    if path.is_dir() {
        let is_recording = path.join("data").is_file();
        return (!is_recording)
            .then(|| files_under(path).ok())
            .flatten()
            .filter(|it| !it.is_empty());
    }
    let mut start = [0; PARQUET_MAGIC.len()];
    // To look into a pipe would take its first bytes.
    path.is_file().then(|| File::open(path)?.read_exact(&mut start))?.ok()?;
    (start == *PARQUET_MAGIC).then(|| vec![path.to_owned()])
}

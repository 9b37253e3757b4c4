//! Finds a processor's tables, and reads each file only once something in it is wanted.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::{CpuId, Error, Event, Metric, arm, files, linux, perfmon};

/// From a checkout of Arm's repository, its tables are this many folders down.
const DEEPEST_FOLDER: usize = 6;
/// A folder that was named by mistake may be a whole disk.
const MOST_FOLDERS: usize = 2000;

/// The tables of one model of processor.
#[derive(Debug)]
pub struct Tables {
    tables: Vec<Table>,
}

/// One file.
#[derive(Debug)]
pub(crate) struct Table {
    path: PathBuf,
    format: Format,
    subject: Subject,
    contents: OnceLock<Contents>,
}

#[derive(Debug)]
pub(crate) enum Format {
    /// With the kind of core, on a hybrid processor.
    Perfmon(Option<String>),
    Arm,
    Linux(linux::Standard),
}

/// In the order in which an event is looked for. The later files are the larger.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Subject {
    Core,
    Uncore,
    Experimental,
    Metrics,
}

#[derive(Debug, Default)]
pub(crate) struct Contents {
    pub(crate) events: Vec<Event>,
    pub(crate) metrics: Vec<Metric>,
}

impl Tables {
    /// Looks in a checkout of perfmon, a folder of Arm's files, a `pmu-events` tree, or a folder of
    /// these. The nearest that has the processor wins.
    pub fn find(folder: &Path, cpu: &CpuId) -> Result<Option<Self>, Error> {
        let (mut level, mut seen) = (vec![folder.to_owned()], 0);
        for _ in 0..=DEEPEST_FOLDER {
            let mut below = Vec::new();
            for folder in level.iter().take(MOST_FOLDERS.saturating_sub(seen)) {
                let index = folder.join("mapfile.csv");
                let tables = if index.exists() {
                    from_index(&index, cpu)?
                } else {
                    below.extend(files::entries(folder)?.into_iter().filter(|path| path.is_dir()));
                    Vec::from_iter(arm::find(folder, cpu)?)
                };
                if !tables.is_empty() {
                    return Ok(Some(Self { tables }));
                }
            }
            seen += level.len();
            level = below;
        }
        Ok(None)
    }

    /// The events of this name, in any letter case. A hybrid processor may have one for each core.
    pub fn events_named(&self, name: &str) -> Result<Vec<&Event>, Error> {
        let mut found = Vec::new();
        for subject in [Subject::Core, Subject::Uncore, Subject::Experimental] {
            for table in self.tables.iter().filter(|table| table.subject == subject) {
                let events = table.contents()?.events.iter();
                found.extend(events.filter(|event| event.name.eq_ignore_ascii_case(name)));
            }
            if !found.is_empty() {
                break;
            }
        }
        Ok(found)
    }

    /// Every event.
    pub fn events(&self) -> Result<Vec<&Event>, Error> {
        let mut events = Vec::new();
        for table in self.tables.iter().filter(|table| table.subject != Subject::Metrics) {
            events.extend(&table.contents()?.events);
        }
        Ok(events)
    }

    /// Every metric.
    pub fn metrics(&self) -> Result<Vec<&Metric>, Error> {
        let mut metrics = Vec::new();
        for table in self.tables.iter().filter(|table| table.may_have_metrics()) {
            metrics.extend(&table.contents()?.metrics);
        }
        Ok(metrics)
    }
}

/// Intel's index names files, and Linux's names folders.
fn from_index(index: &Path, cpu: &CpuId) -> Result<Vec<Table>, Error> {
    let text = files::read_text(index)?;
    let folder = index.parent().unwrap_or(index);
    if !files::index_rows(&text).any(|row| row.len() >= 4) {
        return Err(files::damaged(index, "no line names a processor and its table"));
    }
    if perfmon::is_index(&text) {
        let mut listed = perfmon::listed(&text, cpu).map_err(|why| files::damaged(index, why))?;
        listed.retain(|file| !file.is_optional() || folder.join(&file.path).exists());
        return Ok(listed.into_iter().map(|file| file.in_folder(folder)).collect());
    }
    linux::find(folder, &text, cpu)
}

impl Table {
    pub(crate) fn new(path: PathBuf, format: Format, subject: Subject) -> Self {
        Self { path, format, subject, contents: OnceLock::new() }
    }

    fn may_have_metrics(&self) -> bool {
        match self.format {
            Format::Perfmon(_) => self.subject == Subject::Metrics,
            Format::Arm => true,
            Format::Linux(_) => self.subject != Subject::Uncore,
        }
    }

    fn contents(&self) -> Result<&Contents, Error> {
        if let Some(contents) = self.contents.get() {
            return Ok(contents);
        }
        let (path, text) = (&self.path, &files::read_text(&self.path)?);
        let contents = match &self.format {
            Format::Perfmon(core) if self.subject == Subject::Metrics => {
                perfmon::read_metrics(path, text, core.as_deref())?
            }
            Format::Perfmon(core) => perfmon::read_events(path, text, core.as_deref())?,
            Format::Arm => arm::read(path, text)?,
            Format::Linux(standard) => linux::read(path, text, standard)?,
        };
        Ok(self.contents.get_or_init(|| contents))
    }
}

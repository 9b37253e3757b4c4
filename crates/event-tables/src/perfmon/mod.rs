//! Intel's perfmon repository: an index, and files of events and of metrics.

mod metrics;

use std::path::{Component, Path};

use serde::Deserialize;

pub(crate) use self::metrics::read_metrics;
use crate::encoding::Entry;
use crate::tables::{Contents, Format, Subject, Table};
use crate::{CpuId, Error, files};

/// A line of the index.
pub(crate) struct Listed {
    /// Within the repository.
    pub(crate) path: String,
    subject: Subject,
    core: Option<String>,
}

impl Listed {
    pub(crate) fn is_optional(&self) -> bool {
        self.subject == Subject::Experimental
    }

    pub(crate) fn in_folder(self, folder: &Path) -> Table {
        Table::new(folder.join(self.path), Format::Perfmon(self.core), self.subject)
    }
}

pub(crate) fn is_index(text: &str) -> bool {
    files::index_rows(text).any(|row| row.get(2).is_some_and(|name| name.ends_with(".json")))
}

pub(crate) fn listed(index: &str, cpu: &CpuId) -> Result<Vec<Listed>, String> {
    let mut files = Vec::new();
    for row in files::index_rows(index) {
        let [pattern, _, path, kind, ref rest @ ..] = row[..] else { continue };
        let subject = match kind.to_ascii_lowercase().as_str() {
            "core" | "hybridcore" => Subject::Core,
            "uncore" => Subject::Uncore,
            "uncore experimental" => Subject::Experimental,
            "metrics" => Subject::Metrics,
            _ => continue,
        };
        if !cpu.matches(pattern) {
            continue;
        }
        let path = path.trim_start_matches('/');
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(format!("'{path}' leads out of its folder"));
        }
        let core = match rest.get(2).map(|role| role.to_ascii_lowercase()).as_deref() {
            None | Some("") => None,
            Some("lowpower_atom") => Some("cpu_lowpower".to_owned()),
            Some(role) => Some(format!("cpu_{role}")),
        };
        files.push(Listed { path: path.to_owned(), subject, core });
    }
    Ok(files)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct EventsFile {
    events: Vec<Entry>,
}

pub(crate) fn read_events(path: &Path, text: &str, core: Option<&str>) -> Result<Contents, Error> {
    // Files from before 2022 have no header around the list.
    let entries = if text.trim_start().starts_with('[') {
        files::parse_json(path, text)?
    } else {
        files::parse_json::<EventsFile>(path, text)?.events
    };
    let mut contents = Contents::default();
    for entry in entries {
        if entry.event_name.is_empty() || entry.event_code.is_empty() {
            return Err(files::damaged(path, "an event lacks its EventName or EventCode"));
        }
        let topic = if entry.unit.is_empty() { "core" } else { "uncore" };
        let event = entry.into_event(topic).map_err(|problem| files::damaged(path, problem))?;
        if let Some(mut event) = event {
            event.pmu = event.pmu.or(core.map(str::to_owned));
            contents.events.push(event);
        }
    }
    Ok(contents)
}

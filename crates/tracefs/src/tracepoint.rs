//! Listing tracepoints and reading their descriptions.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use glob::{MatchOptions, Pattern};

use crate::{Error, Tracefs};

/// A tracepoint that a [`Tracefs`] listed. It displays as `system:name`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Tracepoint {
    /// Its subsystem, or a probe's group.
    pub system: String,
    /// Its name within that.
    pub name: String,
}

/// The descriptions that hold for all tracepoints, which a recording carries beside theirs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SharedFormats {
    /// `events/header_page`.
    pub header_page: Vec<u8>,
    /// `events/header_event`.
    pub header_event: Vec<u8>,
    /// `printk_formats`: the kernel's strings that tracepoints record by address. It is empty
    /// where this user may not read it.
    pub printk_formats: Vec<u8>,
}

impl Tracepoint {
    fn file(&self, name: &str) -> PathBuf {
        ["events", &self.system, &self.name, name].iter().collect()
    }
}

impl fmt::Display for Tracepoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.system, self.name)
    }
}

impl Tracefs {
    /// The tracepoints that match two shell patterns, in order. Letter case counts only where
    /// that leaves a match, as probes may differ by nothing else.
    pub fn matching(&self, system: &str, name: &str) -> Result<Vec<Tracepoint>, Error> {
        let compile = |text: &str| Pattern::new(text).map_err(|_| Error::Pattern(text.to_owned()));
        let (systems, names) = (compile(system)?, compile(name)?);
        let mut found = Vec::new();
        for system in self.folders(Path::new("events"), &systems)? {
            for name in self.folders(&Path::new("events").join(&system), &names)? {
                found.push(Tracepoint { system: system.clone(), name });
            }
        }
        // Some of ftrace's own entries have no ID, and cannot be opened as events.
        found.retain(|event| event.system != "ftrace" || self.path(event.file("id")).exists());
        let same_case =
            |event: &Tracepoint| systems.matches(&event.system) && names.matches(&event.name);
        if found.iter().any(same_case) {
            found.retain(same_case);
        }
        found.sort();
        Ok(found)
    }

    fn folders(&self, parent: &Path, pattern: &Pattern) -> Result<Vec<String>, Error> {
        let path = self.path(parent);
        let entries = match fs::read_dir(&path) {
            Ok(entries) => entries,
            // A group of probes can be removed at any moment.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Err(error) => return Err(Error::reading(path, error)),
        };
        let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
        Ok(entries
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .filter(|name| pattern.matches_with(name, any_case))
            .collect())
    }

    /// The number that selects a tracepoint in an event's attribute.
    pub fn id(&self, tracepoint: &Tracepoint) -> Result<u64, Error> {
        let file = tracepoint.file("id");
        let id = String::from_utf8_lossy(&self.read(&file)?).trim().parse();
        id.map_err(|error| Error::reading(self.path(file), io::Error::other(error)))
    }

    /// A tracepoint's `format` file: its fields, and how to print them.
    pub fn format(&self, tracepoint: &Tracepoint) -> Result<Vec<u8>, Error> {
        self.read(tracepoint.file("format"))
    }

    /// The descriptions that hold for all tracepoints.
    pub fn shared_formats(&self) -> Result<SharedFormats, Error> {
        Ok(SharedFormats {
            header_page: self.read("events/header_page")?,
            header_event: self.read("events/header_event")?,
            printk_formats: self.read("printk_formats").unwrap_or_default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(system: &str, name: &str) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for folder in ["sched/wakeup", "sched/switch", "app/run", "app/Run", "ftrace/bprint"] {
            fs::create_dir_all(root.path().join("events").join(folder)).unwrap();
        }
        fs::write(root.path().join("events/sched/enable"), "0").unwrap();
        let found = Tracefs::at(root.path()).matching(system, name).unwrap();
        found.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn patterns_match_only_tracepoints() {
        assert_eq!(names("*", "*"), ["app:Run", "app:run", "sched:switch", "sched:wakeup"]);
        assert_eq!(names("s?hed", "[v-x]*"), ["sched:wakeup"]);
        assert_eq!(names("..", "events"), [""; 0]);
    }

    #[test]
    fn letter_case_only_breaks_ties() {
        assert_eq!(names("SCHED", "Switch"), ["sched:switch"]);
        assert_eq!(names("app", "Run"), ["app:Run"]);
    }
}

//! Fetches a processor's tables into a cache, whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::files::{self, LARGEST_FILE};
use crate::{CpuId, Error, Tables, perfmon};

const INTEL: &str = "https://raw.githubusercontent.com/intel/perfmon/main";
const ARM: &str =
    "https://gitlab.arm.com/telemetry-solution/telemetry-solution/-/raw/main/data/pmu/cpu/neoverse";

/// Each file of Arm's, after the first MIDR that it is for. Later revisions come first.
const ARM_FILES: [(&str, &str); 7] = [
    ("0x410fd0c0", "neoverse-n1.json"),
    ("0x410fd400", "neoverse-v1.json"),
    ("0x410fd493", "neoverse-n2-r0p3.json"),
    ("0x410fd490", "neoverse-n2.json"),
    ("0x410fd4f0", "neoverse-v2.json"),
    ("0x410fd840", "neoverse-v3.json"),
    ("0x410fd8e0", "neoverse-n3.json"),
];

/// What to fetch for one processor. The caller makes the requests.
#[derive(Clone, Debug)]
pub struct Download {
    cpu: CpuId,
    /// Intel's files are found through an index instead.
    arm_file: Option<&'static str>,
}

impl Download {
    /// It fails for a processor whose maker publishes no tables in a form that can be fetched.
    pub fn new(cpu: &CpuId) -> Result<Self, Error> {
        let arm_file = ARM_FILES.iter().find(|(midr, _)| cpu.matches(midr)).map(|(_, file)| *file);
        if arm_file.is_none() && !cpu.is_made_by("GenuineIntel") {
            return Err(Error::NotPublished(cpu.clone()));
        }
        Ok(Self { cpu: cpu.clone(), arm_file })
    }

    /// The maker's own address, to which the files' paths are added.
    pub fn origin(&self) -> &'static str {
        if self.arm_file.is_some() { ARM } else { INTEL }
    }

    /// Stores the tables in a folder of `cache`, and gives that. It replaces an earlier one only
    /// once every file has arrived and been read.
    ///
    /// `open` requests a path, and fails with [`io::ErrorKind::NotFound`] if the server lacks it.
    pub fn store(
        &self,
        cache: &Path,
        mut open: impl FnMut(&str) -> io::Result<Box<dyn Read>>,
    ) -> Result<PathBuf, Error> {
        let unwritable = |source| Error::Write { path: cache.to_owned(), source };
        fs::create_dir_all(cache).map_err(unwritable)?;
        // Its name is hidden, so that no reader finds it.
        let staging = tempfile::tempdir_in(cache).map_err(unwritable)?;
        let (new, old) = (staging.path().join("new"), staging.path().join("old"));
        let mut fetch = |file: &str| {
            let saved = open(file).and_then(|body| save(body, &new.join(file)));
            saved.map_err(|source| Error::Download { file: file.to_owned(), source })
        };
        fetch(self.arm_file.unwrap_or("mapfile.csv"))?;
        if self.arm_file.is_none() {
            self.fetch_listed(&new, fetch).map_err(|error| as_served(error, &new))?;
        }
        self.check(&new).map_err(|error| as_served(error, &new))?;

        let folder = cache.join(self.cpu.to_string());
        if folder.exists() {
            fs::rename(&folder, &old).map_err(unwritable)?;
        }
        fs::rename(&new, &folder).map_err(|error| {
            fs::rename(&old, &folder).ok();
            unwritable(error)
        })?;
        Ok(folder)
    }

    fn fetch_listed(
        &self,
        folder: &Path,
        mut fetch: impl FnMut(&str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let path = folder.join("mapfile.csv");
        let index = files::read_text(&path)?;
        if !perfmon::is_index(&index) {
            return Err(files::damaged(&path, "it is not perfmon's index"));
        }
        let listed =
            perfmon::listed(&index, &self.cpu).map_err(|why| files::damaged(&path, why))?;
        for file in listed {
            match fetch(&file.path) {
                Err(Error::Download { source, .. })
                    if file.is_optional() && source.kind() == io::ErrorKind::NotFound => {}
                outcome => outcome?,
            }
        }
        // Lines for other models would promise files that are not here.
        let is_own = |row: &Vec<&str>| self.cpu.matches(row[0]);
        let own: Vec<_> =
            files::index_rows(&index).filter(is_own).map(|row| row.join(",")).collect();
        if own.is_empty() {
            return Err(Error::NotPublished(self.cpu.clone()));
        }
        fs::write(&path, own.join("\n") + "\n").map_err(|source| Error::Write { path, source })
    }

    fn check(&self, folder: &Path) -> Result<(), Error> {
        let is_other = || files::damaged(folder, format!("it does not describe {}", self.cpu));
        let tables = Tables::find(folder, &self.cpu)?.ok_or_else(is_other)?;
        tables.events()?;
        tables.metrics().map(drop)
    }
}

fn save(body: Box<dyn Read>, path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mut file = File::create(path)?;
    if io::copy(&mut body.take(LARGEST_FILE + 1), &mut file)? > LARGEST_FILE {
        return Err(io::Error::other("it is larger than 64 MB"));
    }
    file.sync_data()
}

/// The folder in which damage was found is about to go, so the file is named as the server has it.
fn as_served(error: Error, folder: &Path) -> Error {
    let Error::Damaged { path, problem } = error else { return error };
    let file = path.strip_prefix(folder).ok().filter(|file| !file.as_os_str().is_empty());
    let file = file.map_or("the table".into(), |file| file.display().to_string());
    Error::Download { file, source: io::Error::other(format!("what came is damaged: {problem}")) }
}

//! The events that a machine has.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use event_tables::CpuId;
use glob::{MatchOptions, Pattern};
use perf_events::{Counter, KernelFiles, Pmu, Processor, Refusal, Scope};
use perfdata_format::{AttrFlags, EventKind};
use tracefs::Tracefs;

use crate::{Core, Error, Event, Time, generic, vendor};

/// The PMUs and tracepoints in which names are looked up.
#[derive(Debug)]
pub struct Catalogue {
    pmus: Vec<Pmu>,
    /// Found on first use, as most runs need no tracepoint and most users may not see them.
    tracefs: OnceLock<Tracefs>,
    /// Absent for a machine that is only described.
    files: Option<KernelFiles>,
    table_folders: Vec<PathBuf>,
    /// These too wait for their first use.
    cores: OnceLock<Vec<Core>>,
    has_extended_types: OnceLock<bool>,
}

/// The sorts of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Category {
    /// Generic events of the processor, such as `cycles`.
    Hardware,
    /// Events that the kernel counts, such as `page-faults`.
    Software,
    /// Generic events of the caches, such as `LLC-load-misses`.
    Cache,
    /// Events that a PMU lists in sysfs.
    Pmu,
    /// Tracepoints and probes.
    Tracepoint,
    /// Times that can be counted beside events, such as `duration_time`.
    Tool,
}

/// An event that can be named. It displays as a line of `perf list`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// What to write after `-e`.
    pub name: String,
    /// Another way to write it.
    pub alias: Option<String>,
    /// Its sort.
    pub category: Category,
}

impl Catalogue {
    /// The running machine's events. As in perf, `SYSFS_PATH` and `PERF_CPUID` describe another.
    pub fn of_this_machine() -> Self {
        let files = KernelFiles::of_this_machine();
        Self {
            pmus: Pmu::all(files.sysfs()),
            tracefs: OnceLock::new(),
            files: Some(files),
            table_folders: vendor::table_folders(),
            cores: OnceLock::new(),
            has_extended_types: OnceLock::new(),
        }
    }

    /// The events of a machine that is described by copied or made-up trees.
    pub fn new(sysfs: &Path, tracefs: Tracefs) -> Self {
        Self {
            pmus: Pmu::all(sysfs),
            tracefs: tracefs.into(),
            files: None,
            table_folders: Vec::new(),
            cores: OnceLock::new(),
            has_extended_types: true.into(),
        }
    }

    /// Each kind of core, with its tables.
    #[doc(hidden)]
    pub fn cores(&self) -> Result<&[Core], Error> {
        if let Some(cores) = self.cores.get() {
            return Ok(cores);
        }
        let cores = self.find_cores(&self.table_folders)?;
        Ok(self.cores.get_or_init(|| cores))
    }

    /// The model of each kind of core, found without reading any table.
    #[doc(hidden)]
    pub fn models(&self) -> Result<Vec<CpuId>, Error> {
        Ok(self.find_cores(&[])?.into_iter().filter_map(|core| core.cpu).collect())
    }

    fn find_cores(&self, table_folders: &[PathBuf]) -> Result<Vec<Core>, Error> {
        let processor = self.files.as_ref().map(Processor::read);
        vendor::find_cores(&self.pmus, processor.as_ref(), table_folders)
    }

    /// Whether it has more than one kind of core.
    #[doc(hidden)]
    pub fn is_hybrid(&self) -> bool {
        self.pmus.iter().filter(|pmu| pmu.is_core).count() > 1
    }

    /// Whether a generic event can name its PMU, in the upper half of its number. Arm's driver
    /// takes that from Linux 6.6, and before that has only the plain event.
    pub(crate) fn has_extended_types(&self) -> bool {
        *self.has_extended_types.get_or_init(|| {
            let has_cycles = |upper: u32| is_provided(EventKind::HARDWARE, u64::from(upper) << 32);
            let mut cores = self.pmus.iter().filter(|pmu| pmu.is_core);
            cores.any(|pmu| has_cycles(pmu.kind.0)) || !has_cycles(0)
        })
    }

    /// The machine's PMUs.
    pub fn pmus(&self) -> &[Pmu] {
        &self.pmus
    }

    /// The machine's tracing file system.
    pub fn tracefs(&self) -> Result<&Tracefs, tracefs::Error> {
        match self.tracefs.get() {
            Some(tracefs) => Ok(tracefs),
            None => Tracefs::find().map(|found| self.tracefs.get_or_init(|| found)),
        }
    }

    /// The events of one sort, by name. Of the processor's generic events, it has those that
    /// the running kernel provides.
    pub fn entries(&self, category: Category) -> Result<Vec<Entry>, Error> {
        let mut entries = self.candidates(category)?;
        if matches!(category, Category::Hardware | Category::Cache) {
            entries.retain(|entry| {
                generic::find(&entry.name).is_some_and(|(kind, config)| is_provided(kind, config))
            });
        }
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    fn candidates(&self, category: Category) -> Result<Vec<Entry>, Error> {
        let entry = |name| Entry { name, alias: None, category };
        let with_alias = |names: &[&str]| Entry {
            alias: names.get(1).map(|&alias| alias.to_owned()),
            ..entry(names[0].to_owned())
        };
        let of_pmu = |pmu: &Pmu| -> Vec<_> {
            pmu.event_names().iter().map(|name| entry(format!("{}/{name}/", pmu.name))).collect()
        };
        Ok(match category {
            Category::Hardware => generic::HARDWARE.map(with_alias).into(),
            Category::Software => generic::SOFTWARE.map(with_alias).into(),
            Category::Cache => generic::cache_names().into_iter().map(entry).collect(),
            Category::Pmu => self.pmus.iter().flat_map(of_pmu).collect(),
            Category::Tool => Time::NAMES.map(|(name, _)| entry(name.to_owned())).into(),
            Category::Tracepoint => self
                .tracefs()?
                .matching("*", "*")?
                .iter()
                .map(|tracepoint| entry(tracepoint.to_string()))
                .collect(),
        })
    }

    /// Every name that a mistyped one might have been meant as.
    pub(crate) fn all_names(&self) -> Vec<String> {
        let entries =
            Category::ALL.iter().flat_map(|&category| self.candidates(category)).flatten();
        let names = entries.flat_map(|entry| [Some(entry.name), entry.alias]).flatten();
        let of_vendors =
            self.vendor_events().into_iter().flatten().map(|(_, event)| event.name.clone());
        names.chain(self.pmus.iter().flat_map(Pmu::event_names)).chain(of_vendors).collect()
    }
}

/// Tries a generic event, disabled, on the calling thread. A refusal for lack of privilege says
/// nothing against it.
fn is_provided(kind: EventKind, config: u64) -> bool {
    let mut attr = Event::new(kind, config).attr;
    attr.flags = AttrFlags::DISABLED | AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_GUEST;
    let opened = Counter::open(&attr, Scope::Thread { tid: 0, cpu: None }, None);
    opened.err().is_none_or(|error| error.refusal() == Refusal::Permission)
}

/// Whether a shell pattern matches, in any letter case. A malformed one matches nothing.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_with(name, any_case))
}

/// Whether a shell pattern matches a name, or text without wildcards is in it.
#[doc(hidden)]
pub fn name_matches(pattern: &str, name: &str) -> bool {
    let has_wildcards = pattern.contains(['*', '?', '[']);
    if has_wildcards { matches(pattern, name) } else { matches(&format!("*{pattern}*"), name) }
}

impl Category {
    /// Every sort, in the order of `perf list`.
    pub const ALL: &[Self] =
        &[Self::Hardware, Self::Software, Self::Cache, Self::Pmu, Self::Tracepoint, Self::Tool];

    /// The sort that a word such as `hw` or `tracepoint` asks `perf list` for.
    pub fn named(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "hw" | "hardware" => Some(Self::Hardware),
            "sw" | "software" => Some(Self::Software),
            "cache" | "hwcache" => Some(Self::Cache),
            "pmu" => Some(Self::Pmu),
            "tool" => Some(Self::Tool),
            "tracepoint" => Some(Self::Tracepoint),
            _ => None,
        }
    }
}

impl Entry {
    /// Whether a shell pattern matches a name of the event, or text without wildcards is in one.
    pub fn matches(&self, pattern: &str) -> bool {
        let within_pmu = self.name.split('/').nth(1);
        let names = [Some(self.name.as_str()), self.alias.as_deref(), within_pmu];
        names.into_iter().flatten().any(|name| name_matches(pattern, name))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = match &self.alias {
            Some(alias) => format!("{} OR {alias}", self.name),
            None => self.name.clone(),
        };
        write!(f, "  {names:<50} [{} event]", self.category)
    }
}

impl fmt::Display for Category {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hardware => "Hardware",
            Self::Software => "Software",
            Self::Cache => "Hardware cache",
            Self::Pmu => "Kernel PMU",
            Self::Tracepoint => "Tracepoint",
            Self::Tool => "Tool",
        })
    }
}

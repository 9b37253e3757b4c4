//! A row's value for one sort key.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use perf_session::{CodeKind, Entry, Function, FunctionId, PlaceId, Profile, Thread, printable};

use super::SortKey;

/// Equal cells make one row, and rows of equal weight are listed in their order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Cell {
    /// Of a thread or file, or a tracepoint's text.
    Name(Arc<[u8]>),
    Task {
        id: i32,
        /// Tells apart the tasks that had that number.
        birth: u64,
        comm: Arc<[u8]>,
    },
    Cpu(Option<u32>),
    Time {
        nanoseconds: u64,
        is_exact: bool,
    },
    Symbol {
        name: Arc<[u8]>,
        kind: CodeKind,
        is_inlined: bool,
        function: FunctionId,
    },
    Address {
        address: u64,
        kind: CodeKind,
        function: FunctionId,
    },
    Source {
        file: Arc<Path>,
        line: Option<u32>,
        shows_folders: bool,
    },
    /// Stands in for the source line of code that has none.
    Instruction {
        function: Option<Arc<[u8]>>,
        offset: u64,
    },
    Number(u64),
    /// What each of the row's samples has. The row shows their sum.
    PerSample(u64),
    /// Text that is ready to be shown, and the number that it stands for.
    Worded {
        order: Option<u64>,
        text: Arc<[u8]>,
    },
    /// A name that means something else in each process.
    InProcess {
        name: Arc<[u8]>,
        process: Option<i32>,
    },
    Unknown,
}

/// How much of their values cells show.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Notation {
    pub(crate) nanoseconds: bool,
    pub(crate) full_paths: bool,
}

impl Notation {
    pub(super) fn file(self, path: &Path) -> &OsStr {
        path.file_name().filter(|_| !self.full_paths).unwrap_or(path.as_os_str())
    }
}

impl Cell {
    /// The cell for a key that is the same for all frames of a stack. `names` has each task's name.
    pub(super) fn of_entry(
        key: SortKey,
        profile: &Profile,
        entry: &Entry,
        parent: Option<FunctionId>,
        names: &TaskNames,
        notation: Notation,
    ) -> Option<Self> {
        let thread = &profile[entry.thread];
        let text = |text: &Option<_>| Self::Name(text.clone().unwrap_or_else(|| (*b"N/A").into()));
        Some(match key {
            SortKey::Comm => Self::Name(Arc::clone(&thread.comm)),
            SortKey::Thread => names.task((thread.tid, thread.birth), thread),
            SortKey::Process => names.task((thread.pid, thread.process_birth), thread),
            SortKey::Cpu => Self::Cpu(entry.cpu),
            SortKey::Time => {
                Self::Time { nanoseconds: entry.time_slice, is_exact: notation.nanoseconds }
            }
            SortKey::Parent => {
                let name = parent.and_then(|parent| profile[parent].name.clone());
                Self::Name(name.unwrap_or_else(|| (*b"[other]").into()))
            }
            SortKey::Cgroup => text(&entry.cgroup),
            SortKey::Trace => text(&entry.trace),
            _ => return None,
        })
    }

    /// The cell for any other key.
    pub(crate) fn of_place(
        key: SortKey,
        profile: &Profile,
        place: PlaceId,
        notation: Notation,
    ) -> Option<Self> {
        let place = &profile[place];
        let (function, code) = (place.function, &profile[place.function]);
        let source = |has_line: bool| {
            let line = place.line.as_ref()?;
            Some(Self::Source {
                file: Arc::clone(&line.file),
                line: has_line.then_some(line.number),
                shows_folders: notation.full_paths,
            })
        };
        Some(match key {
            SortKey::Dso if matches!(code.kind, CodeKind::Waiting(_) | CodeKind::Waker) => {
                Self::Name((*b"[off-cpu]").into())
            }
            SortKey::Dso => {
                code.dso.as_ref().map_or(Self::Unknown, |dso| Self::Name(dso.short_name().into()))
            }
            SortKey::Symbol => {
                let Function { kind, is_inlined, .. } = *code;
                match code.name.clone() {
                    Some(name) => Self::Symbol { name, kind, is_inlined, function },
                    None => Self::Address { address: code.unnamed_at.unwrap_or(0), kind, function },
                }
            }
            SortKey::SourceLine => source(true).unwrap_or_else(|| match code.name.clone() {
                // A data set does not keep the offset.
                Some(name) if profile.recording.stored.is_some() => Self::Name(name),
                function => Self::Instruction {
                    function,
                    offset: place.offset.unwrap_or(0).wrapping_sub(code.start.unwrap_or(0)),
                },
            }),
            SortKey::SourceFile => source(false).unwrap_or(Self::Unknown),
            _ => return None,
        })
    }

    /// The cell for the text of a tracepoint's field. Numbers are ordered by their size.
    pub(super) fn of_field(text: &[u8]) -> Self {
        let number = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
        Self::Worded { order: number, text: printable(text).into() }
    }

    /// Its text as perf has it, with control characters escaped. It may not be UTF-8.
    pub(crate) fn text(&self) -> Vec<u8> {
        match self {
            Self::Name(name) | Self::InProcess { name, .. } => printable(name).into_owned(),
            Self::Worded { text, .. } => text.to_vec(),
            Self::Number(number) | Self::PerSample(number) => number.to_string().into_bytes(),
            Self::Task { id, comm, .. } => {
                [format!("{id:7}:").as_bytes(), &printable(comm)].concat()
            }
            Self::Cpu(Some(cpu)) => format!("{cpu:03}").into_bytes(),
            Self::Time { nanoseconds, is_exact } => {
                let (seconds, rest) = (nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
                let fraction =
                    if *is_exact { format!("{rest:09}") } else { format!("{:06}", rest / 1000) };
                format!("{seconds}.{fraction}").into_bytes()
            }
            Self::Cpu(None) => b"-001".to_vec(),
            Self::Symbol { name, kind, is_inlined, .. } => {
                [level(*kind), &printable(name), inlined_mark(*is_inlined)].concat()
            }
            Self::Address { address, kind, .. } => {
                [level(*kind), address_text(*address).as_bytes()].concat()
            }
            Self::Source { file, line, shows_folders } => {
                let name = file.file_name().filter(|_| !shows_folders).unwrap_or(file.as_os_str());
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                [&printable(name.as_bytes()), line.as_bytes()].concat()
            }
            Self::Instruction { function: Some(name), offset } => {
                [&printable(name), format!("+{offset}").as_bytes()].concat()
            }
            Self::Instruction { function: None, offset } => format!("{offset:#x}").into_bytes(),
            Self::Unknown => b"[unknown]".to_vec(),
        }
    }
}

/// A function as a call tree names it, with control characters escaped.
pub(crate) fn frame_text(function: &Function) -> Vec<u8> {
    match (&function.name, function.unnamed_at.unwrap_or(0)) {
        (Some(name), _) => [&printable(name), inlined_mark(function.is_inlined)].concat(),
        (None, 0) => b"0".to_vec(),
        (None, address) => format!("{address:#x}").into_bytes(),
    }
}

pub(super) fn address_text(address: u64) -> String {
    if address == 0 { "0".repeat(16) } else { format!("{address:#018x}") }
}

pub(super) fn level(kind: CodeKind) -> &'static [u8] {
    match kind {
        CodeKind::User | CodeKind::Jit | CodeKind::Interpreted => b"[.] ",
        CodeKind::Kernel => b"[k] ",
        CodeKind::Waiting(_) | CodeKind::Waker => b"[w] ",
        _ => b"[H] ",
    }
}

pub(super) fn inlined_mark(is_inlined: bool) -> &'static [u8] {
    if is_inlined { b" (inlined)" } else { b"" }
}

/// One name for each thread and process, so that renaming it does not split its row.
pub(super) struct TaskNames(foldhash::HashMap<TaskKey, Arc<[u8]>>);

/// A number and a birth.
type TaskKey = (i32, u64);

impl TaskNames {
    /// A thread has its last name. A process has its first thread's, or failing that another's.
    pub(super) fn new(threads: &[Thread]) -> Self {
        let processes = threads.iter().map(|thread| ((thread.pid, thread.process_birth), thread));
        let own = threads.iter().map(|thread| ((thread.tid, thread.birth), thread));
        Self(processes.chain(own).map(|(key, thread)| (key, Arc::clone(&thread.comm))).collect())
    }

    fn task(&self, (id, birth): TaskKey, thread: &Thread) -> Cell {
        let comm = self.0.get(&(id, birth)).unwrap_or(&thread.comm);
        Cell::Task { id, birth, comm: Arc::clone(comm) }
    }
}

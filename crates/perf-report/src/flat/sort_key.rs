//! What tells the rows of a table apart.

use std::str::FromStr;

use perf_session::{Sample, printable};
use perfdata_format::CpuMode;

/// A column by which samples are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SortKey {
    /// The thread's name.
    Comm,
    /// The thread, which perf calls `pid`.
    Thread,
    /// The process, which perf calls `tgid`.
    Process,
    /// The file that holds the sampled instruction.
    Dso,
    /// The function that holds it.
    Symbol,
    /// The CPU.
    Cpu,
    /// The text of a tracepoint.
    Trace,
}

/// A name that is no [`SortKey`].
#[derive(Clone, Debug, thiserror::Error)]
#[error("perf-cli cannot sort by `{0}`; the keys are comm, pid, tgid, dso, symbol, cpu and trace")]
pub struct UnknownSortKey(String);

/// One row's value for one key, in the order in which rows of equal weight are listed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Cell {
    Name(Vec<u8>),
    UnknownDso,
    Task { id: i32, is_leader: bool, comm: Vec<u8> },
    Cpu(Option<u32>),
    Symbol { name: Vec<u8>, level: char, dso: Vec<u8>, index: u32 },
    Address { address: u64, level: char, dso: Vec<u8> },
}

impl FromStr for SortKey {
    type Err = UnknownSortKey;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name.trim().to_ascii_lowercase().as_str() {
            "comm" => Self::Comm,
            "pid" | "tid" => Self::Thread,
            "tgid" => Self::Process,
            "dso" => Self::Dso,
            "sym" | "symbol" => Self::Symbol,
            "cpu" => Self::Cpu,
            "trace" => Self::Trace,
            _ => return Err(UnknownSortKey(name.to_owned())),
        })
    }
}

impl SortKey {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Comm => "Command",
            Self::Thread => "    Pid:Command",
            Self::Process => "   Tgid:Command",
            Self::Dso => "Shared Object",
            Self::Symbol => "Symbol",
            Self::Cpu => "CPU",
            Self::Trace => "Trace output",
        }
    }

    pub(super) fn cell(self, sample: &Sample<'_>) -> Cell {
        let (frame, comm) = (sample.ip(), || printable(sample.comm()).into_owned());
        let (location, is_leader) = (sample.locate(frame), sample.pid == sample.tid);
        let dso = || {
            location.map_or(b"[unknown]".to_vec(), |location| {
                printable(location.dso().short_name()).into_owned()
            })
        };
        match self {
            Self::Comm => Cell::Name(comm()),
            Self::Thread => Cell::Task { id: sample.tid, is_leader, comm: comm() },
            Self::Process => Cell::Task { id: sample.pid, is_leader, comm: comm() },
            Self::Dso if location.is_none() => Cell::UnknownDso,
            Self::Dso => Cell::Name(dso()),
            Self::Trace => {
                let mut text = Vec::new();
                Cell::Name(if sample.write_trace(&mut text) {
                    printable(&text).into_owned()
                } else {
                    b"N/A".to_vec()
                })
            }
            Self::Cpu => Cell::Cpu(sample.fields.cpu),
            Self::Symbol => {
                let level = match frame.mode {
                    CpuMode::USER => '.',
                    CpuMode::KERNEL => 'k',
                    _ => 'H',
                };
                match location.and_then(|location| location.symbol()) {
                    Some(symbol) => Cell::Symbol {
                        name: printable(symbol.name).into_owned(),
                        level,
                        dso: dso(),
                        index: symbol.index,
                    },
                    None => Cell::Address {
                        address: location.map_or(frame.address, |at| at.file_offset()),
                        level,
                        dso: dso(),
                    },
                }
            }
        }
    }
}

impl Cell {
    pub(super) fn text(&self) -> Vec<u8> {
        match self {
            Self::Name(name) => name.clone(),
            // As wide as an address, which is how perf leaves the column.
            Self::UnknownDso => format!("{:16}", "[unknown]").into_bytes(),
            Self::Task { id, comm, .. } => [format!("{id:7}:").as_bytes(), comm].concat(),
            Self::Cpu(Some(cpu)) => format!("{cpu:03}").into_bytes(),
            Self::Cpu(None) => b"-001".to_vec(),
            Self::Symbol { name, level, .. } => [format!("[{level}] ").as_bytes(), name].concat(),
            Self::Address { address: 0, level, .. } => format!("[{level}] {:016}", 0).into_bytes(),
            Self::Address { address, level, .. } => {
                format!("[{level}] {address:#018x}").into_bytes()
            }
        }
    }
}

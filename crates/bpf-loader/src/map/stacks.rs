//! The stacks in a `stack_trace` map, with the names of their functions.

use std::collections::HashMap;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use symbolizer::{Origin, Placement, RecordedSystem, RuntimeAddr, Symbolizer};

use super::Map;
use crate::error::printable;
use crate::kernel::KernelSymbols;
use crate::{Error, MapKind, Result};

/// Gives the stacks that `bpf_get_stackid` has stored, innermost frame first.
pub struct StackTraces {
    map: Map,
    kernel: Option<KernelSymbols>,
    symbolizer: Symbolizer,
    /// By process, as last seen.
    mappings: HashMap<u32, Vec<Mapping>>,
}

/// One frame of a stack. It displays as `name+0x1c`, or as its address if it has no name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StackFrame {
    /// Where the code was, or in an outer frame where it will go on.
    pub address: u64,
    /// The function's name, and how far into it the address is.
    pub function: Option<(String, u64)>,
    /// The program, library or kernel module that it is in.
    pub file: Option<String>,
}

struct Mapping {
    addresses: Range<u64>,
    file_offset: u64,
    name: String,
    /// Where this process finds the file.
    path: PathBuf,
}

impl Map {
    /// For a `stack_trace` map that holds addresses, and not build IDs.
    pub fn stack_traces(&self) -> Result<StackTraces> {
        let holds_addresses =
            self.info.kind == MapKind::STACK_TRACE && !self.description.has_build_ids;
        self.require_kind(holds_addresses, "stacks of addresses")?;
        Ok(StackTraces {
            map: self.clone(),
            kernel: None,
            symbolizer: Symbolizer::new(symbolizer::Options::default(), RecordedSystem::default()),
            mappings: HashMap::new(),
        })
    }
}

impl StackTraces {
    /// A kernel stack. `id` is what `bpf_get_stackid` returned; a negative one is its error.
    pub fn kernel(&mut self, id: i64) -> Result<Vec<StackFrame>> {
        let addresses = self.addresses(id)?;
        let symbols = match &mut self.kernel {
            Some(symbols) => symbols,
            unread => unread.insert(KernelSymbols::read()?),
        };
        let frame = |(depth, address)| {
            // The frames of a user stack lie before the first symbol, and so get no names.
            let symbol = symbols.at_or_before(inside_call(depth, address));
            StackFrame {
                address,
                function: symbol.map(|symbol| (symbol.name.clone(), address - symbol.address)),
                file: symbol.and_then(|symbol| symbol.module.clone()),
            }
        };
        Ok(addresses.into_iter().enumerate().map(frame).collect())
    }

    /// A stack of the process `pid`. Names come from what that has mapped now, so they are wrong if
    /// it has called `exec` since. Once it has ended they come from the last call that saw it, or
    /// from [`remember`](Self::remember), and otherwise its frames have only addresses.
    pub fn user(&mut self, id: i64, pid: u32) -> Result<Vec<StackFrame>> {
        self.remember(pid);
        let addresses = self.addresses(id)?;
        let mappings = self.mappings.get(&pid).map_or(&[][..], Vec::as_slice);
        let frame = |(depth, address)| {
            let inside = inside_call(depth, address);
            let mapping = mappings.iter().find(|mapping| mapping.addresses.contains(&inside));
            let function = mapping.and_then(|mapping| {
                let module = self.symbolizer.module(Origin::File(mapping.path.clone()), None);
                let start = RuntimeAddr(mapping.addresses.start);
                let placement = Placement { start, file_offset: mapping.file_offset };
                let symbol = module.symbol_at(placement, RuntimeAddr(inside))?;
                Some((String::from_utf8_lossy(symbol.name).into_owned(), address - symbol.start.0))
            });
            StackFrame { address, function, file: mapping.map(|mapping| mapping.name.clone()) }
        };
        Ok(addresses.into_iter().enumerate().map(frame).collect())
    }

    /// Notes what a process has mapped, so that its stacks have names after it has ended.
    pub fn remember(&mut self, pid: u32) {
        let current = Mapping::of_process(pid);
        if !current.is_empty() {
            self.mappings.insert(pid, current);
        }
    }

    fn addresses(&self, id: i64) -> Result<Vec<u64>> {
        let missing = || Error::NotFound { kind: "stack", name: id.to_string() };
        let Ok(key) = u32::try_from(id) else {
            let code = id.checked_neg().and_then(|code| i32::try_from(code).ok());
            let cause =
                io::Error::from_raw_os_error(code.filter(|&code| code > 0).ok_or_else(missing)?);
            return Err(Error::StackNotTaken { cause });
        };
        let bytes = self.map.get(&key.to_ne_bytes())?.ok_or_else(missing)?;
        let words = bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word));
        Ok(words.take_while(|&address| address != 0).collect())
    }
}

/// A call that never returns may be its function's last instruction.
fn inside_call(depth: usize, address: u64) -> u64 {
    address - u64::from(depth > 0)
}

impl Mapping {
    fn of_process(pid: u32) -> Vec<Self> {
        let text = fs::read(format!("/proc/{pid}/maps")).unwrap_or_default();
        String::from_utf8_lossy(&text).lines().filter_map(|line| Self::of_code(line, pid)).collect()
    }

    /// Reads `START-END PERMISSIONS OFFSET DEVICE INODE PATH`.
    fn of_code(line: &str, pid: u32) -> Option<Self> {
        let [range, permissions, offset, _device, inode, name] =
            line.splitn(6, ' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let number = |digits| u64::from_str_radix(digits, 16).ok();
        let ((start, end), name) = (range.split_once('-')?, name.trim_start());
        if !permissions.contains('x') || !name.starts_with('/') {
            return None;
        }
        // The plain path outlasts the process, but in a container it is another file's.
        let is_ours = fs::metadata(name).is_ok_and(|file| inode.parse() == Ok(file.ino()));
        let root = if is_ours { String::new() } else { format!("/proc/{pid}/root") };
        Some(Self {
            addresses: number(start)?..number(end)?,
            file_offset: number(offset)?,
            name: name.to_owned(),
            path: Path::new(&format!("{root}{name}")).to_owned(),
        })
    }
}

impl fmt::Display for StackFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some((name, offset)) => write!(f, "{}+{offset:#x}", printable(name)),
            None => write!(f, "{:#x}", self.address),
        }
    }
}

impl fmt::Debug for StackTraces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StackTraces").field(self.map.info()).finish()
    }
}

//! Names a program's lock after its variable, or else after the memory that it is in.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use code_image::{FileOffset, LinkAddr, RuntimeAddr};
use foldhash::HashMap;
use perf_session::{BuildId, Recording, printable_text};
use symbolizer::{Origin, RecordedSystem, Symbolizer};

use super::classify::Identity;
use super::memory::{Process, Region};
use super::wait_type::WaitType;

/// How the kernel names memory that is shared but has no file.
const NAMELESS_SHARED_MEMORY: [&str; 3] = ["/dev/zero", "/SYSV", "/anon_hugepage"];
/// The heap begins within this distance of its program, and other memory far beyond it.
const MAX_HEAP_DISTANCE: u64 = 2 << 30;

/// A program's lock, in text that is safe to print.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::lock) struct UserLock {
    pub(in crate::lock) lock_type: &'static str,
    /// As in `accounts+0x28`.
    pub(in crate::lock) variable: Option<String>,
    /// The function that asked for it, where only that is known.
    pub(in crate::lock) caller: Option<String>,
    pub(in crate::lock) address: Option<u64>,
    /// The file whose variable it is, or what else holds it.
    pub(in crate::lock) memory: Option<String>,
    /// The first process that waited for it.
    pub(in crate::lock) pid: i32,
    /// Whether other processes can wait for it too.
    pub(in crate::lock) is_shared: bool,
}

/// What is kept of a lock's first wait, so that it can be named after its process has ended.
#[derive(Clone)]
pub(super) struct Whereabouts {
    identity: Identity,
    pid: i32,
    is_shared: bool,
    region: Option<Region>,
    code_before: Option<Region>,
}

pub(super) struct LockNames {
    symbolizer: Symbolizer,
    /// The header's build IDs, by path.
    build_ids: HashMap<Arc<[u8]>, BuildId>,
}

impl Whereabouts {
    pub(super) fn new(identity: Identity, is_shared: bool, pid: i32, process: &Process) -> Self {
        let (region, code_before) = match identity {
            Identity::Address(address) => {
                (process.region_at(address), process.code_before(address))
            }
            Identity::Caller(_) => (None, None),
        };
        let (region, code_before) = (region.cloned(), code_before.cloned());
        Self { identity, pid, is_shared, region, code_before }
    }

    fn memory_name(&self) -> Option<String> {
        let region = self.region.as_ref()?;
        let begins = |name: &&str| region.path.starts_with(name.as_bytes());
        let follows_program = |code: &Region| {
            let is_library = memchr::memmem::find(&code.path, b".so").is_some();
            !is_library && region.start.saturating_sub(code.start) < MAX_HEAP_DISTANCE
        };
        Some(match &*region.path {
            b"[heap]" => "heap".into(),
            // The kernel calls it the heap only once that has grown a second time.
            b"//anon" if self.code_before.as_ref().is_some_and(follows_program) => "heap".into(),
            b"//anon" => "anonymous memory".into(),
            b"[stack]" => "stack".into(),
            _ if NAMELESS_SHARED_MEMORY.iter().any(begins) && region.shared.is_some() => {
                "shared memory".into()
            }
            path => printable_text(path),
        })
    }
}

impl LockNames {
    pub(super) fn new(recording: &Recording, options: symbolizer::Options) -> Self {
        let listed = recording.metadata.features.build_ids.iter().flatten();
        let build_ids = listed
            .filter_map(|entry| Some((entry.filename[..].into(), BuildId::new(&entry.build_id)?)))
            .collect();
        Self { symbolizer: Symbolizer::new(options, RecordedSystem::default()), build_ids }
    }

    pub(super) fn name(&self, place: &Whereabouts, wait_type: WaitType) -> UserLock {
        let mut lock = UserLock {
            lock_type: wait_type.name(),
            variable: None,
            caller: None,
            address: None,
            memory: None,
            pid: place.pid,
            is_shared: place.is_shared,
        };
        match &place.identity {
            Identity::Caller(function) => lock.caller = Some(function.to_string()),
            &Identity::Address(address) => {
                let in_file =
                    place.code_before.as_ref().and_then(|code| self.in_file(code, address));
                lock.address = Some(address);
                (lock.variable, lock.memory) = match in_file {
                    Some((variable, file)) => (variable, Some(file)),
                    None => (None, place.memory_name()),
                };
            }
        }
        lock
    }

    /// The variable and the file's name, if `address` is among the data of the file of `code`.
    fn in_file(&self, code: &Region, address: u64) -> Option<(Option<String>, String)> {
        let build_id = code.build_id.or_else(|| self.build_ids.get(&code.path).copied());
        let origin = Origin::File(OsStr::from_bytes(&code.path).into());
        let module = self.symbolizer.module(origin, build_id);
        let image = module.code()?.image();
        let bias = image.load_bias(RuntimeAddr(code.start), FileOffset(code.file_offset))?;
        let address =
            Some(LinkAddr(address.wrapping_sub(bias))).filter(|&at| image.occupies(at))?;
        let file = printable_text(code.path.rsplit(|&byte| byte == b'/').next()?);
        let Some(symbol) = module.variable_at(address) else {
            return Some((None, format!("{file}+{:#x}", address.0)));
        };
        let variable = match address.0 - symbol.start.0 {
            0 => printable_text(symbol.name),
            offset => format!("{}+{offset:#x}", printable_text(symbol.name)),
        };
        Some((Some(variable), file))
    }
}

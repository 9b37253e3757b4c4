//! Maps in the kernel.

use std::os::fd::{AsFd, BorrowedFd};

use perf_events::CpuList;

use crate::sys::{self, MapHandle};
use crate::{Error, MapInfo, MapKind, Result};

/// `BPF_F_RDONLY_PROG`.
const READ_ONLY: u32 = 1 << 7;

/// All that is needed to create a map.
#[derive(Clone)]
pub(crate) struct MapPlan {
    pub(crate) info: MapInfo,
    pub(crate) flags: u32,
    pub(crate) extra: u64,
    /// The BTF types of keys and values, or zero.
    pub(crate) types: (u32, u32),
    /// For a map of maps, what those are like.
    pub(crate) inner: Option<Box<Self>>,
    /// For a section of global variables, its contents.
    pub(crate) data: Vec<u8>,
}

/// A map in the kernel.
///
/// Keys and values are bytes in this machine's order. A per-CPU map's value is that of each
/// possible CPU in turn, each padded to a multiple of eight bytes.
#[derive(Debug)]
pub struct Map {
    info: MapInfo,
    table: MapHandle,
    pub(crate) is_constant: bool,
}

impl Map {
    pub(crate) fn create(mut plan: MapPlan, btf: Option<BorrowedFd<'_>>) -> Result<Self> {
        let cpus = possible_cpus()?;
        let MapInfo { name, kind, .. } = plan.info.clone();
        let failed = |cause| Error::kernel(format!("create the map {name:?} ({kind})"), cause);
        if !kind.is_known() {
            return Err(Error::UnknownMapKind { map: name, kind });
        }
        if kind == MapKind::PERF_EVENT_ARRAY {
            let max_entries = cpus.iter().last().unwrap_or(0) + 1;
            plan.info = MapInfo { key_size: 4, value_size: 4, max_entries, ..plan.info };
            plan.types = (0, 0);
        }
        let inner = plan.inner.take().map(|inner| Self::create(*inner, btf)).transpose()?;
        let create = |btf| sys::create_map(&plan, inner.as_ref().map(AsFd::as_fd), btf);
        // Several kinds of map take no BTF.
        let fd = create(btf.filter(|_| plan.types.1 != 0)).or_else(|error| {
            log::debug!("creating the map {name:?} without BTF, after: {error}");
            create(None)
        });
        let table = MapHandle::new(fd.map_err(failed)?, &plan, cpus.iter().len() as u32);
        let is_constant = !plan.data.is_empty() && plan.flags & READ_ONLY != 0;
        if !plan.data.is_empty() {
            table.update(&[0; 4], &plan.data).map_err(failed)?;
        }
        if is_constant {
            sys::freeze(table.fd.as_fd()).map_err(failed)?;
        }
        Ok(Self { info: plan.info, table, is_constant })
    }

    /// Its name, type and sizes, as created.
    pub fn info(&self) -> &MapInfo {
        &self.info
    }

    /// The value under a key, if there is one.
    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.check("key", self.info.key_size as usize, key)?;
        self.table.lookup(key).map_err(|cause| self.failed("read", cause))
    }

    /// Adds or replaces an entry.
    pub fn set(&self, key: &[u8], value: &[u8]) -> Result<()> {
        self.check("key", self.info.key_size as usize, key)?;
        self.check("value", self.table.value_size(), value)?;
        self.table.update(key, value).map_err(|cause| self.failed("write to", cause))
    }

    /// Removes an entry, and says whether it was there.
    pub fn remove(&self, key: &[u8]) -> Result<bool> {
        self.check("key", self.info.key_size as usize, key)?;
        self.table.delete(key).map_err(|cause| self.failed("remove from", cause))
    }

    /// Every key with its value. Entries that programs add or remove meanwhile may be left out.
    pub fn entries(&self) -> Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let (mut entries, mut seen) = (Vec::new(), std::collections::HashSet::new());
        let next = |key: Option<&[u8]>| self.table.next_key(key);
        let mut last = None;
        while let Some(key) = next(last.as_deref()).map_err(|cause| self.failed("list", cause))? {
            // The kernel starts again when the last key has been removed.
            if seen.insert(key.clone()) {
                entries.extend(self.get(&key)?.map(|value| (key.clone(), value)));
            }
            last = Some(key);
        }
        Ok(entries)
    }

    fn check(&self, part: &str, expected: usize, bytes: &[u8]) -> Result<()> {
        if bytes.len() == expected {
            return Ok(());
        }
        let what = format!("a {part} of the map {:?}", self.info.name);
        Err(Error::WrongSize { what, expected, given: bytes.len() })
    }

    fn failed(&self, verb: &str, cause: std::io::Error) -> Error {
        Error::kernel(format!("{verb} the map {:?}", self.info.name), cause)
    }
}

impl AsFd for Map {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.table.fd.as_fd()
    }
}

pub(crate) fn online_cpus() -> Result<CpuList> {
    read_cpu_list("/sys/devices/system/cpu/online")
}

fn possible_cpus() -> Result<CpuList> {
    read_cpu_list("/sys/devices/system/cpu/possible")
}

fn read_cpu_list(path: &str) -> Result<CpuList> {
    std::fs::read_to_string(path)
        .and_then(|text| text.trim().parse().map_err(std::io::Error::other))
        .map_err(|cause| Error::Read { path: path.into(), cause })
}

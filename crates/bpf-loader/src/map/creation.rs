//! Creates a map, or takes the one that is shared or pinned in its place.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use bpf_metadata::types::Layout;
use nix::sys::statfs::{BPF_FS_MAGIC, statfs};
use perf_events::CpuList;

use super::{Description, Map, MapPlan, Shared};
use crate::sys::{self, MapHandle};
use crate::{Error, LoadOptions, MapInfo, Result, with_aya};

/// `BPF_F_STACK_BUILD_ID`.
const STACK_BUILD_ID: u32 = 1 << 5;

/// What the maps of one object have in common.
pub(crate) struct Surroundings<'a> {
    btf: Option<BorrowedFd<'a>>,
    options: &'a LoadOptions,
    possible_cpus: CpuList,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn new(btf: Option<BorrowedFd<'a>>, options: &'a LoadOptions) -> Result<Self> {
        Ok(Self { btf, options, possible_cpus: read_cpu_list("/sys/devices/system/cpu/possible")? })
    }

    /// Also gives the path at which to pin a new map, once its object has loaded.
    pub(crate) fn provide(&self, mut plan: MapPlan) -> Result<(Map, Option<PathBuf>)> {
        plan.settle(self.possible_cpus.iter().last().unwrap_or(0));
        let path = self.pin_path(&plan);
        let existing = match (plan.shared.take(), &path) {
            (Some(shared), _) => Some(shared),
            (None, Some(path)) if path.exists() => Some(Map::open_pinned(path)?),
            (None, _) => None,
        };
        let Some(existing) = existing else { return Ok((self.create(plan)?, path)) };
        let (ours, theirs) = (&plan.info, existing.info());
        let layout = |info: &MapInfo| (info.kind, info.key_size, info.value_size);
        // As in libbpf, only a map that the caller shares may have another length.
        if layout(ours) != layout(theirs)
            || path.is_some() && ours.max_entries != theirs.max_entries
        {
            let (declared, found) = (Box::new(ours.clone()), Box::new(theirs.clone()));
            return Err(Error::MapsDiffer { declared, found, pin: path });
        }
        plan.info.max_entries = theirs.max_entries;
        Ok((self.describe(plan, existing.shared), None))
    }

    pub(crate) fn create(&self, mut plan: MapPlan) -> Result<Map> {
        let MapInfo { name, kind, .. } = plan.info.clone();
        let failed = |cause| Error::kernel(format!("create the map {name:?} ({kind})"), cause);
        if !kind.is_known() {
            return Err(Error::UnknownMapKind { map: name, kind });
        }
        let inner = plan.inner.take().map(|inner| self.provide(*inner)).transpose()?;
        let create = |btf| sys::create_map(&plan, inner.as_ref().map(|(map, _)| map.as_fd()), btf);
        // Several kinds of map take no BTF.
        let created = match self.btf.filter(|_| plan.types.1 != 0) {
            Some(btf) => create(Some(btf)).or_else(|error| {
                log::debug!("creating the map {name:?} without BTF, after: {error}");
                create(None)
            }),
            None => create(None),
        };
        let fd = created.map_err(|cause| match plan.info.unset_size() {
            Some(size) if cause.kind() == io::ErrorKind::InvalidInput => {
                Error::UnsizedMap { map: name.clone(), size }
            }
            _ => failed(cause),
        })?;
        let shared = self.hold(fd, &plan.info);
        if plan.data.iter().any(|&byte| byte != 0) {
            shared.handle.update(&[0; 4], &plan.data).map_err(failed)?;
        }
        if plan.is_constant() {
            sys::freeze(shared.handle.fd.as_fd()).map_err(failed)?;
        }
        Ok(self.describe(plan, shared))
    }

    fn hold(&self, fd: OwnedFd, info: &MapInfo) -> Arc<Shared> {
        let handle = MapHandle::new(fd, info, self.possible_cpus.iter().len());
        Arc::new(Shared { handle, ends: AtomicUsize::new(0), is_written: false.into() })
    }

    fn describe(&self, plan: MapPlan, shared: Arc<Shared>) -> Map {
        let of_size = |layout: Option<Layout>, size: u32| {
            let layout = layout.filter(|layout| layout.size == size as usize);
            layout.unwrap_or(Layout::bytes(size as usize))
        };
        let description = Description {
            holds_globals: plan.holds_globals(),
            is_constant: plan.is_constant(),
            has_build_ids: plan.flags & STACK_BUILD_ID != 0,
            key: of_size(plan.key, plan.info.key_size),
            value: of_size(plan.value, plan.info.value_size),
            buffer_size: self.options.buffer_size,
        };
        Map { info: plan.info, shared, description: Arc::new(description) }
    }

    fn pin_path(&self, plan: &MapPlan) -> Option<PathBuf> {
        let name = plan.name();
        if !plan.is_pinned || plan.shared.is_some() {
            return None;
        }
        let Some(folder) = &self.options.pin_folder else {
            log::warn!(
                "the map {name:?} asks to be pinned, but lasts only as long as its object is loaded"
            );
            return None;
        };
        // A bpffs takes no dot, and a name must not lead elsewhere.
        Some(folder.join(name.replace(['.', '/'], "_")))
    }
}

impl Map {
    /// Opens a map that is [pinned](Self::pin). It has the kernel's name for it, of up to 15 bytes.
    pub fn open_pinned(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let (fd, info) = with_aya::open_pinned_map(path)
            .map_err(|cause| Error::kernel(format!("open the map at {path:?}"), cause))?;
        if !info.kind.is_known() {
            return Err(Error::UnknownMapKind { map: info.name, kind: info.kind });
        }
        let options = LoadOptions::default();
        let surroundings = Surroundings::new(None, &options)?;
        let shared = surroundings.hold(fd, &info);
        Ok(surroundings.describe(MapPlan::new(info), shared))
    }
}

pub(super) fn is_in_bpffs(folder: &Path) -> bool {
    statfs(folder).is_ok_and(|status| status.filesystem_type() == BPF_FS_MAGIC)
}

pub(crate) fn online_cpus() -> Result<CpuList> {
    read_cpu_list("/sys/devices/system/cpu/online")
}

fn read_cpu_list(path: &str) -> Result<CpuList> {
    std::fs::read_to_string(path)
        .and_then(|text| text.trim().parse().map_err(io::Error::other))
        .map_err(|cause| Error::Read { path: path.into(), cause })
}

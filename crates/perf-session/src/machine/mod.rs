//! The recorded machine as its records change it: threads, their names, and what is mapped where.

mod address_space;
mod dso;
mod threads;

use std::sync::Arc;

pub(crate) use address_space::{AddressSpace, Mapping};
pub use dso::Dso;
use dso::Dsos;
use perfdata_format::{CpuMode, Ksymbol, Mmap, Record};
use threads::Threads;

use crate::Recording;

pub(crate) struct Machine {
    threads: Threads,
    kernel: Arc<AddressSpace>,
    dsos: Dsos,
    /// The latest version that an address space was given.
    version: u64,
}

/// What a worker needs to know of one thread at one moment.
#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) comm: Arc<[u8]>,
    pub(crate) user: Arc<AddressSpace>,
    pub(crate) kernel: Arc<AddressSpace>,
}

impl Machine {
    pub(crate) fn new(recording: &Recording, options: symbolizer::Options) -> Self {
        Self {
            threads: Threads::default(),
            kernel: Arc::default(),
            dsos: Dsos::new(recording, options),
            version: 0,
        }
    }

    pub(crate) fn context(&mut self, pid: i32, tid: i32) -> Context {
        Context {
            comm: self.threads.comm(pid, tid),
            user: Arc::clone(self.threads.space(pid, tid)),
            kernel: Arc::clone(&self.kernel),
        }
    }

    /// Takes in a record, and says whether it may have changed any [`Context`].
    pub(crate) fn apply(&mut self, record: &Record<'_>) -> bool {
        match record {
            // An exec keeps the old mappings, which the stacks of its own samples still point into.
            Record::Comm(comm) => self.threads.set_comm(comm.pid, comm.tid, comm.comm),
            Record::Fork(task) => self.threads.fork(task),
            Record::Exit(task) => self.threads.exit(task),
            Record::Mmap(mmap) if mmap.cpu_mode == CpuMode::KERNEL => self.map_kernel(mmap),
            Record::Mmap(mmap) if mmap.cpu_mode != CpuMode::GUEST_KERNEL => self.map_user(mmap),
            Record::Ksymbol(symbol) => self.map_generated(symbol),
            Record::BuildId(entry) => self.dsos.add_build_id(entry),
            _ => return false,
        }
        true
    }

    fn map_user(&mut self, mmap: &Mmap<'_>) {
        let (dso, file_offset) = self.dsos.of_user_mapping(mmap);
        let mapping =
            Mapping { start: mmap.addr, end: mmap.addr.saturating_add(mmap.len), file_offset, dso };
        edit(self.threads.space(mmap.pid, mmap.tid), &mut self.version).insert(mapping);
    }

    fn map_kernel(&mut self, mmap: &Mmap<'_>) {
        let Some(dso) = self.dsos.of_kernel_mapping(mmap) else { return };
        // A recorder that was denied the kernel's addresses writes an empty range.
        let end = if mmap.addr == 0 && mmap.len == 0 {
            u64::MAX
        } else {
            mmap.addr.saturating_add(mmap.len)
        };
        let file_offset = if dso.is_file() { 0 } else { mmap.addr };
        edit(&mut self.kernel, &mut self.version).insert(Mapping {
            start: mmap.addr,
            end,
            file_offset,
            dso,
        });
    }

    fn map_generated(&mut self, symbol: &Ksymbol<'_>) {
        let (start, end) = (symbol.addr, symbol.addr.saturating_add(symbol.len.into()));
        let kernel = edit(&mut self.kernel, &mut self.version);
        if symbol.is_unregister() {
            kernel.remove(start, end);
        } else {
            kernel.insert(Mapping {
                start,
                end,
                file_offset: 0,
                dso: self.dsos.generated(symbol.name, end - start),
            });
        }
    }
}

/// A private copy of `space`, with a new version.
fn edit<'a>(space: &'a mut Arc<AddressSpace>, latest_version: &mut u64) -> &'a mut AddressSpace {
    let space = Arc::make_mut(space);
    *latest_version += 1;
    space.version = *latest_version;
    space
}

//! The recorded machine as its records change it: threads, their names, and what is mapped where.

mod address_space;
mod dso;
mod resident_code;
mod shared_memory;
mod threads;

use std::ops::Range;
use std::sync::Arc;
use std::thread;

pub(crate) use address_space::{AddressSpace, LastFound, Mapping};
pub use dso::Dso;
use dso::Dsos;
use foldhash::HashMap;
use perfdata_format::{CpuMode, Ksymbol, Language, Mmap, Record};
use resident_code::ResidentCode;
use shared_memory::SharedMemory;
pub(crate) use threads::{Births, LivingProcess, Threads};

use crate::stored::StoredLibrary;
use crate::{Options, Recording};

pub(crate) type CgroupNames = HashMap<u64, Arc<[u8]>>;

pub(crate) struct Machine {
    /// Whether records that it needs may have been lost.
    pub(crate) is_doubtful: bool,
    shows_interpreter: bool,
    threads: Threads,
    kernel: Arc<AddressSpace>,
    /// For stored samples, the one space that stands for the kernel's and every process's.
    stored: Option<Arc<AddressSpace>>,
    cgroups: Arc<CgroupNames>,
    dsos: Dsos,
    /// The latest version that a mapping was given.
    version: u64,
    /// By [`Dso::id`], the distance from offsets to addresses in its latest mapping, and its version.
    placements: HashMap<u32, (u64, u64)>,
}

/// What a worker needs to know of one thread at one moment.
#[derive(Debug)]
pub(crate) struct Context {
    pub(crate) comm: Arc<[u8]>,
    pub(crate) births: Births,
    /// The first file that its process has mapped since its `exec`.
    pub(crate) program: Option<Arc<Dso>>,
    pub(crate) user: Arc<AddressSpace>,
    pub(crate) kernel: Arc<AddressSpace>,
    pub(crate) cgroups: Arc<CgroupNames>,
    pub(crate) is_doubtful: bool,
    /// For one sample of a wait, the thread that ended it.
    pub(crate) waker: Option<Box<Context>>,
}

impl Machine {
    pub(crate) fn new(recording: &Recording, options: &Options) -> Self {
        let mut machine = Self {
            stored: None,
            shows_interpreter: options.interpreter_frames,
            is_doubtful: false,
            threads: Threads::default(),
            kernel: Arc::default(),
            cgroups: Arc::default(),
            dsos: Dsos::new(recording, options.symbols.clone()),
            version: 0,
            placements: HashMap::default(),
        };
        if let Some(stored) = &recording.stored {
            machine.map_stored(&stored.code.libraries);
        }
        machine
    }

    pub(crate) fn context(&mut self, pid: i32, tid: i32) -> Context {
        let (comm, births) = (self.threads.comm(pid, tid), self.threads.births(pid, tid));
        let space = self.threads.space(pid, tid);
        Context {
            comm,
            births,
            program: space.resident_code.program().cloned(),
            user: Arc::clone(self.stored.as_ref().unwrap_or(space)),
            kernel: Arc::clone(&self.kernel),
            cgroups: Arc::clone(&self.cgroups),
            is_doubtful: self.is_doubtful,
            waker: None,
        }
    }

    /// Takes in a record, and says whether it may have changed any [`Context`].
    pub(crate) fn apply(&mut self, record: &Record<'_>) -> bool {
        match record {
            // An exec keeps the old mappings, which the stacks of its own samples still point into.
            Record::Comm(comm) => {
                if comm.is_exec {
                    let space = Arc::make_mut(self.threads.space(comm.pid, comm.tid));
                    space.resident_code = Arc::new(ResidentCode::after_exec());
                }
                self.threads.set_comm(comm.pid, comm.tid, comm.comm);
            }
            Record::Fork(task) => {
                if task.pid != task.ppid && task.pid == task.tid {
                    self.dsos.forget_dump(task.pid);
                }
                self.threads.fork(task);
            }
            Record::Exit(task) => self.threads.exit(task),
            Record::Mmap(mmap) if mmap.cpu_mode == CpuMode::KERNEL => self.map_kernel(mmap),
            Record::Mmap(mmap) if mmap.cpu_mode != CpuMode::GUEST_KERNEL => self.map_user(mmap),
            Record::Ksymbol(symbol) => self.map_generated(symbol),
            Record::Cgroup(cgroup) => {
                Arc::make_mut(&mut self.cgroups).insert(cgroup.id, cgroup.path.into());
            }
            Record::BuildId(entry) => self.dsos.add_build_id(entry),
            _ => return false,
        }
        true
    }

    /// Forgets the threads that had ended by the last call, and what only they had mapped.
    pub(crate) fn forget_the_past(&mut self) {
        self.threads.forget_long_ended();
        self.dsos.forget_unused(|pid| self.threads.has_process(pid));
        self.placements.clear();
        self.cgroups = Arc::default();
    }

    /// Starts to read the kernel's symbols on another thread, and says whether the kernel is known.
    /// The kernel takes a twentieth of a second to list them, while the first round is being sorted.
    pub(crate) fn prefetch_kernel(&self) -> bool {
        let Some(module) = self.dsos.kernel.clone() else { return false };
        // Without the thread, the first sample that needs them reads them.
        thread::Builder::new().spawn(move || module.prefetch()).ok();
        true
    }

    fn map_stored(&mut self, libraries: &[StoredLibrary]) {
        let mut space = AddressSpace::default();
        for library in libraries {
            let dso = self.dsos.stored(library);
            space.insert(self.mapping(library.start..library.start + StoredLibrary::SIZE, 0, dso));
        }
        self.kernel = Arc::new(space);
        self.stored = Some(Arc::clone(&self.kernel));
    }

    fn map_user(&mut self, mmap: &Mmap<'_>) {
        if let Some((old, new)) = self.dsos.note_dump(mmap) {
            for addresses in self.threads.space(mmap.pid, mmap.tid).ranges_of(&old) {
                let mapping = self.mapping(addresses.clone(), addresses.start, Arc::clone(&new));
                Arc::make_mut(self.threads.space(mmap.pid, mmap.tid)).insert(mapping);
            }
        }
        let has_program = self.threads.space(mmap.pid, mmap.tid).resident_code.has_program();
        let (dso, file_offset) = self.dsos.of_user_mapping(mmap, has_program);
        let shared = SharedMemory::of(mmap, &dso).map(Arc::new);
        let addresses = mmap.addr..mmap.addr.saturating_add(mmap.len);
        let mapping = Mapping { shared, ..self.mapping(addresses, file_offset, dso) };
        let space = Arc::make_mut(self.threads.space(mmap.pid, mmap.tid));
        if dso::is_code(mmap) && space.resident_code.takes(&mapping) {
            Arc::make_mut(&mut space.resident_code).add(mapping.clone());
        }
        space.hides_interpreter |=
            mapping.dso.language == Some(Language::Python) && !self.shows_interpreter;
        let moved_code = space.resident_code.moved_into(&mapping);
        space.insert(mapping);
        for code in moved_code {
            space.insert(code);
        }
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
        let mapping = self.mapping(mmap.addr..end, file_offset, dso);
        let space = Arc::make_mut(&mut self.kernel);
        if mapping.dso.is_kernel_module() {
            space.insert_module(mapping)
        } else {
            space.insert(mapping)
        }
    }

    fn map_generated(&mut self, symbol: &Ksymbol<'_>) {
        let (start, end) = (symbol.addr, symbol.addr.saturating_add(symbol.len.into()));
        if symbol.is_unregister() {
            return Arc::make_mut(&mut self.kernel).remove(start, end);
        }
        let dso = self.dsos.generated(symbol.name, end - start);
        let mapping = self.mapping(start..end, 0, dso);
        Arc::make_mut(&mut self.kernel).insert(mapping);
    }

    /// A program that is run many times at one address keeps its version, and so its cached frames.
    fn mapping(&mut self, addresses: Range<u64>, file_offset: u64, dso: Arc<Dso>) -> Mapping {
        self.version += 1;
        let fresh = (addresses.start.wrapping_sub(file_offset), self.version);
        let placement = self.placements.entry(dso.id()).or_insert(fresh);
        if placement.0 != fresh.0 {
            *placement = fresh;
        }
        Mapping {
            start: addresses.start,
            end: addresses.end,
            file_offset,
            dso,
            version: placement.1,
            shared: None,
        }
    }
}

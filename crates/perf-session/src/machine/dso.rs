//! The bodies of code that mappings show, under the names that perf gives them.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;
use perfdata_format::{
    AttrFlags, BuildIdEntry, CpuMode, FileIdentity, JitRole, Language, Mmap, RuntimeFunction,
    SampleType,
};
use symbolizer::{BuildId, Module, Origin, RecordedSystem, RuntimeAddr, Symbolizer};

use crate::stored::StoredLibrary;
use crate::{CodeKind, Event, Recording};

/// A program, a library, the kernel, a kernel module or a region of generated code. Each function of
/// a runtime such as CPython has one too, which is named after its source file.
#[derive(Debug)]
pub struct Dso {
    id: u32,
    name: Box<[u8]>,
    path: Box<[u8]>,
    short_name: Box<[u8]>,
    build_id: Option<BuildId>,
    is_file: bool,
    /// Whether a program made it while it ran.
    pub(crate) is_jit: bool,
    /// Whether a jitdump describes it, so that its names depend on the time.
    pub(crate) has_history: bool,
    /// Whose function it is, if it stands for one function of a runtime.
    pub(crate) language: Option<Language>,
    /// Whether it is CPython's program or library.
    pub(crate) is_python_interpreter: bool,
    pub(crate) module: Arc<Module>,
}

impl Dso {
    /// A small number that no other has in this session.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub(crate) fn is_kernel_module(&self) -> bool {
        matches!(self.module.origin(), Origin::KernelModule { .. })
    }

    /// Its path, or a name such as `[kernel.kallsyms]`.
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// Its path if the recording gives one, which for a kernel module may not be its name.
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    /// The last part of its path, or a kernel module's name in brackets.
    pub fn short_name(&self) -> &[u8] {
        &self.short_name
    }

    /// The build ID that the recording gives it.
    pub fn build_id(&self) -> Option<BuildId> {
        self.build_id
    }

    /// Whether it is an object file, so that an offset in it means something.
    pub fn is_file(&self) -> bool {
        self.is_file
    }

    /// Whether it is CPython's program or library.
    #[doc(hidden)]
    pub fn is_python_interpreter(&self) -> bool {
        self.is_python_interpreter
    }

    /// Where its names and code come from.
    pub fn module(&self) -> &Module {
        &self.module
    }

    #[cfg(test)]
    pub(super) fn for_tests() -> Arc<Self> {
        let recording = Recording::new(Default::default(), perfdata_format::Container::File(0..0));
        Dsos::new(&recording, Default::default()).generated(b"test", 1)
    }
}

const KERNEL_NAME: &[u8] = b"[kernel.kallsyms]";
const VMLINUX_NAME: &[u8] = b"[kernel.vmlinux]";
/// A second view of the kernel's entry code, on x86-64 kernels with page-table isolation.
const ENTRY_TRAMPOLINE: &[u8] = b"__entry_SYSCALL_64_trampoline";
const CLOCK_MONOTONIC: i32 = 1;
const PROT_EXEC: u32 = 4;
const MAP_HUGETLB: u32 = 0x40000;

/// Makes each [`Dso`] once.
pub(super) struct Dsos {
    symbolizer: Symbolizer,
    known: HashMap<(Vec<u8>, Option<BuildId>), Arc<Dso>>,
    functions: HashMap<RuntimeFunction, Arc<Dso>>,
    count: u32,
    pub(super) kernel: Option<Arc<Module>>,
    /// The jitdump that each process has announced.
    dumps: HashMap<i32, PathBuf>,
    /// The header's build IDs, by path.
    user_ids: HashMap<Vec<u8>, BuildId>,
    /// The header's entries for kernel modules, by short name, and for the kernel.
    kernel_files: HashMap<Vec<u8>, (Vec<u8>, BuildId)>,
}

impl Dsos {
    pub(super) fn new(recording: &Recording, options: symbolizer::Options) -> Self {
        let features = &recording.metadata.features;
        let (mut user_ids, mut kernel_files) = Default::default();
        for entry in features.build_ids.iter().flatten() {
            note_build_id(entry, &mut user_ids, &mut kernel_files);
        }
        let mut system = RecordedSystem::default();
        system.arch.clone_from(&features.arch);
        system.os_release.clone_from(&features.os_release);
        system.kernel_build_id = kernel_files.get(KERNEL_NAME).map(|&(_, id)| id);
        system.jit_folder = features.jit_folder();
        system.has_monotonic_times = recording.events.iter().all(|Event { attr, .. }| {
            attr.flags.contains(AttrFlags::USE_CLOCKID)
                && attr.clockid == CLOCK_MONOTONIC
                && attr.sample_type.contains(SampleType::TIME)
        });
        Self {
            symbolizer: Symbolizer::new(options, system),
            known: HashMap::default(),
            functions: HashMap::default(),
            count: 0,
            kernel: None,
            dumps: HashMap::default(),
            user_ids,
            kernel_files,
        }
    }

    pub(super) fn add_build_id(&mut self, entry: &BuildIdEntry) {
        note_build_id(entry, &mut self.user_ids, &mut self.kernel_files);
    }

    /// What a process mapped, and the offset in it at which the mapping starts.
    pub(super) fn of_user_mapping(
        &mut self,
        mmap: &Mmap<'_>,
        has_program: bool,
    ) -> (Arc<Dso>, u64) {
        if let Some(function) = RuntimeFunction::of_mapping(mmap) {
            return (self.runtime_function(function), 0);
        }
        let name = mmap.filename;
        let build_id = mapped_build_id(mmap).or_else(|| self.user_ids.get(name).copied());
        let is_code = is_code(mmap);
        let is_anonymous = match JitRole::of_mapping(mmap) {
            Some(JitRole::Anonymous) => true,
            Some(JitRole::Memfd) => is_code && build_id.is_none(),
            _ if has_program && is_code && build_id.is_none() && is_scratch_file(mmap) => true,
            _ => mmap.flags & MAP_HUGETLB != 0,
        };
        if is_anonymous {
            let dso = if is_code {
                self.jit_code(mmap.pid)
            } else {
                self.get(name, file_name(name), None, || Origin::Nameless)
            };
            return (dso, mmap.addr);
        }
        match name {
            b"[vdso]" => (self.get(name, name, build_id, || Origin::Vdso), 0),
            [b'[', ..] => (self.get(name, name, build_id, || Origin::Nameless), mmap.pgoff),
            _ => {
                (self.get(name, file_name(name), build_id, || Origin::File(path(name))), mmap.pgoff)
            }
        }
    }

    /// Takes note of a mapping that announces a jitdump. If the process already has JIT code, returns
    /// what stood for that and what now does.
    pub(super) fn note_dump(&mut self, mmap: &Mmap<'_>) -> Option<(Arc<Dso>, Arc<Dso>)> {
        JitRole::of_name(mmap.filename).filter(|&role| role == JitRole::Dump)?;
        let dump = path(mmap.filename);
        if self.dumps.insert(mmap.pid, dump.clone()) == Some(dump) {
            return None;
        }
        let old = self.known.remove(&(perf_map_name(mmap.pid), None))?;
        Some((old, self.jit_code(mmap.pid)))
    }

    /// A new process does not write to the dump of an earlier one with its number.
    pub(super) fn forget_dump(&mut self, pid: i32) {
        if self.dumps.remove(&pid).is_some() {
            self.known.remove(&(perf_map_name(pid), None));
        }
    }

    /// Drops those that are mapped nowhere, and with them their files.
    pub(super) fn forget_unused(&mut self, is_running: impl Fn(i32) -> bool) {
        self.known.retain(|_, dso| Arc::strong_count(dso) > 1);
        self.functions.retain(|_, dso| Arc::strong_count(dso) > 1);
        self.dumps.retain(|&pid, _| is_running(pid));
        self.symbolizer.forget_unused();
    }

    fn runtime_function(&mut self, function: RuntimeFunction) -> Arc<Dso> {
        let dso = self.functions.entry(function).or_insert_with_key(|function| {
            let RuntimeFunction { language, name, file, start_line } = function.clone();
            let path = if file.is_empty() { language.tag() } else { &file }.as_bytes();
            let origin = Origin::Runtime { name, file: file.clone().into(), start_line };
            self.count += 1;
            Arc::new(Dso {
                id: self.count - 1,
                name: path.into(),
                path: path.into(),
                short_name: file_name(path).into(),
                build_id: None,
                is_file: false,
                is_jit: false,
                has_history: false,
                language: Some(language),
                is_python_interpreter: false,
                module: self.symbolizer.module(origin, None),
            })
        });
        Arc::clone(dso)
    }

    pub(super) fn stored(&mut self, library: &StoredLibrary) -> Arc<Dso> {
        let StoredLibrary { kind, build_id, is_file, .. } = *library;
        let name = library.name.as_bytes();
        let short_name = match kind {
            CodeKind::Kernel if is_vmlinux(name) => VMLINUX_NAME.to_vec(),
            CodeKind::Kernel => module_name(name),
            _ => file_name(name).to_vec(),
        };
        self.count += 1;
        Arc::new(Dso {
            id: self.count - 1,
            name: name.into(),
            path: name.into(),
            short_name: short_name.into(),
            build_id,
            is_file,
            is_jit: kind == CodeKind::Jit,
            has_history: false,
            language: (kind == CodeKind::Interpreted).then_some(Language::Python),
            is_python_interpreter: false,
            module: self.symbolizer.module(Origin::Stored(Arc::clone(&library.names)), build_id),
        })
    }

    fn jit_code(&mut self, pid: i32) -> Arc<Dso> {
        let origin = Origin::Anonymous { pid: pid as u32, dump: self.dumps.get(&pid).cloned() };
        self.get(&perf_map_name(pid), format!("[JIT] tid {pid}").as_bytes(), None, || origin)
    }

    /// The kernel or module that a record maps, unless it is something else.
    pub(super) fn of_kernel_mapping(&mut self, mmap: &Mmap<'_>) -> Option<Arc<Dso>> {
        let name = mmap.filename;
        let is_kernel =
            name.starts_with(&KERNEL_NAME[..KERNEL_NAME.len() - 1]) || name == ENTRY_TRAMPOLINE;
        if !is_kernel && !name.starts_with(b"/") && !name.starts_with(b"[") {
            return None;
        }
        let short_name = if is_kernel { KERNEL_NAME.to_vec() } else { module_name(name) };
        let (name, listed_id) = match self.kernel_files.get(&short_name) {
            Some((name, id)) => (name.clone(), Some(*id)),
            None => (short_name.clone(), None),
        };
        let build_id = mapped_build_id(mmap).or(listed_id);
        if is_kernel {
            let short_name = if is_vmlinux(&name) { VMLINUX_NAME } else { file_name(&name) };
            let dso =
                self.get(&name, short_name, build_id, || Origin::Kernel { anchor: anchor(mmap) });
            self.kernel = Some(Arc::clone(&dso.module));
            return Some(dso);
        }
        let file = [name.as_slice(), mmap.filename].into_iter().find(|name| name.starts_with(b"/"));
        let origin = || Origin::KernelModule {
            name: String::from_utf8_lossy(&short_name).trim_matches(['[', ']']).to_owned(),
            path: file.map(path),
        };
        Some(self.get(&name, &short_name, build_id, origin))
    }

    /// A function that the kernel generated.
    pub(super) fn generated(&mut self, name: &[u8], size: u64) -> Arc<Dso> {
        self.get(name, name, None, || Origin::Generated {
            name: String::from_utf8_lossy(name).into_owned(),
            size,
        })
    }

    fn get(
        &mut self,
        name: &[u8],
        short_name: &[u8],
        build_id: Option<BuildId>,
        origin: impl FnOnce() -> Origin,
    ) -> Arc<Dso> {
        let dso = self.known.entry((name.into(), build_id)).or_insert_with(|| {
            let (id, origin) = (self.count, origin());
            self.count += 1;
            let has_history = matches!(origin, Origin::Anonymous { dump: Some(_), .. });
            let path: Box<[u8]> = match &origin {
                Origin::KernelModule { path: Some(path), .. } => path.as_os_str().as_bytes().into(),
                _ => Box::from(name),
            };
            let is_file = matches!(origin, Origin::File(_) | Origin::Vdso)
                || (path.starts_with(b"/") && matches!(origin, Origin::KernelModule { .. }));
            let is_jit = matches!(origin, Origin::Anonymous { .. });
            let module = self.symbolizer.module(origin, build_id);
            Arc::new(Dso {
                id,
                name: name.into(),
                path,
                short_name: short_name.into(),
                build_id,
                is_file,
                is_jit,
                has_history,
                language: None,
                is_python_interpreter: is_file && is_python_interpreter(short_name),
                module,
            })
        });
        Arc::clone(dso)
    }
}

pub(super) fn is_code(mmap: &Mmap<'_>) -> bool {
    if mmap.identity.is_some() { mmap.prot & PROT_EXEC != 0 } else { !mmap.is_data }
}

/// Whether a file that has no ID was only there to hold generated code. A library that was replaced
/// on disk is unlinked too, but has its name, and seldom has code at its very start.
fn is_scratch_file(mmap: &Mmap<'_>) -> bool {
    let name = mmap.filename;
    let is_transient = name.starts_with(b"/dev/shm/") || name.ends_with(b" (deleted)");
    is_transient && mmap.pgoff == 0 && !name.windows(3).any(|part| part == b".so")
}

fn is_vmlinux(name: &[u8]) -> bool {
    name.windows(7).any(|part| part == b"vmlinux")
}

/// Such as `python`, `python3.14t` and `libpython3.9.so.1.0`, but not a module like `python_x.so`.
fn is_python_interpreter(name: &[u8]) -> bool {
    let rest = name.strip_prefix(b"lib").unwrap_or(name).strip_prefix(b"python");
    rest.is_some_and(|rest| matches!(rest.first(), None | Some(b'3' | b' ')))
}

fn note_build_id(
    entry: &BuildIdEntry,
    user_ids: &mut HashMap<Vec<u8>, BuildId>,
    kernel_files: &mut HashMap<Vec<u8>, (Vec<u8>, BuildId)>,
) {
    let (name, Some(id)) = (&entry.filename, valid_build_id(&entry.build_id)) else { return };
    match entry.cpu_mode {
        CpuMode::USER => drop(user_ids.insert(name.clone(), id)),
        CpuMode::KERNEL => {
            let is_module = name.windows(3).any(|part| part == b".ko")
                || (name.starts_with(b"[")
                    && !name.starts_with(b"[kernel.")
                    && !name.starts_with(b"[vdso"));
            let key = if is_module { module_name(name) } else { KERNEL_NAME.to_vec() };
            kernel_files.entry(key).or_insert_with(|| (name.clone(), id));
        }
        _ => {}
    }
}

fn mapped_build_id(mmap: &Mmap<'_>) -> Option<BuildId> {
    match mmap.identity {
        Some(FileIdentity::BuildId(bytes)) => valid_build_id(bytes),
        _ => valid_build_id(mmap.added_id?),
    }
}

/// Recorders write zeros for an ID that they could not read.
fn valid_build_id(bytes: &[u8]) -> Option<BuildId> {
    BuildId::new(bytes).filter(|_| bytes.iter().any(|&byte| byte != 0))
}

fn perf_map_name(pid: i32) -> Vec<u8> {
    format!("/tmp/perf-{pid}.map").into_bytes()
}

/// The kernel's record ends its name with a symbol, and has that symbol's address as its offset.
fn anchor(mmap: &Mmap<'_>) -> Option<(String, RuntimeAddr)> {
    let symbol = mmap
        .filename
        .strip_prefix(KERNEL_NAME)
        .filter(|symbol| !symbol.is_empty() && mmap.pgoff != 0)?;
    Some((String::from_utf8_lossy(symbol).into_owned(), RuntimeAddr(mmap.pgoff)))
}

/// `[snd_hda]` for `/lib/modules/.../snd-hda.ko.xz`.
fn module_name(name: &[u8]) -> Vec<u8> {
    let name = file_name(name);
    let Some(stem) = name.windows(3).rposition(|part| part == b".ko").map(|end| &name[..end])
    else {
        return name.to_vec();
    };
    let stem = stem.iter().map(|&byte| if byte == b'-' { b'_' } else { byte });
    [b'['].into_iter().chain(stem).chain([b']']).collect()
}

fn file_name(name: &[u8]) -> &[u8] {
    name.rsplit(|&byte| byte == b'/').next().unwrap_or(name)
}

fn path(name: &[u8]) -> PathBuf {
    OsStr::from_bytes(name).into()
}

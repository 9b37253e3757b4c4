mod code;
mod source;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once, OnceLock};
use std::{fmt, io};

use code_image::{BuildId, LinkAddr, RuntimeAddr};

pub use self::code::Code;
use crate::bundle::Place;
use crate::loaded::{Files, Loaded, Names};
use crate::search::Search;
use crate::unwind::Tables;
use crate::{Problem, StoredNames, jit, kernel, user};

/// What a mapping holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// A program or library, by its path on the recorded system.
    File(PathBuf),
    /// The library that the kernel maps into every process.
    Vdso,
    /// Code made at run time, which `/tmp/perf-PID.map` may name.
    Anonymous {
        /// The process that made it.
        pid: u32,
        /// The jitdump that the process announced by mapping it.
        dump: Option<PathBuf>,
    },
    /// The kernel proper.
    Kernel {
        /// A symbol, such as `_text`, and its address when recorded.
        anchor: Option<(String, RuntimeAddr)>,
    },
    /// A loadable kernel module.
    KernelModule {
        /// Its name without brackets, and with `_` for `-`.
        name: String,
        /// Its file on the recorded system.
        path: Option<PathBuf>,
    },
    /// One function that the kernel announced, such as a BPF program, at the mapping's start.
    Generated {
        /// The function's name.
        name: String,
        /// Its size in bytes.
        size: u64,
    },
    /// One function of a language's runtime, which the recorder gave addresses of its own.
    #[doc(hidden)]
    Runtime { name: String, file: PathBuf, start_line: u32 },
    /// Memory with no symbols, such as a stack.
    Nameless,
    /// Code that was named earlier, and has made-up addresses from the mapping's start on.
    #[doc(hidden)]
    Stored(Arc<StoredNames>),
}

impl Origin {
    /// For code that has its names with it.
    fn symbol_at(&self, placement: Placement, address: LinkAddr) -> Option<Symbol<'_>> {
        let (name, size) = match self {
            Self::Stored(names) => return names.symbol_at(placement, address),
            Self::Generated { name, size } => (name.as_bytes(), *size),
            Self::Runtime { name, .. } => (name.as_bytes(), RUNTIME_FUNCTION_SIZE),
            _ => return None,
        };
        let start = placement.start;
        (address.0 < size).then_some(Symbol {
            name,
            start,
            size,
            index: 0,
            binding: 0,
            is_unnamed: false,
        })
    }
}

/// How many addresses a function of a runtime has.
#[doc(hidden)]
pub const RUNTIME_FUNCTION_SIZE: u64 = 1 << 24;
/// How many of them stand for one line, so that an address and the one before it can mean the same.
#[doc(hidden)]
pub const RUNTIME_LINE_SIZE: u64 = 2;

/// Where a module was mapped.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    /// The mapping's first address.
    pub start: RuntimeAddr,
    /// The offset in the file of the byte at `start`.
    pub file_offset: u64,
}

/// A function or variable, as placed in one address space.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Symbol<'a> {
    /// Its name, demangled unless the options say otherwise.
    pub name: &'a [u8],
    /// Its first address.
    pub start: RuntimeAddr,
    /// Its size in bytes.
    pub size: u64,
    /// Its number: the symbols of a module are numbered from 0, without gaps.
    pub index: u32,
    /// The ELF binding (`STB_*`) of the name shown.
    pub binding: u8,
    /// Whether the name is only its address: see [`split_unnamed`](crate::Options::split_unnamed).
    pub is_unnamed: bool,
}

/// One body of code, wherever it is mapped. Its files are read once, by the first call that needs
/// them.
pub struct Module {
    origin: Origin,
    build_id: Option<BuildId>,
    search: Arc<Search>,
    /// Set by whoever reads the files first, perhaps before anything is asked of them.
    read: OnceLock<Result<Loaded, Problem>>,
    /// Whether the outcome has been logged, which waits until it matters.
    logged: Once,
    /// For the DWARF of a kernel module whose names came from kallsyms.
    module_file: OnceLock<Option<Box<Loaded>>>,
}

impl Module {
    pub(crate) fn new(origin: Origin, build_id: Option<BuildId>, search: Arc<Search>) -> Self {
        Self {
            origin,
            build_id,
            search,
            read: OnceLock::new(),
            logged: Once::new(),
            module_file: OnceLock::new(),
        }
    }

    /// Reads its files now, so that a later call need not wait. It warns of nothing until then.
    pub fn prefetch(&self) {
        self.read.get_or_init(|| self.load());
    }

    /// The symbol that holds `address`. In JIT code it is the one that was there in the end.
    pub fn symbol_at(&self, placement: Placement, address: RuntimeAddr) -> Option<Symbol<'_>> {
        self.symbol_at_time(placement, address, u64::MAX)
    }

    /// A number that is equal for two times only if the JIT code at `address` was the same at both.
    /// It is None where the address then had no name.
    pub fn jit_generation(&self, address: RuntimeAddr, time: u64) -> Option<u32> {
        self.jit_history()?.generation(address, time)
    }

    /// The symbol that held `address` at a sample's `time`, which matters only with a jitdump.
    /// A function that was moved keeps its [`Symbol::index`].
    #[inline]
    pub fn symbol_at_time(
        &self,
        placement: Placement,
        address: RuntimeAddr,
        time: u64,
    ) -> Option<Symbol<'_>> {
        let loaded = self.loaded().ok()?;
        if let Names::Jit(history) = &loaded.names {
            return history.symbol_at(address, time);
        }
        let link_address = loaded.layout.link_address(placement, address)?;
        if let Names::InOrigin = loaded.names {
            return self.origin.symbol_at(placement, link_address);
        }
        let named = loaded.names.table().and_then(|table| table.symbol_at(link_address));
        let symbol = named.or_else(|| self.unnamed_at(link_address))?;
        let start = RuntimeAddr(address.0.wrapping_sub(link_address.0 - symbol.start.0));
        Some(Symbol {
            name: symbol.name,
            start,
            size: symbol.size,
            index: symbol.index,
            binding: symbol.binding,
            is_unnamed: named.is_none(),
        })
    }

    /// The function at an address that no symbol covers. These are numbered after the symbols.
    #[cold]
    fn unnamed_at(&self, address: LinkAddr) -> Option<code_image::Symbol<'_>> {
        let file = match &self.origin {
            _ if !self.search.options.split_unnamed => return None,
            Origin::File(path) => path.file_name()?.as_encoded_bytes(),
            Origin::Vdso => b"vdso",
            _ => return None,
        };
        let files = self.files()?;
        let table = files.by_address.get_or_init(|| files.image.functions_by_address(file));
        let mut symbol = table.symbol_at(address)?;
        symbol.index += self.loaded().ok()?.names.table().map_or(0, |named| named.len() as u32);
        Some(symbol)
    }

    /// Whether the symbol that holds `address` is only a label in assembly code, not a function.
    pub fn is_label_at(&self, placement: Placement, address: RuntimeAddr) -> bool {
        let table = self.loaded().ok().and_then(|loaded| loaded.names.table());
        table
            .zip(self.link_address(placement, address))
            .is_some_and(|(table, at)| table.is_label_at(at))
    }

    /// The variable that holds `address`. A label such as `__data_start` is none.
    #[doc(hidden)]
    pub fn variable_at(&self, address: LinkAddr) -> Option<code_image::Symbol<'_>> {
        let table = self.loaded().ok()?.names.table()?;
        table.symbol_at(address).filter(|_| !table.is_label_at(address))
    }

    /// The address of the symbol with this name in the file. This searches every name.
    #[doc(hidden)]
    pub fn address_of(&self, name: &str) -> Option<LinkAddr> {
        self.loaded().ok()?.names.table()?.address_of(name.as_bytes())
    }

    /// `address` as the module's symbols state it.
    pub fn link_address(&self, placement: Placement, address: RuntimeAddr) -> Option<LinkAddr> {
        self.loaded().ok()?.layout.link_address(placement, address)
    }

    /// Copies what the module's file holds at `address`, and returns how many bytes that was: fewer
    /// than asked for at the end of a segment. Code known only by its names cannot be read.
    pub fn read_code(
        &self,
        placement: Placement,
        address: RuntimeAddr,
        buffer: &mut [u8],
    ) -> Option<usize> {
        self.read_code_at_time(placement, address, u64::MAX, buffer)
    }

    /// The same, and also JIT code as it was at `time`, if the options keep that.
    #[doc(hidden)]
    pub fn read_code_at_time(
        &self,
        placement: Placement,
        address: RuntimeAddr,
        time: u64,
        buffer: &mut [u8],
    ) -> Option<usize> {
        let code = match self.jit_history() {
            Some(history) => history.code_at(address, time).filter(|code| !code.is_empty())?,
            None => self.files()?.image.bytes_at(self.link_address(placement, address)?)?,
        };
        let size = code.len().min(buffer.len());
        buffer[..size].copy_from_slice(&code[..size]);
        Some(size)
    }

    /// Its build ID as recorded, or else that of the file that was found.
    #[inline]
    pub fn build_id(&self) -> Option<&BuildId> {
        self.build_id.as_ref().or_else(|| self.files()?.build_id.as_ref())
    }

    /// Whether its code is 64-bit. Where there is no file to tell, it is taken to be.
    #[inline]
    pub fn is_64_bit(&self) -> bool {
        self.files().is_none_or(|files| files.image.is_64_bit())
    }

    /// Why there are no names, if there are none.
    pub fn problem(&self) -> Option<&Problem> {
        match self.loaded() {
            Ok(Loaded { names: Names::Lacking(problem), .. }) | Err(problem) => Some(problem),
            Ok(_) => None,
        }
    }

    /// Whether its files were looked for in vain.
    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.read.get(), Some(Err(_)))
    }

    /// Takes the files that it has read out of resident memory, until they are next needed.
    pub(crate) fn release_pages(&self) {
        if let Some(Ok(Loaded { files: Some(files), .. })) = self.read.get() {
            files.image.release_pages();
            files.debug_file.iter().for_each(|file| file.release_pages());
        }
    }

    /// What it is.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Whether anything has been asked that needs its files, so that to ask more reads nothing new.
    pub fn was_consulted(&self) -> bool {
        self.logged.is_completed()
    }

    /// The file that the names came from.
    pub fn symbol_source(&self) -> Option<&Path> {
        self.loaded().ok()?.source.as_deref()
    }

    /// Gives `sink` each file that its names, and the lookups so far, came from, with the relative
    /// path that the file must have in a [`Bundle`](crate::Bundle). A path may come more than once.
    pub fn bundle_files(
        &self,
        sink: &mut dyn FnMut(&Path, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let Ok(loaded) = self.loaded() else { return Ok(()) };
        let id = self.recorded_id();
        let kernel_id = id.or(self.search.system.kernel_build_id);
        let (image_place, list_place) = match &self.origin {
            Origin::File(path) => (Place::elf(id, path), None),
            Origin::Vdso => (Place::vdso(id), None),
            Origin::Kernel { .. } => (Place::vmlinux(kernel_id), Some(Place::kallsyms(kernel_id))),
            Origin::KernelModule { name, .. } => {
                (Place::elf(id, name.as_ref()), Some(Place::module_kallsyms()))
            }
            Origin::Anonymous { pid, dump } => {
                return jit::bundle_files(&self.search, *pid, dump.as_deref(), sink);
            }
            Origin::Generated { .. }
            | Origin::Runtime { .. }
            | Origin::Stored(_)
            | Origin::Nameless => return Ok(()),
        };
        if let (None, Some(list), Some(place)) = (&loaded.files, &loaded.source, list_place) {
            place.fill(&code_image::read_regular_file(list).map_err(io::Error::other)?, sink)?;
        }
        let module_file = || self.module_file.get()?.as_ref()?.files.as_ref();
        let files = loaded.files.as_ref().or_else(module_file);
        files.map_or(Ok(()), |files| files.bundle(&image_place, sink))
    }

    pub(crate) fn unwind_tables(&self) -> Option<&Tables> {
        Some(&self.files()?.unwind_tables)
    }

    pub(crate) fn jit_history(&self) -> Option<&jit::History> {
        match &self.loaded().ok()?.names {
            Names::Jit(history) => Some(history),
            _ => None,
        }
    }

    /// Whether its code came from an ELF file, found or not.
    pub(crate) fn is_from_file(&self) -> bool {
        matches!(self.origin, Origin::File(_) | Origin::Vdso)
    }

    fn files(&self) -> Option<&Files> {
        self.loaded().ok()?.files.as_ref()
    }

    #[inline]
    fn loaded(&self) -> Result<&Loaded, &Problem> {
        let loaded = self.read.get_or_init(|| self.load()).as_ref();
        self.logged.call_once(|| match loaded {
            Err(problem) if self.search.deserves_warning(&self.origin, problem) => {
                log::warn!("{problem}")
            }
            Err(problem) => log::debug!("{:?}: {problem}", self.origin),
            Ok(_) if matches!(self.origin, Origin::Stored(_)) => {}
            Ok(loaded) => log::debug!("{:?}: names from {:?}", self.origin, loaded.source),
        });
        loaded
    }

    /// A recorder that could not read a build ID may write zeros.
    fn recorded_id(&self) -> Option<BuildId> {
        self.build_id.filter(|id| id.as_bytes().iter().any(|&byte| byte != 0))
    }

    fn load(&self) -> Result<Loaded, Problem> {
        let (search, build_id) = (&*self.search, self.recorded_id());
        match &self.origin {
            Origin::File(path) => user::load_file(search, path, build_id),
            Origin::Vdso => user::load_vdso(search, build_id),
            Origin::Anonymous { pid, dump } => jit::load(search, *pid, dump.as_deref()),
            Origin::Kernel { anchor } => kernel::load_kernel(search, anchor.as_ref(), build_id),
            Origin::KernelModule { name, path } => {
                kernel::load_module(search, name, path.as_deref(), build_id)
            }
            Origin::Generated { .. } | Origin::Runtime { .. } | Origin::Stored(_) => {
                Ok(Loaded::named_by_origin())
            }
            Origin::Nameless => Err(Problem::Nameless),
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("origin", &self.origin)
            .field("build_id", &self.build_id)
            .finish_non_exhaustive()
    }
}

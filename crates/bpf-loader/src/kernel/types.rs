//! The BTF of the kernel and its modules, each read when it is first needed.

use std::cell::OnceCell;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::rc::Rc;
use std::{fs, io};

use bpf_metadata::Btf;
use bpf_metadata::types::{Kind, Type};
use self_cell::self_cell;

use crate::error::Outcome;
use crate::{Error, Result, sys};

const FOLDER: &str = "/sys/kernel/btf";
const CORE: &str = "vmlinux";

self_cell!(
    struct CoreBtf {
        owner: Vec<u8>,
        #[covariant]
        dependent: Btf,
    }
);

self_cell!(
    struct ModuleBtf {
        owner: (Rc<CoreBtf>, Vec<u8>),
        #[covariant]
        dependent: Btf,
    }
);

pub(crate) struct KernelTypes {
    /// For messages.
    object: String,
    core: OnceCell<Rc<CoreBtf>>,
    modules: OnceCell<Vec<Module>>,
}

pub(crate) struct Module {
    pub(crate) name: String,
    btf: ModuleBtf,
    handle: OnceCell<OwnedFd>,
}

/// A type of the kernel's.
#[derive(Clone, Copy)]
pub(crate) struct Found<'a> {
    pub(crate) described: Type<'a>,
    pub(crate) module: Option<&'a Module>,
}

impl KernelTypes {
    pub(crate) fn new(object: &str) -> Self {
        Self { object: object.to_owned(), core: OnceCell::new(), modules: OnceCell::new() }
    }

    /// The kernel's own types that are wanted, or if there are none, its modules'.
    pub(crate) fn find(&self, is_wanted: impl Fn(Type<'_>) -> bool) -> Result<Vec<Found<'_>>> {
        let own = self.core()?.borrow_dependent().types().filter(|&found| is_wanted(found));
        let own: Vec<_> = own.map(|described| Found { described, module: None }).collect();
        if !own.is_empty() {
            return Ok(own);
        }
        let all = self.modules()?.iter().flat_map(Module::types);
        Ok(all.filter(|found| is_wanted(found.described)).collect())
    }

    /// `name` may be `MODULE:NAME`.
    pub(crate) fn named(&self, kind: Kind, prefix: &str, name: &str) -> Result<Option<Found<'_>>> {
        let (home, name) = name.split_once(':').unwrap_or((CORE, name));
        let name = format!("{prefix}{name}");
        let is_wanted = |found: Type<'_>| found.is(kind, &name);
        if home == CORE {
            return Ok(self.find(is_wanted)?.into_iter().next());
        }
        let home = self.modules()?.iter().filter(|module| module.name == home);
        Ok(home.flat_map(Module::types).find(|found| is_wanted(found.described)))
    }

    fn core(&self) -> Result<&Rc<CoreBtf>> {
        if let Some(core) = self.core.get() {
            return Ok(core);
        }
        let read = || -> Outcome<_> {
            let bytes = fs::read(Path::new(FOLDER).join(CORE))?;
            Ok(CoreBtf::try_new(bytes, |bytes| Btf::parse(bytes))?)
        };
        let core =
            read().map_err(|cause| Error::NoKernelBtf { object: self.object.clone(), cause })?;
        Ok(self.core.get_or_init(|| Rc::new(core)))
    }

    fn modules(&self) -> Result<&[Module]> {
        let core = self.core()?;
        Ok(self.modules.get_or_init(|| {
            let files = fs::read_dir(FOLDER).into_iter().flatten().flatten();
            let names = files.filter_map(|file| file.file_name().into_string().ok());
            // A module may be unloaded meanwhile.
            names.filter(|name| name != CORE).filter_map(|name| Module::read(name, core)).collect()
        }))
    }
}

impl Module {
    fn read(name: String, core: &Rc<CoreBtf>) -> Option<Self> {
        let bytes = fs::read(Path::new(FOLDER).join(&name)).ok()?;
        let btf = ModuleBtf::try_new((Rc::clone(core), bytes), |(core, bytes)| {
            Btf::parse_split(bytes, core.borrow_dependent())
        });
        Some(Self { name, btf: btf.ok()?, handle: OnceCell::new() })
    }

    fn types(&self) -> impl Iterator<Item = Found<'_>> {
        let types = self.btf.borrow_dependent().types();
        types.map(|described| Found { described, module: Some(self) })
    }

    /// What tells the kernel whose type IDs are meant.
    pub(crate) fn handle(&self) -> Result<BorrowedFd<'_>> {
        if let Some(handle) = self.handle.get() {
            return Ok(handle.as_fd());
        }
        let opened = sys::open_module_btf(&self.name);
        let opened = opened.and_then(|found| found.ok_or_else(|| io::ErrorKind::NotFound.into()));
        let action = || format!("open the BTF of the module {:?}, which takes root", self.name);
        let handle = opened.map_err(|cause| Error::Kernel { action: action(), cause })?;
        Ok(self.handle.get_or_init(|| handle).as_fd())
    }
}

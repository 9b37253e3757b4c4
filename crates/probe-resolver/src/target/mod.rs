//! A body of code that probes are placed in.

mod kernel;
mod locate;

use std::fmt;
use std::path::{Path, PathBuf};

use code_image::{Image, Kallsyms, RawKind, Root};
use locate::FileSystemView;
pub use locate::path_in_namespace;

use crate::functions::Functions;
use crate::{Architecture, Error, NameFilter};

/// How a [`Target`] is found and searched.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Looks for programs and libraries in the mount namespace of this process.
    pub namespace: Option<u32>,
    /// The kernel's file, in place of the running kernel.
    pub vmlinux: Option<PathBuf>,
    /// A copy of a kernel's `/proc/kallsyms`, in place of the running kernel.
    pub kallsyms: Option<PathBuf>,
    /// The architecture of `kallsyms`, which it does not state. The default is this machine's.
    pub architecture: Option<Architecture>,
    /// Whether the kernel takes an offset in a return probe, as those since Linux 4.12 do.
    pub return_offsets: bool,
    /// The most places that one probe may have.
    pub max_probes: usize,
    /// Leaves out the inlined copies of functions.
    pub no_inlines: bool,
    /// Lists and describes functions by their symbols.
    pub keep_mangled: bool,
    /// Where the source files are, if not where they were compiled.
    pub source_folder: Option<PathBuf>,
    /// Another place to look for debug files, and for unstripped copies of programs.
    pub debug_root: Option<Root>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            namespace: None,
            vmlinux: None,
            kallsyms: None,
            architecture: None,
            return_offsets: true,
            max_probes: 128,
            no_inlines: false,
            keep_mangled: false,
            source_folder: None,
            debug_root: None,
        }
    }
}

/// A program, a library, the kernel or one of its modules. Opening one needs no privilege.
pub struct Target {
    pub(crate) kind: Kind,
    pub(crate) architecture: Architecture,
    /// Absent for a kernel that is known from its kallsyms alone.
    pub(crate) image: Option<Image>,
    pub(crate) debug_file: Option<Image>,
    pub(crate) functions: Functions,
    pub(crate) options: Options,
}

pub(crate) enum Kind {
    /// With its path as this process reaches it, and the name that it was asked for by.
    User {
        path: PathBuf,
        name: PathBuf,
    },
    Kernel,
    Module(String),
}

impl Target {
    /// A program or library: by path, by its name on the `PATH`, or by a short name such as `libc`.
    pub fn user(name: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let (namespace, wanted) = locate::split_process_root(name.as_ref())
            .map_or((options.namespace, name.as_ref().to_owned()), |(pid, inside)| {
                (Some(pid), inside)
            });
        let view = FileSystemView::new(namespace)?;
        let (installed, root) = (view.find(&wanted)?, view.root());
        let path = root.locate(&installed);
        let image = open(&path)?;
        let debug_file = debug_file(&image, &installed, &root, options);
        Self::of_image(
            Kind::User { path, name: name.as_ref().to_owned() },
            image,
            debug_file,
            options,
        )
    }

    /// The running kernel, or the one that the options name.
    pub fn kernel(options: &Options) -> Result<Self, Error> {
        let image = match &options.vmlinux {
            Some(path) => Some(open(path)?),
            None => options
                .kallsyms
                .is_none()
                .then(|| kernel::installed_image(None, options.debug_root.as_ref()))
                .flatten(),
        };
        match image {
            Some(image) => Self::of_kernel_image(Kind::Kernel, image, options),
            None => Self::of_kallsyms(Kind::Kernel, options),
        }
    }

    /// A kernel module: a loaded one by name, or any by the path of its `.ko` file.
    pub fn module(name: impl AsRef<Path>, options: &Options) -> Result<Self, Error> {
        let (path, name) = (name.as_ref(), kernel::module_name(name.as_ref()));
        let is_file = path.components().count() > 1
            || path.extension().is_some_and(|extension| extension == "ko");
        let image = if is_file {
            Some(open(path)?)
        } else {
            options
                .kallsyms
                .is_none()
                .then(|| kernel::installed_image(Some(&name), options.debug_root.as_ref()))
                .flatten()
        };
        let target = match image {
            Some(image) => Self::of_kernel_image(Kind::Module(name.clone()), image, options)?,
            None => Self::of_kallsyms(Kind::Module(name.clone()), options)?,
        };
        if !is_file && target.functions.iter().next().is_none() {
            return Err(Error::NoSuchModule { name });
        }
        Ok(target)
    }

    /// The architecture that it was built for.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Whether its definitions are right for the running kernel. Those from another build of the
    /// kernel or of a loaded module, or from another architecture, must not be installed.
    pub fn can_run_here(&self) -> bool {
        let is_running = |module| {
            let ids =
                self.image.as_ref().and_then(Image::build_id).zip(kernel::running_build_id(module));
            ids.is_none_or(|(ours, running)| ours == running)
        };
        let (ours, running) = (self.architecture, Architecture::running());
        match &self.kind {
            Kind::User { .. } => {
                use Architecture::{Arm, Arm64, X86, X86_64};
                ours == running || matches!((ours, running), (X86, X86_64) | (Arm, Arm64))
            }
            Kind::Kernel => ours == running && is_running(None),
            Kind::Module(name) => ours == running && is_running(Some(name)),
        }
    }

    /// The names of its functions that pass `filter`, sorted.
    pub fn functions(&self, filter: &NameFilter) -> Vec<String> {
        let functions =
            self.functions.iter().filter(|function| function.symbol.kind != RawKind::Label);
        let is_own =
            |module: &Option<String>| module.is_none() || matches!(self.kind, Kind::Module(_));
        let symbols = functions
            .filter(|function| is_own(&function.module))
            .map(|function| self.functions.name(function));
        // A filter such as the usual `!_*` is about the name that is shown.
        let passes = |(symbol, shown): &(&str, String)| {
            if symbol == shown { filter.matches(symbol) } else { filter.matches_symbol(shown) }
        };
        let mut names: Vec<_> = symbols
            .map(|symbol| (symbol, self.shown(symbol)))
            .filter(passes)
            .map(|(_, shown)| shown)
            .collect();
        names.sort();
        names.dedup();
        names
    }

    /// A symbol as the user is shown it.
    pub(crate) fn shown(&self, symbol: &str) -> String {
        let demangled =
            (!self.options.keep_mangled).then(|| code_image::demangle(symbol.as_bytes()));
        demangled.flatten().unwrap_or_else(|| symbol.to_owned())
    }

    fn of_kernel_image(kind: Kind, image: Image, options: &Options) -> Result<Self, Error> {
        let debug_file =
            image.path().and_then(|path| debug_file(&image, path, &Root::Host, options));
        Self::of_image(kind, image, debug_file, options)
    }

    fn of_image(
        kind: Kind,
        image: Image,
        debug_file: Option<Image>,
        options: &Options,
    ) -> Result<Self, Error> {
        let architecture = Architecture::of_image(&image);
        let mut symbols = Vec::new();
        for file in [&image].into_iter().chain(&debug_file) {
            let unreadable = |source| Error::Unreadable {
                path: file.path().unwrap_or(Path::new("")).to_owned(),
                source,
            };
            symbols.append(&mut file.raw_symbols().map_err(unreadable)?);
        }
        let module = if let Kind::Module(name) = &kind { Some(name.clone()) } else { None };
        let symbols = symbols.into_iter().map(|symbol| (symbol, module.clone()));
        let functions = Functions::new(symbols, Some(&image), architecture.policy());
        Ok(Self {
            kind,
            architecture,
            image: Some(image),
            debug_file,
            functions,
            options: options.clone(),
        })
    }

    fn of_kallsyms(kind: Kind, options: &Options) -> Result<Self, Error> {
        let path = options.kallsyms.as_deref().unwrap_or(Path::new(kernel::KALLSYMS));
        let unreadable = |source| Error::Unreadable { path: path.to_owned(), source };
        let text = code_image::read_regular_file(path).map_err(unreadable)?;
        if Kallsyms::raw_symbols(&text).next().is_none() {
            return Err(unreadable(code_image::Error::NotKallsyms));
        }
        let symbols = Kallsyms::raw_symbols(&text).map(|(symbol, module)| {
            (symbol, module.map(|name| String::from_utf8_lossy(name).into_owned()))
        });
        let symbols = symbols.filter(|(_, module)| match &kind {
            Kind::Module(name) => module.as_ref() == Some(name),
            // The kernel lists generated code as if it were in modules.
            _ => !module
                .as_deref()
                .is_some_and(|name| name == "bpf" || name.starts_with("__builtin__")),
        });
        let architecture = options.architecture.unwrap_or_else(Architecture::running);
        let functions = Functions::new(symbols, None, architecture.policy());
        Ok(Self {
            kind,
            architecture,
            image: None,
            debug_file: None,
            functions,
            options: options.clone(),
        })
    }
}

/// As messages name it.
impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::User { path, .. } => path.display().fmt(f),
            Kind::Kernel => f.write_str("the kernel"),
            Kind::Module(name) => write!(f, "the module {name}"),
        }
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({self}, {:?})", self.architecture)
    }
}

fn open(path: &Path) -> Result<Image, Error> {
    Image::open(path).map_err(|source| Error::Unreadable { path: path.to_owned(), source })
}

/// A container seldom has debug packages, so the host's are tried too.
fn debug_file(image: &Image, installed: &Path, root: &Root, options: &Options) -> Option<Image> {
    let on_host = image.build_id().map(|build_id| Root::Host.debug_file_by_id(build_id));
    let given = options.debug_root.iter().flat_map(|given| {
        given.debug_files(image, installed).into_iter().chain([given.locate(installed)])
    });
    let candidates = given.chain(root.debug_files(image, installed)).chain(on_host);
    let others = candidates.filter(|path| Some(path.as_path()) != image.path());
    others
        .filter_map(|path| Image::open(&path).ok())
        .find(|candidate| image.is_described_by(candidate))
}

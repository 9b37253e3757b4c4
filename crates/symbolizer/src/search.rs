//! Where one recording's files are looked for, and which are accepted.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError};

use code_image::{BuildId, Image, Kallsyms, NameStyle, Root};
use foldhash::{HashMap, HashSet};

use probe_resolver::Architecture;

use crate::bundle::Place;
use crate::debuginfod::Client;
use crate::{BuildIdCache, CacheKind, Options, Origin, Problem, RecordedSystem};

/// What all modules of a symbolizer share.
#[derive(Debug)]
pub(crate) struct Search {
    pub(crate) options: Options,
    pub(crate) system: RecordedSystem,
    pub(crate) root: Root,
    pub(crate) style: NameStyle,
    pub(crate) clock_warning: Once,
    /// Whether modules are kept for so long that their files may be overwritten meanwhile.
    pub(crate) is_long_lived: bool,
    cache: Option<BuildIdCache>,
    debuginfod: Option<Client>,
    kallsyms: Mutex<HashMap<PathBuf, Result<Arc<Kallsyms>, Problem>>>,
    warned_of: Mutex<HashSet<PathBuf>>,
}

impl Search {
    pub(crate) fn new(options: Options, system: RecordedSystem, is_long_lived: bool) -> Self {
        let root = match options.symfs.clone() {
            Some(directory) if options.flat_symfs => Root::Flat(directory),
            Some(directory) => Root::Tree(directory),
            None => Root::Host,
        };
        let cache = (options.build_id_dir.clone())
            .or_else(|| Some(options.symfs.clone().or_else(std::env::home_dir)?.join(".debug")))
            .map(BuildIdCache::new);
        let style = if options.keep_mangled { NameStyle::Mangled } else { NameStyle::Demangled };
        let (kallsyms, warned_of) = Default::default();
        let debuginfod = options.debuginfod.as_ref().map(Client::new);
        Self {
            options,
            system,
            root,
            style,
            clock_warning: Once::new(),
            is_long_lived,
            cache,
            debuginfod,
            kallsyms,
            warned_of,
        }
    }

    /// The path of a build's file, if the cache has it.
    pub(crate) fn cached(&self, build_id: Option<BuildId>, kind: CacheKind) -> Option<PathBuf> {
        self.cache.as_ref()?.find(build_id?, kind)
    }

    pub(crate) fn bundled(&self, place: &Place) -> Option<PathBuf> {
        self.options.bundle.as_ref()?.find(place)
    }

    /// Whether the running kernel and processes may be the recorded ones.
    pub(crate) fn is_on_recorded_system(&self) -> bool {
        self.options.symfs.is_none() && self.options.bundle.is_none()
    }

    /// A bundle comes from elsewhere, so our file at a recorded path needs a build ID to vouch for it.
    pub(crate) fn may_use_path(&self, build_id: Option<BuildId>) -> bool {
        build_id.is_some() || self.options.symfs.is_some() || self.options.bundle.is_none()
    }

    /// Where the recorder would have saved a container's perf map or jitdump.
    pub(crate) fn saved_jit_file(&self, name: &str) -> Option<PathBuf> {
        Some(self.cache.as_ref()?.dir().join(self.system.jit_folder.as_ref()?).join(name))
    }

    /// Reads a kallsyms file, once for the kernel and all of its modules.
    pub(crate) fn kallsyms(&self, path: &Path) -> Result<Arc<Kallsyms>, Problem> {
        let mut files = self.kallsyms.lock().unwrap_or_else(PoisonError::into_inner);
        let file = files.entry(path.to_owned()).or_insert_with(|| {
            code_image::read_regular_file(path)
                .and_then(|text| Kallsyms::parse(&text, self.style))
                .map(|mut kallsyms| {
                    let architecture =
                        Architecture::of_machine(self.system.arch.as_deref().unwrap_or(""));
                    kallsyms.demote_aliases(architecture.demoted_aliases());
                    Arc::new(kallsyms)
                })
                .map_err(|error| Problem::reading(path, error))
        });
        file.clone()
    }

    /// The `debuginfo` or `executable` of a build, from a debuginfod server or its cache.
    pub(crate) fn download(&self, id: Option<BuildId>, kind: &str, path: &Path) -> Option<Image> {
        self.debuginfod.as_ref()?.fetch(id?, kind, path)
    }

    /// The debug file with a full symbol table for `image`, which was installed as `path`.
    pub(crate) fn debug_file(&self, image: &Image, path: &Path) -> Option<Image> {
        let local = self.local_debug_file(image, path);
        if image.has_debug_info() || local.as_ref().is_some_and(Image::has_debug_info) {
            return local;
        }
        (self.download(image.build_id(), "debuginfo", path).filter(Image::has_symtab))
            .or(local)
            .or_else(|| crate::mini_debug_info::read(image, path))
    }

    fn local_debug_file(&self, image: &Image, path: &Path) -> Option<Image> {
        let cached =
            [CacheKind::Debug, CacheKind::Elf].map(|kind| self.cached(image.build_id(), kind));
        // The cached copy is of use only if the file was stripped after it was recorded.
        let cached = cached.into_iter().take(if image.has_symtab() { 1 } else { 2 }).flatten();
        let bundled = self.bundled(&Place::debug(image.build_id(), path));
        (bundled.into_iter().chain(self.root.debug_files(image, path)).chain(cached))
            .filter_map(|path| Image::open(&path).ok())
            .find(|debug_file| debug_file.has_symtab() && image.is_described_by(debug_file))
    }

    /// Files are often missing, which passes in silence. A different build, a damaged file, or
    /// trouble with a file that the user named is worth one warning.
    pub(crate) fn deserves_warning(&self, origin: &Origin, problem: &Problem) -> bool {
        let path = match problem {
            Problem::BuildIdDiffers { path, .. } | Problem::NoAnchor { path, .. } => path,
            Problem::Unreadable { path, cause }
                if matches!(**cause, code_image::Error::Damaged(_)) =>
            {
                path
            }
            // Naming /dev/null is the usual way to ask for no kernel symbols.
            Problem::Missing { path } | Problem::Unreadable { path, .. }
                if matches!(origin, Origin::Kernel { .. })
                    && (self.options.kallsyms.is_some() || self.options.vmlinux.is_some())
                    && path != Path::new("/dev/null") =>
            {
                path
            }
            _ => return false,
        };
        self.warned_of.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone())
    }
}

/// Opens an ELF file, unless it is not the `recorded` build.
pub(crate) fn open_build(path: &Path, recorded: Option<BuildId>) -> Result<Image, Problem> {
    let image = Image::open(path).map_err(|error| Problem::reading(path, error))?;
    if !recorded.is_some_and(|recorded| image.identity().matches(&recorded)) {
        check_build(path, recorded, image.build_id())?;
    }
    Ok(image)
}

pub(crate) fn check_build(
    path: &Path,
    recorded: Option<BuildId>,
    found: Option<BuildId>,
) -> Result<(), Problem> {
    match recorded {
        Some(recorded) if !found.is_some_and(|found| found.matches(&recorded)) => {
            Err(Problem::BuildIdDiffers { path: path.to_owned(), recorded, found })
        }
        _ => Ok(()),
    }
}

/// The first of `attempts` that succeeds, or else the first problem that is more than an absence.
pub(crate) fn first_success<T>(
    attempts: impl IntoIterator<Item = Result<T, Problem>>,
    mut problem: Problem,
) -> Result<T, Problem> {
    for attempt in attempts {
        match attempt {
            Ok(value) => return Ok(value),
            Err(next) if problem.is_absence() && !next.is_absence() => problem = next,
            Err(_) => {}
        }
    }
    Err(problem)
}

//! Finds the files that hold a module's DWARF: its debug file, `.dwo` and `.dwp` files, and dwz's
//! alternate file.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use code_image::{BuildId, Image, Root};
use gimli::{DwoId, Reader as _};

use super::Result;
use super::sections::{self, Dwarf, section};
use crate::CacheKind;
use crate::bundle::{Bundle, Place, Sink};
use crate::search::Search;

/// `image` if it has DWARF, or else a debug file that does. That need not have a symbol table.
pub(super) fn with_dwarf(
    search: &Search,
    image: &Arc<Image>,
    installed: &Path,
) -> Option<Arc<Image>> {
    if image.has_debug_info() {
        return Some(Arc::clone(image));
    }
    let cached =
        [CacheKind::Debug, CacheKind::Elf].map(|kind| search.cached(image.build_id(), kind));
    let bundled = search.bundled(&Place::dwarf(image.build_id(), installed));
    let paths = bundled.into_iter().chain(search.root.debug_files(image, installed));
    open_each(paths.chain(cached.into_iter().flatten()))
        .find(|file| file.has_debug_info() && image.is_described_by(file))
}

/// A file with DWARF, and the files that it refers to.
pub(super) struct Companions {
    pub(super) image: Arc<Image>,
    /// What dwz found common to several files.
    pub(super) alternate: Option<Arc<Image>>,
    root: Root,
    /// Where the module and its debug file are on this system.
    neighbours: Vec<PathBuf>,
    packages: OnceLock<Vec<Arc<Image>>>,
    bundle: Option<Bundle>,
    package_place: Place,
    /// The files that were found, for a bundle.
    found: Mutex<Vec<(Place, Arc<Image>)>>,
    has_warned: AtomicBool,
}

impl Companions {
    pub(super) fn new(search: &Search, image: Arc<Image>, installed: &Path) -> Self {
        let root = search.root.clone();
        let mut neighbours = vec![root.locate(installed)];
        neighbours.extend(image.path().map(Path::to_owned));
        // The entries of a build-ID folder are often links.
        neighbours.extend(image.path().and_then(|path| path.canonicalize().ok()));
        neighbours.dedup();
        let mut companions = Self {
            package_place: Place::package(image.build_id(), installed),
            image,
            alternate: None,
            root,
            neighbours,
            packages: OnceLock::new(),
            bundle: search.options.bundle.clone(),
            found: Mutex::default(),
            has_warned: AtomicBool::new(false),
        };
        companions.alternate = companions.find_alternate(search);
        companions
    }

    /// The file with the split unit `id`, which the compiler wrote as `name` in `directory`.
    pub(super) fn find_split(
        &self,
        id: DwoId,
        directory: &Path,
        name: &Path,
        skeleton: &Dwarf<'_>,
    ) -> Option<Arc<Image>> {
        let packages = self.packages.get_or_init(|| {
            let beside = self.neighbours.iter().map(|path| path.with_added_extension("dwp"));
            open_each(self.bundled(&self.package_place).chain(beside)).collect()
        });
        let has_unit =
            |file: &Arc<Image>| matches!(sections::load_split(file, id, skeleton), Ok(Some(_)));
        if let Some(package) = packages.iter().find(|file| has_unit(file)) {
            return Some(self.note_found(self.package_place.clone(), Arc::clone(package)));
        }
        let (recorded, place) = (directory.join(name), Place::split_unit(id.0));
        let loose = self.bundled(&place).chain([self.root.locate(&recorded)]);
        let found = open_each(loose.chain(self.nearby(name))).find(has_unit);
        found.map(|file| self.note_found(place, file)).or_else(|| self.report_missing(&recorded))
    }

    /// Gives `sink` the files that lookups have needed so far.
    pub(super) fn bundle_files(&self, sink: &mut Sink<'_>) -> io::Result<()> {
        let found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        found.iter().try_for_each(|(place, file)| place.fill(file.bytes(), sink))
    }

    fn bundled(&self, place: &Place) -> impl Iterator<Item = PathBuf> + use<> {
        self.bundle.as_ref().and_then(|bundle| bundle.find(place)).into_iter()
    }

    fn note_found(&self, place: Place, file: Arc<Image>) -> Arc<Image> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner).push((place, Arc::clone(&file)));
        file
    }

    fn find_alternate(&self, search: &Search) -> Option<Arc<Image>> {
        let (name, id) = alternate_link(&self.image).ok()??;
        let stated = name.is_absolute().then(|| self.root.locate(name));
        let by_id = BuildId::new(id).map(|id| self.root.debug_file_by_id(id));
        let place = Place::debug(BuildId::new(id), name);
        let found = open_each(
            self.bundled(&place).chain(stated).chain(self.nearby(name)).chain(by_id),
        )
        .find(|image| {
            image.build_id().is_some_and(|found| found.as_bytes() == id)
                || matches!(supplement(image), Ok(Some((name, found))) if name == "" && found == id)
        });
        let download = || search.download(BuildId::new(id), "debuginfo", name).map(Arc::new);
        found
            .or_else(download)
            .map(|file| self.note_found(place, file))
            .or_else(|| self.report_missing(name))
    }

    /// Where the file `name` is if it was moved along with the module or its debug file.
    fn nearby(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let names = [name.is_relative().then_some(name.as_os_str()), name.file_name()];
        (names.into_iter().flatten())
            .flat_map(|name| self.neighbours.iter().map(move |path| path.with_file_name(name)))
    }

    fn report_missing(&self, path: &Path) -> Option<Arc<Image>> {
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            log::warn!(
                "{} is missing or from another build, so inlined functions may be missing; \
                 put the right file beside {}",
                path.display(),
                self.neighbours[0].display()
            );
        }
        None
    }
}

fn open_each(paths: impl Iterator<Item = PathBuf>) -> impl Iterator<Item = Arc<Image>> {
    paths.filter_map(|path| Image::open(&path).ok().map(Arc::new))
}

/// The alternate file's name, and its build ID or checksum.
fn alternate_link(image: &Image) -> Result<Option<(&Path, &[u8])>> {
    let mut link = section(image, ".gnu_debugaltlink")?;
    if link.is_empty() {
        return supplement(image);
    }
    Ok(Some((as_path(link.read_null_terminated_slice()?.slice()), link.slice())))
}

/// DWARF 5's form of the link. The alternate file has it too, with no name.
fn supplement(image: &Image) -> Result<Option<(&Path, &[u8])>> {
    const VERSION_AND_FLAG_SIZE: usize = 3;
    let mut link = section(image, ".debug_sup")?;
    if link.is_empty() {
        return Ok(None);
    }
    link.skip(VERSION_AND_FLAG_SIZE)?;
    let name = as_path(link.read_null_terminated_slice()?.slice());
    let size = link.read_uleb128()?.try_into()?;
    Ok(Some((name, link.split(size)?.slice())))
}

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

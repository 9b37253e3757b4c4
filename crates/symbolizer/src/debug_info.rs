//! What a module's DWARF says of an address.

mod companions;
mod nesting;
mod sections;
mod unit;
mod unit_map;

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use code_image::{GoFrame, Image, LinkAddr, NameStyle};

use self::companions::Companions;
use self::unit::{DwarfFile, Unit};
use self::unit_map::UnitMap;
use crate::bundle::{Place, Sink};
use crate::search::Search;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The pages that lookups have touched are given back after so many of them.
const LOOKUPS_BETWEEN_RELEASES: u32 = 1024;

/// A function, inlined or not, and the place in it that an address stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function's name, demangled unless the options say otherwise.
    pub name: Option<String>,
    /// The source file.
    pub file: Option<PathBuf>,
    /// The line of the instruction, or in an outer frame that of the inlined call.
    pub line: Option<u32>,
    /// The line at which the function begins.
    pub start_line: Option<u32>,
}

impl SourceFrame {
    pub(crate) fn of_go(frame: GoFrame<'_>) -> Self {
        Self {
            name: Some(String::from_utf8_lossy(frame.name).into_owned()),
            file: frame.file.map(|file| companions::as_path(file).to_owned()),
            line: frame.line,
            start_line: frame.start_line,
        }
    }
}

/// The DWARF of one module. It is found by the first lookup, and each unit is read by the first
/// lookup that falls in it.
pub(crate) struct DebugInfo {
    /// The module's file or, if that has DWARF, the debug file that gave its symbols.
    image: Arc<Image>,
    /// The module's path on the recorded system.
    installed: PathBuf,
    index: OnceLock<Option<Index>>,
    has_warned: AtomicBool,
}

struct Index {
    file: DwarfFile,
    /// The units in `.debug_aranges`, which spares reading them.
    listed: UnitMap,
    unlisted: OnceLock<UnitMap>,
    lookups: AtomicU32,
}

impl DebugInfo {
    pub(crate) fn new(image: Arc<Image>, installed: &Path) -> Self {
        let (index, has_warned) = Default::default();
        Self { image, installed: installed.to_owned(), index, has_warned }
    }

    pub(crate) fn source_line(&self, search: &Search, address: LinkAddr) -> Option<(PathBuf, u32)> {
        let (_, unit) = self.unit_at(search, address)?;
        let frame = self.contain(|| unit.line_at(address))??;
        frame.file.zip(frame.line)
    }

    pub(crate) fn source_frames(&self, search: &Search, address: LinkAddr) -> Vec<SourceFrame> {
        let Some((file, unit)) = self.unit_at(search, address) else { return Vec::new() };
        // The line table may be sound where the functions are not.
        let mut frames = (self.contain(|| unit.frames_at(file, address)))
            .or_else(|| self.contain(|| unit.line_at(address)).map(Vec::from_iter))
            .unwrap_or_default();
        if search.style == NameStyle::Demangled {
            for name in frames.iter_mut().filter_map(|frame| frame.name.as_mut()) {
                if let Some(demangled) = code_image::demangle(name.as_bytes()) {
                    *name = demangled;
                }
            }
        }
        frames
    }

    /// Gives `sink` the files that lookups have needed so far, besides the one that this was made of.
    pub(crate) fn bundle_files(&self, sink: &mut Sink<'_>) -> io::Result<()> {
        let Some(Some(Index { file: DwarfFile { companions, .. }, .. })) = self.index.get() else {
            return Ok(());
        };
        if !Arc::ptr_eq(&companions.image, &self.image) {
            Place::dwarf(self.image.build_id(), &self.installed)
                .fill(companions.image.bytes(), sink)?;
        }
        companions.bundle_files(sink)
    }

    /// The module's path on the recorded system.
    pub(crate) fn installed(&self) -> &Path {
        &self.installed
    }

    fn unit_at(&self, search: &Search, address: LinkAddr) -> Option<(&DwarfFile, &Unit)> {
        let Index { file, listed, unlisted, lookups } = self.index(search)?;
        if lookups.fetch_add(1, Ordering::Relaxed).is_multiple_of(LOOKUPS_BETWEEN_RELEASES) {
            file.image().release_pages_if_large();
        }
        let slot = listed.find(address).or_else(|| {
            let read = || self.contain(|| UnitMap::unlisted(file, listed)).unwrap_or_default();
            unlisted.get_or_init(read).find(address)
        })?;
        let unit = slot.unit.get_or_init(|| self.contain(|| Unit::read(file, slot.offset)));
        Some((file, unit.as_ref()?))
    }

    fn index(&self, search: &Search) -> Option<&Index> {
        let read = || {
            let image = companions::with_dwarf(search, &self.image, &self.installed)?;
            self.contain(|| {
                let file = DwarfFile::new(Companions::new(search, image, &self.installed));
                let (unlisted, lookups) = Default::default();
                Ok(Index { listed: UnitMap::listed(&file)?, file, unlisted, lookups })
            })
        };
        self.index.get_or_init(read).as_ref()
    }

    /// Turns damage, even such as makes the DWARF reader panic, into one warning for the module.
    fn contain<T>(&self, read: impl FnOnce() -> Result<T>) -> Option<T> {
        // The reader only fills caches, and one that it fails to fill stays empty.
        panic::catch_unwind(AssertUnwindSafe(read))
            .unwrap_or_else(|_| Err("it cannot be parsed".into()))
            .inspect_err(|error| {
                if !self.has_warned.swap(true, Ordering::Relaxed) {
                    log::warn!(
                        "the debug information of {} is damaged, so source lines and inlined \
                         functions may be missing: {error}",
                        self.installed.display()
                    );
                }
            })
            .ok()
    }
}

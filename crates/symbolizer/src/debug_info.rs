//! What a module's DWARF says of an address.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use code_image::{Image, LinkAddr, NameStyle};
use gimli::{EndianSlice, RunTimeEndian};

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;
type Context<'a> = addr2line::Context<Reader<'a>>;

self_cell::self_cell!(
    struct Index {
        owner: Arc<Image>,
        #[not_covariant]
        dependent: Context,
    }
);

/// A function, inlined or not, and the place in it that an address stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceFrame {
    /// The function's name, demangled unless the options say otherwise.
    pub name: Option<String>,
    /// The source file.
    pub file: Option<PathBuf>,
    /// The line of the instruction, or in an outer frame that of the inlined call.
    pub line: Option<u32>,
}

/// The DWARF of one file. Its units are listed by the first lookup, and each is read by the first
/// lookup that falls in it.
pub(crate) struct DebugInfo {
    image: Arc<Image>,
    /// Locked because a context fills its caches without synchronisation.
    index: OnceLock<Option<Mutex<Index>>>,
}

impl DebugInfo {
    pub(crate) fn new(image: Arc<Image>) -> Self {
        Self { image, index: OnceLock::new() }
    }

    pub(crate) fn source_line(&self, address: LinkAddr) -> Option<(PathBuf, u32)> {
        self.look_up(|context| {
            let location = context.find_location(address.0).ok()??;
            let file = Path::new(location.file?);
            let unit = context.find_dwarf_and_unit(address.0).skip_all_loads();
            let stated = unit.and_then(|unit| relative_path(unit, file));
            Some((stated.unwrap_or(file).to_owned(), location.line?))
        })
    }

    pub(crate) fn source_frames(
        &self,
        address: LinkAddr,
        style: NameStyle,
    ) -> Option<Vec<SourceFrame>> {
        self.look_up(|context| {
            let unit = context.find_dwarf_and_unit(address.0).skip_all_loads()?;
            let mut found = context.find_frames(address.0).skip_all_loads().ok()?;
            let mut frames = Vec::new();
            while let Some(frame) = found.next().ok()? {
                let name = frame.function.map(|function| {
                    let demangled = (style == NameStyle::Demangled)
                        .then(|| code_image::demangle(&function.name));
                    demangled.flatten().unwrap_or_else(|| function.name.to_string_lossy().into())
                });
                let (file, line) = frame.location.map(|it| (it.file, it.line)).unwrap_or_default();
                let file =
                    file.map(Path::new).map(|it| relative_path(unit, it).unwrap_or(it).into());
                frames.push(SourceFrame { name, file, line });
            }
            Some(frames)
        })
    }

    fn look_up<T>(&self, ask: impl FnOnce(&Context<'_>) -> Option<T>) -> Option<T> {
        let index = self.index.get_or_init(|| {
            Index::try_new(Arc::clone(&self.image), |image| read_context(image))
                .inspect_err(|error| {
                    let path = self.image.path().unwrap_or("[vdso]".as_ref());
                    log::warn!("no source lines from {}: {error}", path.display());
                })
                .ok()
                .map(Mutex::new)
        });
        let index = index.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        index.with_dependent(|_, context| ask(context))
    }
}

/// perf leaves a file relative if the line table gives its directory so.
fn relative_path<'p>(unit: gimli::UnitRef<'_, Reader<'_>>, file: &'p Path) -> Option<&'p Path> {
    let below =
        file.as_os_str().as_bytes().strip_prefix(unit.comp_dir?.slice())?.strip_prefix(b"/")?;
    let below = Path::new(OsStr::from_bytes(below));
    let parent = below.parent()?.as_os_str().as_bytes();
    let mut directories = unit.line_program.as_ref()?.header().include_directories().iter();
    directories
        .any(|&name| unit.attr_string(name).is_ok_and(|name| name.slice() == parent))
        .then_some(below)
}

fn read_context(image: &Image) -> Result<Context<'_>, Box<dyn std::error::Error>> {
    let dwarf = gimli::Dwarf::load(|id| {
        // Where variables live is large, often compressed, and of no use here.
        let section = match id {
            gimli::SectionId::DebugLoc | gimli::SectionId::DebugLocLists => Default::default(),
            _ => image.debug_section(id.name())?,
        };
        let endian = if section.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        Ok::<_, code_image::Error>(EndianSlice::new(section.bytes, endian))
    })?;
    Ok(Context::from_dwarf(dwarf)?)
}

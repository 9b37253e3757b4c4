//! Looks addresses up in one compilation unit.
//!
//! An `addr2line` context reads the head of every unit that it can see, and must be locked. So each
//! unit has a context of its own, and only those that refer to others share one for the whole file.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use code_image::{Image, LinkAddr};
use gimli::{DebugInfoOffset, DwoId, UnitOffset};

use super::companions::{Companions, as_path};
use super::nesting::Claims;
use super::sections::{self, Dwarf, Reader};
use super::{Result, SourceFrame, nesting};

type Context<'a> = addr2line::Context<Reader<'a>>;
type UnitRef<'a, 'b> = gimli::UnitRef<'a, Reader<'b>>;

/// What the units of one file share.
pub(super) struct DwarfFile {
    pub(super) companions: Companions,
    code: Vec<Range<LinkAddr>>,
    whole: OnceLock<std::result::Result<Arc<Mutex<ParsedSources>>, String>>,
}

impl DwarfFile {
    pub(super) fn new(companions: Companions) -> Self {
        Self { code: companions.image.code_ranges(), companions, whole: OnceLock::new() }
    }

    pub(super) fn image(&self) -> &Image {
        &self.companions.image
    }

    /// Code that the linker dropped is still described, as if it began at or near 0.
    pub(super) fn is_code(&self, address: u64) -> bool {
        self.code.iter().any(|range| range.contains(&LinkAddr(address)))
    }

    fn view(
        &self,
        only: Option<DebugInfoOffset>,
        split: Option<SplitUnit>,
    ) -> Result<Arc<Mutex<ParsedSources>>> {
        let Companions { image, alternate, .. } = &self.companions;
        let sources = Sources { image: Arc::clone(image), alternate: alternate.clone(), split };
        Ok(Arc::new(Mutex::new(ParsedSources::try_new(sources, |sources| sources.parse(only))?)))
    }
}

pub(super) struct Unit {
    view: Arc<Mutex<ParsedSources>>,
    compiled_in: PathBuf,
    /// The directories that the line table gives relative to `compiled_in`.
    relative_directories: Vec<PathBuf>,
    nests_too_deeply: bool,
}

impl Unit {
    pub(super) fn read(file: &DwarfFile, offset: DebugInfoOffset) -> Result<Self> {
        let alternate = file.companions.alternate.as_deref();
        let dwarf = load_with_alternate(file.image(), alternate)?;
        let unit = dwarf.unit(dwarf.debug_info.header_from_offset(offset)?)?;
        let unit = unit.unit_ref(&dwarf);
        let text = |value| unit.attr_string(value).ok().map(|string| as_path(string.slice()));
        let compiled_in = as_path(unit.comp_dir.unwrap_or_default().slice());

        let mut nests_too_deeply = nesting::is_too_deep(unit);
        let view = if let Some(id) = unit.dwo_id {
            let name = unit.dwo_name()?.and_then(text).unwrap_or("".as_ref());
            let found = file.companions.find_split(id, compiled_in, name, &dwarf);
            if let Some(image) = &found
                && let Some(split) = sections::load_split(image, id, &dwarf)?
                && let Some(header) = split.units().next()?
            {
                nests_too_deeply |= nesting::is_too_deep(split.unit(header)?.unit_ref(&split));
            }
            file.view(Some(offset), found.map(|image| SplitUnit { image, id }))?
        } else if alternate.is_some() || takes_names_from_others(unit) {
            let read = || file.view(None, None).map_err(|error| error.to_string());
            file.whole.get_or_init(read).clone()?
        } else {
            file.view(Some(offset), None)?
        };
        let relative_directories = (unit.line_program.iter())
            .flat_map(|program| program.header().include_directories())
            .filter_map(|&name| Some(text(name).filter(|path| path.is_relative())?.to_owned()))
            .collect();
        Ok(Self {
            view,
            compiled_in: compiled_in.to_owned(),
            relative_directories,
            nests_too_deeply,
        })
    }

    /// The innermost frame, without its name.
    pub(super) fn line_at(&self, address: LinkAddr) -> Result<Option<SourceFrame>> {
        self.ask(address, |Parsed { context, .. }| {
            Ok(context.find_location(address.0)?.map(|location| self.frame(None, Some(location))))
        })
    }

    /// The frames, innermost first, with their names still mangled.
    pub(super) fn frames_at(
        &self,
        file: &DwarfFile,
        address: LinkAddr,
    ) -> Result<Vec<SourceFrame>> {
        self.ask(address, |Parsed { context, dwarf, claims, .. }| {
            if self.nests_too_deeply || claims.is_too_deep_at(dwarf, address) {
                Err(format!("inlined calls nest more than {} deep", nesting::MAX_DEPTH))?;
            }
            let mut found = context.find_frames(address.0).skip_all_loads()?;
            let unit = context.find_dwarf_and_unit(address.0).skip_all_loads();
            let (mut frames, mut outermost) = (Vec::new(), None);
            while let Some(frame) = found.next()? {
                outermost = frame.dw_die_offset;
                let name = frame.function.map(|function| function.name);
                let start_line = unit.zip(outermost).and_then(declared_line);
                frames.push(SourceFrame { start_line, ..self.frame(name, frame.location) });
            }
            if let Some((unit, function)) = unit.zip(outermost)
                && start_of(unit, function)?.is_some_and(|start| !file.is_code(start))
            {
                frames.clear();
            }
            Ok(frames)
        })
    }

    fn ask<T>(&self, address: LinkAddr, ask: impl FnOnce(&Parsed<'_>) -> Result<T>) -> Result<T> {
        let view = self.view.lock().unwrap_or_else(PoisonError::into_inner);
        view.with_dependent(|_, parsed| {
            for (_, supply) in parsed.context.preload_units(address.0) {
                supply(parsed.split.clone())?;
            }
            ask(parsed)
        })
    }

    fn frame(&self, name: Option<Reader<'_>>, at: Option<addr2line::Location<'_>>) -> SourceFrame {
        let (file, line) = at.map(|at| (at.file, at.line)).unwrap_or_default();
        SourceFrame {
            name: name.map(|name| name.to_string_lossy().into_owned()),
            file: file.map(|file| self.as_stated(file).unwrap_or(file).into()),
            line,
            start_line: None,
        }
    }

    /// perf leaves a file relative if the line table gives its directory so.
    fn as_stated<'p>(&self, file: &'p str) -> Option<&'p str> {
        let below = file.strip_prefix(self.compiled_in.to_str()?)?.strip_prefix('/')?;
        let parent = Path::new(below).parent()?.as_os_str();
        self.relative_directories.iter().any(|known| known.as_os_str() == parent).then_some(below)
    }
}

self_cell::self_cell!(
    struct ParsedSources {
        owner: Sources,
        #[not_covariant]
        dependent: Parsed,
    }
);

struct Sources {
    image: Arc<Image>,
    alternate: Option<Arc<Image>>,
    split: Option<SplitUnit>,
}

struct SplitUnit {
    image: Arc<Image>,
    id: DwoId,
}

struct Parsed<'a> {
    context: Context<'a>,
    split: Option<Arc<Dwarf<'a>>>,
    dwarf: Arc<Dwarf<'a>>,
    /// Empty if the context sees only one unit.
    claims: Claims,
}

impl Sources {
    fn parse(&self, only: Option<DebugInfoOffset>) -> Result<Parsed<'_>> {
        let mut dwarf = load_with_alternate(&self.image, self.alternate.as_deref())?;
        match only {
            Some(offset) => sections::narrow(&mut dwarf, offset)?,
            None => {
                dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates)
            }
        }
        let split = match &self.split {
            Some(SplitUnit { image, id }) => {
                sections::load_split(image, *id, &dwarf)?.map(Arc::new)
            }
            None => None,
        };
        let claims = if only.is_none() { Claims::read(&dwarf) } else { Claims::default() };
        let dwarf = Arc::new(dwarf);
        Ok(Parsed { context: Context::from_arc_dwarf(Arc::clone(&dwarf))?, split, dwarf, claims })
    }
}

fn load_with_alternate<'a>(image: &'a Image, alternate: Option<&'a Image>) -> Result<Dwarf<'a>> {
    let mut dwarf = sections::load(image)?;
    dwarf.sup = alternate.map(sections::load).transpose()?.map(Arc::new);
    Ok(dwarf)
}

/// Whether a function's name may be in another unit, as after link-time optimisation.
fn takes_names_from_others(unit: UnitRef<'_, '_>) -> bool {
    let abbreviations = (1..).map_while(|code| unit.abbreviations.get(code));
    abbreviations.flat_map(|abbreviation| abbreviation.attributes()).any(|attribute| {
        matches!(attribute.name(), gimli::DW_AT_abstract_origin | gimli::DW_AT_specification)
            && attribute.form() == gimli::DW_FORM_ref_addr
    })
}

fn start_of(unit: UnitRef<'_, '_>, function: UnitOffset) -> gimli::Result<Option<u64>> {
    let start = unit.entry(function)?.attr_value(gimli::DW_AT_low_pc);
    start.map_or(Ok(None), |start| unit.attr_address(start))
}

/// A copy of a function leaves that to its definition, and a method's definition may leave it to
/// the declaration.
fn declared_line((unit, function): (UnitRef<'_, '_>, UnitOffset)) -> Option<u32> {
    let origin = |entry: &gimli::DebuggingInformationEntry<_>| {
        let mut links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification].into_iter();
        match links.find_map(|link| entry.attr_value(link))? {
            gimli::AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
            _ => None,
        }
    };
    let mut entries = std::iter::successors(unit.entry(function).ok(), origin).take(3);
    entries
        .find_map(|entry| entry.attr_value(gimli::DW_AT_decl_line))?
        .udata_value()?
        .try_into()
        .ok()
}

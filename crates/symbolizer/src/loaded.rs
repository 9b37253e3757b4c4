//! What a module holds once its files are read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use code_image::{BuildId, FileOffset, Image, Kallsyms, LinkAddr, RuntimeAddr, SymbolTable};

use crate::bundle::{Place, Sink};
use crate::debug_info::DebugInfo;
use crate::jit::History;
use crate::unwind::Tables;
use crate::{Placement, Problem};

pub(crate) struct Loaded {
    pub(crate) layout: Layout,
    pub(crate) names: Names,
    pub(crate) source: Option<PathBuf>,
    pub(crate) files: Option<Files>,
}

/// The ELF files of a module that has any.
pub(crate) struct Files {
    pub(crate) image: Arc<Image>,
    pub(crate) debug_file: Option<Arc<Image>>,
    pub(crate) build_id: Option<BuildId>,
    pub(crate) debug_info: DebugInfo,
    pub(crate) unwind_tables: Tables,
    /// For [`split_unnamed`](crate::Options::split_unnamed).
    pub(crate) by_address: OnceLock<SymbolTable>,
}

impl Files {
    pub(crate) fn bundle(&self, place: &Place, sink: &mut Sink<'_>) -> io::Result<()> {
        place.fill(self.image.bytes(), sink)?;
        // MiniDebugInfo has no path, as it lies within the image.
        if let Some(file) = self.debug_file.as_ref().filter(|file| file.path().is_some()) {
            Place::debug(self.build_id, self.debug_info.installed()).fill(file.bytes(), sink)?;
        }
        self.debug_info.bundle_files(sink)
    }
}

impl Loaded {
    /// For code that has no file.
    pub(crate) fn named_by_origin() -> Self {
        Self { layout: Layout::FromStart, names: Names::InOrigin, source: None, files: None }
    }

    pub(crate) fn new(layout: Layout, names: Names, source: &Path) -> Self {
        let source = source.to_owned();
        if names.table().is_some_and(|table| !table.is_empty()) {
            Self { layout, names, source: Some(source), files: None }
        } else {
            Self {
                layout,
                names: Names::Lacking(Problem::NoSymbols { path: source }),
                source: None,
                files: None,
            }
        }
    }
}

pub(crate) enum Names {
    Own(SymbolTable),
    Kernel(Arc<Kallsyms>),
    KernelModule(Arc<Kallsyms>, String),
    Jit(History),
    /// The recording itself gave the names.
    InOrigin,
    Lacking(Problem),
}

impl Names {
    pub(crate) fn table(&self) -> Option<&SymbolTable> {
        match self {
            Self::Own(table) => Some(table),
            Self::Kernel(kallsyms) => Some(kallsyms.kernel()),
            Self::KernelModule(kallsyms, name) => kallsyms.module(name),
            Self::Jit(_) | Self::InOrigin | Self::Lacking(_) => None,
        }
    }
}

/// How a sampled address becomes the address that the symbols use.
pub(crate) enum Layout {
    /// Through the file offset and the segment that holds it.
    Segments(Arc<Image>),
    /// Likewise, but the file is always mapped whole, and old kernels report a meaningless offset.
    Vdso(Arc<Image>),
    /// By adding this, with wrapping.
    Shifted(u64),
    /// The symbols count from the mapping's start.
    FromStart,
    /// A kernel module that may have moved. The mapping starts in the page of its first function,
    /// or, if it starts a page itself, at the module's base, where that is known.
    Module { first_function: LinkAddr, base: Option<LinkAddr> },
}

impl Layout {
    #[inline]
    pub(crate) fn link_address(
        &self,
        placement: Placement,
        address: RuntimeAddr,
    ) -> Option<LinkAddr> {
        let page = |address: u64| address & !0xfff;
        let distance = address.0.checked_sub(placement.start.0);
        match self {
            Self::Segments(image) => {
                image.link_address(FileOffset(distance?.checked_add(placement.file_offset)?))
            }
            // A 32-bit process has a different vDSO.
            Self::Vdso(image) if image.is_64_bit() && address.0 <= u32::MAX.into() => None,
            Self::Vdso(image) => image.link_address(FileOffset(distance?)),
            Self::Shifted(shift) => Some(LinkAddr(address.0.wrapping_add(*shift))),
            Self::FromStart => distance.map(LinkAddr),
            Self::Module { first_function, base } => {
                let start = page(placement.start.0);
                let is_at_base = start == placement.start.0 && start != page(first_function.0);
                let origin = base.filter(|_| is_at_base).unwrap_or(*first_function);
                page(origin.0).checked_add(address.0.checked_sub(start)?).map(LinkAddr)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_found_wherever_its_code_starts_and_wherever_it_has_moved() {
        let (first_function, base) = (LinkAddr(0x7_2340), Some(LinkAddr(0x7_0000)));
        let layout = Layout::Module { first_function, base };
        // The mapping starts at the base or at the code, before and after a move.
        for (start, sampled) in
            [(0x7_0000, 0x7_2350), (0x7_2340, 0x7_2350), (0x9_0000, 0x9_2350), (0x9_2340, 0x9_2350)]
        {
            let placement = Placement { start: RuntimeAddr(start), file_offset: 0 };
            assert_eq!(
                layout.link_address(placement, RuntimeAddr(sampled)),
                Some(LinkAddr(0x7_2350))
            );
        }
    }
}

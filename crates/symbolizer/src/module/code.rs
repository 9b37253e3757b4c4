//! A module's instructions, for those who disassemble them.

use code_image::{Image, LinkAddr, Symbol};

use super::Module;
use crate::SourceFrame;
use crate::loaded::Files;

/// The verified file of a module, with its names and lines. Addresses are as the file states them.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    module: &'a Module,
    files: &'a Files,
}

impl Module {
    /// Its code, unless that is known only by its names, as from kallsyms or a JIT's map.
    pub fn code(&self) -> Option<Code<'_>> {
        Some(Code { module: self, files: self.files()? })
    }
}

impl<'a> Code<'a> {
    /// The file, which is of the recorded build wherever it was found.
    pub fn image(&self) -> &'a Image {
        &self.files.image
    }

    /// The function or variable that holds `address`.
    pub fn symbol_at(&self, address: LinkAddr) -> Option<Symbol<'a>> {
        let table = self.module.loaded().ok()?.names.table();
        table.and_then(|table| table.symbol_at(address)).or_else(|| self.module.unnamed_at(address))
    }

    /// As [`Module::source_frames`].
    pub fn source_frames(&self, address: LinkAddr) -> Vec<SourceFrame> {
        self.module.frames_in(self.files, address)
    }

    /// For each of `slots` that the dynamic linker fills, the name of what it then points to.
    pub fn slot_names(&self, slots: &[LinkAddr]) -> Vec<(LinkAddr, Vec<u8>)> {
        let table = self.module.loaded().ok().and_then(|loaded| loaded.names.table());
        let names = |table| self.image().slot_names(slots, table, self.module.search.style);
        table.map(names).unwrap_or_default()
    }
}

//! The source lines and inlined functions at an address, from whatever describes the module.

use std::path::PathBuf;

use code_image::{LinkAddr, RuntimeAddr};

use super::{Module, Origin, Placement, RUNTIME_LINE_SIZE};
use crate::loaded::{Files, Loaded};
use crate::{SourceFrame, kernel};

impl Module {
    /// The source file and line that the instruction at `address` came from. In inlined code this
    /// is the innermost function's line.
    pub fn source_line(
        &self,
        placement: Placement,
        address: RuntimeAddr,
    ) -> Option<(PathBuf, u32)> {
        match self.files_at(placement, address) {
            Some((files, address)) if files.go_frames(address).is_none() => {
                files.debug_info.source_line(&self.search, address)
            }
            _ => {
                let innermost = self.source_frames(placement, address).into_iter().next()?;
                innermost.file.zip(innermost.line)
            }
        }
    }

    /// The functions that the instruction at `address` belongs to, innermost first. All but the last
    /// were inlined. There are none where nothing describes the address.
    pub fn source_frames(&self, placement: Placement, address: RuntimeAddr) -> Vec<SourceFrame> {
        self.source_frames_at_time(placement, address, u64::MAX)
    }

    /// The same at a sample's `time`, which matters only with a jitdump.
    #[doc(hidden)]
    pub fn source_frames_at_time(
        &self,
        placement: Placement,
        address: RuntimeAddr,
        time: u64,
    ) -> Vec<SourceFrame> {
        if let Origin::Runtime { name, file, start_line } = &self.origin {
            let line = address.0.wrapping_sub(placement.start.0) / RUNTIME_LINE_SIZE;
            let frame = SourceFrame {
                name: Some(name.clone()),
                file: Some(file.clone()),
                line: line.try_into().ok(),
                start_line: Some(*start_line).filter(|&line| line > 0),
            };
            return Vec::from_iter((!file.as_os_str().is_empty()).then_some(frame));
        }
        if let Origin::Stored(names) = &self.origin {
            return names.sources_at(LinkAddr(address.0.wrapping_sub(placement.start.0)));
        }
        if let Some(history) = self.jit_history() {
            return Vec::from_iter(history.source_at(address, time));
        }
        let found = self.files_at(placement, address);
        found.map(|(files, address)| self.frames_in(files, address)).unwrap_or_default()
    }

    pub(super) fn frames_in(&self, files: &Files, address: LinkAddr) -> Vec<SourceFrame> {
        let from_dwarf = || files.debug_info.source_frames(&self.search, address);
        files.go_frames(address).unwrap_or_else(from_dwarf)
    }

    fn files_at(&self, placement: Placement, address: RuntimeAddr) -> Option<(&Files, LinkAddr)> {
        let loaded = match (self.loaded().ok()?, &self.origin) {
            (Loaded { files: None, .. }, Origin::KernelModule { name, path }) => {
                // Only a build ID can tell that a file is the module that kallsyms lists.
                let load = || {
                    let build_id = Some(self.build_id?);
                    kernel::load_module_file(&self.search, name, path.as_deref(), build_id).ok()
                };
                self.module_file.get_or_init(|| load().map(Box::new)).as_deref()?
            }
            (loaded, _) => loaded,
        };
        Some((loaded.files.as_ref()?, loaded.layout.link_address(placement, address)?))
    }
}

impl Files {
    /// Go's own table says what its DWARF does, is never stripped, and needs no decompressing.
    fn go_frames(&self, address: LinkAddr) -> Option<Vec<SourceFrame>> {
        let frames = self.image.go_table()?.function_at(address)?.frames_at(address);
        frames.first()?.line?;
        Some(frames.into_iter().map(SourceFrame::of_go).collect())
    }
}

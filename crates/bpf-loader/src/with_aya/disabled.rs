//! Stands in for aya in a build without the feature `bpf`, where no object can be opened.

use std::collections::HashMap;
use std::io;
use std::os::fd::{OwnedFd, RawFd};
use std::path::Path;

use bpf_metadata::types::Lacking;

use crate::elf::Elf;
use crate::error::Outcome;
use crate::verifier::Code;
use crate::{Error, MapInfo};

pub(crate) const IS_ENABLED: bool = false;

pub(crate) fn link(_: &Elf, _: &[u8], _: &[RawFd]) -> Outcome<HashMap<String, Code>> {
    Err(Error::Disabled.into())
}

pub(crate) fn kernel_version() -> Option<u32> {
    None
}

pub(crate) fn has_cookies() -> bool {
    false
}

pub(crate) fn btf_features_lacking() -> Lacking {
    Lacking::default()
}

pub(crate) fn open_pinned_map(_: &Path) -> io::Result<(OwnedFd, MapInfo)> {
    Err(io::Error::other(Error::Disabled))
}

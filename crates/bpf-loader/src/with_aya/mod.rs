//! All that aya does for us. `disabled.rs` takes its place in a build without the feature `bpf`.

mod linker;

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use aya::maps::{MapData, MapError};
use bpf_metadata::types::Lacking;

use crate::error::with_causes;
use crate::{MapInfo, MapKind};
pub(crate) use linker::link;

pub(crate) const IS_ENABLED: bool = true;

/// `LINUX_VERSION_CODE`, which on Debian and Ubuntu is not what `uname -r` says.
pub(crate) fn kernel_version() -> Option<u32> {
    aya::util::KernelVersion::current().ok().map(|version| version.code())
}

/// The first call of this or the next loads a dozen trial programs, so neither is asked unless needed.
pub(crate) fn has_cookies() -> bool {
    aya::features().bpf_cookie()
}

pub(crate) fn btf_features_lacking() -> Lacking {
    aya::features().btf().map_or_else(Lacking::default, |has| Lacking {
        global_functions: !has.btf_func_global(),
        floats: !has.btf_float(),
        tags: !has.btf_decl_tag() || !has.btf_type_tag(),
        wide_enums: !has.btf_enum64(),
    })
}

pub(crate) fn open_pinned_map(path: &Path) -> io::Result<(OwnedFd, MapInfo)> {
    let map = MapData::from_pin(path).map_err(as_io_error)?;
    let info = map.info().map_err(as_io_error)?;
    let info = MapInfo {
        name: String::from_utf8_lossy(info.name()).into_owned(),
        kind: MapKind(info.map_type().map_err(as_io_error)? as u32),
        key_size: info.key_size(),
        value_size: info.value_size(),
        max_entries: info.max_entries(),
    };
    Ok((map.fd().as_fd().try_clone_to_owned()?, info))
}

fn as_io_error(error: MapError) -> io::Error {
    match error {
        MapError::SyscallError(failed) => failed.io_error,
        other => io::Error::other(with_causes(&other)),
    }
}

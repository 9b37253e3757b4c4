//! All that aya does for us. `disabled.rs` takes its place in a build without the feature `bpf`.

mod linker;

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::{fmt, io};

use aya::maps::{MapData, MapError, RingBuf};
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

/// The reading end of a `ringbuf` map.
pub(crate) struct RingConsumer(RingBuf<MapData>);

impl RingConsumer {
    pub(crate) fn new(map: BorrowedFd<'_>) -> io::Result<Self> {
        let map = MapData::from_fd(map.try_clone_to_owned()?).map_err(as_io_error)?;
        Ok(Self(RingBuf::try_from(aya::maps::Map::RingBuf(map)).map_err(as_io_error)?))
    }

    /// Lends up to `limit` messages, and says how many there were.
    pub(crate) fn consume(&mut self, limit: usize, mut take: impl FnMut(&[u8])) -> usize {
        for count in 0..limit {
            let Some(message) = self.0.next() else { return count };
            take(&message);
        }
        limit
    }
}

impl fmt::Debug for RingConsumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RingConsumer").finish_non_exhaustive()
    }
}

fn as_io_error(error: MapError) -> io::Error {
    match error {
        MapError::SyscallError(failed) => failed.io_error,
        other => io::Error::other(with_causes(&other)),
    }
}

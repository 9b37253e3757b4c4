//! Where distributions and toolchains put separate debug files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::text::string_at;
use crate::{BuildId, Image};

const DEBUG_DIR: &str = "/usr/lib/debug";

/// Where another system's files are to be found on this one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Root {
    /// At their own paths.
    #[default]
    Host,
    /// At their own paths below this directory.
    Tree(PathBuf),
    /// Directly in this directory, under their base names.
    Flat(PathBuf),
}

impl Root {
    /// Where to look for the file that the other system has at `path`.
    pub fn locate(&self, path: &Path) -> PathBuf {
        match self {
            Self::Host => path.to_owned(),
            Self::Tree(directory) => below(directory, path),
            Self::Flat(directory) => directory.join(path.file_name().unwrap_or_default()),
        }
    }

    /// Where a debug package installs the file for this build.
    pub fn debug_file_by_id(&self, build_id: BuildId) -> PathBuf {
        let hex = build_id.to_string();
        let (directory, name) = hex.split_at(2);
        self.locate(Path::new(&format!("{DEBUG_DIR}/.build-id/{directory}/{name}.debug")))
    }

    /// Where the debug file of `image`, installed as `path`, may be, in the order to try.
    /// [`Image::is_described_by`] tells whether a file found there is the right one.
    pub fn debug_files(&self, image: &Image, path: &Path) -> Vec<PathBuf> {
        let mirrored = below(Path::new(DEBUG_DIR), path);
        let mut paths = Vec::new();
        if let Some((name, _)) = image.debug_link() {
            paths.push(path.with_file_name(&name));
            paths.push(path.with_file_name(".debug").join(&name));
            paths.push(mirrored.with_file_name(&name));
        }
        paths.extend([mirrored.with_added_extension("debug"), mirrored]);
        let by_id = image.build_id().map(|build_id| self.debug_file_by_id(build_id));
        paths.iter().map(|path| self.locate(path)).chain(by_id).collect()
    }
}

impl Image {
    /// Whether `debug_file` comes from the same build: by build ID, or else by the checksum in this
    /// file's debug link.
    pub fn is_described_by(&self, debug_file: &Image) -> bool {
        match self.build_id() {
            Some(build_id) => debug_file.build_id() == Some(build_id),
            None => self
                .debug_link()
                .is_some_and(|(_, checksum)| checksum == crc32fast::hash(&debug_file.bytes)),
        }
    }

    /// The debug file's name and checksum.
    fn debug_link(&self) -> Option<(PathBuf, u32)> {
        let link = self.contents(self.section_named(b".gnu_debuglink")?)?;
        let name = string_at(&link, 0);
        let checksum = self.u32_at(&link, (name.len() + 1).next_multiple_of(4))?;
        Some((OsStr::from_bytes(name).into(), checksum))
    }
}

fn below(directory: &Path, path: &Path) -> PathBuf {
    directory.join(path.strip_prefix("/").unwrap_or(path))
}

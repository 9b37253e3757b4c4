//! The first step: a file, checked and described.

use std::fmt;
use std::path::Path;

use crate::elf::Elf;
use crate::linker::Linker;
use crate::{Error, IS_ENABLED, LoadOptions, Loaded, MapInfo, ProgramInfo, Result};

/// A compiled eBPF object. Opening and inspecting one needs no privilege, and changes nothing.
#[derive(Clone)]
pub struct Object {
    name: String,
    pub(crate) elf: Elf,
    maps: Vec<MapInfo>,
    build_id: Option<Vec<u8>>,
    metadata: Vec<(String, String)>,
}

impl Object {
    /// Reads and checks a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        require_feature()?;
        let path = path.as_ref();
        let bytes = code_image::read_regular_file(path).map_err(|cause| Error::Read {
            path: path.to_owned(),
            cause: std::io::Error::other(cause),
        })?;
        Self::from_bytes(path.display().to_string(), &bytes)
    }

    /// Checks an object in memory, such as one from `include_bytes!`. Messages call it `name`.
    pub fn from_bytes(name: impl Into<String>, bytes: &[u8]) -> Result<Self> {
        require_feature()?;
        let name = name.into();
        // The ELF reader needs an alignment that an allocation has, and embedded bytes may lack.
        let bytes = bytes.to_vec();
        let elf = Elf::parse(&name, &bytes)?;
        let mut linker = Linker::new(&name, &elf)?;
        let maps: Vec<_> = linker.maps().into_iter().map(|map| map.info).collect();
        // A trial with no maps behind it finds damaged relocations before the kernel is involved.
        if elf.undefined.is_empty() {
            linker.link(&maps.iter().map(|map| (map.name.as_str(), 0)).collect())?;
        }
        let damaged = |error| Error::damaged(&name, error);
        let build_id = bpf_metadata::kernel_build_id(&bytes).map_err(damaged)?;
        let metadata = bpf_metadata::from_object(&bytes).map_err(damaged)?;
        Ok(Self { name, elf, maps, build_id, metadata })
    }

    /// Its path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its programs, in the file's order.
    pub fn programs(&self) -> &[ProgramInfo] {
        &self.elf.programs
    }

    /// Its maps as declared, in order of name.
    pub fn maps(&self) -> &[MapInfo] {
        &self.maps
    }

    /// Its `license` section. The kernel keeps most tracing helpers for licences that fit the GPL.
    pub fn license(&self) -> Option<&str> {
        self.elf.license.as_deref()
    }

    /// Its `version` section: a `LINUX_VERSION_CODE`.
    pub fn kernel_version(&self) -> Option<u32> {
        self.elf.kernel_version
    }

    /// Its `buildid` section: the build ID of the only kernel that it is meant for.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.build_id.as_deref()
    }

    /// The key and value of each `bpf_metadata_KEY` variable.
    pub fn metadata(&self) -> &[(String, String)] {
        &self.metadata
    }

    /// Creates its maps, finds its probes and has the kernel verify its programs. None runs yet.
    pub fn load(&self, options: &LoadOptions) -> Result<Loaded> {
        Loaded::new(self, options)
    }
}

fn require_feature() -> Result<()> {
    if IS_ENABLED { Ok(()) } else { Err(Error::Disabled) }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Object").field("name", &self.name))
            .field("programs", &self.programs())
            .field("maps", &self.maps)
            .finish_non_exhaustive()
    }
}

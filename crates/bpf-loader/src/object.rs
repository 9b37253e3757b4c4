//! The first step: a file, checked and described.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::elf::Elf;
use crate::error::with_causes;
use crate::loading::Loading;
use crate::map::MapPlan;
use crate::{
    Error, IS_ENABLED, LoadOptions, Loaded, MapInfo, ProgramInfo, Result, VerifierCost, verifier,
    with_aya,
};

/// A compiled eBPF object. Opening, inspecting and adjusting one need no privilege, and change
/// nothing in the kernel.
#[derive(Clone)]
pub struct Object {
    name: String,
    pub(crate) elf: Arc<Elf>,
    build_id: Option<Vec<u8>>,
    metadata: Vec<(String, String)>,
    // The rest is as the caller has adjusted it.
    pub(crate) programs: Vec<ProgramInfo>,
    pub(crate) plans: Vec<MapPlan>,
    /// That of each plan.
    pub(crate) maps: Vec<MapInfo>,
    pub(crate) globals: Vec<(String, Vec<u8>)>,
}

/// What the verifier made of one program, from [`Object::verify`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Verdict {
    /// Its function's name.
    pub program: String,
    /// What it took to accept it, or why it was refused.
    pub result: Result<VerifierCost>,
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
        let (elf, programs) = Elf::parse(&name, &bytes)?;
        // A trial with no maps behind it finds damaged calls before the kernel is involved.
        with_aya::link(&elf, &elf.bytes, &vec![0; elf.maps.len()])
            .map_err(|cause| Error::damaged(&name, with_causes(&*cause)))?;
        let damaged = |error| Error::damaged(&name, error);
        let build_id = bpf_metadata::kernel_build_id(&bytes).map_err(damaged)?;
        let metadata = bpf_metadata::from_object(&bytes).map_err(damaged)?;
        let (plans, elf) = (elf.maps.clone(), Arc::new(elf));
        let maps = plans.iter().map(|plan| plan.info.clone()).collect();
        Ok(Self { name, elf, build_id, metadata, programs, plans, maps, globals: Vec::new() })
    }

    /// Its path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its programs, in the file's order.
    pub fn programs(&self) -> &[ProgramInfo] {
        &self.programs
    }

    /// Its maps as declared or adjusted, in order of name.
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

    /// Creates its maps, fits its code to this kernel and has that verify its programs. None runs yet.
    pub fn load(&self, options: &LoadOptions) -> Result<Loaded> {
        Loaded::new(self, options)
    }

    /// Has the kernel verify each program that [`load`](Self::load) would, as it was written, and
    /// goes on after a refusal. Nothing is attached, pinned or left behind.
    pub fn verify(&self, options: &LoadOptions) -> Result<Vec<Verdict>> {
        let mut options = options.clone();
        options.has_scope = false;
        let mut unpinned = self.clone();
        unpinned.plans.iter_mut().for_each(|plan| plan.is_pinned = false);
        let mut loading = Loading::start(&unpinned, &options)?;
        let mut cost_of = |program: &ProgramInfo| {
            if program.lacks_place_to_load() {
                let reason = "the verifier must be told its place, after a slash".to_owned();
                let (object, section) = (self.name.clone(), program.section.clone());
                return Err(Error::UnknownSection { object, section, reason });
            }
            let copies = loading.submit(program, verifier::measure)?;
            Ok(copies
                .into_iter()
                .map(|(cost, _)| cost)
                .max_by_key(|cost| cost.steps)
                .unwrap_or_default())
        };
        let programs = self.programs.iter().filter(|program| program.autoload);
        Ok(programs
            .map(|program| Verdict { program: program.name.clone(), result: cost_of(program) })
            .collect())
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

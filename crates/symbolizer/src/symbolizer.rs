use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use code_image::BuildId;
use foldhash::HashMap;

use crate::search::Search;
use crate::{Module, Options, Origin, Problem, RecordedSystem};

/// Hands out the modules of one recording.
#[derive(Debug)]
pub struct Symbolizer {
    search: Arc<Search>,
    modules: Mutex<HashMap<ModuleKey, Arc<Module>>>,
}

type ModuleKey = (Origin, Option<BuildId>);

impl Symbolizer {
    /// Reads no file.
    pub fn new(options: Options, system: RecordedSystem) -> Self {
        Self { search: Arc::new(Search::new(options, system)), modules: Mutex::default() }
    }

    /// The module for something that was mapped, with its recorded build ID if there is one.
    /// Reads no file. Equal arguments give the same module.
    pub fn module(&self, origin: Origin, build_id: Option<BuildId>) -> Arc<Module> {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let module = modules.entry((origin, build_id)).or_insert_with_key(|(origin, _)| {
            Arc::new(Module::new(origin.clone(), build_id, Arc::clone(&self.search)))
        });
        Arc::clone(module)
    }

    /// The contents of the jitdump that a process mapped from `path`, wherever that now is.
    #[doc(hidden)]
    pub fn read_jitdump(&self, pid: u32, path: &Path) -> Result<Vec<u8>, Problem> {
        crate::jit::read_dump(&self.search, pid, path).map(|(_, bytes)| bytes)
    }
}

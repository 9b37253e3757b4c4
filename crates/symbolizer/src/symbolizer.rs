use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use code_image::BuildId;
use foldhash::HashMap;

use crate::search::Search;
use crate::{Module, Options, Origin, Problem, RecordedSystem, SharedModules};

/// Hands out the modules of one recording.
#[derive(Debug)]
pub struct Symbolizer {
    search: Arc<Search>,
    modules: Mutex<HashMap<ModuleKey, Arc<Module>>>,
    shared: Option<Arc<SharedModules>>,
}

type ModuleKey = (Origin, Option<BuildId>);

impl Symbolizer {
    /// Reads no file.
    pub fn new(mut options: Options, system: RecordedSystem) -> Self {
        // Each module has the options, and must not keep the table that keeps it.
        let shared = options.shared_modules.take();
        let search = Arc::new(Search::new(options, system, shared.is_some()));
        Self { search, modules: Mutex::default(), shared }
    }

    /// The module for something that was mapped, with its recorded build ID if there is one.
    /// Reads no file. Equal arguments give the same module.
    pub fn module(&self, origin: Origin, build_id: Option<BuildId>) -> Arc<Module> {
        let new = |origin: &Origin| {
            Arc::new(Module::new(origin.clone(), build_id, Arc::clone(&self.search)))
        };
        if let Some(shared) = &self.shared
            && SharedModules::can_share(&origin, build_id)
        {
            return shared.get((origin, build_id), new);
        }
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        Arc::clone(modules.entry((origin, build_id)).or_insert_with_key(|(origin, _)| new(origin)))
    }

    /// Lets go of the modules that nobody else has.
    #[doc(hidden)]
    pub fn forget_unused(&self) {
        let mut modules = self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        modules.retain(|_, module| Arc::strong_count(module) > 1);
    }

    /// The contents of the jitdump that a process mapped from `path`, wherever that now is.
    #[doc(hidden)]
    pub fn read_jitdump(&self, pid: u32, path: &Path) -> Result<Vec<u8>, Problem> {
        crate::jit::read_dump(&self.search, pid, path).map(|(_, bytes)| bytes)
    }
}

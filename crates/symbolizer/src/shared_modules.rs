//! Lets successive sessions on a running machine read each file only once.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use code_image::BuildId;
use foldhash::HashMap;

use crate::{Module, Origin};

/// A program that is run again and again is not in use at every sweep.
const SWEEPS_KEPT: u8 = 2;

/// The modules of files and of the kernel. Those who share them must have the same options.
#[derive(Debug, Default)]
pub struct SharedModules(Mutex<HashMap<(Origin, Option<BuildId>), Kept>>);

#[derive(Debug)]
struct Kept {
    module: Arc<Module>,
    /// How many sweeps have found it unused.
    idle_sweeps: u8,
}

impl SharedModules {
    /// Drops those that are no longer used, and those whose files were missing, which may be back.
    pub fn sweep(&self) {
        self.modules().retain(|_, kept| {
            let is_in_use = Arc::strong_count(&kept.module) > 1;
            kept.idle_sweeps = if is_in_use { 0 } else { kept.idle_sweeps + 1 };
            kept.module.release_pages();
            kept.idle_sweeps <= SWEEPS_KEPT && !kept.module.has_failed()
        });
    }

    /// Whether such code stays the same. A perf map grows, and a file with no ID may be replaced.
    pub(crate) fn can_share(origin: &Origin, build_id: Option<BuildId>) -> bool {
        match origin {
            Origin::File(_) => build_id.is_some(),
            Origin::Vdso | Origin::Kernel { .. } | Origin::KernelModule { .. } => true,
            _ => false,
        }
    }

    pub(crate) fn get(
        &self,
        key: (Origin, Option<BuildId>),
        new: impl FnOnce(&Origin) -> Arc<Module>,
    ) -> Arc<Module> {
        let mut modules = self.modules();
        let kept = modules
            .entry(key)
            .or_insert_with_key(|(origin, _)| Kept { module: new(origin), idle_sweeps: 0 });
        kept.idle_sweeps = 0;
        Arc::clone(&kept.module)
    }

    fn modules(&self) -> MutexGuard<'_, HashMap<(Origin, Option<BuildId>), Kept>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

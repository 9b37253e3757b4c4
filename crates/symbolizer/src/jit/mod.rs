//! Names code that was made at run time, from a process's perf map and its jitdump.

mod dump;
mod files;
mod history;
mod map;

use std::path::Path;

use code_image::JitDump;

pub(crate) use files::{bundle_files, read_dump};
pub(crate) use history::History;
use history::HistoryBuilder;

use crate::Problem;
use crate::loaded::{Layout, Loaded, Names};
use crate::search::Search;

/// Where both files describe an address, the dump counts.
pub(crate) fn load(search: &Search, pid: u32, dump: Option<&Path>) -> Result<Loaded, Problem> {
    let mut history = HistoryBuilder::default();
    let mut source = files::read_map(search, pid).map(|(path, map)| {
        history.map = Some(map);
        path
    });
    match dump.map(|dump| files::read_dump(search, pid, dump)) {
        Some(Ok((path, bytes))) => {
            add_dump(search, &path, &bytes, &mut history);
            source = Ok(path);
        }
        Some(Err(problem)) if source.is_err() => source = Err(problem),
        _ => {}
    }
    let (source, history) = (source?, history.finish());
    if history.is_empty() {
        return Err(Problem::NoSymbols { path: source });
    }
    let names = Names::Jit(history);
    Ok(Loaded { layout: Layout::Shifted(0), names, source: Some(source), files: None })
}

fn add_dump(search: &Search, path: &Path, bytes: &[u8], history: &mut HistoryBuilder) {
    let Some(dump) = JitDump::parse(bytes) else {
        // A runtime that is killed early has not yet flushed its header.
        if !bytes.is_empty() {
            log::warn!("{path:?} is not a jitdump, so its code has no names");
        }
        return;
    };
    let mismatch = if dump.has_cpu_timestamps {
        Some("has the CPU's timestamps; run the program without JITDUMP_USE_ARCH_TIMESTAMP")
    } else if !search.system.has_monotonic_times {
        Some("has CLOCK_MONOTONIC times and the samples do not; record with -k mono")
    } else {
        None
    };
    if let Some(mismatch) = mismatch {
        search.clock_warning.call_once(|| {
            log::warn!("reused JIT code may be misnamed, because {path:?} {mismatch}");
        });
    }
    history.keeps_code = search.options.keeps_jit_code;
    if let Err(offset) = dump::replay(dump, bytes, mismatch.is_none(), history) {
        log::warn!("{path:?} is damaged at byte {offset}, so later code is unnamed or misnamed");
    }
}

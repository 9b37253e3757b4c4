//! Fetches the tables of a processor's events, and says how to when they are missing.

use anyhow::{Context, bail};
use event_spec::Catalogue;
use event_tables::Download;

const FROM_LINUX: &str =
    "set PERF_EVENT_TABLES to the folder tools/perf/pmu-events of Linux's source";

/// How to get more events and metrics, if this machine lacks its tables.
pub(crate) fn advice(catalogue: &Catalogue) -> Option<String> {
    let core = catalogue.cores().ok()?.iter().find(|core| core.tables.is_none())?;
    let can_download = core.cpu.as_ref().is_some_and(|cpu| Download::new(cpu).is_ok());
    Some(if core.pmu.is_none() {
        "this machine shows no hardware counters, as is usual in a virtual one, so a processor's \
         own events and metrics (`perf-cli list --download`) cannot be counted here"
            .to_owned()
    } else if can_download {
        "this processor's own events and metrics need its tables, which `perf-cli list --download` \
         fetches"
            .to_owned()
    } else {
        format!(
            "this processor's own events and metrics need its tables, and `perf-cli list \
             --download` has none for it; {FROM_LINUX}"
        )
    })
}

/// Adds that advice to the error of a name that tables might have, and that is no slip for another.
pub(crate) fn explain(error: event_spec::Error, catalogue: &Catalogue) -> anyhow::Error {
    let may_be_listed = match &error {
        event_spec::Error::Unknown { what, similar, .. } => {
            *what != "tracepoint" && similar.is_empty()
        }
        event_spec::Error::UnknownTerm { term, similar, .. } => {
            term.contains('.') && similar.is_empty()
        }
        _ => false,
    };
    match may_be_listed.then(|| advice(catalogue)).flatten() {
        Some(advice) => anyhow::anyhow!("{error}. Also, {advice}"),
        None => error.into(),
    }
}

/// Fetches the tables of each kind of core into the user's cache.
pub(crate) fn download(mirror: Option<&str>) -> anyhow::Result<()> {
    let cache = event_spec::table_cache().context("there is no home folder; set XDG_CACHE_HOME")?;
    // What is installed now must not matter, as it may be damaged.
    let mut cpus = Catalogue::of_this_machine().models()?;
    cpus.dedup();
    let downloads: Vec<_> =
        cpus.iter().filter_map(|cpu| Some((cpu, Download::new(cpu).ok()?))).collect();
    if downloads.is_empty() {
        let model = cpus.first().map_or("this processor".to_owned(), ToString::to_string);
        bail!(
            "only Intel's and Neoverse's tables can be fetched, so not those of {model}; {FROM_LINUX}"
        );
    }
    for (cpu, download) in downloads {
        let address = mirror.unwrap_or(download.origin());
        let server = symbolizer::FileServer::new(address).with_context(|| {
            format!("{address:?} is no address; begin it with https://, http:// or file://")
        })?;
        let folder = download.store(&cache, |file| server.open(file)).with_context(|| {
            format!(
                "the tables from {} were not kept (--mirror names another server)",
                server.name()
            )
        })?;
        log::info!("the tables of {cpu} are in {}", folder.display());
    }
    Ok(())
}

//! The keyword arguments of `perf_cli.open`, as a session's options.

use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use perf_session::{Criterion, Options, Recording, Scrutiny};
use perf_tables::{Filter, TimeSpec};
use perfdata_format::SampleType;
use pyo3::prelude::*;
use symbolizer::Debuginfod;

/// `_settings.Settings`, which says what each means.
#[derive(FromPyObject)]
pub(crate) struct Settings {
    labels: Vec<(String, String)>,
    since: Option<String>,
    until: Option<String>,
    events: Vec<String>,
    time: Option<String>,
    cpus: Vec<u32>,
    pids: Vec<i32>,
    tids: Vec<i32>,
    comms: Vec<String>,
    dsos: Vec<String>,
    symbols: Vec<String>,
    weight_by: Option<String>,
    pub(crate) no_inline: bool,
    no_demangle: bool,
    interpreter_frames: bool,
    symfs: Option<PathBuf>,
    kallsyms: Option<PathBuf>,
    vmlinux: Option<PathBuf>,
    buildid_dir: Option<PathBuf>,
    jobs: Option<NonZeroUsize>,
    pub(crate) force: bool,
}

impl Settings {
    pub(crate) fn options(&self) -> anyhow::Result<Options> {
        let mut options = Options::default();
        options.jobs = self.jobs;
        options.scrutiny = Scrutiny::Shown;
        options.weight_field.clone_from(&self.weight_by);
        options.interpreter_frames = self.interpreter_frames;
        options.symbols = self.names()?;

        let selection = &mut options.selection;
        selection.events.clone_from(&self.events);
        if let Some(time) = &self.time {
            let ranges = time.parse().with_context(|| format!("cannot use time={time:?}"))?;
            selection.time = Some(ranges);
        }
        selection.cpus.clone_from(&self.cpus);
        selection.pids.clone_from(&self.pids);
        selection.tids.clone_from(&self.tids);
        selection.comms.clone_from(&self.comms);
        selection.dsos.clone_from(&self.dsos);
        selection.symbols.clone_from(&self.symbols);
        Ok(options)
    }

    /// An age, such as `10m`, counts back from now.
    pub(crate) fn filter(&self) -> anyhow::Result<Filter> {
        let parse = |argument: &str, text: &Option<String>| {
            let Some(text) = text else { return Ok(None) };
            text.parse().map(Some).map_err(|why| anyhow!("cannot use {argument}={text:?}: {why}"))
        };
        let (since, until) = (parse("since", &self.since)?, parse("until", &self.until)?);
        let mut filter = Filter::default();
        filter.labels.clone_from(&self.labels);
        (filter.since, filter.until) = TimeSpec::range(since.as_ref(), until.as_ref());
        Ok(filter)
    }

    /// Refuses what would have no effect on samples that are named already.
    pub(crate) fn check_for_stored_names(&self) -> anyhow::Result<()> {
        for (argument, is_given) in [
            ("no_demangle", self.no_demangle),
            ("interpreter_frames", self.interpreter_frames),
            ("symfs", self.symfs.is_some()),
            ("kallsyms", self.kallsyms.is_some()),
            ("vmlinux", self.vmlinux.is_some()),
            ("buildid_dir", self.buildid_dir.is_some()),
        ] {
            ensure!(
                !is_given,
                "a data set has the names that it was exported with, so leave out `{argument}`"
            );
        }
        Ok(())
    }

    /// Refuses a filter that the recording cannot answer.
    pub(crate) fn check(&self, recording: &Recording) -> anyhow::Result<()> {
        let mut events = recording.events.iter().filter(|event| !event.is_dummy());
        ensure!(
            self.cpus.is_empty()
                || events.all(|event| event.attr.sample_type.contains(SampleType::CPU)),
            "its samples do not say which CPU they are from, which `cpus` needs; record again \
             with --sample-cpu"
        );
        Ok(())
    }

    fn names(&self) -> anyhow::Result<symbolizer::Options> {
        for (argument, path) in
            [("symfs", &self.symfs), ("kallsyms", &self.kallsyms), ("vmlinux", &self.vmlinux)]
        {
            if let Some(path) = path {
                path.metadata().with_context(|| format!("cannot use {argument}={path:?}"))?;
            }
        }
        let mut names = symbolizer::Options::default();
        names.keep_mangled = self.no_demangle;
        names.symfs.clone_from(&self.symfs);
        names.kallsyms.clone_from(&self.kallsyms);
        names.vmlinux.clone_from(&self.vmlinux);
        names.build_id_dir = self.buildid_dir.clone().or_else(cache_from_environment);
        names.debuginfod = Debuginfod::from_environment()?;
        Ok(names)
    }
}

/// The build-ID cache, if the user has moved it from `~/.debug`.
pub(crate) fn cache_from_environment() -> Option<PathBuf> {
    env::var_os("PERF_BUILDID_DIR").map(PathBuf::from)
}

/// Why a pass selected nothing, in terms of the arguments.
pub(crate) fn why_empty(emptied_by: Option<Criterion>) -> String {
    let argument = match emptied_by {
        Some(Criterion::Events) => "events",
        Some(Criterion::Time) => "time",
        Some(Criterion::Cpus) => "cpus",
        Some(Criterion::Pids) => "pids",
        Some(Criterion::Tids) => "tids",
        Some(Criterion::Comms) => "comms",
        Some(Criterion::Dsos) => "dsos",
        Some(Criterion::Symbols) => "symbols",
        _ => return "it has no samples".into(),
    };
    format!("`{argument}` keeps none of its samples")
}

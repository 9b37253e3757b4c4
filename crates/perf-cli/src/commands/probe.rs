//! `perf-cli probe`.

mod flags;
mod text;

use std::cell::LazyCell;
use std::collections::HashMap;
use std::io::{self, Write};

use anyhow::{Result, anyhow, ensure};
use code_image::Root;
use event_spec::{ProbeChange, ProbeChangeError, matching_probes};
pub(crate) use flags::Flags;
use probe_resolver::{NameFilter, Options, Target};
use tracefs::{ProbePlace, Tracefs};

use crate::messages;
use crate::name_flags::split_symfs;

impl Flags {
    pub(crate) fn run(mut self) -> Result<()> {
        messages::set_verbosity(self.verbose, self.quiet);
        self.take_words()?;
        let out = &mut io::BufWriter::new(io::stdout().lock());
        if let Some(pattern) = &self.list {
            self.list(pattern, out)?;
        } else if let Some(pattern) = &self.funcs {
            let pattern = pattern.as_ref().or(self.filter.as_ref()).map_or("!_*", String::as_str);
            let names = self.target()?.functions(&pattern.parse()?);
            names.iter().try_for_each(|name| writeln!(out, "{}", text::printable(name)))?;
        } else if let Some(range) = &self.line {
            write!(out, "{}", self.target()?.lines(range)?)?;
        } else if !self.vars.is_empty() {
            let filter = self.filter.as_deref().unwrap_or("!__k???tab_* & !__crc_*").parse()?;
            let target = self.target()?;
            for point in &self.vars {
                let point = point.parse()?;
                if self.range {
                    write!(out, "{}", target.variable_ranges(&point, &filter, self.externs)?)?;
                } else {
                    write!(out, "{}", target.variables(&point, &filter, self.externs)?)?;
                }
            }
        } else if !self.definition.is_empty() {
            let target = self.target()?;
            let mut places = Vec::new();
            for probe in &self.definition {
                places.extend(target.resolve(&probe.parse()?)?);
            }
            if self.bootconfig {
                text::boot_configuration(&places, out)?;
            } else {
                text::definitions(&places, out)?;
            }
        } else {
            self.add_and_remove()?;
        }
        Ok(out.flush()?)
    }

    fn add_and_remove(&self) -> Result<()> {
        ensure!(
            !self.add.is_empty() || !self.del.is_empty(),
            "name a probe, as in `perf-cli probe -x ./app main`, or see `perf-cli probe --help`"
        );
        let mut change = ProbeChange::default();
        change.number_clashes = self.force;
        change.dry_run = self.dry_run;
        let target = self.target_of_additions()?;
        if let Some(target) = &target {
            self.add.iter().try_for_each(|probe| change.add(target, probe))?;
        }
        let tracefs = Tracefs::find()?;
        self.del.iter().try_for_each(|pattern| change.remove(pattern))?;

        let verb = if self.dry_run { "Would remove" } else { "Removed" };
        let added = change.apply(&tracefs, |probe, outcome| match outcome {
            Ok(()) => log::info!("{verb} event: {}", probe.tracepoint()),
            Err(error) => log::error!("{:#}", anyhow::Error::from(error)),
        });
        let added = added.map_err(|error| self.explain(error))?;
        if let Some(target) = &target {
            log::info!("{}", text::added(&added, target, self.dry_run));
        }
        Ok(())
    }

    fn target_of_additions(&self) -> Result<Option<Target>> {
        if self.add.is_empty() {
            return Ok(None);
        }
        if self.exec.is_none() {
            Tracefs::find()?.probe_support()?.require_kprobes()?;
        }
        self.target().map(Some)
    }

    fn explain(&self, error: ProbeChangeError) -> anyhow::Error {
        match error {
            ProbeChangeError::NothingMatches => {
                let patterns = self.del.join("|");
                anyhow!("\"{patterns}\" does not hit any event; `perf-cli probe -l` lists them")
            }
            ProbeChangeError::Tracefs(error) => error.into(),
            error => error.into(),
        }
    }

    fn list(&self, pattern: &Option<String>, out: &mut impl Write) -> Result<()> {
        let tracefs = Tracefs::find()?;
        let filters = pattern.iter().chain(&self.words).map(|pattern| pattern.parse());
        let filters: Vec<NameFilter> = filters.collect::<Result<_, _>>()?;
        let options = self.options();
        let mut programs = HashMap::new();
        let kernel = LazyCell::new(|| Target::kernel(&options).ok());
        for probe in &matching_probes(&tracefs, &filters)? {
            let target = match (&probe.place, probe.file()) {
                (ProbePlace::Kernel(_), _) => kernel.as_ref(),
                (_, Some(file)) => (programs.entry(file.to_owned()))
                    .or_insert_with(|| Target::user(file, &options).ok())
                    .as_ref(),
                (_, None) => None,
            };
            writeln!(out, "{}", text::summary(probe, target))?;
        }
        Ok(())
    }

    fn options(&self) -> Options {
        let mut options = Options::default();
        options.namespace = self.target_ns;
        options.vmlinux = self.vmlinux.clone();
        options.max_probes = self.max_probes.get();
        options.source_folder = self.source.clone();
        options.no_inlines = self.no_inlines;
        options.keep_mangled = self.no_demangle || self.no_demangle_kernel && self.exec.is_none();
        options.debug_root =
            self.symfs.as_deref().map(split_symfs).map(|(folder, is_flat)| {
                if is_flat { Root::Flat(folder) } else { Root::Tree(folder) }
            });
        if self.exec.is_none()
            && let Ok(support) = Tracefs::find().and_then(|tracefs| tracefs.probe_support())
            && support.kprobes
        {
            options.return_offsets = support.return_offsets;
        }
        options
    }

    fn target(&self) -> Result<Target> {
        let options = self.options();
        ensure!(
            self.exec.is_some() || self.target_ns.is_none(),
            "--target-ns says where to find the file of -x, so give -x too"
        );
        if let Some(Root::Tree(folder) | Root::Flat(folder)) = &options.debug_root {
            ensure!(folder.is_dir(), "cannot use --symfs {}: it is no folder", folder.display());
        }
        Ok(match (&self.exec, &self.module) {
            (Some(file), _) => Target::user(file, &options)?,
            (None, Some(module)) => Target::module(module, &options)?,
            (None, None) => Target::kernel(&options)?,
        })
    }
}

//! `perf-cli probe`.

mod flags;
mod text;

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
pub(crate) use flags::Flags;
use probe_resolver::{NameFilter, Options, Probe, Target};
use tracefs::{NameClash, ProbeDefinition, ProbePlace, ProbePlan, Tracefs};

use crate::messages;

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
                let variables = target.variables(&point.parse()?, &filter, self.externs)?;
                write!(out, "{variables}")?;
            }
        } else if !self.definition.is_empty() {
            let places = resolve(&self.target()?, &self.definition)?;
            text::definitions(&places.concat(), out)?;
        } else {
            self.change()?;
        }
        Ok(out.flush()?)
    }

    /// Removes, then adds. The new probes are resolved first, so that a slip removes nothing.
    fn change(&self) -> Result<()> {
        let (has_additions, has_removals) = (!self.add.is_empty(), !self.del.is_empty());
        ensure!(
            has_additions || has_removals,
            "name a probe, as in `perf-cli probe -x ./app main`, or see `perf-cli probe --help`"
        );
        if !has_additions {
            return self.remove(&Tracefs::find()?);
        }
        if self.exec.is_none() {
            Tracefs::find()?.probe_support()?.require_kprobes()?;
        }
        let target = self.target()?;
        ensure!(target.can_run_here(), event_spec::Error::ForeignCode(target.to_string()));
        let probes = resolve(&target, &self.add)?;
        let tracefs = Tracefs::find()?;
        if has_removals {
            self.remove(&tracefs)?;
        }

        let clash = if self.force { NameClash::Number } else { NameClash::Refuse };
        let mut plan = ProbePlan::new(&tracefs)?;
        probes.iter().try_for_each(|places| plan.push(places, clash))?;
        let typed =
            self.add.iter().zip(&probes).flat_map(|(text, all)| all.iter().map(move |_| &**text));
        let added: Vec<_> = plan.definitions().iter().zip(typed).collect();
        let report = text::added(&added, &target, self.dry_run);
        if !self.dry_run {
            plan.add()?.keep();
        }
        log::info!("{report}");
        Ok(())
    }

    /// An event that is in use does not keep the others from going.
    fn remove(&self, tracefs: &Tracefs) -> Result<()> {
        let (mut probes, mut seen) = (matching(tracefs, &self.del)?, HashSet::new());
        probes.retain(|probe| seen.insert(probe.tracepoint().to_string()));
        if probes.is_empty() && self.add.is_empty() {
            let patterns = self.del.join("|");
            bail!("\"{patterns}\" does not hit any event; `perf-cli probe -l` lists them");
        }
        let mut failures = 0;
        for probe in &probes {
            if self.dry_run {
                log::info!("Would remove event: {}", probe.tracepoint());
            } else if let Err(error) = tracefs.remove_probe(probe) {
                log::error!("{:#}", anyhow::Error::from(error));
                failures += 1;
            } else {
                log::info!("Removed event: {}", probe.tracepoint());
            }
        }
        ensure!(failures == 0, "{failures} of {} events were not removed", probes.len());
        Ok(())
    }

    fn list(&self, pattern: &Option<String>, out: &mut impl Write) -> Result<()> {
        let patterns: Vec<_> = pattern.iter().chain(&self.words).cloned().collect();
        let (options, mut programs) = (self.options(), HashMap::new());
        let kernel = LazyCell::new(|| Target::kernel(&options).ok());
        for probe in &matching(&Tracefs::find()?, &patterns)? {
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
        options.keep_mangled = self.no_demangle;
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
        Ok(match (&self.exec, &self.module) {
            (Some(file), _) => Target::user(file, &options)?,
            (None, Some(module)) => Target::module(module, &options)?,
            (None, None) => Target::kernel(&options)?,
        })
    }
}

/// The places of each probe.
fn resolve(target: &Target, probes: &[String]) -> Result<Vec<Vec<ProbeDefinition>>> {
    probes.iter().map(|text| Ok(target.resolve(&text.parse::<Probe>()?)?)).collect()
}

/// The probes that any pattern matches, as `EVENT` or `GROUP:EVENT`. No pattern is all of them.
fn matching(tracefs: &Tracefs, patterns: &[String]) -> Result<Vec<ProbeDefinition>> {
    let filters = patterns.iter().map(|it| it.parse()).collect::<Result<Vec<NameFilter>, _>>()?;
    let mut probes = tracefs.probes()?;
    probes.retain(|probe| {
        let names = [probe.event.as_str(), &probe.tracepoint().to_string()];
        filters.is_empty() || filters.iter().any(|filter| filter.matches_any(&names))
    });
    Ok(probes)
}

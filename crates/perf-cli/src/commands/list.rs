//! `perf-cli list`.

mod listing;
mod markers;
mod shapes;

use std::io::{BufWriter, Write};
use std::path::PathBuf;

use clap::{ArgAction, Args};
use event_spec::Catalogue;
use symbolizer::BuildIdCache;

use self::listing::{Listing, Wanted};
use self::shapes::Detail;
use crate::global_flags::GlobalFlags;
use crate::output_file::{ReadableBy, write_file};
use crate::{messages, pmu_names, vendor_tables};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Show only the names, on one line
    #[arg(long, conflicts_with = "json")]
    raw_dump: bool,
    /// Write a JSON array
    #[arg(short, long)]
    json: bool,
    /// Show descriptions (the default)
    #[arg(short, long, overrides_with = "no_desc")]
    desc: bool,
    /// Show no descriptions
    #[arg(long)]
    no_desc: bool,
    /// Show descriptions at length
    #[arg(short = 'v', long)]
    long_desc: bool,
    /// Also show the terms of events and the formulas of metrics
    #[arg(long)]
    details: bool,
    /// Also show the events that their makers have replaced
    #[arg(long)]
    deprecated: bool,
    /// Show only the events and metrics of this PMU, or family of PMUs
    #[arg(long, value_name = "PMU")]
    unit: Option<String>,
    /// Show only those of this kind of core, as in core or atom
    #[arg(long, value_name = "TYPE", conflicts_with_all = ["unit", "exec", "download"])]
    cputype: Option<String>,
    /// Say which processor the tables are chosen for
    #[arg(long, action = ArgAction::Count)]
    debug: u8,
    /// Show only the SDT markers of this program or library
    #[arg(short = 'x', long, value_name = "FILE", conflicts_with_all = ["unit", "download"])]
    exec: Option<PathBuf>,
    /// Write to this file
    #[arg(short, long, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,
    /// Fetch the tables of this processor's events and metrics from its maker, and list nothing
    #[arg(long, conflicts_with_all = ["wanted", "raw_dump", "json", "unit", "details"])]
    download: bool,
    /// Fetch them from this copy of the maker's files
    #[arg(long, value_name = "URL", requires = "download")]
    mirror: Option<String>,
    /// hw, sw, cache, pmu, tracepoint, sdt, metric or metricgroup; a pattern such as 'sched:*';
    /// or a part of a name
    #[arg(value_name = "WHAT")]
    wanted: Vec<String>,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        messages::set_verbosity(self.debug, false);
        if self.download {
            return vendor_tables::download(self.mirror.as_deref());
        }
        let catalogue = Catalogue::of_this_machine();
        if self.debug > 0 {
            catalogue.models()?.iter().for_each(|model| log::debug!("the processor is {model}"));
        }
        let core = self.cputype.as_ref().map(|name| pmu_names::core_type(&catalogue, name));
        let unit = core.transpose()?.map(|pmu| pmu.name.as_str()).or(self.unit.as_deref());
        let wanted = Wanted::new(&self.wanted, unit, self.deprecated);
        let listing = self.listing(&catalogue, &wanted, global)?;
        if let Some(program) = self.exec.as_ref().filter(|_| listing.is_empty()) {
            log::warn!(
                "{} has no such markers; `perf-cli probe -F -x` lists its functions",
                program.display()
            );
        } else if listing.is_empty() && wanted.asks_for_markers() {
            log::warn!("no program in the build-ID cache has such markers; name one with -x FILE");
        } else if listing.is_empty() {
            let words: Vec<_> = self.wanted.iter().chain(&self.unit).map(String::as_str).collect();
            let advice =
                vendor_tables::advice(&catalogue).map(|advice| format!(". Also, {advice}"));
            log::warn!(
                "no event here matches '{}'; `perf-cli list` shows all{}",
                words.join(" "),
                advice.unwrap_or_default()
            );
        }
        write_file(&self.output, ReadableBy::Anyone, self.exec.as_slice(), |file| {
            let mut out = BufWriter::new(file);
            if self.json {
                writeln!(out, "{}", crate::json::text(&listing.json()))?;
            } else if self.raw_dump {
                writeln!(out, "{}", listing.names().join(" "))?;
            } else {
                let (is_described, is_long) = (!self.no_desc, self.long_desc);
                let detail = Detail { is_described, is_long, has_definitions: self.details };
                out.write_all(listing.text(detail).as_bytes())?;
            }
            Ok(out.flush()?)
        })
    }

    fn listing<'c>(
        &self,
        catalogue: &'c Catalogue,
        wanted: &Wanted<'_>,
        global: &GlobalFlags,
    ) -> anyhow::Result<Listing<'c>> {
        if let Some(program) = &self.exec {
            let markers = wanted.choose_markers(markers::of_program(program)?);
            return Ok(Listing { markers, ..Listing::default() });
        }
        let mut listing = Listing::new(catalogue, wanted)?;
        if let Some(dir) = global.build_id_dir_or_default().filter(|_| wanted.asks_for_markers()) {
            listing.markers = wanted.choose_markers(markers::of_cache(&BuildIdCache::new(dir))?);
        }
        Ok(listing)
    }
}

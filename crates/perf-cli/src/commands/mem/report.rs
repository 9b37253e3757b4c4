//! `perf-cli mem report`: `report --mem-mode` with other defaults, or a list of the accesses.

use std::ffi::OsString;
use std::io::BufWriter;
use std::process::ExitCode;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser};
use perf_report::{Options, View};
use perf_script::AccessListOptions;

use super::common_flags::CommonFlags;
use super::sampling::Operation;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::HealthNotes;
use crate::passed_on::{FOR_REPORT, RunSubcommand};
use crate::reading::{ReadingFlags, each_traced_access_once};
use crate::text_output::TextOutput;

/// A store has no latency, and causes no snoop that the processor reports.
const KEYS_FOR_STORES: &str = "mem,sym,dso,symbol_daddr,dso_daddr,tlb,locked";
/// What comes before the keys that `-p` and `--data-page-size` add.
const KEYS_FOR_LOADS: &str =
    "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked";

#[derive(Debug, Args)]
pub(super) struct Flags {
    #[command(flatten)]
    common: CommonFlags,
    /// What tells rows apart: mem, snoop, tlb, locked, blocked, local_weight, symbol_daddr, dso_daddr,
    /// dcacheline, phys_daddr, data_page_size, symbol_iaddr, and the keys of `report`
    #[arg(short, long, value_name = "KEY,...", conflicts_with = "dump_raw_samples")]
    sort: Option<String>,
    /// Leave out the samples that are in no known function
    #[arg(short = 'U', long)]
    hide_unresolved: bool,
    /// Write a line for each access, in place of the table
    #[arg(short = 'D', long)]
    dump_raw_samples: bool,
    /// Part the fields or columns with this
    #[arg(short = 'x', long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    field_separator: Option<String>,
    /// Flags of `report`, such as -i FILE. After --, a letter has the meaning that `report` gives it
    #[arg(id = FOR_REPORT, value_name = "REPORT FLAGS")]
    for_report: Vec<OsString>,
}

/// The flags of `report` that mean something for a list.
#[derive(Debug, Parser)]
#[command(name = "perf-cli mem report -D", no_binary_name = true, infer_long_args = true)]
struct ListFlags {
    #[command(flatten)]
    input: InputFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    /// Write text (the default)
    #[arg(long)]
    stdio: bool,
}

impl Flags {
    pub(super) fn run(
        mut self,
        outer: CommonFlags,
        global: &GlobalFlags,
        run_subcommand: RunSubcommand,
    ) -> anyhow::Result<ExitCode> {
        self.common.inherit(outer);
        let mut words: Vec<String> = (0..self.common.verbose).map(|_| "-v".into()).collect();
        words.extend(self.common.cpu.iter().map(|cpus| format!("--cpu={cpus}")));
        words.extend(self.common.force.then(|| "--force".into()));
        if self.dump_raw_samples {
            let words = words.into_iter().map(OsString::from).chain(self.for_report.clone());
            let mut flags = ListFlags::parse_from(words);
            flags.reading.usual_trace = Some(each_traced_access_once());
            self.list(&flags, global)?;
            return Ok(ExitCode::SUCCESS);
        }
        words.extend(self.sort_keys().map(|keys| format!("--sort={keys}")));
        words.extend(self.field_separator.map(|text| format!("--field-separator={text}")));
        words.extend(self.hide_unresolved.then(|| "--hide-unresolved".into()));
        let start = ["report", "--mem-mode", "--show-nr-samples"].map(OsString::from);
        let words = start.into_iter().chain(words.into_iter().map(OsString::from));
        run_subcommand(words.chain(self.for_report).collect(), global)
    }

    /// `None` for the usual ones of `report --mem-mode`.
    fn sort_keys(&self) -> Option<String> {
        let CommonFlags { operations, phys_data, data_page_size, .. } = &self.common;
        let added = [(*phys_data, "phys_daddr"), (*data_page_size, "data_page_size")];
        let added = added.into_iter().filter_map(|(is_added, key)| is_added.then_some(key));
        let has_loads = operations.is_empty() || operations.contains(&Operation::Load);
        let keys = match &self.sort {
            Some(keys) => keys,
            None if !has_loads => KEYS_FOR_STORES,
            None if *phys_data || *data_page_size => KEYS_FOR_LOADS,
            None => return None,
        };
        Some([keys].into_iter().chain(added).collect::<Vec<_>>().join(","))
    }

    fn list(
        &self,
        ListFlags { input, reading, .. }: &ListFlags,
        global: &GlobalFlags,
    ) -> anyhow::Result<()> {
        reading.check_stored(input, &[("--dump-raw-samples", true)])?;
        let options = AccessListOptions {
            separator: self.field_separator.as_deref().unwrap_or(" "),
            physical_addresses: self.common.phys_data,
            page_sizes: self.common.data_page_size,
            no_unnamed: self.hide_unresolved,
        };
        let out = BufWriter::new(TextOutput::paged(global)?);
        input.with_session(reading.options(global, false)?, HealthNotes::All, |session| {
            let recording = session.recording().clone();
            reading.check(&recording)?;
            let mut table = Options::default();
            table.view = View::Accesses;
            table.check(&recording)?;
            let summary = perf_script::write_accesses(session, options, out)?;
            reading.warn_of_omissions(&recording, &summary);
            Ok(())
        })
    }
}

//! The flags of `stat` that say how counts are added up, and how and where they are written.

use std::fs::{File, OpenOptions};
use std::io::{self, IsTerminal};
use std::os::fd::AsFd;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use clap::builder::NonEmptyStringValueParser;
use perf_stat::{Aggregation, Breakdown, Printer, Style};

use crate::{sys, text_output};

#[derive(Debug, Args)]
#[command(next_help_heading = "Lines")]
pub(super) struct AggregationFlags {
    /// Give each CPU a line, and each PMU of a family
    #[arg(short = 'A', long, group = "breakdown")]
    no_aggr: bool,
    /// The same as -A
    #[arg(long, conflicts_with_all = ["per_thread", "per_core", "per_cluster", "per_cache", "per_die", "per_socket", "per_node"])]
    no_merge: bool,
    /// Give each thread of -p or -t a line
    #[arg(long, group = "breakdown")]
    per_thread: bool,
    /// Give each core a line
    #[arg(long, group = "breakdown")]
    per_core: bool,
    /// Give each cluster of cores a line
    #[arg(long, group = "breakdown")]
    per_cluster: bool,
    /// Give each cache a line: the last level's, or with =L2 that level's
    #[arg(long, group = "breakdown", value_name = "LEVEL", require_equals = true, value_parser = cache_level)]
    per_cache: Option<Option<u32>>,
    /// Give each die a line
    #[arg(long, group = "breakdown")]
    per_die: bool,
    /// Give each socket a line
    #[arg(long, group = "breakdown")]
    per_socket: bool,
    /// Give each NUMA node a line
    #[arg(long, group = "breakdown")]
    per_node: bool,
    /// Add up the kinds of core of a hybrid machine
    #[arg(long)]
    hybrid_merge: bool,
    /// With -A, give each CPU its core's count of an event that has the term percore
    #[arg(long)]
    percore_show_thread: bool,
}

fn cache_level(text: &str) -> Result<u32, &'static str> {
    let level = text.trim().trim_start_matches(['L', 'l']).parse().ok();
    level.filter(|level| (1..=4).contains(level)).ok_or("give a level from L1 to L4")
}

impl AggregationFlags {
    /// The breakdown that was chosen, with its flag.
    pub(super) fn breakdown(&self) -> Option<(Breakdown, &'static str)> {
        let flags = [
            (self.no_aggr, Breakdown::Cpu, "-A"),
            (self.no_merge, Breakdown::Cpu, "--no-merge"),
            (self.per_thread, Breakdown::Thread, "--per-thread"),
            (self.per_core, Breakdown::Core, "--per-core"),
            (self.per_cluster, Breakdown::Cluster, "--per-cluster"),
            (self.per_cache.is_some(), Breakdown::Cache, "--per-cache"),
            (self.per_die, Breakdown::Die, "--per-die"),
            (self.per_socket, Breakdown::Socket, "--per-socket"),
            (self.per_node, Breakdown::Node, "--per-node"),
        ];
        flags
            .into_iter()
            .find_map(|(is_given, breakdown, flag)| is_given.then_some((breakdown, flag)))
    }

    pub(super) fn aggregation(&self) -> Aggregation {
        let mut aggregation = Aggregation::default();
        aggregation.breakdown =
            self.breakdown().map(|(breakdown, _)| breakdown).unwrap_or_default();
        aggregation.cache_level = self.per_cache.flatten();
        aggregation.merges_cores = self.hybrid_merge;
        aggregation.repeats_cores = self.percore_show_thread;
        aggregation
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub(super) struct OutputFlags {
    /// Write fields with this between them
    #[arg(short = 'x', long, value_name = "TEXT", value_parser = NonEmptyStringValueParser::new())]
    field_separator: Option<String>,
    /// Write a JSON object for each line
    #[arg(short, long, alias = "json", conflicts_with = "field_separator")]
    json_output: bool,
    /// Separate thousands as the locale says
    #[arg(short = 'B', long, overrides_with = "no_big_num", conflicts_with = "field_separator")]
    big_num: bool,
    /// Write numbers without separators of thousands (the default)
    #[arg(long)]
    no_big_num: bool,
    /// Leave out the events that never happened
    #[arg(long)]
    hide_zero_events: bool,
    /// Write to this file, and not to standard error. After `record`, the file of counts
    #[arg(short, long, value_name = "FILE")]
    pub(super) output: Option<PathBuf>,
    /// Write to this open descriptor, and not to standard error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i32).range(0..))]
    log_fd: Option<i32>,
    /// Add to that file
    #[arg(long)]
    append: bool,
    /// Write no counts and no warnings
    #[arg(long)]
    pub(super) quiet: bool,
}

impl OutputFlags {
    pub(super) fn printer(&self, out: &File) -> Printer {
        let mut printer = Printer::default();
        printer.style = match self.field_separator.as_deref() {
            Some(r"\t") => Style::Csv("\t".into()),
            Some(separator) => Style::Csv(separator.into()),
            None if self.json_output => Style::Json,
            None => Style::Text,
        };
        if self.big_num {
            printer.thousands_separator = sys::thousands_separator();
        }
        printer.hides_zeros = self.hide_zero_events;
        printer.is_coloured = out.is_terminal() && text_output::colour_is_welcome();
        printer
    }

    /// Where the text goes. `path` is the value of `-o`, unless that means something else.
    pub(super) fn open(&self, path: Option<&PathBuf>) -> anyhow::Result<File> {
        anyhow::ensure!(path.is_none() || self.log_fd.is_none(), "give either -o or --log-fd");
        anyhow::ensure!(
            !self.append || path.is_some() || self.log_fd.is_some(),
            "--append needs -o FILE"
        );
        let path = path.filter(|path| path.as_os_str() != "-");
        if let Some(path) = path {
            let mut options = OpenOptions::new();
            options.create(true).write(true).append(self.append).truncate(!self.append);
            options.open(path).with_context(|| format!("cannot write {}", path.display()))
        } else if let Some(number) = self.log_fd {
            sys::inherited_file(number).with_context(|| {
                format!("cannot use --log-fd {number}; open it first, as with {number}>FILE")
            })
        } else if self.quiet {
            Ok(File::options().write(true).open("/dev/null")?)
        } else {
            Ok(io::stderr().as_fd().try_clone_to_owned()?.into())
        }
    }
}

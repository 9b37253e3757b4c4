//! `perf-cli report`.

use std::io::{BufWriter, Write};

use clap::Args;
use perf_report::{FlatOptions, HealthFormat, SortKey};

use crate::arguments::GlobalFlags;
use crate::input::InputFlags;
use crate::reading::ReadingFlags;
use crate::text_output::TextOutput;

#[derive(Debug, Args)]
#[command(mut_arg("dsos", |dsos| dsos.short('d')))]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// Write the table as text (the default)
    #[arg(long)]
    stdio: bool,
    /// What tells rows apart: comm, pid, tgid, dso, symbol, cpu, trace [default: comm,dso,symbol]
    #[arg(short, long, value_name = "KEY,...", value_delimiter = ',', action = clap::ArgAction::Set)]
    sort: Vec<SortKey>,
    /// Add a column with the number of samples
    #[arg(short = 'n', long)]
    show_nr_samples: bool,
    /// Add a column with the sum of the samples' periods
    #[arg(long)]
    show_total_period: bool,
    /// Leave out the rows whose share is below this
    #[arg(long, value_name = "PERCENT", default_value_t = 0.0)]
    percent_limit: f64,
    /// Give each member of a group a table of its own
    #[arg(long)]
    no_group: bool,
    /// Count a sample only for the function that it fell in (the default)
    #[arg(long)]
    no_children: bool,
    /// Show no call trees (the default)
    #[arg(short = 'g', long, value_name = "STYLE", value_parser = ["none"])]
    call_graph: Option<String>,
    /// Count the records of each type, in place of the table
    #[arg(long)]
    stats: bool,
    /// Say how good the data is and what would mend it, in place of the table
    #[arg(long, conflicts_with_all = ["stats", "sort", "show_nr_samples", "show_total_period", "percent_limit", "no_group"])]
    health: bool,
    /// Write that account as JSON
    #[arg(long, requires = "health", conflicts_with_all = ["stats", "header", "header_only", "show_info"])]
    json: bool,
    /// Leave out the comment lines and warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    reading: ReadingFlags,
}

const HEADER_HINT: &str =
    "# To display the perf.data header info, please use --header/--header-only options.\n#";

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        let mut out = BufWriter::with_capacity(64 << 10, TextOutput::paged(global)?);
        self.input.with_session(self.reading.options(global, self.quiet)?, |session| {
            let recording = session.recording().clone();
            if !self.reading.begin(&recording, &mut out)? {
                return Ok(out.flush()?);
            }
            if self.stats {
                return Ok(perf_report::write_statistics(session, &mut out)?);
            }
            if self.health {
                out.flush()?;
                let format = if self.json { HealthFormat::Json } else { HealthFormat::Text };
                perf_report::write_health(session, format, &mut out)?;
                return Ok(());
            }
            if !self.reading.header && !self.quiet {
                writeln!(out, "{HEADER_HINT}")?;
            }
            // What native filters print goes straight to standard output.
            out.flush()?;
            let summary = perf_report::write_flat(session, &self.options(), &mut out)?;
            self.reading.end(&recording, &summary);
            Ok(())
        })
    }

    fn options(&self) -> FlatOptions {
        let mut options = FlatOptions::default();
        options.sort_keys.clone_from(&self.sort);
        options.show_samples = self.show_nr_samples;
        options.show_period = self.show_total_period;
        options.percent_limit = self.percent_limit;
        options.split_groups = self.no_group;
        options.quiet = self.quiet;
        options
    }
}

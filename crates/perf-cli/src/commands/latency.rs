//! `perf-cli latency`.

use std::ffi::OsString;
use std::io::BufWriter;
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Args};
use perf_events::{Host, Workload};
use perf_record::{BufferSize, Options, Target};
use perf_stat::{Functions, Latencies, LatencyError};

use crate::global_flags::GlobalFlags;
use crate::interrupts::Interrupts;
use crate::messages;
use crate::output_file::{ReadableBy, write_file};
use crate::recording::{self, Outcome};
use crate::source::program_of;
use crate::target_flags::TargetFlags;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Names or globs
    #[arg(value_name = "FUNCTION", required_unless_present_any = ["syscall", "from", "to"])]
    functions: Vec<String>,
    /// The program to run, and its arguments
    #[arg(value_name = "COMMAND", last = true)]
    workload: Vec<OsString>,
    /// The program or library that has the functions [default: the kernel]
    #[arg(short = 'x', long, value_name = "BINARY")]
    exec: Option<PathBuf>,
    /// Time these system calls, in place of functions: names as strace has them, or globs
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', conflicts_with_all = ["functions", "exec", "from", "to", "pair_by"])]
    syscall: Vec<String>,
    /// Time the way from this tracepoint or probe, in place of functions
    #[arg(long, value_name = "TRACEPOINT", requires = "to", conflicts_with_all = ["functions", "exec"])]
    from: Option<String>,
    /// To the next hit of this one in the same thread
    #[arg(long, value_name = "TRACEPOINT", requires = "from", conflicts_with_all = ["functions", "exec"])]
    to: Option<String>,
    /// Pair those two where these fields are equal, in any threads: dev,sector or pid=next_pid
    #[arg(long, value_name = "FIELD[=FIELD],...", value_delimiter = ',', requires = "from", conflicts_with_all = ["functions", "exec"])]
    pair_by: Vec<String>,
    /// Show the stacks of this many of the slowest calls
    #[arg(long, value_name = "N", default_value_t = 0)]
    slowest: usize,
    /// Write JSON
    #[arg(long)]
    json: bool,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, value_name = "SIZE")]
    mmap_pages: Option<BufferSize>,
    /// Show the probes as they were opened
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Print only errors
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    target: TargetFlags,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, self.quiet);
        let mut options = Options::default();
        self.target.apply(&mut options, !self.workload.is_empty());
        options.buffer_size = self.mmap_pages;
        anyhow::ensure!(options.cpus.is_none(), "a call can move between CPUs, so leave out -C");
        anyhow::ensure!(
            options.target != Target::System || self.target.all_cpus,
            "give a command after --, a process with -p, or -a for the whole system"
        );
        let functions = self.find()?;
        let inputs: Vec<_> = self.exec.iter().cloned().chain(program_of(&self.workload)).collect();
        let outcome = write_file(&self.output, ReadableBy::Anyone, &inputs, |out| {
            let (latencies, outcome) = self.measure(&functions, options, global)?;
            if self.json {
                latencies.write_json(BufWriter::new(out))?;
            } else {
                latencies.write_text(BufWriter::new(out))?;
            }
            Ok(outcome)
        })?;
        Ok(outcome.status_of_view())
    }

    fn find(&self) -> Result<Functions, LatencyError> {
        if let Some((from, to)) = self.from.as_ref().zip(self.to.as_ref()) {
            Functions::between(from, to, &self.pair_by, self.slowest)
        } else if self.syscall.is_empty() {
            Functions::find(self.exec.as_deref(), &self.functions, self.slowest)
        } else {
            Functions::system_calls(&self.syscall, self.slowest)
        }
    }

    fn measure(
        &self,
        functions: &Functions,
        options: Options,
        global: &GlobalFlags,
    ) -> anyhow::Result<(Latencies, Outcome)> {
        let plan = functions.plan(options, Host::detect()?)?;
        let command =
            recording::command(&self.workload, self.json && self.output.as_os_str() == "-");
        let mut workload = command.map(Workload::hold).transpose()?;
        let interrupts = Interrupts::catch()?;
        let live = recording::open(plan, workload.as_mut())?.start_live()?;
        if self.workload.is_empty() {
            log::info!("Timing; press Ctrl-C to stop");
        }
        let mut options = perf_session::Options::default();
        options.symbols.build_id_dir = global.build_id_dir();
        let measured = Latencies::measure(functions, live, options, Some(interrupts.as_fd()));
        interrupts.stop_catching();
        let status = recording::end(workload);
        let (latencies, ending) = measured?;
        Ok((latencies, Outcome::new(ending, status?, &interrupts)))
    }
}

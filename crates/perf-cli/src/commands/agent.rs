//! `perf-cli agent`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, ValueEnum};
use event_spec::CallGraph;
use perf_record::{BufferSize, ByteSize};

use crate::data_set_flags::label;
use crate::global_flags::GlobalFlags;
use crate::name_flags::NameFlags;
use crate::target_flags::task_id;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The folder of the data set
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Store and send the samples this often [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    interval: Option<Duration>,
    /// Store and send this with every sample, as in region=north; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    /// Remove samples at this age [default: 7d]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    keep: Option<Duration>,
    /// Remove the oldest to keep the folder within this size, with K, M or G [default: 1G]
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Answer Prometheus at /metrics on this HOST:PORT
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    metrics: Option<SocketAddr>,
    /// Log more
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Log only errors
    #[arg(short, long)]
    quiet: bool,

    /// Sample the whole machine, which is the default
    #[arg(short, long, help_heading = SAMPLING, conflicts_with_all = ["pid", "cgroup"])]
    all_cpus: bool,
    /// Sample these processes, and the children that they start from now on
    #[arg(short, long, help_heading = SAMPLING, value_name = "PID,...", value_delimiter = ',')]
    #[arg(value_parser = task_id, conflicts_with = "cgroup")]
    pid: Vec<u32>,
    /// Sample all that runs in this cgroup, or below it
    #[arg(short = 'G', long, help_heading = SAMPLING, value_name = "NAME")]
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    cgroup: Option<String>,
    /// Samples a second [default: 19]
    #[arg(short = 'F', long, help_heading = SAMPLING)]
    freq: Option<u64>,
    /// Also store the time that threads spend waiting
    #[arg(long, help_heading = SAMPLING)]
    off_cpu: bool,
    /// Also store inlined functions and source lines, which takes more memory and disk
    #[arg(long, help_heading = SAMPLING)]
    inline: bool,
    /// Get stacks by unwind[,BYTES] or fp[,FRAMES] [default: unwind]
    #[arg(long, help_heading = SAMPLING, value_name = "METHOD")]
    call_graph: Option<CallGraph>,
    /// The same as --call-graph fp
    #[arg(short = 'g', help_heading = SAMPLING)]
    frame_pointers: bool,
    /// Leave out the time in the kernel
    #[arg(long, help_heading = SAMPLING)]
    all_user: bool,
    /// Read no frames from Python, Java and Go
    #[arg(long, help_heading = SAMPLING)]
    no_runtime_stacks: bool,
    /// The size of each buffer, in pages or with B, K, M or G
    #[arg(short, long, help_heading = SAMPLING, value_name = "SIZE")]
    mmap_pages: Option<BufferSize>,

    /// Also send each interval to this server
    #[arg(long, help_heading = SENDING, value_name = "URL")]
    push: Option<String>,
    /// What it takes [default: otlp]
    #[arg(long, help_heading = SENDING, value_name = "FORMAT", ignore_case = true, requires = "push")]
    push_format: Option<PushFormat>,
    /// The file with its token, which may also be in $PERF_CLI_PUSH_TOKEN
    #[arg(long, help_heading = SENDING, value_name = "FILE", requires = "push")]
    push_token_file: Option<PathBuf>,
    /// Send this header too, as in X-Scope-OrgID=team; may be repeated
    #[arg(long, help_heading = SENDING, value_name = "NAME=VALUE", value_parser = label, requires = "push")]
    push_header: Vec<(String, String)>,

    #[command(flatten)]
    names: NameFlags,
}

const SAMPLING: &str = "Sampling";
const SENDING: &str = "Sending";

#[derive(Clone, Copy, Debug, ValueEnum)]
enum PushFormat {
    /// OpenTelemetry's profiles, in protobuf over HTTP
    Otlp,
    /// pprof, at Pyroscope's /ingest
    Pyroscope,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let text = text.trim().to_lowercase();
    let span = text.parse::<jiff::Span>().ok();
    let time =
        span.and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok());
    let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let time = time.and_then(|time| time.try_into().ok()).or_else(seconds);
    time.ok_or("give a time such as 500ms, 10s, 5m, 12h or 7d")
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let found = text.trim().to_socket_addrs().ok().and_then(|mut all| all.next());
    found.ok_or("give HOST:PORT, such as 127.0.0.1:9464, or 0.0.0.0:9464 for other machines too")
}

#[cfg(feature = "parquet")]
impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        use std::os::fd::AsFd;

        crate::messages::set_verbosity(self.verbose, self.quiet);
        crate::messages::let_warnings_recur();
        anyhow::ensure!(self.output != *"-", "a data set is a folder; name one with -o");
        let interrupts = crate::interrupts::Interrupts::catch()?;
        code_image::survive_truncation();
        let mut symbols = self.names.options(global)?;
        // Some systems set DEBUGINFOD_URLS unasked, and that would tell a server what runs here.
        symbols.debuginfod = None;
        let mut options = self.options();
        options.symbols = symbols;
        perf_agent::run(&options, interrupts.as_fd())?;
        Ok(ExitCode::SUCCESS)
    }

    fn options(self) -> perf_agent::Options {
        use perf_agent::{Options, Target};

        let mut options = Options::new(&self.output);
        options.push = self.push();
        options.command_line = stored_command_line();
        options.target = match self.cgroup {
            Some(name) => Target::Cgroup(name),
            None if self.all_cpus || self.pid.is_empty() => Target::Machine,
            None => Target::Processes(self.pid),
        };
        options.frequency = self.freq.unwrap_or(options.frequency);
        let frame_pointers =
            self.frame_pointers.then_some(CallGraph::FramePointers { max_frames: None });
        options.call_graph = self.call_graph.or(frame_pointers).unwrap_or(options.call_graph);
        options.user_only = self.all_user;
        (options.off_cpu, options.inline) = (self.off_cpu, self.inline);
        (options.no_runtime_stacks, options.buffer_size) =
            (self.no_runtime_stacks, self.mmap_pages);
        options.interval = self.interval.unwrap_or(options.interval);
        options.labels = self.label.into_iter().collect();
        options.keep = self.keep.unwrap_or(options.keep);
        options.max_size = self.max_size.map_or(options.max_size, |size| size.0);
        options.metrics = self.metrics;
        options
    }

    fn push(&self) -> Option<perf_agent::Push> {
        use perf_agent::{Push, Token};

        let format = match self.push_format {
            Some(PushFormat::Otlp) | None => perf_agent::PushFormat::Otlp,
            Some(PushFormat::Pyroscope) => perf_agent::PushFormat::Pyroscope,
        };
        let mut push = Push::new(self.push.as_ref()?, format);
        let variable = std::env::var_os("PERF_CLI_PUSH_TOKEN").filter(|token| !token.is_empty());
        let of_variable = variable.map(|token| Token::Text(token.to_string_lossy().into_owned()));
        push.token = self.push_token_file.clone().map(Token::File).or(of_variable);
        push.headers.clone_from(&self.push_header);
        Some(push)
    }
}

/// Without the flags about the server, whose values may be secret.
#[cfg(feature = "parquet")]
fn stored_command_line() -> Vec<String> {
    let mut words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
    let mut kept = Vec::new();
    while let Some(word) = words.next() {
        if !word.starts_with("--push") {
            kept.push(word);
        } else if !word.contains('=') {
            words.next();
        }
    }
    kept
}

#[cfg(not(feature = "parquet"))]
impl Flags {
    pub(crate) fn run(self, _global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        anyhow::bail!(crate::data_set_flags::NO_PARQUET)
    }
}

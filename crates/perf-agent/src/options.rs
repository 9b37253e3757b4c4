//! What an agent samples, keeps and sends.

use std::collections::BTreeMap;
use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use event_spec::CallGraph;
use perf_export::FleetProfile;
use perf_record::BufferSize;

use crate::Error;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
/// An interval is in memory until it ends, and is lost if the agent is killed.
const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);
/// The folders and one small interval take about this much.
const SMALLEST_FOLDER: u64 = 64 << 10;

/// The settings of an agent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The data set to add to.
    pub folder: PathBuf,
    /// Whose time to sample. The default is the whole machine's.
    pub target: Target,
    /// Samples a second on each CPU. The default, 19, is prime, so as not to keep step with timers.
    pub frequency: u64,
    /// How to get stacks. The default unwinds them, with the frames of runtimes.
    pub call_graph: CallGraph,
    /// Reads no frames from Python, Java and Go.
    pub no_runtime_stacks: bool,
    /// Leaves out the time in the kernel.
    pub user_only: bool,
    /// Where else to look for names.
    pub symbols: symbolizer::Options,
    /// Also stores the time that threads spend off the CPU.
    pub off_cpu: bool,
    /// Also stores inlined functions and source lines, for which debug information is read.
    pub inline: bool,
    /// The size of each CPU's buffer. The default holds most of a second.
    pub buffer_size: Option<BufferSize>,
    /// How often samples are stored and sent. The default is ten seconds.
    pub interval: Duration,
    /// Stored and sent with every sample.
    pub labels: BTreeMap<String, String>,
    /// How long samples are kept. The default is seven days.
    pub keep: Duration,
    /// The most bytes that the agent's files may take. The default is 1 GiB.
    pub max_size: u64,
    /// The server to send each interval to, if any.
    pub push: Option<Push>,
    /// Where to answer Prometheus, if anywhere.
    pub metrics: Option<SocketAddr>,
    /// The agent's own arguments, to store with the samples.
    pub command_line: Vec<String>,
}

/// Whose time to sample.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Everything that runs.
    Machine,
    /// These processes, and the children that they start from now on.
    Processes(Vec<u32>),
    /// All that runs in this cgroup, or in one below it.
    Cgroup(String),
}

/// A server that takes profiles.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Push {
    /// Its `http` or `https` address. Without a path it gets the format's usual one.
    pub url: String,
    /// What it takes.
    pub format: PushFormat,
    /// For the header `Authorization`.
    pub token: Option<Token>,
    /// Other headers, such as a tenant's `X-Scope-OrgID`.
    pub headers: Vec<(String, String)>,
}

/// What a server takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PushFormat {
    /// OpenTelemetry's profiles, in protobuf over HTTP.
    Otlp,
    /// pprof, at Pyroscope's `/ingest`.
    Pyroscope,
}

/// A bearer token, or a scheme and its credentials, such as `Basic dXNlcjpwYXNz`.
#[derive(Clone)]
#[non_exhaustive]
pub enum Token {
    /// The file is read for each request, so the token can be replaced.
    File(PathBuf),
    /// The token itself.
    Text(String),
}

impl Options {
    /// The defaults, for a data set in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            target: Target::Machine,
            frequency: 19,
            call_graph: CallGraph::Unwind { stack_size: 32 << 10 },
            no_runtime_stacks: false,
            user_only: false,
            symbols: symbolizer::Options::default(),
            off_cpu: false,
            inline: false,
            buffer_size: None,
            interval: Duration::from_secs(10),
            labels: BTreeMap::new(),
            keep: Duration::from_secs(7 * 24 * 3600),
            max_size: 1 << 30,
            push: None,
            metrics: None,
            command_line: Vec::new(),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.push.as_ref().is_some_and(|push| push.format == PushFormat::Pyroscope)
            && let Some(key) = FleetProfile::unfit_pyroscope_key(&self.labels)
        {
            return Err(Error::InvalidOption(format!(
                "Pyroscope cannot take the label {key:?}; begin its key with a letter, \
                 and make it differ from the others in more than punctuation"
            )));
        }
        let problem = if !(SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(&self.interval) {
            "an interval is from 100ms to 1h"
        } else if self.keep < self.interval {
            "samples must be kept for at least one interval"
        } else if self.max_size < SMALLEST_FOLDER {
            "the folder needs at least 64K"
        } else if matches!(self.call_graph, CallGraph::Dwarf { .. }) {
            "an agent keeps no copies of the stack; get stacks by unwind or fp"
        } else {
            return Ok(());
        };
        Err(Error::InvalidOption(problem.into()))
    }
}

impl Push {
    /// With no token and no other headers.
    pub fn new(url: impl Into<String>, format: PushFormat) -> Self {
        Self { url: url.into(), format, token: None, headers: Vec::new() }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Text(_) => f.debug_tuple("Text").finish_non_exhaustive(),
        }
    }
}

//! `perf-cli script -s` and `-g`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Args;
use perf_script::python::{self, Error, Outcome, Script};
use perf_session::{Architecture, Options, Session};
use perfdata_format::Container;
use signal_hook::consts::{SIGINT, SIGPIPE};
use signal_hook::flag;

use crate::input::InputFlags;
use crate::messages::HealthNotes;
use crate::reading::{HeaderFlags, ReadingFlags};
use crate::text_output::TextOutput;
use crate::{causes, interrupts, progress};

const STARTER: &str = "perf-script.py";
const NO_PERL: &str = "perf-cli does not run Perl scripts. Run perf for this, or start one in \
                       Python with `perf-cli script -g python`";
/// The flags that shape our own lines, which a script would not notice.
const TEXT_FLAGS: [&str; 20] = [
    "fields",
    "ns",
    "reltime",
    "deltatime",
    "hide_call_graph",
    "full_source_path",
    "dump_raw_trace",
    "dump_unsorted_raw_trace",
    "max_blocks",
    "debug_mode",
    "stop_bt",
    "latency",
    "show_kernel_path",
    "per_event_dump",
    "xed",
    "graph_function",
    "switch_on",
    "switch_off",
    "show_on_off_events",
    "SideRecordFlags",
];

#[derive(Debug, Args)]
#[command(next_help_heading = "Python")]
pub(super) struct PythonFlags {
    /// Hand the samples to this perf script, which the python3 on the PATH runs
    #[arg(short, long, value_name = "[python:]FILE", conflicts_with_all = TEXT_FLAGS)]
    script: Option<OsString>,
    /// Write perf-script.py, with a handler for each recorded event. LANGUAGE is python
    #[arg(short, long, value_name = "LANGUAGE", conflicts_with_all = TEXT_FLAGS)]
    #[arg(conflicts_with_all = ["script", "arguments"])]
    gen_script: Option<String>,
    /// The script's arguments. Put -- before them if the first is a flag
    #[arg(value_name = "ARGUMENT", trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

/// Those of `script`'s flags that bear on a Python script.
pub(super) struct Flags<'f> {
    pub(super) python: &'f PythonFlags,
    pub(super) input: &'f InputFlags,
    pub(super) header: &'f HeaderFlags,
    pub(super) reading: &'f ReadingFlags,
    pub(super) max_stack: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Python,
    Perl,
}

impl PythonFlags {
    pub(super) fn is_used(&self) -> bool {
        self.script.is_some() || self.gen_script.is_some() || !self.arguments.is_empty()
    }
}

pub(super) fn run(
    flags: &Flags<'_>,
    options: Options,
    notes: HealthNotes,
) -> anyhow::Result<ExitCode> {
    let PythonFlags { script, gen_script, arguments } = flags.python;
    match (script, gen_script) {
        (Some(word), _) if word == "lang" => writeln!(io::stdout(), "Python  [python: py: .py]")?,
        (Some(word), _) => return run_script(flags, script_path(word)?, options, notes),
        (None, Some(word)) => match Language::named(word.trim().as_bytes()) {
            Some(Language::Python) => write_starter(flags, options, notes)?,
            Some(Language::Perl) => bail!(NO_PERL),
            None => bail!("there is no script language '{word}'. Give -g python"),
        },
        (None, None) => bail!(
            "unexpected argument '{}'. Name a recording with -i FILE. perf-cli has no scripts of \
             its own: to run one of perf's, record its events and give its file with -s FILE.py",
            arguments.join(OsStr::new(" ")).display()
        ),
    }
    Ok(ExitCode::SUCCESS)
}

impl Language {
    fn named(word: &[u8]) -> Option<Self> {
        match &word.to_ascii_lowercase()[..] {
            b"python" | b"py" => Some(Self::Python),
            b"perl" | b"pl" => Some(Self::Perl),
            _ => None,
        }
    }
}

/// The file of `[LANGUAGE:]FILE`.
fn script_path(word: &OsStr) -> anyhow::Result<&Path> {
    let mut parts = word.as_bytes().splitn(2, |&byte| byte == b':');
    let (language, path) = match (parts.next().and_then(Language::named), parts.next()) {
        (Some(language), Some(path)) => (Some(language), Path::new(OsStr::from_bytes(path))),
        _ => {
            let path = Path::new(word);
            (path.extension().and_then(|extension| Language::named(extension.as_bytes())), path)
        }
    };
    ensure!(language != Some(Language::Perl), NO_PERL);
    let check = || match fs::metadata(path)? {
        status if status.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        // Opening a pipe would take it from Python.
        status if status.is_file() => File::open(path).map(drop),
        _ => Ok(()),
    };
    check().with_context(|| format!("cannot read the script {}", path.display()))?;
    Ok(path)
}

fn run_script(
    flags: &Flags<'_>,
    path: &Path,
    options: Options,
    notes: HealthNotes,
) -> anyhow::Result<ExitCode> {
    let mut script = Script::new(path);
    script.arguments.clone_from(&flags.python.arguments);
    script.no_stdin = flags.input.file() == Path::new("/dev/stdin");
    script.no_inline = flags.reading.no_inline;
    script.max_stack = flags.max_stack;
    // The outer error is the recording's, and gets its name.
    let outcome = flags.input.with_session(options, notes, |session| {
        progress::dismiss();
        let recording = Arc::clone(session.recording());
        if !flags.header.write(&recording, &mut TextOutput::unpaged()?)? {
            return Ok(None);
        }
        flags.reading.check(&recording)?;
        let machine = recording.metadata.features.arch.as_deref().unwrap_or("");
        let calls = event_spec::system_calls::calls_of(Architecture::of_machine(machine));
        script.system_calls = calls.map(|(number, name)| (number, name.to_owned())).collect();
        catch_first_interrupt(&session, &script)?;
        match python::run(session, &script) {
            Err(Error::Session(error)) => Err(error.into()),
            outcome => Ok(Some((outcome, recording))),
        }
    })?;
    let Some((outcome, recording)) = outcome else { return Ok(ExitCode::SUCCESS) };
    let Outcome { status, summary, .. } = outcome.map_err(with_remedy)?;
    match summary {
        Some(summary) => flags.reading.warn_of_omissions(&recording, &summary),
        None if script.stop.load(Ordering::Relaxed) && status.success() => {
            log::warn!("interrupted, so the script saw only the start of the recording");
            return Ok(interrupts::end_by(SIGINT));
        }
        None => {}
    }
    Ok(exit_code(status))
}

/// The first Ctrl-C ends the events, so that the script reports, and the second ends us. It ends
/// the recorder at the other end of a pipe too, whose last samples are then still wanted.
fn catch_first_interrupt(session: &Session, script: &Script) -> io::Result<()> {
    let is_pipe = matches!(session.recording().container, Container::Pipe { .. });
    let caught: Arc<AtomicBool> = if is_pipe { Arc::default() } else { Arc::clone(&script.stop) };
    flag::register_conditional_default(SIGINT, Arc::clone(&caught))?;
    flag::register(SIGINT, caught).map(drop)
}

fn exit_code(status: ExitStatus) -> ExitCode {
    match status.signal() {
        None => ExitCode::from(status.code().unwrap_or(1) as u8),
        Some(SIGPIPE) => ExitCode::SUCCESS,
        Some(signal) => {
            if signal != SIGINT {
                log::error!("the script's Python was ended by {status}");
            }
            interrupts::end_by(signal)
        }
    }
}

fn with_remedy(error: Error) -> anyhow::Error {
    let remedy = match error {
        Error::NoInterpreter { .. } => {
            "Scripts need Python 3.8 or later as `python3` on the PATH: install it, or use \
             `perf-cli export`, which needs none"
        }
        Error::HelperModules { .. } => "Set TMPDIR to a folder that you can write to",
        Error::DatabaseExport => {
            "`perf-cli export --format parquet -o DIR` writes tables that databases read"
        }
        _ => return error.into(),
    };
    anyhow!("{}. {remedy}", causes::describe(&error.into()))
}

fn write_starter(flags: &Flags<'_>, options: Options, notes: HealthNotes) -> anyhow::Result<()> {
    let text = flags
        .input
        .with_session(options, notes, |session| Ok(python::starter_script(session.recording())))?;
    // It is there to be edited.
    if fs::read(STARTER).is_ok_and(|earlier| earlier != text.as_bytes()) {
        let old = format!("{STARTER}.old");
        fs::rename(STARTER, &old).with_context(|| format!("cannot rename {STARTER} to {old}"))?;
        log::info!("the earlier {STARTER} is now {old}");
    }
    fs::write(STARTER, text).with_context(|| format!("cannot write {STARTER}"))?;
    Ok(writeln!(io::stderr(), "generated Python script: {STARTER}")?)
}

//! `perf-cli inject`.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::{ArgAction, ArgGroup, Args};
use code_image::BuildId;
use perf_inject::{BuildIds, Error, Input, Options, Output};
use perf_session::TraceOptions;
use perfdata_format::{RepairError, Repaired};

use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages;
use crate::output_file::{ReadableBy, write_file};
use crate::standard_streams::standard_input;

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("ids").multiple(true))]
pub(crate) struct Flags {
    /// The recording, which is never altered, or - for standard input
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// List the build IDs of the files that samples fell in
    #[arg(short, long, group = "ids")]
    build_ids: bool,
    /// List those of all mapped files
    #[arg(long, group = "ids")]
    buildid_all: bool,
    /// Put build IDs into the mappings of the files that samples fell in, and drop those of other programs
    #[arg(short = 'B', long, group = "ids")]
    mmap2_buildids: bool,
    /// Put build IDs into all mappings
    #[arg(long, group = "ids")]
    mmap2_buildid_all: bool,
    /// Give these files these IDs; file://LIST stands for what buildid-list wrote into LIST
    #[arg(long, value_name = "'ID PATH',...", value_delimiter = ',', requires = "ids")]
    known_build_ids: Vec<String>,
    /// Where build IDs are added, give the kernel that of this file
    #[arg(short = 'k', long, value_name = "FILE")]
    vmlinux: Option<PathBuf>,
    /// Merge the lengths of waits, from sched:sched_stat_*, into the samples of sched:sched_switch
    #[arg(short, long)]
    sched_stat: bool,
    /// Write the sampled functions of jitdumps as jitted-PID-N.so, and map those
    #[arg(short, long)]
    jit: bool,
    /// Replace copies of the stack with the call chains that they give
    #[arg(long)]
    convert_callchain: bool,
    /// Replace a hardware trace with samples of it; the letters are those of script, such as i100usl
    #[arg(long, value_name = "LETTERS", num_args = 0..=1, require_equals = true)]
    itrace: Option<Option<TraceOptions>>,
    /// With --itrace, leave out the recorded samples and the context switches
    #[arg(long, requires = "itrace")]
    strip: bool,
    /// Read a file that belongs to another user
    #[arg(short, long)]
    force: bool,
    /// Say what is added
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
    /// Changes nothing: a copy holds no names of functions
    #[arg(long, value_name = "FILE")]
    kallsyms: Option<PathBuf>,
    /// Changes nothing: no vmlinux is looked for
    #[arg(long)]
    ignore_vmlinux: bool,
    /// Changes nothing: stacks are unwound by our own code
    #[arg(long, value_name = "LIBRARY", value_parser = ["libdw", "libunwind"])]
    unwind_style: Option<String>,
}

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<()> {
        messages::set_verbosity(self.verbose, false);
        let is_to_standard_output = self.output == Path::new("-");
        ensure!(
            self.input != Path::new("-") || !io::stdin().is_terminal(),
            "name a recording with -i FILE, or pipe `perf-cli record -o -` into this"
        );
        ensure!(
            !is_to_standard_output || !io::stdout().is_terminal(),
            "a recording is not text for a terminal; name a file with -o FILE, or add a pipe"
        );
        let options = self.options(global)?;
        let input = InputFlags::new(&self.input, self.force);
        let copied = write_file(&self.output, ReadableBy::Owner, &[input.file()], |file| {
            let has_header = !is_to_standard_output && file.metadata()?.is_file();
            let output = if has_header { Output::File(file) } else { Output::Pipe(file) };
            input.with_path(|path| {
                let source = match path {
                    Some(path) => Input::Path(path.to_owned()),
                    None => Input::File(standard_input()?),
                };
                perf_inject::inject(source, output, &options).map_err(|error| self.blame(error))
            })
        })?;
        warn_of_losses(&copied, &input.name());
        Ok(())
    }

    fn options(&self, global: &GlobalFlags) -> anyhow::Result<Options> {
        let mut options = Options::default();
        let sampled = self.build_ids.then_some(BuildIds::Sampled);
        options.build_ids = self.buildid_all.then_some(BuildIds::All).or(sampled);
        let sampled = self.mmap2_buildids.then_some(BuildIds::Sampled);
        options.mapping_ids = self.mmap2_buildid_all.then_some(BuildIds::All).or(sampled);
        for pairs in &self.known_build_ids {
            options.known_ids.extend(known_ids(pairs)?);
        }
        if let Some(file) = &self.vmlinux {
            let failed = || format!("cannot read a build ID from {}", file.display());
            let id = BuildId::of_file(file).with_context(failed)?.with_context(failed)?;
            options.known_ids.push(("[kernel.kallsyms]".into(), id));
        }
        options.merge_waits = self.sched_stat;
        options.jit = self.jit;
        options.trace =
            self.itrace.clone().map(|letters| letters.unwrap_or_else(TraceOptions::for_copying));
        options.strip = self.strip;
        options.convert_call_chains = self.convert_callchain;
        options.symbols.build_id_dir = global.build_id_dir();
        options.symbols.debuginfod = symbolizer::Debuginfod::from_environment()?;
        Ok(options)
    }

    /// An error is taken for the input's fault unless it is an [`io::Error`].
    fn blame(&self, error: Error) -> anyhow::Error {
        let message = error.to_string();
        match error {
            Error::Read(error) => error.into(),
            Error::Copy(RepairError::Joined(error)) => perf_session::Error::Read(error).into(),
            Error::Copy(RepairError::Write(cause)) => {
                anyhow::Error::new(cause).context(format!("cannot write {}", self.output.display()))
            }
            Error::Temporary(cause) | Error::JitFile { source: cause, .. } => {
                anyhow::Error::new(cause).context(message)
            }
            error => error.into(),
        }
    }
}

/// One `ID PATH`, or those on the lines of a file.
fn known_ids(word: &str) -> anyhow::Result<Vec<(PathBuf, BuildId)>> {
    let pair = |text: &str| {
        let (id, path) = text.trim().split_once(' ')?;
        Some((path.trim_start().into(), BuildId::from_hex(id)?))
    };
    let checked = |text: &str| {
        pair(text).with_context(|| format!("{text:?} is not a build ID, a space and a path"))
    };
    let Some(list) = word.strip_prefix("file://") else { return Ok(vec![checked(word)?]) };
    let text = fs::read_to_string(list).with_context(|| format!("cannot read {list}"))?;
    // buildid-list has spaces in the place of an ID that it does not know.
    let has_id = |line: &&str| line.starts_with(|first: char| !first.is_whitespace());
    text.lines().filter(has_id).map(checked).collect()
}

fn warn_of_losses(copied: &Repaired, input: &str) {
    if let Some(damage) = &copied.stopped_at {
        log::warn!("{damage}. All that follows is left out, so keep {input} too");
    } else if copied.shortfall.is_some() {
        log::warn!("{input} is incomplete; the copy has its {} whole samples", copied.samples);
    }
    if copied.damaged_records > 0 {
        log::warn!("{} damaged records are left out", copied.damaged_records);
    }
    if !copied.undescribed_tracepoints.is_empty() {
        log::warn!(
            "its tracepoints have no names; `perf-cli repair --formats-from` gives them some"
        );
    }
}

//! The flags that every view of a recording takes: which samples, and where names come from.

use std::fs;
use std::io;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};
use clap::{ArgAction, Args};
use perf_events::CpuList;
use perf_session::{
    Criterion, Options, Profile, ProfileOptions, Recording, Scrutiny, TimeRanges, TraceOptions,
};
use perfdata_format::FeatureId;

use crate::data_set_flags::is_stored;
use crate::dlfilters::DlfilterFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::{self, HealthNotes};
use crate::name_flags::NameFlags;

/// More threads than this only cost memory.
pub(crate) const MAX_JOBS: usize = 1024;

#[derive(Debug, Args)]
pub(crate) struct ReadingFlags {
    /// Only these events, such as cycles or sched:sched_switch
    #[arg(
        id = "only_events",
        short = 'e',
        long = "event",
        value_name = "EVENT,...",
        help_heading = "Filters"
    )]
    pub(crate) events: Vec<String>,
    /// Only these times: START,STOP in seconds, or shares such as 10%-40% and 10%/2
    #[arg(long, value_name = "RANGES", help_heading = "Filters")]
    time: Option<TimeRanges>,
    /// Only these CPUs, such as 0,2-3
    #[arg(short = 'C', long, value_name = "CPUS", help_heading = "Filters")]
    pub(crate) cpu: Option<CpuList>,
    /// Only these processes
    #[arg(long, value_name = "PID,...", value_delimiter = ',', value_parser = task_id, allow_negative_numbers = true, help_heading = "Filters")]
    pub(crate) pid: Vec<i32>,
    /// Only these threads
    #[arg(long, value_name = "TID,...", value_delimiter = ',', value_parser = task_id, allow_negative_numbers = true, help_heading = "Filters")]
    pub(crate) tid: Vec<i32>,
    /// Only threads with these names; file://PATH reads one a line
    #[arg(short, long, value_name = "NAME,...", help_heading = "Filters")]
    comms: Vec<String>,
    /// Only samples in these programs and libraries
    #[arg(long, value_name = "FILE,...", help_heading = "Filters")]
    dsos: Vec<String>,
    /// Only samples in these functions, or at these addresses
    #[arg(short = 'S', long, value_name = "NAME,...", help_heading = "Filters")]
    symbols: Vec<String>,

    /// Weigh a sample by this field of its tracepoint or probe, such as count, in place of its period
    #[arg(long, value_name = "FIELD")]
    pub(crate) weight_by: Option<String>,

    #[command(flatten)]
    dlfilters: DlfilterFlags,

    #[command(flatten)]
    names: NameFlags,
    /// Do not look for the kernel's vmlinux where one is usually installed
    #[arg(long, conflicts_with = "vmlinux", help_heading = "Names")]
    ignore_vmlinux: bool,
    /// Show names as the compiler encoded them
    #[arg(long, overrides_with = "demangle", help_heading = "Names")]
    no_demangle: bool,
    /// Show C++ and Rust names as they were written (the default)
    #[arg(long, help_heading = "Names")]
    demangle: bool,
    /// Show no frames for inlined functions in stacks
    #[arg(long, overrides_with = "inline", help_heading = "Names")]
    pub(crate) no_inline: bool,
    /// Show them (the default)
    #[arg(long, help_heading = "Names")]
    inline: bool,
    /// Show code that has no symbols by function, as [gzip+0x4a20] (the default in pictures and the browser)
    #[arg(long, overrides_with = "no_split_unnamed", help_heading = "Names")]
    split_unnamed: bool,
    /// Show it as one block for each file, or by address
    #[arg(long, help_heading = "Names")]
    no_split_unnamed: bool,
    #[arg(skip)]
    splits_by_default: bool,
    /// Show the interpreter's own frames among Python's
    #[arg(long, help_heading = "Names")]
    interpreter_frames: bool,

    /// Lengthen the stacks of --call-graph lbr with the callers that earlier samples saw
    #[arg(long)]
    stitch_lbr: bool,
    /// What to make of a hardware trace: instructions (i, as in i100us or i1000i), branches (b), calls
    /// (c), returns (r), errors (e), call chains (g), last branches (l), and more
    #[arg(long, value_name = "LETTERS", num_args = 0..=1, require_equals = true, overrides_with = "no_itrace")]
    itrace: Option<Option<TraceOptions>>,
    /// Leave a hardware trace undecoded
    #[arg(long)]
    no_itrace: bool,
    /// What is made of one if no letters are given, unless that is samples to sum.
    #[arg(skip)]
    pub(crate) usual_trace: Option<TraceOptions>,
    /// The flag, if any, that has nothing to show without one.
    #[arg(skip)]
    flag_for_trace: Option<&'static str>,
    /// How many threads to use [default: one for each CPU]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Say more about what is done, such as where names are looked for and how good the data is
    #[arg(short, long, action = ArgAction::Count)]
    pub(crate) verbose: u8,
}

#[derive(Debug, Args)]
pub(crate) struct HeaderFlags {
    /// First show the recording's header
    #[arg(long)]
    pub(crate) header: bool,
    /// Show only the header
    #[arg(long)]
    pub(crate) header_only: bool,
    /// Add the CPU, cache and memory topology to the header
    #[arg(short = 'I', long)]
    show_info: bool,
}

impl HeaderFlags {
    pub(crate) fn is_wanted(&self) -> bool {
        self.header || self.header_only || self.show_info
    }

    /// Writes the header if it was asked for, and says whether the samples are wanted too.
    pub(crate) fn write(&self, recording: &Recording, out: impl io::Write) -> anyhow::Result<bool> {
        if self.is_wanted() {
            perf_script::write_header(recording, self.show_info, out)?;
        }
        Ok(!self.header_only)
    }
}

/// `--itrace=M`. The other events of an Arm SPE trace would repeat its accesses.
pub(crate) fn each_traced_access_once() -> TraceOptions {
    let mut options = TraceOptions::default();
    options.memory = true;
    options
}

impl ReadingFlags {
    pub(crate) fn options(&self, global: &GlobalFlags, quiet: bool) -> anyhow::Result<Options> {
        messages::set_verbosity(self.verbose, quiet);
        ensure!(
            self.jobs.is_none_or(|jobs| jobs.get() <= MAX_JOBS),
            "--jobs can be at most {MAX_JOBS}"
        );
        let mut options = Options::default();
        options.jobs = self.jobs;
        // Even with -q, as pictures and exports hold the notes too.
        options.scrutiny = Scrutiny::Shown;
        options.dlfilters = self.dlfilters.filters.clone();
        let usual_trace = || self.usual_trace.clone().unwrap_or_else(TraceOptions::for_summing);
        options.trace =
            (!self.no_itrace).then(|| self.itrace.clone().flatten().unwrap_or_else(usual_trace));
        options.stitch_lbr = self.stitch_lbr;
        options.weight_field.clone_from(&self.weight_by);

        let selection = &mut options.selection;
        selection.events = names(&self.events, event_entries)?;
        selection.time.clone_from(&self.time);
        selection.cpus = self.cpu.iter().flat_map(CpuList::iter).collect();
        selection.pids.clone_from(&self.pid);
        selection.tids.clone_from(&self.tid);
        selection.comms = names(&self.comms, entries)?;
        selection.dsos = names(&self.dsos, entries)?;
        selection.symbols = names(&self.symbols, entries)?;

        options.symbols = self.names.options(global)?;
        options.symbols.no_installed_vmlinux = self.ignore_vmlinux;
        options.symbols.keep_mangled = self.no_demangle;
        options.symbols.split_unnamed = self.split_unnamed || self.splits_by_default;
        options.interpreter_frames = self.interpreter_frames;
        Ok(options)
    }

    /// The samples to make of a hardware trace, for `flag` to add to. A recording must then have one.
    pub(crate) fn needed_trace(&mut self, flag: &'static str) -> anyhow::Result<&mut TraceOptions> {
        ensure!(!self.no_itrace, "{flag} needs the hardware trace, so leave out --no-itrace");
        self.flag_for_trace.get_or_insert(flag);
        Ok(self.itrace.get_or_insert_default().get_or_insert_default())
    }

    pub(crate) fn has_itrace(&self) -> bool {
        self.itrace.is_some()
    }

    pub(crate) fn has_trace_letters(&self) -> bool {
        matches!(self.itrace, Some(Some(_)))
    }

    /// For a view that a person looks at, and whose text no program depends on.
    pub(crate) fn split_unnamed_by_default(&mut self) {
        self.splits_by_default = !self.no_split_unnamed;
    }

    /// Sums a recording, for a view that has nothing to show without samples.
    pub(crate) fn profile(
        &self,
        input: &InputFlags,
        options: &ProfileOptions,
        global: &GlobalFlags,
        quiet: bool,
    ) -> anyhow::Result<Profile> {
        self.check_stored(input, &[])?;
        let session_options = self.options(global, quiet)?;
        let (profile, summary) =
            input.with_session(session_options, HealthNotes::All, |session| {
                self.check(session.recording())?;
                Ok(Profile::collect(session, options)?)
            })?;
        self.warn_of_undecoded_trace(&profile.recording, &summary);
        match self.why_empty(&summary) {
            Some(reason) => bail!("{}: {reason}", input.name()),
            None => Ok(profile),
        }
    }

    /// Refuses what stored samples cannot answer. `others` are more such flags, if they were given.
    pub(crate) fn check_stored(
        &self,
        input: &InputFlags,
        others: &[(&str, bool)],
    ) -> anyhow::Result<()> {
        if input.stored_form().is_none() {
            return Ok(());
        }
        let own =
            [("--dlfilter", !self.dlfilters.filters.is_empty()), ("--stitch-lbr", self.stitch_lbr)];
        if let Some((flag, _)) = own.iter().chain(others).find(|(_, is_given)| *is_given) {
            bail!(
                "{flag} needs one recording, without --merge, --where, --since or --until, and not a data set"
            );
        }
        let naming = [
            ("--symfs", self.names.symfs.is_some()),
            ("--kallsyms", self.names.kallsyms.is_some()),
            ("--vmlinux", self.names.vmlinux.is_some()),
            ("--ignore-vmlinux", self.ignore_vmlinux),
            ("--no-demangle", self.no_demangle),
            ("--split-unnamed", self.split_unnamed),
            ("--interpreter-frames", self.interpreter_frames),
        ];
        let is_all_named = input.files().iter().all(|path| is_stored(path));
        if let Some((flag, _)) = naming.iter().find(|(_, is_given)| *is_given && is_all_named) {
            bail!(
                "a data set has the names that it was exported with, so give {flag} to the export"
            );
        }
        Ok(())
    }

    /// Refuses a filter that the recording cannot answer.
    pub(crate) fn check(&self, recording: &Recording) -> anyhow::Result<()> {
        let lacks_cpu = |event: &perf_session::Event| {
            !event.attr.sample_type.contains(perfdata_format::SampleType::CPU)
        };
        ensure!(
            self.cpu.is_none()
                || !recording.events.iter().filter(|event| !event.is_dummy()).any(lacks_cpu),
            "its samples do not say which CPU they are from, which -C needs; record again with --sample-cpu"
        );
        if let Some(flag) = self.flag_for_trace {
            ensure!(
                recording.events.iter().any(perf_session::Event::is_decoded),
                "it has no Intel PT trace that can be decoded, which {flag} needs; name the file of \
                 `perf-cli record -e intel_pt//u` with -i"
            );
        }
        Ok(())
    }

    /// The files that these flags have us read.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let filters = self.dlfilters.filters.iter().map(|filter| filter.file.clone());
        let lists = [&self.events, &self.comms, &self.dsos, &self.symbols].into_iter().flatten();
        let lists =
            lists.flat_map(|list| entries(list)).filter_map(|entry| entry.strip_prefix("file://"));
        self.names.files().chain(filters).chain(lists.map(PathBuf::from))
    }

    pub(crate) fn warn_of_omissions(&self, recording: &Recording, summary: &perf_session::Summary) {
        self.warn_of_undecoded_trace(recording, summary);
        // Errors are no samples, and may be all that `script` was asked for.
        let is_listing = self.usual_trace == Some(TraceOptions::for_listing());
        let letters = self.itrace.as_ref().and_then(Option::as_ref);
        let lists_errors = is_listing
            && recording.is_trace_handled
            && letters.is_some_and(|letters| letters.errors);
        if lists_errors && summary.emptied_by.is_none() {
            return;
        }
        if let Some(reason) = self.why_empty(summary) {
            log::warn!("{reason}");
        }
    }

    pub(crate) fn warn_of_undecoded_trace(
        &self,
        recording: &Recording,
        summary: &perf_session::Summary,
    ) {
        let has_trace = recording.metadata.feature_ids().contains(&FeatureId::AUXTRACE)
            || summary.record_counts().contains_key(&perfdata_format::RecordKind::AUXTRACE_INFO);
        if has_trace && !self.no_itrace && !recording.is_trace_handled {
            log::warn!(
                "the recording has a hardware trace, which is not decoded from a pipe, so only its ordinary \
                 samples are shown. Save it, and name the file with -i; or --no-itrace silences this"
            );
        }
        if !has_trace && self.itrace.is_some() {
            log::warn!("--itrace changes nothing, as the recording has no hardware trace");
        }
    }

    /// Why no sample was selected, if none was.
    pub(crate) fn why_empty(&self, summary: &perf_session::Summary) -> Option<String> {
        let total: u64 = summary.events.iter().map(|event| event.samples).sum();
        if total == 0 && summary.health.lost > 0 {
            return Some("the recording has no samples but those that were lost".into());
        }
        let has_trace =
            summary.record_counts().contains_key(&perfdata_format::RecordKind::AUXTRACE);
        if total == 0 && has_trace && !self.no_itrace {
            return Some("the recording's hardware trace gave no samples. `perf-cli script --itrace=be` shows what it has".into());
        }
        if total == 0 {
            return Some(
                "the recording has no samples. Record for longer, or more often with -F or --count"
                    .into(),
            );
        }
        let criterion = summary.emptied_by?;
        let by_weight = self.events.is_empty() && self.weight_by.is_some();
        let event_flag = if by_weight { "--weight-by" } else { "--event" };
        let filters = [
            (Criterion::Events, event_flag, !self.events.is_empty(), "report --stats"),
            (Criterion::Time, "--time", self.time.is_some(), "script -F time"),
            (Criterion::Cpus, "--cpu", self.cpu.is_some(), "report --sort cpu"),
            (Criterion::Pids, "--pid", !self.pid.is_empty(), "report --sort tgid"),
            (Criterion::Tids, "--tid", !self.tid.is_empty(), "report --sort pid"),
            (Criterion::Comms, "--comms", !self.comms.is_empty(), "report --sort comm"),
            (Criterion::Dsos, "--dsos", !self.dsos.is_empty(), "report --sort dso"),
            (Criterion::Symbols, "--symbols", !self.symbols.is_empty(), "report --sort symbol"),
            (Criterion::Dlfilters, "--dlfilter", true, "script"),
        ];
        let position = filters.iter().position(|&(tested, ..)| tested == criterion)?;
        let (_, flag, _, command) = filters[position];
        let earlier = filters[..position].iter();
        let earlier: Vec<_> =
            earlier.filter_map(|&(_, flag, is_given, _)| is_given.then_some(flag)).collect();
        let samples = if earlier.is_empty() {
            format!("the recording's {total} samples")
        } else {
            format!("the samples left by {}", earlier.join(" and "))
        };
        Some(format!("{flag} keeps none of {samples}. `perf-cli {command}` shows what there is"))
    }
}

fn task_id(text: &str) -> Result<i32, std::num::ParseIntError> {
    text.trim().parse()
}

/// The entries of comma-separated lists, with each `file://PATH` replaced by that file's lines.
pub(crate) fn names(
    lists: &[String],
    entries: fn(&str) -> Vec<&str>,
) -> anyhow::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in lists.iter().flat_map(|list| entries(list)) {
        let Some(path) = entry.strip_prefix("file://") else {
            names.push(entry.to_owned());
            continue;
        };
        let text =
            fs::read_to_string(path).with_context(|| format!("cannot read the list in {path}"))?;
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        names.extend(lines.map(str::to_owned));
    }
    ensure!(
        lists.is_empty() || !names.is_empty(),
        "the list `{}` has no names in it",
        lists.join(",")
    );
    Ok(names)
}

/// A comma inside brackets is part of a name, such as `max<int>(int, int)`.
pub(crate) fn entries(list: &str) -> Vec<&str> {
    let mut depth = 0u32;
    let is_separator = move |character| {
        match character {
            '(' | '<' => depth += 1,
            ')' | '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    split(list, is_separator)
}

/// A comma between slashes is part of an event, such as `cpu/event=0x3c,umask=0/`.
fn event_entries(list: &str) -> Vec<&str> {
    let mut is_in_terms = false;
    split(list, |character| {
        is_in_terms ^= character == '/';
        character == ',' && !is_in_terms
    })
}

fn split(list: &str, is_separator: impl FnMut(char) -> bool) -> Vec<&str> {
    list.split(is_separator).map(str::trim).filter(|entry| !entry.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_inside_brackets_do_not_part_names() {
        let entries = super::entries("main, max<int, long>(int, long),a b,");
        assert_eq!(entries, ["main", "max<int, long>(int, long)", "a b"]);
        assert_eq!(
            super::event_entries("cpu/event=1,umask=2/u, cs"),
            ["cpu/event=1,umask=2/u", "cs"]
        );
    }
}

//! `perf-cli script`.

mod counts;
mod order_check;
mod per_event;
mod python;
mod trace_views;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use perf_script::TimeOrigin;
use perf_session::Scrutiny;
use perfdata_format::RecordKind;

use self::python::PythonFlags;
use self::trace_views::TraceViewFlags;
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::messages::HealthNotes;
use crate::reading::{HeaderFlags, ReadingFlags, entries, names};
use crate::satisfied_flags::{HEADING, SatisfiedNameFlags};
use crate::switch_flags::SwitchFlags;
use crate::text_output::TextOutput;

#[derive(Debug, Args)]
pub(crate) struct Flags {
    #[command(flatten)]
    input: InputFlags,
    /// The fields, such as comm,time,ip,sym; or changes to the default ones, such as +pid,-period.
    /// A prefix of hw:, sw:, trace:, raw:, break: or synth: limits it to that type of event
    #[arg(short = 'F', long, value_name = "FIELDS", allow_hyphen_values = true)]
    fields: Vec<String>,
    /// Show times to the nanosecond
    #[arg(long)]
    ns: bool,
    /// Count times from the first line
    #[arg(long, conflicts_with = "deltatime")]
    reltime: bool,
    /// Count times from the line before
    #[arg(long)]
    deltatime: bool,
    /// Show the sampled instruction in place of the call stack
    #[arg(short = 'G', long)]
    hide_call_graph: bool,
    /// Show at most this many frames of a stack
    #[arg(long, value_name = "N")]
    max_stack: Option<usize>,
    /// Show whole paths in the srcline field
    #[arg(long)]
    full_source_path: bool,
    /// Show at most this many blocks of code in the brstackinsn field
    #[arg(long, value_name = "N")]
    max_blocks: Option<usize>,
    /// End a stack at the first of these functions
    #[arg(long, value_name = "NAME,...")]
    stop_bt: Vec<String>,
    /// Cut thread names to eight bytes, and show CPUs without brackets
    #[arg(short = 'L', long = "Latency")]
    latency: bool,
    /// Show the path of the kernel's image for [kernel.kallsyms], where names come from one
    #[arg(long)]
    show_kernel_path: bool,
    /// Write each event's samples to RECORDING.EVENT.dump
    #[arg(long, conflicts_with_all = ["dump_raw_trace", "dump_unsorted_raw_trace"])]
    per_event_dump: bool,
    /// With -S ADDRESS, keep the samples in this many bytes from there
    #[arg(long, value_name = "N", requires = "symbols", help_heading = "Filters")]
    addr_range: Option<u64>,
    #[command(flatten)]
    switch: SwitchFlags,
    /// Show every record, as bytes and as fields
    #[arg(short = 'D', long)]
    dump_raw_trace: bool,
    /// The same, in the file's order
    #[arg(long)]
    dump_unsorted_raw_trace: bool,
    /// Show no samples, and count those that are out of order
    #[arg(short, long)]
    #[arg(conflicts_with_all = ["dump_raw_trace", "dump_unsorted_raw_trace", "per_event_dump"])]
    debug_mode: bool,
    /// List the native filters that --dlfilter finds by name; -v adds their long descriptions
    #[arg(long)]
    list_dlfilters: bool,
    /// List the scripts that can be run by name, of which perf-cli has none
    #[arg(short, long)]
    list: bool,
    /// Leave out the warnings
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    header: HeaderFlags,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    side_records: SideRecordFlags,
    #[command(flatten)]
    trace_views: TraceViewFlags,
    #[command(flatten)]
    python: PythonFlags,
    #[command(flatten)]
    _satisfied: SatisfiedFlags,
}

/// perf's flags that ask for what is done in any case.
#[derive(Debug, Args)]
#[command(next_help_heading = HEADING)]
struct SatisfiedFlags {
    /// Changes nothing: the samples of every recorded CPU are shown
    #[arg(short, long)]
    all_cpus: bool,
    /// Changes nothing: a deferred user stack is always joined to its sample
    #[arg(long)]
    merge_callchains: bool,
    #[command(flatten)]
    names: SatisfiedNameFlags,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Other records")]
struct SideRecordFlags {
    /// Show threads starting, ending and being named
    #[arg(long)]
    show_task_events: bool,
    /// Show memory being mapped
    #[arg(long)]
    show_mmap_events: bool,
    /// Show context switches
    #[arg(long)]
    show_switch_events: bool,
    /// Show where records were lost
    #[arg(long)]
    show_lost_events: bool,
    /// Show the namespaces of threads
    #[arg(long)]
    show_namespace_events: bool,
    /// Show control groups being created
    #[arg(long)]
    show_cgroup_events: bool,
    /// Show eBPF programs being loaded, with their symbols and metadata
    #[arg(long)]
    show_bpf_events: bool,
    /// Show the kernel changing its own code
    #[arg(long)]
    show_text_poke_events: bool,
    /// Show the ends of the recorder's rounds, and leave all records in the file's order
    #[arg(long)]
    show_round_events: bool,
}

impl Flags {
    /// Takes on the flags that `sched` had before the word `script`.
    pub(super) fn inherit(&mut self, input: &InputFlags, verbose: u8) {
        self.input.inherit(input);
        self.reading.verbose = self.reading.verbose.saturating_add(verbose);
    }

    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        self.reading.usual_trace = Some(perf_session::TraceOptions::for_listing());
        if self.list_dlfilters {
            crate::dlfilters::write_list(self.reading.verbose > 0, io::stdout().lock())?;
            return Ok(ExitCode::SUCCESS);
        }
        if self.list {
            writeln!(io::stdout(), "List of available trace scripts:")?;
            log::warn!("perf-cli has no scripts of its own; run one of perf's with -s FILE.py");
            return Ok(ExitCode::SUCCESS);
        }
        self.trace_views.choose_samples(&mut self.reading)?;
        let options = self.options()?;
        let mut session_options = self.reading.options(global, self.quiet)?;
        session_options.selection.address_range = self.addr_range.unwrap_or_default();
        // The tools that read our text expect silence, and a person at a terminal does not.
        let mut notes = HealthNotes::All;
        if self.quiet || self.reading.verbose == 0 && !io::stderr().is_terminal() {
            notes = HealthNotes::OnlyLosses;
            session_options.scrutiny = Scrutiny::Losses;
        }
        if self.python.is_used() {
            let Self { python, input, header, reading, .. } = &self;
            let flags = python::Flags { python, input, header, reading, max_stack: self.max_stack };
            return python::run(&flags, session_options, notes);
        }
        session_options.side_records = self.side_records.kinds();
        session_options.side_records.push(RecordKind::AUXTRACE_ERROR);
        session_options.file_order =
            self.side_records.show_round_events || self.dump_unsorted_raw_trace;
        if self.dump_raw_trace || self.dump_unsorted_raw_trace {
            crate::raw_dump::make_no_trace_samples(&mut session_options);
        }
        // Live samples are wanted as they come, and filters also print straight to the terminal.
        let mut out = if self.input.path().is_some() && session_options.dlfilters.is_empty() {
            TextOutput::paged(global)?
        } else {
            TextOutput::unpaged()?
        };
        self.input.with_session(session_options, notes, |session| {
            let recording = session.recording().clone();
            if self.header.write(&recording, &mut out)? {
                let is_dump = self.dump_raw_trace || self.dump_unsorted_raw_trace;
                if counts::are_held_by(&recording) && !is_dump {
                    return counts::write(session, &mut out).map(|()| ExitCode::SUCCESS);
                }
                self.reading.check(&recording)?;
                let summary = if is_dump {
                    let path = self.input.path().unwrap_or(Path::new("-"));
                    perf_script::write_raw_dump(session, path, Some(&options), &mut out)?
                } else if self.debug_mode {
                    order_check::run(session)?
                } else if self.per_event_dump {
                    per_event::write(session, &self.input, &options, &mut out)?
                } else {
                    perf_script::write_samples(session, &options, &mut out)?
                };
                self.reading.warn_of_omissions(&recording, &summary);
            }
            Ok(ExitCode::SUCCESS)
        })
    }

    fn options(&self) -> anyhow::Result<perf_script::Options> {
        let mut options = perf_script::Options::default();
        self.trace_views.choose_fields(&mut options)?;
        for argument in &self.fields {
            options
                .fields
                .apply(argument)
                .with_context(|| format!("cannot use -F '{argument}'"))?;
        }
        options.nanoseconds |= self.ns;
        options.hide_call_graph = self.hide_call_graph;
        options.max_stack = self.max_stack;
        options.no_inline = self.reading.no_inline;
        options.full_source_path = self.full_source_path;
        options.max_blocks = self.max_blocks.filter(|&blocks| blocks > 0);
        options.last_functions = names(&self.stop_bt, entries)?;
        options.latency_format = self.latency;
        options.kernel_path = self.show_kernel_path;
        options.switch_on.clone_from(&self.switch.switch_on);
        options.switch_off.clone_from(&self.switch.switch_off);
        options.show_on_off_events = self.switch.show_on_off_events;
        options.time_origin = if self.reltime {
            TimeOrigin::FirstLine
        } else if self.deltatime {
            TimeOrigin::PreviousLine
        } else {
            TimeOrigin::Clock
        };
        Ok(options)
    }
}

impl SideRecordFlags {
    fn kinds(&self) -> Vec<RecordKind> {
        let flags: [(bool, &[RecordKind]); 9] = [
            (self.show_task_events, &[RecordKind::COMM, RecordKind::FORK, RecordKind::EXIT]),
            (self.show_mmap_events, &[RecordKind::MMAP, RecordKind::MMAP2]),
            (self.show_switch_events, &[RecordKind::SWITCH, RecordKind::SWITCH_CPU_WIDE]),
            (self.show_lost_events, &[RecordKind::LOST]),
            (self.show_namespace_events, &[RecordKind::NAMESPACES]),
            (self.show_cgroup_events, &[RecordKind::CGROUP]),
            (
                self.show_bpf_events,
                &[RecordKind::KSYMBOL, RecordKind::BPF_EVENT, RecordKind::BPF_METADATA],
            ),
            (self.show_text_poke_events, &[RecordKind::KSYMBOL, RecordKind::TEXT_POKE]),
            (self.show_round_events, &[RecordKind::FINISHED_ROUND]),
        ];
        flags
            .into_iter()
            .filter(|&(is_set, _)| is_set)
            .flat_map(|(_, kinds)| kinds)
            .copied()
            .collect()
    }
}

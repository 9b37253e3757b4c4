//! The flags of `record` that `top` has too, and other views lack.

use std::num::NonZeroU32;

use clap::Args;
use event_spec::{CallGraph, EventList, parse_branch_filter};
use perf_record::{Options, Plan};
use perfdata_format::{AttrFlags, BranchSampleType, SampleType};

use crate::commands::record::{keep_user, set_priority};
use crate::satisfied_flags::HEADING;
use crate::target_flags::user_id;

#[derive(Debug, Args)]
#[command(next_help_heading = "Recording")]
pub(super) struct RecordingFlags {
    /// Record stacks, by frame pointers unless --call-graph says otherwise
    #[arg(short = 'g')]
    call_chains: bool,
    /// Record the latest taken branches, and count those in place of the samples
    #[arg(short, long, conflicts_with_all = ["branch_filter", "switch_on", "switch_off"])]
    branch_any: bool,
    /// The same for branches of some kinds, as in any_call,u
    #[arg(short = 'j', long, value_name = "KINDS", value_parser = parse_branch_filter)]
    #[arg(conflicts_with_all = ["switch_on", "switch_off"])]
    branch_filter: Option<BranchSampleType>,
    /// Record them, and show those that led up to the samples in place of their stacks
    #[arg(long)]
    pub(super) branch_history: bool,
    /// Only this user's threads, by name or number
    #[arg(short, long, value_name = "USER", value_parser = user_id)]
    uid: Option<u32>,
    /// Confine the events to these cgroups
    #[arg(short = 'G', long, value_name = "NAME,...")]
    cgroup: Option<String>,
    /// Keep only the samples that match, as in 'fd == 1' or 'ip > 0'
    #[arg(long)]
    filter: Option<String>,
    /// Record each sample's cgroup, for --sort cgroup
    #[arg(long)]
    all_cgroups: bool,
    /// Do not follow new threads and children
    #[arg(short = 'i', long)]
    no_inherit: bool,
    /// Do not follow eBPF programs as they are loaded
    #[arg(long)]
    no_bpf_event: bool,
    /// Drain the buffers at this real-time priority, from 1 to 99
    #[arg(short, long, value_name = "PRIORITY", value_parser = clap::value_parser!(u8).range(0..=99))]
    realtime: Option<u8>,

    /// Changes nothing: files in other mount namespaces are always found
    #[arg(long, help_heading = HEADING)]
    namespaces: bool,
    /// Changes nothing: a view that falls behind drops samples, and counts them
    #[arg(long, help_heading = HEADING)]
    overwrite: bool,
    /// Changes nothing: no file is refused for its owner
    #[arg(long, help_heading = HEADING)]
    force: bool,
    /// Changes nothing: a process's mappings are always read to their end
    #[arg(long, value_name = "MS", help_heading = HEADING)]
    proc_map_timeout: Option<u32>,
    /// Changes nothing: the same processes are described with any number of threads
    #[arg(long, value_name = "N", help_heading = HEADING)]
    num_thread_synthesize: Option<NonZeroU32>,
}

impl RecordingFlags {
    /// The kinds of branch that `-b` or `-j` asks for.
    pub(super) fn branches(&self) -> Option<BranchSampleType> {
        self.branch_filter.or(self.branch_any.then_some(BranchSampleType::ANY))
    }

    pub(super) fn options(&self) -> Options {
        let mut options = Options::default();
        if self.call_chains {
            options.call_graph = CallGraph::FramePointers { max_frames: None };
        }
        let for_history = self.branch_history.then_some(BranchSampleType::ANY);
        options.branches = self.branches().or(for_history).unwrap_or_default();
        options.inherit = self.no_inherit.then_some(false);
        options.no_bpf_events = self.no_bpf_event;
        options.sample_fields.set(SampleType::CGROUP, self.all_cgroups);
        options.tracking_flags.set(AttrFlags::CGROUP, self.all_cgroups);
        options
    }

    pub(super) fn confine(&self, events: &mut EventList) -> anyhow::Result<()> {
        let is_confined = self.filter.is_some() || self.cgroup.is_some() || self.uid.is_some();
        if is_confined && events.groups().is_empty() {
            events.add_by_default(Plan::DEFAULT_EVENT)?;
        }
        self.filter.iter().try_for_each(|filter| events.filter_all(filter))?;
        self.cgroup.iter().try_for_each(|names| events.confine_to_cgroups(names))?;
        self.uid.into_iter().try_for_each(|uid| keep_user(events, uid))
    }

    pub(super) fn set_priority(&self) -> anyhow::Result<()> {
        set_priority(self.realtime)
    }
}

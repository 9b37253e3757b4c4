//! What a report shows.

mod call_graph;
mod view;

use std::num::NonZeroU64;
use std::ops::RangeInclusive;
use std::time::Duration;

use perf_session::{CodeKind, EventSwitch, Profile, ProfileOptions, Recording, Unit};
use perfdata_format::SampleType;

pub use self::call_graph::{CallGraph, UnknownCallGraph};
pub(crate) use self::call_graph::{Style, Value};
use self::view::has_any;
pub use self::view::{Unanswerable, View};
use crate::model::{
    Amount, Field, Fields, FrameDetail, FunctionPattern, Layout, LayoutRequest, Notation, SortKey,
    Walk,
};

/// The columns, rows and call trees of a report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What the rows add up.
    pub view: View,
    /// What tells rows apart. If there are none, it is thread name, file and function; or for a
    /// recording of tracepoints alone, their text.
    pub sort_keys: Vec<SortKey>,
    /// perf's `--sort`, in place of `sort_keys`: it can also name amounts, to order the rows by.
    pub sort: Option<Fields>,
    /// The columns, from left to right. Sort keys that are not among them follow.
    pub fields: Option<Fields>,
    /// Which functions [`SortKey::Parent`] looks for. It adds that key.
    pub parent: Option<FunctionPattern>,
    /// With that key, leaves out the samples that have no parent.
    pub only_with_parent: bool,
    /// Counts a sample for the outermost function of its stack that matches, and shows nothing
    /// that this one called.
    pub ignore_callees: Option<FunctionPattern>,
    /// Shows only the rows of functions whose names have this text.
    pub symbol_filter: Option<String>,
    /// Leaves out the samples in these kinds of code, though not from the totals.
    pub hidden_code: Vec<CodeKind>,
    /// Leaves out the rows that have fewer samples.
    pub least_samples: u64,
    /// Takes only the samples of times when the number of running threads was in one of these
    /// ranges, if there are any. It needs what [`latency`](Self::latency) needs.
    pub parallelism: Vec<RangeInclusive<u32>>,
    /// Takes only the samples that this passes.
    #[doc(hidden)]
    pub event_switch: Option<EventSwitch>,
    /// Shows the fields of tracepoints as they were recorded, in place of their texts.
    pub raw_trace: bool,
    /// The length of a slice, for [`SortKey::Time`]. The default is 100 ms.
    pub time_quantum: Option<Duration>,
    /// Writes times to the nanosecond.
    pub nanoseconds: bool,
    /// Writes source files with their folders.
    pub full_source_paths: bool,
    /// Gives each sort key a level of rows, which divide the row above them. It is for text only.
    pub hierarchy: bool,
    /// The width of each column of text, to which its names are cut. Zero leaves a column as it is.
    pub column_widths: Vec<usize>,
    /// Leads with shares of elapsed time, in which a sample counts for less the more threads were
    /// running. It needs a recording that [has them](Self::check).
    pub latency: bool,
    /// Adds columns with the shares that fell in the kernel and in user space.
    pub show_cpu_modes: bool,
    /// Counts a sample only for the function that it fell in, and not for its callers too.
    pub no_children: bool,
    /// How each row's stacks are shown. The default is a tree in text, and nothing in JSON.
    pub call_graph: Option<CallGraph>,
    /// Gives inlined functions no frames of their own.
    pub no_inline: bool,
    /// Leaves out the samples and frames that are in no known function, from the totals too.
    pub no_unnamed: bool,
    /// Joins time on and off the CPU into one table.
    pub wall_time: bool,
    /// Does so, and follows each wait to the stack that ended it, in the trees.
    pub wakers: bool,
    /// Does so, and leaves out the threads that only slept.
    pub no_idle_threads: bool,
    /// Reads at most this many frames of a stack.
    pub max_stack: Option<usize>,
    /// Adds a column with the number of samples.
    pub show_samples: bool,
    /// Adds a column with the sum of their periods.
    pub show_period: bool,
    /// Leaves out the rows and branches whose share is below this.
    pub percent_limit: Option<f64>,
    /// Makes shares of the samples that the filters keep, and not of all.
    pub relative_shares: bool,
    /// Gives each member of a group a table of its own, in place of a column.
    pub split_groups: bool,
    /// Puts the events of a recording that has no group into one table, as if they were one.
    pub join_events: bool,
    /// Orders the rows of a group by the member at this position, or by the first if it has none.
    pub group_sort_index: usize,
    /// Parts the columns with this, in place of padding. In a name it becomes a dot.
    pub field_separator: Option<String>,
    /// Ends a report's text with what each thread counted, if that was recorded.
    pub thread_counts: bool,
    /// Gives those counts a line for each event of each thread.
    pub thread_counts_by_event: bool,
    /// Leaves out the comment lines.
    pub quiet: bool,
    /// Colours large shares.
    pub colour: bool,
    /// Pads the columns of text only as far as fits in this many characters. A longer name is written
    /// whole, and moves the rest of its own row. Without it, a column is as wide as its longest name.
    pub terminal_width: Option<usize>,
    /// Keeps what the [`Browser`](crate::Browser) needs besides: all stacks, and sampled addresses.
    pub for_browser: bool,
    /// What the others come to, once they are [settled](Self::settled_for) for a recording.
    pub(crate) layout: Layout,
}

const DEFAULT_TIME_QUANTUM: Duration = Duration::from_millis(100);
const DEFAULT_THRESHOLD: f64 = 0.5;

impl Options {
    /// The same, with the defaults that depend on the recording filled in. Of the usual keys,
    /// `unwanted` is left out.
    pub(crate) fn settled_for(&self, recording: &Recording, unwanted: Option<SortKey>) -> Self {
        let mut options = Self { view: self.implied_view(), ..self.clone() };
        let unit = options.view.unit();
        let has_stacks = match unit {
            Unit::Samples | Unit::Accesses => has_any(recording, SampleType::CALLCHAIN),
            Unit::Branches => false,
            Unit::Histories => true,
        };
        options.no_children |= !has_stacks || unit != Unit::Samples;
        if !has_stacks {
            let wants_stacks = self.call_graph.is_some_and(|graph| graph.style != Style::None)
                || self.ignore_callees.is_some();
            if wants_stacks && unit == Unit::Branches {
                log::warn!("branches have no stacks to show; --branch-history shows their order");
            } else if wants_stacks {
                log::warn!("the recording has no stacks to show; record with -g or --call-graph");
            }
            options.call_graph = Some(CallGraph { style: Style::None, ..CallGraph::default() });
        }
        if self.view == View::BranchHistories {
            options.call_graph = Some(CallGraph { detail: FrameDetail::Address, ..self.graph() });
        }
        self.warn_of_missing_details(recording);
        if options.wakers && options.no_children && !options.has_trees() && !options.for_browser {
            log::warn!(
                "wakers are shown only in trees and among the children, and there are neither"
            );
        }
        let mut usual_keys = options.view.usual_fields(recording);
        usual_keys.retain(|key| Some(key) != unwanted.map(Field::of_key).as_ref());
        options.layout = options.layout_with(&usual_keys).in_recording(recording, self.raw_trace);
        if self.parent.is_some() {
            options.layout.add_key(SortKey::Parent);
        }
        if !options.layout.has_key(SortKey::Parent) {
            if self.only_with_parent {
                log::warn!(
                    "no sample is excluded, as there is no parent to look for; add --parent"
                );
            }
        } else if !has_stacks {
            log::warn!(
                "the recording has no stacks to find parents in; record with -g or --call-graph"
            );
        }
        if !options.layout.has_key(SortKey::Time) {
            if self.time_quantum.is_some() {
                log::warn!("a time quantum is only for the sort key `time`");
            }
        } else if !has_any(recording, SampleType::TIME) {
            log::warn!("the recording's samples have no times to sort by; record with -T");
        }
        options
    }

    fn layout_with(&self, usual_keys: &[Field]) -> Layout {
        let wanted = |amounts: &[(bool, Amount)]| -> Vec<Amount> {
            amounts.iter().filter_map(|&(is_wanted, amount)| is_wanted.then_some(amount)).collect()
        };
        let sorts_by =
            |amount| self.sort.iter().any(|sort| sort.list.contains(&Field::Amount(amount)));
        let has_latency = self.latency || sorts_by(Amount::Latency);
        let listed_keys = Fields::of_keys(&self.sort_keys);
        Layout::new(&LayoutRequest {
            sort: self.sort.as_ref().or(listed_keys.as_ref()),
            fields: self.fields.as_ref(),
            usual_keys,
            usual_shares: &wanted(&[
                (has_latency && !self.no_children, Amount::ChildrenLatency),
                (!self.no_children, Amount::Children),
                (has_latency, Amount::Latency),
                (true, Amount::Overhead),
            ]),
            added_amounts: &wanted(&[
                (self.show_cpu_modes, Amount::System),
                (self.show_cpu_modes, Amount::User),
                (self.show_samples, Amount::Samples),
                (self.show_period, Amount::Period),
            ]),
        })
    }

    pub(crate) fn profile_options(&self, recording: &Recording) -> ProfileOptions {
        let mut options = ProfileOptions::default();
        options.unit = self.view.unit();
        options.no_thread_ids = !self.for_browser;
        options.latency = self.needs_switches();
        self.layout.prepare(recording, &mut options);
        if self.view == View::Blocks {
            crate::report::prepare_blocks(&mut options);
        }
        let needs_stacks = self.has_trees()
            || self.for_browser
            || self.layout.has_key(SortKey::Parent)
            || self.ignore_callees.is_some();
        options.no_stacks = self.no_children && !needs_stacks;
        options.event_switch.clone_from(&self.event_switch);
        if self.layout.has_key(SortKey::Time) {
            let quantum = self.time_quantum.unwrap_or(DEFAULT_TIME_QUANTUM).as_nanos();
            options.by_time = NonZeroU64::new(quantum.try_into().unwrap_or(u64::MAX));
        }
        options.by_address |= self.graph().divides_functions();
        options.thread_counts = self.thread_counts;
        options.no_inline = self.no_inline;
        options.no_unnamed = self.no_unnamed;
        options.max_stack = self.max_stack;
        options.mark_depth_limit = true;
        options.wall_time = self.wall_time;
        options.wakers = self.wakers;
        options.no_idle_threads = self.no_idle_threads;
        options.by_sampled_address = self.for_browser;
        options.merge_core_types = self.for_browser;
        options
    }

    /// Does what is left to do to a profile that was made with those.
    pub(crate) fn finish(&self, profile: &mut Profile) {
        if let Some(pattern) = &self.ignore_callees {
            profile.drop_callees(|function| pattern.matches(function));
        }
    }

    pub(crate) fn notation(&self) -> Notation {
        Notation { nanoseconds: self.nanoseconds, full_paths: self.full_source_paths }
    }

    pub(crate) fn graph(&self) -> CallGraph {
        self.call_graph.unwrap_or_default()
    }

    /// Whether the list that was given starts with the function, and no `fields` move that.
    pub(crate) fn is_sorted_by_symbol_first(&self) -> bool {
        let is_symbol = match &self.sort {
            Some(sort) if !sort.adds_to_default => {
                sort.list.first() == Some(&Field::of_key(SortKey::Symbol))
            }
            _ => self.layout.keys().next().is_some_and(|key| *key == SortKey::Symbol),
        };
        is_symbol && self.fields.is_none()
    }

    pub(crate) fn has_trees(&self) -> bool {
        self.graph().style != Style::None
    }

    pub(crate) fn walk(&self) -> Walk {
        if self.graph().starts_at_caller.unwrap_or(!self.no_children) {
            Walk::Descent
        } else {
            Walk::Callers
        }
    }

    /// The least period that a branch needs, given that of the whole.
    pub(crate) fn least_of(&self, whole: u64) -> u64 {
        let threshold = self.graph().threshold.or(self.percent_limit).unwrap_or(DEFAULT_THRESHOLD);
        (whole as f64 * threshold / 100.0) as u64
    }
}

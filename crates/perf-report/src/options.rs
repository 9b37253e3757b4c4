//! What a report shows.

use std::num::NonZeroU64;
use std::str::FromStr;
use std::time::Duration;

use perf_session::{ProfileOptions, Recording};
use perfdata_format::{AttrFlags, SampleType};

use crate::model::{
    Amount, Field, Fields, FrameDetail, Layout, LayoutRequest, Notation, ParentPattern, SortKey,
    Walk,
};

/// The columns, rows and call trees of a report.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What tells rows apart. If there are none, it is thread name, file and function; or for a
    /// recording of tracepoints alone, their text.
    pub sort_keys: Vec<SortKey>,
    /// perf's `--sort`, in place of `sort_keys`: it can also name amounts, to order the rows by.
    pub sort: Option<Fields>,
    /// The columns, from left to right. Sort keys that are not among them follow.
    pub fields: Option<Fields>,
    /// Which functions [`SortKey::Parent`] looks for. It adds that key.
    pub parent: Option<ParentPattern>,
    /// With that key, leaves out the samples that have no parent.
    pub only_with_parent: bool,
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

/// How stacks are shown. It is parsed from the value of perf's `-g`, such as `folded,1,caller`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CallGraph {
    pub(crate) style: Style,
    threshold: Option<f64>,
    /// The most lines of a tree, or stacks of a list, for one row.
    pub(crate) limit: Option<usize>,
    starts_at_caller: Option<bool>,
    pub(crate) value: Value,
    pub(crate) detail: FrameDetail,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Style {
    #[default]
    Graph,
    /// A tree whose shares are of each branch's parent.
    Fractal,
    Flat,
    Folded,
    None,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Percent,
    Period,
    Count,
}

/// A word that a [`CallGraph`] cannot hold.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "`{0}` is not supported. Give any of: graph, fractal, flat, folded or none; a least \
     percentage, and after it the most entries; caller or callee; function, srcline or address; \
     percent, period or count"
)]
pub struct UnknownCallGraph(String);

/// Latencies were asked of samples that do not say how many threads were running.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "latencies need the switches of a workload's threads; record it with --latency or \
     --switch-events, and report that file without --wall"
)]
pub struct NoLatency(());

const DEFAULT_TIME_QUANTUM: Duration = Duration::from_millis(100);
const DEFAULT_THRESHOLD: f64 = 0.5;

impl FromStr for CallGraph {
    type Err = UnknownCallGraph;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut graph = Self::default();
        for word in text.split(',').map(str::trim) {
            let unknown = || UnknownCallGraph(word.to_owned());
            match word.to_ascii_lowercase().as_str() {
                "graph" => graph.style = Style::Graph,
                "fractal" => graph.style = Style::Fractal,
                "flat" => graph.style = Style::Flat,
                "folded" => graph.style = Style::Folded,
                "none" => graph.style = Style::None,
                "caller" => graph.starts_at_caller = Some(true),
                "callee" => graph.starts_at_caller = Some(false),
                "percent" => graph.value = Value::Percent,
                "period" => graph.value = Value::Period,
                "count" => graph.value = Value::Count,
                "function" => graph.detail = FrameDetail::Function,
                "srcline" => graph.detail = FrameDetail::SourceLine,
                "address" => graph.detail = FrameDetail::Address,
                "" => {}
                _ if graph.threshold.is_some() => {
                    graph.limit =
                        Some(word.parse().map_err(|_| unknown())?).filter(|&limit| limit > 0);
                }
                _ => {
                    let share = word.trim_end_matches('%').parse().ok();
                    let share = share.filter(|share| (0.0..=100.0).contains(share));
                    graph.threshold = Some(share.ok_or_else(unknown)?);
                }
            }
        }
        Ok(graph)
    }
}

impl CallGraph {
    /// Whether its frames are lines or addresses, which the browser does not show.
    #[doc(hidden)]
    pub fn divides_functions(self) -> bool {
        self.detail != FrameDetail::Function
    }

    /// The same, starting from callers, as perf's `-G` asks.
    #[must_use]
    pub fn inverted(self) -> Self {
        Self { starts_at_caller: Some(true), ..self }
    }
}

impl Options {
    /// Refuses latencies that the recording cannot give.
    pub fn check(&self, recording: &Recording) -> Result<(), NoLatency> {
        let mut events = recording.events.iter();
        let has_switches = events.any(|event| event.attr.flags.contains(AttrFlags::CONTEXT_SWITCH));
        let is_wall_time = self.wall_time || self.wakers || self.no_idle_threads;
        let can_tell = has_switches && !is_wall_time && recording.stored.is_none();
        if can_tell || !self.shows_latency() { Ok(()) } else { Err(NoLatency(())) }
    }

    /// The same, with the defaults that depend on the recording filled in.
    pub(crate) fn settled_for(&self, recording: &Recording, usual_keys: &[SortKey]) -> Self {
        let mut events = recording.events.iter();
        let has_stacks = events.any(|event| event.attr.sample_type.contains(SampleType::CALLCHAIN));
        let mut options = self.clone();
        if !has_stacks {
            if self.call_graph.is_some_and(|graph| graph.style != Style::None) {
                log::warn!("the recording has no stacks to show; record with -g or --call-graph");
            }
            options.no_children = true;
            options.call_graph = Some(CallGraph { style: Style::None, ..CallGraph::default() });
        }
        if options.wakers && options.no_children && !options.has_trees() && !options.for_browser {
            log::warn!(
                "wakers are shown only in trees and among the children, and there are neither"
            );
        }
        options.layout = options.layout_with(usual_keys);
        if self.parent.is_some() {
            options.layout.add_key(SortKey::Parent);
        }
        options.sort_keys = options.layout.keys();
        if !options.sort_keys.contains(&SortKey::Parent) {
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
        let is_timed =
            recording.events.iter().any(|event| event.attr.sample_type.contains(SampleType::TIME));
        if !options.sort_keys.contains(&SortKey::Time) {
            if self.time_quantum.is_some() {
                log::warn!("a time quantum is only for the sort key `time`");
            }
        } else if !is_timed {
            log::warn!("the recording's samples have no times to sort by; record with -T");
        }
        options
    }

    fn layout_with(&self, usual_keys: &[SortKey]) -> Layout {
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

    pub(crate) fn profile_options(&self) -> ProfileOptions {
        let mut options = SortKey::profile_options(&self.sort_keys);
        let needs_stacks =
            self.has_trees() || self.for_browser || self.sort_keys.contains(&SortKey::Parent);
        options.no_stacks = self.no_children && !needs_stacks;
        let shows_ids = |key| matches!(key, &SortKey::Thread | &SortKey::Process);
        options.no_thread_ids = !self.for_browser && !self.sort_keys.iter().any(shows_ids);
        if self.sort_keys.contains(&SortKey::Time) {
            let quantum = self.time_quantum.unwrap_or(DEFAULT_TIME_QUANTUM).as_nanos();
            options.by_time = NonZeroU64::new(quantum.try_into().unwrap_or(u64::MAX));
        }
        options.by_address |= self.graph().divides_functions();
        options.thread_counts = self.thread_counts;
        options.latency = self.layout.shows_latency();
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

    /// Whether any column is a latency, which a live view cannot give.
    #[doc(hidden)]
    pub fn shows_latency(&self) -> bool {
        self.layout_with(&[]).shows_latency()
    }

    pub(crate) fn notation(&self) -> Notation {
        Notation { nanoseconds: self.nanoseconds, full_paths: self.full_source_paths }
    }

    pub(crate) fn graph(&self) -> CallGraph {
        self.call_graph.unwrap_or_default()
    }

    /// Whether the list that was given starts with the function, and no `fields` move that.
    pub(crate) fn is_sorted_by_symbol_first(&self) -> bool {
        let first = match &self.sort {
            Some(sort) if !sort.adds_to_default => sort.list.first().and_then(|field| field.key()),
            _ => self.sort_keys.first().copied(),
        };
        first == Some(SortKey::Symbol) && self.fields.is_none()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_come_in_any_order_and_case() {
        let expected = CallGraph {
            style: Style::Folded,
            threshold: Some(1.5),
            limit: Some(3),
            starts_at_caller: Some(false),
            value: Value::Count,
            detail: FrameDetail::SourceLine,
        };
        assert_eq!("count, 1.5%,Callee,3,FOLDED,srcline".parse::<CallGraph>().unwrap(), expected);
        for bad in ["branch", "graph,101", "nan", "1,2.5"] {
            assert!(bad.parse::<CallGraph>().is_err(), "{bad}");
        }
    }
}

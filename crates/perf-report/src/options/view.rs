//! What a report adds up, and whether a recording has that.

use perf_session::{Recording, Unit};
use perfdata_format::{AttrFlags, SampleType};

use super::Options;
use crate::model::{Field, Fields, Key, Measure, SortKey, UnknownSortKey};

/// What the rows of a report add up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// The periods of samples. A sort key that only another view has chooses that view.
    #[default]
    Samples,
    /// The latencies of sampled memory accesses.
    Accesses,
    /// The branches that samples hold.
    Branches,
    /// The periods of samples, with their last branches in place of their stacks.
    BranchHistories,
    /// The cycles of each run of code between two branches. It is for text only.
    Blocks,
}

/// Why a recording cannot be reported as the [`Options`] ask.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Unanswerable {
    /// Its samples do not say how many threads were running.
    #[error(
        "latencies and parallelism need the switches of a workload's threads; record it with \
         --latency or --switch-events, and report that file without --wall"
    )]
    NoLatency,
    /// Its samples have no branches.
    #[error("the recording has no branch stacks; record with -b or -j")]
    NoBranches,
    /// Its samples have no data sources.
    #[error("the recording has no memory accesses; record with `mem record`, or with -d and -W")]
    NoAccesses,
    /// A name is neither a sort key nor a field of its tracepoints.
    #[error(transparent)]
    UnknownKey(UnknownSortKey),
    /// The sort key or field with this title belongs to another view.
    #[error("`{0}` is for another view of the samples than the other flags and keys ask for")]
    OtherView(String),
}

impl View {
    pub(crate) fn unit(self) -> Unit {
        match self {
            Self::Samples => Unit::Samples,
            Self::Accesses => Unit::Accesses,
            Self::Branches | Self::Blocks => Unit::Branches,
            Self::BranchHistories => Unit::Histories,
        }
    }

    /// The sort keys of a report that asks for none, unless they depend on the recording.
    pub(crate) fn usual_keys(self) -> Option<&'static str> {
        match self {
            Self::Samples | Self::Blocks => None,
            Self::Accesses => Some(
                "local_weight,mem,sym,dso,symbol_daddr,dso_daddr,snoop,tlb,locked,blocked,\
                 local_ins_lat,local_p_stage_cyc",
            ),
            Self::Branches => Some("comm,dso_from,symbol_from,symbol_to,cycles"),
            Self::BranchHistories => Some(
                "srcline,symbol,dso,callchain_branch_predicted,callchain_branch_abort,\
                 callchain_branch_cycles",
            ),
        }
    }

    pub(super) fn usual_fields(self, recording: &Recording) -> Vec<Field> {
        match self.usual_keys() {
            Some(keys) => Fields::sort_list(keys).expect("they are all keys").list,
            None => SortKey::usual_for(recording).into_iter().map(Field::of_key).collect(),
        }
    }

    /// The only view that can show a field, and the field's name.
    fn of_field(field: &Field) -> Option<(Self, &str)> {
        match field {
            Field::Key(Key::Detail(detail)) => match detail.view? {
                Unit::Branches => Some((Self::Branches, detail.name)),
                _ => Some((Self::Accesses, detail.name)),
            },
            Field::Measure(Measure::Weight(_)) | Field::Amount(_) | Field::Key(_) => None,
            Field::Measure(measure @ Measure::Breakdown(_)) => {
                Some((Self::Accesses, measure.title()))
            }
            Field::Measure(measure) => Some((Self::BranchHistories, measure.title())),
        }
    }
}

impl Options {
    /// Refuses what the recording cannot give.
    pub fn check(&self, recording: &Recording) -> Result<(), Unanswerable> {
        let view = self.implied_view();
        for field in self.given_fields() {
            if let Some((_, name)) = View::of_field(field).filter(|(own, _)| *own != view) {
                return Err(Unanswerable::OtherView(name.to_owned()));
            }
            if let Some(key) =
                field.key().filter(|key| key.in_recording(recording, false).is_empty())
            {
                return Err(Unanswerable::UnknownKey(UnknownSortKey::new(key.name())));
            }
        }
        let mut events = recording.events.iter();
        let has_switches = events.any(|event| event.attr.flags.contains(AttrFlags::CONTEXT_SWITCH));
        let is_wall_time = self.wall_time || self.wakers || self.no_idle_threads;
        let can_tell_latency = has_switches
            && !is_wall_time
            && recording.stored.is_none()
            && view.unit() != Unit::Branches;
        match view.unit() {
            Unit::Accesses if !has_any(recording, SampleType::DATA_SRC) => {
                Err(Unanswerable::NoAccesses)
            }
            Unit::Branches | Unit::Histories if !has_any(recording, SampleType::BRANCH_STACK) => {
                Err(Unanswerable::NoBranches)
            }
            _ if self.needs_switches() && !can_tell_latency => Err(Unanswerable::NoLatency),
            _ => Ok(()),
        }
    }

    /// The view that was chosen, or else the one that the keys need.
    #[doc(hidden)]
    pub fn implied_view(&self) -> View {
        let implied = self.given_fields().find_map(View::of_field).map(|(view, _)| view);
        let implied = implied.or(self.graph().has_branches.then_some(View::BranchHistories));
        implied.filter(|_| self.view == View::Samples).unwrap_or(self.view)
    }

    /// Whether it needs to know how many threads were running, which a live view cannot.
    #[doc(hidden)]
    pub fn needs_switches(&self) -> bool {
        let needs = |field: &Field| match field {
            Field::Amount(amount) => amount.is_latency(),
            Field::Key(Key::Detail(detail)) => detail.is_parallelism(),
            _ => false,
        };
        self.latency || !self.parallelism.is_empty() || self.given_fields().any(needs)
    }

    /// Says which flag records what a key that was asked for shows, if the recording lacks it.
    pub(super) fn warn_of_missing_details(&self, recording: &Recording) {
        for field in self.given_fields() {
            let (name, source) = match field {
                Field::Key(Key::Detail(detail)) => (detail.name, detail.source(recording)),
                Field::Measure(measure @ Measure::Weight(_)) => {
                    (measure.title(), Some((SampleType::WEIGHT | SampleType::WEIGHT_STRUCT, "-W")))
                }
                _ => continue,
            };
            if let Some((_, flag)) = source.filter(|&(fields, _)| !has_any(recording, fields)) {
                log::warn!("the recording has no values for `{name}`; record with {flag}");
            }
        }
    }

    fn given_fields(&self) -> impl Iterator<Item = &Field> {
        self.sort.iter().chain(&self.fields).flat_map(|fields| &fields.list)
    }
}

/// Whether any event's samples have any of these fields.
pub(super) fn has_any(recording: &Recording, fields: SampleType) -> bool {
    recording.events.iter().any(|event| event.attr.sample_type.intersects(fields))
}

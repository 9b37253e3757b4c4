//! A recording summed by stack: what every view but `script` is made of.
//!
//! Workers turn each sample into a row of small numbers, naming each distinct address once. The
//! commit step adds equal rows up. Numbers are given out as threads come to need them, so at the end
//! they are given again in the order of first use, which no number of threads can change.

mod aspect;
mod branch_kinds;
mod branch_rows;
mod catalogue;
mod code;
mod core_types;
mod flaws;
mod history;
mod idle;
mod last_stack;
mod listing;
mod live;
mod parallelism;
mod rows;
mod spool;
mod stable_name;
mod thread_counts;
mod trace_field;
mod wall_time;
mod worker;

use std::io;
use std::iter::Sum;
use std::num::NonZeroU64;
use std::ops::{AddAssign, Index, Range};
use std::sync::{Arc, Mutex, PoisonError};

use perfdata_format::RecordKind;

pub use aspect::{Aspect, AspectValue, Unit};
pub use branch_kinds::{BranchCounts, BranchKinds};
pub use code::{CodeKind, Function, Place, SourceLine};
pub use history::BranchSums;
pub use listing::{CodeListing, CodeRow};
pub use live::LiveProfile;
pub use spool::MomentSpool;
pub use thread_counts::ThreadCounts;
pub use trace_field::TraceField;

use self::catalogue::Catalogue;
use self::core_types::MergedEvents;
use self::flaws::Flaws;
use self::idle::IdleThreads;
use self::parallelism::ParallelismNotes;
use self::rows::Rows;
use self::wall_time::WallTime;
use self::worker::RowWriter;
use crate::{Error, EventSwitch, Recording, Session, StackEnd, Summary};

/// What a [`Profile`] tells apart. Each distinction costs time and memory.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ProfileOptions {
    /// Gives inlined functions no frames of their own.
    pub no_inline: bool,
    /// Reads no stacks, as if none had been recorded.
    pub no_stacks: bool,
    /// Tells threads apart by their names alone, which leaves far fewer entries of a build or a
    /// pool of workers.
    pub no_thread_ids: bool,
    /// Makes a place of each instruction, with its source line, instead of each function.
    pub by_address: bool,
    /// Does so for the sampled instruction alone, without its line, which costs far less.
    pub by_sampled_address: bool,
    /// Reads at most this many frames of a stack, from the innermost.
    pub max_stack: Option<usize>,
    /// Ends a stack that was cut at its [limit of frames](StackEnd::DepthLimit) with a function of
    /// the kind [`CodeKind::Cut`], so that its last real frame is not taken for a root.
    pub mark_depth_limit: bool,
    /// Leaves out the samples that fell in no known function, from the totals too, and the frames
    /// of stacks that are in none.
    pub no_unnamed: bool,
    /// Tells CPUs apart.
    pub by_cpu: bool,
    /// Tells apart slices of time of this many nanoseconds.
    pub by_time: Option<NonZeroU64>,
    /// Tells cgroups apart.
    pub by_cgroup: bool,
    /// Tells the texts of tracepoints apart.
    pub by_trace: bool,
    /// Joins time on and off the CPU into one event, `wall-time`, in place of the recorded ones.
    /// A stack that waits ends in a function of the kind [`CodeKind::Waiting`]. A [`LiveProfile`]
    /// does not do this.
    pub wall_time: bool,
    /// Follows each blocked wait to what ended it, and implies [`wall_time`](Self::wall_time). Inside
    /// the wait's function come one of the kind [`CodeKind::Waker`], and then the waker's frames.
    pub wakers: bool,
    /// Leaves out the threads that only slept, from the totals too, and [notes](Profile::notes) that.
    /// It implies [`wall_time`](Self::wall_time), and tells threads apart by their numbers.
    pub no_idle_threads: bool,
    /// Adds up the events that differ only by their kind of core, under the first one's position and
    /// a name without its PMU. [`wall_time`](Self::wall_time) always does.
    pub merge_core_types: bool,
    /// Keeps the time of every sample.
    pub timeline: bool,
    /// Works out each entry's [latency](Entry::latency), from the switches of a workload's threads.
    /// It implies [`timeline`](Self::timeline), and does nothing with [`wall_time`](Self::wall_time)
    /// or in a [`LiveProfile`].
    pub latency: bool,
    /// Keeps [what each thread counted](Profile::thread_counts).
    pub thread_counts: bool,
    /// Keeps the time of every sample for [`Profile::visit_moments`] alone, in far less memory than
    /// [`timeline`](Self::timeline) takes.
    #[doc(hidden)]
    pub spooled_timeline: bool,
    /// What is counted.
    #[doc(hidden)]
    pub unit: Unit,
    /// What else is told apart.
    #[doc(hidden)]
    pub aspects: Vec<Aspect>,
    /// Takes only the selected samples that this passes. It is not for [`Unit::Branches`].
    #[doc(hidden)]
    pub event_switch: Option<EventSwitch>,
}

/// The selected samples of a recording, added up. Its lists are in the order of first use, and it
/// can be indexed by each kind of ID.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Profile {
    /// The events and header.
    pub recording: Arc<Recording>,
    /// The sums, of all events.
    pub entries: Vec<Entry>,
    /// By the position of the event, the samples in the selected time and on the selected CPUs,
    /// those that another filter turned down included.
    pub totals: Vec<Weight>,
    /// The same for [latencies](Entry::latency). It is empty without [`ProfileOptions::latency`].
    pub latency_totals: Vec<u64>,
    /// The times of the first and last selected samples, if those were recorded.
    pub span: Option<(u64, u64)>,
    /// Every selected sample in order of time, if [`ProfileOptions::timeline`] was set.
    pub timeline: Vec<Moment>,
    /// The threads. One that was renamed is here under each name.
    pub threads: Vec<Thread>,
    /// With [`ProfileOptions::thread_counts`], what the threads that ended had counted, if it was
    /// recorded.
    pub thread_counts: Vec<ThreadCounts>,
    /// The functions.
    pub functions: Vec<Function>,
    /// The places in them.
    pub places: Vec<Place>,
    /// With [`Unit::Branches`], the samples that held them, by event. A [`LiveProfile`] has none.
    #[doc(hidden)]
    pub branch_samples: Vec<u64>,
    /// The same for the kinds of the selected branches.
    #[doc(hidden)]
    pub branch_counts: BranchCounts,
    /// Its one list stands for `timeline`, with [`ProfileOptions::spooled_timeline`].
    spool: Option<Arc<MomentSpool>>,
    stacks: Vec<PlaceId>,
    /// Beside `stacks`, for [`Unit::Histories`].
    branch_sums: Vec<BranchSums>,
    aspects: Vec<Aspect>,
    /// Each distinct list of values for those.
    aspect_values: Vec<Vec<AspectValue>>,
    flaws: Flaws,
}

/// The samples that are alike in all that the options tell apart.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The position of their event.
    pub event: usize,
    /// Their thread.
    pub thread: ThreadId,
    /// The sampled instruction, in the function that has a symbol and never in an inlined one.
    pub sampled: PlaceId,
    /// Why their stack ends where it does.
    pub stack_end: StackEnd,
    /// Their CPU, with [`ProfileOptions::by_cpu`].
    pub cpu: Option<u32>,
    /// The start of their slice of time, with [`ProfileOptions::by_time`], or else zero.
    pub time_slice: u64,
    /// Their cgroup's path, with [`ProfileOptions::by_cgroup`] and where it was recorded.
    pub cgroup: Option<Arc<[u8]>>,
    /// Their tracepoint's text, with [`ProfileOptions::by_trace`].
    pub trace: Option<Arc<[u8]>>,
    /// How much they come to.
    pub weight: Weight,
    /// With [`ProfileOptions::latency`], the sum of their periods, each divided by the number of
    /// threads that were running then. Otherwise it is zero.
    pub latency: u64,
    /// With that option, that number of threads. Otherwise it is zero.
    #[doc(hidden)]
    pub parallelism: u32,
    /// Equal for entries whose [aspects](ProfileOptions::aspects) have equal values.
    #[doc(hidden)]
    pub aspects: u32,
    stack: Range<usize>,
    /// How many of its innermost places are its waker's.
    waker_frames: u32,
}

/// An amount of samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// How many there are.
    pub samples: u64,
    /// The sum of their periods, by which views measure shares.
    pub period: u64,
}

/// One sample.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Moment {
    /// Its time in nanoseconds, if that was recorded.
    pub time: Option<u64>,
    /// Its period.
    pub period: u64,
    /// The position of the entry that it was added to.
    pub entry: usize,
}

/// A thread, under one of its names.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Thread {
    /// Its process, or -1.
    pub pid: i32,
    /// Its own number, or -1.
    pub tid: i32,
    /// Its name, which may hold any bytes.
    pub comm: Arc<[u8]>,
    /// Tells it from the other threads that had its number: which of the recording's forks made
    /// it, counting from 1, or 0 if none did.
    pub birth: u64,
    /// The same for its process.
    pub process_birth: u64,
}

/// Defines the ID of the items in one of a profile's lists.
macro_rules! id {
    ($name:ident, $item:ident, $list:ident) => {
        #[doc = concat!("Stands for one of [`Profile::", stringify!($list), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);

        impl $name {
            /// Its position in that list.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Profile {
            type Output = $item;

            #[inline]
            fn index(&self, id: $name) -> &$item {
                &self.$list[id.index()]
            }
        }
    };
}

id!(ThreadId, Thread, threads);
id!(FunctionId, Function, functions);
id!(PlaceId, Place, places);

impl Profile {
    /// Reads all of a session's samples.
    pub fn collect(
        mut session: Session,
        options: &ProfileOptions,
    ) -> Result<(Self, Summary), Error> {
        let options = &ProfileOptions {
            wall_time: options.wall_time || options.wakers || options.no_idle_threads,
            no_thread_ids: options.no_thread_ids && !options.no_idle_threads,
            ..options.clone()
        };
        let MergedEvents { targets, recording } = MergedEvents::new(&session, options);
        let wall_time = options.wall_time.then(|| WallTime::of(&recording)).transpose()?;
        if options.wakers {
            recording.warn_if_wakers_lack_stacks();
            session.options_mut().follows_wakers = true;
        }
        if options.thread_counts {
            session.options_mut().side_records.push(RecordKind::READ);
        }
        let finds_latency = options.latency && !options.wall_time;
        if finds_latency {
            session.options_mut().side_records.extend(parallelism::RECORD_KINDS);
        }
        let catalogue = Arc::new(Mutex::new(Catalogue::default()));
        let mut rows = Rows::default();
        if options.timeline || finds_latency {
            rows.timeline = Some(Vec::new());
        } else if options.spooled_timeline {
            rows.spool = Some(Arc::default());
        }
        let mut event_switch = options.event_switch.clone();
        let (summary, mut workers) = session.run(
            || RowWriter::new(options, Arc::clone(&catalogue), &targets),
            |batch| {
                batch.pass_through(event_switch.as_mut());
                rows.add(batch);
                Ok(())
            },
        )?;
        let catalogue = catalogue.lock().unwrap_or_else(PoisonError::into_inner);
        let mut profile = rows.into_profile(recording, &catalogue, &options.aspects);
        if options.unit == Unit::Branches {
            let samples = |event: usize| workers.iter().map(|it| it.branch_samples[event]).sum();
            profile.branch_samples = (0..targets.len()).map(samples).collect();
        }
        for worker in &workers {
            profile.branch_counts += &worker.branch_counts;
            profile
                .totals
                .iter_mut()
                .zip(&worker.filtered)
                .for_each(|(total, &more)| *total += more);
        }
        let readings = workers.iter_mut().flat_map(|worker| worker.readings.drain(..)).collect();
        profile.thread_counts = thread_counts::sum_by_thread(readings, &profile.recording.metadata);
        if finds_latency {
            let mut notes = ParallelismNotes::default();
            workers.iter_mut().for_each(|worker| notes.append(&mut worker.parallelism));
            notes.apply(&mut profile);
        }
        profile.flaws = Flaws::of(&summary, &targets);
        if let Some(wall_time) = wall_time {
            let mut idle = IdleThreads::default();
            if options.no_idle_threads {
                let filtered = workers.into_iter().flat_map(|worker| worker.filtered_by_thread);
                idle = IdleThreads::find(&profile, &wall_time, filtered);
            }
            wall_time.apply(&mut profile, &idle).map_err(Error::Output)?;
            profile.flaws.idle_note = idle.note.inspect(|note| log::warn!("{note}"));
            // The one event that is left stands for all.
            profile.flaws.lost_by_others.clear();
        }
        Ok((profile, summary))
    }

    /// Shows `visit` every sample whose time was kept, in order, until that fails.
    #[doc(hidden)]
    pub fn visit_moments(&self, visit: impl FnMut(Moment) -> io::Result<()>) -> io::Result<()> {
        match &self.spool {
            Some(spool) => spool.visit(0, visit),
            None => self.timeline.iter().copied().try_for_each(visit),
        }
    }

    /// An entry's stack, innermost first. Where none was recorded it is the sampled place alone.
    #[inline]
    pub fn stack(&self, entry: &Entry) -> &[PlaceId] {
        &self.stacks[entry.stack.clone()]
    }

    /// The same without the frames of its [waker](ProfileOptions::wakers), which took none of its time.
    #[inline]
    pub fn own_stack(&self, entry: &Entry) -> &[PlaceId] {
        &self.stack(entry)[entry.waker_frames as usize..]
    }

    /// Ends each stack at its outermost function for which `is_last` holds, which then counts as the
    /// sampled one.
    #[doc(hidden)]
    pub fn drop_callees(&mut self, is_last: impl Fn(&Function) -> bool) {
        let is_last: Vec<_> = self.functions.iter().map(is_last).collect();
        for entry in &mut self.entries {
            let stack = &self.stacks[entry.stack.clone()];
            let matches = |place: &PlaceId| is_last[self.places[place.index()].function.index()];
            let own_start = entry.waker_frames as usize;
            if let Some(position) = stack.iter().rposition(matches).filter(|&at| at >= own_start) {
                (entry.sampled, entry.waker_frames) = (stack[position], 0);
                entry.stack.start += position;
            }
        }
    }

    /// The functions of an entry's stack, innermost first.
    pub fn functions_of(&self, entry: &Entry) -> impl DoubleEndedIterator<Item = FunctionId> {
        self.stack(entry).iter().map(|&place| self[place].function)
    }
}

impl AddAssign for Weight {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.samples += other.samples;
        self.period = self.period.saturating_add(other.period);
    }
}

impl Sum for Weight {
    fn sum<I: Iterator<Item = Self>>(weights: I) -> Self {
        let mut sum = Self::default();
        weights.for_each(|weight| sum += weight);
        sum
    }
}

//! The Firefox Profiler's processed format, with a track for each thread.

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameHandle, FrameInfo,
    MarkerFieldFlags, MarkerFieldFormat, MarkerLocations, MarkerTiming, SamplingInterval,
    StackHandle, StaticSchemaMarker, StaticSchemaMarkerField, StringHandle, ThreadHandle,
    Timestamp, WeightType,
};
use perf_session::{Entry, Event, FunctionId, Profile, Weight, printable_text};
use perfdata_format::AttrFlags;

use crate::frame_kind::{FrameKind, cut_frame};
use crate::weight_field;

/// The format's weights have 32 bits, so a longer period is written as several samples. This many
/// hold 38 hours of nanoseconds; only a damaged period needs more, and is cut short.
const MOST_PARTS: usize = 1 << 16;

pub(crate) fn write(profile: &Profile, event: usize, out: &mut impl Write) -> io::Result<()> {
    let event = &profile.recording.events[event];
    let most = MOST_PARTS as u64 * i32::MAX as u64;
    if event.weight_field().is_some() && profile.totals[event.index].period > most {
        let problem = format!("the weights add up to over {most}, too much for this format");
        return Err(io::Error::other(problem));
    }
    let interval = interval(profile, event);
    let starts = profile.timeline.iter().filter_map(|moment| {
        let waited = wait_of(profile, &profile.entries[moment.entry]).map_or(0, |_| moment.period);
        Some(moment.time?.saturating_sub(waited))
    });
    let origin = starts.min().unwrap_or(0);
    let mut builder = Builder::new(profile, origin, interval);
    let mut stacks = vec![None; profile.entries.len()];
    let mut latest_times = HashMap::<ThreadHandle, u64>::default();

    for (position, moment) in (0u64..).zip(&profile.timeline) {
        let entry = &profile.entries[moment.entry];
        if entry.event != event.index {
            continue;
        }
        let time = match (moment.time, profile.span) {
            (Some(time), _) => time - origin,
            // It is a sum of short waits.
            (None, Some((_, last))) => last - origin,
            (None, None) => position.saturating_mul(interval),
        };
        let wait = wait_of(profile, entry).filter(|_| moment.time.is_some());
        let start = time.saturating_sub(wait.map_or(0, |_| moment.period));
        let (thread, stack) =
            *stacks[moment.entry].get_or_insert_with(|| builder.stack(entry, start));
        let elapsed = latest_times.insert(thread, time).map(|latest| time.saturating_sub(latest));
        // This is the height of the track. A thread that is sampled has run for about an interval.
        let busy = if event.counts_time() { moment.period } else { interval };
        let mut busy =
            CpuDelta::from_nanos(busy.min(elapsed.filter(|_| wait.is_none()).unwrap_or(0)));
        let [start, time] = [start, time].map(Timestamp::from_nanos_since_reference);
        if let Some(kind) = wait {
            let marker = Waiting { kind, category: builder.category(kind) };
            builder.out.add_marker(thread, MarkerTiming::Interval(start, time), marker);
        }
        let mut left = moment.period;
        for _ in 0..MOST_PARTS {
            let weight = i32::try_from(left).unwrap_or(i32::MAX);
            builder.out.add_sample(thread, time, stack, busy, weight);
            (left, busy) = (left - weight as u64, CpuDelta::ZERO);
            if left == 0 {
                break;
            }
        }
    }
    builder.name_weights(event);
    builder.add_notes(event);
    Ok(serde_json::to_writer(out, &builder.out)?)
}

/// The nanoseconds between the samples of a busy thread.
fn interval(profile: &Profile, event: &Event) -> u64 {
    let running = profile
        .entries
        .iter()
        .filter(|entry| entry.event == event.index && wait_of(profile, entry).is_none());
    let total: Weight = running.map(|entry| entry.weight).sum();
    let nanoseconds = if event.counts_time() && total.samples > 0 {
        total.period / total.samples
    } else if event.attr.flags.contains(AttrFlags::FREQ) {
        1_000_000_000 / event.attr.sample_period.max(1)
    } else {
        1_000_000
    };
    nanoseconds.max(1)
}

fn wait_of(profile: &Profile, entry: &Entry) -> Option<FrameKind> {
    let kind = FrameKind::of(&profile[profile[entry.sampled].function]);
    matches!(kind, FrameKind::Blocked | FrameKind::Runnable).then_some(kind)
}

/// A bar on a thread's track, for as long as it was off the CPU.
struct Waiting {
    kind: FrameKind,
    category: CategoryHandle,
}

impl StaticSchemaMarker for Waiting {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "Waiting";
    const LOCATIONS: MarkerLocations = MarkerLocations::TIMELINE_OVERVIEW
        .union(MarkerLocations::MARKER_CHART)
        .union(MarkerLocations::MARKER_TABLE);
    const FIELDS: &'static [StaticSchemaMarkerField] = &[];

    fn name(&self, profile: &mut fxprof_processed_profile::Profile) -> StringHandle {
        profile.intern_string(self.kind.description())
    }

    fn category(&self, _: &mut fxprof_processed_profile::Profile) -> CategoryHandle {
        self.category
    }

    fn string_field_value(&self, _: u32) -> StringHandle {
        unreachable!("it has no fields")
    }

    fn number_field_value(&self, _: u32) -> f64 {
        unreachable!("it has no fields")
    }
}

/// One of the profile's notes.
struct Warning(StringHandle);

impl StaticSchemaMarker for Warning {
    const UNIQUE_MARKER_TYPE_NAME: &'static str = "Warning";
    const LOCATIONS: MarkerLocations = Waiting::LOCATIONS;
    const TABLE_LABEL: Option<&'static str> = Some("{marker.data.text}");
    const FIELDS: &'static [StaticSchemaMarkerField] = &[StaticSchemaMarkerField {
        key: "text",
        label: "Warning",
        format: MarkerFieldFormat::String,
        flags: MarkerFieldFlags::SEARCHABLE,
    }];

    fn name(&self, profile: &mut fxprof_processed_profile::Profile) -> StringHandle {
        profile.intern_string("Warning")
    }

    fn category(&self, _: &mut fxprof_processed_profile::Profile) -> CategoryHandle {
        CategoryHandle::OTHER
    }

    fn string_field_value(&self, _: u32) -> StringHandle {
        self.0
    }

    fn number_field_value(&self, _: u32) -> f64 {
        unreachable!("its one field is text")
    }
}

/// The number and birth of a thread or process.
type TaskKey = (i32, u64);

struct Builder<'p> {
    profile: &'p Profile,
    out: fxprof_processed_profile::Profile,
    /// The last name of each thread.
    names: HashMap<TaskKey, &'p [u8]>,
    processes: HashMap<TaskKey, fxprof_processed_profile::ProcessHandle>,
    threads: HashMap<(TaskKey, TaskKey), ThreadHandle>,
    categories: HashMap<FrameKind, CategoryHandle>,
    frames: HashMap<(ThreadHandle, FunctionId), FrameHandle>,
}

impl<'p> Builder<'p> {
    fn new(profile: &'p Profile, origin: u64, interval: u64) -> Self {
        let recording = &profile.recording;
        let start = recording.time_of_day(origin).or(recording.modified).unwrap_or(UNIX_EPOCH);
        let interval = SamplingInterval::from_nanos(interval);
        let mut out = fxprof_processed_profile::Profile::new(
            "perf-cli",
            start.max(UNIX_EPOCH).into(),
            interval,
        );
        out.set_symbolicated(true);
        let names = profile
            .threads
            .iter()
            .map(|thread| ((thread.tid, thread.birth), &*thread.comm))
            .collect();
        let (processes, threads, categories, frames) = Default::default();
        Self { profile, out, names, processes, threads, categories, frames }
    }

    fn stack(&mut self, entry: &Entry, time: u64) -> (ThreadHandle, Option<StackHandle>) {
        let (profile, thread) = (self.profile, self.thread(entry, time));
        let cut = cut_frame(entry.stack_end).map(|name| self.frame(thread, &name, FrameKind::Cut));
        let mut stack = cut.map(|frame| self.out.intern_stack(thread, None, frame));
        for id in profile.functions_of(entry).rev() {
            let frame = self.frames.get(&(thread, id)).copied().unwrap_or_else(|| {
                let name = printable_text(&profile[id].label());
                let frame = self.frame(thread, &name, FrameKind::of(&profile[id]));
                self.frames.insert((thread, id), frame);
                frame
            });
            stack = Some(self.out.intern_stack(thread, stack, frame));
        }
        (thread, stack)
    }

    fn thread(&mut self, entry: &Entry, time: u64) -> ThreadHandle {
        let Self { profile, out, names, processes, threads, .. } = self;
        let (thread, start) = (&profile[entry.thread], Timestamp::from_nanos_since_reference(time));
        let (pid, tid) = (thread.pid, thread.tid);
        let (process_key, thread_key) = ((pid, thread.process_birth), (tid, thread.birth));
        let name = |key| printable_text(names.get(&key).unwrap_or(&&*thread.comm));
        // A number that is added again gets a suffix, as in `1234.1`.
        *threads.entry((process_key, thread_key)).or_insert_with(|| {
            let process = *(processes.entry(process_key))
                .or_insert_with(|| out.add_process(&name(process_key), pid as u32, start));
            let handle = out.add_thread(process, tid as u32, start, pid == tid);
            out.set_thread_name(handle, &name(thread_key));
            handle
        })
    }

    /// The Profiler always shows the product's name, and has no other place for a unit but bytes.
    fn name_weights(&mut self, event: &Event) {
        self.out.set_product(&product(event));
        if weight_field::is_bytes(event) {
            for &thread in self.threads.values() {
                self.out.set_thread_samples_weight_type(thread, WeightType::Bytes);
            }
        }
    }

    /// Puts the notes on the track of the heaviest stack, as the Profiler hides quiet tracks, and
    /// points to them in the product's name, which it always shows.
    fn add_notes(&mut self, event: &Event) {
        let notes = self.profile.notes();
        let entries = self.profile.entries.iter().filter(|entry| entry.event == event.index);
        let heaviest = entries.max_by_key(|entry| entry.weight.period);
        let Some(heaviest) = heaviest.filter(|_| !notes.is_empty()) else { return };
        let thread = self.thread(heaviest, 0);
        self.out.set_product(&format!("{} (see the Warning markers)", product(event)));
        for note in notes {
            let marker = Warning(self.out.intern_string(&note));
            let start = Timestamp::from_nanos_since_reference(0);
            self.out.add_marker(thread, MarkerTiming::Instant(start), marker);
        }
    }

    fn category(&mut self, kind: FrameKind) -> CategoryHandle {
        let add = || self.out.add_category(kind.description(), colour(kind));
        *self.categories.entry(kind).or_insert_with(add)
    }

    fn frame(&mut self, thread: ThreadHandle, name: &str, kind: FrameKind) -> FrameHandle {
        let category = self.category(kind);
        let frame = Frame::Label(self.out.intern_string(name));
        let info = FrameInfo { frame, category_pair: category.into(), flags: FrameFlags::empty() };
        self.out.intern_frame(thread, info)
    }
}

fn product(event: &Event) -> String {
    match weight_field::description(event) {
        Some(field) => printable_text(format!("perf-cli, summing {field}").as_bytes()),
        None => "perf-cli".into(),
    }
}

fn colour(kind: FrameKind) -> CategoryColor {
    match kind {
        FrameKind::User => CategoryColor::Orange,
        FrameKind::Inlined => CategoryColor::Yellow,
        FrameKind::Jit => CategoryColor::Green,
        FrameKind::Kernel => CategoryColor::Blue,
        FrameKind::KernelInlined => CategoryColor::LightBlue,
        FrameKind::Blocked => CategoryColor::Purple,
        FrameKind::Runnable => CategoryColor::Magenta,
        FrameKind::Waker => CategoryColor::LightGreen,
        FrameKind::Cut | FrameKind::Folded => CategoryColor::Red,
        FrameKind::Other | FrameKind::Thread => CategoryColor::Gray,
    }
}

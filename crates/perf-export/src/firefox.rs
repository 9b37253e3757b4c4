//! The Firefox Profiler's processed format, with a track for each thread.

use std::io::{self, Write};
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameHandle, FrameInfo,
    SamplingInterval, StackHandle, ThreadHandle, Timestamp,
};
use perf_session::{Entry, Event, FunctionId, Profile, printable_text};
use perfdata_format::AttrFlags;

use crate::frame_kind::{FrameKind, cut_frame};

/// The format's weights have 32 bits, so a longer period is written as several samples. This many
/// hold 38 hours of nanoseconds; only a damaged period needs more, and is cut short.
const MOST_PARTS: usize = 1 << 16;

pub(crate) fn write(profile: &Profile, event: usize, out: &mut impl Write) -> io::Result<()> {
    let event = &profile.recording.events[event];
    let interval = interval(profile, event);
    let origin = profile.span.map_or(0, |(first, _)| first);
    let mut builder = Builder::new(profile, origin, interval);
    let mut stacks = vec![None; profile.entries.len()];
    let mut latest_times = HashMap::<ThreadHandle, u64>::default();

    for (position, moment) in (0u64..).zip(&profile.timeline) {
        let entry = &profile.entries[moment.entry];
        if entry.event != event.index {
            continue;
        }
        let time = moment.time.map_or(position.saturating_mul(interval), |time| time - origin);
        let (thread, stack) =
            *stacks[moment.entry].get_or_insert_with(|| builder.stack(entry, time));
        let elapsed = latest_times.insert(thread, time).map(|latest| time.saturating_sub(latest));
        // This is the height of the track. A thread that is sampled has run for about an interval.
        let busy = if event.counts_time() { moment.period } else { interval };
        let mut busy = CpuDelta::from_nanos(busy.min(elapsed.unwrap_or(0)));
        let time = Timestamp::from_nanos_since_reference(time);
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
    Ok(serde_json::to_writer(out, &builder.out)?)
}

/// The nanoseconds between the samples of a busy thread.
fn interval(profile: &Profile, event: &Event) -> u64 {
    let total = profile.totals[event.index];
    let nanoseconds = match event.attr.flags.contains(AttrFlags::FREQ) {
        _ if event.counts_time() => total.period / total.samples.max(1),
        true => 1_000_000_000 / event.attr.sample_period.max(1),
        false => 1_000_000,
    };
    nanoseconds.max(1)
}

struct Builder<'p> {
    profile: &'p Profile,
    out: fxprof_processed_profile::Profile,
    /// The last name of each thread.
    names: HashMap<i32, &'p [u8]>,
    processes: HashMap<i32, fxprof_processed_profile::ProcessHandle>,
    threads: HashMap<(i32, i32), ThreadHandle>,
    categories: HashMap<FrameKind, CategoryHandle>,
    frames: HashMap<(ThreadHandle, FunctionId), FrameHandle>,
}

impl<'p> Builder<'p> {
    fn new(profile: &'p Profile, origin: u64, interval: u64) -> Self {
        let recording = &profile.recording;
        let start = recording.wall_time(origin).or(recording.modified).unwrap_or(UNIX_EPOCH);
        let interval = SamplingInterval::from_nanos(interval);
        let mut out = fxprof_processed_profile::Profile::new(
            "perf-cli",
            start.max(UNIX_EPOCH).into(),
            interval,
        );
        out.set_symbolicated(true);
        let names = profile.threads.iter().map(|thread| (thread.tid, &*thread.comm)).collect();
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
        let name = |id| printable_text(names.get(&id).unwrap_or(&&*thread.comm));
        *threads.entry((pid, tid)).or_insert_with(|| {
            let process = *(processes.entry(pid))
                .or_insert_with(|| out.add_process(&name(pid), pid as u32, start));
            let handle = out.add_thread(process, tid as u32, start, pid == tid);
            out.set_thread_name(handle, &name(tid));
            handle
        })
    }

    fn frame(&mut self, thread: ThreadHandle, name: &str, kind: FrameKind) -> FrameHandle {
        let category = *(self.categories.entry(kind))
            .or_insert_with(|| self.out.add_category(kind.description(), colour(kind)));
        let frame = Frame::Label(self.out.intern_string(name));
        let info = FrameInfo { frame, category_pair: category.into(), flags: FrameFlags::empty() };
        self.out.intern_frame(thread, info)
    }
}

fn colour(kind: FrameKind) -> CategoryColor {
    match kind {
        FrameKind::User => CategoryColor::Orange,
        FrameKind::Inlined => CategoryColor::Yellow,
        FrameKind::Jit => CategoryColor::Green,
        FrameKind::Kernel => CategoryColor::Blue,
        FrameKind::KernelInlined => CategoryColor::LightBlue,
        FrameKind::Cut => CategoryColor::Red,
        FrameKind::Other | FrameKind::Thread => CategoryColor::Gray,
    }
}

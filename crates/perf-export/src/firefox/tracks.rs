//! Shares a profile's samples out among its threads.

use std::io;

use foldhash::HashMap;
use perf_session::{Entry, Event, Moment, MomentSpool, Profile, printable_text};

use super::wait_of;
use crate::frame_kind::FrameKind;
use crate::times::earliest_start;

/// The number and birth of a thread or process.
type TaskKey = (i32, u64);

pub(super) struct Tracks<'p> {
    pub(super) profile: &'p Profile,
    pub(super) event: &'p Event,
    /// The time from which the others count, and that between a busy thread's samples.
    pub(super) origin: u64,
    pub(super) interval: u64,
    pub(super) processes: Vec<Task>,
    tracks: Vec<Track>,
    /// By entry, the kind of its wait if it is one.
    pub(super) waits: Vec<Option<FrameKind>>,
    /// A list for each track.
    pub(super) moments: MomentSpool,
}

/// A thread or a process.
pub(super) struct Task {
    /// One that was used before gets a suffix, as in `1234.1`.
    pub(super) number: String,
    /// The last that it had.
    pub(super) name: String,
    pub(super) start: u64,
}

pub(super) struct Track {
    /// Its list among the moments.
    pub(super) list: usize,
    pub(super) task: Task,
    pub(super) process: usize,
    pub(super) is_main: bool,
    /// The positions of its entries.
    pub(super) entries: Vec<usize>,
    /// The profile's notes, if it has the heaviest stack. The Profiler hides quiet tracks.
    pub(super) notes: Vec<String>,
}

/// Finds the track of a thread, and adds it when it is first seen.
#[derive(Default)]
struct Directory<'p> {
    last_names: HashMap<TaskKey, &'p [u8]>,
    processes: HashMap<TaskKey, usize>,
    tracks: HashMap<(TaskKey, TaskKey), usize>,
    /// How often each number has been used.
    pid_uses: HashMap<i32, u32>,
    tid_uses: HashMap<i32, u32>,
}

impl<'p> Tracks<'p> {
    pub(super) fn new(profile: &'p Profile, event: &'p Event, interval: u64) -> io::Result<Self> {
        let origin = earliest_start(profile, |entry| wait_of(profile, entry).is_some())?;
        let mut this = Self {
            profile,
            event,
            origin: origin.unwrap_or(0),
            interval,
            processes: Vec::new(),
            tracks: Vec::new(),
            waits: profile.entries.iter().map(|entry| wait_of(profile, entry)).collect(),
            moments: MomentSpool::default(),
        };
        let names =
            profile.threads.iter().map(|thread| ((thread.tid, thread.birth), &*thread.comm));
        let mut directory = Directory { last_names: names.collect(), ..Directory::default() };
        let mut tracks_of_entries = vec![None; profile.entries.len()];
        let mut next_untimed = 0u64;
        profile.visit_moments(|mut moment| {
            if profile.span.is_none() {
                moment.time = Some(next_untimed);
                next_untimed = next_untimed.saturating_add(interval);
            }
            if profile.entries[moment.entry].event == event.index {
                let track = *tracks_of_entries[moment.entry]
                    .get_or_insert_with(|| this.add_entry(moment, &mut directory));
                this.moments.push(track, moment);
            }
            Ok(())
        })?;
        let shown = profile.entries.iter().zip(tracks_of_entries);
        let shown = shown.filter_map(|(entry, track)| Some((entry.weight.period, track?)));
        if let Some((_, heaviest)) = shown.max_by_key(|&(period, _)| period) {
            this.tracks[heaviest].notes = profile.notes();
        }
        Ok(this)
    }

    /// By process as they started, each with its main thread first.
    pub(super) fn in_order(&self) -> Vec<&Track> {
        let mut tracks = Vec::from_iter(&self.tracks);
        tracks.sort_by_key(|Track { task, process, is_main, .. }| {
            let process = &self.processes[*process];
            (process.start, &process.number, !is_main, task.start, &task.name, &task.number)
        });
        tracks
    }

    pub(super) fn has_waits(&self) -> bool {
        self.tracks.iter().flat_map(|track| &track.entries).any(|&it| self.waits[it].is_some())
    }

    pub(super) fn has_notes(&self) -> bool {
        self.tracks.iter().any(|track| !track.notes.is_empty())
    }

    /// Counted from the origin. A sample without one is a sum of short waits, and goes at the end.
    #[inline]
    pub(super) fn time_of(&self, moment: Moment) -> u64 {
        let last = self.profile.span.map(|(_, last)| last);
        moment.time.or(last).unwrap_or(0).saturating_sub(self.origin)
    }

    /// The kind and the start of a single wait.
    #[inline]
    pub(super) fn wait_of(&self, moment: Moment) -> Option<(FrameKind, u64)> {
        let is_timed = moment.time.is_some() && self.profile.span.is_some();
        let kind = self.waits[moment.entry].filter(|_| is_timed)?;
        Some((kind, self.time_of(moment).saturating_sub(moment.period)))
    }

    /// Takes the first sample of an entry, and gives its track.
    fn add_entry(&mut self, first: Moment, directory: &mut Directory<'_>) -> usize {
        let start = self.wait_of(first).map_or(self.time_of(first), |(_, start)| start);
        let track = self.track_of(&self.profile.entries[first.entry], start, directory);
        self.tracks[track].entries.push(first.entry);
        track
    }

    fn track_of(&mut self, entry: &Entry, start: u64, directory: &mut Directory<'_>) -> usize {
        let Directory { last_names, processes, tracks, pid_uses, tid_uses } = directory;
        let thread = &self.profile[entry.thread];
        let (process_key, key) = ((thread.pid, thread.process_birth), (thread.tid, thread.birth));
        let task = |key: TaskKey, uses: &mut HashMap<i32, u32>| {
            let uses = uses.entry(key.0).and_modify(|count| *count += 1).or_default();
            let suffix = if *uses == 0 { String::new() } else { format!(".{uses}") };
            let name = printable_text(last_names.get(&key).unwrap_or(&&*thread.comm));
            Task { number: format!("{}{suffix}", key.0 as u32), name, start }
        };
        *tracks.entry((process_key, key)).or_insert_with(|| {
            let process = *processes.entry(process_key).or_insert_with(|| {
                self.processes.push(task(process_key, pid_uses));
                self.processes.len() - 1
            });
            let list = self.tracks.len();
            self.tracks.push(Track {
                list,
                task: task(key, tid_uses),
                process,
                is_main: thread.pid == thread.tid,
                entries: Vec::new(),
                notes: Vec::new(),
            });
            list
        })
    }
}

//! Cuts a profile into tracks of threads and slices of time.

use std::cmp::Reverse;
use std::io;

use foldhash::HashMap;
use perf_session::{CodeKind, Entry, Moment, Profile, Weight};
use serde_json::{Value, json};

use crate::flamegraph::label::text_of;
use crate::flamegraph::packed::Cell;
use crate::times::earliest_start;

/// A thread's process, number and birth, which stay when it is renamed.
type Task = (i32, i32, u64);

pub(super) struct Timeline<'p> {
    profile: &'p Profile,
    /// By thread.
    tracks_of_threads: Vec<u32>,
    /// Each one's name and number, the busiest first.
    tracks: Vec<Value>,
    /// In nanoseconds, where the first slice starts and how long each is.
    start: u64,
    slice: u64,
    /// There are none if samples have no times.
    slices: u64,
}

impl<'p> Timeline<'p> {
    /// The threads past `most_tracks` share the last track.
    pub(super) fn new(
        profile: &'p Profile,
        most_tracks: usize,
        most_slices: u64,
    ) -> io::Result<Self> {
        let (tracks_of_threads, tracks) = tracks(profile, most_tracks);
        let first = earliest_start(profile, |entry| is_wait(profile, entry))?;
        let (mut start, mut slice, mut slices) = (0, 1, 0);
        if let Some((first, (_, last))) = first.zip(profile.span) {
            slice = round_length(last.saturating_sub(first) / most_slices);
            start = first - first % slice;
            slices = (last - start) / slice + 1;
        }
        Ok(Self { profile, tracks_of_threads, tracks, start, slice, slices })
    }

    /// Every sample, or every entry if the profile has no times, with its entry's position.
    pub(super) fn each_sample(&self, mut visit: impl FnMut(Cell, usize, Weight)) -> io::Result<()> {
        let entries = &self.profile.entries;
        let cell = |entry: usize, time: Option<u64>| Cell {
            track: self.tracks_of_threads[entries[entry].thread.index()],
            slice: time.map_or(0, |time| ((time - self.start) / self.slice) as u32 + 1),
        };
        let mut has_moments = false;
        self.profile.visit_moments(|Moment { time, period, entry, .. }| {
            has_moments = true;
            visit(cell(entry, time), entry, Weight { samples: 1, period });
            Ok(())
        })?;
        if !has_moments {
            for (position, entry) in entries.iter().enumerate() {
                visit(cell(position, None), position, entry.weight);
            }
        }
        Ok(())
    }

    /// As `TimelineData` in `viewer/data.js`. The start is text, as a script's numbers would round it.
    pub(super) fn to_json(&self) -> Value {
        let Self { start, slice, slices, tracks, .. } = self;
        json!({ "start": start.to_string(), "slice": slice, "slices": slices, "tracks": tracks })
    }
}

fn is_wait(profile: &Profile, entry: &Entry) -> bool {
    profile.recording.events[entry.event].wait().is_some()
        || matches!(profile[profile[entry.sampled].function].kind, CodeKind::Waiting(_))
}

/// The least of 1, 2 or 5 times a power of ten that is more than `length`, and a microsecond or more.
fn round_length(length: u64) -> u64 {
    let lengths = (3..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    lengths.into_iter().find(|&round| round > length).unwrap_or(u64::MAX)
}

/// By thread, its track; and the tracks. Running counts for more than waiting.
fn tracks(profile: &Profile, most: usize) -> (Vec<u32>, Vec<Value>) {
    let tasks = Vec::from_iter(profile.threads.iter().map(|it| (it.pid, it.tid, it.birth)));
    let mut samples = HashMap::<Task, [u64; 2]>::default();
    for entry in &profile.entries {
        let counts = samples.entry(tasks[entry.thread.index()]).or_default();
        counts[usize::from(is_wait(profile, entry))] += entry.weight.samples;
    }
    let mut busiest = Vec::from_iter(samples);
    busiest.sort_unstable_by_key(|&(task, samples)| (Reverse(samples), task));

    let own = if busiest.len() > most { most - 1 } else { busiest.len() };
    let positions =
        HashMap::from_iter((0..).zip(&busiest[..own]).map(|(at, (task, _))| (*task, at)));
    let of_threads = tasks.iter().map(|task| positions.get(task).copied().unwrap_or(own as u32));
    let of_threads = Vec::from_iter(of_threads);
    let mut tracks = vec![Value::Null; own];
    // A thread has its last name.
    for (thread, &track) in profile.threads.iter().zip(&of_threads) {
        if let Some(track) = tracks.get_mut(track as usize) {
            let tid = (thread.tid >= 0).then_some(thread.tid);
            *track = json!({ "name": text_of(&thread.comm), "tid": tid });
        }
    }
    if own < busiest.len() {
        tracks
            .push(json!({ "name": format!("{} other threads", busiest.len() - own), "tid": null }));
    }
    (of_threads, tracks)
}

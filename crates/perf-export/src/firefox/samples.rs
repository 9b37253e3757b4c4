//! One track's columns of samples and of markers.

use std::io::{self, Write};

use perf_session::Moment;
use serde::Serialize;
use serde_json::json;

use super::json::Object;
use super::milliseconds;
use super::names::DEFAULT_CATEGORY;
use super::stacks::TrackStacks;
use super::tracks::{Track, Tracks};
use crate::frame_kind::FrameKind;
use crate::weight_field;

/// The format's weights have 32 bits, so a longer period is written as several samples.
const MOST_IN_ROW: u64 = i32::MAX as u64;
/// This holds 38 hours of nanoseconds. Only a damaged period needs more, and is cut short.
pub(super) const MOST_WEIGHT: u64 = MOST_IN_ROW << 16;

/// The phases of markers.
const INSTANT: u8 = 0;
const INTERVAL: u8 = 1;

pub(super) struct TrackSamples<'t> {
    tracks: &'t Tracks<'t>,
    track: &'t Track,
    /// The Profiler needs them in order of time. The rare track that is not is sorted in memory.
    sorted: Option<Vec<Moment>>,
    row_count: u64,
    wait_count: usize,
}

/// A row of the table of samples.
#[derive(Clone, Copy)]
struct Row {
    entry: usize,
    weight: u64,
    /// In nanoseconds, the time since the row before, and how much of that the thread ran.
    elapsed: u64,
    busy: u64,
}

/// A bar for as long as the thread was off the CPU, or one of the profile's notes.
#[derive(Clone, Copy)]
enum Marker<'t> {
    Waiting { kind: FrameKind, start: u64, end: u64 },
    Warning(&'t str),
}

impl<'t> TrackSamples<'t> {
    pub(super) fn new(tracks: &'t Tracks<'t>, track: &'t Track) -> io::Result<Self> {
        let (mut row_count, mut wait_count, mut latest, mut is_sorted) = (0, 0, 0, true);
        tracks.moments.visit(track.list, |moment| {
            row_count += rows_of(moment);
            wait_count += usize::from(tracks.wait_of(moment).is_some());
            let time = tracks.time_of(moment);
            is_sorted &= std::mem::replace(&mut latest, time) <= time;
            Ok(())
        })?;
        let mut sorted = (!is_sorted).then(Vec::new);
        if let Some(sorted) = &mut sorted {
            tracks.moments.visit(track.list, |moment| {
                sorted.push(moment);
                Ok(())
            })?;
            sorted.sort_by_key(|&moment| tracks.time_of(moment));
        }
        Ok(Self { tracks, track, sorted, row_count, wait_count })
    }

    pub(super) fn write_samples(
        &self,
        stacks: &TrackStacks<'_>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        let is_bytes = weight_field::is_bytes(self.tracks.event);
        let mut table = Object::open(out)?;
        table.value("length", &self.row_count)?;
        table.value("weightType", &if is_bytes { "bytes" } else { "samples" })?;
        self.sample_column(&mut table, "stack", |row| stacks.of_entry(row.entry))?;
        self.sample_column(&mut table, "timeDeltas", |row| milliseconds(row.elapsed))?;
        self.sample_column(&mut table, "weight", |row| row.weight)?;
        self.sample_column(&mut table, "threadCPUDelta", |row| row.busy / 1000)?;
        table.close()
    }

    pub(super) fn write_markers(
        &self,
        stacks: &mut TrackStacks<'_>,
        out: &mut impl Write,
    ) -> io::Result<()> {
        use Marker::{Waiting, Warning};
        let mut table = Object::open(out)?;
        table.value("length", &(self.wait_count + self.track.notes.len()))?;
        self.marker_column(&mut table, "name", |marker| match marker {
            Waiting { kind, .. } => stacks.string(kind.description()),
            Warning(_) => stacks.string("Warning"),
        })?;
        self.marker_column(&mut table, "category", |marker| match marker {
            Waiting { kind, .. } => stacks.names.category_of(kind),
            Warning(_) => DEFAULT_CATEGORY,
        })?;
        self.marker_column(&mut table, "data", |marker| match marker {
            Waiting { .. } => json!({ "type": "Waiting" }),
            Warning(text) => json!({ "type": "Warning", "text": stacks.string(text) }),
        })?;
        let timing = |marker| match marker {
            Waiting { start, end, .. } => (INTERVAL, milliseconds(start), milliseconds(end)),
            Warning(_) => (INSTANT, 0.0, 0.0),
        };
        self.marker_column(&mut table, "phase", |marker| timing(marker).0)?;
        self.marker_column(&mut table, "startTime", |marker| timing(marker).1)?;
        self.marker_column(&mut table, "endTime", |marker| timing(marker).2)?;
        table.close()
    }

    fn sample_column<T: Serialize>(
        &self,
        table: &mut Object<'_, impl Write>,
        key: &str,
        cell: impl Fn(Row) -> T,
    ) -> io::Result<()> {
        let (tracks, mut latest) = (self.tracks, None);
        let counts_time = tracks.event.counts_time();
        table.array_from(key, |column| {
            self.visit(|moment| {
                let time = tracks.time_of(moment);
                let earlier = latest.replace(time);
                let mut elapsed = time - earlier.unwrap_or(0);
                // This is the height of the track. A thread that is sampled has run for about an interval.
                let has_run = earlier.is_some() && tracks.wait_of(moment).is_none();
                let most_busy = if counts_time { moment.period } else { tracks.interval };
                let mut busy = if has_run { most_busy.min(elapsed) } else { 0 };
                let mut left = moment.period;
                for _ in 0..rows_of(moment) {
                    let weight = left.min(MOST_IN_ROW);
                    column.push(cell(Row { entry: moment.entry, weight, elapsed, busy }))?;
                    (left, elapsed, busy) = (left - weight, 0, 0);
                }
                Ok(())
            })
        })
    }

    fn marker_column<T: Serialize>(
        &self,
        table: &mut Object<'_, impl Write>,
        key: &str,
        mut cell: impl FnMut(Marker<'t>) -> T,
    ) -> io::Result<()> {
        table.array_from(key, |column| {
            if self.wait_count > 0 {
                self.visit(|moment| {
                    let Some((kind, start)) = self.tracks.wait_of(moment) else { return Ok(()) };
                    let end = self.tracks.time_of(moment);
                    column.push(cell(Marker::Waiting { kind, start, end }))
                })?;
            }
            self.track.notes.iter().try_for_each(|note| column.push(cell(Marker::Warning(note))))
        })
    }

    fn visit(&self, visit: impl FnMut(Moment) -> io::Result<()>) -> io::Result<()> {
        match &self.sorted {
            Some(sorted) => sorted.iter().copied().try_for_each(visit),
            None => self.tracks.moments.visit(self.track.list, visit),
        }
    }
}

#[inline]
fn rows_of(moment: Moment) -> u64 {
    moment.period.clamp(1, MOST_WEIGHT).div_ceil(MOST_IN_ROW)
}

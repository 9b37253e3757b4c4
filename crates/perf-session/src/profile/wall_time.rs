//! Joins time on the CPU and off it into one event.

use std::io;
use std::sync::Arc;

use perfdata_format::{AttrFlags, EventKind, SampleType};

use super::idle::IdleThreads;
use super::{
    CodeKind, Entry, Function, FunctionId, Moment, MomentSpool, Place, PlaceId, Profile, Weight,
};
use crate::{Error, Event, Recording, Wait, WeightError};

/// `PERF_COUNT_SW_TASK_CLOCK`.
const TASK_CLOCK: u64 = 1;

pub(super) struct WallTime {
    /// The position of the event that stands for time on the CPU.
    running: usize,
    /// The nanoseconds of each of its samples, unless its periods are those.
    interval: Option<u64>,
}

impl Recording {
    /// Whether [`wall_time`](super::ProfileOptions::wall_time) can be had of it.
    pub fn has_wall_time(&self) -> bool {
        WallTime::of(self).is_ok()
    }
}

impl WallTime {
    pub(super) fn of(recording: &Recording) -> Result<Self, Error> {
        if recording.is_weighed_by_field() {
            return Err(WeightError::WallTime.into());
        }
        recording.events.iter().find_map(Event::wait).ok_or(Error::NoWaits)?;
        let running = || recording.events.iter().filter(|event| event.wait().is_none());
        // The kernel keeps a busy thread's hardware samples evenly spaced, but not those of faults.
        let is_steady = |event: &&Event| {
            event.attr.flags.contains(AttrFlags::FREQ)
                && ![EventKind::SOFTWARE, EventKind::TRACEPOINT].contains(&event.attr.kind)
        };
        let event =
            running().find(|event| event.counts_time()).or_else(|| running().find(is_steady));
        let event = event.ok_or(Error::NoClock)?;
        let interval = 1_000_000_000 / event.attr.sample_period.max(1);
        Ok(Self { running: event.index, interval: (!event.counts_time()).then_some(interval) })
    }

    /// Samples of the recorded `event` as time, unless they have no part in the wall time.
    pub(super) fn in_time(
        &self,
        recorded: &Recording,
        event: usize,
        weight: Weight,
    ) -> Option<Weight> {
        match self.interval {
            _ if recorded.events[event].wait().is_some() => Some(weight),
            _ if event != self.running => None,
            Some(interval) => {
                Some(Weight { period: weight.samples.saturating_mul(interval), ..weight })
            }
            None => Some(weight),
        }
    }

    /// Of a profile that still has the recorded events.
    pub(super) fn total(&self, profile: &Profile) -> Weight {
        let totals = profile.totals.iter().enumerate();
        totals.filter_map(|(event, &total)| self.in_time(&profile.recording, event, total)).sum()
    }

    pub(super) fn apply(&self, profile: &mut Profile, idle: &IdleThreads) -> io::Result<()> {
        let recorded = Arc::clone(&profile.recording);
        let in_time = |event, weight| self.in_time(&recorded, event, weight);
        let mut total = self.total(profile);
        let waits = [Wait::Blocked, Wait::Runnable].map(|wait| add_place(profile, wait));
        let mut positions = Vec::new();
        for mut entry in std::mem::take(&mut profile.entries) {
            let mut weight = in_time(entry.event, entry.weight);
            if let Some(left_out) = weight.take_if(|_| idle.has(entry.thread)) {
                total.samples -= left_out.samples;
                total.period = total.period.saturating_sub(left_out.period);
            }
            positions.push(weight.map(|_| (profile.entries.len(), entry.event)));
            let Some(weight) = weight else { continue };
            if let Some(wait) = recorded.events[entry.event].wait() {
                end_in_wait(profile, &mut entry, waits[wait as usize]);
            }
            (entry.event, entry.weight) = (0, weight);
            profile.entries.push(entry);
        }
        profile.totals = vec![total];
        let convert = |moment: &mut Moment| {
            let Some((position, event)) = positions[moment.entry] else { return false };
            let weight = in_time(event, Weight { samples: 1, period: moment.period });
            (moment.entry, moment.period) = (position, weight.unwrap_or_default().period);
            true
        };
        profile.timeline.retain_mut(convert);
        if let Some(spool) = &mut profile.spool {
            let mut converted = MomentSpool::default();
            spool.visit(0, |mut moment| {
                if convert(&mut moment) {
                    converted.push(0, moment);
                }
                Ok(())
            })?;
            *spool = Arc::new(converted);
        }
        profile.recording = Arc::new(self.describe(&recorded));
        Ok(())
    }

    fn describe(&self, recorded: &Recording) -> Recording {
        let mut metadata = recorded.metadata.clone();
        let mut attr = recorded.events[self.running].attr.clone();
        (attr.kind, attr.config) = (EventKind::SOFTWARE, TASK_CLOCK);
        attr.sample_type |= SampleType::CALLCHAIN;
        metadata.events = vec![perfdata_format::Event::new("wall-time", attr, Vec::new())];
        (metadata.features.groups, metadata.features.tracing_data) = (None, None);
        recorded.redescribed(metadata)
    }
}

/// Puts `wait` inside the entry's own frames, and outside any of its waker.
fn end_in_wait(profile: &mut Profile, entry: &mut Entry, wait: PlaceId) {
    let waker = profile.functions_of(entry).position(|id| profile[id].kind == CodeKind::Waker);
    let start = profile.stacks.len();
    profile.stacks.extend_from_within(entry.stack.clone());
    profile.stacks.insert(start + waker.map_or(0, |waker| waker + 1), wait);
    (entry.sampled, entry.stack) = (wait, start..profile.stacks.len());
    entry.waker_frames = waker.unwrap_or(0) as u32;
}

fn add_place(profile: &mut Profile, wait: Wait) -> PlaceId {
    let name: &[u8] = match wait {
        Wait::Blocked => b"[blocked]",
        Wait::Runnable => b"[runnable]",
    };
    let function = FunctionId(profile.functions.len() as u32);
    profile.functions.push(Function {
        name: Some(name.into()),
        dso: None,
        kind: CodeKind::Waiting(wait),
        is_inlined: false,
        unnamed_at: None,
        start: None,
    });
    profile.places.push(Place { function, offset: None, link_address: None, line: None });
    PlaceId(profile.places.len() as u32 - 1)
}

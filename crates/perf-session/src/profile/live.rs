//! A profile that is read while it grows, and forgets as it goes.
//!
//! Fading bounds the sums. The catalogue would still grow with every thread and address ever seen,
//! so from time to time it is replaced by one that has only what the sums refer to. Workers move
//! to the new one with their next batch, and a batch that was under way is translated.

use std::sync::{Arc, Mutex};

use perfdata_format::{Record, RecordKind};

use super::catalogue::{Catalogue, Translation};
use super::core_types::MergedEvents;
use super::rows::{Batch, Rows};
use super::worker::RowWriter;
use super::{Profile, ProfileOptions, Weight};
use crate::pipeline::lock;
use crate::{Error, EventSwitch, Recording, Sample, Session, SideRecord, Summary, Worker};

/// A smaller catalogue is not worth the workers' caches, which go with it.
const LEAST_TO_RENEW: usize = 50_000;

/// The sums of a session that is still running. One thread [follows](Self::follow) the session,
/// and any other takes [snapshots](Self::snapshot).
///
/// Call [`fade`](Self::fade) or [`clear`](Self::clear) at intervals, and the sums take memory in
/// proportion to the samples of an interval.
pub struct LiveProfile {
    recording: Arc<Recording>,
    /// By event, the one that it is summed under.
    targets: Vec<usize>,
    options: ProfileOptions,
    sums: Mutex<Sums>,
}

struct Sums {
    catalogue: Arc<Mutex<Catalogue>>,
    /// The catalogue's size at which it is next replaced.
    renewal_size: usize,
    rows: Rows,
    /// By event, the samples that were turned down.
    filtered: Vec<Weight>,
    lost: u64,
    event_switch: Option<EventSwitch>,
}

impl LiveProfile {
    /// An empty profile for `session`. It keeps no [timeline](ProfileOptions::timeline).
    pub fn new(session: &Session, options: &ProfileOptions) -> Self {
        let MergedEvents { targets, recording } = MergedEvents::new(session, options);
        let sums = Sums {
            catalogue: Arc::default(),
            renewal_size: LEAST_TO_RENEW,
            rows: Rows::default(),
            filtered: vec![Weight::default(); recording.events.len()],
            lost: 0,
            event_switch: options.event_switch.clone(),
        };
        Self { recording, targets, options: options.clone(), sums: Mutex::new(sums) }
    }

    /// Adds the samples of the session that it was made for, until that ends. What native filters
    /// print is logged, as standard output may be showing the profile.
    pub fn follow(&self, mut session: Session) -> Result<Summary, Error> {
        session.options_mut().side_records = vec![RecordKind::LOST];
        let new_worker = || LiveWorker { profile: self, writer: self.new_writer() };
        let commit = |output: &mut Output| {
            lock(&self.sums).add(output);
            Ok(())
        };
        Ok(session.run(new_worker, commit)?.0)
    }

    /// The sums as they are now. IDs are those of this snapshot alone.
    pub fn snapshot(&self) -> Profile {
        let sums = lock(&self.sums);
        let mut profile = sums.rows.clone().into_profile(
            Arc::clone(&self.recording),
            &lock(&sums.catalogue),
            &self.options.aspects,
        );
        profile.totals.iter_mut().zip(&sums.filtered).for_each(|(total, &more)| *total += more);
        profile
    }

    /// How many records have been lost since the start.
    pub fn lost(&self) -> u64 {
        lock(&self.sums).lost
    }

    /// Forgets an eighth of the samples, evenly.
    pub fn fade(&self) {
        let sums = &mut *lock(&self.sums);
        // Most stacks have one sample, so to round each alone would forget all of them, or none.
        let mut carry = 0;
        sums.rows.reweigh(|weight| faded(weight, &mut carry));
        sums.filtered.iter_mut().for_each(|weight| *weight = faded(*weight, &mut 0));
        sums.renew_catalogue();
    }

    /// Forgets all samples.
    pub fn clear(&self) {
        let sums = &mut *lock(&self.sums);
        sums.rows = Rows::default();
        sums.filtered.fill(Weight::default());
        sums.renew_catalogue();
    }

    fn new_writer(&self) -> RowWriter<'_> {
        let catalogue = Arc::clone(&lock(&self.sums).catalogue);
        RowWriter::new(&self.options, catalogue, &self.targets)
    }
}

impl std::fmt::Debug for LiveProfile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LiveProfile").field("options", &self.options).finish_non_exhaustive()
    }
}

/// Seven eighths of `weight`, in whole samples. `carry` takes what is left over to the next call.
fn faded(weight: Weight, carry: &mut u64) -> Weight {
    let eighths = weight.samples * 7 + *carry;
    *carry = eighths % 8;
    let samples = eighths / 8;
    let period =
        (u128::from(weight.period) * u128::from(samples)).checked_div(weight.samples.into());
    Weight { samples, period: period.unwrap_or(0) as u64 }
}

impl Sums {
    fn add(&mut self, output: &mut Output) {
        self.lost = self.lost.saturating_add(std::mem::take(&mut output.lost));
        output.batch.pass_through(self.event_switch.as_mut());
        match output.catalogue.take() {
            Some(old) if !Arc::ptr_eq(&old, &self.catalogue) => {
                let mut late = Rows::default();
                late.add(&mut output.batch);
                let (old, mut new) = (lock(&old), lock(&self.catalogue));
                self.rows.absorb(&late, &mut Translation::new(&old, &mut new));
            }
            _ => self.rows.add(&mut output.batch),
        }
    }

    fn renew_catalogue(&mut self) {
        let old = lock(&self.catalogue);
        if old.size() < self.renewal_size {
            return;
        }
        let (mut catalogue, mut rows) = (Catalogue::default(), Rows::default());
        rows.absorb(&self.rows, &mut Translation::new(&old, &mut catalogue));
        drop(old);
        self.renewal_size = LEAST_TO_RENEW.max(2 * catalogue.size());
        (self.catalogue, self.rows) = (Arc::new(Mutex::new(catalogue)), rows);
    }
}

struct LiveWorker<'p> {
    profile: &'p LiveProfile,
    writer: RowWriter<'p>,
}

#[derive(Default)]
struct Output {
    batch: Batch,
    /// Whose numbers the batch has, once it has any.
    catalogue: Option<Arc<Mutex<Catalogue>>>,
    lost: u64,
}

impl Worker for LiveWorker<'_> {
    type Output = Output;

    const PLACES_PRINTED_TEXT: bool = true;

    fn printed_text(&mut self, text: &[u8], _: &mut Output) {
        String::from_utf8_lossy(text).lines().for_each(|line| log::info!("{line}"));
    }

    fn sample(&mut self, sample: &Sample<'_>, output: &mut Output) {
        if output.catalogue.is_none() {
            if !Arc::ptr_eq(&self.writer.catalogue, &lock(&self.profile.sums).catalogue) {
                self.writer = self.profile.new_writer();
            }
            output.catalogue = Some(Arc::clone(&self.writer.catalogue));
        }
        self.writer.sample(sample, &mut output.batch);
    }

    fn filtered_sample(&mut self, sample: &Sample<'_>) {
        if self.writer.hides(sample) {
            return;
        }
        let weight = self.writer.weight_of(sample);
        lock(&self.profile.sums).filtered[self.profile.targets[sample.event.index]] += weight;
    }

    fn side_record(&mut self, side: &SideRecord<'_>, output: &mut Output) {
        if let Record::Lost(lost) = &side.record {
            output.lost = output.lost.saturating_add(lost.lost);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use perfdata_format::{Attr, Event, Metadata, Reader, SampleType, Writer};

    use super::*;

    /// One sample of period 10 for each number, as its thread and its address.
    fn session(numbers: impl Iterator<Item = i32>) -> Session {
        let mut attr = Attr::default();
        attr.sample_type = SampleType::IP | SampleType::TID | SampleType::PERIOD;
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles", attr, vec![]));
        let mut writer = Writer::pipe(Vec::new(), metadata).unwrap();
        for number in numbers {
            let mut sample = perfdata_format::Sample::default();
            (sample.pid, sample.tid) = (Some(number), Some(number));
            (sample.ip, sample.period) = (Some(number as u64), Some(10));
            writer.write_record(&Record::Sample(sample)).unwrap();
        }
        let reader = Reader::from_stream(Cursor::new(writer.finish().unwrap())).unwrap();
        Session::new(reader, crate::Options::default()).unwrap()
    }

    #[test]
    fn rare_stacks_fade_no_faster_than_common_ones() {
        let session = session((1..=800).chain([1000; 800]));
        let live = LiveProfile::new(&session, &ProfileOptions::default());
        live.follow(session).unwrap();
        live.fade();
        let profile = live.snapshot();
        assert_eq!(profile.totals, [Weight { samples: 1400, period: 14_000 }]);
        assert_eq!(profile.entries.len(), 701);
        (0..100).for_each(|_| live.fade());
        assert!(live.snapshot().entries.is_empty());
    }

    #[test]
    fn the_catalogue_is_renewed_under_running_workers_and_no_sample_changes() {
        let session = session((1..=2000).cycle().take(40_000));
        let live = LiveProfile::new(&session, &ProfileOptions::default());
        let renew = || {
            let mut sums = lock(&live.sums);
            sums.renewal_size = 0;
            sums.renew_catalogue();
            lock(&sums.catalogue).size()
        };
        std::thread::scope(|scope| {
            let follower = scope.spawn(|| live.follow(session).unwrap());
            while !follower.is_finished() {
                renew();
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
        });
        renew();
        let profile = live.snapshot();
        assert_eq!(profile.entries.len(), 2000);
        for entry in &profile.entries {
            let address = profile[profile[entry.sampled].function].unnamed_at;
            assert_eq!(address, Some(profile[entry.thread].tid as u64));
            assert_eq!(entry.weight.samples, 20);
        }
        live.clear();
        assert_eq!(renew(), 0);
    }
}

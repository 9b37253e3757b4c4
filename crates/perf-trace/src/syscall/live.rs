//! Traces while the calls are being made.

use std::io::Write;
use std::os::fd::BorrowedFd;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

use event_spec::{Catalogue, Event, EventList};
use perf_events::{Host, Workload};
use perf_record::{Counting, Ending, LiveRecorder, LiveRecords, Options, Plan, Schedule};

use super::tracer::Tracer;
use super::{Error, KernelSums, Summary, Trace};
use crate::sleepers::{Sleeper, now};

/// A call that has gone on for this long gets a line before it returns.
const LONG_WAIT: Duration = Duration::from_secs(1);
const CHORE_INTERVAL: Duration = Duration::from_millis(100);

impl Trace {
    /// Runs a live recording and writes its lines, until the workload ends, the targets end, `stop` is
    /// readable, or there are enough lines. The workload is left for the caller to end.
    ///
    /// `recording` is what it was planned with. The summary is that of `sums`, if they are given.
    pub fn follow(
        &self,
        (recorder, records): (LiveRecorder<'_>, LiveRecords),
        recording: &Options,
        options: perf_session::Options,
        mut sums: Option<KernelSums>,
        stop: Option<BorrowedFd<'_>>,
        out: impl Write + Send,
    ) -> Result<(Summary, Ending), Error> {
        let session = records.into_session(options)?;
        let tracer = Tracer::new(self, session.recording(), Some(now), out)?;
        if recording.schedule == Schedule::default() {
            let sleepers = Sleeper::all_of(&recording.target);
            tracer.lock().add_sleepers(sleepers, now());
        }
        let (running, has_ended) = mpsc::channel::<()>();
        let (tracer, unfinished_sums) = (&tracer, &mut sums);
        let (ending, summary, chores) = thread::scope(|scope| {
            let chores = scope.spawn(move || {
                while has_ended.recv_timeout(CHORE_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    unfinished_sums.iter_mut().try_for_each(KernelSums::make_room)?;
                    let announced = tracer.lock().announce_waiting(now(), LONG_WAIT);
                    announced.map_err(perf_session::Error::Output)?;
                }
                Ok::<_, Error>(())
            });
            let (ending, summary) = recorder.run_with_reader(stop, || tracer.run(session));
            drop(running);
            (ending, summary, chores.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
        });
        let mut summary = summary?;
        chores?;
        // The recorder fails once nobody reads its records.
        let ending = if tracer.lock().has_enough() { Ending::Stopped } else { ending? };
        if let Some(sums) = sums {
            summary = Summary { lost_records: summary.lost_records, ..sums.finish()? };
        }
        Ok((summary, ending))
    }
}

impl KernelSums {
    /// Releases the workload, and goes on until it ends, the targets end, or `stop` is readable.
    /// `options` are those that it was started with. The workload is left for the caller to end.
    pub fn follow(
        mut self,
        options: Options,
        workload: Option<&mut Workload>,
        stop: Option<BorrowedFd<'_>>,
    ) -> Result<(Summary, Ending), Error> {
        // An event that counts nothing still tells when its threads have ended.
        let mut events = EventList::new(Catalogue::of_this_machine());
        events.push(Event::dummy());
        let mut targets =
            Counting::open(Plan::counting(events, options, Host::detect()?)?, workload)?;
        targets.start()?;
        loop {
            match targets.wait(stop, Some(Instant::now() + CHORE_INTERVAL))? {
                Some(ending) => return Ok((self.finish()?, ending)),
                None => self.make_room()?,
            }
        }
    }
}

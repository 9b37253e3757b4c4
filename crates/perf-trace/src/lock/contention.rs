//! The result of an analysis, from a recording or live.

use std::cmp::Reverse;
use std::ops::Range;
use std::os::fd::BorrowedFd;

use perf_record::{Ending, LiveRecorder, LiveRecords, Target};
use perf_session::{Session, Summary, printable_text};

use super::kernel::KernelAnalysis;
use super::tally::{Tally, Unpaired};
use super::user::{LeftOut, Sleepers, UserAnalysis, UserLock};
use super::waiter::Waiter;
use super::{ContentionOptions, Grouping, LockError, LockScope};

/// The waits for locks, as ranked rows.
#[derive(Debug)]
pub struct Contention {
    pub(super) scope: LockScope,
    pub(super) grouping: Grouping,
    pub(super) rows: Vec<Row>,
    /// The kernel's rows whose waits all lack an end, which perf's table has no place for.
    pub(super) unfinished_rows: Vec<Row>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) unpaired: Unpaired,
    /// Which of a stack's frames to show.
    pub(super) depths: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Row {
    pub(super) subject: Subject,
    pub(super) tally: Tally,
}

/// What a row stands for, in text that is safe to print.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    Caller { lock_type: &'static str, caller: String },
    Thread { tid: i32, pid: i32, comm: String },
    KernelLock { lock_type: &'static str, address: u64, name: Option<String> },
    UserLock(UserLock),
}

/// What either analysis ends with.
pub(super) struct Findings {
    pub(super) rows: Vec<Row>,
    pub(super) left_out: Vec<LeftOut>,
    pub(super) unpaired: Unpaired,
}

impl Subject {
    pub(super) fn of_thread(thread: &Waiter) -> Self {
        Self::Thread { tid: thread.tid, pid: thread.pid, comm: printable_text(&thread.comm) }
    }
}

impl ContentionOptions {
    /// Refuses what [`Contention::collect`] would, before anything has been run.
    pub fn check(&self) -> Result<(), LockError> {
        match self.scope {
            LockScope::Kernel => self.chosen_types(&super::kernel::type_names()).map(drop),
            LockScope::User => self.chosen_types(&super::user::type_names()).map(drop),
        }
    }
}

impl Contention {
    /// Pairs the beginnings and ends of the waits in a recording.
    pub fn collect(session: Session, options: &ContentionOptions) -> Result<Self, LockError> {
        Self::analyze(session, options, None)
    }

    /// Runs a live recording of `target` by [`LockScope::plan_live`], until the workload ends, the
    /// targets end, or `stop` is readable. The workload is left for the caller to end.
    pub fn measure(
        (recorder, records): (LiveRecorder<'_>, LiveRecords),
        target: &Target,
        session_options: perf_session::Options,
        options: &ContentionOptions,
        stop: Option<BorrowedFd<'_>>,
    ) -> Result<(Self, Ending), LockError> {
        let session = records.into_session(session_options)?;
        let (ending, contention) =
            recorder.run_with_reader(stop, || Self::analyze(session, options, Some(target)));
        Ok((contention?, ending?))
    }

    /// The types of the waits that were left out because they may or may not be contention.
    pub fn doubtful_types(&self) -> Vec<&'static str> {
        let doubtful = self.left_out.iter().filter(|left_out| !left_out.is_idle);
        doubtful.map(|left_out| left_out.wait_type).collect()
    }

    /// How many records were lost. The figures lack their waits.
    pub fn lost_records(&self) -> u64 {
        self.unpaired.lost
    }

    fn analyze(
        mut session: Session,
        options: &ContentionOptions,
        live_target: Option<&Target>,
    ) -> Result<Self, LockError> {
        let events = options.scope.find_events(session.recording())?;
        let (findings, summary) = match options.scope {
            LockScope::Kernel => {
                let mut analysis = KernelAnalysis::new(events, options)?;
                let summary = session.analyze(&mut analysis)?;
                (analysis.finish(), summary)
            }
            LockScope::User => {
                let sleepers = live_target.map(Sleepers::of);
                let mut analysis = UserAnalysis::new(events, options, sleepers, &mut session)?;
                let summary = session.analyze(&mut analysis)?;
                (analysis.finish(), summary)
            }
        };
        Ok(Self::rank(findings, &summary, options))
    }

    fn rank(findings: Findings, summary: &Summary, options: &ContentionOptions) -> Self {
        let Findings { mut rows, left_out, unpaired } = findings;
        let is_kernel = options.scope == LockScope::Kernel;
        // A program's deadlock must come first, though none of its waits has ended.
        let rank = |row: &Row| {
            let waits = if is_kernel { row.tally.finished } else { row.tally.all() };
            Reverse((waits.figure(options.order), row.tally.all().total))
        };
        rows.sort_by(|a, b| (rank(a), &a.subject).cmp(&(rank(b), &b.subject)));
        let unfinished_rows =
            rows.extract_if(.., |row| is_kernel && row.tally.finished.count == 0).collect();
        rows.truncate(options.max_rows.unwrap_or(usize::MAX));
        Self {
            scope: options.scope,
            grouping: options.grouping,
            rows,
            unfinished_rows,
            left_out,
            unpaired: Unpaired { lost: summary.health.lost, ..unpaired },
            depths: options.stack_skip..options.max_stack.unwrap_or(usize::MAX),
        }
    }
}

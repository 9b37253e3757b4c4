//! Times calls while their probes are being recorded.

use std::os::fd::BorrowedFd;

use perf_record::{Ending, LiveRecorder, LiveRecords};

use super::{Functions, Latencies, LatencyError};

impl Latencies {
    /// Runs a live recording of [`Functions::plan`] and pairs its hits, until the workload ends,
    /// the targets end, or `stop` is readable. The workload is left for the caller to end.
    pub fn measure(
        functions: &Functions,
        (recorder, records): (LiveRecorder<'_>, LiveRecords),
        options: perf_session::Options,
        stop: Option<BorrowedFd<'_>>,
    ) -> Result<(Self, Ending), LatencyError> {
        let session = records.into_session(options)?;
        let (ending, latencies) =
            recorder.run_with_reader(stop, || Self::collect(session, functions));
        Ok((latencies?, ending?))
    }
}

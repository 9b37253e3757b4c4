//! `perf-cli script --debug-mode`: finds the samples that come out earlier than the one before.

use std::io::{self, Write};

use perf_session::{Sample, Session, Summary, Worker};

struct SampleTimes;

impl Worker for SampleTimes {
    type Output = Vec<u64>;

    fn sample(&mut self, sample: &Sample<'_>, times: &mut Vec<u64>) {
        times.extend(sample.fields.time);
    }
}

/// As in perf, the findings go to standard error.
pub(super) fn run(session: Session) -> anyhow::Result<Summary> {
    let (mut previous, mut misordered) = (0, 0u64);
    let check = |times: &mut Vec<u64>| {
        for time in times.drain(..) {
            if time < previous {
                writeln!(io::stderr(), "Samples misordered, previous: {previous} this: {time}")?;
                misordered += 1;
            }
            previous = time;
        }
        Ok(())
    };
    let (summary, _) = session.run(|| SampleTimes, check)?;
    writeln!(io::stderr(), "Misordered timestamps: {misordered}")?;
    Ok(summary)
}

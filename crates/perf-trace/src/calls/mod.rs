//! The calls of a hardware trace, as a timeline that Perfetto opens.

mod open_calls;
mod steps;

use std::io::{self, Write};

use foldhash::HashMap;
use perf_session::{Error, Session, Summary};
use perfdata_format::RecordKind;

use self::open_calls::{Change, OpenCalls};
use self::steps::{Happening, Step, StepFinder};
use crate::perfetto::{TraceWriter, Track};

/// Writes a track for each thread, with a slice for each call. The session must decode every branch.
///
/// In a trace without times, each call and each return takes a nanosecond.
pub fn write_timeline(mut session: Session, out: impl Write + Send) -> Result<Summary, Error> {
    session.options_mut().side_records = vec![RecordKind::AUXTRACE_ERROR, RecordKind::COMM];
    let mut timeline = Timeline { writer: TraceWriter::new(out), threads: HashMap::default() };
    let (summary, _) = session.run(StepFinder::new, |steps| {
        steps.drain(..).for_each(|step| timeline.add(step));
        timeline.writer.write_some()
    })?;
    timeline.finish().map_err(Error::Output)?;
    Ok(summary)
}

struct Timeline<W> {
    writer: TraceWriter<W>,
    threads: HashMap<i32, Thread>,
}

struct Thread {
    track: Track,
    name: Option<String>,
    /// That of its latest step.
    time: u64,
    calls: OpenCalls,
}

impl<W: Write> Timeline<W> {
    fn add(&mut self, Step { pid, tid, time, happening }: Step) {
        let writer = &mut self.writer;
        let thread = self.threads.entry(tid).or_insert_with(|| Thread {
            track: writer.new_track(),
            name: None,
            time: 0,
            calls: OpenCalls::default(),
        });
        match happening {
            Happening::Named(name) => thread.rename(name, (pid, tid), writer),
            Happening::Branch(branch) => {
                // Slices must nest, also where the clocks of two CPUs disagree.
                thread.time = time.map_or(thread.time + 1, |time| time.max(thread.time));
                let (track, time) = (thread.track, thread.time);
                thread.calls.follow(branch, &mut |change| match change {
                    Change::Entered(function) => writer.begin_slice(track, function, time),
                    Change::Left => writer.end_slice(track, time),
                });
            }
            Happening::Exec => thread.end_calls(writer),
            Happening::Error(message) => {
                thread.end_calls(writer);
                if thread.name.is_none() {
                    thread.rename(format!(":{tid}"), (pid, tid), writer);
                }
                writer.instant(thread.track, &message, time.unwrap_or(0).max(thread.time), None);
            }
        }
    }

    fn finish(mut self) -> io::Result<()> {
        let mut threads: Vec<_> = self.threads.into_iter().collect();
        threads.sort_by_key(|&(tid, _)| tid);
        for (_, thread) in &mut threads {
            thread.end_calls(&mut self.writer);
        }
        self.writer.finish()
    }
}

impl Thread {
    fn rename(
        &mut self,
        name: String,
        (pid, tid): (i32, i32),
        writer: &mut TraceWriter<impl Write>,
    ) {
        if self.name.as_ref() != Some(&name) {
            writer.describe_thread(self.track, &name, pid, tid);
            self.name = Some(name);
        }
    }

    /// They end when the thread was last seen, as nothing is known of it after that.
    fn end_calls(&mut self, writer: &mut TraceWriter<impl Write>) {
        self.calls.leave_all(&mut |_| writer.end_slice(self.track, self.time));
    }
}

//! `--switch-output-event`: counts some events beside the recording, and asks for a switch when they
//! have happened.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use event_spec::{Catalogue, EventList};
use perf_events::Host;
use perf_record::{Counting, Options, Plan, Target};
use signal_hook::consts::SIGUSR2;

const LOOK_INTERVAL: Duration = Duration::from_millis(10);

/// It counts until it is dropped.
pub(crate) struct SwitchEvents {
    stop: Option<UnixStream>,
    thread: Option<JoinHandle<()>>,
}

impl SwitchEvents {
    /// `SIGUSR2` must be caught already. `workload` is the process of a command that is being held.
    pub(crate) fn watch(
        lists: &[String],
        recording: &Options,
        workload: Option<u32>,
    ) -> anyhow::Result<Self> {
        let mut options = Options::default();
        (options.cpus, options.inherit) = (recording.cpus.clone(), recording.inherit);
        options.target = match (&recording.target, workload) {
            (Target::Workload, Some(pid)) => Target::Processes(vec![pid]),
            (target, _) => target.clone(),
        };
        let (lists, (stop, stopped)) = (lists.to_vec(), UnixStream::pair()?);
        let (report, opened) = mpsc::channel();
        let thread = thread::Builder::new().spawn(move || match open(&lists, options) {
            Ok(counting) => {
                _ = report.send(Ok(()));
                if let Err(error) = follow(counting, &stopped) {
                    log::warn!("--switch-output-event no longer switches: {error}");
                }
            }
            Err(error) => _ = report.send(Err(error)),
        })?;
        let watcher = Self { stop: Some(stop), thread: Some(thread) };
        opened.recv()?.map(|()| watcher)
    }
}

impl Drop for SwitchEvents {
    /// The thread has any probes to remove.
    fn drop(&mut self) {
        self.stop = None;
        self.thread.take().map(JoinHandle::join);
    }
}

fn open(lists: &[String], options: Options) -> anyhow::Result<Counting<'static>> {
    let mut events = EventList::new(Catalogue::of_this_machine());
    lists.iter().try_for_each(|list| events.add(list))?;
    let mut counting = Counting::open(Plan::counting(events, options, Host::detect()?)?, None)?;
    counting.start()?;
    Ok(counting)
}

fn follow(mut counting: Counting<'_>, stopped: &UnixStream) -> anyhow::Result<()> {
    let mut seen = 0;
    while counting.wait(Some(stopped.as_fd()), Some(Instant::now() + LOOK_INTERVAL))?.is_none() {
        let counts = counting.read()?;
        let readings = counts.iter().flat_map(|count| &count.readings);
        let total: u64 = readings.map(|(_, reading)| reading.value).sum();
        if std::mem::replace(&mut seen, total) < total {
            signal_hook::low_level::raise(SIGUSR2)?;
        }
    }
    Ok(())
}

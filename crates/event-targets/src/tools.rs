//! Runs an eBPF object as a tool of its own, with no recording.

use std::io::{self, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use bpf_loader::{AttachPoint, Attached, Link, LoadOptions, Map, MessageRef, Object, Reader};
use event_spec::Event;
use perf_events::{Counter, Host, Refusal, Scope, Workload};
use perfdata_format::AttrFlags;

use crate::objects::{scope_of, warn_of_unplaced};
use crate::polling::{Readiness, wait_for};
use crate::{Error, Target, procfs};

/// How often running targets are looked for.
const TARGET_CHECK: Duration = Duration::from_millis(100);

/// Takes what a running object puts out.
pub trait ToolOutput {
    /// One message of a ring buffer or a perf event array.
    fn message(&mut self, message: MessageRef<'_>) -> io::Result<()>;
    /// All that an iterator wrote.
    fn iterated(&mut self, program: &str, output: &[u8]) -> io::Result<()>;
    /// Nothing more has arrived.
    fn flush(&mut self) -> io::Result<()>;
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolEnding {
    /// The workload ended.
    WorkloadEnded,
    /// The time was up, the targets ended, the caller asked, or there was nothing to wait for.
    Done,
}

/// An object whose programs are attached.
#[derive(Debug)]
pub struct RunningObject {
    attached: Attached,
    /// The clocks that `perf_event` programs are on.
    clocks: Vec<(Link, Counter)>,
    reader: Reader,
    iterators: Vec<String>,
    has_attachments: bool,
    /// The processes or threads whose end is the run's.
    running_targets: Vec<u32>,
}

impl RunningObject {
    /// Loads and attaches it. `frequency` is that of the clock for its `perf_event` programs.
    pub fn start(
        object: &Object,
        options: &LoadOptions,
        target: &Target,
        workload: Option<&Workload>,
        frequency: u64,
    ) -> Result<Self, Error> {
        let mut options = options.clone();
        options.has_scope = *target != Target::System;
        let loaded = object.load(&options)?;
        warn_of_unplaced(object);
        let reader =
            Reader::new(loaded.maps().iter().filter(|map| map.info().kind.carries_messages()))?;
        let mut running = Self {
            attached: loaded.attach(scope_of(target, workload))?,
            clocks: Vec::new(),
            reader,
            iterators: Vec::new(),
            has_attachments: false,
            running_targets: match target {
                Target::Processes(ids) | Target::Threads(ids) => ids.clone(),
                Target::System | Target::Workload => Vec::new(),
            },
        };
        for program in object.programs().iter().filter(|program| program.autoload) {
            match program.attach_point {
                AttachPoint::Unplaced => continue,
                _ if program.attach_point.is_over_a_map() => {
                    let name = &program.name;
                    log::warn!("the program {name:?} is skipped, as it must be given a map");
                    continue;
                }
                AttachPoint::Iterator(_) => {
                    running.iterators.push(program.name.clone());
                    continue;
                }
                AttachPoint::PerfEvent => {
                    running.add_clocks(&program.name, target, workload, frequency)?
                }
                _ => {}
            }
            running.has_attachments = true;
        }
        if !running.has_attachments && running.iterators.is_empty() {
            return Err(Error::NothingToAttach { object: object.name().to_owned() });
        }
        Ok(running)
    }

    /// Whether it has programs that wait for something to happen, and not only iterators.
    pub fn has_attachments(&self) -> bool {
        self.has_attachments
    }

    /// Runs the iterators, releases the workload, and passes messages on until the end. It gives
    /// the object's maps, which no program changes any more.
    pub fn follow(
        mut self,
        mut workload: Option<&mut Workload>,
        stop: BorrowedFd<'_>,
        duration: Option<Duration>,
        output: &mut impl ToolOutput,
    ) -> Result<(ToolEnding, Vec<Map>), Error> {
        for program in &self.iterators {
            let mut written = Vec::new();
            let mut file = self.attached.loaded().program(program)?.iterate()?;
            file.read_to_end(&mut written)
                .and_then(|_| output.iterated(program, &written))
                .map_err(Error::Output)?;
        }
        workload.as_mut().map_or(Ok(()), |workload| workload.release())?;
        let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
        let ending = loop {
            pass_on(&mut self.reader, output)?;
            if let Some(ending) = self.wait(workload.as_deref(), stop, deadline)? {
                break ending;
            }
        };
        let Self { attached, clocks, mut reader, .. } = self;
        let maps = attached.loaded().maps().to_vec();
        drop((attached, clocks));
        while pass_on(&mut reader, output)? > 0 {}
        Ok((ending, maps))
    }

    fn wait(
        &self,
        workload: Option<&Workload>,
        stop: BorrowedFd<'_>,
        deadline: Option<Instant>,
    ) -> Result<Option<ToolEnding>, Error> {
        let left = deadline
            .map_or(TARGET_CHECK, |deadline| deadline.saturating_duration_since(Instant::now()));
        let has_ended = |&id: &u32| procfs::threads(id).into_iter().all(procfs::has_ended);
        let targets_ended =
            !self.running_targets.is_empty() && self.running_targets.iter().all(has_ended);
        if left.is_zero() || targets_ended || !self.has_attachments && workload.is_none() {
            return Ok(Some(ToolEnding::Done));
        }
        let files = [self.reader.as_fd(), stop].into_iter().chain(workload.map(Workload::as_fd));
        Ok(match wait_for(files, Some(left.min(TARGET_CHECK))).map_err(Error::Control)?[1..] {
            [Readiness::Idle] | [Readiness::Idle, Readiness::Idle] => None,
            [Readiness::Idle, _] => Some(ToolEnding::WorkloadEnded),
            _ => Some(ToolEnding::Done),
        })
    }

    fn add_clocks(
        &mut self,
        program: &str,
        target: &Target,
        workload: Option<&Workload>,
        frequency: u64,
    ) -> Result<(), Error> {
        let clock = Event::bpf_clock(program);
        let mut attr = clock.attr.clone();
        attr.sample_period = (1_000_000_000 / frequency).max(1);
        let thread = |tid| Scope::Thread { tid, cpu: None };
        let scopes: Vec<_> = match target {
            Target::System => {
                let host =
                    Host::detect().map_err(|cause| Error::Control(io::Error::other(cause)))?;
                host.online_cpus.iter().map(Scope::Cpu).collect()
            }
            Target::Processes(pids) => {
                pids.iter().flat_map(|&pid| procfs::threads(pid)).map(thread).collect()
            }
            Target::Threads(threads) => threads.iter().copied().map(thread).collect(),
            Target::Workload => {
                attr.flags |= AttrFlags::DISABLED | AttrFlags::ENABLE_ON_EXEC;
                workload.map(|workload| thread(workload.pid())).into_iter().collect()
            }
        };
        attr.flags.set(AttrFlags::INHERIT, *target != Target::System);
        for scope in scopes {
            match Counter::open(&attr, scope, None) {
                Ok(counter) => {
                    let link = self
                        .attached
                        .loaded()
                        .program(program)?
                        .attach_to_event(counter.as_fd())?;
                    self.clocks.push((link, counter));
                }
                Err(error) if error.refusal() == Refusal::NoSuchThread => {}
                Err(error) => return Err(Error::Control(io::Error::other(error))),
            }
        }
        Ok(())
    }
}

/// Says how many messages there were.
fn pass_on(reader: &mut Reader, output: &mut impl ToolOutput) -> Result<usize, Error> {
    let mut written = Ok(());
    let count = reader.read(Duration::ZERO, |message| {
        if written.is_ok() {
            written = output.message(message);
        }
    })?;
    written.and_then(|()| output.flush()).map_err(Error::Output)?;
    Ok(count)
}

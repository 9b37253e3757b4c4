//! `duration_time`, `user_time` and `system_time`, which are read as if they were counters.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use event_spec::Time;
use perf_events::{KernelFiles, Reading};

use crate::window::Window;
use crate::{Placement, Target, procfs};

/// One time, of one process, thread or CPU.
#[derive(Debug)]
pub(crate) struct TimeCounter {
    time: Time,
    subject: Subject,
    opened: Instant,
    window: Window,
}

#[derive(Clone, Copy, Debug)]
enum Subject {
    /// With the children that it has waited for.
    Process(u32),
    Thread(u32),
    Cpu(u32),
}

impl TimeCounter {
    /// The time that passes is counted once, and not for each CPU or thread.
    pub(crate) fn all(time: Time, placement: &Placement, workload: Option<u32>) -> Vec<Self> {
        let cpus = placement.options.cpus.as_ref().unwrap_or(&placement.host.online_cpus);
        let mut subjects: Vec<_> = match &placement.options.target {
            Target::Workload => workload.into_iter().map(Subject::Process).collect(),
            Target::Processes(pids) => pids.iter().copied().map(Subject::Process).collect(),
            Target::Threads(tids) => tids.iter().copied().map(Subject::Thread).collect(),
            Target::System => cpus.iter().map(Subject::Cpu).collect(),
        };
        if time == Time::Elapsed {
            subjects.truncate(1);
        }
        let (opened, window) = (Instant::now(), Window::default());
        subjects.into_iter().map(|subject| Self { time, subject, opened, window }).collect()
    }

    pub(crate) fn switch(&mut self, enables: bool) {
        let now = self.total().unwrap_or_default();
        let Ok(()) = self.window.switch(enables, || Ok::<_, Infallible>(now));
    }

    /// The time of a process that is gone is not known, and reads as never having been counted.
    pub(crate) fn read(&self) -> (u32, Reading) {
        let (Subject::Process(key) | Subject::Thread(key) | Subject::Cpu(key)) = self.subject;
        (key, self.total().map(|total| self.window.apply(total)).unwrap_or_default())
    }

    fn total(&self) -> Option<Reading> {
        let elapsed = self.opened.elapsed();
        let value = match self.time {
            Time::Elapsed => elapsed,
            Time::User => self.subject.cpu_times()?[0],
            Time::System => self.subject.cpu_times()?[1],
        };
        let mut reading = Reading::default();
        reading.value = value.as_nanos() as u64;
        reading.time_enabled = Some(elapsed.as_nanos() as u64);
        reading.time_running = reading.time_enabled;
        Some(reading)
    }
}

impl Subject {
    /// In user space and in the kernel, to a tick of the clock.
    fn cpu_times(self) -> Option<[Duration; 2]> {
        match self {
            Self::Process(pid) => {
                let [user, system, children_user, children_system] =
                    procfs::cpu_times(&format!("/proc/{pid}/stat"))?;
                Some([user + children_user, system + children_system])
            }
            Self::Thread(tid) => {
                let [user, system, ..] =
                    procfs::cpu_times(&format!("/proc/{tid}/task/{tid}/stat"))?;
                Some([user, system])
            }
            Self::Cpu(cpu) => {
                let (text, name) =
                    (KernelFiles::of_this_machine().read("/proc/stat")?, format!("cpu{cpu} "));
                let line = text.lines().find_map(|line| line.strip_prefix(&name))?;
                let [user, nice, system] = procfs::ticks(line.split(' '))?;
                Some([user + nice, system])
            }
        }
    }
}

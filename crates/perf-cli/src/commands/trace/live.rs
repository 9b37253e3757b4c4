//! `trace` on a workload, on running threads or on the whole system.

use std::os::fd::AsFd;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::ensure;
use event_targets::sampling::wait_for;
use perf_events::{Host, Workload};
use perf_record::{Ending, Options, Plan, Target};
use perf_trace::syscall::{self, KernelSums, Trace};
use perfdata_format::{AttrFlags, SampleType};
use signal_hook::consts::SIGINT;

use super::errors::explain;
use super::flags::{Faults, Flags};
use super::user;
use crate::interrupts::Interrupts;
use crate::recording::{self, Outcome};
use crate::target_flags::choose_target;

/// Ctrl-C has reached the workload too, which gets this long before it is asked to end.
const TIME_TO_SHUT_DOWN: Duration = Duration::from_secs(2);

impl Flags {
    pub(super) fn run_live(
        &self,
        mut trace: Trace,
        reading: perf_session::Options,
    ) -> anyhow::Result<ExitCode> {
        let options = self.recording_options()?;
        if let Some(cpus) = &self.cpu {
            let online = Host::detect()?.online_cpus;
            ensure!(
                cpus.intersection(&online) == *cpus,
                "give -C some of the online CPUs, {online}"
            );
        }
        // Each line that we wrote would be one more call.
        trace.hidden_processes.push(std::process::id());
        let mut plan = (!trace.no_lines).then(|| self.plan(&trace, &options)).transpose()?;
        let out = self.open_output(Vec::new())?;
        let mut command =
            recording::command(&self.workload, self.json && self.uses_standard_output());
        if let Some((plan, command)) = plan.as_mut().zip(command.as_mut()) {
            plan.prepare_workload(command);
        }
        let mut workload = command.map(Workload::hold).transpose()?;
        let interrupts = Interrupts::catch()?;
        let stop = Some(interrupts.as_fd());

        let traced = match self.start_sums(&trace, &options, workload.as_ref())? {
            Some(sums) if trace.no_lines => {
                self.say_how_to_stop();
                sums.follow(options.clone(), workload.as_mut(), stop)
            }
            sums => {
                let plan = plan.map_or_else(|| self.plan(&trace, &options), Ok)?;
                let live = recording::open(plan, workload.as_mut())?.start_live()?;
                self.say_how_to_stop();
                trace.follow(live, &options, reading, sums, stop, &out)
            }
        };
        interrupts.stop_catching();
        let written = traced.map_err(explain).and_then(|(summary, ending)| {
            self.write_summary(&summary, &out)?;
            warn_of_loss(&summary, &trace);
            Ok::<Ending, anyhow::Error>(ending)
        });
        let is_interrupted = interrupts.caught() != 0 && options.target == Target::Workload;
        if let Some(workload) = workload.as_ref().filter(|_| interrupts.caught() == SIGINT) {
            wait_for([workload.as_fd()], Some(TIME_TO_SHUT_DOWN))?;
        }
        let status = recording::end(workload);
        let ending = written?;
        let ending = if is_interrupted { Ending::WorkloadEnded } else { ending };
        Ok(Outcome::new(ending, status?, &interrupts).status_of_view())
    }

    fn recording_options(&self) -> anyhow::Result<Options> {
        let mut options = Options::default();
        let is_system_wide = self.all_cpus
            || self.workload.is_empty()
            || self.cpu.is_some()
            || !self.cgroup.is_empty();
        options.target = match self.uid {
            Some(uid) => Target::Processes(user::processes(uid)?),
            None => choose_target(&self.pid, &self.tid, is_system_wide),
        };
        ensure!(
            self.cgroup.len() < 2 && !self.cgroup.concat().contains(','),
            "a trace is of one cgroup; give -G the one that holds them all"
        );
        ensure!(
            !self.no_inherit || options.target != Target::System,
            "--no-inherit needs a command or -p"
        );
        options.skips_ended_targets = self.uid.is_some();
        options.inherit = self.no_inherit.then_some(false);
        options.buffer_size = self.mmap_pages;
        options.no_bpf_events = true;
        options.schedule = self.delay.unwrap_or(0).to_string().parse()?;
        let implied = self.lines.needs_stacks().then(|| "unwind".parse().expect("it is a method"));
        options.call_graph = self.lines.call_graph.or(implied).unwrap_or_default();
        Ok(options)
    }

    fn plan(&self, trace: &Trace, options: &Options) -> anyhow::Result<Plan> {
        let (mut events, mut options) = (self.events.resolve("")?, options.clone());
        for name in [&self.switch_on, &self.switch_off].into_iter().flatten() {
            let mut all = events.groups().iter().flat_map(|group| &group.events);
            ensure!(all.any(|event| event.name == *name), "to switch on {name}, add -e {name}");
        }
        if let Some(faults) = self.pf {
            events.add(match faults {
                Faults::Maj => "major-faults/period=1/",
                Faults::Min => "minor-faults/period=1/",
                Faults::All => "major-faults/period=1/,minor-faults/period=1/",
            })?;
            options.sample_fields |= SampleType::ADDR | SampleType::CPU;
            options.tracking_flags |= AttrFlags::MMAP_DATA;
        }
        if self.summary.sched {
            events.add("sched:sched_stat_runtime/period=1,call-graph=no/")?;
            // Without its period, the kernel would take a sample for each nanosecond.
            options.sample_fields |= SampleType::PERIOD;
        }
        if trace.no_calls {
            // A call may end on any CPU, but other events need only be opened on the chosen ones.
            options.cpus.clone_from(&self.cpu);
        } else {
            let limit = (!trace.no_lines).then(|| self.lines.string_limit.unwrap_or_default());
            syscall::add_events(&mut events, &mut options, &trace.calls, limit).map_err(explain)?;
        }
        if self.cpu.is_some() {
            options.sample_fields |= SampleType::CPU;
        }
        if !self.cgroup.is_empty() {
            events.repeat_for_cgroups(&self.cgroup);
        }
        Ok(Plan::new(events, options, Host::detect()?)?)
    }

    /// The kernel makes the summary where it can, unless that is to cover only some of the calls, or
    /// more than calls.
    fn start_sums(
        &self,
        trace: &Trace,
        options: &Options,
        workload: Option<&Workload>,
    ) -> anyhow::Result<Option<KernelSums>> {
        let is_switched = self.switch_on.is_some() || self.switch_off.is_some();
        let is_part_of_time = self.delay.is_some() || trace.max_lines.is_some() || is_switched;
        let is_part_of_system = self.cpu.is_some() || !self.cgroup.is_empty();
        let has_more = self.pf.is_some() || self.summary.sched || trace.no_calls;
        if self.summary_options().is_none() || is_part_of_time || is_part_of_system || has_more {
            return Ok(None);
        }
        match KernelSums::start(trace, options, workload) {
            Err(syscall::Error::Ebpf(cause)) if !self.summary.bpf_summary => {
                log::debug!("the summary is made from samples: {cause}");
                Ok(None)
            }
            started => Ok(Some(started.map_err(explain)?)),
        }
    }

    fn say_how_to_stop(&self) {
        if self.workload.is_empty() {
            log::info!("Tracing; press Ctrl-C to stop");
        }
    }
}

fn warn_of_loss(summary: &syscall::Summary, trace: &Trace) {
    if summary.lost_records() > 0 {
        let remedy = if trace.no_lines { "" } else { ", or count them all with -s" };
        log::warn!(
            "{} records were lost, so some calls are missing. Choose fewer with -e, enlarge the \
             buffers with -m{remedy}",
            summary.lost_records()
        );
    }
}

//! The flags that say whose events to record or count.

use clap::Args;
use perf_events::CpuList;
use perf_record::{Options, Target};

#[derive(Debug, Args)]
#[command(next_help_heading = "Target")]
pub(crate) struct TargetFlags {
    /// These running processes
    #[arg(short, long, value_delimiter = ',', value_parser = task_id, conflicts_with = "tid")]
    pid: Vec<u32>,
    /// These running threads
    #[arg(short, long, value_delimiter = ',', value_parser = task_id)]
    tid: Vec<u32>,
    /// The whole system (the default with no command, -p or -t)
    #[arg(short, long)]
    pub(crate) all_cpus: bool,
    /// All that runs on these CPUs, as in 0,2-3
    #[arg(short = 'C', long)]
    cpu: Option<CpuList>,
    /// Do not follow new threads and children
    #[arg(short = 'i', long, overrides_with = "inherit")]
    no_inherit: bool,
    /// Follow new threads and children, also with -t
    #[arg(long)]
    inherit: bool,
}

pub(crate) fn task_id(text: &str) -> Result<u32, &'static str> {
    text.trim().parse().or(Err("give numbers with commas between, as `pgrep -d, NAME` does"))
}

pub(crate) fn user_id(text: &str) -> Result<u32, &'static str> {
    let named = nix::unistd::User::from_name(text.trim()).ok().flatten();
    named.map(|user| user.uid.as_raw()).or(text.trim().parse().ok()).ok_or("there is no such user")
}

/// `-p` comes before `-t`, and either before the whole system.
pub(crate) fn choose_target(pids: &[u32], tids: &[u32], is_system_wide: bool) -> Target {
    if !pids.is_empty() {
        Target::Processes(pids.to_vec())
    } else if !tids.is_empty() {
        Target::Threads(tids.to_vec())
    } else if is_system_wide {
        Target::System
    } else {
        Target::Workload
    }
}

impl TargetFlags {
    pub(crate) fn apply(&self, options: &mut Options, has_workload: bool) {
        let is_system_wide = self.all_cpus || self.cpu.is_some() || !has_workload;
        options.target = choose_target(&self.pid, &self.tid, is_system_wide);
        if self.all_cpus && options.target != Target::System {
            log::warn!("-p and -t override -a");
        }
        options.cpus = self.cpu.clone();
        options.inherit = (self.inherit || self.no_inherit).then_some(self.inherit);
    }
}

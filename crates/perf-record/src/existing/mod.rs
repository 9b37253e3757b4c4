//! Records of what was there before the recording. The kernel reports only changes.

mod cgroups;
mod kernel;
mod mappings;
mod modules;
mod moved_code;
mod tasks;

use std::io;

use perfdata_format::{Comm, Record, RecordBuffer};

pub(crate) use self::kernel::kernel_is_visible;
pub use self::kernel::{KernelRegion, kernel_regions};
use crate::mapped_files::MappedFiles;
use crate::{Plan, Target, procfs};

/// Does the slow part of describing the targets, which should not hold up their first samples.
pub(crate) fn identify_files(target: &Target, files: &MappedFiles) {
    if let Target::Processes(ids) | Target::Threads(ids) = target {
        ids.iter().for_each(|&id| mappings::identify(id, files));
    }
}

pub(crate) fn describe(
    plan: &Plan,
    workload: Option<u32>,
    out: &mut RecordBuffer,
    files: &mut MappedFiles,
) -> io::Result<()> {
    kernel::describe(plan, out)?;
    cgroups::describe(plan, out)?;
    let mut tasks = tasks::Tasks::new(plan, out, files);
    match &plan.options.target {
        Target::Workload => {}
        _ if !plan.options.synthesis.tasks => {}
        Target::Processes(pids) => pids.iter().try_for_each(|&pid| tasks.process(pid))?,
        Target::Threads(tids) => tids.iter().try_for_each(|&tid| tasks.thread(tid))?,
        Target::System => procfs::processes().into_iter().try_for_each(|pid| tasks.process(pid))?,
    }
    if let Some(pid) = workload {
        // perf's name for the workload until its `exec` is through.
        let (pid, comm) = (pid as i32, b"perf-exec");
        out.write_record(&Record::Comm(Comm { pid, tid: pid, comm, is_exec: false }))?;
    }
    Ok(())
}

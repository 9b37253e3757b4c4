//! The control groups that exist, by whose IDs samples name them.

use std::io;
use std::os::unix::ffi::OsStrExt;

use perfdata_format::{AttrFlags, Cgroup, Record, RecordBuffer};

use crate::Plan;

pub(super) fn describe(plan: &Plan, out: &mut RecordBuffer) -> io::Result<()> {
    if !plan.options.tracking_flags.contains(AttrFlags::CGROUP) || !plan.options.synthesis.cgroups {
        return Ok(());
    }
    let groups = perf_events::Cgroup::list().unwrap_or_else(|error| {
        log::warn!("the cgroups that exist already will have no names: {error}");
        Vec::new()
    });
    groups.iter().try_for_each(|(id, name)| {
        out.write_record(&Record::Cgroup(Cgroup { id: *id, path: name.as_os_str().as_bytes() }))
    })
}

//! The threads that are running already.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;

use perfdata_format::{AttrFlags, ByteOrder, Comm, Namespaces, Record, RecordBuffer, Task, Words};

use super::mappings::Mappings;
use crate::mapped_files::MappedFiles;
use crate::{Plan, procfs};

/// In the order of `PERF_RECORD_NAMESPACES`.
const NAMESPACES: [&str; 7] = ["net", "uts", "ipc", "pid", "user", "mnt", "cgroup"];

/// Describes each thread once, after its process.
pub(super) struct Tasks<'a> {
    plan: &'a Plan,
    out: &'a mut RecordBuffer,
    files: &'a mut MappedFiles,
    mappings: Mappings,
    described: HashSet<u32>,
}

impl<'a> Tasks<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        out: &'a mut RecordBuffer,
        files: &'a mut MappedFiles,
    ) -> Self {
        Self { plan, out, files, mappings: Mappings::new(plan), described: HashSet::new() }
    }

    pub(super) fn process(&mut self, pid: u32) -> io::Result<()> {
        procfs::threads(pid).into_iter().try_for_each(|tid| self.thread(tid))
    }

    pub(super) fn thread(&mut self, id: u32) -> io::Result<()> {
        if !self.described.insert(id) {
            return Ok(());
        }
        let status = procfs::text(&format!("/proc/{id}/status"));
        let number = |name| procfs::field(&status, name)?.parse::<i32>().ok();
        let name = fs::read(format!("/proc/{id}/comm"));
        let (Some(pid), Some(parent), Ok(name)) = (number("Tgid"), number("PPid"), name) else {
            return Ok(());
        };
        let tid = id as i32;
        self.thread(pid as u32)?;

        let ppid = if tid == pid { parent } else { pid };
        let task = Task { pid, ppid, tid, ptid: ppid, time: 0, is_preexisting: true };
        self.out.write_record(&Record::Fork(task))?;
        let comm = name.strip_suffix(b"\n").unwrap_or(&name);
        self.out.write_record(&Record::Comm(Comm { pid, tid, comm, is_exec: false }))?;
        if self.plan.options.tracking_flags.contains(AttrFlags::NAMESPACES) {
            self.namespaces(pid, tid)?;
        }
        if !self.plan.options.synthesis.mappings {
            return Ok(());
        }
        self.mappings.describe(pid, tid, self.out, self.files)
    }

    fn namespaces(&mut self, pid: i32, tid: i32) -> io::Result<()> {
        let link = |name| {
            let found = fs::metadata(format!("/proc/{tid}/ns/{name}"));
            found.map_or([0, 0], |metadata| [metadata.dev(), metadata.ino()]).map(u64::to_ne_bytes)
        };
        let links = NAMESPACES.map(link);
        let links = Words::new(links.as_flattened(), ByteOrder::NATIVE);
        self.out.write_record(&Record::Namespaces(Namespaces { pid, tid, links }))
    }
}

//! Picks out the records that make, name and map threads.

use std::sync::Arc;

use perf_session::{Sample, SideRecord, Worker};
use perfdata_format::{BuildIdEntry, CpuMode, FileIdentity, Mmap, Record, RecordKind, Task};

/// The bits of `mmap`'s `prot` and `flags`, which are the same on all architectures that we read.
const PROT_READ: u32 = 1;
const PROT_WRITE: u32 = 2;
const PROT_EXEC: u32 = 4;
const MAP_SHARED: u32 = 1;

pub(super) enum Change {
    Fork(Task),
    Name { pid: i32, tid: i32, comm: Arc<[u8]> },
    Map { pid: i32, tid: i32, mapping: Mapping },
}

#[derive(Clone)]
pub(super) struct Mapping {
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) offset: u64,
    /// As in `/proc/PID/maps`.
    pub(super) permissions: Arc<str>,
    /// The file's inode or build ID, if either was recorded.
    pub(super) identity: Arc<str>,
    pub(super) path: Arc<[u8]>,
}

pub(super) struct ChangeReader<'r> {
    /// The header's, for the files that their records do not identify.
    pub(super) build_ids: &'r [BuildIdEntry],
}

impl ChangeReader<'_> {
    pub(super) fn record_kinds(with_mappings: bool) -> Vec<RecordKind> {
        let mut kinds = vec![RecordKind::FORK, RecordKind::COMM];
        if with_mappings {
            kinds.extend([RecordKind::MMAP, RecordKind::MMAP2]);
        }
        kinds
    }
}

impl Worker for ChangeReader<'_> {
    type Output = Vec<Change>;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, _: &Sample<'_>, _: &mut Vec<Change>) {}

    fn side_record(&mut self, side: &SideRecord<'_>, changes: &mut Vec<Change>) {
        changes.push(match &side.record {
            Record::Fork(task) => Change::Fork(*task),
            Record::Comm(name) => {
                Change::Name { pid: name.pid, tid: name.tid, comm: name.comm.into() }
            }
            Record::Mmap(mmap)
                if ![CpuMode::KERNEL, CpuMode::GUEST_KERNEL].contains(&mmap.cpu_mode) =>
            {
                Change::Map {
                    pid: mmap.pid,
                    tid: mmap.tid,
                    mapping: Mapping::of(mmap, self.build_ids),
                }
            }
            _ => return,
        });
    }
}

impl Mapping {
    fn of(mmap: &Mmap<'_>, build_ids: &[BuildIdEntry]) -> Self {
        // The first version of the record says only whether it is of code.
        let prot = if mmap.identity.is_none() && !mmap.is_data { PROT_EXEC } else { mmap.prot };
        let letter = |bit, letter| if prot & bit == 0 { '-' } else { letter };
        let sharing = if mmap.flags & MAP_SHARED == 0 { 'p' } else { 's' };
        let permissions =
            [letter(PROT_READ, 'r'), letter(PROT_WRITE, 'w'), letter(PROT_EXEC, 'x'), sharing];
        let identity = match mmap.identity {
            Some(FileIdentity::Inode { inode, .. }) if inode != 0 => inode.to_string(),
            Some(FileIdentity::BuildId(id)) if !id.is_empty() => hexadecimal(id),
            _ => {
                let listed = build_ids.iter().find(|entry| entry.filename == mmap.filename);
                listed.map(|entry| hexadecimal(&entry.build_id)).unwrap_or_default()
            }
        };
        // Code that is in no file is listed by the file that names its functions.
        let path = if mmap.filename == b"//anon" && prot & PROT_EXEC != 0 {
            format!("/tmp/perf-{}.map", mmap.pid).as_bytes().into()
        } else {
            mmap.filename.into()
        };
        Self {
            start: mmap.addr,
            end: mmap.addr.saturating_add(mmap.len),
            // Old kernels give the address of the vDSO as its offset.
            offset: if mmap.filename == b"[vdso]" { 0 } else { mmap.pgoff },
            permissions: String::from_iter(permissions).into(),
            identity: identity.into(),
            path,
        }
    }
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

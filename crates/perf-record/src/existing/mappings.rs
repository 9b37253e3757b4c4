//! What running processes have mapped.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io;
use std::sync::Arc;

use perfdata_format::{AttrFlags, CpuMode, FileIdentity, Mmap, Record, RecordBuffer};

use super::moved_code::with_moved_code;
use crate::Plan;
use crate::mapped_files::{MappedFile, MappedFiles};
use crate::procfs::{address_range, hexadecimal};

const PROT_READ: u32 = 1;
pub(super) const PROT_WRITE: u32 = 2;
const PROT_EXEC: u32 = 4;
const MAP_SHARED: u32 = 1;
const MAP_PRIVATE: u32 = 2;

pub(super) struct Mappings {
    with_data: bool,
    /// By device and inode, as most processes map the same libraries.
    files: HashMap<(u32, u32, u64), Option<Arc<MappedFile>>>,
    described: HashSet<i32>,
}

impl Mappings {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            with_data: plan.events().any(|event| event.attr.flags.contains(AttrFlags::MMAP_DATA)),
            files: HashMap::new(),
            described: HashSet::new(),
        }
    }

    /// Describes a process once, through the first of its threads that shows any mappings: a
    /// main thread that has ended before the others shows none.
    pub(super) fn describe(
        &mut self,
        pid: i32,
        tid: i32,
        out: &mut RecordBuffer,
        files: &mut MappedFiles,
    ) -> io::Result<()> {
        if self.described.contains(&pid) {
            return Ok(());
        }
        let maps = fs::read(format!("/proc/{tid}/maps")).unwrap_or_default();
        for mut mmap in parse_all(&maps, tid) {
            self.described.insert(pid);
            if mmap.is_data && !self.with_data {
                continue;
            }
            (mmap.pid, mmap.tid) = (pid, tid);
            let hold = || files.hold(&mmap, None);
            let file = match mmap.identity {
                Some(FileIdentity::Inode { major, minor, inode: inode @ 1.., .. }) => {
                    self.files.entry((major, minor, inode)).or_insert_with(hold).clone()
                }
                _ => hold(),
            };
            files.follow(&mmap, file.as_ref());
            let mut mmap = mmap;
            match &file {
                Some(file) if file.has_own_id => {
                    mmap.identity = Some(FileIdentity::BuildId(file.id().as_bytes()));
                }
                file => mmap.added_id = file.as_ref().map(|file| file.id().as_bytes()),
            }
            out.write_record(&Record::Mmap(mmap))?;
        }
        Ok(())
    }
}

/// Waits until the programs of a thread have their IDs, which may take hashing.
pub(super) fn identify(tid: u32, files: &MappedFiles) {
    let maps = fs::read(format!("/proc/{tid}/maps")).unwrap_or_default();
    for mmap in parse_all(&maps, tid as i32).into_iter().filter(|mmap| !mmap.is_data) {
        files.hold(&mmap, None).inspect(|file| _ = file.id());
    }
}

fn parse_all(maps: &[u8], tid: i32) -> Vec<Mmap<'_>> {
    let mut mmaps: Vec<_> = maps.split(|&byte| byte == b'\n').filter_map(parse).collect();
    mmaps.iter_mut().for_each(|mmap| mmap.tid = tid);
    with_moved_code(&mmaps)
}

/// Reads `START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH`, whose path may hold any byte.
fn parse(line: &[u8]) -> Option<Mmap<'_>> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut word = || str::from_utf8(fields.next()?).ok();
    let (start, end) = address_range(word()?)?;
    let (permissions, offset) = (word()?, hexadecimal(word()?)?);
    let (major, minor) = word()?.split_once(':')?;
    let (major, minor) = (hexadecimal(major)? as u32, hexadecimal(minor)? as u32);
    let inode = word()?.parse().ok()?;

    let mut mmap = Mmap::default();
    mmap.cpu_mode = CpuMode::USER;
    (mmap.addr, mmap.len, mmap.pgoff) = (start, end.checked_sub(start)?, offset);
    mmap.identity = Some(FileIdentity::Inode { major, minor, inode, generation: 0 });
    let bits = [('r', PROT_READ), ('w', PROT_WRITE), ('x', PROT_EXEC)];
    mmap.prot =
        bits.iter().filter(|(letter, _)| permissions.contains(*letter)).map(|(_, bit)| bit).sum();
    mmap.flags = if permissions.contains('s') { MAP_SHARED } else { MAP_PRIVATE };
    mmap.is_data = mmap.prot & PROT_EXEC == 0;
    mmap.filename = match fields.next().unwrap_or_default().trim_ascii_start() {
        b"" => b"//anon",
        path => path,
    };
    Some(mmap)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_spaces_and_odd_bytes() {
        let mmap = parse(b"1000-3000 r-xp 0002a000 fe:01 77       /a b/\xff (deleted)").unwrap();
        assert_eq!((mmap.addr, mmap.len, mmap.pgoff, mmap.prot), (0x1000, 0x2000, 0x2a000, 5));
        assert_eq!((mmap.filename, mmap.is_data), (&b"/a b/\xff (deleted)"[..], false));
        let identity = FileIdentity::Inode { major: 0xfe, minor: 1, inode: 77, generation: 0 };
        assert_eq!(mmap.identity, Some(identity));
    }

    #[test]
    fn memory_without_a_name_gets_the_kernels() {
        let mmap = parse(b"1000-2000 rw-s 00000000 00:00 0 ").unwrap();
        assert_eq!((mmap.filename, mmap.is_data, mmap.flags), (&b"//anon"[..], true, MAP_SHARED));
    }
}

//! What running processes have mapped.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use code_image::BuildId;
use perfdata_format::{AttrFlags, CpuMode, FileIdentity, Mmap, Record, Writer};

use crate::Plan;
use crate::foreign_files::ForeignFiles;
use crate::output::Output;
use crate::procfs::{address_range, hexadecimal};

const PROT_READ: u32 = 1;
const PROT_WRITE: u32 = 2;
const PROT_EXEC: u32 = 4;
const MAP_SHARED: u32 = 1;
const MAP_PRIVATE: u32 = 2;

pub(super) struct Mappings {
    with_data: bool,
    with_build_ids: bool,
    /// By device and inode, as most processes map the same libraries.
    build_ids: HashMap<(u32, u32, u64), BuildId>,
    described: HashSet<i32>,
}

impl Mappings {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            with_data: plan.events().any(|event| event.attr.flags.contains(AttrFlags::MMAP_DATA)),
            with_build_ids: !plan.options.no_build_ids,
            build_ids: HashMap::new(),
            described: HashSet::new(),
        }
    }

    /// Describes a process once, through the first of its threads that shows any mappings: a
    /// main thread that has ended before the others shows none.
    pub(super) fn describe(
        &mut self,
        pid: i32,
        tid: i32,
        writer: &mut Writer<Output>,
        files: &mut ForeignFiles,
    ) -> io::Result<()> {
        if self.described.contains(&pid) {
            return Ok(());
        }
        let maps = fs::read(format!("/proc/{tid}/maps")).unwrap_or_default();
        for mut mmap in maps.split(|&byte| byte == b'\n').filter_map(parse) {
            self.described.insert(pid);
            if mmap.is_data && !self.with_data {
                continue;
            }
            (mmap.pid, mmap.tid) = (pid, tid);
            let build_id = self.build_id(&mmap);
            if let Some(id) = &build_id {
                files.note(tid, mmap.addr, mmap.len, mmap.filename, *id);
                mmap.identity = Some(FileIdentity::BuildId(id.as_bytes()));
            } else if !mmap.is_data {
                files.note_other_code(pid, mmap.filename);
            }
            writer.write_record(&Record::Mmap(mmap))?;
        }
        Ok(())
    }

    fn build_id(&mut self, mmap: &Mmap<'_>) -> Option<BuildId> {
        let Some(FileIdentity::Inode { major, minor, inode: inode @ 1.., .. }) = mmap.identity
        else {
            return None;
        };
        if !self.with_build_ids {
            return None;
        }
        if let Some(&known) = self.build_ids.get(&(major, minor, inode)) {
            return Some(known);
        }
        // The first reaches even a deleted file, but only for root. The second is by name, in the
        // process's mount namespace, and may by now be another file.
        let (tid, start, end) = (mmap.tid, mmap.addr, mmap.addr + mmap.len);
        let mapped = PathBuf::from(format!("/proc/{tid}/map_files/{start:x}-{end:x}"));
        let named = [format!("/proc/{tid}/root").as_bytes(), mmap.filename].concat();
        let named = PathBuf::from(OsStr::from_bytes(&named));
        let is_same_file = || fs::metadata(&named).is_ok_and(|found| found.ino() == inode);
        let path = if mapped.exists() { mapped } else { is_same_file().then(|| named.clone())? };
        let id = BuildId::of_file(&path).ok()??;
        self.build_ids.insert((major, minor, inode), id);
        Some(id)
    }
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
    mmap.prot = bits.iter().filter(|it| permissions.contains(it.0)).map(|it| it.1).sum();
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

//! Gathers a jitdump's records into functions, and the places that they have had.

use std::mem;

use code_image::{JitDump, JitLine, JitRecord};
use foldhash::HashMap;

#[derive(Default)]
pub(super) struct Function<'a> {
    /// The dump's own number for it.
    pub(super) number: u64,
    pub(super) name: &'a [u8],
    pub(super) size: u64,
    /// Empty if the dump is cut in it.
    pub(super) code: &'a [u8],
    pub(super) lines: Vec<JitLine<'a>>,
    pub(super) unwind: Option<UnwindTables<'a>>,
}

pub(super) struct UnwindTables<'a> {
    pub(super) eh_frame: &'a [u8],
    pub(super) eh_frame_hdr: &'a [u8],
    /// How many bytes after the code the runtime has set aside for them.
    pub(super) reserved: u64,
}

/// A function arrives at an address.
pub(super) struct Placement {
    /// Its position in [`DumpContents::functions`].
    pub(super) function: usize,
    pub(super) start: u64,
    pub(super) time: u64,
}

#[derive(Default)]
pub(super) struct DumpContents<'a> {
    pub(super) functions: Vec<Function<'a>>,
    pub(super) placements: Vec<Placement>,
    /// The offset of the first damaged record. A cut is no damage: the writer may still be running.
    pub(super) damaged_at: Option<usize>,
    /// The positions of the functions, by the dump's own numbers.
    positions: HashMap<u64, usize>,
    /// What has been said of the code that is loaded next.
    next: Function<'a>,
}

impl<'a> DumpContents<'a> {
    pub(super) fn read(dump: JitDump, bytes: &'a [u8]) -> Self {
        let mut contents = Self::default();
        let mut offset = dump.first_record;
        while let Some(rest) = bytes.get(offset..)
            && let Some(size) = dump.record_size(rest)
        {
            let Ok(size) = size else {
                // Writers that map their file leave zeros after the last record.
                if rest.iter().any(|&byte| byte != 0) {
                    contents.damaged_at.get_or_insert(offset);
                }
                break;
            };
            let is_sound = contents.add(dump, rest.get(..size).unwrap_or(rest)).is_some();
            if !is_sound && size <= rest.len() {
                contents.damaged_at.get_or_insert(offset);
            }
            offset = offset.saturating_add(size);
        }
        contents
    }

    fn add(&mut self, dump: JitDump, bytes: &'a [u8]) -> Option<()> {
        let (time, record) = dump.record(bytes)?;
        match record {
            JitRecord::Load { number, start, size, name, code } => {
                let function = self.functions.len();
                let described = mem::take(&mut self.next);
                // A cut record may claim any size, which would be that of a file.
                let size = if code.is_empty() { size.min(bytes.len() as u64) } else { size };
                self.functions.push(Function { number, name, size, code, ..described });
                self.positions.insert(number, function);
                self.placements.push(Placement { function, start, time });
            }
            JitRecord::Move { number, to, .. } => {
                let function = *self.positions.get(&number)?;
                self.placements.push(Placement { function, start: to, time });
            }
            JitRecord::Lines(mut lines) => {
                lines.sort_by_key(|line| line.offset);
                self.next.lines = lines;
            }
            JitRecord::UnwindTable(eh_frame) if !eh_frame.is_empty() => {
                let (eh_frame_hdr, reserved) = dump.unwind_index(bytes)?;
                self.next.unwind = Some(UnwindTables { eh_frame, eh_frame_hdr, reserved });
            }
            JitRecord::UnwindTable(_) | JitRecord::Other => {}
        }
        Some(())
    }
}

impl Function<'_> {
    /// libunwind reads the tables through the mapping, so that covers them where there is room.
    pub(super) fn mapped_size(&self) -> u64 {
        match &self.unwind {
            Some(tables) if tables.reserved > 0 => {
                let needed = (tables.eh_frame.len() + tables.eh_frame_hdr.len()) as u64;
                self.size.next_multiple_of(8) + needed.min(tables.reserved)
            }
            _ => self.size,
        }
    }
}

//! The `jit-PID.dump` files in which JIT compilers describe their code: a header, then timed records.

use std::ffi::CStr;

use gimli::{Endianity, RunTimeEndian};

const MAGIC: u32 = 0x4a69_5444;
const HEADER_SIZE: usize = 40;
const RECORD_HEADER_SIZE: usize = 16;
const FLAG_ARCH_TIMESTAMP: u64 = 1;
const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;
const CODE_DEBUG_INFO: u32 = 2;
const CODE_UNWINDING_INFO: u32 = 4;
/// V8 writes this in the header's padding.
const MARK_OF_V8: u32 = 0xdead_beef;
/// V8 adds the size of an ELF header to the address of each line, as perf once needed.
const EXCESS_OF_V8: u64 = 64;

/// What a jitdump's header says.
#[derive(Clone, Copy, Debug)]
pub struct JitDump {
    order: RunTimeEndian,
    is_of_v8: bool,
    machine: u16,
    /// The offset of the first record.
    pub first_record: usize,
    /// Whether its times are the CPU's, and not those of `CLOCK_MONOTONIC`.
    pub has_cpu_timestamps: bool,
}

/// What a record tells.
#[derive(Clone, Debug)]
pub enum JitRecord<'a> {
    /// New code.
    Load {
        /// The dump's own number for it.
        number: u64,
        /// Its first address.
        start: u64,
        /// Its size in bytes.
        size: u64,
        /// Its name.
        name: &'a [u8],
        /// Its instructions, unless the file is cut in them.
        code: &'a [u8],
    },
    /// Code has a new place.
    Move {
        /// As it was loaded.
        number: u64,
        /// Its old first address.
        from: u64,
        /// Its new one.
        to: u64,
        /// Its size in bytes.
        size: u64,
    },
    /// The source lines of the code that is loaded next.
    Lines(Vec<JitLine<'a>>),
    /// The `.eh_frame` of the code that is loaded next.
    UnwindTable(&'a [u8]),
    /// Anything else.
    Other,
}

/// The source of the instructions from an offset in their function on.
#[derive(Clone, Copy, Debug)]
pub struct JitLine<'a> {
    /// That offset.
    pub offset: u64,
    /// Their file.
    pub file: &'a [u8],
    /// Their line.
    pub line: u32,
}

/// The header, or a record.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    order: RunTimeEndian,
}

impl<'a> Fields<'a> {
    fn u32(self, at: usize) -> Option<u32> {
        Some(self.order.read_u32(self.bytes.get(at..)?.get(..4)?))
    }

    fn u64(self, at: usize) -> Option<u64> {
        Some(self.order.read_u64(self.bytes.get(at..)?.get(..8)?))
    }

    fn text(self, at: usize) -> Option<&'a [u8]> {
        Some(CStr::from_bytes_until_nul(self.bytes.get(at..)?).ok()?.to_bytes())
    }
}

impl JitDump {
    /// Reads the start of a file.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let orders = [RunTimeEndian::Little, RunTimeEndian::Big].into_iter();
        let mut views = orders.map(|order| Fields { bytes, order });
        let header = views.find(|header| header.u32(0) == Some(MAGIC))?;
        Some(Self {
            order: header.order,
            is_of_v8: header.u32(16)? == MARK_OF_V8,
            machine: header.u32(12)? as u16,
            first_record: Some(header.u32(8)? as usize).filter(|&size| size >= HEADER_SIZE)?,
            has_cpu_timestamps: header.u64(32)? & FLAG_ARCH_TIMESTAMP != 0,
        })
    }

    /// Its byte order.
    pub fn is_big_endian(&self) -> bool {
        self.order.is_big_endian()
    }

    /// The `e_machine` of its code.
    #[doc(hidden)]
    pub fn machine(&self) -> u16 {
        self.machine
    }

    /// The `.eh_frame_hdr` in the record of a [`JitRecord::UnwindTable`], and how many bytes after
    /// the code the runtime has set aside for the two.
    #[doc(hidden)]
    pub fn unwind_index<'a>(&self, record: &'a [u8]) -> Option<(&'a [u8], u64)> {
        let fields = Fields { bytes: record, order: self.order };
        let end = usize::try_from(fields.u64(16)?).ok()?;
        let start = end.checked_sub(fields.u64(24)?.try_into().ok()?)?;
        Some((record.get(40..)?.get(start..end)?, fields.u64(32)?))
    }

    /// The size of the record that `bytes` start with, if they have that much of it. The error is a
    /// size that no record can have.
    pub fn record_size(&self, bytes: &[u8]) -> Option<Result<usize, usize>> {
        let size = Fields { bytes, order: self.order }.u32(4)? as usize;
        Some(if size < RECORD_HEADER_SIZE { Err(size) } else { Ok(size) })
    }

    /// The time and the contents of a record, unless it is damaged, or cut before what matters.
    pub fn record<'a>(&self, bytes: &'a [u8]) -> Option<(u64, JitRecord<'a>)> {
        let fields = Fields { bytes, order: self.order };
        // Loads and moves begin with a process, a thread and a virtual address, which add nothing.
        let record = match fields.u32(0)? {
            CODE_LOAD => {
                let (start, size, number) = (fields.u64(32)?, fields.u64(40)?, fields.u64(48)?);
                let name = fields.text(56)?;
                // The code follows the name, so a larger size is false and would hide other names.
                if size > fields.u32(4)?.into() {
                    return None;
                }
                let code = bytes[56 + name.len() + 1..].get(..size as usize).unwrap_or_default();
                JitRecord::Load { number, start, size, name, code }
            }
            CODE_MOVE => JitRecord::Move {
                from: fields.u64(32)?,
                to: fields.u64(40)?,
                size: fields.u64(48)?,
                number: fields.u64(56)?,
            },
            CODE_DEBUG_INFO => JitRecord::Lines(self.lines(fields).unwrap_or_default()),
            CODE_UNWINDING_INFO => {
                // An `.eh_frame_hdr` follows the table.
                let size = fields.u64(16)?.checked_sub(fields.u64(24)?)?;
                JitRecord::UnwindTable(bytes.get(40..)?.get(..size.try_into().ok()?)?)
            }
            _ => JitRecord::Other,
        };
        Some((fields.u64(8)?, record))
    }

    fn lines<'a>(&self, fields: Fields<'a>) -> Option<Vec<JitLine<'a>>> {
        const SAME_FILE: &[u8] = b"\xff";
        let start = fields.u64(16)?.wrapping_add(if self.is_of_v8 { EXCESS_OF_V8 } else { 0 });
        let (mut lines, mut at) = (Vec::<JitLine<'a>>::new(), 32);
        for _ in 0..fields.u64(24)? {
            let name = fields.text(at + 16)?;
            let file = if name == SAME_FILE { lines.last()?.file } else { name };
            let offset = fields.u64(at)?.saturating_sub(start);
            lines.push(JitLine { offset, file, line: fields.u32(at + 8)? });
            at += 16 + name.len() + 1;
        }
        // Node.js 20 can write a file's name from freed memory, whose zeros put the entries out of step.
        let padding = (fields.u32(4)? as usize).checked_sub(at)?;
        (padding < 8).then_some(lines)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_that_do_not_fill_their_record_are_left_out() {
        let dump = JitDump {
            order: RunTimeEndian::Little,
            is_of_v8: false,
            machine: 0,
            first_record: HEADER_SIZE,
            has_cpu_timestamps: false,
        };
        let count = |name: &[u8; 16]| {
            let mut record = [CODE_DEBUG_INFO, 64].map(u32::to_le_bytes).concat();
            // The time, the code, the number of entries, and the entry's address and line.
            record.extend([0, 0x1000, 1, 0x1000, 3].map(u64::to_le_bytes).concat());
            record.extend(name);
            match dump.record(&record) {
                Some((_, JitRecord::Lines(lines))) => lines.len(),
                _ => panic!("it is a record of lines"),
            }
        };
        assert_eq!([count(b"/srv/app/ab.js\0\0"), count(b"\xaa\0\0\0\0\0\0\0p/ab.js\0")], [1, 0]);
    }
}

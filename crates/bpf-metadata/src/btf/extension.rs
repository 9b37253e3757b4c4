//! `.BTF.ext`: what an object's BTF says about its instructions.

use object::Endian;

use super::Btf;
use crate::Error;

const DAMAGED: Error = Error::Btf { problem: "a table in .BTF.ext does not match its length" };

/// The tables of `.BTF.ext`.
#[derive(Debug, Default)]
pub struct Extension<'a> {
    /// The type ID of the function that starts at an instruction.
    pub functions: Vec<Note<'a, 1>>,
    /// The offsets of a file's name and of a line's text, then the line and column.
    pub lines: Vec<Note<'a, 3>>,
    /// CO-RE relocations: a type ID, the offset of an access string, and a kind.
    pub relocations: Vec<Note<'a, 3>>,
}

/// A record about one instruction.
#[derive(Clone, Copy, Debug)]
pub struct Note<'a, const N: usize> {
    /// The name of the instruction's section.
    pub section: &'a str,
    /// Where it is there, in bytes.
    pub offset: u32,
    /// The rest of the record.
    pub words: [u32; N],
}

impl<'a> Extension<'a> {
    /// Reads the section that goes with `btf`.
    pub fn parse(bytes: &[u8], btf: &Btf<'a>) -> Result<Self, Error> {
        let reader = Reader { bytes, btf };
        Ok(Self {
            functions: reader.table(8).ok_or(DAMAGED)?,
            lines: reader.table(16).ok_or(DAMAGED)?,
            relocations: reader.table(24).ok_or(DAMAGED)?,
        })
    }
}

struct Reader<'r, 'a> {
    bytes: &'r [u8],
    btf: &'r Btf<'a>,
}

impl<'a> Reader<'_, 'a> {
    /// The table whose place and length the header has at `field`. It starts with the size of a
    /// record, and then has a name, a count and that many records for each section.
    fn table<const N: usize>(&self, field: usize) -> Option<Vec<Note<'a, N>>> {
        let header_size = self.word(self.bytes, 4)? as usize;
        if field >= header_size {
            return Some(Vec::new());
        }
        let (start, size) = (self.word(self.bytes, field)?, self.word(self.bytes, field + 4)?);
        let mut table =
            self.bytes.get(header_size..)?.get(start as usize..)?.get(..size as usize)?;
        if table.is_empty() {
            return Some(Vec::new());
        }
        let record_size = self.word(table.split_off(..4)?, 0)? as usize;
        let mut notes = Vec::new();
        while !table.is_empty() {
            let heading = table.split_off(..8)?;
            let section = self.btf.text(self.word(heading, 0)?)?;
            for _ in 0..self.word(heading, 4)? {
                let record = table.split_off(..record_size)?;
                let mut words = [0; N];
                for (index, word) in words.iter_mut().enumerate() {
                    *word = self.word(record, 4 + 4 * index)?;
                }
                notes.push(Note { section, offset: self.word(record, 0)?, words });
            }
        }
        Some(notes)
    }

    fn word(&self, bytes: &[u8], offset: usize) -> Option<u32> {
        Some(self.btf.endian.read_u32(*bytes.get(offset..)?.first_chunk()?))
    }
}

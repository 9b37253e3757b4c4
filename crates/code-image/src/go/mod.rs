//! The table in which a Go program describes its functions to its own runtime, `pclntab`. It is there
//! however the program was stripped. These are the layouts of Go 1.18 and later, on 64-bit machines.

mod function;
mod locate;
mod values;

use std::fmt;

use gimli::{Endianity, RunTimeEndian};

pub use self::function::{GoFrame, GoFunction};
use crate::file::Bytes;
use crate::text::string_at;
use crate::{Image, LinkAddr};

const MAGIC_OF_1_18: u32 = 0xffff_fff0;
/// This version gave each function the line at which it starts.
const MAGIC_OF_1_20: u32 = 0xffff_fff1;

/// The functions of a Go program, with their lines, inlined calls and frame sizes.
pub struct GoTable {
    /// From the header on. The positions below count from there.
    bytes: Bytes,
    order: RunTimeEndian,
    has_start_lines: bool,
    /// Instructions are a multiple of this many bytes.
    quantum: u64,
    count: usize,
    names: usize,
    units: usize,
    files: usize,
    values: usize,
    functions: usize,
    /// The address that the functions' own count from.
    text: u64,
    /// Where the trees of inlined calls are.
    function_data: Option<Bytes>,
}

impl Image {
    /// The table of its Go code, if it has any.
    #[doc(hidden)]
    pub fn go_table(&self) -> Option<&GoTable> {
        self.go_table.get_or_init(|| locate::find(self)).as_ref()
    }
}

impl GoTable {
    /// Reads the header, and leaves `text` and `function_data` to the caller.
    fn parse(bytes: Bytes, order: RunTimeEndian) -> Option<Self> {
        let header = bytes.get(..72)?;
        let has_start_lines = match order.read_u32(header) {
            MAGIC_OF_1_18 => false,
            MAGIC_OF_1_20 => true,
            _ => return None,
        };
        let [0, 0, quantum @ (1 | 2 | 4), 8] = header[4..8] else { return None };
        let word = |index: usize| {
            let word = usize::try_from(order.read_u64(&header[8 * index..])).ok();
            word.filter(|&word| word < bytes.len())
        };
        let (count, functions) = (word(1)?, word(8)?);
        // Each function has two offsets, and one more ends the last.
        bytes.get(functions..)?.get(8 * count + 3)?;
        Some(Self {
            order,
            has_start_lines,
            quantum: quantum.into(),
            count,
            names: word(4)?,
            units: word(5)?,
            files: word(6)?,
            values: word(7)?,
            functions,
            text: 0,
            function_data: None,
            bytes,
        })
    }

    /// The function that holds `address`.
    pub fn function_at(&self, address: LinkAddr) -> Option<GoFunction<'_>> {
        let offset = u32::try_from(address.0.checked_sub(self.text)?).ok()?;
        let (entries, _) = self.bytes[self.functions..][..8 * self.count].as_chunks::<8>();
        let after = entries.partition_point(|entry| self.order.read_u32(entry) <= offset);
        self.function(after.checked_sub(1)?).filter(|function| address < function.limit)
    }

    /// In order of address.
    pub fn functions(&self) -> impl Iterator<Item = GoFunction<'_>> {
        (0..self.count).filter_map(|index| self.function(index))
    }

    fn function(&self, index: usize) -> Option<GoFunction<'_>> {
        let entry = self.functions + 8 * index;
        let address = |at| Some(LinkAddr(self.text.checked_add(self.u32_at(at)?.into())?));
        let record = self.functions.checked_add(self.u32_at(entry + 4)? as usize)?;
        GoFunction::new(self, record, address(entry)?..address(entry + 8)?)
    }

    fn u32_at(&self, position: usize) -> Option<u32> {
        Some(self.order.read_u32(self.bytes.get(position..)?.get(..4)?))
    }

    fn name(&self, offset: u32) -> &[u8] {
        string_at(&self.bytes[self.names..], offset)
    }
}

impl fmt::Debug for GoTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GoTable").field("functions", &self.count).finish_non_exhaustive()
    }
}

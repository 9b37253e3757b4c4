//! Which source line each instruction of a compilation unit came from.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use gimli::{EndianSlice, RunTimeEndian};

use crate::{Error, Image, LinkAddr};

/// What a compilation unit says of its line table.
#[derive(Clone, Copy, Debug)]
pub struct LineProgram<'a> {
    /// Its `DW_AT_stmt_list`.
    pub offset: usize,
    /// Its `DW_AT_comp_dir`.
    pub directory: &'a [u8],
    /// Its `DW_AT_name`.
    pub name: &'a [u8],
}

/// The line table of one compilation unit.
#[derive(Clone, Debug, Default)]
pub struct LineTable {
    files: Vec<PathBuf>,
    rows: Vec<LineRow>,
}

/// The instructions from one address up to the next row's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LineRow {
    /// The first instruction.
    pub address: LinkAddr,
    /// How many bytes it covers: none if the next row has the same address.
    pub size: u32,
    /// An index into [`LineTable::files`].
    pub file: u32,
    /// Counted from 1; 0 for code that belongs to no line.
    pub line: u32,
    /// Counted from 1; 0 if unknown.
    pub column: u32,
    /// Whether the compiler recommends it for a breakpoint on that line.
    pub is_statement: bool,
    /// Whether the function's frame is complete here.
    pub ends_prologue: bool,
}

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

impl LineTable {
    /// Reads one unit's table from `image`, leaving out the code that the linker dropped.
    pub fn read(image: &Image, program: LineProgram<'_>) -> Result<Self, Error> {
        let (mut table, rows) = Self::start(image, program)?;
        table.add_rows(image, rows).map_err(damaged)?;
        table.rows.sort_by_key(|row| row.address);
        Ok(table)
    }

    /// Reads only the table's [`files`](Self::files), which is much quicker.
    pub fn read_files(image: &Image, program: LineProgram<'_>) -> Result<Vec<PathBuf>, Error> {
        Ok(Self::start(image, program)?.0.files)
    }

    /// The source files, numbered as rows and `DW_AT_decl_file` number them.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// The rows, by address.
    pub fn rows(&self) -> &[LineRow] {
        &self.rows
    }

    /// The row that covers `address`.
    pub fn row_at(&self, address: LinkAddr) -> Option<&LineRow> {
        let row = self.rows[..self.rows.partition_point(|row| row.address <= address)].last()?;
        (address.0 - row.address.0 < row.size.into()).then_some(row)
    }

    fn start<'a>(
        image: &'a Image,
        program: LineProgram<'a>,
    ) -> Result<(Self, gimli::IncompleteLineProgram<Reader<'a>>), Error> {
        let lines = image.debug_section(".debug_line")?;
        let endian = if lines.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let reader = |bytes| EndianSlice::new(bytes, endian);
        let dwarf = gimli::Dwarf {
            debug_str: reader(image.debug_section(".debug_str")?.bytes).into(),
            debug_line_str: reader(image.debug_section(".debug_line_str")?.bytes).into(),
            ..gimli::Dwarf::default()
        };
        let rows = gimli::DebugLine::from(reader(lines.bytes))
            .program(
                gimli::DebugLineOffset(program.offset),
                if image.is_64_bit() { 8 } else { 4 },
                Some(reader(program.directory)),
                Some(reader(program.name)),
            )
            .map_err(damaged)?;

        let header = rows.header();
        let path = |bytes| Path::new(OsStr::from_bytes(bytes));
        let text =
            |value| path(dwarf.attr_line_string(value).map_or(&[][..], |string| string.slice()));
        let files = (0..).map_while(|index| header.file(index)).map(|file| {
            let mut whole = path(program.directory).to_owned();
            // Directory 0 is the unit's own, which may be relative.
            whole.extend(file.directory(header).filter(|_| file.directory_index() != 0).map(text));
            whole.join(text(file.path_name())).components().collect()
        });
        Ok((Self { files: files.collect(), rows: Vec::new() }, rows))
    }

    fn add_rows(
        &mut self,
        image: &Image,
        program: gimli::IncompleteLineProgram<Reader<'_>>,
    ) -> gimli::Result<()> {
        let code = image.code_ranges();
        let narrow = |number: u64| u32::try_from(number).unwrap_or(u32::MAX);
        let mut rows = program.rows();
        let mut sequence: Vec<LineRow> = Vec::new();
        while let Some((_, row)) = rows.next_row()? {
            if let Some(last) = sequence.last_mut() {
                last.size = narrow(row.address().saturating_sub(last.address.0));
            }
            if row.end_sequence() {
                let start = sequence.first().map(|row| row.address);
                if start.is_some_and(|start| code.iter().any(|range| range.contains(&start))) {
                    // A row at the very end would claim the next function's first instruction.
                    self.rows.extend(
                        sequence.iter().filter(|earlier| earlier.address.0 < row.address()),
                    );
                }
                sequence.clear();
                continue;
            }
            sequence.push(LineRow {
                address: LinkAddr(row.address()),
                size: 0,
                file: narrow(row.file_index()),
                line: row.line().map_or(0, |line| narrow(line.get())),
                column: match row.column() {
                    gimli::ColumnType::LeftEdge => 0,
                    gimli::ColumnType::Column(column) => narrow(column.get()),
                },
                is_statement: row.is_stmt(),
                ends_prologue: row.prologue_end(),
            });
        }
        Ok(())
    }
}

fn damaged(error: gimli::Error) -> Error {
    Error::Damaged(format!("line table: {error}"))
}

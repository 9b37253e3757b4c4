//! Reads the tracing-data blob. Its layout is the start of `trace-cmd.dat(5)`, version 6.

use std::sync::Arc;

use foldhash::HashMap;

use crate::abi::{Abi, IntType};
use crate::printk::PrintkStrings;
use crate::{Error, Field, Format, Printer};

pub(crate) const MAGIC: &[u8] = b"\x17\x08\x44tracing";
pub(crate) const HEADER_PAGE: &[u8] = b"header_page\0";
pub(crate) const HEADER_EVENT: &[u8] = b"header_event\0";
/// The system whose formats have a section of their own.
pub(crate) const FTRACE: &str = "ftrace";

/// The tracepoint descriptions of one recording.
#[derive(Debug)]
pub struct TracingData {
    formats: HashMap<u64, Format>,
    strings: Arc<PrintkStrings>,
}

impl TracingData {
    /// Parses the body of the `HEADER_TRACING_DATA` feature, or what follows that record in a pipe.
    ///
    /// A format that cannot be parsed is logged and left out, and the others are kept.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::BadMagic);
        }
        let mut reader = Reader { bytes, offset: MAGIC.len(), abi: Abi::NATIVE };
        reader.header()?;

        let mut formats = HashMap::default();
        reader.system(FTRACE, &mut formats)?;
        for _ in 0..reader.integer(4, "the count of systems")? {
            let system = String::from_utf8_lossy(reader.string("a system's name")?);
            reader.system(&system, &mut formats)?;
        }

        // The recording's own records name functions and commands better than the copy of kallsyms
        // does, or the command lines that version 0.6 adds at the end.
        let strings = reader
            .section(4, "kallsyms")
            .and_then(|_| reader.section(4, "the printk formats"))
            .inspect_err(|error| log::warn!("{error}; constant strings will show as addresses"))
            .map(PrintkStrings::parse)
            .unwrap_or_default();
        Ok(Self { formats, strings: Arc::new(strings) })
    }

    /// The format of the tracepoint whose event attribute has `id` as its `config`.
    pub fn format(&self, id: u64) -> Option<&Format> {
        self.formats.get(&id)
    }

    /// Compiles that tracepoint's `print fmt`. Keep the result for all of its samples.
    pub fn printer(&self, id: u64) -> Option<Printer> {
        Some(Printer::new(self.format(id)?, Arc::clone(&self.strings)))
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
    abi: Abi,
}

impl<'a> Reader<'a> {
    /// Reads from the version to the first formats, and learns the kernel's ABI.
    fn header(&mut self) -> Result<(), Error> {
        self.string("the version")?;
        self.abi.big_endian = self.one_of(&[&[0], &[1]], "the byte order")? == [1];
        self.abi.long_size = self.one_of(&[&[4], &[8]], "the size of a long")?[0];
        self.integer(4, "the page size")?;
        self.one_of(&[HEADER_PAGE], "the label of header_page")?;
        // The size above is the recorder's, which may be a 32-bit program on a 64-bit kernel.
        if let Some(size) = kernel_long_size(self.section(8, "header_page")?) {
            self.abi.long_size = size;
        }
        self.one_of(&[HEADER_EVENT], "the label of header_event")?;
        self.section(8, "header_event")?;
        Ok(())
    }

    fn system(&mut self, system: &str, formats: &mut HashMap<u64, Format>) -> Result<(), Error> {
        for _ in 0..self.integer(4, "a count of formats")? {
            match Format::parse_for(self.abi, system, self.section(8, "a format")?) {
                Ok(format) => drop(formats.insert(format.id(), format)),
                Err(error) => log::warn!("passing over a tracepoint of {system:?}: {error}"),
            }
        }
        Ok(())
    }

    fn take(&mut self, length: u64, part: &'static str) -> Result<&'a [u8], Error> {
        let taken = usize::try_from(length)
            .ok()
            .and_then(|length| self.bytes[self.offset..].get(..length))
            .ok_or(Error::CutShort { part, offset: self.offset })?;
        self.offset += taken.len();
        Ok(taken)
    }

    /// Reads one of several values of the same length.
    fn one_of(&mut self, allowed: &[&[u8]], part: &'static str) -> Result<&'a [u8], Error> {
        let offset = self.offset;
        let found = self.take(allowed[0].len() as u64, part)?;
        if allowed.contains(&found) { Ok(found) } else { Err(Error::Damaged { part, offset }) }
    }

    fn integer(&mut self, size: u8, part: &'static str) -> Result<u64, Error> {
        let value = self.abi.read(self.bytes, self.offset, IntType::unsigned(size));
        let value = value.ok_or(Error::CutShort { part, offset: self.offset })?;
        self.offset += usize::from(size);
        Ok(value)
    }

    fn section(&mut self, length_size: u8, part: &'static str) -> Result<&'a [u8], Error> {
        let length = self.integer(length_size, part)?;
        self.take(length, part)
    }

    fn string(&mut self, part: &'static str) -> Result<&'a [u8], Error> {
        let length = memchr::memchr(0, &self.bytes[self.offset..])
            .ok_or(Error::CutShort { part, offset: self.offset })?;
        Ok(&self.take(length as u64 + 1, part)?[..length])
    }
}

/// The size of the page header's `commit` field, which is a `long` of the kernel's.
fn kernel_long_size(header_page: &[u8]) -> Option<u8> {
    let commit = String::from_utf8_lossy(header_page)
        .lines()
        .filter_map(|line| Field::parse(line.split_once(':')?.1, Abi::NATIVE))
        .find(|field| field.name() == "commit")?;
    matches!(commit.size(), 4 | 8).then_some(commit.size() as u8)
}

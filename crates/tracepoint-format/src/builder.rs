//! Writes the tracing-data blob.

use std::collections::{BTreeMap, BTreeSet};

use crate::abi::Abi;
use crate::tracing_data::{FTRACE, HEADER_EVENT, HEADER_PAGE, MAGIC};

/// Assembles the tracing data for a recording from the contents of tracefs files.
///
/// perf needs [`header_page`](Self::header_page) to learn the size of the kernel's `long`.
#[derive(Debug, Clone)]
pub struct TracingDataBuilder {
    page_size: u32,
    header_page: Vec<u8>,
    header_event: Vec<u8>,
    ftrace: BTreeSet<Vec<u8>>,
    systems: BTreeMap<String, BTreeSet<Vec<u8>>>,
    printk_formats: Vec<u8>,
}

impl TracingDataBuilder {
    /// Starts empty tracing data for a machine whose pages are `page_size` bytes.
    pub fn new(page_size: u32) -> Self {
        Self {
            page_size,
            header_page: Vec::new(),
            header_event: Vec::new(),
            ftrace: BTreeSet::new(),
            systems: BTreeMap::new(),
            printk_formats: Vec::new(),
        }
    }

    /// Sets the contents of `events/header_page`.
    pub fn header_page(&mut self, text: &[u8]) -> &mut Self {
        self.header_page = text.to_vec();
        self
    }

    /// Sets the contents of `events/header_event`.
    pub fn header_event(&mut self, text: &[u8]) -> &mut Self {
        self.header_event = text.to_vec();
        self
    }

    /// Adds the contents of `events/SYSTEM/NAME/format`. A format added twice is written once.
    pub fn add_format(&mut self, system: &str, text: &[u8]) -> &mut Self {
        let formats = match system {
            FTRACE => &mut self.ftrace,
            _ => self.systems.entry(system.to_owned()).or_default(),
        };
        formats.insert(text.to_vec());
        self
    }

    /// Sets the contents of `printk_formats`.
    pub fn printk_formats(&mut self, text: &[u8]) -> &mut Self {
        self.printk_formats = text.to_vec();
        self
    }

    /// The blob, as version 0.6 in this machine's byte order. It is not padded.
    pub fn build(&self) -> Vec<u8> {
        let mut out = [MAGIC, b"0.6\0"].concat();
        out.extend([u8::from(Abi::NATIVE.big_endian), Abi::NATIVE.long_size]);
        out.extend(self.page_size.to_ne_bytes());
        out.extend(HEADER_PAGE);
        write_section(&self.header_page, &mut out);
        out.extend(HEADER_EVENT);
        write_section(&self.header_event, &mut out);

        write_formats(&self.ftrace, &mut out);
        write_count(self.systems.len(), &mut out);
        for (system, formats) in &self.systems {
            out.extend(system.bytes().chain([0]));
            write_formats(formats, &mut out);
        }

        // Readers take neither kallsyms nor command lines from here, so both are empty.
        write_count(0, &mut out);
        write_count(self.printk_formats.len(), &mut out);
        out.extend(&self.printk_formats);
        write_section(&[], &mut out);
        out
    }
}

fn write_formats(formats: &BTreeSet<Vec<u8>>, out: &mut Vec<u8>) {
    write_count(formats.len(), out);
    for format in formats {
        write_section(format, out);
    }
}

fn write_count(count: usize, out: &mut Vec<u8>) {
    out.extend((count as u32).to_ne_bytes());
}

fn write_section(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u64).to_ne_bytes());
    out.extend(bytes);
}

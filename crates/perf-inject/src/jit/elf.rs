//! Writes one generated function as a 64-bit ELF file, in which every address is also an offset.

use code_image::JitDump;
use sha2::{Digest, Sha256};

use super::bytes::Encoder;
use super::functions::Function;
use super::line_table;

/// Where the code starts: after the file's header and one segment's, as in perf's files.
pub(super) const TEXT_OFFSET: u64 = 0x80;
pub(super) type BuildIdBytes = [u8; 20];

const FILE_HEADER_SIZE: u16 = 64;
const SEGMENT_HEADER_SIZE: u16 = 56;
const SECTION_HEADER_SIZE: u16 = 64;
const SYMBOL_SIZE: usize = 24;
const ET_DYN: u16 = 3;
const PT_LOAD: u32 = 1;
const PF_READ_EXECUTE: u32 = 5;
const SHT_PROGBITS: u32 = 1;
const SHT_SYMTAB: u32 = 2;
const SHT_STRTAB: u32 = 3;
const SHT_NOTE: u32 = 7;
const SHF_ALLOC: u64 = 2;
const SHF_EXECINSTR: u64 = 4;
const GLOBAL_FUNCTION: u8 = 0x12;
const NT_GNU_BUILD_ID: u32 = 3;
const TEXT_SECTION: u16 = 1;

/// The file's contents, and its build ID.
pub(super) fn file_of(function: &Function<'_>, dump: JitDump) -> (Vec<u8>, BuildIdBytes) {
    let mut file = ElfFile::new(dump);
    let mut code = function.code.to_vec();
    code.resize(function.size as usize, 0);
    file.add(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, &code);
    // The runtime worked out the tables' relative addresses for just these places.
    if let Some(tables) = &function.unwind {
        file.body.align(8);
        file.add(".eh_frame", SHT_PROGBITS, SHF_ALLOC, tables.eh_frame);
        file.add(".eh_frame_hdr", SHT_PROGBITS, SHF_ALLOC, tables.eh_frame_hdr);
    }
    let loaded_size = file.body.bytes.len() as u64 - TEXT_OFFSET;
    file.add_symbol(function);
    for (name, contents) in line_table::sections(function, TEXT_OFFSET, dump.is_big_endian()) {
        file.add(name, SHT_PROGBITS, 0, &contents);
    }
    let build_id = file.add_build_id();
    (file.finish(loaded_size), build_id)
}

struct ElfFile {
    dump: JitDump,
    /// It starts with room for the headers.
    body: Encoder,
    section_headers: Encoder,
    section_names: Encoder,
}

impl ElfFile {
    fn new(dump: JitDump) -> Self {
        let zeros = |count: usize| {
            let mut encoder = Encoder::new(dump.is_big_endian());
            encoder.bytes.resize(count, 0);
            encoder
        };
        Self {
            dump,
            body: zeros(TEXT_OFFSET as usize),
            section_headers: zeros(SECTION_HEADER_SIZE.into()),
            section_names: zeros(1),
        }
    }

    fn section_count(&self) -> u16 {
        self.section_headers.bytes.len() as u16 / SECTION_HEADER_SIZE
    }

    fn add(&mut self, name: &str, kind: u32, flags: u64, contents: &[u8]) {
        let (is_symbols, next_section) = (kind == SHT_SYMTAB, self.section_count() + 1);
        let alignment = match kind {
            SHT_SYMTAB => 8,
            SHT_NOTE => 4,
            _ => 1,
        };
        self.body.align(alignment);
        let offset = self.body.bytes.len() as u64;
        let header = &mut self.section_headers;
        header.u32(self.section_names.bytes.len() as u32);
        header.u32(kind);
        header.u64(flags);
        header.u64(if flags & SHF_ALLOC == 0 { 0 } else { offset });
        header.u64(offset);
        header.u64(contents.len() as u64);
        // The symbols' names are in the next section, and only the first symbol is local.
        header.u32(if is_symbols { next_section.into() } else { 0 });
        header.u32(is_symbols.into());
        header.u64(alignment as u64);
        header.u64(if is_symbols { SYMBOL_SIZE as u64 } else { 0 });
        self.section_names.text(name.as_bytes());
        self.body.raw(contents);
    }

    fn add_symbol(&mut self, function: &Function<'_>) {
        let mut symbols = Encoder::new(self.dump.is_big_endian());
        symbols.raw(&[0; SYMBOL_SIZE]);
        symbols.u32(1); // The offset of its name.
        symbols.raw(&[GLOBAL_FUNCTION, 0]);
        symbols.u16(TEXT_SECTION);
        symbols.u64(TEXT_OFFSET);
        symbols.u64(function.size);
        self.add(".symtab", SHT_SYMTAB, 0, &symbols.bytes);
        self.add(".strtab", SHT_STRTAB, 0, &[b"\0", function.name, b"\0"].concat());
    }

    /// The ID covers the name too, as many functions have the same code.
    fn add_build_id(&mut self) -> BuildIdBytes {
        let digest = Sha256::digest(&self.body.bytes);
        let build_id: BuildIdBytes = std::array::from_fn(|index| digest[index]);
        let mut note = Encoder::new(self.dump.is_big_endian());
        note.u32(4);
        note.u32(build_id.len() as u32);
        note.u32(NT_GNU_BUILD_ID);
        note.text(b"GNU");
        note.raw(&build_id);
        self.add(".note.gnu.build-id", SHT_NOTE, 0, &note.bytes);
        build_id
    }

    fn finish(mut self, loaded_size: u64) -> Vec<u8> {
        let names = [&self.section_names.bytes, b".shstrtab\0".as_slice()].concat();
        self.add(".shstrtab", SHT_STRTAB, 0, &names);
        self.body.align(8);

        let mut header = Encoder::new(self.dump.is_big_endian());
        let byte_order = if self.dump.is_big_endian() { 2 } else { 1 };
        header.raw(&[0x7f, b'E', b'L', b'F', 2, byte_order, 1]);
        header.align(16);
        header.u16(ET_DYN);
        header.u16(self.dump.machine());
        header.u32(1); // e_version
        header.u64(TEXT_OFFSET); // e_entry
        header.u64(FILE_HEADER_SIZE.into()); // e_phoff
        header.u64(self.body.bytes.len() as u64); // e_shoff
        header.u32(0); // e_flags
        header.u16(FILE_HEADER_SIZE);
        header.u16(SEGMENT_HEADER_SIZE);
        header.u16(1); // e_phnum
        header.u16(SECTION_HEADER_SIZE);
        header.u16(self.section_count());
        header.u16(self.section_count() - 1); // e_shstrndx

        header.u32(PT_LOAD);
        header.u32(PF_READ_EXECUTE);
        // Its offset, its two addresses, its two sizes and its alignment.
        for value in [TEXT_OFFSET, TEXT_OFFSET, TEXT_OFFSET, loaded_size, loaded_size, 8] {
            header.u64(value);
        }
        self.body.bytes[..header.bytes.len()].copy_from_slice(&header.bytes);
        self.body.raw(&self.section_headers.bytes);
        self.body.bytes
    }
}

//! A blob is one piece of generated code with a header: a compiled method, or stubs.

use super::numbers::Numbers;
use super::tables::Tables;
use crate::memory::{CachedMemory, CopiedMemory, Memory};

const LARGEST_BLOB: usize = 64 << 20;
const MOST_INLINED: usize = 256;

/// How a header says where a part is. JDK 23 made offsets of many pointers, and moved parts out.
#[derive(Clone, Copy)]
enum Part {
    Pointer(u32),
    /// A 32-bit distance from the header.
    Offset(u32),
    /// The same from where a pointer leads.
    Beyond {
        pointer: u32,
        offset: u32,
    },
    /// A 16-bit distance from a part that has an offset.
    Within {
        outer: u32,
        offset: u32,
    },
}

pub(super) struct BlobLayout {
    major_version: u32,
    name: u32,
    size: u32,
    frame_words: u32,
    code: Part,
    // The rest is of a compiled method.
    method: u32,
    compile_id: u32,
    entry: Part,
    entry_bytecode: u32,
    loop_entry: u32,
    deoptimisation_handlers: Vec<Part>,
    original_address: u32,
    metadata: Part,
    /// The first and the end of each.
    sites: [Part; 2],
    scopes: [Part; 2],
    site_size: u32,
    site_offset: u32,
    site_scope: u32,
}

pub(super) struct Blob {
    pub(super) copy: CopiedMemory,
    pub(super) name: String,
    /// In bytes, with the return address. Stubs that keep a frame pointer, or no frame, have none.
    pub(super) frame_size: u64,
    pub(super) compiled: Option<CompiledMethod>,
}

pub(super) struct CompiledMethod {
    pub(super) method: u64,
    /// Where its prologue starts. Checks of the receiver's class come before that.
    pub(super) entry: u64,
    /// Whether the interpreter enters it in the middle of a loop, and no one calls it.
    pub(super) is_for_loop: bool,
    /// A frame that must go back to the interpreter has one of these in place of its return address.
    pub(super) deoptimisation_handlers: Vec<u64>,
    /// Where such a frame keeps the true one.
    pub(super) original_address: u64,
    /// Each address at which the Java frames are known, in order, and where `scopes` has the innermost.
    sites: Vec<(u64, u32)>,
    scopes: Vec<u8>,
    /// The list that scopes name their methods by.
    metadata: CopiedMemory,
    major_version: u32,
}

impl BlobLayout {
    pub(super) fn of(tables: &Tables, major_version: u32) -> Option<Self> {
        let blob = |name: &str| tables.offset(&format!("CodeBlob::{name}"));
        let own = |name: &str| {
            let mut owners = ["nmethod", "CompiledMethod"].into_iter();
            owners.find_map(|owner| tables.offset(&format!("{owner}::{name}")))
        };
        let (sites, scopes, metadata) = if let Some(pointer) = own("_immutable_data") {
            let part = |name| Some(Part::Beyond { pointer, offset: own(name)? });
            let metadata = match blob("_mutable_data") {
                Some(pointer) => Part::Beyond { pointer, offset: blob("_relocation_size")? },
                None => {
                    Part::Within { outer: blob("_data_offset")?, offset: own("_metadata_offset")? }
                }
            };
            let scopes = [part("_scopes_data_offset")?, part("_immutable_data_size")?];
            ([part("_scopes_pcs_offset")?, scopes[0]], scopes, metadata)
        } else {
            let part = |name| own(name).map(Part::Offset);
            let sites = [part("_scopes_pcs_offset")?, part("_dependencies_offset")?];
            (
                sites,
                [Part::Pointer(own("_scopes_data_begin")?), sites[0]],
                part("_metadata_offset")?,
            )
        };
        let code =
            blob("_code_begin").map(Part::Pointer).or(blob("_code_offset").map(Part::Offset))?;
        let entry = own("_verified_entry_point").map(Part::Pointer).or_else(|| {
            Some(Part::Within {
                outer: blob("_code_offset")?,
                offset: own("_verified_entry_offset")?,
            })
        })?;
        let handler = |name| {
            let pointer = own(&format!("{name}_begin")).map(Part::Pointer);
            pointer.or(own(&format!("{name}_offset")).map(Part::Offset))
        };
        Some(Self {
            major_version,
            name: blob("_name")?,
            size: blob("_size")?,
            frame_words: blob("_frame_size")?,
            code,
            method: own("_method")?,
            compile_id: own("_compile_id")?,
            entry,
            entry_bytecode: own("_entry_bci")?,
            loop_entry: own("_osr_entry_point")?,
            deoptimisation_handlers: ["_deopt_handler", "_deopt_mh_handler"]
                .into_iter()
                .filter_map(handler)
                .collect(),
            original_address: own("_orig_pc_offset")?,
            metadata,
            sites,
            scopes,
            site_size: tables.size("PcDesc").filter(|&size| size > 0)?,
            site_offset: tables.offset("PcDesc::_pc_offset")?,
            site_scope: tables.offset("PcDesc::_scope_decode_offset")?,
        })
    }

    /// What tells a blob from any other that has had its address.
    pub(super) fn identity(&self, memory: &impl Memory, blob: &Blob) -> Option<[i32; 2]> {
        let start = blob.copy.start;
        let number = if blob.compiled.is_some() { self.compile_id } else { self.name };
        Some([memory.i32(start, self.size)?, memory.i32(start, number)?])
    }

    pub(super) fn read(&self, memory: &impl Memory, start: u64) -> Option<Blob> {
        let size = memory.i32(start, self.size)?.try_into().ok()?;
        let copy = CopiedMemory { start, bytes: memory.bytes(start, size, LARGEST_BLOB)? };
        let name = CachedMemory::new(memory).c_text(copy.pointer(start, self.name)?)?;
        let is_method = name == "nmethod" || name == "native nmethod";
        Some(Blob {
            name,
            frame_size: 8 * u64::try_from(copy.i32(start, self.frame_words)?).unwrap_or(0),
            compiled: if is_method { Some(self.read_method(memory, &copy)?) } else { None },
            copy,
        })
    }

    fn read_method(&self, memory: &impl Memory, header: &CopiedMemory) -> Option<CompiledMethod> {
        let start = header.start;
        let address = |part| address_of(part, header);
        let contents = |[first, end]: [Part; 2]| {
            let first = address(first)?;
            let length = address(end)?.checked_sub(first)?;
            header
                .bytes(first, length, LARGEST_BLOB)
                .or_else(|| memory.bytes(first, length, LARGEST_BLOB))
        };
        let code = address(self.code)?;
        let sites = CopiedMemory { start: 0, bytes: contents(self.sites)? };
        let site = |at: usize| {
            let offset = u64::try_from(sites.i32(at as u64, self.site_offset)?).ok()?;
            let scope = sites.i32(at as u64, self.site_scope)?.cast_unsigned();
            (scope != 0).then_some((code.checked_add(offset)?, scope))
        };
        let sites =
            (0..sites.bytes.len()).step_by(self.site_size as usize).filter_map(site).collect();
        let is_for_loop = header.i32(start, self.entry_bytecode)? >= 0;
        let mut compiled = CompiledMethod {
            method: header.pointer(start, self.method)?,
            entry: if is_for_loop {
                header.word(start, self.loop_entry)?
            } else {
                address(self.entry)?
            },
            is_for_loop,
            deoptimisation_handlers: self
                .deoptimisation_handlers
                .iter()
                .filter_map(|&part| address(part))
                .collect(),
            original_address: header.i32(start, self.original_address)?.try_into().unwrap_or(0),
            sites,
            scopes: contents(self.scopes)?,
            metadata: CopiedMemory { start: 0, bytes: Vec::new() },
            major_version: self.major_version,
        };
        // Not every version says how long that list is.
        let scopes = compiled.sites.iter().flat_map(|&(_, scope)| compiled.scopes_from(scope));
        let length = 8 * u64::from(scopes.map(|scope| scope.method).max().unwrap_or(0));
        compiled.metadata.bytes = memory.bytes(address(self.metadata)?, length, LARGEST_BLOB)?;
        Some(compiled)
    }
}

fn address_of(part: Part, header: &CopiedMemory) -> Option<u64> {
    let distance = |offset| u64::try_from(header.i32(header.start, offset)?).ok();
    match part {
        Part::Pointer(pointer) => header.word(header.start, pointer),
        Part::Offset(offset) => header.start.checked_add(distance(offset)?),
        Part::Beyond { pointer, offset } => {
            header.word(header.start, pointer)?.checked_add(distance(offset)?)
        }
        Part::Within { outer, offset } => header
            .start
            .checked_add(distance(outer)? + u64::from(header.u16(header.start, offset)?)),
    }
}

/// One Java frame at a site.
struct Scope {
    /// Where the scopes have its caller, or zero.
    caller: u32,
    /// In the metadata, counted from 1.
    method: u32,
    bytecode: u32,
}

impl Blob {
    pub(super) fn end(&self) -> u64 {
        self.copy.start + self.copy.bytes.len() as u64
    }

    /// Its bytes from `address` on.
    pub(super) fn code_from(&self, address: u64) -> &[u8] {
        self.copy.bytes.get(address.wrapping_sub(self.copy.start) as usize..).unwrap_or_default()
    }
}

impl CompiledMethod {
    pub(super) fn has_site(&self, address: u64) -> bool {
        self.sites.binary_search_by_key(&address, |&(site, _)| site).is_ok()
    }

    /// The address of each `Method` at the next site from `address` on, innermost first, with the
    /// offset of its bytecode.
    pub(super) fn frames_at(&self, address: u64) -> impl Iterator<Item = Option<(u64, u32)>> {
        let site = self.sites.get(self.sites.partition_point(|&(site, _)| site < address));
        site.into_iter().flat_map(|&(_, scope)| self.scopes_from(scope)).map(|scope| {
            let method = self.metadata.pointer(8 * u64::from(scope.method.checked_sub(1)?), 0)?;
            Some((method, scope.bytecode))
        })
    }

    fn scopes_from(&self, position: u32) -> impl Iterator<Item = Scope> {
        std::iter::successors(self.scope(position), |scope| self.scope(scope.caller))
            .take(MOST_INLINED)
    }

    fn scope(&self, position: u32) -> Option<Scope> {
        let bytes = self.scopes.get(position as usize..).filter(|_| position != 0)?;
        let mut numbers = Numbers::new(bytes, self.major_version);
        // The bytecode is counted from -1, which stands for the method's entry.
        Some(Scope {
            caller: numbers.unsigned()?,
            method: numbers.unsigned()?,
            bytecode: numbers.unsigned()?.saturating_sub(1),
        })
    }
}

//! The parallel part: which cache line each sample touched, and the names of the code that did.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use foldhash::HashSet;
use perf_session::{Frame, FrameCache, Location, Sample, SourceDetail, Worker, printable_text};
use perfdata_format::CpuMode;

use super::SharingOptions;
use super::call_paths::Function;
use super::data_source::{AccessKind, LoadClass};

/// What one worker keeps.
const MAX_CACHED_FRAMES: usize = 1 << 17;
/// The room that perf leaves for the file of an instruction without a symbol.
const UNNAMED_DSO_WIDTH: usize = 16;

/// Tells cache lines apart. Lines of equal contention are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct LineId {
    memory: Memory,
    /// Where the line begins in that memory.
    start: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Memory {
    KernelImage,
    KernelHeap,
    Private {
        is_file: bool,
        pid: i32,
    },
    /// Each process may have it at another address.
    Shared {
        object: (u64, u64),
    },
    /// Nothing says whose it is.
    Unmapped,
}

/// An instruction's names, safe for a terminal.
#[derive(Debug)]
pub(super) struct Code {
    pub(super) address: u64,
    pub(super) symbol: String,
    pub(super) dso: Arc<str>,
    pub(super) least_dso_width: usize,
    pub(super) source: String,
    pub(super) is_mapped: bool,
}

pub(super) struct Access {
    pub(super) line: LineId,
    pub(super) line_address: u64,
    pub(super) offset: u64,
    pub(super) physical_address: u64,
    pub(super) kind: AccessKind,
    pub(super) load_class: Option<LoadClass>,
    pub(super) latency: u64,
    pub(super) period: u64,
    pub(super) cpu: Option<u32>,
    pub(super) pid: i32,
    pub(super) tid: i32,
    pub(super) comm: Arc<[u8]>,
    pub(super) code: Arc<Code>,
    /// How many of the batch's frames are its stack.
    pub(super) depth: usize,
}

#[derive(Default)]
pub(super) struct Batch {
    pub(super) accesses: Vec<Access>,
    /// The stack of each access in turn, innermost first.
    pub(super) frames: Vec<Function>,
}

pub(super) struct Namer<'o> {
    options: &'o SharingOptions,
    line_size: u64,
    instructions: FrameCache<Arc<Code>>,
    functions: FrameCache<Function>,
    comms: HashSet<Arc<[u8]>>,
}

impl<'o> Namer<'o> {
    pub(super) fn new(options: &'o SharingOptions, line_size: u64) -> Self {
        Self {
            options,
            line_size,
            instructions: FrameCache::new(MAX_CACHED_FRAMES, usize::MAX),
            functions: FrameCache::new(MAX_CACHED_FRAMES, usize::MAX),
            comms: HashSet::default(),
        }
    }

    fn code(&mut self, sample: &Sample<'_>) -> Arc<Code> {
        let name = |codes: &mut Vec<_>| {
            codes.push(Arc::new(Code::new(sample, self.options.shows_source())));
        };
        Arc::clone(&self.instructions.get(sample.key(sample.ip()), name)[0])
    }

    fn comm(&mut self, name: &[u8]) -> Arc<[u8]> {
        if let Some(known) = self.comms.get(name) {
            return Arc::clone(known);
        }
        let name = Arc::from(name);
        self.comms.insert(Arc::clone(&name));
        name
    }

    fn append_stack(&mut self, sample: &Sample<'_>, frames: &mut Vec<Function>) {
        for frame in sample.frames().into_iter().flatten() {
            let name = |names: &mut Vec<_>| append_functions(sample, frame, names);
            frames.extend_from_slice(self.functions.get(sample.key(frame), name));
        }
    }
}

impl Worker for Namer<'_> {
    type Output = Batch;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, sample: &Sample<'_>, batch: &mut Batch) {
        let fields = sample.fields;
        let address = fields.addr.unwrap_or(0);
        let offset = address % self.line_size;
        let data = sample.frame_at(address);
        let location = sample.locate(data);
        let (memory, position) = memory_at(sample, data, location);
        let code = self.code(sample);
        let is_mapped = code.is_mapped && location.is_some();
        let kind = AccessKind::new(fields.data_src.unwrap_or(0), address != 0, is_mapped);
        let earlier_frames = batch.frames.len();
        if self.options.shows_stacks() {
            self.append_stack(sample, &mut batch.frames);
        }
        batch.accesses.push(Access {
            line: LineId { memory, start: position.wrapping_sub(offset) },
            line_address: address - offset,
            offset,
            physical_address: fields.phys_addr.unwrap_or(0),
            kind,
            load_class: LoadClass::of(kind),
            latency: fields.weight.map_or(0, |weight| weight.value),
            period: sample.period,
            cpu: fields.cpu,
            pid: sample.pid,
            tid: sample.tid,
            comm: self.comm(sample.comm()),
            code,
            depth: batch.frames.len() - earlier_frames,
        });
    }
}

/// The memory that an address is in, and its position there.
fn memory_at(sample: &Sample<'_>, data: Frame, location: Option<Location<'_>>) -> (Memory, u64) {
    let Some(location) = location else {
        // No mapping describes the kernel's heap, but it is in the upper half of the addresses.
        let is_kernel = data.address.cast_signed() < 0;
        return (if is_kernel { Memory::KernelHeap } else { Memory::Unmapped }, data.address);
    };
    if data.mode == CpuMode::KERNEL {
        return (Memory::KernelImage, data.address);
    }
    match location.shared_memory() {
        Some((object, position)) => (Memory::Shared { object }, position),
        None => {
            (Memory::Private { is_file: location.dso().is_file(), pid: sample.pid }, data.address)
        }
    }
}

impl Code {
    fn new(sample: &Sample<'_>, wants_source: bool) -> Self {
        let frame = sample.ip();
        let location = sample.locate(frame);
        let symbol = location.and_then(|location| location.symbol());
        let level = match frame.mode {
            CpuMode::USER => '.',
            CpuMode::KERNEL => 'k',
            _ => 'H',
        };
        let name = match symbol {
            Some(symbol) => printable_text(symbol.name),
            None => format!("{:#018x}", location.map_or(frame.address, |at| at.file_offset())),
        };
        let dso = location.map_or(&b"[unknown]"[..], |location| location.dso().short_name());
        let source = location.filter(|_| wants_source).map(|at| source_text(frame, at));
        Self {
            address: frame.address,
            symbol: format!("[{level}] {name}"),
            dso: printable_text(dso).into(),
            least_dso_width: if symbol.is_some() { 0 } else { UNNAMED_DSO_WIDTH },
            source: source.unwrap_or_else(|| "??:0".into()),
            is_mapped: location.is_some(),
        }
    }
}

/// The line, or failing that the offset in the function, or else the address in the file.
fn source_text(frame: Frame, location: Location<'_>) -> String {
    if let Some((file, line)) = location.source_line() {
        let name = file.file_name().unwrap_or(file.as_os_str());
        return format!("{}:{line}", printable_text(name.as_bytes()));
    }
    if let Some(symbol) = location.symbol() {
        let offset = frame.address.wrapping_sub(symbol.start.0);
        return format!("{}+{offset}", printable_text(symbol.name));
    }
    let address = location.link_address().unwrap_or(location.file_offset());
    format!("{}[{address:x}]", printable_text(location.dso().short_name()))
}

fn append_functions(sample: &Sample<'_>, frame: Frame, functions: &mut Vec<Function>) {
    let resolved = sample.resolve(frame, SourceDetail::Inlined);
    let dso = resolved.location.map(|location| location.dso().id());
    let mut append = |name: String| functions.push(Function { name: name.into(), dso });
    for name in resolved.inlined.iter().filter_map(|inlined| inlined.name.as_ref()) {
        append(format!("{} (inlined)", printable_text(name.as_bytes())));
    }
    let name = match resolved.location.and_then(|location| location.symbol()) {
        Some(symbol) => printable_text(symbol.name),
        None => format!("{:#x}", frame.address),
    };
    append(name);
}

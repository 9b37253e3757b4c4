//! The sort keys for branches, memory accesses and the other details of a sample.

use std::sync::Arc;

use perf_session::{
    Aspect, AspectValue, CodeKind, Entry, PlaceId, Profile, ProfileOptions, Recording, Unit,
    page_size_text,
};
use perfdata_format::{DataSource, SampleType};

use super::cell::{Cell, Notation, address_text, level};
use super::sort_key::SortKey;

/// Where the recording does not say.
const CACHE_LINE_BYTES: u32 = 64;
/// Of `[k] `.
const LEVEL_WIDTH: usize = 4;
const OFFSET_WIDTH: usize = 18;
/// `PERF_TXN_*`, from the lowest bit.
const TRANSACTION_FLAGS: [&str; 8] =
    ["EL", "TX", "SYNC", "ASYNC", "RETRY", "CON", "CAP-WRITE", "CAP-READ"];

/// One such key.
#[derive(Debug)]
pub(crate) struct Detail {
    pub(crate) name: &'static str,
    title: &'static str,
    /// The least that perf gives its column.
    pub(crate) width: usize,
    /// The only view that has it, if there is one.
    pub(crate) view: Option<Unit>,
    content: Content,
}

#[derive(Debug)]
enum Content {
    /// What a basic key says of one end of a branch. Without a branch, the target is the sampled place.
    End(Side, SortKey),
    /// That end's function, and the offset in it.
    Offset(Side),
    /// A number, as it is.
    Number(Aspect),
    /// A number, times the row's samples.
    Sum(Aspect),
    /// A number in the words of a function, which gets `None` for one that was not recorded.
    Words(Aspect, fn(Option<u64>) -> String),
    /// A part of the data source.
    Source(fn(DataSource, &mut Vec<u8>)),
    /// A variable or an address, after the level of the code that used it.
    Data(Aspect),
    CacheLine,
    DataObject,
    Socket,
    Parallelism,
    CommWithoutDigits,
}

#[derive(Clone, Copy, Debug)]
enum Side {
    From,
    To,
}

const fn any(name: &'static str, title: &'static str, width: usize, content: Content) -> Detail {
    Detail { name, title, width, view: None, content }
}

const fn branch(name: &'static str, title: &'static str, content: Content) -> Detail {
    Detail { name, title, width: 0, view: Some(Unit::Branches), content }
}

const fn access(name: &'static str, title: &'static str, width: usize, content: Content) -> Detail {
    Detail { name, title, width, view: Some(Unit::Accesses), content }
}

#[rustfmt::skip]
static DETAILS: &[Detail] = {
    use self::Content::*;
    use self::Side::{From, To};
    &[
        any("addr", "Address", 18, Words(Aspect::Address, address)),
        any("code_page_size", "Code Page Size", 0, Words(Aspect::CodePageSize, page_size)),
        any("comm_nodigit", "CommandNoDigit", 0, CommWithoutDigits),
        any("dso_size", "DSO size", 0, Words(Aspect::MappingSize, size::<8>)),
        any("ins_lat", "INSTR Latency", 0, Sum(Aspect::InstructionLatency)),
        any("local_ins_lat", "Local INSTR Latency", 0, Number(Aspect::InstructionLatency)),
        any("local_p_stage_cyc", "Local Pipeline Stage Cycle", 0, Number(Aspect::StageCycles)),
        any("local_retire_lat", "Local Retire Latency", 0, Number(Aspect::StageCycles)),
        any("local_weight", "Local Weight", 0, Number(Aspect::Weight)),
        any("p_stage_cyc", "Pipeline Stage Cycle", 0, Sum(Aspect::StageCycles)),
        any("parallelism", "Parallelism", 0, Parallelism),
        any("retire_lat", "Retire Latency", 0, Sum(Aspect::StageCycles)),
        any("socket", "Socket", 0, Socket),
        any("symbol_size", "Symbol size", 0, Words(Aspect::SymbolSize, size::<11>)),
        any("symoff", "Symbol Offset", 0, Offset(To)),
        any("transaction", "Transaction", 32, Words(Aspect::Transaction, transaction)),
        any("weight", "Weight", 12, Sum(Aspect::Weight)),

        branch("abort", "Transaction abort", Words(Aspect::Abort, mark::<'A'>)),
        branch("addr_from", "Source Address", Offset(From)),
        branch("addr_to", "Target Address", Offset(To)),
        branch("cycles", "Basic Block Cycles", Words(Aspect::Cycles, cycles)),
        branch("dso_from", "Source Shared Object", End(From, SortKey::Dso)),
        branch("dso_to", "Target Shared Object", End(To, SortKey::Dso)),
        branch("in_tx", "Branch in transaction", Words(Aspect::InTransaction, mark::<'T'>)),
        branch("mispredict", "Branch Mispredicted", Words(Aspect::Mispredicted, yes_or_no)),
        branch("srcline_from", "From Source:Line", End(From, SortKey::SourceLine)),
        branch("srcline_to", "To Source:Line", End(To, SortKey::SourceLine)),
        branch("symbol_from", "Source Symbol", End(From, SortKey::Symbol)),
        branch("symbol_to", "Target Symbol", End(To, SortKey::Symbol)),

        access("blocked", "Blocked", 10, Source(DataSource::write_blockers)),
        access("data_page_size", "Data Page Size", 22, Words(Aspect::DataPageSize, page_size)),
        access("dcacheline", "Data Cacheline", 22, CacheLine),
        access("dso_daddr", "Data Object", 16, DataObject),
        access("locked", "Locked", 0, Source(DataSource::write_lock)),
        access("mem", "Memory access", 39, Source(DataSource::write_level)),
        access("phys_daddr", "Data Physical Address", 22, Data(Aspect::PhysicalAddress)),
        access("snoop", "Snoop", 12, Source(DataSource::write_snoop)),
        access("symbol_daddr", "Data Symbol", 22, Data(Aspect::Data)),
        access("symbol_iaddr", "Code Symbol", 22, End(To, SortKey::Symbol)),
        access("tlb", "TLB access", 22, Source(DataSource::write_tlb)),
    ]
};

impl PartialEq for Detail {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Detail {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        DETAILS.iter().find(|detail| detail.name == name)
    }

    /// The names of those of a view, or of any, with commas between.
    pub(super) fn names(view: Option<Unit>) -> String {
        let of_view = DETAILS.iter().filter(|detail| detail.view == view);
        of_view.map(|detail| detail.name).collect::<Vec<_>>().join(", ")
    }

    pub(super) fn title(&self, recording: &Recording) -> &'static str {
        let arch = recording.metadata.features.arch.as_deref().unwrap_or_default();
        match self.name {
            "p_stage_cyc" if arch == "x86_64" => "Retire Latency",
            "local_p_stage_cyc" if arch == "x86_64" => "Local Retire Latency",
            _ => self.title,
        }
    }

    pub(super) fn prepare(&self, recording: &Recording, options: &mut ProfileOptions) {
        options.aspects.extend(self.aspect(recording));
        match self.content {
            Content::End(_, key) => key.prepare(options),
            Content::Offset(_) => options.by_address = true,
            Content::CacheLine => options.no_thread_ids = false,
            Content::Socket => options.by_cpu = true,
            Content::Parallelism => options.latency = true,
            _ => {}
        }
    }

    /// The field of samples that it needs, if a recording may lack that, and the flag that records it.
    pub(crate) fn source(&self, recording: &Recording) -> Option<(SampleType, &'static str)> {
        let weights = SampleType::WEIGHT | SampleType::WEIGHT_STRUCT;
        Some(match self.aspect(recording) {
            Some(Aspect::Weight | Aspect::InstructionLatency | Aspect::StageCycles) => {
                (weights, "-W")
            }
            Some(Aspect::Transaction) => (SampleType::TRANSACTION, "--transaction"),
            Some(Aspect::CodePageSize) => (SampleType::CODE_PAGE_SIZE, "--code-page-size"),
            Some(Aspect::DataPageSize) => (SampleType::DATA_PAGE_SIZE, "--data-page-size"),
            Some(Aspect::PhysicalAddress) => (SampleType::PHYS_ADDR, "--phys-data"),
            Some(Aspect::Data | Aspect::DataObject | Aspect::CacheLine(_)) => {
                (SampleType::ADDR, "-d")
            }
            None if matches!(self.content, Content::Socket) => (SampleType::CPU, "--sample-cpu"),
            _ => return None,
        })
    }

    /// How much room perf gives a cell with this text: after a name, enough for any offset.
    pub(crate) fn room_for(&self, text: &[u8]) -> usize {
        let is_name = !text.get(LEVEL_WIDTH).is_some_and(u8::is_ascii_digit);
        let has_offset = matches!(self.name, "symbol_daddr" | "symbol_iaddr" | "dcacheline");
        if !(is_name && has_offset) {
            return text.len();
        }
        let name_end = text.windows(3).rposition(|bytes| bytes == b"+0x").unwrap_or(text.len());
        name_end + OFFSET_WIDTH
    }

    pub(crate) fn is_parallelism(&self) -> bool {
        matches!(self.content, Content::Parallelism)
    }

    fn aspect(&self, recording: &Recording) -> Option<Aspect> {
        match &self.content {
            Content::End(Side::From, _) | Content::Offset(Side::From) => Some(Aspect::BranchSource),
            Content::Number(aspect)
            | Content::Sum(aspect)
            | Content::Words(aspect, _)
            | Content::Data(aspect) => Some(aspect.clone()),
            Content::Source(_) => Some(Aspect::DataSource),
            Content::CacheLine => {
                let size = recording.metadata.features.cache_line_size.filter(|&size| size > 0);
                Some(Aspect::CacheLine(size.unwrap_or(CACHE_LINE_BYTES).into()))
            }
            Content::DataObject => Some(Aspect::DataObject),
            _ => None,
        }
    }

    /// Its cell for a frame, if it is about the frame's place and not the whole sample.
    pub(super) fn cell_of_place(
        &self,
        profile: &Profile,
        place: PlaceId,
        notation: Notation,
    ) -> Option<Cell> {
        match self.content {
            Content::End(Side::To, key) => Cell::of_place(key, profile, place, notation),
            Content::Offset(Side::To) => Some(offset_cell(profile, place, notation)),
            _ => None,
        }
    }

    /// Its cell for a sample, if it is about that.
    pub(super) fn cell_of_entry(
        &self,
        profile: &Profile,
        entry: &Entry,
        notation: Notation,
    ) -> Option<Cell> {
        let aspect = self.aspect(&profile.recording);
        let value = aspect.map_or(&AspectValue::Absent, |aspect| profile.aspect(entry, &aspect));
        let kind = profile[profile[entry.sampled].function].kind;
        let worded =
            |text: String| Cell::Worded { order: value.number(), text: text.into_bytes().into() };
        Some(match self.content {
            Content::End(Side::To, _) | Content::Offset(Side::To) => return None,
            Content::End(Side::From, key) => {
                Cell::of_place(key, profile, value.place()?, notation)?
            }
            Content::Offset(Side::From) => offset_cell(profile, value.place()?, notation),
            Content::Number(_) => Cell::Number(value.number().unwrap_or(0)),
            Content::Sum(_) => Cell::PerSample(value.number().unwrap_or(0)),
            Content::Words(_, words) => worded(words(value.number())),
            Content::Source(write) => {
                let mut text = Vec::new();
                write(DataSource(value.number().unwrap_or(0)), &mut text);
                Cell::Name(text.into())
            }
            Content::Data(_) => Cell::Name(data_text(value, kind)),
            Content::CacheLine => {
                let is_kernel_address =
                    value.number().map_or(kind == CodeKind::Kernel, |at| at >> 63 != 0);
                let process = (!is_kernel_address).then_some(profile[entry.thread].pid);
                Cell::InProcess { name: data_text(value, kind), process }
            }
            Content::DataObject => match value {
                AspectValue::Text(name) => Cell::Name(Arc::clone(name)),
                _ => Cell::Unknown,
            },
            Content::Socket => {
                let socket = entry.cpu.and_then(|cpu| socket_of(&profile.recording, cpu));
                worded(socket.map_or("  -001".into(), |socket| format!("   {socket:03}")))
            }
            Content::Parallelism => {
                let text = format!("{:11}", entry.parallelism).into_bytes().into();
                Cell::Worded { order: Some(entry.parallelism.into()), text }
            }
            Content::CommWithoutDigits => {
                let comm = &profile[entry.thread].comm;
                let runs = comm.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
                let runs = runs.flat_map(|run| if run[0].is_ascii_digit() { b"<N>" } else { run });
                Cell::Name(runs.copied().collect())
            }
        })
    }
}

fn socket_of(recording: &Recording, cpu: u32) -> Option<i32> {
    let topology = recording.metadata.features.cpu_topology.as_ref()?;
    topology.core_and_socket_ids.get(cpu as usize).map(|&(_, socket)| socket)
}

fn offset_cell(profile: &Profile, place: PlaceId, notation: Notation) -> Cell {
    let symbol = Cell::of_place(SortKey::Symbol, profile, place, notation);
    let mut text = symbol.map(|symbol| symbol.text()).unwrap_or_default();
    let place = &profile[place];
    let offset =
        place.offset.zip(profile[place.function].start).map(|(at, start)| at.wrapping_sub(start));
    text.extend(
        offset
            .filter(|&offset| offset > 0)
            .map(|offset| format!("+{offset:#x}"))
            .unwrap_or_default()
            .bytes(),
    );
    Cell::Worded { order: None, text: text.into() }
}

fn data_text(value: &AspectValue, kind: CodeKind) -> Arc<[u8]> {
    match value {
        AspectValue::Text(name) => [level(kind), name].concat().into(),
        _ => [level(kind), address_text(value.number().unwrap_or(0)).as_bytes()].concat().into(),
    }
}

fn address(address: Option<u64>) -> String {
    format!("{:#x}", address.unwrap_or(0))
}

fn page_size(size: Option<u64>) -> String {
    page_size_text(size.unwrap_or(0))
}

/// At the right of its column.
fn size<const WIDTH: usize>(size: Option<u64>) -> String {
    format!("{:>WIDTH$}", size.map_or("unknown".into(), |size| size.to_string()))
}

fn cycles(cycles: Option<u64>) -> String {
    cycles.map_or("-".into(), |cycles| cycles.to_string())
}

fn mark<const LETTER: char>(flag: Option<u64>) -> String {
    if flag == Some(1) { LETTER } else { '.' }.into()
}

fn yes_or_no(flag: Option<u64>) -> String {
    flag.map_or("N/A", |flag| if flag == 1 { "Y" } else { "N" }).into()
}

/// The flags, and the code of an explicit abort.
fn transaction(flags: Option<u64>) -> String {
    const SYNC_OR_ASYNC: u64 = 0b1100;
    let flags = flags.unwrap_or(0);
    let set = TRANSACTION_FLAGS.iter().enumerate().filter(|(bit, _)| flags >> bit & 1 != 0);
    let mut words: Vec<_> = set.map(|(_, name)| name.to_string()).collect();
    words.extend((flags != 0 && flags & SYNC_OR_ASYNC == 0).then(|| "NEITHER".into()));
    words.extend((flags >> 32 != 0).then(|| format!(":{:x}", flags >> 32)));
    words.join(" ")
}

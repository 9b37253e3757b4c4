//! The dictionary that `process_event` takes, and that other handlers may take last.

use std::ops::Range;

use foldhash::HashMap;
use perf_session::{Event, Frame, Location, Sample, Symbol, TraceDetails};
use perfdata_format::{Counter, Counters, CpuMode, ReadFormat};

use super::branches;
use super::callchain::Callchains;
use super::memo::Memo;
use super::pickle::{Pickle, Slot};
use super::plan::Plan;
use crate::decoded::flags;
use crate::{memory, registers};

/// Every part of `union perf_mem_data_src` says "not available".
const NO_DATA_SOURCE: u64 = 0x1e_0508_0021;
/// That of `struct perf_event_attr` in Linux 7.3. Scripts unpack it without asking.
const ATTR_SIZE: usize = 144;

/// The keys of a place: its file, that file's build ID, start, end and offset, and its symbol.
type PlaceKeys = [&'static str; 6];
const IP_KEYS: PlaceKeys =
    ["dso", "dso_bid", "dso_map_start", "dso_map_end", "map_pgoff", "symbol"];
const ADDR_KEYS: PlaceKeys = [
    "addr_dso",
    "addr_dso_bid",
    "addr_dso_map_start",
    "addr_dso_map_end",
    "addr_map_pgoff",
    "addr_symbol",
];

/// The templates made so far.
#[derive(Default)]
pub(super) struct SampleDicts {
    outer: HashMap<OuterKey, Slot>,
    /// Those of the dictionary under the key `sample`.
    inner: HashMap<InnerKey, Slot>,
}

/// All that an outer dictionary's template depends on.
#[derive(PartialEq, Eq, Hash)]
struct OuterKey {
    event: usize,
    mapping: Option<(u32, (Range<u64>, u64))>,
    symbol: Option<(u32, u64)>,
}

/// The fields that stay the same while a thread runs on a CPU.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct InnerKey {
    event: usize,
    id: Option<u64>,
    stream_id: Option<u64>,
    pid: i32,
    tid: i32,
    cpu: Option<u32>,
}

/// An address, and what is there.
struct Place<'a> {
    frame: Frame,
    location: Option<Location<'a>>,
    symbol: Option<Symbol<'a>>,
}

impl SampleDicts {
    pub(super) fn write(
        &mut self,
        sample: &Sample<'_>,
        plan: &Plan<'_>,
        callchains: &mut Callchains,
        memo: &mut Memo<'_>,
    ) {
        let (event, recorded) = (sample.event, sample.fields);
        let place = Place::new(sample, sample.ip());
        let key = OuterKey {
            event: event.index,
            mapping: place.location.map(|at| (at.dso().id(), at.mapping())),
            symbol: place.symbol.map(|symbol| (symbol.index, symbol.start.0)),
        };
        let template =
            *self.outer.entry(key).or_insert_with(|| outer_template(event, &place, memo));
        memo.out.call(template);
        memo.out.begin();
        memo.key("sample");
        self.write_inner(sample, plan.events[event.index].ids, memo);
        if let Some(raw) = recorded.raw {
            memo.key("raw_buf").bytes(raw);
        }
        memo.named("comm", sample.comm());
        place.write_offset("symoff", memo);
        memo.key("callchain");
        callchains.write(sample, &plan.events[event.index], memo);
        branches::write(sample, memo);
        for (key, values) in [("iregs", recorded.regs_intr), ("uregs", recorded.regs_user)] {
            if let Some(values) = values {
                let mut text = Vec::new();
                registers::write_values(values, &plan.register_names, &mut text);
                memo.key(key).name(&text);
            }
        }
        memo.out.end_update();
    }

    fn write_inner(&mut self, sample: &Sample<'_>, ids: &[u64], memo: &mut Memo<'_>) {
        let (event, recorded) = (sample.event, sample.fields);
        // A group's sample stands for one of each member, and has the leader's ID.
        let counters = recorded.read.iter().flat_map(|read| read.iter());
        let own_id = counters.filter_map(|counter| counter.id).find(|id| ids.contains(id));
        let key = InnerKey {
            event: event.index,
            id: own_id.or(recorded.id),
            stream_id: recorded.stream_id,
            pid: sample.pid,
            tid: sample.tid,
            cpu: recorded.cpu,
        };
        let template = *self.inner.entry(key).or_insert_with(|| inner_template(event, key, memo));
        memo.out.call(template);
        memo.out.begin();
        let numbers = [
            ("ip", recorded.ip),
            ("time", recorded.time),
            ("period", Some(sample.period)),
            ("phys_addr", recorded.phys_addr),
            ("addr", recorded.addr),
            ("time_enabled", recorded.read.and_then(|read| read.time_enabled())),
            ("time_running", recorded.read.and_then(|read| read.time_running())),
            ("weight", recorded.weight.map(|weight| weight.value)),
            ("ins_lat", recorded.weight.map(|weight| weight.var2.into())),
            ("transaction", recorded.transaction),
            ("cpumode", Some(recorded.cpu_mode.0.into())),
        ];
        for (key, number) in numbers {
            if let Some(number) = number {
                memo.key(key).int(number);
            }
        }
        write_values(recorded.read, event.attr.read_format, memo.key("values"));
        if let Some(source) = recorded.data_src {
            write_data_source(source, memo);
        }
        if let Some(address) = recorded.addr.filter(|_| event.addr_is_in_program()) {
            memo.key("addr_correlates_sym").bool(true);
            let place = Place::new(sample, sample.frame_at(address));
            place.write_names(ADDR_KEYS, memo);
            place.write_offset("addr_symoff", memo);
        }
        if let Some(details) = sample.trace_details() {
            write_trace_details(details, memo);
        }
        memo.out.end_update();
    }
}

fn write_trace_details(details: TraceDetails, memo: &mut Memo<'_>) {
    if !details.flags.is_empty() {
        let (mut letters, mut kind) = (Vec::new(), Vec::new());
        flags::write_letters(details.flags, &mut letters);
        flags::write_padded(details.flags, &mut kind);
        memo.named("flags", &letters);
        memo.named("flags_disp", &kind);
    }
    if details.instructions != 0 && details.cycles != 0 {
        memo.key("insn_cnt").int(details.instructions);
        memo.key("cyc_cnt").int(details.cycles);
    }
}

/// The keys that each sample sets are here too, so that they are in perf's order.
#[cold]
fn outer_template(event: &Event, place: &Place<'_>, memo: &mut Memo<'_>) -> Slot {
    let mut attr = event.attr.to_bytes();
    attr.resize(attr.len().max(ATTR_SIZE), 0);
    memo.template(|memo| {
        memo.named("ev_name", event.name.as_bytes());
        memo.key("attr").bytes(&attr);
        memo.key("sample").none();
        memo.key("raw_buf").bytes(&[]);
        memo.key("comm").none();
        place.write_names(IP_KEYS, memo);
        place.write_offset("symoff", memo);
        for key in ["callchain", "brstack", "brstacksym"] {
            memo.key(key).none();
        }
        memo.key("iregs").str("");
        memo.key("uregs").str("");
    })
}

/// Has what perf gives for a field that was not recorded.
#[cold]
fn inner_template(event: &Event, key: InnerKey, memo: &mut Memo<'_>) -> Slot {
    let times = [
        ("time_enabled", ReadFormat::TOTAL_TIME_ENABLED),
        ("time_running", ReadFormat::TOTAL_TIME_RUNNING),
    ];
    let zeros = ["period", "phys_addr", "addr", "values", "weight", "ins_lat", "transaction"];
    memo.template(|memo| {
        memo.key("id").int(key.id.unwrap_or(u64::MAX));
        memo.key("stream_id").int(key.stream_id.unwrap_or(u64::MAX));
        memo.key("pid").int(key.pid);
        memo.key("tid").int(key.tid);
        memo.key("cpu").int(key.cpu.unwrap_or(u32::MAX));
        memo.key("ip").int(0);
        memo.key("time").int(u64::MAX);
        for key in zeros {
            memo.key(key).int(0);
        }
        for (key, _) in times.iter().filter(|&&(_, time)| event.attr.read_format.contains(time)) {
            memo.key(key).int(0);
        }
        write_data_source(NO_DATA_SOURCE, memo);
        memo.key("cpumode").none();
    })
}

fn write_data_source(source: u64, memo: &mut Memo<'_>) {
    let mut meaning = Vec::new();
    memory::write_meaning(source, &mut meaning);
    memo.key("datasrc").int(source);
    memo.named("datasrc_decode", &meaning);
}

/// A list of each counter's ID, value and perhaps losses. With no counters it has one of zeros.
fn write_values(counters: Option<Counters<'_>>, format: ReadFormat, out: &mut Pickle) {
    out.begin();
    let mut write_counter = |counter: Option<Counter>| {
        out.begin();
        out.int(counter.and_then(|counter| counter.id).unwrap_or(0));
        out.int(counter.map_or(0, |counter| counter.value));
        if format.contains(ReadFormat::LOST) {
            out.int(counter.and_then(|counter| counter.lost).unwrap_or(0));
        }
        out.end_tuple();
    };
    match counters {
        Some(counters) => counters.iter().map(Some).for_each(write_counter),
        None => write_counter(None),
    }
    out.end_list();
}

impl<'a> Place<'a> {
    fn new(sample: &Sample<'a>, frame: Frame) -> Self {
        let location = sample.locate(frame);
        Self { frame, location, symbol: location.and_then(|at| at.symbol()) }
    }

    fn write_names(&self, keys: PlaceKeys, memo: &mut Memo<'_>) {
        let [dso, build_id, start, end, file_offset, symbol] = keys;
        if let Some(location) = self.location {
            let (addresses, offset) = location.mapping();
            let id = location.dso().build_id().map(|id| id.to_string());
            memo.named(dso, location.dso().name());
            memo.named(build_id, id.unwrap_or_default().as_bytes());
            memo.key(start).int(addresses.start);
            memo.key(end).int(addresses.end);
            memo.key(file_offset).int(if self.frame.mode == CpuMode::KERNEL { 0 } else { offset });
        }
        if let Some(found) = self.symbol {
            memo.named(symbol, found.name);
        }
    }

    fn write_offset(&self, key: &'static str, memo: &mut Memo<'_>) {
        if let Some(symbol) = self.symbol {
            memo.key(key).int(self.frame.address.wrapping_sub(symbol.start.0));
        }
    }
}

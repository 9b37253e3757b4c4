//! The SVG and the page, in real browsers.

mod everyday;
mod page;
mod size;

use std::collections::HashMap;
use std::fs::File;

use harness::Scratch;
use perfdata_format::{
    Attr, ByteOrder, Comm, CpuMode, Event, EventKind, Language, Metadata, Record, RuntimeFunction,
    Sample, SampleType, Words, Writer,
};
use serde_json::Value;

const CONTEXT_USER: u64 = -512_i64 as u64;
const MILLISECOND: u64 = 1_000_000;

/// A recording of made-up stacks, with a sample of the thread `app` each millisecond.
struct Stacks {
    writer: Writer<File>,
    addresses: HashMap<String, u64>,
    samples: u64,
}

impl Stacks {
    fn create(scratch: &Scratch, name: &str) -> Self {
        let mut attr = Attr::default();
        (attr.kind, attr.sample_period, attr.sample_max_stack) =
            (EventKind::SOFTWARE, MILLISECOND, u16::MAX);
        attr.sample_type =
            SampleType::IP | SampleType::TID | SampleType::TIME | SampleType::CALLCHAIN;
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cpu-clock", attr, vec![]));
        let mut writer = Writer::file(File::create(scratch.path(name)).unwrap(), metadata).unwrap();
        writer
            .write_record(&Record::Comm(Comm { pid: 1, tid: 1, comm: b"app", is_exec: true }))
            .unwrap();
        Self { writer, addresses: HashMap::new(), samples: 0 }
    }

    /// `names` are outermost first.
    fn add(&mut self, names: &[impl AsRef<str>], count: usize) {
        let addresses = names.iter().rev().map(|name| self.address_of(name.as_ref()));
        let chain =
            Vec::from_iter([CONTEXT_USER].into_iter().chain(addresses).map(u64::to_ne_bytes));
        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.cpu_mode) = (Some(1), Some(1), CpuMode::USER);
        sample.ip = Some(u64::from_ne_bytes(chain[1]));
        sample.callchain = Some(Words::new(&chain, ByteOrder::NATIVE));
        for _ in 0..count {
            self.samples += 1;
            sample.time = Some(self.samples * MILLISECOND);
            self.writer.write_record(&Record::Sample(sample)).unwrap();
        }
    }

    fn address_of(&mut self, name: &str) -> u64 {
        if let Some(&address) = self.addresses.get(name) {
            return address;
        }
        let start = (1 << 60) + ((self.addresses.len() as u64) << 24);
        let (language, file) = (Language::Python, "app.py".into());
        let function = RuntimeFunction { language, name: name.into(), file, start_line: 1 };
        let mapping_name = function.mapping_name();
        let mut mapping = function.mapping(&mapping_name);
        (mapping.pid, mapping.tid, mapping.addr, mapping.len) = (1, 1, start, 1 << 24);
        self.writer.write_record(&Record::Mmap(mapping)).unwrap();
        *self.addresses.entry(name.to_owned()).or_insert(start + 3)
    }

    fn finish(self) {
        self.writer.finish().unwrap();
    }
}

/// The boxes in the window that have this text, or else this class.
fn boxes<'s>(seen: &'s Value, wanted: &str) -> Vec<&'s Value> {
    let all = seen["boxes"].as_array().unwrap().iter();
    all.filter(|it| {
        it["text"] == wanted || it["classes"].as_array().unwrap().contains(&wanted.into())
    })
    .collect()
}

/// The first of those.
#[track_caller]
fn the_box(seen: &Value, wanted: &str) -> Value {
    let found = boxes(seen, wanted);
    (*found.first().unwrap_or_else(|| panic!("no {wanted} is in the window: {seen}"))).clone()
}

#[track_caller]
fn assert_says(seen: &Value, part: &str, text: &str) {
    assert!(seen[part].as_str().unwrap().contains(text), "{part} lacks {text}: {}", seen[part]);
}

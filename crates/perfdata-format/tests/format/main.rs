//! The reader and writer, against each other and against bytes laid out by hand.

mod damage;
mod hand_built;
mod limits;
mod metadata;
mod records;
mod repair;

use std::io::{self, Cursor, Read};

use perfdata_format::{Attr, Block, ByteOrder, Compression, Event, Metadata, Reader, Writer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const ORDERS: [ByteOrder; 2] = [ByteOrder::Little, ByteOrder::Big];

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// One of the ways to store a recording.
#[derive(Clone, Copy, Debug)]
struct Form {
    order: ByteOrder,
    is_pipe: bool,
    is_compressed: bool,
}

impl Form {
    fn all() -> Vec<Self> {
        let form = |bits: usize| Self {
            order: ORDERS[bits & 1],
            is_pipe: bits & 2 != 0,
            is_compressed: bits & 4 != 0,
        };
        (0..8).map(form).collect()
    }

    fn any() -> impl Strategy<Value = Self> {
        prop::sample::select(Self::all())
    }

    fn start<W: io::Write + io::Seek>(self, out: W, mut metadata: Metadata) -> Writer<W> {
        metadata.byte_order = self.order;
        metadata.features.compression = self.is_compressed.then(|| Compression::zstd(1));
        if self.is_pipe { Writer::pipe(out, metadata) } else { Writer::file(out, metadata) }
            .unwrap()
    }

    fn write(self, metadata: Metadata, records: &[u8]) -> Vec<u8> {
        let mut writer = self.start(Cursor::new(Vec::new()), metadata);
        writer.write_bytes(records).unwrap();
        writer.finish().unwrap().into_inner()
    }
}

fn one_event(attr: Attr) -> Metadata {
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("event", attr, vec![7]));
    metadata
}

/// Lays out integers, each given as a width in bytes and a value.
fn integers(order: ByteOrder, fields: &[(usize, u64)]) -> Vec<u8> {
    let encode = |&(width, value): &(usize, u64)| match order {
        ByteOrder::Little => value.to_le_bytes()[..width].to_vec(),
        ByteOrder::Big => value.to_be_bytes()[8 - width..].to_vec(),
    };
    fields.iter().flat_map(encode).collect()
}

fn record(order: ByteOrder, kind: u64, misc: u64, body: &[u8]) -> Vec<u8> {
    [&integers(order, &[(4, kind), (2, misc), (2, body.len() as u64 + 8)]), body].concat()
}

/// A stream that gives at most so many bytes at a time.
struct Pieces(Cursor<Vec<u8>>, u64);

impl Read for Pieces {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(self.1).read(buffer)
    }
}

fn open(bytes: &[u8]) -> Reader {
    Reader::from_stream(Pieces(Cursor::new(bytes.to_vec()), 37)).unwrap()
}

fn blocks(reader: &mut Reader) -> Vec<Block> {
    std::iter::from_fn(|| reader.next_block().unwrap()).collect()
}

/// The bytes of the kernel's records, which leaves out the recording's own.
fn kernel_bytes(reader: &mut Reader) -> Vec<u8> {
    let blocks = blocks(reader);
    let records =
        blocks.iter().flat_map(Block::records).filter(|record| record.kind().is_from_kernel());
    records.flat_map(|record| record.bytes()).copied().collect()
}

/// An event whose samples hold only an address.
fn addresses() -> Metadata {
    let mut attr = Attr::default();
    attr.sample_type = perfdata_format::SampleType::IP;
    one_event(attr)
}

/// Samples of 16 bytes for [`addresses`].
fn samples(order: ByteOrder, addresses: std::ops::Range<u64>) -> Vec<u8> {
    addresses.flat_map(|ip| record(order, 9, 2, &integers(order, &[(8, ip)]))).collect()
}

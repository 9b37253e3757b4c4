//! Writes Perfetto's own format: tracks, slices and instants on them, and arrows between those.
//!
//! A trace is a run of protocol buffers, so it is written as it is made. Perfetto sorts the events by
//! time when it reads them, and keeps the order of those with equal times.

mod messages;

use std::io::{self, Write};

use foldhash::HashMap;
use prost::Message;

use self::messages::{
    EventName, InternedData, Packet, ProcessDescriptor, ThreadDescriptor, TrackDescriptor,
    TrackEvent,
};

/// What precedes each packet: field 1 of `Trace`, with a length.
const PACKET_KEY: u8 = 1 << 3 | 2;
/// All packets come from one writer.
const SEQUENCE: u32 = 1;
const FORGETS_NAMES: u32 = 1;
const USES_NAMES: u32 = 2;

const SLICE_BEGIN: i32 = 1;
const SLICE_END: i32 = 2;
const INSTANT: i32 = 3;
const IN_EXPLICIT_ORDER: i32 = 3;

const WRITE_SIZE: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Track(u64);

/// An arrow. It goes from the earliest event that has it to the latest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flow(u64);

pub(crate) struct TraceWriter<W> {
    out: W,
    buffer: Vec<u8>,
    /// Each name is written once, and then stands as its number.
    names: HashMap<String, u64>,
    last_id: u64,
}

impl<W: Write> TraceWriter<W> {
    pub(crate) fn new(out: W) -> Self {
        let mut writer = Self { out, buffer: Vec::new(), names: HashMap::default(), last_id: 0 };
        writer.add(Packet { sequence_flags: Some(FORGETS_NAMES), ..Packet::default() });
        writer
    }

    /// A track, which must be described before it is used, and can be again when its name changes.
    pub(crate) fn new_track(&mut self) -> Track {
        Track(self.new_id())
    }

    pub(crate) fn new_flow(&mut self) -> Flow {
        Flow(self.new_id())
    }

    /// A track that only holds others.
    pub(crate) fn describe_group(&mut self, track: Track, name: &str) {
        let (name, child_ordering) = (Some(name.into()), Some(IN_EXPLICIT_ORDER));
        self.describe(track, TrackDescriptor { name, child_ordering, ..Default::default() });
    }

    /// The members of a group are in order of `rank`.
    pub(crate) fn describe_member(&mut self, track: Track, name: &str, group: Track, rank: i32) {
        let descriptor = TrackDescriptor {
            name: Some(name.into()),
            parent_uuid: Some(group.0),
            sibling_order_rank: Some(rank),
            ..Default::default()
        };
        self.describe(track, descriptor);
    }

    pub(crate) fn describe_process(&mut self, track: Track, name: &str, pid: i32) {
        let process = Some(ProcessDescriptor { pid: Some(pid), process_name: Some(name.into()) });
        self.describe(track, TrackDescriptor { process, ..Default::default() });
    }

    pub(crate) fn describe_thread(&mut self, track: Track, name: &str, pid: i32, tid: i32) {
        let thread_name = Some(name.into());
        let thread = Some(ThreadDescriptor { pid: Some(pid), tid: Some(tid), thread_name });
        self.describe(track, TrackDescriptor { thread, ..Default::default() });
    }

    /// The slices of a track may nest, and must not otherwise overlap.
    pub(crate) fn slice(
        &mut self,
        track: Track,
        name: &str,
        times: (u64, u64),
        flow: Option<Flow>,
    ) {
        self.named_event(SLICE_BEGIN, track, name, times.0, flow);
        self.end_slice(track, times.1);
    }

    pub(crate) fn begin_slice(&mut self, track: Track, name: &str, time: u64) {
        self.named_event(SLICE_BEGIN, track, name, time, None);
    }

    /// Ends the track's innermost slice.
    pub(crate) fn end_slice(&mut self, track: Track, time: u64) {
        let event = TrackEvent { kind: SLICE_END, track_uuid: track.0, ..Default::default() };
        self.add(Packet { timestamp: Some(time), track_event: Some(event), ..Packet::default() });
    }

    pub(crate) fn instant(&mut self, track: Track, name: &str, time: u64, flow: Option<Flow>) {
        self.named_event(INSTANT, track, name, time, flow);
    }

    /// Writes what has been added, once there is enough of it.
    pub(crate) fn write_some(&mut self) -> io::Result<()> {
        if self.buffer.len() >= WRITE_SIZE {
            self.out.write_all(&self.buffer)?;
            self.buffer.clear();
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer)?;
        self.out.flush()
    }

    fn new_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn describe(&mut self, track: Track, descriptor: TrackDescriptor) {
        let track_descriptor = Some(TrackDescriptor { uuid: track.0, ..descriptor });
        self.add(Packet { track_descriptor, ..Packet::default() });
    }

    fn named_event(&mut self, kind: i32, track: Track, name: &str, time: u64, flow: Option<Flow>) {
        let mut interned_data = None;
        let number = self.names.get(name).copied().unwrap_or_else(|| {
            let iid = self.names.len() as u64 + 1;
            self.names.insert(name.into(), iid);
            interned_data =
                Some(InternedData { event_names: vec![EventName { iid, name: name.into() }] });
            iid
        });
        let (name_iid, flow_id) = (Some(number), flow.map(|flow| flow.0));
        self.add(Packet {
            timestamp: Some(time),
            track_event: Some(TrackEvent { kind, track_uuid: track.0, name_iid, flow_id }),
            interned_data,
            sequence_flags: Some(USES_NAMES),
            ..Packet::default()
        });
    }

    fn add(&mut self, packet: Packet) {
        let packet = Packet { trusted_packet_sequence_id: SEQUENCE, ..packet };
        self.buffer.push(PACKET_KEY);
        packet.encode_length_delimited(&mut self.buffer).expect("a vector takes everything");
    }
}

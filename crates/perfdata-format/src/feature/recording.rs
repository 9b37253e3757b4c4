//! Features that describe how the recording was made.

use super::field::plain_structs;
use crate::bytes::{Cursor, Encoder};
use crate::{Attr, Event};

plain_structs! {
    /// Events that were scheduled together. Its members are consecutive.
    pub struct Group {
        /// Its name, or `{anon_group}`.
        pub name: String,
        /// The position of its first event.
        pub leader: u32,
        /// How many events it has.
        pub members: u32,
    }

    /// The times of the first and last samples, or zeros where the recorder did not look.
    pub struct SampleTimes {
        /// The earliest.
        pub first: u64,
        /// The latest.
        pub last: u64,
    }

    /// One moment on both the recording's clock and the wall clock.
    pub struct ClockReference {
        /// The version of this section, which is 1.
        pub version: u32,
        /// The recording's `CLOCK_*`.
        pub clockid: u32,
        /// Nanoseconds since 1970.
        pub wall_time: u64,
        /// Nanoseconds on the recording's clock.
        pub clock_time: u64,
    }

    /// How the records are compressed.
    pub struct Compression {
        /// The version of this section.
        pub version: u32,
        /// 1 for zstd, the only method so far.
        pub method: u32,
        /// The zstd level.
        pub level: u32,
        /// The original size over the compressed size, rounded.
        pub ratio: u32,
        /// The most that one compressed record expands to.
        pub mmap_len: u32,
    }

    /// Where an `AUXTRACE` record lies.
    pub struct AuxtraceLocation {
        /// Its offset in the file.
        pub offset: u64,
        /// Its size, without the trace that follows it.
        pub size: u64,
    }
}

impl SampleTimes {
    /// Widens `times` to include a sample at `time`.
    #[inline]
    pub fn include(times: &mut Option<Self>, time: u64) {
        let times = times.get_or_insert(Self { first: time, last: time });
        (times.first, times.last) = (times.first.min(time), times.last.max(time));
    }
}

/// `HEADER_EVENT_DESC`: a second copy of the events, with their names.
pub(super) fn parse_event_descriptions(cursor: &mut Cursor<'_>) -> Option<Vec<Event>> {
    let (count, attr_size) = (cursor.u32()?, cursor.u32()?);
    cursor.repeat(count.into(), |cursor| {
        let attr = Attr::parse(cursor.bytes(attr_size.into())?, cursor.order)?;
        let (id_count, name) = (cursor.u32()?, cursor.string()?);
        let name = (!name.is_empty()).then_some(name);
        Some(Event { name, ..Event::unnamed(attr, cursor.repeat(id_count.into(), Cursor::u64)?) })
    })
}

pub(super) fn encode_event_descriptions(encoder: &mut Encoder<'_>, events: &[Event]) {
    let attr_size = common_attr_size(events);
    encoder.u32(events.len() as u32);
    encoder.u32(attr_size as u32);
    for event in events {
        event.attr.encode(encoder, attr_size);
        encoder.u32(event.ids.len() as u32);
        encoder.string(event.name.as_deref().unwrap_or(""));
        event.ids.iter().for_each(|&id| encoder.u64(id));
    }
}

/// The shortest attribute that holds every event. Old readers refuse sizes that they do not know.
pub(crate) fn common_attr_size(events: &[Event]) -> usize {
    let sizes = events.iter().map(|event| event.attr.shortest_size());
    sizes.max().unwrap_or_else(|| Attr::default().shortest_size())
}

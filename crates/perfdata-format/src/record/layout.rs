//! Finds a record's event, which decides the record's layout.
//!
//! The event is named by an ID inside the record, whose place depends on the event. The format
//! breaks that circle by having every event of a recording put the ID in the same place.

use foldhash::HashMap;

use super::RecordKind;
use super::sample_id::TRAILER_FIELDS;
use crate::bytes::{ByteOrder, Cursor};
use crate::{Attr, AttrFlags, Metadata, SampleType};

const SHORTCUTS: usize = 1024;

#[derive(Debug)]
pub(crate) struct EventTable {
    pub(crate) order: ByteOrder,
    layouts: Vec<Layout>,
    index_by_id: HashMap<u64, usize>,
    /// Some of the same, each at its ID's remainder. The kernel counts IDs up, so few collide.
    shortcuts: Box<[(u64, usize); SHORTCUTS]>,
    /// Absent when every record belongs to the first event.
    id_place: Option<Place>,
    /// Where a sample's time is in its body, if all events agree on that.
    pub(super) sample_time_offset: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Layout {
    pub(super) index: usize,
    pub(super) attr: Attr,
    time_place: Option<Place>,
    trailer_size: usize,
}

/// Where a 64-bit field lies in a record's body.
#[derive(Clone, Copy, Debug)]
struct Place {
    /// Bytes from the start, in a sample.
    in_sample: usize,
    /// Bytes from the end, in the other records, if they have a trailer.
    in_trailer: Option<usize>,
}

impl EventTable {
    pub(crate) fn new(metadata: &Metadata) -> Self {
        let events = metadata.events.iter().enumerate();
        let ids =
            events.clone().flat_map(|(index, event)| event.ids.iter().map(move |&id| (id, index)));
        let index_by_id: HashMap<_, _> = ids.filter(|&(id, _)| id != 0).collect();
        // Records that the recorder made up have ID zero, and the first event's layout.
        let mut shortcuts = Box::new([(0, 0); SHORTCUTS]);
        for (&id, &index) in &index_by_id {
            shortcuts[id as usize % SHORTCUTS] = (id, index);
        }
        let layouts: Vec<_> =
            events.map(|(index, event)| Layout::new(index, &event.attr)).collect();
        let mut offsets = layouts.iter().map(|layout| Some(layout.time_place?.in_sample));
        let first_offset = offsets.next().flatten();
        Self {
            order: metadata.byte_order,
            sample_time_offset: first_offset
                .filter(|_| offsets.all(|offset| offset == first_offset)),
            layouts,
            index_by_id,
            shortcuts,
            id_place: match metadata.events.as_slice() {
                [first, _, ..] => Place::of_id(&first.attr),
                _ => None,
            },
        }
    }

    #[inline(always)]
    pub(super) fn layout_of(&self, kind: RecordKind, body: Cursor<'_>) -> Option<&Layout> {
        if !kind.is_from_kernel() {
            return None;
        }
        let id = self.id_place.and_then(|place| place.read(kind, body)).unwrap_or(0);
        let (known, index) = self.shortcuts[id as usize % SHORTCUTS];
        self.layouts.get(if known == id { index } else { self.search(id, kind)? })
    }

    fn search(&self, id: u64, kind: RecordKind) -> Option<usize> {
        let first = (id == 0 || kind != RecordKind::SAMPLE).then_some(0);
        self.index_by_id.get(&id).copied().or(first)
    }
}

impl Layout {
    fn new(index: usize, attr: &Attr) -> Self {
        let time_place = attr.sample_type.contains(SampleType::TIME).then(|| {
            let before = SampleType::IDENTIFIER | SampleType::IP | SampleType::TID;
            Place::new(attr, before, TRAILER_FIELDS - SampleType::TID)
        });
        let trailer_size = trailer_bytes(attr, TRAILER_FIELDS).unwrap_or(0);
        Self { index, attr: attr.clone(), time_place, trailer_size }
    }

    #[inline]
    pub(super) fn time(&self, kind: RecordKind, body: Cursor<'_>) -> Option<u64> {
        self.time_place?.read(kind, body)
    }

    /// Parts the body of a record that is not a sample into its own fields and its sample ID.
    pub(super) fn split_trailer<'a>(&self, body: Cursor<'a>) -> Option<(Cursor<'a>, Cursor<'a>)> {
        let (fields, trailer) =
            body.rest().split_at(body.rest().len().checked_sub(self.trailer_size)?);
        Some((Cursor::new(fields, body.order), Cursor::new(trailer, body.order)))
    }
}

impl Place {
    /// A field that follows `before` in a sample, and is the first of `last` in a trailer.
    fn new(attr: &Attr, before: SampleType, last: SampleType) -> Self {
        Self { in_sample: field_bytes(attr, before), in_trailer: trailer_bytes(attr, last) }
    }

    fn of_id(attr: &Attr) -> Option<Self> {
        use SampleType as Field;
        if attr.sample_type.contains(Field::IDENTIFIER) {
            Some(Self::new(attr, Field::empty(), Field::IDENTIFIER))
        } else if attr.sample_type.contains(Field::ID) {
            let before = Field::IP | Field::TID | Field::TIME | Field::ADDR;
            Some(Self::new(attr, before, Field::ID | Field::STREAM_ID | Field::CPU))
        } else {
            None
        }
    }

    #[inline]
    fn read(self, kind: RecordKind, body: Cursor<'_>) -> Option<u64> {
        let start = match kind {
            RecordKind::SAMPLE => self.in_sample,
            _ => body.rest().len().checked_sub(self.in_trailer?)?,
        };
        Cursor::new(body.rest().get(start..)?, body.order).u64()
    }
}

fn field_bytes(attr: &Attr, fields: SampleType) -> usize {
    8 * (attr.sample_type & fields).bits().count_ones() as usize
}

fn trailer_bytes(attr: &Attr, fields: SampleType) -> Option<usize> {
    attr.flags.contains(AttrFlags::SAMPLE_ID_ALL).then(|| field_bytes(attr, fields))
}

//! Finds a record's event, which decides the record's layout.
//!
//! The event is named by an ID inside the record, whose place depends on the event. The format
//! breaks that circle by having every event of a recording put the ID in the same place.

use foldhash::HashMap;

use super::RecordKind;
use super::sample_id::TRAILER_FIELDS;
use crate::bytes::{ByteOrder, Cursor};
use crate::{Attr, AttrFlags, Metadata, SampleType};

#[derive(Debug)]
pub(crate) struct EventTable {
    pub(crate) order: ByteOrder,
    layouts: Vec<Layout>,
    index_by_id: HashMap<u64, usize>,
    /// Absent when every record belongs to the first event.
    id_place: Option<Place>,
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
        Self {
            order: metadata.byte_order,
            layouts: events.clone().map(|(index, event)| Layout::new(index, &event.attr)).collect(),
            index_by_id: events
                .flat_map(|(index, event)| event.ids.iter().map(move |&id| (id, index)))
                .collect(),
            id_place: match metadata.events.as_slice() {
                [first, _, ..] => Place::of_id(&first.attr),
                _ => None,
            },
        }
    }

    #[inline]
    pub(super) fn layout_of(&self, kind: RecordKind, body: Cursor<'_>) -> Option<&Layout> {
        if !kind.is_from_kernel() {
            return None;
        }
        // Records that the recorder made up have ID zero, and the first event's layout.
        let index = match self.id_place.and_then(|place| place.read(kind, body)) {
            None | Some(0) => 0,
            Some(id) => match self.index_by_id.get(&id) {
                Some(&index) => index,
                None if kind == RecordKind::SAMPLE => return None,
                None => 0,
            },
        };
        self.layouts.get(index)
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

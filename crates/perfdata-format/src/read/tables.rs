//! Reads the metadata of a file, from the tables that its header points to.

use std::ops::Range;

use super::Shortfall;
use crate::bytes::{ByteOrder, Cursor};
use crate::header::{EARLY_FEATURES_MAGIC, FileHeader, Prefix, SECTION_SIZE, Section};
use crate::{Attr, Error, Event, FeatureId, Metadata, Words};

pub(super) struct Tables {
    pub(super) metadata: Metadata,
    /// The records that the file really holds.
    pub(super) data: Range<u64>,
    pub(super) shortfall: Option<Shortfall>,
}

pub(super) fn parse(file: &[u8], prefix: Prefix) -> Result<Tables, Error> {
    let header = FileHeader::parse(file, prefix).ok_or(Error::DamagedHeader { part: "header" })?;
    let events = parse_events(file, &header, prefix.order)
        .ok_or(Error::DamagedHeader { part: "event table" })?;
    super::limits::check_events(events.len())?;
    let mut metadata = Metadata { byte_order: prefix.order, events, ..Metadata::default() };

    let (mut data, file_size) = (header.data.range(), file.len() as u64);
    if data.start > file_size || data.start < prefix.size {
        return Err(Error::DamagedHeader { part: "header" });
    }
    if !data.is_empty() && data.end <= file_size {
        refuse_second_recording(file, data.end)?;
    }
    let mut shortfall = None;
    if data.is_empty() || data.end > file_size {
        shortfall = Some(if data.is_empty() { Shortfall::Unfinished } else { Shortfall::CutShort });
        data.end = file_size;
    } else if parse_features(file, &header, &mut metadata).is_none() {
        shortfall = Some(Shortfall::CutShort);
    }
    if shortfall.is_some() {
        parse_early_features(file, &header, &mut metadata);
    }
    Ok(Tables { metadata, data, shortfall })
}

/// Only features may follow the data. A recording that begins within the data, as after a file that
/// is unfinished, is met among the records.
fn refuse_second_recording(file: &[u8], data_end: u64) -> Result<(), Error> {
    match Prefix::find(&file[data_end as usize..]) {
        Some(start) => Err(Error::Joined { offset: data_end + start as u64 }),
        None => Ok(()),
    }
}

fn parse_events(file: &[u8], header: &FileHeader, order: ByteOrder) -> Option<Vec<Event>> {
    let entry_size = usize::try_from(header.attr_entry_size).ok()?;
    let attr_size = entry_size.checked_sub(SECTION_SIZE)?;
    // Sections could overlap, and so claim far more IDs than the file has room for.
    let mut room = file.len();
    let event = |entry: &[u8]| {
        let (attr, ids) = entry.split_at(attr_size);
        let ids = Section::parse(&mut Cursor::new(ids, order))?.of(file)?;
        room = room.checked_sub(ids.len())?;
        let ids = Words::new(ids.as_chunks().0, order).iter().collect();
        Some(Event::unnamed(Attr::parse(attr, order)?, ids))
    };
    let events: Vec<_> =
        header.attrs.of(file)?.chunks_exact(entry_size).map(event).collect::<Option<_>>()?;
    (!events.is_empty()).then_some(events)
}

/// Reads the features that are there, and gives `None` if the file ends before any.
fn parse_features(file: &[u8], header: &FileHeader, metadata: &mut Metadata) -> Option<()> {
    let table = &mut Cursor::new(&file[header.data.range().end as usize..], metadata.byte_order);
    let mut complete = Some(());
    for id in
        (0..=u8::MAX).filter(|&id| header.features[usize::from(id / 64)] >> (id % 64) & 1 != 0)
    {
        match Section::parse(table)?.of(file) {
            Some(section) => metadata.add_feature(FeatureId(id), section),
            None => complete = None,
        }
    }
    complete
}

fn parse_early_features(file: &[u8], header: &FileHeader, metadata: &mut Metadata) -> Option<()> {
    let gap = file.get(header.attrs.range().end as usize..header.data.offset as usize)?;
    let cursor = &mut Cursor::new(gap.strip_prefix(EARLY_FEATURES_MAGIC)?, metadata.byte_order);
    loop {
        let (id, size) = (cursor.u64()?, cursor.u64()?);
        metadata.add_feature(FeatureId(id.try_into().ok()?), cursor.bytes(size)?);
        cursor.bytes(size.next_multiple_of(8) - size)?;
    }
}

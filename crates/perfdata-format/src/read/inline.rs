//! Reads metadata that arrives as records, which is how a pipe carries all of it.

use crate::bytes::{Cursor, lossy, until_nul};
use crate::record::{UPDATE_NAME, UPDATE_SCALE, UPDATE_UNIT};
use crate::{Attr, Event, FeatureId, Metadata, Words};

/// `HEADER_ATTR`: an attribute, then its IDs.
pub(super) fn add_event(metadata: &mut Metadata, mut body: Cursor<'_>) -> Option<()> {
    let size = Attr::stated_size(body.rest(), body.order)?;
    let attr = Attr::parse(body.bytes(size as u64)?, body.order)?;
    let ids = Words::new(body.rest().as_chunks().0, body.order).iter().collect();
    metadata.events.push(Event::unnamed(attr, ids));
    Some(())
}

/// `HEADER_FEATURE`: a feature's number, then its section.
pub(super) fn add_feature(metadata: &mut Metadata, mut body: Cursor<'_>) -> Option<()> {
    let id = FeatureId(body.u64()?.try_into().ok()?);
    // An empty record with the first number that its writer did not know ends the features.
    if !body.rest().is_empty() || [FeatureId::BRANCH_STACK, FeatureId::STAT].contains(&id) {
        metadata.add_feature(id, body.rest());
    }
    Some(())
}

/// `EVENT_UPDATE`: what is updated, an ID of the event, then the value.
pub(super) fn update_event(metadata: &mut Metadata, mut body: Cursor<'_>) -> Option<()> {
    let (kind, id) = (body.u64()?, body.u64()?);
    let event = metadata.events.iter_mut().find(|event| event.ids.contains(&id))?;
    match kind {
        UPDATE_NAME => event.name = Some(lossy(until_nul(body.rest()))),
        UPDATE_UNIT => event.unit = lossy(until_nul(body.rest())),
        UPDATE_SCALE => event.scale_bits = body.u64(),
        _ => {}
    }
    Some(())
}

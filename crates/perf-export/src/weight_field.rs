//! How the formats name weights that are the values of a field.

use perf_session::Event;

/// Such as `'count' of syscalls:sys_enter_write`, if the event is weighed by a field.
pub(crate) fn description(event: &Event) -> Option<String> {
    Some(format!("'{}' of {}", event.weight_field()?, event.name))
}

/// A field has no unit, so only its name can tell, as in `bytes_req`.
pub(crate) fn is_bytes(event: &Event) -> bool {
    event.weight_field().is_some_and(|field| field.split('_').any(|word| word == "bytes"))
}

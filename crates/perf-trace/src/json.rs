//! JSON that is safe to show on a terminal.

use code_image::{Escape, escape_controls};
use serde::Serialize;

/// `value` on one line. JSON itself lets C1 and bidirectional controls stand unescaped in a string.
pub(crate) fn line(value: &impl Serialize) -> String {
    let text = serde_json::to_string(value).expect("its keys are strings");
    escape_controls(&text, Escape::Json, &[])
}

//! JSON that is safe to show on a terminal.

/// `value`, indented. JSON itself lets C1 and bidirectional controls stand unescaped in a string.
pub(crate) fn text(value: &serde_json::Value) -> String {
    code_image::escape_controls(&format!("{value:#}"), code_image::Escape::Json, &['\n'])
}

/// `value`, on one line.
pub(crate) fn line(value: &serde_json::Value) -> String {
    code_image::escape_controls(&value.to_string(), code_image::Escape::Json, &[])
}

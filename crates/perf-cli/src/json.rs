//! JSON that is safe to show on a terminal.

/// `value`, indented. JSON itself lets C1 and bidirectional controls stand unescaped in a string.
pub(crate) fn text(value: &serde_json::Value) -> String {
    let escape = |character: char| {
        if code_image::drives_terminal(character) && character != '\n' {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.to_string()
        }
    };
    format!("{value:#}").chars().map(escape).collect()
}

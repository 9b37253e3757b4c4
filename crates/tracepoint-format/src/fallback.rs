//! Prints a record field by field, where its `print fmt` is of no use.

use crate::Field;
use crate::expr::until_nul;
use crate::printf::{write_decimal, write_hex_bytes, write_prefixed_hex};

/// Appends ` name=value` for each of the tracepoint's own fields that `raw` holds.
pub(crate) fn write_fields(fields: &[Field], raw: &[u8], out: &mut Vec<u8>) {
    for field in fields.iter().filter(|field| !field.name().starts_with("common_")) {
        let Some(bytes) = field.bytes(raw) else { continue };
        out.push(b' ');
        out.extend_from_slice(field.name().as_bytes());
        out.push(b'=');
        match field.integer(raw) {
            Some(value) => write_integer(field, value, out),
            None => write_array(field, bytes, out),
        }
    }
}

fn write_integer(field: &Field, value: u64, out: &mut Vec<u8>) {
    let type_name = field.type_name();
    if type_name.contains('*') || (type_name.contains("long") && !field.is_signed()) {
        write_prefixed_hex(value, out);
    } else if field.is_signed() {
        write_decimal(value.cast_signed(), out);
    } else {
        write_decimal(value, out);
    }
}

fn write_array(field: &Field, bytes: &[u8], out: &mut Vec<u8>) {
    let text = until_nul(bytes);
    let is_printable =
        text.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    // What follows a NUL is stale in a string, but data in any other array.
    let is_whole =
        field.type_name().contains("char") || bytes[text.len()..].iter().all(|&byte| byte == 0);
    if field.element.size == 1 && is_printable && is_whole {
        out.extend_from_slice(text);
    } else {
        out.extend_from_slice(b"ARRAY[");
        write_hex_bytes(bytes, b", ", out);
        out.push(b']');
    }
}

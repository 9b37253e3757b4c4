//! The values of eBPF programs, as JSON.

use bpf_metadata::types::Value;
use serde_json::Value as Json;

/// An address, and bytes that are not text, become hexadecimal strings.
pub fn bpf_value_as_json(value: &Value<'_>) -> Json {
    match value {
        Value::Unsigned(number) => (*number).into(),
        Value::Signed(number) => (*number).into(),
        Value::Boolean(truth) => (*truth).into(),
        Value::Pointer(address) => format!("{address:#x}").into(),
        Value::Name(text) | Value::Text(text) => (*text).into(),
        Value::Bytes(bytes) => {
            bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
        }
        Value::Array(elements) => elements.iter().map(bpf_value_as_json).collect(),
        Value::Fields(fields) => {
            fields.iter().map(|(name, value)| (*name, bpf_value_as_json(value))).collect()
        }
    }
}

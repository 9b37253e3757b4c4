//! Prints an object's messages and maps by their types, as text or as lines of JSON.

use std::collections::HashMap;
use std::io::{self, Write};

use bpf_loader::{Map, MapKind, MessageRef, Object};
use bpf_metadata::types::{Layout, MOST_PADDING, MessageLayouts, Shape, Value};
use event_targets::tools::ToolOutput;
use perf_export::bpf_value_as_json;
use perf_session::printable_text;
use serde_json::{Value as Json, json};

pub(super) struct Printer<W> {
    /// By map.
    layouts: HashMap<String, MessageLayouts>,
    is_json: bool,
    out: W,
}

impl<W: Write> Printer<W> {
    pub(super) fn new(object: &Object, is_json: bool, out: W) -> Self {
        let carriers = object.maps().iter().filter(|map| map.kind.carries_messages());
        let layouts = carriers.map(|map| (map.name.clone(), object.message_layouts(&map.name)));
        Self { layouts: layouts.collect(), is_json, out }
    }

    /// Each map that holds anything, and each section of variables.
    pub(super) fn maps(&mut self, maps: &[Map]) -> anyhow::Result<()> {
        let is_shown = |map: &&Map| map.info().kind.holds_entries() && !map.holds_constants();
        for map in
            maps.iter().filter(is_shown).filter(|map| !map.info().name.starts_with("__bpf_usdt"))
        {
            let name = &map.info().name;
            let entries = match map.entries() {
                Ok(entries) => entries,
                Err(error) => {
                    log::warn!("{error}");
                    continue;
                }
            };
            let (key_layout, value_layout) = map.layouts();
            if map.info().kind == MapKind::STACK_TRACE {
                self.stacks(map, &entries)?;
            } else if let (true, [(_, bytes)]) = (map.holds_variables(), &entries[..]) {
                let Value::Fields(variables) = read(value_layout, bytes) else { continue };
                self.entries(
                    name,
                    variables.into_iter().map(|(name, value)| (Value::Name(name), value)),
                )?;
            } else {
                // An array always has all its entries, of which most are often unused.
                let is_used = |value: &[u8]| {
                    !map.info().kind.is_array() || value.iter().any(|&byte| byte != 0)
                };
                let mut shown: Vec<_> = (entries.iter().filter(|(_, value)| is_used(value)))
                    .map(|(key, value)| (read(key_layout, key), value_of(map, value)))
                    .collect();
                shown.sort();
                self.entries(name, shown)?;
            }
        }
        Ok(self.out.flush()?)
    }

    /// The kernel's frames get names. Nothing says whose a user stack is.
    fn stacks(&mut self, map: &Map, entries: &[(Vec<u8>, Vec<u8>)]) -> anyhow::Result<()> {
        let Ok(mut stacks) = map.stack_traces() else { return Ok(()) };
        let ids =
            entries.iter().filter_map(|(key, _)| Some(u32::from_ne_bytes(*key.first_chunk()?)));
        let mut named = Vec::new();
        for id in ids {
            named.push((
                id,
                stacks.kernel(id.into())?.iter().map(ToString::to_string).collect::<Vec<_>>(),
            ));
        }
        named.sort();
        let entries = named.iter().map(|(id, frames)| {
            let frames = frames.iter().map(|frame| Value::Name(frame)).collect();
            (Value::Unsigned((*id).into()), Value::Array(frames))
        });
        Ok(self.entries(&map.info().name, entries)?)
    }

    fn entries<'a>(
        &mut self,
        map: &str,
        entries: impl IntoIterator<Item = (Value<'a>, Value<'a>)>,
    ) -> io::Result<()> {
        for (index, (key, value)) in entries.into_iter().enumerate() {
            if self.is_json {
                let (key, value) = (bpf_value_as_json(&key), bpf_value_as_json(&value));
                self.json(&json!({ "map": map, "key": key, "value": value }))?;
                continue;
            }
            if index == 0 {
                writeln!(self.out, "\n{}:", printable_text(map.as_bytes()))?;
            }
            writeln!(self.out, "  {key} = {value}")?;
        }
        Ok(())
    }

    fn json(&mut self, line: &Json) -> io::Result<()> {
        writeln!(self.out, "{}", crate::json::line(line))
    }
}

impl<W: Write> ToolOutput for Printer<W> {
    fn message(&mut self, message: MessageRef<'_>) -> io::Result<()> {
        let padding = if message.sender.is_some() { MOST_PADDING } else { 0 };
        let typed =
            self.layouts.get(message.map).and_then(|layouts| layouts.read(message.bytes, padding));
        let untyped = || ("", message.text().map_or(Value::Bytes(message.bytes), Value::Text));
        let (structure, value) = typed.unwrap_or_else(untyped);
        if !self.is_json {
            let words = [message.map, ": ", structure, if structure.is_empty() { "" } else { " " }]
                .concat();
            return writeln!(self.out, "{}{value}", printable_text(words.as_bytes()));
        }
        let mut line = json!({ "map": message.map });
        if let Some(sender) = message.sender {
            let fields = [
                ("time_ns", sender.time),
                ("cpu", sender.cpu.into()),
                ("pid", sender.pid.into()),
                ("tid", sender.tid.into()),
            ];
            fields.into_iter().for_each(|(name, number)| line[name] = number.into());
        }
        let key = match value {
            Value::Text(_) => "text",
            Value::Bytes(_) => "bytes",
            _ => {
                line["type"] = structure.into();
                "fields"
            }
        };
        line[key] = bpf_value_as_json(&value);
        self.json(&line)
    }

    fn iterated(&mut self, program: &str, output: &[u8]) -> io::Result<()> {
        let lines = output.strip_suffix(b"\n").unwrap_or(output).split(|&byte| byte == b'\n');
        for line in lines.filter(|_| !output.is_empty()) {
            if self.is_json {
                self.json(&json!({ "program": program, "text": String::from_utf8_lossy(line) }))?;
            } else {
                writeln!(self.out, "{}", printable_text(line))?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Without BTF, what has the size of a number is shown as one.
fn read<'a>(layout: &'a Layout, bytes: &'a [u8]) -> Value<'a> {
    match (&layout.shape, bytes) {
        (Shape::Bytes, &[a, b, c, d]) => Value::Unsigned(u32::from_ne_bytes([a, b, c, d]).into()),
        (Shape::Bytes, &[a, b, c, d, e, f, g, h]) => {
            Value::Unsigned(u64::from_ne_bytes([a, b, c, d, e, f, g, h]))
        }
        _ => layout.read(bytes).unwrap_or(Value::Bytes(bytes)),
    }
}

fn value_of<'a>(map: &'a Map, bytes: &'a [u8]) -> Value<'a> {
    let layout = map.layouts().1;
    if !map.info().kind.is_per_cpu() {
        return read(layout, bytes);
    }
    let each = bytes.chunks(layout.size.next_multiple_of(8).max(8));
    Value::Array(each.map(|one| read(layout, &one[..layout.size])).collect())
}

//! Turns the stored fields of a tracepoint back into a record, and describes that.
//!
//! Each field has a slot, in order: eight bytes for a number, and for the others four that say where
//! their bytes are.

use std::fmt::Write;

use super::table::{Lists, Numbers, Rows, Texts};
use crate::Error;
use crate::tables::{ARRAY_FIELDS, NUMBER_FIELDS, TEXT_FIELDS};

const NUMBER_SIZE: usize = 8;
const LOCATOR_SIZE: usize = 4;

/// A field's name, and that of the column that has it.
type Field = (String, String);

pub(super) struct FieldColumns {
    numbers: Lists<(Texts, Numbers)>,
    texts: Lists<(Texts, Texts)>,
    arrays: Lists<(Texts, Lists<Numbers>)>,
}

/// The text of tracefs's `format` file. It prints each field as `NAME=VALUE`.
pub(super) fn format(id: u64, fields: &[Field]) -> String {
    let mut text = format!("name: event{id}\nID: {id}\nformat:\n");
    let (mut offset, mut words, mut arguments) = (0, Vec::new(), String::new());
    // A probe's array of strings is stored as `NAME[0]` and so on.
    for same in fields.chunk_by(|(one, _), (next, _)| array_name(one) == array_name(next)) {
        let (name, column) = (array_name(&same[0].0), same[0].1.as_str());
        let size = same.iter().map(slot_size).sum::<usize>();
        let (type_name, conversion, argument) = match column {
            NUMBER_FIELDS => ("s64", "%lld", format!("REC->{name}")),
            TEXT_FIELDS => ("__data_loc char[]", "%s", format!("__get_str({name})")),
            _ => {
                let (start, bytes) = ("__get_dynamic_array", "__get_dynamic_array_len");
                let array = format!("__print_array({start}({name}), {bytes}({name}) / 8, 8)");
                ("__data_loc s64[]", "%s", array)
            }
        };
        _ = writeln!(
            text,
            "\tfield:{type_name} {name};\toffset:{offset};\tsize:{size};\tsigned:1;"
        );
        _ = write!(arguments, ", {argument}");
        words.push(format!("{name}={conversion}"));
        offset += size;
    }
    text + &format!("\nprint fmt: \"{}\"{arguments}\n", words.join(" "))
}

impl FieldColumns {
    pub(super) fn of(rows: &Rows<'_>) -> Result<Self, Error> {
        fn maps<T>(
            rows: &Rows<'_>,
            column: &str,
            values: fn(&Rows<'_>) -> Result<T, Error>,
        ) -> Result<Lists<(Texts, T)>, Error> {
            rows.lists(column)?.map(|entries| Ok((entries.texts("key")?, values(&entries)?)))
        }
        Ok(Self {
            numbers: maps(rows, NUMBER_FIELDS, |entries| entries.numbers("value"))?,
            texts: maps(rows, TEXT_FIELDS, |entries| entries.texts("value"))?,
            arrays: maps(rows, ARRAY_FIELDS, |entries| {
                entries.lists("value")?.map(|elements| elements.numbers("element"))
            })?,
        })
    }

    /// Replaces `raw` with a row's record.
    pub(super) fn write(&self, row: usize, fields: &[Field], raw: &mut Vec<u8>) {
        raw.clear();
        raw.resize(fields.iter().map(slot_size).sum(), 0);
        let mut slot = 0;
        for field @ (name, column) in fields {
            if column == NUMBER_FIELDS {
                let number = find(&self.numbers, row, name).and_then(|(values, at)| values.get(at));
                raw[slot..][..NUMBER_SIZE].copy_from_slice(&number.unwrap_or(0).to_ne_bytes());
            } else {
                let start = raw.len();
                self.append_bytes(row, field, raw);
                let locator = ((raw.len() - start) << 16 | start) as u32;
                raw[slot..][..LOCATOR_SIZE].copy_from_slice(&locator.to_ne_bytes());
            }
            slot += slot_size(field);
        }
        // With its length before it, it must end at a whole word.
        raw.resize((raw.len() + 4).next_multiple_of(8) - 4, 0);
    }

    fn append_bytes(&self, row: usize, (name, column): &Field, raw: &mut Vec<u8>) {
        if column == TEXT_FIELDS {
            let text = find(&self.texts, row, name).and_then(|(values, at)| values.get(at));
            raw.extend(text.unwrap_or_default().bytes().chain([0]));
        } else if let Some((arrays, at)) = find(&self.arrays, row, name) {
            let elements = arrays.range(at).map(|element| arrays.elements.get(element));
            raw.extend(elements.flat_map(|number| number.unwrap_or(0).to_ne_bytes()));
        }
    }
}

/// The values of a column of maps, and the position among them of one row's for `name`.
fn find<'m, T>(maps: &'m Lists<(Texts, T)>, row: usize, name: &str) -> Option<(&'m T, usize)> {
    let (keys, values) = &maps.elements;
    Some((values, maps.range(row).find(|&entry| keys.get(entry) == Some(name))?))
}

fn slot_size((_, column): &Field) -> usize {
    if column == NUMBER_FIELDS { NUMBER_SIZE } else { LOCATOR_SIZE }
}

fn array_name(key: &str) -> &str {
    key.split_once('[').map_or(key, |(name, _)| name)
}

//! The names that a `print fmt` gives to the values of fields.

use crate::expr::{Int, Text};
use crate::printf::Template;
use crate::{Field, Format};

/// The table of one `__print_flags` or `__print_symbolic`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueNames<'a> {
    /// The field whose values it names.
    pub field: &'a Field,
    /// What joins the names, if they are those of bits.
    pub delimiter: Option<Vec<u8>>,
    /// The values and their names. Only a signed field's whole values can be negative.
    pub names: Vec<(i128, Vec<u8>)>,
}

impl Format {
    /// The tables of its `print fmt`, if that can be evaluated outside the kernel.
    #[doc(hidden)]
    pub fn value_names(&self) -> Vec<ValueNames<'_>> {
        let mut tables = Vec::new();
        if let Ok(template) = Template::compile(self) {
            template.texts().for_each(|text| self.collect_tables(text, &mut tables));
        }
        tables
    }

    fn collect_tables<'a>(&'a self, text: &Text, tables: &mut Vec<ValueNames<'a>>) {
        let (value, delimiter, names) = match text {
            Text::Flags(value, delimiter, names) => (value, Some(delimiter.to_vec()), names),
            Text::Symbol(value, names) => (value, None, names),
            Text::Choice(_, texts) => {
                let known = tables.len();
                texts.iter().for_each(|text| self.collect_tables(text, tables));
                // In `state ? __print_flags(state, ...) : "R"`, the text stands for no flags.
                if let [Text::Flags(..), Text::Literal(name)] = &**texts
                    && let Some(table) = tables.get_mut(known)
                {
                    table.names.push((0, name.to_vec()));
                }
                return;
            }
            _ => return,
        };
        let offset = first_field(value);
        let Some(field) = self.fields().iter().find(|field| Some(field.offset()) == offset) else {
            return;
        };
        let has_sign = field.is_signed() && delimiter.is_none();
        let as_read = |key: u64| -> i128 {
            if has_sign { field.element.wrap(key).cast_signed().into() } else { key.into() }
        };
        let names = names.iter().map(|(key, name)| (as_read(*key), name.to_vec())).collect();
        tables.push(ValueNames { field, delimiter, names });
    }
}

/// The offset of the first field that `value` reads.
fn first_field(value: &Int) -> Option<usize> {
    match value {
        Int::Field(offset, _) => Some(*offset),
        Int::Convert(operand, _) => first_field(operand),
        Int::Binary(_, operands, _) => operands.iter().find_map(first_field),
        Int::Choice(operands) => operands.iter().find_map(first_field),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_found_behind_masks_and_conditions() {
        let text = br#"name: a
ID: 1
format:
    field:int error; offset:0; size:4; signed:1;
    field:u8 mode; offset:4; size:1; signed:0;

print fmt: "%s %s", __print_symbolic(REC->error, { -2, "GONE" }),
    REC->mode ? __print_flags(REC->mode & 3, "|", { 2, "W" }) : "none""#;
        let format = Format::parse("demo", text).unwrap();
        let table = |field, delimiter, names: &[(i128, &str)]| ValueNames {
            field: format.field(field).unwrap(),
            delimiter,
            names: names.iter().map(|&(value, name)| (value, name.into())).collect(),
        };
        let expected = [
            table("error", None, &[(-2, "GONE")]),
            table("mode", Some("|".into()), &[(2, "W"), (0, "none")]),
        ];
        assert_eq!(format.value_names(), expected);
    }
}

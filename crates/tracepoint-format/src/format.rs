//! A tracepoint's `format` file.

use memchr::memmem;

use crate::abi::Abi;
use crate::{Error, Field};

/// The description of one tracepoint: its name, its number and the layout of its records.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Format {
    system: String,
    name: String,
    id: u64,
    fields: Vec<Field>,
    pub(crate) print_fmt: Vec<u8>,
    pub(crate) abi: Abi,
}

impl Format {
    /// Parses the text of `events/SYSTEM/NAME/format`, for records in this machine's byte order.
    pub fn parse(system: &str, text: &[u8]) -> Result<Self, Error> {
        Self::parse_for(Abi::NATIVE, system, text)
    }

    pub(crate) fn parse_for(abi: Abi, system: &str, text: &[u8]) -> Result<Self, Error> {
        const PRINT_FMT: &[u8] = b"print fmt:";
        // The format string may hold line breaks, so it runs to the end of the file.
        let (head, print_fmt) = match memmem::find(text, PRINT_FMT) {
            Some(at) => (&text[..at], text[at + PRINT_FMT.len()..].trim_ascii()),
            None => (text, &[][..]),
        };
        let head = String::from_utf8_lossy(head);
        let (mut name, mut id, mut fields) = (None, None, Vec::new());
        for (index, line) in head.lines().enumerate() {
            let bad_line = || Error::BadLine { number: index + 1, text: line.trim().to_owned() };
            match line.split_once(':').map(|(key, value)| (key.trim(), value.trim())) {
                Some(("name", value)) => name = Some(value),
                Some(("ID", value)) => id = Some(value.parse().map_err(|_| bad_line())?),
                Some(("field" | "field special", value)) => {
                    fields.push(Field::parse(value, abi).ok_or_else(bad_line)?);
                }
                _ => {}
            }
        }
        Ok(Self {
            system: system.to_owned(),
            name: name.ok_or(Error::MissingLine { key: "name" })?.to_owned(),
            id: id.ok_or(Error::MissingLine { key: "ID" })?,
            fields,
            print_fmt: print_fmt.to_vec(),
            abi,
        })
    }

    /// The group that the tracepoint is in: `sched` in `sched:sched_switch`.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// The tracepoint's name: `sched_switch` in `sched:sched_switch`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tracepoint's number, which is the `config` of its event attribute.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Every field in order, starting with the `common_` ones that all tracepoints have.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field of this name. A tracepoint's own field hides a common one.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().rfind(|field| field.name() == name)
    }
}

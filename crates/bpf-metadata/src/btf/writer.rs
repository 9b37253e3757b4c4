//! Writes layouts as BTF, in this machine's byte order. It is for our own reader, not the kernel's.

use object::Endianness;

use super::types::{BOOLEAN, FLAG, Kind, Linkage, SIGNED};
use crate::layout::{Layout, Shape};

pub(crate) struct BtfWriter {
    types: Vec<u32>,
    last_id: u32,
    strings: Vec<u8>,
}

impl Default for BtfWriter {
    fn default() -> Self {
        Self { types: Vec::new(), last_id: 0, strings: vec![0] }
    }
}

impl BtfWriter {
    pub(crate) fn section<'a>(
        &mut self,
        name: &str,
        variables: impl Iterator<Item = (&'a str, &'a Layout)>,
    ) {
        let mut items = Vec::new();
        for (name, layout) in variables {
            let of_type = self.layout(layout);
            let id = self.add(name, Kind::Variable.info(0), of_type, &[Linkage::Global as u32]);
            items.push([id, 0, layout.size as u32]);
        }
        self.add(name, Kind::Section.info(items.len()), 0, items.as_flattened());
    }

    pub(crate) fn finish(self) -> Vec<u8> {
        super::assemble(Endianness::default(), &self.types, &self.strings)
    }

    fn layout(&mut self, layout: &Layout) -> u32 {
        let size = layout.size as u32;
        let mut integer = |encoding| self.add("", Kind::Integer.info(0), size, &[encoding]);
        match &layout.shape {
            Shape::Integer { is_signed } => integer(if *is_signed { SIGNED } else { 0 }),
            Shape::Boolean => integer(BOOLEAN),
            Shape::Pointer => self.add("", Kind::Pointer.info(0), 0, &[]),
            // It is the one kind that has a size and nothing to read.
            Shape::Bytes => self.add("", Kind::Float.info(0), size, &[]),
            Shape::Characters => {
                self.array(&Layout { size: 1, shape: Shape::Integer { is_signed: true } }, size)
            }
            Shape::Array(element) => self.array(element, size),
            Shape::Enum { is_signed, enumerators } => {
                let words = enumerators.iter().flat_map(|(name, value)| {
                    [self.name(name), *value as u32, (value >> 32) as u32]
                });
                let words: Vec<_> = words.collect();
                let sign = if *is_signed { FLAG } else { 0 };
                self.add("", Kind::Enum64.info(enumerators.len()) | sign, size, &words)
            }
            Shape::Composite { name, fields } => {
                // A member that starts past 2 MiB cannot be stated.
                let near = fields.iter().filter(|field| field.bit_offset >> 24 == 0);
                let members = near.map(|field| {
                    let place = (field.bit_width << 24 | field.bit_offset) as u32;
                    [self.name(&field.name), self.layout(&field.layout), place]
                });
                let members: Vec<_> = members.collect();
                self.add(
                    name,
                    Kind::Struct.info(members.len()) | FLAG,
                    size,
                    members.as_flattened(),
                )
            }
        }
    }

    fn array(&mut self, element: &Layout, size: u32) -> u32 {
        let (id, length) =
            (self.layout(element), size.checked_div(element.size as u32).unwrap_or(0));
        self.add("", Kind::Array.info(0), 0, &[id, id, length])
    }

    fn add(&mut self, name: &str, info: u32, size_or_type: u32, rest: &[u32]) -> u32 {
        let name = self.name(name);
        self.types.extend([name, info, size_or_type].iter().chain(rest));
        self.last_id += 1;
        self.last_id
    }

    fn name(&mut self, name: &str) -> u32 {
        let offset = self.strings.len() as u32;
        self.strings.extend(name.bytes().chain([0]));
        offset
    }
}

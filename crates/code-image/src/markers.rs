//! SystemTap's statically defined tracing (SDT) markers.

use object::Endianness;
use object::elf::FileHeader32;
use object::read::elf::NoteIterator;

use crate::{Image, LinkAddr};

/// A place that a program's author marked for tracing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marker {
    /// The program or library that defines it.
    pub provider: String,
    /// Its name.
    pub name: String,
    /// Its instruction.
    pub address: LinkAddr,
    /// A counter that the program tests before it computes the arguments.
    pub semaphore: Option<LinkAddr>,
    /// `SIZE@OPERAND` for each argument, in the architecture's assembly syntax.
    pub arguments: String,
}

impl Image {
    /// Its SDT markers, as far as they are sound.
    pub fn markers(&self) -> Vec<Marker> {
        let bytes = self.section_named(b".note.stapsdt").and_then(|section| self.contents(section));
        // Notes have one layout in both classes.
        let notes = NoteIterator::<FileHeader32<Endianness>>::new(
            self.endian,
            4,
            bytes.as_deref().unwrap_or_default(),
        );
        let notes = notes.into_iter().flatten().map_while(Result::ok);
        notes
            .filter(|note| note.name() == b"stapsdt")
            .filter_map(|note| self.marker(note.desc()))
            .collect()
    }

    fn marker(&self, description: &[u8]) -> Option<Marker> {
        let size = if self.is_64_bit() { 8 } else { 4 };
        let word = |index: usize| match size {
            8 => self.u64_at(description, index * size),
            _ => self.u32_at(description, index * size).map(u64::from),
        };
        let (address, stated_base, semaphore) = (word(0)?, word(1)?, word(2)?);
        // A tool that moves the code, such as prelink, moves this section too, but not the notes.
        let shift = self
            .section_range(".stapsdt.base")
            .map_or(0, |base| base.start.wrapping_sub(stated_base));
        let mut texts = description[3 * size..]
            .split(|&byte| byte == 0)
            .map(|text| String::from_utf8_lossy(text).into_owned());
        Some(Marker {
            provider: texts.next()?,
            name: texts.next()?,
            address: LinkAddr(address.wrapping_add(shift)),
            semaphore: (semaphore != 0).then(|| LinkAddr(semaphore.wrapping_add(shift))),
            arguments: texts.next().unwrap_or_default(),
        })
    }
}

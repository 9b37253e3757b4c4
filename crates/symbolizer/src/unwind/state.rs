//! What is known of a frame: some registers, and some of the stack.

use super::StackEnd;
use super::arch::Layout;

/// A register's place in [`Registers`]: its DWARF number, but for ppc64's link register.
pub(super) type Slot = u8;

const SLOTS: usize = 33;

#[derive(Clone)]
pub(super) struct Registers {
    values: [u64; SLOTS],
    known: u64,
    /// The stack pointer is only a lower bound, as after following an arm64 frame record.
    pub(super) is_sp_vague: bool,
}

impl Registers {
    pub(super) fn sampled(layout: &Layout, register: &dyn Fn(u32) -> Option<u64>) -> Self {
        let mut registers = Self { values: [0; SLOTS], known: 0, is_sp_vague: false };
        for (slot, &number) in (0..).zip(layout.sampled) {
            registers.set(slot, register(number.into()));
        }
        registers
    }

    pub(super) fn get(&self, slot: Slot) -> Option<u64> {
        let value = *self.values.get(usize::from(slot))?;
        (self.known & 1 << slot != 0).then_some(value)
    }

    /// A register is unknown when the place where it was saved was not copied.
    pub(super) fn require(&self, slot: Slot) -> Result<u64, StackEnd> {
        self.get(slot).ok_or(StackEnd::CopyTooSmall)
    }

    pub(super) fn set(&mut self, slot: Slot, value: Option<u64>) {
        self.values[usize::from(slot)] = value.unwrap_or(0);
        self.known = self.known & !(1 << slot) | u64::from(value.is_some()) << slot;
    }
}

pub(super) struct Stack<'a> {
    pub(super) start: u64,
    pub(super) bytes: &'a [u8],
    pub(super) is_big_endian: bool,
}

impl Stack<'_> {
    pub(super) fn word(&self, address: u64) -> Result<u64, StackEnd> {
        let offset = usize::try_from(address.wrapping_sub(self.start)).ok();
        let bytes = offset.and_then(|offset| self.bytes.get(offset..)?.first_chunk());
        let bytes = *bytes.ok_or(StackEnd::CopyTooSmall)?;
        Ok(if self.is_big_endian { u64::from_be_bytes(bytes) } else { u64::from_le_bytes(bytes) })
    }

    /// The number in the `size` bytes at `address`.
    pub(super) fn number(&self, address: u64, size: u8) -> Result<u64, StackEnd> {
        if !(1..=8).contains(&size) {
            return Err(StackEnd::Damaged);
        }
        let (word, spare) = (self.word(address)?, 64 - 8 * size);
        Ok(if self.is_big_endian { word >> spare } else { word << spare >> spare })
    }

    /// Whether `address` is just below the sampled stack pointer, where nothing is copied.
    pub(super) fn is_in_red_zone(&self, address: u64) -> bool {
        (1..=512).contains(&self.start.wrapping_sub(address))
    }
}

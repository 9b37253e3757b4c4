//! What is known of a frame: some registers, and some of the stack.

use super::arch::Layout;
use super::{FrameState, StackEnd};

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
    const UNKNOWN: Self = Self { values: [0; SLOTS], known: 0, is_sp_vague: false };

    pub(super) fn of_frame(layout: &Layout, frame: FrameState) -> Self {
        let mut registers = Self::UNKNOWN;
        registers.set(layout.sp, Some(frame.sp));
        registers.set(layout.fp, frame.fp);
        layout.link.inspect(|&link| registers.set(link, frame.link));
        registers
    }

    pub(super) fn sampled(layout: &Layout, register: &dyn Fn(u32) -> Option<u64>) -> Self {
        let mut registers = Self::UNKNOWN;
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

/// The part of a stack that was copied.
#[derive(Clone, Copy, Debug)]
pub struct Stack<'a> {
    /// The address of the first byte.
    pub start: u64,
    /// What was there.
    pub bytes: &'a [u8],
    /// The order of a word's bytes.
    pub is_big_endian: bool,
}

impl Stack<'_> {
    /// The word at `address`, if that was copied.
    pub fn word(&self, address: u64) -> Result<u64, StackEnd> {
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

//! An object's code while it is fitted to this kernel.

use crate::instruction::{CALL, Decoded, INSTRUCTION_SIZE, Instruction, Register, WIDE_LOAD};
use crate::instruction::{encode, wide_load};

/// Calls of helpers from this number up, which no kernel has, stand for what could not be fitted.
pub(crate) const FIRST_TRAP: i32 = 0xbad_0000;

/// The object's bytes. Positions are those of instructions that `crate::elf` has checked.
pub(crate) struct Patches {
    pub(crate) bytes: Vec<u8>,
    /// What each trap stands for.
    pub(crate) traps: Vec<String>,
}

impl Patches {
    pub(crate) fn get(&self, position: usize) -> Decoded {
        let bytes = self.bytes.get(position..).and_then(<[u8]>::first_chunk);
        bytes.map(Decoded::from).unwrap_or_default()
    }

    pub(crate) fn set(&mut self, position: usize, instructions: &[Instruction]) {
        let bytes = instructions.as_flattened();
        if let Some(place) = self.bytes.get_mut(position..position + bytes.len()) {
            place.copy_from_slice(bytes);
        }
    }

    /// Gives a wide load another value.
    pub(crate) fn set_wide(&mut self, position: usize, meaning: Register, value: u64) {
        self.set(position, &wide_load(self.get(position).to, meaning, value));
    }

    /// Has the verifier refuse any program that can reach this instruction. Programs that serve
    /// many kernels test what exists first, and so never do.
    pub(crate) fn trap(&mut self, position: usize, reason: String) {
        let call = encode(CALL, 0, 0, 0, FIRST_TRAP + self.traps.len() as i32);
        if self.get(position).code == WIDE_LOAD {
            self.set(position + INSTRUCTION_SIZE, &[call]);
        }
        self.set(position, &[call]);
        self.traps.push(reason);
    }
}

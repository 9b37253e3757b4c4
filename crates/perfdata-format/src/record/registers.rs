//! The registers in a sample.

use crate::Words;
use crate::bytes::{Cursor, Encoder};

/// Register values, numbered as in the architecture's `asm/perf_regs.h`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers<'a> {
    abi: u64,
    mask: u64,
    values: Words<'a>,
}

impl<'a> Registers<'a> {
    /// `values` has a word for each bit of `mask`, in order.
    pub fn new(abi: u64, mask: u64, values: Words<'a>) -> Self {
        Self { abi, mask, values }
    }

    /// 1 for 32-bit code, 2 for 64-bit code, and 0 when there are no values, as for the user
    /// registers of a kernel thread.
    pub fn abi(&self) -> u64 {
        self.abi
    }

    /// The value of a register, if it was sampled.
    pub fn get(&self, number: u32) -> Option<u64> {
        let bit = 1u64.checked_shl(number).filter(|bit| self.mask & bit != 0)?;
        self.values.get((self.mask & (bit - 1)).count_ones() as usize)
    }

    /// The number and value of each sampled register, in order of number.
    pub fn iter(&self) -> impl Iterator<Item = (u32, u64)> + use<'a> {
        let mask = self.mask;
        (0..u64::BITS).filter(move |number| mask >> number & 1 != 0).zip(self.values.iter())
    }

    #[inline]
    pub(super) fn parse(body: &mut Cursor<'a>, mask: u64) -> Option<Self> {
        match body.u64()? {
            0 => Some(Self::default()),
            abi => Some(Self { abi, mask, values: Words::parse(body, mask.count_ones().into())? }),
        }
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>, mask: u64) {
        body.u64(self.abi);
        if self.abi != 0 {
            for number in (0..u64::BITS).filter(|number| mask >> number & 1 != 0) {
                body.u64(self.get(number).unwrap_or(0));
            }
        }
    }
}

//! Go's encoding of a number that changes along a function's instructions, such as their line.

/// Gives each value with the offset in the function at which it ends.
pub(super) struct Values<'a> {
    bytes: &'a [u8],
    quantum: u64,
    value: i32,
    end: u64,
}

impl<'a> Values<'a> {
    pub(super) fn new(bytes: &'a [u8], quantum: u64) -> Self {
        Self { bytes, quantum, value: -1, end: 0 }
    }

    pub(super) fn at(mut self, offset: u64) -> Option<i32> {
        self.find(|&(_, end)| offset < end).map(|(value, _)| value)
    }

    fn number(&mut self) -> Option<u32> {
        let mut number = 0;
        for shift in (0..32).step_by(7) {
            let byte = *self.bytes.split_off_first()?;
            number |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }
}

impl Iterator for Values<'_> {
    type Item = (i32, u64);

    fn next(&mut self) -> Option<Self::Item> {
        // Only the first value may be the same as the one before.
        let change = self.number().filter(|&change| change != 0 || self.end == 0)?;
        let change = (change >> 1).cast_signed() ^ -(change & 1).cast_signed();
        self.value = self.value.wrapping_add(change);
        self.end = self.end.checked_add(u64::from(self.number()?) * self.quantum)?;
        Some((self.value, self.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_rise_and_fall_until_a_zero() {
        let bytes = [2, 4, 0x90, 0x03, 1, 15, 2, 0, 2, 2];
        assert_eq!(Vec::from_iter(Values::new(&bytes, 4)), [(0, 16), (200, 20), (192, 28)]);
        assert_eq!(
            [15, 16, 28].map(|at| Values::new(&bytes, 4).at(at)),
            [Some(0), Some(200), None]
        );
    }
}

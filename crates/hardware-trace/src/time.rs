//! Converts the hardware's counter to the recording's clock, as `linux/perf_event.h` describes.

/// The fields of `perf_event_mmap_page` for that.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    pub(crate) shift: u32,
    pub(crate) multiplier: u64,
    pub(crate) zero: u64,
    /// Where a counter that is narrower than 64 bits stood, and the mask of its bits.
    pub(crate) short_counter: Option<(u64, u64)>,
}

impl Clock {
    /// From the words of a `TIME_CONV` record, of which old ones have three.
    pub(crate) fn of_record(words: &[u64]) -> Option<Self> {
        let &[shift, multiplier, zero, ..] = words else { return None };
        let short_counter = match words[3..] {
            [cycles, mask, abilities, ..] if abilities >> 8 & 0xff != 0 => Some((cycles, mask)),
            _ => None,
        };
        Some(Self { shift: shift.min(63) as u32, multiplier, zero, short_counter })
    }

    #[inline]
    pub(crate) fn nanoseconds(&self, ticks: u64) -> u64 {
        let ticks = self
            .short_counter
            .map_or(ticks, |(start, mask)| start.wrapping_add(ticks.wrapping_sub(start) & mask));
        let scaled = (u128::from(ticks) * u128::from(self.multiplier)) >> self.shift;
        self.zero.wrapping_add(scaled as u64)
    }

    /// How many ticks a length of time has.
    pub(crate) fn ticks_in(&self, nanoseconds: u64) -> u64 {
        let ticks = (u128::from(nanoseconds) << self.shift).checked_div(self.multiplier.into());
        ticks.map_or(nanoseconds, |ticks| ticks.try_into().unwrap_or(u64::MAX))
    }
}

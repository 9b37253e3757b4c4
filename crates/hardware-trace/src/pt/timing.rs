//! Follows the time and the count of cycles through `TSC`, `TMA`, `MTC`, `CYC` and `CBR` packets.

use super::settings::Settings;

/// A `TSC` packet lacks the bits from this one up.
const TSC_BITS: u32 = 56;

#[derive(Debug)]
pub(super) struct Timing<'s> {
    settings: &'s Settings,
    /// The time-stamp counter, as far as it is known. It never goes back.
    pub(super) ticks: u64,
    /// The cycles that have passed with tracing on, and that no step has taken yet.
    pub(super) cycles: u64,
    pub(super) is_tracing: bool,
    /// A value of the counter that is near enough to give its highest bits.
    reference: u64,
    /// The ticks and the payload of the latest `MTC`, or of the one before a `TMA`.
    crystal: Option<Crystal>,
    /// The last ticks that were not worked out from cycles, and the cycles since.
    exact_ticks: u64,
    cycles_since: u64,
    core_ratio: u64,
}

#[derive(Clone, Copy, Debug)]
struct Crystal {
    /// The ticks from which `periods` are counted.
    start: u64,
    periods: u64,
    payload: u8,
    /// Which bits of `payload` are known.
    mask: u8,
}

impl<'s> Timing<'s> {
    pub(super) fn new(settings: &'s Settings, reference: u64) -> Self {
        let (ticks, cycles, exact_ticks, cycles_since, core_ratio) = Default::default();
        Self {
            settings,
            ticks,
            cycles,
            is_tracing: false,
            reference,
            crystal: None,
            exact_ticks,
            cycles_since,
            core_ratio,
        }
    }

    pub(super) fn tsc(&mut self, low_bits: u64) {
        let difference =
            (low_bits.wrapping_sub(self.reference) << (64 - TSC_BITS)) as i64 >> (64 - TSC_BITS);
        self.advance_exactly(self.reference.checked_add_signed(difference).unwrap_or(low_bits));
        self.crystal = None;
    }

    /// It follows a `TSC`, and has the low 16 bits of the crystal clock then.
    pub(super) fn tma(&mut self, crystal: u16, fast_counter: u16) {
        let shift = self.settings.mtc_shift;
        let Some(since_period) = self.ticks_of_crystal(u64::from(crystal) & ((1 << shift) - 1))
        else {
            return;
        };
        self.crystal = Some(Crystal {
            start: self
                .exact_ticks
                .saturating_sub(u64::from(fast_counter).saturating_add(since_period)),
            periods: 0,
            payload: (crystal >> shift) as u8,
            mask: (u16::MAX >> shift) as u8,
        });
    }

    pub(super) fn mtc(&mut self, payload: u8) {
        let Some(last) = self.crystal else { return };
        // The same payload again has gone all the way round.
        let passed = u64::from(payload.wrapping_sub(last.payload).wrapping_sub(1) & last.mask) + 1;
        let periods = last.periods + passed;
        self.crystal = Some(Crystal { periods, payload, mask: u8::MAX, ..last });
        if let Some(ticks) = self.ticks_of_crystal(periods << self.settings.mtc_shift) {
            self.advance_exactly(last.start.saturating_add(ticks));
        }
    }

    #[inline]
    pub(super) fn cyc(&mut self, cycles: u64) {
        self.cycles_since = self.cycles_since.saturating_add(cycles);
        if self.is_tracing {
            self.cycles = self.cycles.saturating_add(cycles);
        }
        let ticks =
            self.cycles_since.saturating_mul(self.settings.base_ratio).checked_div(self.core_ratio);
        if let Some(ticks) = ticks.filter(|_| self.exact_ticks != 0) {
            self.ticks = self.ticks.max(self.exact_ticks.saturating_add(ticks));
        }
    }

    pub(super) fn cbr(&mut self, ratio: u8) {
        if self.core_ratio != 0 {
            (self.exact_ticks, self.cycles_since) = (self.ticks, 0);
        }
        self.core_ratio = ratio.into();
    }

    /// Without `CYC` packets, the time that has passed stands for cycles.
    fn advance_exactly(&mut self, ticks: u64) {
        let has_estimate = !self.settings.has_cycles && self.is_tracing && self.ticks != 0;
        let scaled = ticks.saturating_sub(self.ticks).saturating_mul(self.core_ratio);
        let cycles = scaled.checked_div(self.settings.base_ratio).filter(|_| has_estimate);
        self.cycles = self.cycles.saturating_add(cycles.unwrap_or(0));
        (self.exact_ticks, self.cycles_since) = (ticks, 0);
        self.ticks = self.ticks.max(ticks);
    }

    fn ticks_of_crystal(&self, count: u64) -> Option<u64> {
        let (numerator, denominator) = self.settings.crystal_ratio;
        count.saturating_mul(numerator).checked_div(denominator)
    }
}

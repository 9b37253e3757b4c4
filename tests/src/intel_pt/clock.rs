//! The clocks of the made-up CPU, which all follow from one count.

/// The TSC runs at this many times 100 MHz.
pub(super) const NOMINAL_RATIO: u8 = 12;
/// The speeds of a core, likewise.
pub(super) const CORE_RATIOS: [u8; 2] = [24, 36];
/// The crystal clock (CTC) runs at 24 MHz.
pub(super) const TSC_PER_CTC: u64 = 50;
/// An MTC packet is sent whenever this bit of the crystal clock changes.
pub(super) const MTC_BIT: u64 = 3;

/// The kernel's way from the TSC to its own time: `zero + (tsc * multiplier >> shift)`.
pub(super) const TIME_SHIFT: u64 = 31;
pub(super) const TIME_MULTIPLIER: u64 = 1_789_569_706;
pub(super) const TIME_ZERO: u64 = 32_000_000_000u64.wrapping_neg();

/// Ticks come at this many times 100 MHz, so a cycle at any speed is a whole number of them.
const TICK_RATIO: u64 = 72;
const TICKS_PER_TSC: u64 = TICK_RATIO / NOMINAL_RATIO as u64;
const TICKS_PER_MTC: u64 = (TICKS_PER_TSC * TSC_PER_CTC) << MTC_BIT;

/// The ticks since the machine started.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(u64);

impl Moment {
    /// When the recording starts.
    pub(super) const START: Moment = Moment(0xbc_4cd2_cfe8 * TICKS_PER_TSC);

    pub(super) fn tsc(self) -> u64 {
        self.0 / TICKS_PER_TSC
    }

    pub(super) fn ctc(self) -> u64 {
        self.tsc() / TSC_PER_CTC
    }

    pub(super) fn nanos(self) -> u64 {
        let scaled = (u128::from(self.tsc()) * u128::from(TIME_MULTIPLIER)) >> TIME_SHIFT;
        TIME_ZERO.wrapping_add(scaled as u64)
    }

    pub(super) fn next_mtc(self) -> Moment {
        Moment((self.0 + 1).next_multiple_of(TICKS_PER_MTC))
    }

    pub(super) fn after_cycles(self, cycles: u64, core_ratio: u8) -> Moment {
        Moment(self.0 + cycles * (TICK_RATIO / u64::from(core_ratio)))
    }

    pub(super) fn cycles_since(self, earlier: Moment, core_ratio: u8) -> u64 {
        self.0.saturating_sub(earlier.0) / (TICK_RATIO / u64::from(core_ratio))
    }
}

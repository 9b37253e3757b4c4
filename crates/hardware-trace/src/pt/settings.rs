//! How a trace was recorded, and how much of it is wanted.

use perfdata_format::{Attr, SampleType};

use crate::time::Clock;
use crate::{ExactCount, Survey, TraceOptions};

// The positions of the words of an `AUXTRACE_INFO` record. Older ones lack those from `MTC_RATE_BITS`.
const PMU_TYPE: usize = 0;
const TIME_SHIFT: usize = 1;
const HAS_TIME_ZERO: usize = 4;
const TSC_BIT: usize = 5;
const IS_SNAPSHOT: usize = 8;
const IS_PER_CPU: usize = 9;
const MTC_RATE_BITS: usize = 11;
const CRYSTAL_NUMERATOR: usize = 12;
const CRYSTAL_DENOMINATOR: usize = 13;
const CYC_BIT: usize = 14;
const BASE_RATIO: usize = 15;

/// The bits of the event's `config` that leave out the packets of branches, if the first is set and the
/// second is not.
const PASS_THROUGH: u64 = 1;
const BRANCH_ENABLE: u64 = 1 << 13;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) traced: Attr,
    /// `None` if the trace's times are missing, or not to be used.
    pub(super) clock: Option<Clock>,
    /// The same, whether or not they are.
    pub(super) recorded_clock: Clock,
    pub(super) is_per_cpu: bool,
    pub(super) is_snapshot: bool,
    pub(super) has_branches: bool,
    pub(super) has_cycles: bool,
    /// Which bits of the crystal clock an `MTC` packet has, from this one up.
    pub(super) mtc_shift: u32,
    /// Ticks of the time-stamp counter to so many of the crystal.
    pub(super) crystal_ratio: (u64, u64),
    /// The ratio of that counter to the bus's clock.
    pub(super) base_ratio: u64,
    /// Whether single instructions are to be found.
    pub(super) wants_instructions: bool,
}

impl Settings {
    pub(super) fn new(survey: &Survey, options: &TraceOptions) -> Option<Self> {
        let words = survey.settings.get(..=IS_PER_CPU).map(|_| &survey.settings)?;
        let word = |position: usize| words.get(position).copied().unwrap_or(0);
        let mut attrs = survey.metadata.events.iter().map(|event| &event.attr);
        let traced = attrs.find(|attr| u64::from(attr.kind.0) == word(PMU_TYPE))?.clone();
        let recorded_clock = Clock::of_record(&words[TIME_SHIFT..HAS_TIME_ZERO])?;
        let has_times = traced.config & word(TSC_BIT) != 0
            && word(HAS_TIME_ZERO) != 0
            && traced.sample_type.contains(SampleType::TIME)
            && !options.timeless;
        let rate_bits = word(MTC_RATE_BITS);
        Some(Self {
            clock: has_times.then_some(recorded_clock),
            recorded_clock,
            is_per_cpu: word(IS_PER_CPU) != 0,
            is_snapshot: word(IS_SNAPSHOT) != 0,
            has_branches: traced.config & (PASS_THROUGH | BRANCH_ENABLE) != PASS_THROUGH,
            has_cycles: traced.config & word(CYC_BIT) != 0,
            mtc_shift: (traced.config & rate_bits)
                .checked_shr(rate_bits.trailing_zeros())
                .unwrap_or(0)
                .min(15) as u32,
            crystal_ratio: (word(CRYSTAL_NUMERATOR), word(CRYSTAL_DENOMINATOR)),
            base_ratio: word(BASE_RATIO),
            wants_instructions: options.instructions
                || options.cycles
                || options.exact == Some(ExactCount::Instructions),
            traced,
        })
    }
}

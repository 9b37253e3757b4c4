//! What an instruction's share is a share of.

use perf_session::Weight;

use crate::model::percent;

/// The whole that an instruction's samples are measured against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PercentType {
    /// The periods of its function's samples.
    #[default]
    LocalPeriod,
    /// The number of those samples.
    LocalHits,
    /// The periods of all the event's samples.
    GlobalPeriod,
    /// The number of those samples.
    GlobalHits,
}

impl PercentType {
    pub(super) fn share(self, part: Weight, function: Weight, event: Weight) -> f64 {
        match self {
            Self::LocalPeriod => percent(part.period, function.period),
            Self::LocalHits => percent(part.samples, function.samples),
            Self::GlobalPeriod => percent(part.period, event.period),
            Self::GlobalHits => percent(part.samples, event.samples),
        }
    }

    /// As a heading gives it, where `period` says what the periods are.
    pub(super) fn describe(self, period: &str) -> String {
        match self {
            Self::LocalPeriod => format!("local {period}"),
            Self::LocalHits => "local hits".to_owned(),
            Self::GlobalPeriod => format!("global {period}"),
            Self::GlobalHits => "global hits".to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PercentType::*;
    use super::*;

    #[test]
    fn hits_count_samples_and_periods_weigh_them() {
        let [part, function, event] =
            [(1, 100), (2, 400), (10, 500)].map(|(samples, period)| Weight { samples, period });
        let shares = [LocalPeriod, LocalHits, GlobalPeriod, GlobalHits]
            .map(|percent_type| percent_type.share(part, function, event));
        assert_eq!(shares, [25.0, 50.0, 20.0, 10.0]);
    }
}

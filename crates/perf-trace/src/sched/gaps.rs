//! The signs that a recording is not complete, other than the losses that it tells of.

/// One wake-up in so many may be missing for no worse reason than that CPUs start and stop recording
/// one after another, or that their clocks differ a little.
const USUAL_RARITY: u64 = 100;

#[derive(Default)]
pub(super) struct Gaps {
    pub(super) damaged_samples: u64,
    /// The switches whose outgoing thread was not the one last seen to come on that CPU.
    pub(super) missing_switches: u64,
    /// The times that a thread went to sleep and came back with no wake-up.
    pub(super) missing_wakeups: u64,
    /// The times that a thread was woken again before it had run.
    pub(super) double_wakeups: u64,
    /// All that were recorded.
    pub(super) wakeups: u64,
}

impl Gaps {
    pub(super) fn has_missing_switches(&self) -> bool {
        self.missing_switches > 0 || self.damaged_samples > 0
    }

    pub(super) fn warn_of_switches(&self) {
        let Self { damaged_samples, missing_switches, .. } = *self;
        if damaged_samples > 0 {
            log::warn!("{damaged_samples} of the samples are damaged, and are taken as lost");
        }
        if missing_switches > 0 {
            log::warn!(
                "a switch is missing {}: a thread left a CPU that it was not seen to come on. The \
                 times that depend on it are left out. This is usual in a recording that is \
                 filtered, or is of some processes alone, and there only the figures of the \
                 chosen threads can be trusted",
                times(missing_switches)
            );
        }
    }

    pub(super) fn warn_of_wakeups(&self, are_recorded: bool) {
        let Self { missing_wakeups, double_wakeups, wakeups, .. } = *self;
        if !are_recorded {
            log::warn!(
                "the recording has no wake-ups (sched:sched_waking), so only delays that follow a \
                 preemption are known"
            );
        } else if missing_wakeups > 0 {
            let is_usual = missing_wakeups <= wakeups / USUAL_RARITY;
            log::log!(
                if is_usual { log::Level::Debug } else { log::Level::Warn },
                "a wake-up is missing {}: a sleeping thread came on a CPU without one, so its delay \
                 is unknown",
                times(missing_wakeups)
            );
        }
        if double_wakeups > 0 {
            log::warn!(
                "{} a thread was woken again before it had run, so switches are missing or the \
                 CPUs' clocks differ. Its delay counts from the later wake-up",
                times(double_wakeups)
            );
        }
    }
}

fn times(count: u64) -> String {
    if count == 1 { "once".into() } else { format!("{count} times") }
}

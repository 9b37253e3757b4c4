//! Holds a thread's waits for a CPU to the kernel's own sum of them.
//!
//! Our records of a wait lie some microseconds further apart than the scheduler's own readings of
//! its clock: the switch itself is between them, and so is the work of recording it. For a server
//! that is woken all the time, that is more than it waits. Each wake-up tells the kernel's sum so
//! far, and what we have above that is taken off the next waits.

/// In nanoseconds.
#[derive(Debug, Default)]
pub(super) struct RunDelay {
    /// The kernel's sum at the last wake-up.
    of_kernel: Option<u64>,
    /// Our waits since then, as they were measured.
    measured: u64,
    /// What is still to be taken off.
    excess: u64,
    /// What was taken off the last wait after a wake-up, and is still to be counted as blocked.
    moved: u64,
    is_woken: bool,
}

impl RunDelay {
    /// Gives the time to add to the blocked wait that ends now, so that no time is lost.
    pub(super) fn wake(&mut self, of_kernel: Option<u64>) -> u64 {
        let measured = std::mem::take(&mut self.measured);
        if let (Some(before), Some(now)) = (self.of_kernel, of_kernel) {
            self.excess = (self.excess + measured).saturating_sub(now.saturating_sub(before));
        }
        (self.of_kernel, self.is_woken) = (of_kernel, true);
        std::mem::take(&mut self.moved)
    }

    /// Gives the time to take off a wait for a CPU.
    pub(super) fn resume(&mut self, measured: u64) -> u64 {
        let correction = measured.min(self.excess);
        self.measured += measured;
        self.excess -= correction;
        self.moved = if std::mem::take(&mut self.is_woken) { correction } else { self.moved };
        correction
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_waits_excess_remains() {
        let (mut delay, mut of_kernel) = (RunDelay::default(), 1000);
        let (mut runnable, mut moved) = (0, 0);
        for wait in [1, 500, 0, 2, 90] {
            moved += delay.wake(Some(of_kernel));
            runnable += wait + 4 - delay.resume(wait + 4);
            of_kernel += wait;
        }
        assert_eq!((runnable, moved), (593 + 4, 3 * 4));
    }
}

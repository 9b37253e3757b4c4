//! The part of a counter's growth that fell in the times when counting was on.

use perf_events::Reading;

/// Stands in for the kernel's switch, on a counter that is always enabled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Window {
    /// The growth during the earlier times.
    banked: Growth,
    /// The counter's state when counting last came on, while it is on.
    opened_at: Option<Growth>,
}

/// The count, and the nanoseconds for which it was enabled and running.
type Growth = [u64; 3];

impl Window {
    /// `read` is called only if the counter's present state matters.
    pub(crate) fn switch<E>(
        &mut self,
        enables: bool,
        read: impl FnOnce() -> Result<Reading, E>,
    ) -> Result<(), E> {
        if enables && self.opened_at.is_none() {
            self.opened_at = Some(growth_of(read()?));
        } else if !enables && self.opened_at.is_some() {
            self.banked = growth_of(self.apply(read()?));
            self.opened_at = None;
        }
        Ok(())
    }

    /// What the counter would read if it had been switched.
    pub(crate) fn apply(&self, mut reading: Reading) -> Reading {
        let now = growth_of(reading);
        let since = self.opened_at.unwrap_or(now);
        let [value, enabled, running] =
            std::array::from_fn(|part| self.banked[part] + now[part].saturating_sub(since[part]));
        reading.value = value;
        (reading.time_enabled, reading.time_running) = (Some(enabled), Some(running));
        reading
    }
}

fn growth_of(reading: Reading) -> Growth {
    [reading.value, reading.time_enabled.unwrap_or(0), reading.time_running.unwrap_or(0)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(value: u64) -> Reading {
        let mut reading = Reading::default();
        reading.value = value;
        (reading.time_enabled, reading.time_running) = (Some(10 * value), Some(5 * value));
        reading
    }

    #[test]
    fn only_the_growth_between_on_and_off_counts() {
        let mut window = Window::default();
        assert_eq!(window.apply(at(3)), at(0));
        for (enables, value) in [(true, 3), (true, 5), (false, 10), (false, 20), (true, 100)] {
            window.switch(enables, || Ok::<_, ()>(at(value))).unwrap();
        }
        assert_eq!(window.apply(at(102)), at(9));
    }
}

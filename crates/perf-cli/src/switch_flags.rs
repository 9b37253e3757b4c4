//! The flags that keep the samples between one event and another.

use clap::Args;
use perf_session::{EventSwitch, Recording, SwitchNames};

#[derive(Debug, Args)]
pub(crate) struct SwitchFlags {
    /// Take samples only after one of this event
    #[arg(long, value_name = "EVENT", help_heading = "Filters")]
    pub(crate) switch_on: Option<String>,
    /// Take none after one of this event, until the event of --switch-on
    #[arg(long, value_name = "EVENT", help_heading = "Filters")]
    pub(crate) switch_off: Option<String>,
    /// Also take the samples that switch on and off
    #[arg(long, help_heading = "Filters")]
    pub(crate) show_on_off_events: bool,
}

impl SwitchFlags {
    /// `None` if all samples are taken.
    pub(crate) fn switch(&self, recording: &Recording) -> anyhow::Result<Option<EventSwitch>> {
        let (on, off) = (self.switch_on.as_ref(), self.switch_off.as_ref());
        let names = SwitchNames { on, off, shows_turns: self.show_on_off_events };
        Ok(on.or(off).map(|_| EventSwitch::new(recording, names)).transpose()?)
    }
}

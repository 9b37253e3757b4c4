//! `--switch-on` and `--switch-off`: the samples between one event and another.

use perf_session::Recording;

use crate::{Error, Options};

pub(crate) struct EventSwitch {
    /// By event, whether it turns printing on.
    turns_on: Vec<bool>,
    turns_off: Vec<bool>,
    shows_turns: bool,
    is_on: bool,
}

impl EventSwitch {
    pub(crate) fn new(recording: &Recording, options: &Options) -> Result<Self, Error> {
        let events_named = |name: &Option<String>| match name {
            Some(name) => recording.choose_events(std::slice::from_ref(name)),
            None => Ok(vec![false; recording.events.len()]),
        };
        Ok(Self {
            turns_on: events_named(&options.switch_on)?,
            turns_off: events_named(&options.switch_off)?,
            shows_turns: options.show_on_off_events,
            is_on: options.switch_on.is_none(),
        })
    }

    /// Takes the event of the next sample, and says whether that is printed.
    pub(crate) fn passes(&mut self, event: usize) -> bool {
        let turns = if self.is_on { self.turns_off[event] } else { self.turns_on[event] };
        if turns {
            self.is_on = !self.is_on;
            return self.shows_turns;
        }
        self.is_on
    }
}

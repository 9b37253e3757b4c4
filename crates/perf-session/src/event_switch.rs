//! `--switch-on` and `--switch-off`: the samples between one event and another.

use crate::{Error, Recording};

/// The events at which a view starts and stops taking samples.
#[derive(Clone, Copy, Debug)]
pub struct SwitchNames<'a> {
    /// Where it starts. Without one, it starts at once.
    pub on: Option<&'a String>,
    /// Where it stops.
    pub off: Option<&'a String>,
    /// Whether it takes the samples that turn it, too.
    pub shows_turns: bool,
}

/// Follows the samples in their order, and says which are taken.
#[derive(Clone, Debug)]
pub struct EventSwitch {
    /// By event, whether it turns the switch on.
    turns_on: Vec<bool>,
    turns_off: Vec<bool>,
    shows_turns: bool,
    is_on: bool,
}

impl EventSwitch {
    /// A name that matches no event is an error.
    pub fn new(recording: &Recording, names: SwitchNames<'_>) -> Result<Self, Error> {
        let events_named = |name: Option<&String>| match name {
            Some(name) => recording.choose_events(std::slice::from_ref(name)),
            None => Ok(vec![false; recording.events.len()]),
        };
        Ok(Self {
            turns_on: events_named(names.on)?,
            turns_off: events_named(names.off)?,
            shows_turns: names.shows_turns,
            is_on: names.on.is_none(),
        })
    }

    /// Takes the event of the next sample, and says whether that sample is taken.
    #[inline]
    pub fn passes(&mut self, event: usize) -> bool {
        let turns = if self.is_on { self.turns_off[event] } else { self.turns_on[event] };
        if turns {
            self.is_on = !self.is_on;
            return self.shows_turns;
        }
        self.is_on
    }
}

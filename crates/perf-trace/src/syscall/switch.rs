//! The parts of a trace between one event and another.

use perf_session::Recording;

use super::{Error, Trace};

pub(super) struct Switch {
    /// By event, whether it turns the trace on.
    turns_on: Vec<bool>,
    turns_off: Vec<bool>,
    pub(super) is_on: bool,
}

impl Switch {
    pub(super) fn new(trace: &Trace, recording: &Recording) -> Result<Self, Error> {
        let choose = |name: &Option<String>| {
            let Some(name) = name else { return Ok(vec![false; recording.events.len()]) };
            let chosen = recording.choose_events(std::slice::from_ref(name));
            chosen.map_err(|_| Error::NoSuchEvent(name.clone()))
        };
        let (turns_on, turns_off) = (choose(&trace.switch_on)?, choose(&trace.switch_off)?);
        Ok(Self { turns_on, turns_off, is_on: trace.switch_on.is_none() })
    }

    /// Takes the event of the next sample, and says whether that has turned the switch.
    pub(super) fn turn(&mut self, event: usize) -> bool {
        let turners = if self.is_on { &self.turns_off } else { &self.turns_on };
        self.is_on ^= turners[event];
        turners[event]
    }
}

//! Turns events on and off, by a schedule and at another program's command.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use crate::control::ControlCommands;
use crate::polling::{self, Readiness};
use crate::{Control, Error, Options};

#[derive(Debug)]
#[doc(hidden)]
pub struct Switchboard {
    channel: Option<ControlCommands>,
    /// When each change is due, and whether it enables.
    switches: VecDeque<(Duration, bool)>,
    started: Instant,
    enabled_since: Option<Instant>,
    enabled_before: Duration,
}

/// What is to be done to the events.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum Action {
    Switch {
        enables: bool,
    },
    /// Store the latest of a hardware trace.
    Snapshot,
}

#[doc(hidden)]
impl Switchboard {
    pub fn new(options: &Options) -> Result<Self, Error> {
        let switches =
            options.schedule.switches.iter().copied().zip([true, false].into_iter().cycle());
        Ok(Self {
            channel: options.control.as_ref().map(Control::open).transpose()?,
            switches: switches.collect(),
            started: Instant::now(),
            enabled_since: None,
            enabled_before: Duration::ZERO,
        })
    }

    pub fn start(&mut self, options: &Options) {
        self.started = Instant::now();
        self.enabled_since = (!options.schedule.starts_disabled).then_some(self.started);
    }

    pub fn time_enabled(&self) -> Duration {
        self.enabled_before + self.enabled_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Sleeps until one of `files` is ready, there is something to [`act`](Self::act) on, or the
    /// time is up. It gives the state of each file.
    pub fn wait<'f>(
        &self,
        files: impl Iterator<Item = BorrowedFd<'f>>,
        longest: Duration,
    ) -> Result<Vec<Readiness>, Error> {
        let files = Vec::from_iter(files);
        let commands = self.channel.as_ref().map(AsFd::as_fd);
        let until_switch =
            self.switches.front().map(|(due, _)| due.saturating_sub(self.started.elapsed()));
        let timeout = until_switch.unwrap_or(longest).min(longest);
        let all = files.iter().map(AsFd::as_fd).chain(commands);
        let mut states = polling::wait_for(all, Some(timeout)).map_err(Error::Control)?;
        states.truncate(files.len());
        Ok(states)
    }

    /// Does what is due, and says whether there was a command to stop. A command is acknowledged
    /// once `perform` has carried it out.
    pub fn act(
        &mut self,
        mut perform: impl FnMut(Action) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        while let Some((_, enables)) =
            self.switches.pop_front_if(|(due, _)| *due <= self.started.elapsed())
        {
            self.switch(enables, &mut perform)?;
        }
        let mut stops = false;
        for command in self.channel.as_mut().map(ControlCommands::take_commands).unwrap_or_default()
        {
            match command.as_str() {
                "enable" | "disable" => self.switch(command == "enable", &mut perform)?,
                "snapshot" => perform(Action::Snapshot)?,
                "stop" => stops = true,
                "ping" => {}
                _ => {
                    log::warn!("`{command}` is not one of enable, disable, snapshot, ping and stop")
                }
            }
            self.channel.iter_mut().for_each(ControlCommands::acknowledge);
        }
        Ok(stops)
    }

    fn switch(
        &mut self,
        enables: bool,
        perform: impl FnOnce(Action) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.enabled_before = self.time_enabled();
        self.enabled_since = enables.then(Instant::now);
        perform(Action::Switch { enables })?;
        log::info!("Events {}", if enables { "enabled" } else { "disabled" });
        Ok(())
    }
}

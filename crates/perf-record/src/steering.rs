//! Turns events on and off, by a schedule and at another program's command.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::control::Channel;
use crate::{Control, Error, Options};

#[derive(Debug)]
pub(crate) struct Steering {
    channel: Option<Channel>,
    /// When each change is due, and whether it enables.
    switches: VecDeque<(Duration, bool)>,
    started: Instant,
    enabled_since: Option<Instant>,
    enabled_before: Duration,
}

impl Steering {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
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

    pub(crate) fn start(&mut self, options: &Options) {
        self.started = Instant::now();
        self.enabled_since = (!options.schedule.starts_disabled).then_some(self.started);
    }

    pub(crate) fn time_enabled(&self) -> Duration {
        self.enabled_before + self.enabled_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    /// Sleeps until one of `files` is ready, there is something to [`act`](Self::act) on, or the
    /// time is up. It gives the state of each file.
    pub(crate) fn wait<'f>(
        &self,
        files: impl Iterator<Item = BorrowedFd<'f>>,
        longest: Duration,
    ) -> Result<Vec<PollFlags>, Error> {
        let mut polled: Vec<_> =
            files.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let count = polled.len();
        polled.extend(
            self.channel.iter().map(|it| PollFd::from_borrowed_fd(it.as_fd(), PollFlags::IN)),
        );
        let until_switch =
            self.switches.front().map(|it| it.0.saturating_sub(self.started.elapsed()));
        let timeout = until_switch.unwrap_or(longest).min(longest);
        let timeout =
            Timespec { tv_sec: timeout.as_secs() as _, tv_nsec: timeout.subsec_nanos() as _ };
        match rustix::event::poll(&mut polled, Some(&timeout)) {
            Ok(_) | Err(Errno::INTR) => Ok(polled[..count].iter().map(PollFd::revents).collect()),
            Err(errno) => Err(Error::Control(errno.into())),
        }
    }

    /// Does what is due, and says whether there was a command to stop. `switch` turns the events on
    /// or off.
    pub(crate) fn act(
        &mut self,
        mut switch: impl FnMut(bool) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        while let Some((_, enables)) =
            self.switches.pop_front_if(|it| it.0 <= self.started.elapsed())
        {
            self.switch(enables, &mut switch)?;
        }
        let mut stops = false;
        for command in self.channel.as_mut().map(Channel::take_commands).unwrap_or_default() {
            match command.as_str() {
                "enable" | "disable" => self.switch(command == "enable", &mut switch)?,
                "stop" => stops = true,
                "ping" => {}
                _ => log::warn!("`{command}` is not one of enable, disable, ping and stop"),
            }
            self.channel.iter_mut().for_each(Channel::acknowledge);
        }
        Ok(stops)
    }

    fn switch(
        &mut self,
        enables: bool,
        switch: impl FnOnce(bool) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.enabled_before = self.time_enabled();
        self.enabled_since = enables.then(Instant::now);
        switch(enables)?;
        log::info!("Events {}", if enables { "enabled" } else { "disabled" });
        Ok(())
    }
}

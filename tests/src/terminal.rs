//! A real terminal, from a tmux server of the test's own.

use std::thread;
use std::time::{Duration, Instant};

use crate::{Command, Scratch, perf_cli};

/// Only turns a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(120);

/// A window of 120 by 30 in which a shell line runs. It ends when this is dropped.
#[derive(Debug)]
pub struct Terminal<'s> {
    scratch: &'s Scratch,
}

impl<'s> Terminal<'s> {
    /// Runs `line`, in which `$PERF_CLI` is our command, and then prints `status N`. A scratch
    /// folder has one terminal at a time.
    #[track_caller]
    pub fn run(scratch: &'s Scratch, line: &str) -> Self {
        let terminal = Self { scratch };
        let script = format!("{line}\necho status $?; exec sleep 600");
        let start = terminal.tmux().words("new-session -d -x 120 -y 30 sh -c").arg(script);
        start.env("PERF_CLI", perf_cli()).succeeds();
        terminal
    }

    /// Presses keys, which have tmux's names and are separated by spaces.
    #[track_caller]
    pub fn press(&self, keys: &str) -> &Self {
        self.tmux().arg("send-keys").words(keys).succeeds();
        self
    }

    /// Waits until the screen has `text`, and gives all of it.
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> String {
        self.wait_until(text, |screen| screen.contains(text))
    }

    /// Waits until `is_ready` holds of the screen.
    #[track_caller]
    pub fn wait_until(&self, awaited: &str, is_ready: impl Fn(&str) -> bool) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let screen = self.tmux().words("capture-pane -p").succeeds().stdout;
            if is_ready(&screen) {
                return screen;
            }
            assert!(Instant::now() < deadline, "gave up waiting for {awaited:?}:\n{screen}");
            thread::sleep(Duration::from_millis(30));
        }
    }

    /// The screen, with the escapes that give its colours.
    #[track_caller]
    pub fn with_colours(&self) -> String {
        self.tmux().words("capture-pane -p -e").succeeds().stdout
    }

    fn tmux(&self) -> Command {
        self.scratch
            .command("tmux")
            .words("-u -f /dev/null -S")
            .arg(self.scratch.path("tmux.socket"))
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux().arg("kill-server").run();
        // A server that is still closing would otherwise answer the next terminal's request.
        let _ = std::fs::remove_file(self.scratch.path("tmux.socket"));
    }
}

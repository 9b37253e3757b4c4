//! Standard output for a person: through a pager where it is a terminal, and perhaps in colour.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{env, mem};

use crate::global_flags::GlobalFlags;
use crate::standard_streams::standard_output;
use crate::{messages, progress};

/// Text of up to this many lines fits any terminal.
const SHORT_LINES: usize = 22;
/// For a terminal that does not know its size, as on a serial line.
const USUAL_WIDTH: usize = 80;

/// Whether what is written to standard output may be coloured.
pub(crate) fn may_colour() -> bool {
    io::stdout().is_terminal() && colour_is_welcome()
}

/// Whether the user wants colour on a terminal.
pub(crate) fn colour_is_welcome() -> bool {
    env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// Whether standard output is a terminal that a browser can take over.
pub(crate) fn can_browse() -> bool {
    io::stdout().is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// How many characters fit on a line of standard output, if that is a terminal.
pub(crate) fn terminal_width() -> Option<usize> {
    let size = rustix::termios::tcgetwinsize(io::stdout()).ok()?;
    Some(if size.ws_col == 0 { USUAL_WIDTH } else { size.ws_col.into() })
}

/// Standard output, unbuffered. Dropping it waits until the user leaves the pager.
pub(crate) struct TextOutput {
    out: File,
    is_terminal: bool,
    pager: Pager,
}

enum Pager {
    None,
    /// The first lines are held back, until it is known whether the text is long.
    Waiting {
        command: Command,
        first_lines: Vec<u8>,
    },
    Running {
        child: Child,
        held_messages: messages::HeldMessages,
    },
}

impl TextOutput {
    /// Sends long text to the pager, if standard output is a terminal.
    pub(crate) fn paged(global: &GlobalFlags) -> anyhow::Result<Self> {
        let mut output = Self::unpaged()?;
        if output.is_terminal
            && !global.no_pager
            && let Some(command) = pager_command()
        {
            output.pager = Pager::Waiting { command, first_lines: Vec::new() };
        }
        Ok(output)
    }

    pub(crate) fn unpaged() -> anyhow::Result<Self> {
        let out = standard_output()?;
        Ok(Self { is_terminal: out.is_terminal(), out, pager: Pager::None })
    }

    fn start_pager(&mut self, mut command: Command) {
        match command.stdin(Stdio::piped()).spawn() {
            Ok(mut child) => {
                self.out = OwnedFd::from(child.stdin.take().expect("it was piped")).into();
                // Ctrl-C is one of the pager's keys, and leaving the pager ends us.
                let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default());
                self.pager = Pager::Running { child, held_messages: messages::hold() };
            }
            Err(error) => log::debug!("cannot start the pager: {error}"),
        }
    }
}

impl Write for TextOutput {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        if let Pager::Waiting { first_lines, .. } = &mut self.pager {
            first_lines.extend_from_slice(text);
            if first_lines.iter().filter(|&&byte| byte == b'\n').nth(SHORT_LINES).is_some()
                && let Pager::Waiting { command, first_lines } =
                    mem::replace(&mut self.pager, Pager::None)
            {
                progress::dismiss();
                self.start_pager(command);
                self.out.write_all(&first_lines)?;
            }
            return Ok(text.len());
        }
        if self.is_terminal {
            progress::dismiss();
        }
        self.out.write(text)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for TextOutput {
    fn drop(&mut self) {
        match mem::replace(&mut self.pager, Pager::None) {
            Pager::None => {}
            Pager::Waiting { first_lines, .. } => drop(self.write_all(&first_lines)),
            Pager::Running { mut child, held_messages: _shown_after_the_pager } => {
                // The pager sees the end of the text once its pipe is closed.
                let Ok(terminal) = standard_output() else { return };
                self.out = terminal;
                if child.wait().is_ok_and(|status| status.code().is_some_and(|code| code > 125)) {
                    log::warn!("the pager failed. Mend PERF_PAGER or PAGER, or add --no-pager");
                }
            }
        }
    }
}

fn pager_command() -> Option<Command> {
    let mut command = match env::var_os("PERF_PAGER").or_else(|| env::var_os("PAGER")) {
        Some(line) if ["", "cat"].contains(&line.to_string_lossy().trim()) => return None,
        Some(line) => {
            let mut shell = Command::new("sh");
            shell.args([OsStr::new("-c"), &line]);
            shell
        }
        None => Command::new("less"),
    };
    // Quit if it all fits, pass colours on, cut long lines, and leave the text on the screen.
    command.env("LESS", env::var_os("LESS").unwrap_or_else(|| OsString::from("FRSX")));
    Some(command)
}

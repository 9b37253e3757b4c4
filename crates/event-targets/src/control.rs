//! perf's `--control`: a pipe that brings commands, and another that acknowledges them.

use std::fs::{File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use nix::fcntl::OFlag;

use crate::{Error, InvalidOption};

/// Where commands come from. It parses from `fifo:COMMANDS[,ACKS]` or `fd:NUMBER[,NUMBER]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Control {
    commands: PathBuf,
    acks: Option<PathBuf>,
}

#[derive(Debug)]
pub(crate) struct ControlCommands {
    commands: File,
    acks: Option<File>,
}

impl FromStr for Control {
    type Err = InvalidOption;

    fn from_str(text: &str) -> Result<Self, InvalidOption> {
        let malformed = || InvalidOption::MalformedControl;
        let (kind, places) = text.split_once(':').ok_or_else(malformed)?;
        let path = |place: &str| match kind {
            "fifo" if !place.is_empty() => Ok(PathBuf::from(place)),
            "fd" => match place.trim().parse::<u32>() {
                Ok(number) => Ok(format!("/proc/self/fd/{number}").into()),
                Err(_) => Err(malformed()),
            },
            _ => Err(malformed()),
        };
        let (commands, acks) = places.split_once(',').unwrap_or((places, ""));
        let acks = (!acks.is_empty()).then(|| path(acks)).transpose()?;
        Ok(Self { commands: path(commands)?, acks })
    }
}

impl Control {
    pub(crate) fn open(&self) -> Result<ControlCommands, Error> {
        let open = |path: &Path| {
            open_pipe(path).map_err(|source| Error::ControlPipe { path: path.to_owned(), source })
        };
        Ok(ControlCommands {
            commands: open(&self.commands)?,
            acks: self.acks.as_deref().map(open).transpose()?,
        })
    }
}

/// We hold both ends, so that the other program may come and go.
fn open_pipe(path: &Path) -> io::Result<File> {
    if !path.metadata()?.file_type().is_fifo() {
        return Err(io::Error::other("it is not a pipe; make one with mkfifo"));
    }
    OpenOptions::new().read(true).write(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)
}

impl ControlCommands {
    /// The commands that have come. One write is whole, so a last line needs no end.
    pub(crate) fn take_commands(&mut self) -> Vec<String> {
        let mut bytes = [0; 4096];
        let length = self.commands.read(&mut bytes).unwrap_or(0);
        let text = String::from_utf8_lossy(&bytes[..length]);
        let lines = text.split(['\n', '\0']).map(str::trim).filter(|line| !line.is_empty());
        lines.map(str::to_ascii_lowercase).collect()
    }

    pub(crate) fn acknowledge(&mut self) {
        // perf sends the zero too, and clients read five bytes. A full pipe has no reader.
        let _ = self.acks.as_mut().map(|acks| acks.write(b"ack\n\0"));
    }
}

impl AsFd for ControlCommands {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.commands.as_fd()
    }
}

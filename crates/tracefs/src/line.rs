//! The lines of `kprobe_events` and `uprobe_events`. All text on its way there is checked here.
//!
//! The kernel has no quoting: a line break ends a command, `#` starts a comment, and white space
//! ends a word.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{self, Path};

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;

use crate::{Error, ProbeDefinition, ProbeKind, ProbePlace, Tracepoint, is_identifier};

pub(crate) const LONGEST_NAME: usize = 63;
const LONGEST_LINE: usize = 4094;
/// Where the path of a file that needed a descriptor begins.
const DESCRIPTORS: &str = "/proc/self/fd";

/// One command, with no line break.
pub(crate) struct Line {
    pub(crate) text: String,
    /// The file that the text names by descriptor.
    _file: Option<OwnedFd>,
}

impl Line {
    pub(crate) fn adding(definition: &ProbeDefinition) -> Result<Self, Error> {
        let (mut definition, mut file) = (definition.clone(), None);
        if let ProbePlace::User { path, .. } = &mut definition.place {
            let unreadable = |source| Error::Read { path: path.clone(), source };
            let mut usable = path::absolute(&path).map_err(unreadable)?;
            if !usable.to_str().is_some_and(is_word) {
                let opened = open(&usable, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())
                    .map_err(|errno| unreadable(errno.into()))?;
                usable = Path::new(DESCRIPTORS).join(opened.as_raw_fd().to_string());
                file = Some(opened);
            }
            *path = usable;
        }
        Ok(Self { text: definition.to_line()?, _file: file })
    }

    pub(crate) fn removing(event: &Tracepoint) -> Result<Self, Error> {
        // An empty name would remove the whole group.
        let text = format!("-:{}/{}", word(&event.system)?, word(&event.name)?);
        Ok(Self { text, _file: None })
    }
}

impl ProbeDefinition {
    /// Its text, provided that the kernel would take each part of it as one word of one line.
    pub fn to_line(&self) -> Result<String, Error> {
        for name in [&self.group, &self.event] {
            if !is_identifier(name) || name.len() > LONGEST_NAME {
                return Err(Error::ProbeName(name.clone()));
            }
        }
        match &self.place {
            ProbePlace::Kernel(place) => word(place)?,
            ProbePlace::User { path, .. } => {
                word(path.to_str().ok_or_else(|| Error::NotOneWord(path.display().to_string()))?)?
            }
        };
        self.arguments.iter().try_for_each(|argument| word(argument).map(drop))?;
        Some(self.to_string())
            .filter(|line| line.len() <= LONGEST_LINE)
            .ok_or_else(|| Error::ProbeTooLong(self.tracepoint()))
    }

    /// The probed file, unless the kernel knows it only by a descriptor of whoever added the probe.
    pub fn file(&self) -> Option<&Path> {
        match &self.place {
            ProbePlace::User { path, .. } if !path.starts_with("/proc/self") => Some(path),
            _ => None,
        }
    }
}

fn word(text: &str) -> Result<&str, Error> {
    if is_word(text) { Ok(text) } else { Err(Error::NotOneWord(text.to_owned())) }
}

/// The kernel reads Latin-1, where the byte 0xA0, as in the UTF-8 of `à`, is a space.
fn is_word(text: &str) -> bool {
    !text.is_empty() && !text.bytes().any(|byte| matches!(byte, 0..=b' ' | b'#' | 0x7f | 0xa0))
}

/// Reads a line as the kernel lists it.
pub(crate) fn parse(line: &str, is_user: bool) -> Option<ProbeDefinition> {
    let mut words = line.split_ascii_whitespace();
    let (letters, name) = words.next()?.split_once(':')?;
    let kind = match letters.trim_end_matches(|character: char| character.is_ascii_digit()) {
        "p" => ProbeKind::Instruction,
        "r" => ProbeKind::Return,
        _ => return None,
    };
    let (group, event) = name.split_once('/')?;
    let place = words.next()?;
    let place = if is_user { user_place(place)? } else { ProbePlace::Kernel(place.to_owned()) };
    let arguments = words.map(str::to_owned).collect();
    Some(ProbeDefinition { kind, group: group.into(), event: event.into(), place, arguments })
}

fn user_place(text: &str) -> Option<ProbePlace> {
    let number = |text: &str| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
    let (path, numbers) = text.rsplit_once(':')?;
    let (offset, semaphore) = match numbers.split_once('(') {
        Some((offset, rest)) => (offset, Some(number(rest.strip_suffix(')')?)?)),
        None => (numbers, None),
    };
    Some(ProbePlace::User { path: path.into(), offset: number(offset)?, semaphore })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listed_lines_read_back() {
        for (listed, is_user, expected) in [
            (
                "p:g/e /a:b:0x0000000000001129(0x40) n=%di:s32",
                true,
                "p:g/e /a:b:0x1129(0x40) n=%di:s32",
            ),
            (
                "r16:g/e ext4:ext4_sync_fs+8 arg1=$retval",
                false,
                "r:g/e ext4:ext4_sync_fs+8 arg1=$retval",
            ),
        ] {
            assert_eq!(parse(listed, is_user).unwrap().to_line().unwrap(), expected);
        }
    }

    #[test]
    fn no_part_can_add_a_word_a_comment_or_a_line() {
        let spoilers: [fn(&mut ProbeDefinition, String); 4] = [
            |probe, text| probe.group = text,
            |probe, text| probe.event = text,
            |probe, text| probe.place = ProbePlace::Kernel(text),
            |probe, text| probe.arguments.push(text),
        ];
        for text in ["", "a\n-:g/e", "a b", "a\tb", "a\rb", "a#b", "a\0b", "aàb"] {
            for spoil in spoilers {
                let mut probe = parse("p:g/e f", false).unwrap();
                spoil(&mut probe, text.to_owned());
                assert!(Line::adding(&probe).is_err(), "{probe:?}");
            }
            assert!(Line::removing(&Tracepoint { system: "g".into(), name: text.into() }).is_err());
        }
    }
}

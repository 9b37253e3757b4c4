//! A probe, as a line of `kprobe_events` or `uprobe_events` states it.

use std::fmt;
use std::path::PathBuf;

use crate::Tracepoint;

/// One place at which a probe event is raised. Several may share an event.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProbeDefinition {
    /// Whether it fires at the place, or on the return of the function that starts there.
    pub kind: ProbeKind,
    /// The part of the event's name before the colon.
    pub group: String,
    /// The part after it.
    pub event: String,
    /// Where it is.
    pub place: ProbePlace,
    /// What it records, in the kernel's syntax, such as `len=%si:u64`.
    pub arguments: Vec<String>,
}

/// When a probe fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProbeKind {
    /// When its instruction is reached.
    Instruction,
    /// When its function returns.
    Return,
}

/// Where a probe is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ProbePlace {
    /// In the kernel, as `[MODULE:]SYMBOL[+OFFSET]` or an address.
    Kernel(String),
    /// In a program or library.
    User {
        /// The file, as this process reaches it.
        path: PathBuf,
        /// The instruction's offset in the file.
        offset: u64,
        /// The offset of a counter that the kernel raises while the probe is in use, which tells an
        /// SDT marker to compute its arguments.
        semaphore: Option<u64>,
    },
}

impl ProbeDefinition {
    /// A probe that records no arguments.
    pub fn new(kind: ProbeKind, group: String, event: String, place: ProbePlace) -> Self {
        Self { kind, group, event, place, arguments: Vec::new() }
    }

    /// The event that it raises.
    pub fn tracepoint(&self) -> Tracepoint {
        Tracepoint { system: self.group.clone(), name: self.event.clone() }
    }

    /// Whether it raises this event.
    pub fn raises(&self, event: &Tracepoint) -> bool {
        self.group == event.system && self.event == event.name
    }

    /// Whether both can raise one event, which takes the same name, kind and fields.
    pub fn shares_event_with(&self, other: &Self) -> bool {
        (&self.group, &self.event, self.kind) == (&other.group, &other.event, other.kind)
            && argument_fields(&self.arguments).eq(argument_fields(&other.arguments))
    }
}

/// The name and type of each argument.
#[doc(hidden)]
pub fn argument_fields(arguments: &[String]) -> impl Iterator<Item = (Option<&str>, Option<&str>)> {
    arguments.iter().map(|argument| {
        let name = argument.split_once('=').map(|(name, _)| name);
        let kind = argument.rsplit_once(':').map(|(_, kind)| kind);
        (name, kind)
    })
}

/// Whether `name` is a C identifier, as the name of a group, an event or an argument must be.
#[doc(hidden)]
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

impl fmt::Display for ProbeDefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let letter = if self.kind == ProbeKind::Return { 'r' } else { 'p' };
        write!(f, "{letter}:{}/{} ", self.group, self.event)?;
        match &self.place {
            ProbePlace::Kernel(place) => f.write_str(place)?,
            ProbePlace::User { path, offset, semaphore } => {
                write!(f, "{}:{offset:#x}", path.display())?;
                semaphore.iter().try_for_each(|semaphore| write!(f, "({semaphore:#x})"))?;
            }
        }
        self.arguments.iter().try_for_each(|argument| write!(f, " {argument}"))
    }
}

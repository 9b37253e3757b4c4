//! The probes that the kernel has: listing, adding and removing them one at a time.

use std::fs::OpenOptions;
use std::io::{self, Write};

use crate::line::{self, Line};
use crate::{Error, ProbeDefinition, ProbePlace, Tracefs, Tracepoint};

pub(crate) const KPROBES: &str = "kprobe_events";
pub(crate) const UPROBES: &str = "uprobe_events";

/// What the kernel's probes can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProbeSupport {
    /// The kernel's own code can be probed.
    pub kprobes: bool,
    /// Programs and libraries can be probed.
    pub uprobes: bool,
    /// A return probe in the kernel may be placed at an offset from its symbol.
    pub return_offsets: bool,
    /// Several probes may raise one event.
    pub shared_events: bool,
}

impl ProbeSupport {
    /// Fails, with the remedy, on a kernel without kprobes.
    pub fn require_kprobes(&self) -> Result<(), Error> {
        self.kprobes.then_some(()).ok_or(Error::NoKprobes)
    }
}

impl Tracefs {
    /// What the kernel's probes can do, by its own account.
    pub fn probe_support(&self) -> Result<ProbeSupport, Error> {
        let readme = self.read("README")?;
        let readme = String::from_utf8_lossy(&readme);
        Ok(ProbeSupport {
            kprobes: self.path(KPROBES).exists(),
            uprobes: self.path(UPROBES).exists(),
            return_offsets: readme.contains("place (kretprobe): [<module>:]<symbol>[+<offset>]"),
            shared_events: readme.contains("Create/append/"),
        })
    }

    /// Every probe on the machine, whoever added it: the kernel's first, then those in programs.
    pub fn probes(&self) -> Result<Vec<ProbeDefinition>, Error> {
        let mut probes = Vec::new();
        for file in [KPROBES, UPROBES] {
            let text = match self.read(file) {
                Err(Error::Read { source, .. }) if source.kind() == io::ErrorKind::NotFound => {
                    continue;
                }
                text => text?,
            };
            let text = String::from_utf8_lossy(&text);
            probes.extend(text.lines().filter_map(|listed| line::parse(listed, file == UPROBES)));
        }
        Ok(probes)
    }

    /// Removes the event of `probe`, with every probe that raises it. One that is gone already is
    /// no error.
    pub fn remove_probe(&self, probe: &ProbeDefinition) -> Result<(), Error> {
        let event = probe.tracepoint();
        match self.write(file_of(probe), &Line::removing(&event)?) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(match error.kind() {
                io::ErrorKind::ResourceBusy => Error::ProbeBusy(event),
                io::ErrorKind::PermissionDenied => Error::ProbesDenied,
                _ => Error::ProbeNotRemoved { event, source: error },
            }),
            _ => Ok(()),
        }
    }

    pub(crate) fn add_probe(&self, probe: &ProbeDefinition) -> Result<(), Error> {
        let line = Line::adding(probe)?;
        log::debug!("Writing event: {}", line.text);
        let log =
            || String::from_utf8_lossy(&self.read("error_log").unwrap_or_default()).into_owned();
        let earlier = log();
        self.write(file_of(probe), &line).map_err(|error| match error.kind() {
            io::ErrorKind::PermissionDenied => Error::ProbesDenied,
            _ => match logged_reason(&earlier, &log(), &line.text) {
                Some(reason) => Error::ProbeRefused { definition: probe.to_string(), reason },
                None => Error::ProbeNotAdded { definition: probe.to_string(), source: error },
            },
        })
    }

    pub(crate) fn has_event(&self, event: &Tracepoint) -> bool {
        self.path("events").join(&event.system).join(&event.name).exists()
    }

    fn write(&self, file: &str, line: &Line) -> io::Result<()> {
        // Opening it to truncate would remove every probe on the machine.
        let mut file = OpenOptions::new().append(true).open(self.path(file))?;
        file.write_all(format!("{}\n", line.text).as_bytes())
    }
}

fn file_of(probe: &ProbeDefinition) -> &'static str {
    match probe.place {
        ProbePlace::Kernel(_) => KPROBES,
        ProbePlace::User { .. } => UPROBES,
    }
}

/// The new entry for `command` in `error_log`, which the whole machine shares. An entry is the
/// reason, the command, and a caret under the word at fault.
fn logged_reason(earlier: &str, log: &str, command: &str) -> Option<String> {
    let lines: Vec<&str> = log.lines().collect();
    let entry = lines.windows(3).rfind(|entry| {
        entry[1].trim().strip_prefix("Command: ") == Some(command) && !earlier.contains(entry[0])
    })?;
    let reason = entry[0].split_once("error: ")?.1;
    let culprit = entry[2].find('^').and_then(|column| entry[1].get(column..)?.split(' ').next());
    Some(culprit.map_or(reason.to_owned(), |culprit| format!("{reason}, at '{culprit}'")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_new_entry_for_our_command_is_the_reason() {
        let log = "[ 1.5] trace_uprobe: error: Invalid register name\n  \
                   Command: p:g/e /a:0x1 a=%zz b=%ax\n                          ^\n";
        let ours = "p:g/e /a:0x1 a=%zz b=%ax";
        assert_eq!(logged_reason("", log, ours).unwrap(), "Invalid register name, at '%zz'");
        assert_eq!(logged_reason(log, log, ours), None);
        assert_eq!(logged_reason("", log, "p:g/other /a:0x1"), None);
    }
}

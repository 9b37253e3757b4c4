//! The names and meanings of the errors that calls return.

use std::io;

use nix::errno::Errno;

const GREATEST: i64 = 4095;

/// Those that the kernel keeps from programs, but shows to tracers.
const INTERNAL: [(u16, &str, &str); 6] = [
    (512, "ERESTARTSYS", "Interrupted, to be restarted if SA_RESTART is set"),
    (513, "ERESTARTNOINTR", "Interrupted, to be restarted"),
    (514, "ERESTARTNOHAND", "Interrupted, to be restarted if there is no handler"),
    (515, "ENOIOCTLCMD", "No ioctl command"),
    (516, "ERESTART_RESTARTBLOCK", "Interrupted by a signal"),
    (524, "ENOTSUPP", "Operation is not supported"),
];

/// An error's number, which every architecture that the tables have gives the same meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ErrorNumber(pub(super) u16);

impl ErrorNumber {
    pub(super) fn of_result(result: i64) -> Option<Self> {
        (-GREATEST..0).contains(&result).then(|| Self(result.unsigned_abs() as u16))
    }

    pub(super) fn name(self) -> String {
        match (self.internal(), Errno::from_raw(self.0.into())) {
            (Some((name, _)), _) => name.to_owned(),
            (None, Errno::UnknownErrno) => format!("errno {}", self.0),
            (None, known) => format!("{known:?}"),
        }
    }

    pub(super) fn meaning(self) -> String {
        if let Some((_, meaning)) = self.internal() {
            return meaning.to_owned();
        }
        let message = io::Error::from_raw_os_error(self.0.into()).to_string();
        message.split(" (os error").next().unwrap_or_default().to_owned()
    }

    fn internal(self) -> Option<(&'static str, &'static str)> {
        let found = INTERNAL.into_iter().find(|&(number, ..)| number == self.0);
        found.map(|(_, name, meaning)| (name, meaning))
    }
}

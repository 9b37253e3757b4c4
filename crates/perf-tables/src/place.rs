//! The labels that say where a sample ran, which are columns of the samples.

use crate::read::Texts;

/// Docker shows this much of a container's ID.
const SHORT_CONTAINER_ID: usize = 12;

/// One of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PlaceLabel {
    Executable,
    Cgroup,
    Unit,
    Container,
    Pod,
}

impl PlaceLabel {
    pub(crate) const ALL: [Self; 5] =
        [Self::Executable, Self::Cgroup, Self::Unit, Self::Container, Self::Pod];

    pub(crate) fn of_key(key: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|label| label.key() == key)
    }

    /// As a filter has it.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Executable => "executable",
            Self::Cgroup => "cgroup",
            Self::Unit => "unit",
            Self::Container => "container",
            Self::Pod => "pod",
        }
    }

    /// The column `unit` is that of a period.
    pub(crate) fn column(self) -> &'static str {
        if self == Self::Unit { "systemd_unit" } else { self.key() }
    }

    /// Whether a sample's value is meant by what the user gave, which may be a usual short form.
    pub(crate) fn matches(self, column: &Texts, row: usize, wanted: &str) -> bool {
        let Some(value) = column.get(row) else { return false };
        let is_short_form = || match self {
            Self::Executable => value.rsplit('/').next() == Some(wanted),
            Self::Cgroup => {
                let rest = value.trim_start_matches('/').strip_prefix(wanted.trim_matches('/'));
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || wanted == "/")
            }
            Self::Unit => value.strip_suffix(".service") == Some(wanted),
            Self::Container => wanted.len() >= SHORT_CONTAINER_ID && value.starts_with(wanted),
            Self::Pod => false,
        };
        value == wanted || is_short_form()
    }
}

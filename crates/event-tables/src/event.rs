//! An event of a table.

/// An event, whatever table it came from.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Event {
    /// Its name, in lower case.
    pub name: String,
    /// The PMU or family of PMUs that counts it, such as `cpu_atom` or `uncore_imc`. Without one it
    /// is the core's.
    pub pmu: Option<String>,
    /// What goes between the slashes of `pmu/…/`, such as `event=0xd1,umask=0x20`.
    pub terms: String,
    /// How many of them to let pass between samples, in its maker's view.
    pub period: Option<u64>,
    /// What one count stands for, and the unit of that.
    pub scale: Option<(f64, String)>,
    /// The counters that can count it.
    pub counters: Counters,
    /// The heading that it is listed under.
    pub topic: String,
    /// What it counts, in a line.
    pub description: String,
    /// The same at length, or empty.
    pub long_description: String,
    /// Whether its maker would have another event used.
    pub is_deprecated: bool,
}

/// Where in a PMU an event can be counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Counters {
    /// On any general counter, for all that the table says.
    #[default]
    Any,
    /// On the general counters whose bits are set.
    General(u64),
    /// On a counter of its own.
    Fixed,
}

/// Splits `64Bytes` or `100%`.
pub(crate) fn parse_scale(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    // The longest number wins, so that the `e` of `1e-3ms` and of `1events` are told apart.
    (1..=text.len().min(32)).rev().find_map(|length| {
        let (number, unit) = text.split_at_checked(length)?;
        let number = number.parse().ok().filter(|number: &f64| number.is_finite())?;
        Some((number, unit.trim().to_owned()))
    })
}

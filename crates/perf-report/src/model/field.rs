//! What a column can show, and rows can be ordered by.

use std::str::FromStr;

use super::detail::Detail;
use super::key::Key;
use super::measure::Measure;
use super::sort_key::{SortKey, UnknownSortKey};

/// A column: a sum of the row's samples, or a name that they share.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Field {
    Amount(Amount),
    Measure(Measure),
    Key(Key),
}

/// A sum of a row's samples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Amount {
    /// The share of those that fell in it.
    Overhead,
    /// The share of those with it anywhere in their stack.
    Children,
    /// The part of `Overhead` that fell in the kernel.
    System,
    /// The part of `Overhead` that fell in user space.
    User,
    /// As `Overhead`, but of elapsed time: a sample counts for less the more threads were running.
    Latency,
    /// The same for `Children`.
    ChildrenLatency,
    Samples,
    Period,
}

/// A list of sort keys and amounts, parsed from the value of perf's `--fields`, such as
/// `overhead,sample,dso`. A `+` before it adds to the usual list. Keys in braces, as in
/// `{comm,dso},sym`, share a level of a hierarchy.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fields {
    /// As it was typed.
    pub(crate) text: String,
    pub(crate) list: Vec<Field>,
    pub(crate) adds_to_default: bool,
    /// Those that braces put on the same level of a hierarchy as the field before them.
    pub(crate) joined: Vec<Field>,
}

impl Field {
    pub(crate) fn of_key(key: SortKey) -> Self {
        Self::Key(Key::Basic(key))
    }

    pub(crate) fn key(&self) -> Option<&Key> {
        if let Self::Key(key) = self { Some(key) } else { None }
    }

    pub(crate) fn measure(&self) -> Option<Measure> {
        if let Self::Measure(measure) = *self { Some(measure) } else { None }
    }

    /// Some names, such as `weight`, stand for a key and for a measure.
    fn named(name: &str, prefers_key: bool) -> Result<Self, UnknownSortKey> {
        let lowercase = name.trim().to_ascii_lowercase();
        let is_key = prefers_key && Detail::named(&lowercase).is_some();
        if let Some(measure) = Measure::named(&lowercase).filter(|_| !is_key) {
            return Ok(Self::Measure(measure));
        }
        Ok(Self::Amount(match lowercase.as_str() {
            "overhead" => Amount::Overhead,
            "overhead_children" => Amount::Children,
            "overhead_sys" => Amount::System,
            "overhead_us" => Amount::User,
            "sample" | "samples" => Amount::Samples,
            "latency" => Amount::Latency,
            "latency_children" => Amount::ChildrenLatency,
            "period" => Amount::Period,
            _ => return name.parse().map(Self::Key),
        }))
    }
}

impl Amount {
    pub(crate) fn is_latency(self) -> bool {
        matches!(self, Self::Latency | Self::ChildrenLatency)
    }

    /// Whether it is shown as a percentage of the event's total.
    pub(crate) fn is_share(self) -> bool {
        !matches!(self, Self::Samples | Self::Period)
    }
}

impl Fields {
    /// `None` if there are none.
    pub(crate) fn of_keys(keys: &[SortKey]) -> Option<Self> {
        let list: Vec<_> = keys.iter().copied().map(Field::of_key).collect();
        (!list.is_empty()).then(|| Self { list, ..Self::default() })
    }

    /// Parses the value of `--sort`, where `weight`, `mem` and the like tell rows apart. In
    /// `--fields` they are averages and shares of a row.
    pub fn sort_list(text: &str) -> Result<Self, UnknownSortKey> {
        Self::parse(text, true)
    }

    fn parse(text: &str, prefers_keys: bool) -> Result<Self, UnknownSortKey> {
        let addition = text.strip_prefix('+');
        let mut fields =
            Self { text: text.to_owned(), adds_to_default: addition.is_some(), ..Self::default() };
        let mut is_in_braces = false;
        for word in addition.unwrap_or(text).split(',').map(str::trim) {
            let name = word.trim_start_matches('{').trim_end_matches('}');
            let field = Field::named(name, prefers_keys)?;
            if is_in_braces {
                fields.joined.push(field.clone());
            }
            fields.list.push(field);
            is_in_braces = (is_in_braces || word.starts_with('{')) && !word.ends_with('}');
        }
        Ok(fields)
    }
}

impl FromStr for Fields {
    type Err = UnknownSortKey;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text, false)
    }
}

//! `[NAME=]VALUE[:TYPE]`: one thing for a probe to record.

use std::fmt;

use tracefs::is_identifier;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Argument {
    pub(crate) name: Option<String>,
    /// A variable such as `job->id`, or the kernel's syntax such as `+8(%di)`.
    pub(crate) value: String,
    pub(crate) cast: Option<String>,
}

impl Argument {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (name, rest) = match text.split_once('=') {
            Some((name, _)) if !is_identifier(name) => {
                return Err(format!("`{name}` cannot be the name of an argument"));
            }
            Some((name, rest)) => (Some(name.to_owned()), rest),
            None => (None, text),
        };
        // A variable's name may hold `::`.
        let (value, cast) = match rest.rsplit_once(':') {
            Some((value, cast)) if !value.ends_with(':') => (value, Some(cast.to_owned())),
            _ => (rest, None),
        };
        if value.is_empty() || cast.as_deref() == Some("") {
            return Err(format!("the argument `{text}` is incomplete"));
        }
        Ok(Self { name, value: value.to_owned(), cast })
    }

    /// The text and number of the marker's argument that it is, or reads through as `+8(arg1)` does.
    pub(crate) fn marker_argument(&self) -> Option<(&str, usize)> {
        let innermost = self.value.rsplit('(').next()?.trim_end_matches(')');
        let number = innermost.trim_start_matches('$').strip_prefix("arg")?.parse().ok()?;
        Some((innermost, number))
    }

    /// Whether it names variables, as opposed to registers and memory.
    pub(crate) fn needs_debug_info(&self) -> bool {
        let is_kernel_syntax = |first: char| "%$@+-\\".contains(first) || first.is_ascii_digit();
        matches!(self.value.as_str(), "$params" | "$vars")
            || !self.value.starts_with(is_kernel_syntax)
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name}="))?;
        f.write_str(&self.value)?;
        self.cast.iter().try_for_each(|cast| write!(f, ":{cast}"))
    }
}

//! The full name of a setting.

use std::fmt;
use std::str::FromStr;

/// `SECTION.KEY`, in lower case, as letter case tells no two settings apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub(crate) section: String,
    pub(crate) key: String,
}

/// A text that cannot name a setting.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` does not name a setting; write SECTION.NAME, such as report.children")]
pub struct InvalidName(String);

impl FromStr for Name {
    type Err = InvalidName;

    fn from_str(text: &str) -> Result<Self, InvalidName> {
        let lower_case = text.trim().to_ascii_lowercase();
        match lower_case.rsplit_once('.') {
            Some((section, key)) if section.split('.').all(is_word) && is_word(key) => {
                Ok(Self { section: section.to_owned(), key: key.to_owned() })
            }
            _ => Err(InvalidName(text.to_owned())),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.section, self.key)
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(is_in_word)
}

pub(crate) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

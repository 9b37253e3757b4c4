//! Text as the bytes of a C type, in this machine's order.

use crate::layout::{Layout, Shape};

impl Layout {
    /// Exactly as many bytes as the layout has, if the text is what it [`takes`](Self::takes).
    pub fn parse(&self, text: &str) -> Option<Vec<u8>> {
        let word = text.trim();
        match &self.shape {
            Shape::Characters => {
                let mut bytes =
                    Some(text.as_bytes().to_vec()).filter(|text| text.len() < self.size)?;
                bytes.resize(self.size, 0);
                Some(bytes)
            }
            Shape::Array(element) if element.is_byte() && !word.starts_with(char::is_numeric) => {
                Self { size: self.size, shape: Shape::Characters }.parse(text)
            }
            Shape::Array(element) => {
                let elements = word.split(',').map(|one| element.parse(one));
                let mut bytes = elements.collect::<Option<Vec<_>>>()?.concat();
                let fits = bytes.len() <= self.size;
                bytes.resize(self.size, 0);
                fits.then_some(bytes)
            }
            Shape::Boolean => match word.to_ascii_lowercase().as_str() {
                "true" | "yes" | "on" | "y" | "1" => self.encode(1),
                "false" | "no" | "off" | "n" | "0" => self.encode(0),
                _ => None,
            },
            Shape::Enum { is_signed, enumerators } => {
                match enumerators.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
                    Some((_, value)) if *is_signed => self.encode(value.cast_signed().into()),
                    Some((_, value)) => self.encode((*value).into()),
                    None => self.encode(integer(word)?),
                }
            }
            Shape::Integer { .. } | Shape::Pointer | Shape::Bytes => self.encode(integer(word)?),
            Shape::Composite { .. } => None,
        }
    }

    /// What [`parse`](Self::parse) accepts, in words.
    pub fn takes(&self) -> String {
        match (&self.shape, self.range()) {
            (Shape::Characters, _) => {
                format!("text of up to {} bytes", self.size.saturating_sub(1))
            }
            (Shape::Array(element), _) => {
                let length = self.size.checked_div(element.size).unwrap_or(0);
                format!("up to {length} values with commas between, each {}", element.takes())
            }
            (Shape::Boolean, _) => "true or false".to_owned(),
            (Shape::Enum { enumerators, .. }, _) => {
                let names: Vec<_> =
                    enumerators.iter().map(|(name, _)| name.escape_debug().to_string()).collect();
                format!("a number, or one of {}", names.join(", "))
            }
            (Shape::Composite { .. }, _) | (_, None) => "no text".to_owned(),
            (_, Some(range)) => format!("a number from {} to {}", range.start, range.end - 1),
        }
    }

    /// Where the sign is not known, both ranges fit.
    fn range(&self) -> Option<std::ops::Range<i128>> {
        let bits = Some(8 * self.size).filter(|bits| (8..=64).contains(bits))?;
        let (least, half) = (-(1 << (bits - 1)), 1 << (bits - 1));
        Some(match self.shape {
            Shape::Integer { is_signed: true } => least..half,
            Shape::Integer { is_signed: false } | Shape::Pointer => 0..2 * half,
            _ => least..2 * half,
        })
    }

    fn encode(&self, number: i128) -> Option<Vec<u8>> {
        self.range().filter(|range| range.contains(&number))?;
        let mut bytes = number.to_le_bytes()[..self.size].to_vec();
        if cfg!(target_endian = "big") {
            bytes.reverse();
        }
        Some(bytes)
    }
}

fn integer(text: &str) -> Option<i128> {
    match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => i128::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

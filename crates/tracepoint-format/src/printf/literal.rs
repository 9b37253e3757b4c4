//! The fixed text between conversions.

const SHORT: usize = 32;

#[derive(Debug, Clone)]
pub(super) enum Literal {
    /// Padded, because a copy of known length and a cut are faster than a call to `memcpy`.
    Short([u8; SHORT], u8),
    Long(Box<[u8]>),
}

impl Literal {
    pub(super) fn new(text: Vec<u8>) -> Self {
        if text.len() > SHORT {
            return Self::Long(text.into());
        }
        let mut padded = [0; SHORT];
        padded[..text.len()].copy_from_slice(&text);
        Self::Short(padded, text.len() as u8)
    }

    #[inline]
    pub(super) fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Short(padded, length) => {
                let end = out.len() + usize::from(*length);
                out.extend_from_slice(padded);
                out.truncate(end);
            }
            Self::Long(text) => out.extend_from_slice(text),
        }
    }
}

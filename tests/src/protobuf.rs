//! Reads protocol buffers by the numbers of their fields, without the code that wrote them.

/// The fields of a protocol buffer, each as a number or as bytes.
#[derive(Debug)]
pub struct Message<'a>(Vec<(u64, u64, &'a [u8])>);

fn varint(bytes: &mut &[u8]) -> u64 {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0).unwrap() + 1;
    let digits = bytes.split_off(..length).unwrap();
    digits.iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
}

impl<'a> Message<'a> {
    /// Panics if they are none.
    pub fn parse(mut bytes: &'a [u8]) -> Self {
        let mut fields = Vec::new();
        while !bytes.is_empty() {
            let key = varint(&mut bytes);
            let (number, length) = match key & 7 {
                0 => (varint(&mut bytes), 0),
                1 => (u64::from_le_bytes(*bytes.first_chunk().unwrap()), 8),
                2 => (0, varint(&mut bytes) as usize),
                kind => panic!("wire type {kind}"),
            };
            fields.push((key >> 3, number, bytes.split_off(..length).unwrap()));
        }
        Self(fields)
    }

    fn field(&self, wanted: u64) -> Option<(u64, &'a [u8])> {
        self.0.iter().find(|field| field.0 == wanted).map(|&(_, number, bytes)| (number, bytes))
    }

    /// The first value of a field that is a number.
    pub fn number(&self, field: u64) -> Option<u64> {
        Some(self.field(field)?.0)
    }

    /// The same for text.
    pub fn text(&self, field: u64) -> Option<&'a str> {
        str::from_utf8(self.field(field)?.1).ok()
    }

    /// Each field, taken for a message.
    pub fn messages(&self) -> impl Iterator<Item = Self> {
        self.0.iter().map(|field| Self::parse(field.2))
    }

    /// The first value of a field that is a message.
    pub fn message(&self, field: u64) -> Option<Self> {
        Some(Self::parse(self.field(field)?.1))
    }
}

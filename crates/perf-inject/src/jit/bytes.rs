//! Numbers and strings as ELF and DWARF store them.

/// A growing run of bytes that knows its byte order.
pub(super) struct Encoder {
    pub(super) bytes: Vec<u8>,
    is_big_endian: bool,
}

impl Encoder {
    pub(super) fn new(is_big_endian: bool) -> Self {
        Self { bytes: Vec::new(), is_big_endian }
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// With a zero after it.
    pub(super) fn text(&mut self, text: &[u8]) {
        self.raw(text);
        self.bytes.push(0);
    }

    pub(super) fn u16(&mut self, value: u16) {
        self.raw(&if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
    }

    pub(super) fn u32(&mut self, value: u32) {
        self.raw(&if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
    }

    pub(super) fn u64(&mut self, value: u64) {
        self.raw(&if self.is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() });
    }

    /// Signed LEB128, which for a value that is not negative is also valid as unsigned.
    pub(super) fn leb128(&mut self, mut value: i64) {
        while !(-64..64).contains(&value) {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8 & 0x7f);
    }

    /// What `write` adds, after its length in four bytes.
    pub(super) fn with_length(&mut self, write: impl FnOnce(&mut Self)) {
        let mut body = Self::new(self.is_big_endian);
        write(&mut body);
        self.u32(body.bytes.len() as u32);
        self.raw(&body.bytes);
    }

    pub(super) fn align(&mut self, alignment: usize) {
        self.bytes.resize(self.bytes.len().next_multiple_of(alignment), 0);
    }
}

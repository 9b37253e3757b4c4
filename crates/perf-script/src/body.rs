//! Reads the fields of the records that `perfdata-format` leaves as bytes.

use perfdata_format::ByteOrder;

/// What is left of a record's body.
pub(crate) struct Body<'a> {
    bytes: &'a [u8],
    order: ByteOrder,
}

impl<'a> Body<'a> {
    pub(crate) fn new(bytes: &'a [u8], order: ByteOrder) -> Self {
        Self { bytes, order }
    }

    pub(crate) fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.bytes.split_off(..count)
    }

    /// The rest, up to its NUL.
    pub(crate) fn text(&self) -> &'a [u8] {
        &self.bytes[..memchr::memchr(0, self.bytes).unwrap_or(self.bytes.len())]
    }

    pub(crate) fn u16(&mut self) -> Option<u16> {
        self.little_endian().map(u16::from_le_bytes)
    }

    pub(crate) fn u32(&mut self) -> Option<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    pub(crate) fn u64(&mut self) -> Option<u64> {
        self.little_endian().map(u64::from_le_bytes)
    }

    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut bytes: [u8; N] = self.bytes(N)?.try_into().ok()?;
        if self.order == ByteOrder::Big {
            bytes.reverse();
        }
        Some(bytes)
    }
}

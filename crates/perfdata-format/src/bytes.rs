//! Bounds-checked reading and writing of integers and strings in either byte order.

use byteorder::{BigEndian, ByteOrder as _, LittleEndian};

/// The order in which a recording stores the bytes of an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
// A whole word leaves no padding in the views that hold one, which the CPU is slow to copy.
#[repr(usize)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

impl ByteOrder {
    /// The whole 32-bit numbers that `bytes` hold.
    #[doc(hidden)]
    pub fn u32s(self, bytes: &[u8]) -> Vec<u32> {
        let mut cursor = Cursor::new(bytes, self);
        std::iter::from_fn(|| cursor.u32()).collect()
    }

    /// The same for 64-bit ones.
    #[doc(hidden)]
    pub fn u64s(self, bytes: &[u8]) -> Vec<u64> {
        let mut cursor = Cursor::new(bytes, self);
        std::iter::from_fn(|| cursor.u64()).collect()
    }

    /// The order of the machine that runs this code.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// Picks `width` bits from a word of C bit fields, where `position` counts the bits declared
    /// before the field. Big-endian compilers allocate from the most significant bit down.
    #[inline]
    pub(crate) fn bit_field(self, word: u64, position: u32, width: u32) -> u64 {
        (word >> self.bit_field_shift(position, width)) & ((1 << width) - 1)
    }

    #[inline]
    pub(crate) fn bit_field_shift(self, position: u32, width: u32) -> u32 {
        match self {
            Self::Little => position,
            Self::Big => 64 - position - width,
        }
    }

    #[inline]
    pub(crate) fn u64(self, bytes: [u8; 8]) -> u64 {
        match self {
            Self::Little => LittleEndian::read_u64(&bytes),
            Self::Big => BigEndian::read_u64(&bytes),
        }
    }
}

impl Default for ByteOrder {
    fn default() -> Self {
        Self::NATIVE
    }
}

/// Reads from the front of a slice. Every method gives `None` where the bytes run out, and the
/// caller turns that into an error that names the structure.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    rest: &'a [u8],
    pub(crate) order: ByteOrder,
}

/// Writes to the end of a vector.
pub(crate) struct Encoder<'a> {
    pub(crate) out: &'a mut Vec<u8>,
    pub(crate) order: ByteOrder,
}

macro_rules! integers {
    ($($int:ident: $read:ident, $write:ident;)*) => {
        impl Cursor<'_> {$(
            #[inline]
            pub(crate) fn $int(&mut self) -> Option<$int> {
                let bytes: [u8; size_of::<$int>()] = self.array()?;
                Some(match self.order {
                    ByteOrder::Little => LittleEndian::$read(&bytes),
                    ByteOrder::Big => BigEndian::$read(&bytes),
                })
            }
        )*}

        impl Encoder<'_> {$(
            pub(crate) fn $int(&mut self, value: $int) {
                let mut bytes = [0; size_of::<$int>()];
                match self.order {
                    ByteOrder::Little => LittleEndian::$write(&mut bytes, value),
                    ByteOrder::Big => BigEndian::$write(&mut bytes, value),
                }
                self.bytes(&bytes);
            }
        )*}
    };
}
integers! {
    u16: read_u16, write_u16;
    u32: read_u32, write_u32;
    u64: read_u64, write_u64;
    i32: read_i32, write_i32;
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn new(bytes: &'a [u8], order: ByteOrder) -> Self {
        Self { rest: bytes, order }
    }

    #[inline]
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub(crate) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk()?;
        self.rest = rest;
        Some(*bytes)
    }

    #[inline]
    pub(crate) fn bytes(&mut self, count: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(count).ok()?)
    }

    /// A field of `size` bytes that holds text up to its first NUL.
    pub(crate) fn padded_text(&mut self, size: u64) -> Option<&'a [u8]> {
        self.bytes(size).map(until_nul)
    }

    /// A string of the feature sections: a 32-bit size, then padded text.
    pub(crate) fn string(&mut self) -> Option<String> {
        let size = self.u32()?;
        self.padded_text(size.into()).map(lossy)
    }

    /// Reads `count` items. Each consumes input, so a false count fails before it can allocate
    /// more than the input justifies.
    pub(crate) fn repeat<T>(
        &mut self,
        count: u64,
        mut item: impl FnMut(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }

    /// A 32-bit count, then that many items.
    pub(crate) fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let count = self.u32()?;
        self.repeat(count.into(), item)
    }
}

impl<'a> Encoder<'a> {
    pub(crate) fn new(out: &'a mut Vec<u8>, order: ByteOrder) -> Self {
        Self { out, order }
    }

    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    pub(crate) fn zeros(&mut self, count: usize) {
        self.out.resize(self.out.len() + count, 0);
    }

    /// Text, a NUL, and more NULs up to a multiple of `alignment`.
    pub(crate) fn aligned_text(&mut self, text: &[u8], alignment: usize) {
        self.bytes(text);
        self.zeros((text.len() + 1).next_multiple_of(alignment) - text.len());
    }

    pub(crate) fn string(&mut self, text: &str) {
        const ALIGNMENT: usize = 64;
        self.u32((text.len() + 1).next_multiple_of(ALIGNMENT) as u32);
        self.aligned_text(text.as_bytes(), ALIGNMENT);
    }

    pub(crate) fn list<T>(&mut self, items: &[T], mut item: impl FnMut(&mut Self, &T)) {
        self.u32(items.len() as u32);
        items.iter().for_each(|value| item(self, value));
    }
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())]
}

pub(crate) fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

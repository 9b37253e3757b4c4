//! Arrays of 64-bit values, left in the file's byte order.

use std::fmt;

use crate::bytes::{ByteOrder, Cursor, Encoder};

/// A borrowed array of 64-bit values, such as a call chain.
#[derive(Clone, Copy, Default)]
pub struct Words<'a> {
    words: &'a [[u8; 8]],
    order: ByteOrder,
}

impl<'a> Words<'a> {
    /// Views `words` as integers of the given byte order.
    pub fn new(words: &'a [[u8; 8]], order: ByteOrder) -> Self {
        Self { words, order }
    }

    /// How many values there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.words.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    /// The value at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<u64> {
        self.words.get(index).map(|&word| self.order.u64(word))
    }

    /// The values in order.
    #[inline]
    pub fn iter(
        &self,
    ) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + Clone + use<'a> {
        let order = self.order;
        self.words.iter().map(move |&word| order.u64(word))
    }

    /// Consecutive runs of `size` values.
    pub(crate) fn chunks(
        &self,
        size: usize,
    ) -> impl ExactSizeIterator<Item = Self> + Clone + use<'a> {
        let order = self.order;
        self.words.chunks_exact(size).map(move |words| Self { words, order })
    }

    pub(crate) fn order(&self) -> ByteOrder {
        self.order
    }

    #[inline]
    pub(crate) fn parse(cursor: &mut Cursor<'a>, count: u64) -> Option<Self> {
        let (words, _) = cursor.bytes(count.checked_mul(8)?)?.as_chunks();
        Some(Self { words, order: cursor.order })
    }

    /// A 64-bit count, then that many values.
    #[inline]
    pub(crate) fn parse_counted(cursor: &mut Cursor<'a>) -> Option<Self> {
        let count = cursor.u64()?;
        Self::parse(cursor, count)
    }

    pub(crate) fn encode(&self, encoder: &mut Encoder<'_>) {
        self.iter().for_each(|word| encoder.u64(word));
    }

    pub(crate) fn encode_counted(&self, encoder: &mut Encoder<'_>) {
        encoder.u64(self.len() as u64);
        self.encode(encoder);
    }
}

impl PartialEq for Words<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Words<'_> {}

impl fmt::Debug for Words<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

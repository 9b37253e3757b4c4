//! Writes pickle's opcodes, which the module `pickletools` documents.
//!
//! A pickle is a program for a machine with a stack, and with a *memo* of numbered slots.

const MARK: u8 = b'(';
const STOP: u8 = b'.';
const POP: u8 = b'0';
const NONE: u8 = b'N';
const NEWTRUE: u8 = 0x88;
const NEWFALSE: u8 = 0x89;
const BININT: u8 = b'J';
const LONG1: u8 = 0x8a;
const BINUNICODE: u8 = b'X';
const BINBYTES: u8 = b'B';
const BYTEARRAY8: u8 = 0x96;
const EMPTY_TUPLE: u8 = b')';
const TUPLE: u8 = b't';
const EMPTY_LIST: u8 = b']';
const LIST: u8 = b'l';
const DICT: u8 = b'd';
const SETITEM: u8 = b's';
const SETITEMS: u8 = b'u';
const LONG_BINGET: u8 = b'j';
const LONG_BINPUT: u8 = b'r';
const GLOBAL: u8 = b'c';
const REDUCE: u8 = b'R';
const FRAME: u8 = 0x95;

/// `PROTO 5`, which is the first with `bytearray`.
pub(super) const START: [u8; 2] = [0x80, 5];
pub(super) const END: [u8; 2] = [NONE, STOP];

/// A place in the memo.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot(pub(super) u32);

/// Each method pushes a value, unless it says otherwise.
#[derive(Default)]
pub(super) struct Pickle(pub(super) Vec<u8>);

/// Has Python read so many bytes at once.
pub(super) fn frame_header(size: usize) -> [u8; 9] {
    let mut header = [FRAME; 9];
    header[1..].copy_from_slice(&(size as u64).to_le_bytes());
    header
}

impl Pickle {
    pub(super) fn none(&mut self) {
        self.0.push(NONE);
    }

    pub(super) fn bool(&mut self, value: bool) {
        self.0.push(if value { NEWTRUE } else { NEWFALSE });
    }

    /// Takes any value of a `u64` or an `i64`.
    #[inline]
    pub(super) fn int(&mut self, value: impl Into<i128>) {
        let value = value.into();
        if let Ok(small) = i32::try_from(value) {
            return self.with_word(BININT, small.cast_unsigned());
        }
        let sign_bits = value.leading_zeros().max(value.leading_ones());
        let size = (i128::BITS - sign_bits) as u8 / 8 + 1;
        self.0.extend_from_slice(&[LONG1, size]);
        self.0.extend_from_slice(&value.to_le_bytes()[..size.into()]);
    }

    pub(super) fn str(&mut self, text: &str) {
        self.with_word(BINUNICODE, text.len() as u32);
        self.0.extend_from_slice(text.as_bytes());
    }

    /// A `str` that is safe to print, whatever the bytes.
    pub(super) fn name(&mut self, name: &[u8]) {
        self.str(&perf_session::printable_text(name));
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) {
        self.with_word(BINBYTES, bytes.len() as u32);
        self.0.extend_from_slice(bytes);
    }

    pub(super) fn bytearray(&mut self, bytes: &[u8]) {
        self.0.push(BYTEARRAY8);
        self.0.extend_from_slice(&(bytes.len() as u64).to_le_bytes());
        self.0.extend_from_slice(bytes);
    }

    pub(super) fn empty_list(&mut self) {
        self.0.push(EMPTY_LIST);
    }

    pub(super) fn global(&mut self, module: &str, name: &str) {
        self.0.push(GLOBAL);
        self.0.extend_from_slice(format!("{module}\n{name}\n").as_bytes());
    }

    /// Starts a run of values, which one of the `end_` methods takes off the stack.
    #[inline]
    pub(super) fn begin(&mut self) {
        self.0.push(MARK);
    }

    pub(super) fn end_tuple(&mut self) {
        self.0.push(TUPLE);
    }

    pub(super) fn end_list(&mut self) {
        self.0.push(LIST);
    }

    pub(super) fn end_dict(&mut self) {
        self.0.push(DICT);
    }

    /// Sets the run's keys and values in the dictionary before it.
    #[inline]
    pub(super) fn end_update(&mut self) {
        self.0.push(SETITEMS);
    }

    /// Sets the last key and value in the dictionary before them.
    #[inline]
    pub(super) fn set_item(&mut self) {
        self.0.push(SETITEM);
    }

    /// Calls the function before the run, and leaves the result in its place.
    pub(super) fn end_call(&mut self) {
        self.0.extend_from_slice(&[TUPLE, REDUCE]);
    }

    /// Calls the function in `slot`, with no arguments.
    #[inline]
    pub(super) fn call(&mut self, slot: Slot) {
        self.get(slot);
        self.0.extend_from_slice(&[EMPTY_TUPLE, REDUCE]);
    }

    #[inline]
    pub(super) fn get(&mut self, slot: Slot) {
        self.with_word(LONG_BINGET, slot.0);
    }

    /// Moves the last value into `slot`.
    pub(super) fn store(&mut self, slot: Slot) {
        self.with_word(LONG_BINPUT, slot.0);
        self.discard();
    }

    /// Drops the last value.
    pub(super) fn discard(&mut self) {
        self.0.push(POP);
    }

    #[inline]
    fn with_word(&mut self, opcode: u8, word: u32) {
        let [a, b, c, d] = word.to_le_bytes();
        self.0.extend_from_slice(&[opcode, a, b, c, d]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_keeps_room_for_its_sign() {
        let encoded = |value: i128| {
            let mut pickle = Pickle::default();
            pickle.int(value);
            pickle.0
        };
        assert_eq!(encoded(-1), b"J\xff\xff\xff\xff");
        assert_eq!(encoded(1 << 31), b"\x8a\x05\0\0\0\x80\0");
        assert_eq!(encoded(i64::MIN.into()), b"\x8a\x08\0\0\0\0\0\0\0\x80");
        assert_eq!(encoded(u64::MAX.into()), b"\x8a\x09\xff\xff\xff\xff\xff\xff\xff\xff\0");
    }
}

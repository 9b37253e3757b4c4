//! What an architecture's decoder is given, and what it says of an instruction.

/// Instructions, starting with the one to decode.
#[derive(Clone, Copy)]
pub(crate) struct Code<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) address: u64,
    pub(crate) is_big_endian: bool,
}

/// The length of an instruction, and where control goes after it.
pub(crate) type Decoder = fn(Code<'_>) -> Option<(u64, Flow)>;

#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Next,
    Call(Destination),
    Jump(Destination),
    /// A jump that may or may not be taken.
    Branch(u64),
    /// A return, or a jump to where a register says.
    Leave,
}

#[derive(Clone, Copy)]
pub(crate) enum Destination {
    Address(u64),
    /// Wherever the pointer at this address leads.
    Slot(u64),
}

impl Code<'_> {
    pub(crate) fn word(&self) -> Option<u32> {
        let bytes = *self.bytes.first_chunk()?;
        Some(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    /// The address at a distance from this instruction, given as a signed number of so many bits.
    pub(crate) fn relative(&self, distance: u32, bits: u32) -> u64 {
        let distance = (distance << (32 - bits)).cast_signed() >> (32 - bits);
        self.address.wrapping_add_signed(distance.into())
    }
}

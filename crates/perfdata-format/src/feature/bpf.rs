//! Features that keep the eBPF programs that were loaded.

use super::field::Field;
use crate::bytes::{ByteOrder, Cursor, Encoder};

/// What the kernel said of a loaded program. The bytes are in the recording's byte order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BpfProgram {
    /// A bit for each of the structure's arrays that `data` holds.
    pub arrays: u64,
    /// `struct bpf_prog_info`, with offsets into `data` in place of its pointers.
    pub info: Vec<u8>,
    /// The arrays.
    pub data: Vec<u8>,
}

/// The type information of loaded programs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Btf {
    /// The kernel's ID for it.
    pub id: u32,
    /// The BTF itself.
    pub data: Vec<u8>,
}

/// Offsets in `struct bpf_prog_info`.
const ID: usize = 4;
const TAG: usize = 8;
const NAME: usize = 64;
const NR_JITED_KSYMS: usize = 104;
const JITED_KSYMS: usize = 112;
const JITED_FUNC_LENS: usize = 120;

impl BpfProgram {
    /// The kernel's ID for the program.
    pub fn id(&self, order: ByteOrder) -> Option<u32> {
        self.field(ID, order)?.u32()
    }

    /// The hash of its instructions.
    pub fn tag(&self) -> Option<[u8; 8]> {
        self.field(TAG, ByteOrder::NATIVE)?.array()
    }

    /// The first 15 bytes of its name.
    pub fn name(&self) -> Option<&[u8]> {
        self.field(NAME, ByteOrder::NATIVE)?.padded_text(16)
    }

    /// The address and size of the machine code of each of its functions.
    pub fn functions(&self, order: ByteOrder) -> Option<Vec<(u64, u32)>> {
        let array = |pointer| {
            let start = usize::try_from(self.field(pointer, order)?.u64()?).ok()?;
            Some(Cursor::new(self.data.get(start..)?, order))
        };
        let (count, mut sizes) =
            (self.field(NR_JITED_KSYMS, order)?.u32()?, array(JITED_FUNC_LENS)?);
        array(JITED_KSYMS)?.repeat(count.into(), |addresses| Some((addresses.u64()?, sizes.u32()?)))
    }

    fn field(&self, offset: usize, order: ByteOrder) -> Option<Cursor<'_>> {
        Some(Cursor::new(self.info.get(offset..)?, order))
    }
}

impl Field for BpfProgram {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        let (info_size, data_size, arrays) = (cursor.u32()?, cursor.u32()?, cursor.u64()?);
        let (info, data) = (cursor.bytes(info_size.into())?, cursor.bytes(data_size.into())?);
        Some(Self { arrays, info: info.to_vec(), data: data.to_vec() })
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.u32(self.info.len() as u32);
        encoder.u32(self.data.len() as u32);
        encoder.u64(self.arrays);
        encoder.bytes(&self.info);
        encoder.bytes(&self.data);
    }
}

impl Field for Btf {
    fn parse(cursor: &mut Cursor<'_>) -> Option<Self> {
        let (id, size) = (cursor.u32()?, cursor.u32()?);
        Some(Self { id, data: cursor.bytes(size.into())?.to_vec() })
    }

    fn encode(&self, encoder: &mut Encoder<'_>) {
        encoder.u32(self.id);
        encoder.u32(self.data.len() as u32);
        encoder.bytes(&self.data);
    }
}

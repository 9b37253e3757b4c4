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

impl BpfProgram {
    /// The kernel's ID for the program.
    pub fn id(&self, order: ByteOrder) -> Option<u32> {
        Cursor::new(self.info.get(4..)?, order).u32()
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

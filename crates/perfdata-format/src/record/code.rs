//! Records of code that the kernel generates.

use crate::bytes::{Cursor, Encoder, until_nul};

/// `PERF_RECORD_KSYMBOL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ksymbol<'a> {
    /// Where the code starts.
    pub addr: u64,
    /// Its length in bytes.
    pub len: u32,
    /// 1 for an eBPF program, 2 for a trampoline or the like.
    pub ksym_type: u16,
    /// Bit 0 is set when the code is removed.
    pub flags: u16,
    /// The function's name.
    pub name: &'a [u8],
}

/// `PERF_RECORD_BPF_EVENT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BpfEvent {
    /// 1 for a load, 2 for an unload.
    pub kind: u16,
    /// Reserved by the kernel.
    pub flags: u16,
    /// The program's ID.
    pub id: u32,
    /// The hash of its instructions.
    pub tag: [u8; 8],
}

impl<'a> Ksymbol<'a> {
    /// Whether the code is being removed.
    pub fn is_unregister(&self) -> bool {
        self.flags & 1 != 0
    }

    pub(super) fn parse(body: &mut Cursor<'a>) -> Option<Self> {
        Some(Self {
            addr: body.u64()?,
            len: body.u32()?,
            ksym_type: body.u16()?,
            flags: body.u16()?,
            name: until_nul(body.rest()),
        })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.u64(self.addr);
        body.u32(self.len);
        body.u16(self.ksym_type);
        body.u16(self.flags);
        body.aligned_text(self.name, 8);
    }
}

impl BpfEvent {
    pub(super) fn parse(body: &mut Cursor<'_>) -> Option<Self> {
        Some(Self { kind: body.u16()?, flags: body.u16()?, id: body.u32()?, tag: body.array()? })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>) {
        body.u16(self.kind);
        body.u16(self.flags);
        body.u32(self.id);
        body.bytes(&self.tag);
    }
}

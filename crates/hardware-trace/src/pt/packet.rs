//! The packets of Intel's manual, volume 3, "Intel Processor Trace".

/// A point of synchronisation. No other packets can make up these bytes.
pub(crate) const PSB: [u8; 16] =
    *b"\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82";

/// One packet. The names are the manual's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packet {
    Pad,
    /// Taken or not taken, for `count` branches. The oldest is the highest bit.
    Tnt {
        bits: u64,
        count: u8,
    },
    /// The target of a branch.
    Tip(CompressedIp),
    /// Tracing starts there.
    TipPge(CompressedIp),
    /// Tracing stops, on the way there.
    TipPgd(CompressedIp),
    /// Where something happened that no instruction explains.
    Fup(CompressedIp),
    /// Bit 0 says that the code is 64-bit, bit 1 that it is 32-bit, and bit 2 that interrupts are on.
    ModeExec(u8),
    ModeTsx {
        in_transaction: bool,
        is_abort: bool,
    },
    /// The page tables, with bit 0 set in a guest.
    Pip(u64),
    Vmcs(u64),
    /// The low 56 bits of the time-stamp counter.
    Tsc(u64),
    /// Links that counter to the crystal clock.
    Tma {
        crystal: u16,
        fast_counter: u16,
    },
    /// Eight bits of the crystal clock.
    Mtc(u8),
    /// The cycles since the last of these.
    Cyc(u64),
    /// The ratio of the core's clock to the bus's.
    Cbr(u8),
    Psb,
    PsbEnd,
    Overflow,
    TraceStop,
    Maintenance(u64),
    /// In this and the others that have `has_ip`, that says that a `Fup` follows.
    Ptwrite {
        payload: u64,
        is_64_bit: bool,
        has_ip: bool,
    },
    ExecutionStop {
        has_ip: bool,
    },
    Mwait(u64),
    PowerEntry(u16),
    PowerExit(u64),
    /// Starts a block of items, such as a PEBS record.
    BlockBegin {
        kind: u8,
        has_short_items: bool,
    },
    BlockItem {
        id: u8,
        value: u64,
    },
    BlockEnd {
        has_ip: bool,
    },
    ControlFlowEvent {
        kind: u8,
        vector: u8,
        has_ip: bool,
    },
    EventData {
        kind: u8,
        payload: u64,
    },
}

/// An address, as far as it differs from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct CompressedIp {
    /// The manual's `IPBytes`. Zero says that there is no address.
    pub(crate) form: u8,
    pub(crate) payload: u64,
}

/// Why some bytes give no packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BadPacket {
    Unknown,
    CutShort,
}

/// Reads one packet after another.
#[derive(Clone, Debug)]
pub(crate) struct Packets<'b> {
    pub(crate) rest: &'b [u8],
    /// Within a block, the size of its items, whose headers are otherwise those of `Tnt`.
    item_size: Option<usize>,
}

impl CompressedIp {
    #[inline]
    pub(crate) fn after(self, last_ip: u64) -> Option<u64> {
        let kept = match self.form {
            0 => return None,
            1 => !0 << 16,
            2 => !0 << 32,
            3 => return Some(((self.payload << 16) as i64 >> 16) as u64),
            4 => !0 << 48,
            _ => 0,
        };
        Some(last_ip & kept | self.payload)
    }
}

impl<'b> Packets<'b> {
    pub(crate) fn new(bytes: &'b [u8]) -> Self {
        Self { rest: bytes, item_size: None }
    }

    /// `None` at the end. After an error nothing has been taken.
    #[inline]
    pub(crate) fn next(&mut self) -> Option<Result<Packet, BadPacket>> {
        let &first = self.rest.first()?;
        Some(self.parse(first).map(|(packet, length)| {
            self.rest = &self.rest[length..];
            packet
        }))
    }

    /// The little-endian number in `length` bytes from `start`.
    #[inline]
    fn number(&self, start: usize, length: usize) -> Result<u64, BadPacket> {
        let bytes = self.rest.get(start..start + length).ok_or(BadPacket::CutShort)?;
        Ok(bytes.iter().rfold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// Also gives its length.
    #[inline]
    fn parse(&mut self, first: u8) -> Result<(Packet, usize), BadPacket> {
        if let Some(size) = self.item_size.filter(|_| first & 0b111 == 0b100) {
            return Ok((
                Packet::BlockItem { id: first >> 3, value: self.number(1, size)? },
                1 + size,
            ));
        }
        let (packet, length) = match first {
            0x00 => return Ok((Packet::Pad, 1)),
            0x02 => return self.parse_extended(),
            _ if first & 1 == 0 => (taken_bits(u64::from(first >> 1))?, 1),
            _ if first & 0b11 == 0b11 => return self.parse_cycles(first),
            0x19 => return Ok((Packet::Tsc(self.number(1, 7)?), 8)),
            0x59 => return Ok((Packet::Mtc(self.number(1, 1)? as u8), 2)),
            0x99 => (mode(self.number(1, 1)? as u8)?, 2),
            _ => {
                let form = first >> 5;
                let size = [Some(0), Some(2), Some(4), Some(6), Some(6), None, Some(8), None];
                let size = size[usize::from(form)].ok_or(BadPacket::Unknown)?;
                let kind = match first & 0x1f {
                    0x0d => Packet::Tip,
                    0x11 => Packet::TipPge,
                    0x01 => Packet::TipPgd,
                    0x1d => Packet::Fup,
                    _ => return Err(BadPacket::Unknown),
                };
                (kind(CompressedIp { form, payload: self.number(1, size)? }), 1 + size)
            }
        };
        if !matches!(packet, Packet::Fup(_)) {
            self.item_size = None;
        }
        Ok((packet, length))
    }

    /// The lowest bit of each further byte says whether another follows.
    fn parse_cycles(&self, first: u8) -> Result<(Packet, usize), BadPacket> {
        let (mut cycles, mut length, mut has_more) = (u64::from(first >> 3), 1, first & 0b100 != 0);
        while has_more {
            let byte = self.number(length, 1)?;
            cycles |= (byte >> 1).checked_shl(7 * length as u32 - 2).ok_or(BadPacket::Unknown)?;
            (length, has_more) = (length + 1, byte & 1 != 0);
        }
        Ok((Packet::Cyc(cycles), length))
    }

    fn parse_extended(&mut self) -> Result<(Packet, usize), BadPacket> {
        let second = self.number(1, 1)? as u8;
        let has_ip = second & 0x80 != 0;
        let (packet, length) = match second {
            0xa3 => (taken_bits(self.number(2, 6)?)?, 8),
            0x43 => (Packet::Pip(self.number(2, 6)?), 8),
            0x83 => (Packet::TraceStop, 2),
            0x03 => (Packet::Cbr(self.number(2, 2)? as u8), 4),
            0xc8 => (Packet::Vmcs(self.number(2, 5)?), 7),
            0xf3 => (Packet::Overflow, 2),
            0x82 if self.rest.starts_with(&PSB) => (Packet::Psb, PSB.len()),
            0x82 if PSB.starts_with(self.rest) => return Err(BadPacket::CutShort),
            0x23 => (Packet::PsbEnd, 2),
            0x73 => {
                let (crystal, fast_counter) =
                    (self.number(2, 2)? as u16, self.number(5, 2)? as u16 & 0x1ff);
                (Packet::Tma { crystal, fast_counter }, 7)
            }
            0xc3 if self.number(2, 1)? == 0x88 => (Packet::Maintenance(self.number(3, 8)?), 11),
            0x12 | 0x92 => {
                (Packet::Ptwrite { payload: self.number(2, 4)?, is_64_bit: false, has_ip }, 6)
            }
            0x32 | 0xb2 => {
                (Packet::Ptwrite { payload: self.number(2, 8)?, is_64_bit: true, has_ip }, 10)
            }
            0x62 | 0xe2 => (Packet::ExecutionStop { has_ip }, 2),
            0xc2 => (Packet::Mwait(self.number(2, 8)?), 10),
            0x22 => (Packet::PowerEntry(self.number(2, 2)? as u16), 4),
            0xa2 => (Packet::PowerExit(self.number(2, 5)?), 7),
            0x63 => {
                let third = self.number(2, 1)? as u8;
                (Packet::BlockBegin { kind: third & 0x1f, has_short_items: third & 0x80 != 0 }, 3)
            }
            0x33 | 0xb3 => (Packet::BlockEnd { has_ip }, 2),
            0x13 => {
                let [kind, vector] = (self.number(2, 2)? as u16).to_le_bytes();
                (
                    Packet::ControlFlowEvent {
                        kind: kind & 0x1f,
                        vector,
                        has_ip: kind & 0x80 != 0,
                    },
                    4,
                )
            }
            0x53 => (
                Packet::EventData {
                    kind: self.number(2, 1)? as u8 & 0x3f,
                    payload: self.number(3, 8)?,
                },
                11,
            ),
            _ => return Err(BadPacket::Unknown),
        };
        match packet {
            Packet::BlockBegin { has_short_items, .. } => {
                self.item_size = Some(if has_short_items { 4 } else { 8 })
            }
            // Only packets of time and power can come between a block's items.
            Packet::Tma { .. }
            | Packet::Cbr(_)
            | Packet::Maintenance(_)
            | Packet::ExecutionStop { .. }
            | Packet::PowerEntry(_)
            | Packet::PowerExit(_) => {}
            _ => self.item_size = None,
        }
        Ok((packet, length))
    }
}

/// The highest bit that is set only marks where the others start.
#[inline]
fn taken_bits(marked: u64) -> Result<Packet, BadPacket> {
    let count = marked.checked_ilog2().ok_or(BadPacket::Unknown)?;
    Ok(Packet::Tnt { bits: marked ^ 1 << count, count: count as u8 })
}

fn mode(payload: u8) -> Result<Packet, BadPacket> {
    match (payload >> 5, payload & 0b11) {
        (_, 0b11) | (2.., _) => Err(BadPacket::Unknown),
        (0, _) => Ok(Packet::ModeExec(payload & 0b111)),
        (_, state) => Ok(Packet::ModeTsx { in_transaction: state == 1, is_abort: state == 2 }),
    }
}

/// The position of the first point of synchronisation. An address just before one can end in its
/// bytes, so of a longer run of them, the last count.
pub(crate) fn find_psb(bytes: &[u8]) -> Option<usize> {
    let start = memchr::memmem::find(bytes, &PSB)?;
    let pairs = bytes[start..].chunks_exact(2).take_while(|pair| **pair == PSB[..2]).count();
    Some(start + 2 * pairs % PSB.len())
}

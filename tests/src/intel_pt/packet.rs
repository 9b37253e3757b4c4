//! The bytes of each packet, by the "Packet Definitions" of Intel's manual.

pub(super) const SHORT_TNT_BRANCHES: usize = 6;
pub(super) const LONG_TNT_BRANCHES: usize = 47;

/// The packets that hold an address. The values are the low bits of their first byte.
#[derive(Clone, Copy)]
pub(super) enum AddressPacket {
    Tip = 0x0d,
    TipPge = 0x11,
    Fup = 0x1d,
}

/// How an address is shortened. The values are those of the field `IPBytes`.
#[derive(Clone, Copy)]
pub(super) enum AddressForm {
    Low16 = 1,
    Low32 = 2,
    SignExtended48 = 3,
    Low48 = 4,
    Whole = 6,
}

impl AddressForm {
    /// Shortest first.
    pub(super) const ALL: [Self; 5] =
        [Self::Low16, Self::Low32, Self::SignExtended48, Self::Low48, Self::Whole];

    fn size(self) -> usize {
        match self {
            Self::Low16 => 2,
            Self::Low32 => 4,
            Self::SignExtended48 | Self::Low48 => 6,
            Self::Whole => 8,
        }
    }

    pub(super) fn can_hold(self, address: u64, last_address: u64) -> bool {
        match self {
            Self::Whole => true,
            Self::SignExtended48 => ((address << 16) as i64 >> 16) as u64 == address,
            _ => (address ^ last_address) >> (8 * self.size()) == 0,
        }
    }
}

/// The values are the low bits of a MODE.TSX packet.
#[derive(Clone, Copy)]
pub(super) enum TransactionState {
    Outside = 0,
    Inside = 1,
    Aborted = 2,
}

#[derive(Clone, Copy)]
pub(super) enum Packet<'a> {
    Psb,
    PsbEnd,
    /// Whether each branch was taken, oldest first.
    Tnt(&'a [bool]),
    Address(AddressPacket, AddressForm, u64),
    /// It has no address, as the kernel's are not traced.
    TipPgd,
    ModeExec64,
    ModeTsx(TransactionState),
    Ovf,
    /// The manual defines no such packet.
    Undefined,
    Tsc(u64),
    Tma {
        ctc: u16,
        fast_counter: u16,
    },
    Mtc(u8),
    Cyc(u64),
    Cbr(u8),
    Ptw {
        payload: u64,
        size: usize,
        has_fup: bool,
    },
    Mwait {
        hints: u8,
        extensions: u8,
    },
    Pwre {
        state: u8,
        sub_state: u8,
    },
    Exstop {
        has_fup: bool,
    },
    Pwrx {
        last_state: u8,
        deepest_state: u8,
        wake_reason: u8,
    },
}

impl Packet<'_> {
    pub(super) fn encode(self, out: &mut Vec<u8>) {
        let mut put = |header: &[u8], payload: u64, size: usize| {
            out.extend_from_slice(header);
            out.extend_from_slice(&payload.to_le_bytes()[..size]);
        };
        match self {
            Packet::Psb => out.extend([0x02, 0x82].repeat(8)),
            Packet::PsbEnd => out.extend([0x02, 0x23]),
            Packet::Tnt(branches) => {
                let stop_bit = 1;
                let bits = branches.iter().fold(stop_bit, |bits, &bit| bits << 1 | u64::from(bit));
                if branches.len() <= SHORT_TNT_BRANCHES {
                    put(&[], bits << 1, 1);
                } else {
                    put(&[0x02, 0xa3], bits, 6);
                }
            }
            Packet::Address(packet, form, address) => {
                put(&[(form as u8) << 5 | packet as u8], address, form.size());
            }
            Packet::TipPgd => out.push(0x01),
            Packet::ModeExec64 => out.extend([0x99, 0x01]),
            Packet::ModeTsx(state) => out.extend([0x99, 0x20 | state as u8]),
            Packet::Ovf => out.extend([0x02, 0xf3]),
            Packet::Undefined => out.extend([0x02, 0xff]),
            Packet::Tsc(tsc) => put(&[0x19], tsc, 7),
            Packet::Tma { ctc, fast_counter } => {
                put(&[0x02, 0x73], u64::from(ctc) | u64::from(fast_counter) << 24, 5);
            }
            Packet::Mtc(ctc_bits) => out.extend([0x59, ctc_bits]),
            Packet::Cyc(cycles) => encode_cyc(cycles, out),
            Packet::Cbr(ratio) => out.extend([0x02, 0x03, ratio, 0]),
            Packet::Ptw { payload, size, has_fup } => {
                let flags = u8::from(has_fup) << 7 | u8::from(size == 8) << 5;
                put(&[0x02, 0x12 | flags], payload, size);
            }
            Packet::Mwait { hints, extensions } => {
                put(&[0x02, 0xc2], u64::from(hints) | u64::from(extensions) << 32, 8);
            }
            Packet::Pwre { state, sub_state } => {
                out.extend([0x02, 0x22, 0, state << 4 | sub_state])
            }
            Packet::Exstop { has_fup } => out.extend([0x02, 0x62 | u8::from(has_fup) << 7]),
            Packet::Pwrx { last_state, deepest_state, wake_reason } => {
                put(&[0x02, 0xa2, last_state << 4 | deepest_state], wake_reason.into(), 4);
            }
        }
    }
}

/// The first byte holds five bits of the count, and each later one seven.
fn encode_cyc(cycles: u64, out: &mut Vec<u8>) {
    let mut rest = cycles >> 5;
    out.push((cycles as u8) << 3 | u8::from(rest != 0) << 2 | 0b11);
    while rest != 0 {
        out.push((rest as u8) << 1 | u8::from(rest >> 7 != 0));
        rest >>= 7;
    }
}

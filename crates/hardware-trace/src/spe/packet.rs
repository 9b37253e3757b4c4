//! The packets of Arm's architecture manual, "Statistical Profiling Extension sample record specification".

/// One packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Packet {
    Padding,
    /// Ends a record that has no time.
    End,
    /// Ends a record, with the count of the generic timer.
    Timestamp(u64),
    Address(AddressKind, u64),
    Counter(CounterKind, u16),
    /// `CONTEXTIDR` of an exception level, in which Linux keeps the thread's ID.
    Context {
        level: u8,
        id: u32,
    },
    Operation {
        class: u8,
        subclass: u8,
    },
    Events(Happened),
    /// Its meaning is up to each core's maker.
    DataSource(u64),
}

/// The index of an address packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct AddressKind(pub(super) u8);

/// The index of a counter packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CounterKind(pub(super) u8);

impl AddressKind {
    pub(super) const INSTRUCTION: Self = Self(0);
    pub(super) const BRANCH_TARGET: Self = Self(1);
    pub(super) const DATA: Self = Self(2);
    pub(super) const PHYSICAL_DATA: Self = Self(3);
    pub(super) const PREVIOUS_BRANCH_TARGET: Self = Self(4);
}

impl CounterKind {
    pub(super) const TOTAL_LATENCY: Self = Self(0);
    pub(super) const ISSUE_LATENCY: Self = Self(1);
    pub(super) const TRANSLATION_LATENCY: Self = Self(2);
}

bitflags::bitflags! {
    /// What happened to an operation. The bits without a name are each maker's own.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Happened: u64 {
        const EXCEPTION = 1 << 0;
        const RETIRED = 1 << 1;
        const L1_ACCESS = 1 << 2;
        const L1_MISS = 1 << 3;
        const TLB_ACCESS = 1 << 4;
        const TLB_MISS = 1 << 5;
        const NOT_TAKEN = 1 << 6;
        const MISPREDICTED = 1 << 7;
        const LAST_LEVEL_ACCESS = 1 << 8;
        const LAST_LEVEL_MISS = 1 << 9;
        const REMOTE_ACCESS = 1 << 10;
        const MISALIGNED = 1 << 11;
        const IN_TRANSACTION = 1 << 16;
        const PARTIAL_PREDICATE = 1 << 17;
        const EMPTY_PREDICATE = 1 << 18;
        const L2_ACCESS = 1 << 19;
        const L2_MISS = 1 << 20;
        const LINE_MODIFIED = 1 << 21;
        const RECENTLY_FETCHED = 1 << 22;
        const SNOOPED = 1 << 23;
        const STREAMING_SVE = 1 << 24;
        const COPROCESSOR = 1 << 25;
    }
}

/// The part of an address packet's payload that is the address. The rest says how it was used.
pub(super) const ADDRESS_BITS: u64 = !0 >> 8;

impl Packet {
    /// The packet at the start of `bytes` and its length, unless it is unknown or cut short.
    #[inline]
    pub(super) fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        // A first byte of 0x20 to 0x23 adds two bits to the index in the header that follows.
        let (header, header_length, high_index) = match *bytes {
            [0x00, ..] => return Some((Self::Padding, 1)),
            [0x01, ..] => return Some((Self::End, 1)),
            // Early versions of the manual have this to announce padding.
            [0x20..=0x23, 0x00, ..] => return Some((Self::Padding, 2)),
            [first @ 0x20..=0x23, second @ (0x98..=0x9f | 0xb0..=0xb7), ..] => {
                (second, 2, (first & 0b11) << 3)
            }
            [first, ..] => (first, 1, 0),
            [] => return None,
        };
        let length = header_length + (1 << (header >> 4 & 0b11));
        let payload_bytes = bytes.get(header_length..length)?.iter();
        let payload = payload_bytes.rfold(0, |number, &byte| number << 8 | u64::from(byte));
        let index = high_index | header & 0b111;
        let packet = match header {
            0x71 => Self::Timestamp(payload),
            0xb0..=0xb7 => Self::Address(AddressKind(index), payload),
            0x98..=0x9f => Self::Counter(CounterKind(index), payload as u16),
            0x64..=0x67 => Self::Context { level: (header & 0b11) + 1, id: payload as u32 },
            0x48..=0x4b => Self::Operation { class: header & 0b11, subclass: payload as u8 },
            0x42 | 0x52 | 0x62 | 0x72 => Self::Events(Happened::from_bits_retain(payload)),
            0x43 | 0x53 | 0x63 | 0x73 => Self::DataSource(payload),
            _ => return None,
        };
        Some((packet, length))
    }
}

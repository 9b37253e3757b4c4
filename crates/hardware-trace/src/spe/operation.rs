//! Puts packets together into the record of one sampled operation.

use super::packet::{ADDRESS_BITS, AddressKind, CounterKind, Happened, Packet};
use crate::BranchFlags;

/// The largest that `PMSIDR_EL1.MaxSize` can declare.
pub(super) const LONGEST_RECORD: usize = 2048;
/// The header of the instruction's address, with which a record starts.
const FIRST_HEADER: u8 = 0xb0;

/// What a record says. An address that it does not give is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Operation {
    pub(super) kind: OperationKind,
    pub(super) happened: Happened,
    pub(super) ip: u64,
    pub(super) target: u64,
    pub(super) previous_target: u64,
    pub(super) address: u64,
    pub(super) physical_address: u64,
    /// In cycles, from its dispatch until it was complete.
    pub(super) latency: u16,
    pub(super) source: Option<u16>,
    pub(super) tid: Option<i32>,
    pub(super) ticks: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum OperationKind {
    Load,
    Store,
    Branch(BranchKind),
    /// Arithmetic of Advanced SIMD, SVE or SME.
    Vector,
    #[default]
    Other,
}

/// The subclass of a branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct BranchKind(pub(super) u8);

/// What a branch does with the link register, as far as the core tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Linkage {
    Unknown,
    Call,
    Return,
    Neither,
}

/// Bytes that are no record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Damage;

/// Reads one record after another, and tells once of each stretch of damage.
pub(super) struct Operations<'b> {
    pub(super) rest: &'b [u8],
}

impl OperationKind {
    fn new(class: u8, subclass: u8) -> Self {
        match class {
            0 if matches!(subclass, 4..=7) || subclass & 0b1001 == 0b1000 => Self::Vector,
            1 if subclass & 1 == 0 => Self::Load,
            1 => Self::Store,
            2 => Self::Branch(BranchKind(subclass)),
            _ => Self::Other,
        }
    }
}

impl BranchKind {
    pub(super) fn is_conditional(self) -> bool {
        self.0 & 0b1 != 0
    }

    pub(super) fn is_indirect(self) -> bool {
        self.0 & 0b10 != 0
    }

    pub(super) fn uses_guarded_stack(self) -> bool {
        self.0 & 0b100 != 0
    }

    pub(super) fn linkage(self) -> Linkage {
        [Linkage::Unknown, Linkage::Call, Linkage::Return, Linkage::Neither]
            [usize::from(self.0 >> 3 & 0b11)]
    }
}

impl Operation {
    /// Empty unless it is a branch.
    pub(super) fn branch_flags(&self) -> BranchFlags {
        let OperationKind::Branch(branch) = self.kind else { return BranchFlags::empty() };
        let mut flags = match branch.linkage() {
            Linkage::Call => BranchFlags::CALL,
            Linkage::Return => BranchFlags::RETURN,
            // Most indirect branches are returns, and perf takes all for that.
            _ if branch.is_indirect() => BranchFlags::RETURN,
            _ => BranchFlags::empty(),
        };
        flags.set(BranchFlags::CONDITIONAL, branch.is_conditional());
        flags.set(BranchFlags::MISPREDICTED, self.happened.contains(Happened::MISPREDICTED));
        flags.set(BranchFlags::NOT_TAKEN, self.happened.contains(Happened::NOT_TAKEN));
        flags.set(BranchFlags::IN_TRANSACTION, self.happened.contains(Happened::IN_TRANSACTION));
        flags | BranchFlags::BRANCH
    }

    /// The record at the start of `bytes` and its length, or else the position of what is wrong with it.
    fn parse(bytes: &[u8]) -> Result<(Self, usize), usize> {
        let bytes = &bytes[..bytes.len().min(LONGEST_RECORD)];
        let (mut operation, mut position, mut has_ip) = (Self::default(), 0, false);
        loop {
            let (packet, length) = Packet::parse(&bytes[position..]).ok_or(position)?;
            match packet {
                // A second one belongs to the next record, so this one's end is missing.
                Packet::Address(AddressKind::INSTRUCTION, _) if has_ip => return Err(position),
                Packet::Address(AddressKind::INSTRUCTION, _) => has_ip = true,
                Packet::End | Packet::Timestamp(_) if !has_ip => return Err(position + length),
                _ => {}
            }
            operation.take(packet);
            position += length;
            if matches!(packet, Packet::End | Packet::Timestamp(_)) {
                return Ok((operation, position));
            }
        }
    }

    fn take(&mut self, packet: Packet) {
        match packet {
            Packet::Address(kind, payload) => {
                // Its top byte is a tag or an exception level. Bit 55 says which half it is in.
                let address = ((payload << 8).cast_signed() >> 8).cast_unsigned();
                match kind {
                    AddressKind::INSTRUCTION => self.ip = address,
                    AddressKind::BRANCH_TARGET => self.target = address,
                    AddressKind::PREVIOUS_BRANCH_TARGET => self.previous_target = address,
                    AddressKind::DATA => self.address = address,
                    AddressKind::PHYSICAL_DATA => self.physical_address = payload & ADDRESS_BITS,
                    _ => {}
                }
            }
            Packet::Counter(CounterKind::TOTAL_LATENCY, cycles) => self.latency = cycles,
            Packet::Context { id, .. } => self.tid = Some(id.cast_signed()),
            Packet::Operation { class, subclass } => {
                self.kind = OperationKind::new(class, subclass)
            }
            Packet::Events(happened) => self.happened = happened,
            Packet::DataSource(source) => self.source = source.try_into().ok(),
            Packet::Timestamp(ticks) => self.ticks = Some(ticks),
            Packet::Counter(..) | Packet::Padding | Packet::End => {}
        }
    }
}

impl Iterator for Operations<'_> {
    type Item = Result<Operation, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        self.rest = &self.rest[self.rest.iter().position(|&byte| byte != 0)?..];
        Some(match Operation::parse(self.rest) {
            Ok((operation, length)) => {
                self.rest = &self.rest[length..];
                Ok(operation)
            }
            Err(position) => {
                self.rest = from_next_record(&self.rest[position.max(1)..]);
                Err(Damage)
            }
        })
    }
}

/// No bytes mark the start of a record, so this looks for the first from which a whole one can be read.
fn from_next_record(bytes: &[u8]) -> &[u8] {
    let mut candidates = memchr::memchr_iter(FIRST_HEADER, bytes).map(|start| &bytes[start..]);
    candidates.find(|rest| starts_with_record(rest)).unwrap_or_default()
}

/// A payload may have the first header's byte too, but hardly ever with an instruction's address after it.
fn starts_with_record(bytes: &[u8]) -> bool {
    Operation::parse(bytes).is_ok_and(|(operation, _)| {
        let is_canonical = matches!(operation.ip.cast_signed() >> 52, 0 | -1);
        let has_reserved_bits = bytes[8] & 0x0f != 0;
        is_canonical && !has_reserved_bits
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A load by `ip`, whose data address is full of the byte that starts a record.
    fn load(ip: u64) -> Vec<u8> {
        let mut bytes = vec![FIRST_HEADER];
        bytes.extend((ip | 1 << 63).to_le_bytes());
        bytes.extend(b"\x49\x00\x42\x16\x98\x1e\x00\xb2\xb0\xb0\xb0\xb0\0\0\0\0\x71");
        bytes.extend(7u64.to_le_bytes());
        bytes
    }

    fn addresses(bytes: &[u8]) -> Vec<Result<u64, Damage>> {
        Operations { rest: bytes }.map(|read| read.map(|operation| operation.ip)).collect()
    }

    #[test]
    fn damage_costs_only_its_own_record() {
        let mut unknown_header = load(2);
        unknown_header[9] = 0xff;
        let (no_end, no_start) = (load(2)[..25].to_vec(), load(2)[9..].to_vec());
        for damaged in [unknown_header, no_end, no_start, vec![0xff; 5000]] {
            let bytes = [load(1), damaged, load(3), vec![0; 5000]].concat();
            assert_eq!(addresses(&bytes), [Ok(1), Err(Damage), Ok(3)]);
        }
        assert_eq!(addresses(&load(1)[..30]), [Err(Damage)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(23), ..Default::default() })]

        #[test]
        fn any_bytes_come_to_an_end_and_leave_later_records_whole(
            junk in prop::collection::vec(
                prop_oneof![any::<u8>(), prop::sample::select(&b"\0\x01\x20\x49\x71\x72\x98\xb0"[..])],
                0..400,
            ),
        ) {
            // The junk's last packet may swallow the start of the first.
            let bytes = [junk, load(1), load(2), load(3)].concat();
            let steps = Operations { rest: &bytes }.take(bytes.len() + 1).count();
            prop_assert!(steps <= bytes.len());
            prop_assert!(addresses(&bytes).ends_with(&[Ok(2), Ok(3)]));
        }
    }
}

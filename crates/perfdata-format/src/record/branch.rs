//! The branch stack in a sample.

use super::sample_id::optional;
use crate::bytes::{ByteOrder, Cursor, Encoder};
use crate::{BranchSampleType, Words};

/// The most recent branches, newest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchStack<'a> {
    hardware_index: Option<u64>,
    entries: Words<'a>,
    counters: Words<'a>,
}

/// `struct perf_branch_entry`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// The address of the branch instruction.
    pub from: u64,
    /// The address of its target.
    pub to: u64,
    /// The CPU predicted it wrongly.
    pub mispredicted: bool,
    /// The CPU predicted it rightly.
    pub predicted: bool,
    /// It was in a memory transaction.
    pub in_transaction: bool,
    /// It is the abort of a memory transaction.
    pub abort: bool,
    /// Cycles since the previous branch, or zero if unknown.
    pub cycles: u16,
    /// Its `PERF_BR_*` type.
    pub kind: u8,
    /// Its `PERF_BR_SPEC_*` outcome.
    pub speculation: u8,
    /// Its `PERF_BR_NEW_*` type, where `kind` is `PERF_BR_EXTEND_ABI`.
    pub new_kind: u8,
    /// Its `PERF_BR_PRIV_*` level.
    pub privilege: u8,
    /// It was not taken. The kernel never says so: perf has this bit for decoded traces.
    #[doc(hidden)]
    pub not_taken: bool,
    /// The packed counts of events since the previous branch, if they were sampled.
    pub counters: Option<u64>,
}

const ENTRY_WORDS: usize = 3;
/// The widths of an entry's bit fields, the reserved rest included.
const FLAG_WIDTHS: [u32; 11] = [1, 1, 1, 1, 16, 4, 2, 4, 3, 1, 30];

/// `PERF_BR_EXTEND_ABI`, which says that the type is in `new_kind`.
const EXTENDED_KIND: u8 = 15;

impl Branch {
    /// perf's names for the `PERF_BR_*` types, and then for the `PERF_BR_NEW_*` ones.
    #[doc(hidden)]
    pub const KIND_NAMES: [&str; 23] = [
        "",
        "COND",
        "UNCOND",
        "IND",
        "CALL",
        "IND_CALL",
        "RET",
        "SYSCALL",
        "SYSRET",
        "COND_CALL",
        "COND_RET",
        "ERET",
        "IRQ",
        "SERROR",
        "NO_TX",
        "FAULT_ALGN",
        "FAULT_DATA",
        "FAULT_INST",
        "ARCH_1",
        "ARCH_2",
        "ARCH_3",
        "ARCH_4",
        "ARCH_5",
    ];

    /// The position of its type among those names, or 0 if it is none of them.
    #[doc(hidden)]
    #[inline]
    pub fn kind_position(&self) -> usize {
        let extension = if self.kind == EXTENDED_KIND { self.new_kind } else { 0 };
        let position = usize::from(self.kind) + usize::from(extension);
        if position < Self::KIND_NAMES.len() { position } else { 0 }
    }

    /// The name of its type, or nothing.
    #[doc(hidden)]
    pub fn kind_name(&self) -> &'static str {
        Self::KIND_NAMES[self.kind_position()]
    }
}

impl<'a> BranchStack<'a> {
    /// Where the newest branch lay in the hardware's ring, if that was sampled.
    pub fn hardware_index(&self) -> Option<u64> {
        self.hardware_index
    }

    /// The branches, newest first.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Branch> + Clone + use<'a> {
        let counters = self.counters;
        self.entries.chunks(ENTRY_WORDS).enumerate().map(move |(index, entry)| {
            let [
                mispredicted,
                predicted,
                in_transaction,
                abort,
                cycles,
                kind,
                speculation,
                new_kind,
                privilege,
                not_taken,
                _,
            ] = flags(entry);
            Branch {
                from: entry.get(0).unwrap_or(0),
                to: entry.get(1).unwrap_or(0),
                mispredicted: mispredicted != 0,
                predicted: predicted != 0,
                in_transaction: in_transaction != 0,
                abort: abort != 0,
                cycles: cycles as u16,
                kind: kind as u8,
                speculation: speculation as u8,
                new_kind: new_kind as u8,
                privilege: privilege as u8,
                not_taken: not_taken != 0,
                counters: counters.get(index),
            }
        })
    }

    /// Each branch as the three words of this machine's `struct perf_branch_entry`.
    pub fn native_entries(&self) -> impl Iterator<Item = [u64; 3]> + use<'a> {
        let words = |entry: Words<'_>| {
            [
                entry.get(0).unwrap_or(0),
                entry.get(1).unwrap_or(0),
                flag_word(entry, ByteOrder::NATIVE),
            ]
        };
        self.entries.chunks(ENTRY_WORDS).map(words)
    }

    #[inline]
    pub(super) fn parse(body: &mut Cursor<'a>, options: BranchSampleType) -> Option<Self> {
        let count = body.u64()?;
        Some(Self {
            hardware_index: optional!(options, BranchSampleType::HW_INDEX, body.u64()),
            entries: Words::parse(body, count.checked_mul(ENTRY_WORDS as u64)?)?,
            counters: optional!(options, BranchSampleType::COUNTERS, Words::parse(body, count))
                .unwrap_or_default(),
        })
    }

    pub(super) fn encode(&self, body: &mut Encoder<'_>, options: BranchSampleType) {
        let entries = self.entries.chunks(ENTRY_WORDS);
        body.u64(entries.len() as u64);
        if options.contains(BranchSampleType::HW_INDEX) {
            body.u64(self.hardware_index.unwrap_or(u64::MAX));
        }
        for entry in entries {
            entry.iter().take(2).for_each(|address| body.u64(address));
            body.u64(flag_word(entry, body.order));
        }
        if options.contains(BranchSampleType::COUNTERS) {
            self.iter().for_each(|branch| body.u64(branch.counters.unwrap_or(0)));
        }
    }
}

#[inline]
fn flags(entry: Words<'_>) -> [u64; FLAG_WIDTHS.len()] {
    let (word, mut position) = (entry.get(2).unwrap_or(0), 0);
    FLAG_WIDTHS.map(|width| {
        position += width;
        entry.order().bit_field(word, position - width, width)
    })
}

/// An entry's bit fields, as a machine of this byte order lays them out.
fn flag_word(entry: Words<'_>, order: ByteOrder) -> u64 {
    let (mut word, mut position) = (0, 0);
    for (value, width) in flags(entry).into_iter().zip(FLAG_WIDTHS) {
        word |= value << order.bit_field_shift(position, width);
        position += width;
    }
    word
}

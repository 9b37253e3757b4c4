//! Reads a sample's call stack from its chain, and from whatever holds the user part.

use perfdata_format::{Attr, BranchSampleType, CpuMode, Sample, Words};

use crate::Frame;

// The marks in a chain, each of which gives the level of the addresses after it.
const CONTEXT_HYPERVISOR: u64 = -32i64 as u64;
const CONTEXT_KERNEL: u64 = -128i64 as u64;
const CONTEXT_USER: u64 = -512i64 as u64;
pub(crate) const CONTEXT_USER_DEFERRED: u64 = -640i64 as u64;
const LOWEST_MARK: u64 = -4095i64 as u64;

pub(crate) struct Frames<'a> {
    chain: Words<'a>,
    /// The part of `chain` that is still to come.
    unread: std::ops::Range<usize>,
    mode: CpuMode,
    /// User frames that were recorded outside the chain.
    rest: std::vec::IntoIter<u64>,
}

impl<'a> Frames<'a> {
    #[inline]
    pub(crate) fn new(
        sample: &Sample<'a>,
        attr: &Attr,
        deferred: Option<Words<'a>>,
    ) -> Option<Self> {
        let chain = sample.callchain?;
        let (mut end, mut rest) = (chain.len(), Vec::new());
        if crate::sequencer::deferred::cookie(sample).is_some() {
            end -= 2;
            rest.extend(deferred.iter().flat_map(Words::iter));
        } else if attr.branch_sample_type.contains(BranchSampleType::CALL_STACK)
            && let Some(calls) = sample.branch_stack
            && let Some(user_start) = chain.iter().position(|address| address == CONTEXT_USER)
        {
            // The CPU kept the stack as the calls that have not returned.
            end = user_start;
            rest.extend(sample.ip);
            rest.extend(calls.iter().map(|call| call.from));
        } else if sample.stack_user.is_some() && chain.is_empty() {
            rest.extend(sample.ip.filter(|_| sample.cpu_mode == CpuMode::USER));
        }
        // An unknown mark shows that the kernel followed something other than frame pointers.
        if chain.iter().take(end).any(|address| address >= LOWEST_MARK && level(address).is_none())
        {
            (end, rest) = (0, Vec::new());
        }
        Some(Self { chain, unread: 0..end, mode: CpuMode::USER, rest: rest.into_iter() })
    }
}

impl Iterator for Frames<'_> {
    type Item = Frame;

    #[inline]
    fn next(&mut self) -> Option<Frame> {
        for index in self.unread.by_ref() {
            let address = self.chain.get(index)?;
            if address < LOWEST_MARK {
                return Some(Frame { address, mode: self.mode });
            }
            self.mode = level(address)?;
        }
        self.rest.next().map(|address| Frame { address, mode: CpuMode::USER })
    }
}

#[inline]
fn level(mark: u64) -> Option<CpuMode> {
    match mark {
        CONTEXT_HYPERVISOR => Some(CpuMode::HYPERVISOR),
        CONTEXT_KERNEL => Some(CpuMode::KERNEL),
        CONTEXT_USER => Some(CpuMode::USER),
        _ => None,
    }
}

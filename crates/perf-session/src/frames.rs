//! Reads a sample's call stack from its chain, and from whatever holds the user part.

use perfdata_format::chain_marks::{CONTEXT_HYPERVISOR, CONTEXT_KERNEL, CONTEXT_USER};
use perfdata_format::{Attr, BranchSampleType, CpuMode, Sample, Words};
use symbolizer::{StackEnd, UnwoundFrame};

use crate::Frame;

/// Words of a chain from here up are marks, and not addresses.
pub(crate) const LOWEST_MARK: u64 = -4095i64 as u64;

/// Addresses at which nothing can be mapped, and which lie below the marks, so that perf shows one
/// as an unknown frame. They are part of our file format.
const CUT_MARKERS: [(u64, StackEnd); 10] = [
    (0xffff_ffff_ffff_c701, StackEnd::CopyTooSmall),
    (0xffff_ffff_ffff_c702, StackEnd::NoUnwindTable),
    (0xffff_ffff_ffff_c703, StackEnd::BinaryMissing),
    (0xffff_ffff_ffff_c704, StackEnd::Damaged),
    (0xffff_ffff_ffff_c705, StackEnd::TooLargeToCopy),
    (0xffff_ffff_ffff_c706, StackEnd::UntouchedPage),
    (0xffff_ffff_ffff_c707, StackEnd::OtherStack),
    (0xffff_ffff_ffff_c708, StackEnd::MemoryReleased),
    (0xffff_ffff_ffff_c709, StackEnd::Unsupported),
    (0xffff_ffff_ffff_c70a, StackEnd::RuntimeFrames),
];

/// Only in the chains that are made up for stored stacks, whose limit is no longer known.
const DEPTH_LIMIT_MARKER: (u64, StackEnd) = (0xffff_ffff_ffff_c700, StackEnd::DepthLimit);

/// The frame to put last in a stored chain that ended in this way, if it was cut. One that reached
/// its limit of frames needs none.
///
/// [`Sample::frames`](crate::Sample::frames) leaves it out, and
/// [`Sample::stack_end`](crate::Sample::stack_end) reads it back.
pub fn cut_marker(end: StackEnd) -> Option<u64> {
    CUT_MARKERS.iter().find(|marker| marker.1 == end).map(|marker| marker.0)
}

/// Why a stack lacks its outer frames, if it does.
pub fn cut_reason(end: StackEnd) -> Option<&'static str> {
    Some(match end {
        StackEnd::Complete => return None,
        StackEnd::CopyTooSmall | StackEnd::TooLargeToCopy => "stack deeper than its copy",
        StackEnd::UntouchedPage => "untouched stack page",
        StackEnd::OtherStack => "on another stack",
        StackEnd::MemoryReleased => "inside execve or exit",
        StackEnd::RuntimeFrames => "runtime's frames",
        StackEnd::Unsupported => "unsupported code",
        StackEnd::DepthLimit => "depth limit",
        StackEnd::NoUnwindTable => "no unwind table",
        StackEnd::BinaryMissing => "binary missing",
        _ => "damaged stack",
    })
}

/// The marker for what [`cut_reason`] gave. Any other text is taken for damage.
pub(crate) fn marker_of_reason(reason: &str) -> u64 {
    let marker_of = |reason| markers().find(|marker| cut_reason(marker.1) == reason);
    let marker = marker_of(Some(reason)).or_else(|| marker_of(cut_reason(StackEnd::Damaged)));
    marker.map_or(0, |marker| marker.0)
}

#[inline]
pub(crate) fn marked_end(chain: Words<'_>) -> Option<StackEnd> {
    let last = chain.iter().next_back().filter(|&last| last >= DEPTH_LIMIT_MARKER.0)?;
    markers().find(|marker| marker.0 == last).map(|marker| marker.1)
}

#[inline]
fn markers() -> impl Iterator<Item = (u64, StackEnd)> {
    CUT_MARKERS.into_iter().chain([DEPTH_LIMIT_MARKER])
}

/// The user part of a sample's own chain.
pub(crate) fn user_addresses<'a>(sample: &Sample<'a>) -> impl Iterator<Item = u64> + use<'a> {
    let chain = sample.callchain.unwrap_or_default();
    let chain = chain.iter().take(chain.len() - usize::from(marked_end(chain).is_some()));
    chain.skip_while(|&address| address != CONTEXT_USER).skip(1)
}

pub(crate) struct Frames<'a> {
    chain: Words<'a>,
    /// The part of `chain` that is still to come.
    unread: std::ops::Range<usize>,
    mode: CpuMode,
    /// Each level starts with the instruction that was interrupted.
    is_return: bool,
    /// User frames that are not in the chain.
    rest: std::vec::IntoIter<Frame>,
}

impl<'a> Frames<'a> {
    #[inline]
    pub(crate) fn new(
        sample: &Sample<'a>,
        attr: &Attr,
        user_chain: Option<Words<'a>>,
        unwound: &[UnwoundFrame],
    ) -> Option<Self> {
        let chain = sample.callchain?;
        let user = |address, is_return| Frame { address, mode: CpuMode::USER, is_return };
        let user_start = || chain.iter().position(|address| address == CONTEXT_USER);
        let (mut end, mut rest) = (chain.len(), Vec::new());
        if marked_end(chain).is_some() && unwound.is_empty() {
            end -= 1;
        } else if crate::sequencer::deferred::cookie(sample).is_some() {
            end -= 2;
            rest.extend(
                user_chain
                    .iter()
                    .flat_map(Words::iter)
                    .enumerate()
                    .map(|(depth, address)| user(address, depth > 0)),
            );
        } else if attr.branch_sample_type.contains(BranchSampleType::CALL_STACK)
            && let Some(calls) = sample.branch_stack
            && let Some(user_start) = user_start()
        {
            // The CPU kept the stack as the calls that have not returned.
            end = user_start;
            rest.extend(
                sample
                    .ip
                    .into_iter()
                    .chain(calls.iter().map(|call| call.from))
                    .chain(user_chain.iter().flat_map(Words::iter))
                    .map(|address| user(address, false)),
            );
        } else if !unwound.is_empty() {
            end = user_start().unwrap_or(end);
            rest.extend(unwound.iter().map(|frame| user(frame.address.0, frame.is_return)));
        } else if sample.stack_user.is_some() && chain.is_empty() {
            rest.extend(
                sample.ip.filter(|_| sample.cpu_mode == CpuMode::USER).map(|ip| user(ip, false)),
            );
        }
        // An unknown mark shows that the kernel followed something other than frame pointers.
        if chain.iter().take(end).any(|address| address >= LOWEST_MARK && level(address).is_none())
        {
            (end, rest) = (0, Vec::new());
        }
        Some(Self {
            chain,
            unread: 0..end,
            mode: CpuMode::USER,
            is_return: false,
            rest: rest.into_iter(),
        })
    }
}

impl Iterator for Frames<'_> {
    type Item = Frame;

    #[inline]
    fn next(&mut self) -> Option<Frame> {
        for index in self.unread.by_ref() {
            let address = self.chain.get(index)?;
            let is_return = std::mem::replace(&mut self.is_return, address < LOWEST_MARK);
            if address < LOWEST_MARK {
                return Some(Frame { address, mode: self.mode, is_return });
            }
            self.mode = level(address)?;
        }
        self.rest.next()
    }
}

pub(crate) fn level_mark(mode: CpuMode) -> u64 {
    match mode {
        CpuMode::HYPERVISOR => CONTEXT_HYPERVISOR,
        CpuMode::KERNEL => CONTEXT_KERNEL,
        _ => CONTEXT_USER,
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

//! The calls that a thread is in, as far as its trace has shown them.

use foldhash::HashMap;
use perfdata_format::chain_marks::{CONTEXT_KERNEL, CONTEXT_USER};

use super::step::Step;
use crate::BranchFlags;

/// A thread that keeps leaving calls by unseen ways must not fill the memory.
const MOST_FRAMES: usize = 1 << 16;

#[derive(Default)]
pub(super) struct CallStack {
    /// The outermost first.
    frames: Vec<Frame>,
    calls_made: u64,
    /// By each address that was returned to, the depth there and the number of the call around it.
    returned_to: HashMap<u64, (usize, u64)>,
}

struct Frame {
    return_address: u64,
    /// Which of the thread's calls it is, from 1.
    number: u64,
    /// Whether it went where nothing is traced, so that its return may not be seen.
    is_untraced: bool,
}

pub(super) fn is_kernel(address: u64) -> bool {
    address >> 63 != 0
}

impl CallStack {
    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn clear(&mut self) {
        self.frames.clear();
    }

    #[inline]
    pub(super) fn follow(&mut self, branch: &Step) {
        let flags = branch.flags - BranchFlags::IN_TRANSACTION;
        if flags.contains(BranchFlags::CALL) {
            self.call(branch);
        } else if flags.contains(BranchFlags::TRACE_BEGIN) {
            self.return_to(branch.to);
            while self.frames.pop_if(|frame| frame.is_untraced).is_some() {}
        } else if flags.contains(BranchFlags::RETURN) {
            if self.return_to(branch.to) {
                self.returned_to.insert(branch.to, self.innermost_call(self.depth()));
            }
        } else if branch.is_indirect && flags == BranchFlags::BRANCH {
            self.leave_for(branch.to);
        }
    }

    fn call(&mut self, branch: &Step) {
        let return_address = branch.from.wrapping_add(branch.length.into());
        // A call of the next instruction only asks for its address.
        if return_address == branch.to {
            return;
        }
        if self.frames.len() == MOST_FRAMES {
            self.frames.drain(..MOST_FRAMES / 2);
        }
        self.calls_made += 1;
        let is_untraced = branch.flags.contains(BranchFlags::TRACE_END);
        self.frames.push(Frame { return_address, number: self.calls_made, is_untraced });
    }

    /// Says whether any call was to return there.
    #[inline]
    fn return_to(&mut self, address: u64) -> bool {
        let position = self.frames.iter().rposition(|frame| frame.return_address == address);
        position.map(|position| self.frames.truncate(position)).is_some()
    }

    /// `longjmp` goes to where `setjmp` once returned, in a call that is still under way.
    fn leave_for(&mut self, address: u64) {
        if let Some(&(depth, number)) = self.returned_to.get(&address)
            && depth < self.depth()
            && self.innermost_call(depth) == (depth, number)
            && !self.may_be_recursive(depth)
        {
            self.frames.truncate(depth);
        }
    }

    /// A function that calls itself can jump through a table to a place that an outer call of it has
    /// returned to, and leaves no call by that.
    fn may_be_recursive(&self, depth: usize) -> bool {
        let outer = self.frames[depth].return_address;
        self.frames[depth + 1..].iter().any(|frame| frame.return_address == outer)
    }

    fn innermost_call(&self, depth: usize) -> (usize, u64) {
        (depth, self.frames[..depth].last().map_or(0, |frame| frame.number))
    }

    /// Writes the chain that the kernel would have given for a sample at `ip`.
    pub(super) fn write_chain(&self, ip: u64, most_frames: usize, chain: &mut Vec<u64>) {
        chain.clear();
        let callers = self.frames.iter().rev().map(|frame| frame.return_address);
        let mut level = None;
        for address in [ip].into_iter().chain(callers).take(most_frames) {
            if level.replace(is_kernel(address)) != Some(is_kernel(address)) {
                chain.push(if is_kernel(address) { CONTEXT_KERNEL } else { CONTEXT_USER });
            }
            chain.push(address);
        }
    }
}

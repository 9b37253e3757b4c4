//! Walks the code up to the instruction that a packet is about.

use super::{Stop, Walker};
use crate::pt::code::Block;
use crate::pt::instruction::Ending;
use crate::pt::step::StepKind;
use crate::{BranchFlags, ErrorCode};

/// The CPU keeps so many return addresses.
const RETURN_DEPTH: usize = 64;
/// No real code passes so many blocks without a condition.
const MOST_DIRECT_BLOCKS: usize = 20_000;

/// Where a walk is to stop, besides at a branch that needs a packet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Goal {
    None,
    /// Before the instruction there.
    Before(u64),
    /// At a direct branch to there.
    BranchTo(u64),
}

/// How far a walk had come, so that it can be taken back.
#[derive(Clone, Copy)]
struct Mark {
    steps: usize,
    lengths: usize,
    instructions: u32,
    ip: Option<u64>,
}

impl Walker<'_> {
    /// Takes one bit of a `TNT`. If an indirect branch comes first, that is given: its `TIP` has been
    /// put off until after the bits.
    #[inline]
    pub(super) fn take_bit(&mut self, ip: u64, is_taken: bool) -> Result<Option<Block>, Stop> {
        let mark = self.mark();
        let Some(block) = self.walk(ip, Goal::None)? else { return Ok(None) };
        match block.ending {
            Ending::Conditional if is_taken => self.branch(&block, block.target),
            Ending::Conditional => self.pass_over(&block),
            Ending::Return if is_taken && !self.returns.is_empty() => {
                let target = self.returns.last().copied().unwrap_or(0);
                self.branch(&block, target);
            }
            // The `TIP` of a return is never put off, so this bit is for a call that was not seen.
            Ending::Return => return Err(self.take_back(mark, &block)),
            _ if self.has_deferred_target() => return Ok(Some(block)),
            _ => return Err(self.take_back(mark, &block)),
        }
        Ok(None)
    }

    /// Takes a `TIP`.
    #[inline]
    pub(super) fn take_target(&mut self, ip: u64, target: u64) -> Result<(), Stop> {
        let mark = self.mark();
        let Some(block) = self.walk(ip, Goal::None)? else { return Ok(()) };
        if block.ending == Ending::Conditional {
            return Err(self.take_back(mark, &block));
        }
        self.branch(&block, target);
        Ok(())
    }

    /// Takes a `TIP.PGD` that follows no `FUP`. With a filter of addresses, any branch can cause one.
    pub(super) fn take_end(&mut self, ip: u64, target: Option<u64>) -> Result<(), Stop> {
        let mark = self.mark();
        let Some(mut block) = self.walk(ip, target.map_or(Goal::None, Goal::BranchTo))? else {
            return Ok(());
        };
        if block.ending == Ending::Conditional
            && target.is_some_and(|to| ![block.target, block.end()].contains(&to))
        {
            return Err(self.take_back(mark, &block));
        }
        block.flags |= BranchFlags::TRACE_END;
        self.branch(&block, target.unwrap_or(0));
        Ok(())
    }

    /// Walks up to the instruction at `goal`, which no packet may be needed for.
    pub(super) fn walk_to(&mut self, ip: u64, goal: u64) -> Result<(), Stop> {
        let mark = self.mark();
        match self.walk(ip, Goal::Before(goal))? {
            Some(block) => Err(self.take_back(mark, &block)),
            None => Ok(()),
        }
    }

    /// Adds the last instruction of a block that a packet is about, as a taken branch.
    #[inline]
    pub(super) fn branch(&mut self, block: &Block, target: u64) {
        self.arrive();
        self.jump(block, target);
        if let Some(step) = self.out.steps.last_mut() {
            step.is_indirect = block.ending == Ending::Indirect;
        }
        self.runner.bitness = self.next_bitness;
        self.follow_thread();
    }

    #[inline]
    fn pass_over(&mut self, block: &Block) {
        self.arrive();
        self.ip = Some(block.end());
        if self.settings.wants_instructions {
            self.push_flow(
                StepKind::Progress,
                (block.last, block.last_length),
                block.end(),
                block.flags,
            );
        }
        self.has_exact_cycles = false;
    }

    #[inline]
    fn jump(&mut self, block: &Block, target: u64) {
        // A call of the next instruction only asks for its address.
        if block.flags == BranchFlags::BRANCH | BranchFlags::CALL && target != block.end() {
            if self.returns.len() == RETURN_DEPTH {
                self.returns.remove(0);
            }
            self.returns.push(block.end());
        } else if block.ending == Ending::Return {
            self.returns.pop();
        }
        self.push_flow(StepKind::Branch, (block.last, block.last_length), target, block.flags);
        self.ip = Some(target);
    }

    /// Gives the block at whose last instruction it stopped, which has been counted; or `None` if it
    /// stopped before its goal.
    #[inline]
    fn walk(&mut self, mut ip: u64, goal: Goal) -> Result<Option<Block>, Stop> {
        let mark = self.mark();
        let mut landmark = None;
        for passed in 1..=MOST_DIRECT_BLOCKS {
            if goal == Goal::Before(ip) {
                return Ok(None);
            }
            // A loop comes back to the landmark, once those are set further apart than it is long.
            if landmark == Some(ip) {
                break;
            }
            if passed.is_power_of_two() {
                landmark = Some(ip);
            }
            let block = self
                .code
                .block(self.runner, ip)
                .ok_or(Stop { code: ErrorCode::NoInstruction, ip })?;
            if let Goal::Before(goal) = goal
                && (ip..=block.last).contains(&goal)
            {
                return self
                    .enter_block(&block, ip, goal)
                    .map(|()| None)
                    .ok_or_else(|| self.take_back(mark, &block));
            }
            self.count(&block, block.count.into());
            ip = match block.ending {
                Ending::Straight => block.end(),
                Ending::Direct if goal != Goal::BranchTo(block.target) => {
                    self.jump(&block, block.target);
                    block.target
                }
                _ => return Ok(Some(block)),
            };
            self.ip = Some(ip);
        }
        self.restore(mark);
        Err(Stop { code: ErrorCode::EndlessLoop, ip })
    }

    /// Counts the instructions of a block before `goal`, unless none starts there.
    fn enter_block(&mut self, block: &Block, start: u64, goal: u64) -> Option<()> {
        let mut ends = self.code.lengths(block).iter().scan(start, |end, &length| {
            *end = end.wrapping_add(length.into());
            Some(*end)
        });
        let count = ends.position(|end| end == goal)? + 1;
        self.count(block, count);
        self.ip = Some(goal);
        Some(())
    }

    #[inline]
    fn count(&mut self, block: &Block, count: usize) {
        self.instructions = self.instructions.saturating_add(count as u32);
        self.untimed_instructions += count as u64;
        if self.settings.wants_instructions {
            self.out.lengths.extend_from_slice(&self.code.lengths(block)[..count]);
        }
    }

    #[inline]
    fn mark(&self) -> Mark {
        Mark {
            steps: self.out.steps.len(),
            lengths: self.out.lengths.len(),
            instructions: self.instructions,
            ip: self.ip,
        }
    }

    fn restore(&mut self, mark: Mark) {
        self.out.steps.truncate(mark.steps);
        self.out.lengths.truncate(mark.lengths);
        (self.instructions, self.ip) = (mark.instructions, mark.ip);
    }

    /// The code at `block` cannot have made the packet.
    #[cold]
    fn take_back(&mut self, mark: Mark, block: &Block) -> Stop {
        self.restore(mark);
        Stop { code: ErrorCode::Mismatch, ip: block.last }
    }
}

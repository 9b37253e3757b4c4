//! One step from a frame to its caller, as plain data.

use super::arch::Layout;
use super::state::{Registers, Slot, Stack};
use super::{StackEnd, expression};

#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub(super) source: Source,
    pub(super) cfa: Cfa,
    pub(super) return_address: Recovery,
    /// The registers that the caller has other values in.
    pub(super) saved: Box<[(Slot, Recovery)]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// A table, or the instructions, tell how the frame was called.
    Call,
    /// The frame is the kernel's record of what a signal interrupted.
    Signal,
    /// The code is assumed to keep a chain of frames.
    FramePointer,
    /// The code keeps a chain of frames, which may go on in another stack.
    StackSwitch,
    /// The code follows a `clone`. As `Call` in the parent, but in the child, which has a zero in
    /// this register, the frame is the outermost.
    Clone { result: Slot },
}

/// How to find the canonical frame address, which saved registers are placed by.
#[derive(Clone, Debug)]
pub(super) enum Cfa {
    Register(Slot, i64),
    /// The word that the stack pointer points at is the caller's stack pointer.
    BackChain,
    Expression(Box<[u8]>),
}

/// Where the caller's value of a register is.
#[derive(Clone, Debug)]
pub(super) enum Recovery {
    Undefined,
    /// In memory, this far from the CFA.
    At(i64),
    /// It is the CFA plus this.
    Is(i64),
    In(Slot),
    AtExpression(Box<[u8]>),
    IsExpression(Box<[u8]>),
}

impl Rule {
    /// Turns `registers` into the caller's, and returns the address at which it continues.
    pub(super) fn apply(
        &self,
        layout: &Layout,
        registers: &mut Registers,
        stack: &Stack<'_>,
        is_return: bool,
    ) -> Result<u64, StackEnd> {
        let is_new_thread =
            matches!(self.source, Source::Clone { result } if registers.get(result) == Some(0));
        if is_new_thread || matches!(self.return_address, Recovery::Undefined) {
            return Err(StackEnd::Complete);
        }
        let callee = registers.clone();
        let cfa = self.cfa(layout, &callee, stack)?;
        let recover = |slot: Option<Slot>, recovery: &Recovery| {
            let evaluate = |code| expression::evaluate(code, Some(cfa), layout, &callee, stack);
            let address = match recovery {
                Recovery::At(offset) => cfa.wrapping_add_signed(*offset),
                Recovery::AtExpression(code) => evaluate(code)?,
                Recovery::Is(offset) => return Ok(cfa.wrapping_add_signed(*offset)),
                Recovery::IsExpression(code) => return evaluate(code),
                Recovery::In(other) => return callee.require(*other),
                Recovery::Undefined => return Err(StackEnd::NoUnwindTable),
            };
            stack.word(address).or_else(|end| {
                // Tables go on naming a register's place after an epilogue has popped it.
                let is_popped = !is_return && stack.is_in_red_zone(address);
                slot.filter(|_| is_popped).and_then(|slot| callee.get(slot)).ok_or(end)
            })
        };

        registers.set(layout.sp, Some(cfa.wrapping_add_signed(-layout.cfa_above_sp)));
        for (slot, recovery) in &self.saved {
            registers.set(*slot, recover(Some(*slot), recovery).ok());
        }
        registers.is_sp_vague = self.follows_frame_pointer() && layout.has_floating_record;
        let address = recover(layout.link, &self.return_address)?;

        // Only a frame that made no call can be empty, and only a signal changes stacks.
        let (sp, caller_sp) = (callee.require(layout.sp)?, registers.require(layout.sp)?);
        let has_risen = caller_sp > sp || caller_sp == sp && !is_return;
        if has_risen || self.source == Source::Signal || address == 0 {
            Ok(address)
        } else {
            Err(StackEnd::Damaged)
        }
    }

    fn follows_frame_pointer(&self) -> bool {
        matches!(self.source, Source::FramePointer | Source::StackSwitch)
    }

    fn cfa(
        &self,
        layout: &Layout,
        registers: &Registers,
        stack: &Stack<'_>,
    ) -> Result<u64, StackEnd> {
        match self.cfa {
            Cfa::Register(slot, offset) if self.follows_frame_pointer() => {
                let record = next_record(registers.require(slot)?, registers.require(layout.sp)?)?;
                Ok(record.wrapping_add_signed(offset))
            }
            Cfa::Register(slot, _) if slot == layout.sp && registers.is_sp_vague => {
                // The frame pointer points at where its previous value is saved.
                match self.saved.iter().find(|(slot, _)| *slot == layout.fp) {
                    Some((_, Recovery::At(offset))) => {
                        Ok(registers.require(layout.fp)?.wrapping_sub(*offset as u64))
                    }
                    _ => Err(StackEnd::NoUnwindTable),
                }
            }
            Cfa::Register(slot, offset) => Ok(registers.require(slot)?.wrapping_add_signed(offset)),
            Cfa::BackChain => {
                let sp = registers.require(layout.sp)?;
                Ok(next_record(stack.word(sp)?, sp)?.wrapping_add_signed(layout.cfa_above_sp))
            }
            Cfa::Expression(ref code) => expression::evaluate(code, None, layout, registers, stack),
        }
    }
}

/// Checks that `pointer` can be a link in a chain of frames, which ends with a null.
fn next_record(pointer: u64, sp: u64) -> Result<u64, StackEnd> {
    const LARGEST_FRAME: u64 = 8 << 20;
    match pointer {
        0 => Err(StackEnd::Complete),
        _ if pointer.is_multiple_of(8) && pointer.wrapping_sub(sp) < LARGEST_FRAME => Ok(pointer),
        _ => Err(StackEnd::NoUnwindTable),
    }
}

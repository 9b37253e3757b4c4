//! Recovers a chain of calls from sampled registers and a copy of the stack.

mod arch;
mod code;
mod ending;
mod expression;
mod go;
mod guide;
mod rule;
mod state;
mod tables;

use std::fmt;

use foldhash::HashMap;

use crate::{Architecture, LinkAddr, Module, Placement, RuntimeAddr};
use arch::FrameConventions;
use ending::UnwindProgress;
pub use guide::{FrameState, Guide, SampledStack};
use rule::{Recovery, Rule, Source};
pub use state::Stack as StackCopy;
use state::{Registers, Stack};
pub(crate) use tables::Tables;

/// The cache starts afresh when it holds this many rules.
const MAX_CACHED_RULES: usize = 1 << 18;
/// The kernel copies no more of a stack.
const LARGEST_COPY: u64 = 65_528;

/// What was mapped in the sampled process.
pub trait Mappings {
    /// The module that held `address`, and where it was.
    fn find(&self, address: RuntimeAddr) -> Option<(&Module, Placement)>;
}

/// One frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnwoundFrame {
    /// Where its code will continue.
    pub address: RuntimeAddr,
    /// Whether `address` follows a call, so that the byte before it is the one to name.
    pub is_return: bool,
}

/// Why a stack has no more frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum StackEnd {
    /// The last frame is the outermost.
    Complete,
    /// The rest lies outside what the sample copied.
    CopyTooSmall,
    /// No table describes the last frame's code, and no frame pointer leads on.
    NoUnwindTable,
    /// The last frame's file was not found, or is another build.
    BinaryMissing,
    /// The table or the stack makes no sense.
    Damaged,
    /// The rest lies beyond the most that the kernel ever copies.
    TooLargeToCopy,
    /// The copy stops at a page that was not in memory, as under a large buffer that is unused.
    /// An [`Unwinder`] does not know how much was asked for, so it takes such a copy to be too small.
    UntouchedPage,
    /// The rest is on another stack, as when a signal handler has its own.
    OtherStack,
    /// The thread was in `execve` or `exit`, which had released its memory.
    MemoryReleased,
    /// Code of this kind is not unwound, as in a 32-bit process.
    Unsupported,
    /// The chain has as many frames as its event allowed. An [`Unwinder`] has no such limit.
    DepthLimit,
    /// The runtime's own frames go on, but are too many or make no sense.
    RuntimeFrames,
}

/// Unwinds the stacks of one architecture, on any host. It remembers the rule for each address
/// that it meets, so keep one for each thread.
pub struct Unwinder {
    conventions: &'static dyn FrameConventions,
    is_big_endian: bool,
    frame_pointer_rule: Rule,
    rules: HashMap<RuleKey, Result<Rule, StackEnd>>,
    /// The latest rule from a jitdump. Those depend on the time, and are not kept.
    jit_rule: Option<Rule>,
}

#[derive(PartialEq, Eq, Hash)]
struct RuleKey {
    tables: u64,
    address: LinkAddr,
    is_return: bool,
}

impl Unwinder {
    /// An unwinder for `arch`, as `uname -m` names it: x86-64, arm64, ppc64le or s390x.
    pub fn new(arch: &str, is_big_endian: bool) -> Option<Self> {
        Self::for_architecture(Architecture::of_machine(arch), is_big_endian)
    }

    /// As [`new`](Self::new), for an architecture that is already known.
    pub fn for_architecture(architecture: Architecture, is_big_endian: bool) -> Option<Self> {
        let conventions = arch::conventions_of(architecture)?;
        let frame_pointer_rule = conventions.frame_pointer_rule();
        let rules = HashMap::default();
        Some(Self { conventions, is_big_endian, frame_pointer_rule, rules, jit_rule: None })
    }

    /// Appends the frames of one sample, the interrupted one first.
    ///
    /// `register` gives the sampled user registers, numbered as in `asm/perf_regs.h`, and `stack`
    /// starts at the stack pointer. A 32-bit process gets its first frame only.
    pub fn unwind(
        &mut self,
        register: &dyn Fn(u32) -> Option<u64>,
        is_32_bit: bool,
        stack: &[u8],
        mappings: &dyn Mappings,
        frames: &mut Vec<UnwoundFrame>,
    ) -> StackEnd {
        let sample = SampledStack { register, is_32_bit, bytes: stack, mappings, time: u64::MAX };
        self.unwind_guided(sample, &mut (), frames)
    }

    /// The same, with the help of `guide`.
    #[doc(hidden)]
    pub fn unwind_guided(
        &mut self,
        sample: SampledStack<'_>,
        guide: &mut impl Guide,
        frames: &mut Vec<UnwoundFrame>,
    ) -> StackEnd {
        let layout = self.conventions.layout();
        let Some(address) = (sample.register)(layout.sampled_pc) else { return StackEnd::Damaged };
        let frame = UnwoundFrame { address: RuntimeAddr(address), is_return: false };
        frames.push(frame);
        if sample.is_32_bit {
            return StackEnd::Unsupported;
        }
        let registers = Registers::sampled(layout, sample.register);
        let Some(sp) = registers.get(layout.sp) else { return StackEnd::Damaged };
        let progress = UnwindProgress { frame, sp, registers, has_changed_stacks: false };
        self.finish(progress, sample, guide, frames)
    }

    /// Unwinds another stack, of which `sample` has the bytes from `first`'s stack pointer on.
    #[doc(hidden)]
    pub fn resume(
        &mut self,
        first: FrameState,
        sample: SampledStack<'_>,
        guide: &mut impl Guide,
        frames: &mut Vec<UnwoundFrame>,
    ) -> StackEnd {
        let progress = UnwindProgress::at(self.conventions.layout(), first);
        frames.push(progress.frame);
        self.finish(progress, sample, guide, frames)
    }

    fn finish(
        &mut self,
        mut progress: UnwindProgress,
        sample: SampledStack<'_>,
        guide: &mut impl Guide,
        frames: &mut Vec<UnwoundFrame>,
    ) -> StackEnd {
        let (conventions, mappings, first) = (self.conventions, sample.mappings, progress.frame);
        let is_big_endian = self.is_big_endian;
        let stack = Stack { start: progress.sp, bytes: sample.bytes, is_big_endian };
        let end = self.follow(&mut progress, &stack, sample, guide, frames);
        if end == StackEnd::Complete || progress.is_in_launcher(conventions, &stack, mappings) {
            return StackEnd::Complete;
        }
        if stack.bytes.is_empty() && ending::is_in_system_call(conventions, first, mappings) {
            return StackEnd::MemoryReleased;
        }
        match end {
            StackEnd::CopyTooSmall => progress.why_not_copied(conventions.layout(), &stack),
            end => end,
        }
    }

    /// On arm64, the return address of the function that was interrupted at `address`, if that is
    /// still in the link register alone. A chain of frame pointers then leaves its caller out.
    #[doc(hidden)]
    pub fn unrecorded_caller(
        &mut self,
        address: RuntimeAddr,
        register: &dyn Fn(u32) -> Option<u64>,
        mappings: &dyn Mappings,
    ) -> Option<RuntimeAddr> {
        let layout = self.conventions.layout();
        // Elsewhere the kernel puts the link register in the chain itself.
        let link = layout.link.filter(|_| layout.has_floating_record)?;
        let value = Registers::sampled(layout, register).get(link)?;
        let (module, placement) = mappings.find(address)?;
        let frame = UnwoundFrame { address, is_return: false };
        let rule = self.rule(module, placement, frame, u64::MAX).ok()?;
        let is_unsaved = matches!(rule.return_address, Recovery::In(slot) if slot == link);
        // The upper bits may hold a signature, and no recording says how many.
        let caller = (39..=52).rev().map(|bits| RuntimeAddr(value & (u64::MAX >> (64 - bits))));
        caller.filter(|_| is_unsaved).find(|&caller| mappings.find(caller).is_some())
    }

    /// Appends the callers of the frame that `progress` is at, for as long as rules lead on.
    fn follow(
        &mut self,
        progress: &mut UnwindProgress,
        stack: &Stack<'_>,
        SampledStack { mappings, time, .. }: SampledStack<'_>,
        guide: &mut impl Guide,
        frames: &mut Vec<UnwoundFrame>,
    ) -> StackEnd {
        let layout = self.conventions.layout();
        let address_mask = self.conventions.address_mask(stack.start.max(progress.frame.address.0));
        // A call takes at least a word of stack, so a longer chain goes in circles.
        let most_frames = stack.bytes.len() / 8 + 2;

        let mut mapping = mappings.find(progress.frame.code_address());
        let mut followed_frame_pointer = false;
        for _ in 0..most_frames {
            let state = progress.state(layout);
            guide.reached(state);
            let rule = mapping
                .ok_or(StackEnd::Damaged)
                .and_then(|(module, placement)| self.rule(module, placement, progress.frame, time));
            let is_undescribed = match rule {
                Ok(rule) => rule.source == Source::FramePointer,
                Err(end) => end != StackEnd::Complete,
            };
            if is_undescribed && let Some(caller) = guide.caller(state, stack) {
                *progress = match caller {
                    Ok(caller) => UnwindProgress::at(layout, caller),
                    Err(end) => return end,
                };
                mapping = mappings.find(progress.frame.code_address());
                followed_frame_pointer = true;
                frames.push(progress.frame);
                continue;
            }

            let rule = match rule {
                Ok(rule) => rule,
                Err(end) => return end,
            };
            let UnwindProgress { frame, sp, registers, has_changed_stacks } = progress;
            if let Some(slot) = layout.pc {
                registers.set(slot, Some(frame.address.0));
            }
            if let (Source::Signal, Some(trampoline)) = (rule.source, frames.last_mut()) {
                // The kernel made up this return address: no call comes before it.
                trampoline.is_return = false;
            }
            let is_guess = rule.source == Source::FramePointer;
            let address = match rule.apply(layout, registers, stack, frame.is_return) {
                Ok(address) => RuntimeAddr(address & address_mask),
                Err(_) if rule.source == Source::StackSwitch => return StackEnd::OtherStack,
                // The register may never have been a frame pointer.
                Err(_) if is_guess && !followed_frame_pointer => return StackEnd::NoUnwindTable,
                Err(StackEnd::Damaged) if is_guess => return StackEnd::NoUnwindTable,
                Err(end) => return end,
            };
            let caller = UnwoundFrame { address, is_return: rule.source != Source::Signal };
            mapping = mappings.find(caller.code_address());
            if is_guess && mapping.is_none() {
                return StackEnd::NoUnwindTable;
            }
            if address.0 == 0 {
                return StackEnd::Complete;
            }
            let caller_sp = registers.get(layout.sp).unwrap_or(*sp);
            *has_changed_stacks |=
                rule.source == Source::Signal && caller_sp.wrapping_sub(*sp) > LARGEST_COPY;
            (*frame, *sp) = (caller, caller_sp);
            followed_frame_pointer = is_guess;
            frames.push(caller);
        }
        StackEnd::Damaged
    }

    fn rule(
        &mut self,
        module: &Module,
        placement: Placement,
        frame: UnwoundFrame,
        time: u64,
    ) -> Result<&Rule, StackEnd> {
        let Some(tables) = module.unwind_tables() else {
            return self.rule_without_file(module, frame, time);
        };
        let address =
            module.link_address(placement, frame.code_address()).ok_or(StackEnd::BinaryMissing)?;
        if self.rules.len() >= MAX_CACHED_RULES {
            self.rules.clear();
        }
        let site = RuleKey { tables: tables.id(), address, is_return: frame.is_return };
        let rule = self.rules.entry(site).or_insert_with(|| {
            let symbol = || module.symbol_at(placement, frame.address);
            let starts_function = || symbol().is_some_and(|symbol| symbol.start == frame.address);
            code::find_rule(self.conventions, tables, address, frame.is_return, &starts_function)
        });
        rule.as_ref().map_err(|&end| end)
    }

    fn rule_without_file(
        &mut self,
        module: &Module,
        frame: UnwoundFrame,
        time: u64,
    ) -> Result<&Rule, StackEnd> {
        // Code that has tables seldom keeps a frame pointer, and following a stale one would
        // leave out callers unnoticed.
        if module.is_from_file() {
            return Err(StackEnd::BinaryMissing);
        }
        let table = module
            .jit_history()
            .and_then(|history| history.unwind_table_at(frame.code_address(), time));
        let layout = self.conventions.layout();
        self.jit_rule =
            table.and_then(|(table, offset)| tables::rule_of_function(table, layout, offset).ok());
        Ok(self.jit_rule.as_ref().unwrap_or(&self.frame_pointer_rule))
    }
}

impl UnwoundFrame {
    /// A call may be the last instruction of its function, or of its mapping.
    fn code_address(self) -> RuntimeAddr {
        RuntimeAddr(self.address.0.wrapping_sub(self.is_return.into()))
    }
}

impl fmt::Debug for Unwinder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unwinder").field("rules", &self.rules.len()).finish_non_exhaustive()
    }
}

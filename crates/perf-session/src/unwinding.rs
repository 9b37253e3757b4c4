//! Unwinds the stacks that samples hold a copy of, when a view asks for their frames.

use std::cell::{OnceCell, RefCell};
use std::fmt;
use std::sync::Arc;

use perfdata_format::{Attr, ByteOrder, Language, Metadata, Sample};
use symbolizer::{
    Architecture, Mappings, Module, Placement, RuntimeAddr, SampledStack, StackEnd, Unwinder,
    UnwoundFrame,
};

use crate::machine::{AddressSpace, LastFound};

/// `PERF_SAMPLE_REGS_ABI_32`.
const ABI_32: u64 = 1;
/// The kernel copies no more of a stack.
pub(crate) const LARGEST_COPY: u32 = 65_528;
/// The kernel shortens a copy of more than this, to leave room for the sample's other fields.
const NEVER_SHORTENED: u32 = 56 << 10;

/// Knows the stacks of languages' runtimes, while their processes run.
pub trait RuntimeUnwinder: fmt::Debug + Send + Sync {
    /// Appends the user frames, unless the sample is of no runtime.
    fn unwind(
        &self,
        sample: &Sample<'_>,
        stack: SampledStack<'_>,
        unwinder: &mut Unwinder,
        frames: &mut Vec<UnwoundFrame>,
    ) -> Option<StackEnd>;
}

/// One thread's unwinder.
#[derive(Default)]
pub(crate) struct Unwinding {
    /// Made at the first stack; `None` inside for an architecture that cannot be unwound.
    unwinder: OnceCell<Option<RefCell<Unwinder>>>,
    last_mapping: LastFound,
    runtimes: Option<Arc<dyn RuntimeUnwinder>>,
}

/// The user part of one sample's stack, worked out at most once.
pub(crate) struct UserStack<'a> {
    unwinding: &'a Unwinding,
    metadata: &'a Metadata,
    result: OnceCell<(Vec<UnwoundFrame>, StackEnd)>,
}

impl Unwinding {
    pub(crate) fn new(runtimes: Option<Arc<dyn RuntimeUnwinder>>) -> Self {
        Self { runtimes, ..Self::default() }
    }

    #[inline]
    pub(crate) fn stack<'a>(&'a self, metadata: &'a Metadata) -> UserStack<'a> {
        UserStack { unwinding: self, metadata, result: OnceCell::new() }
    }
}

impl UserStack<'_> {
    /// One for another sample on this thread.
    pub(crate) fn another(&self) -> Self {
        self.unwinding.stack(self.metadata)
    }

    /// This thread's, for finding the mappings of frames.
    #[inline]
    pub(crate) fn last_mapping(&self) -> &LastFound {
        &self.unwinding.last_mapping
    }

    pub(crate) fn is_known(&self) -> bool {
        self.result.get().is_some()
    }

    #[inline]
    pub(crate) fn get(
        &self,
        sample: &Sample<'_>,
        attr: &Attr,
        space: &AddressSpace,
    ) -> &(Vec<UnwoundFrame>, StackEnd) {
        self.result.get_or_init(|| {
            let mut frames = Vec::new();
            let marked = || sample.callchain.and_then(crate::frames::marked_end);
            let end = self
                .unwind(sample, space, &mut frames)
                .map(|end| given_the_copy(end, sample, attr))
                .or_else(marked)
                .unwrap_or(StackEnd::Complete);
            if space.hides_interpreter && frames.is_empty() {
                frames = without_interpreter(sample, space);
            }
            (frames, end)
        })
    }

    /// Gives `None` if there is nothing to unwind, as in a kernel thread.
    #[inline]
    fn unwind(
        &self,
        sample: &Sample<'_>,
        space: &AddressSpace,
        frames: &mut Vec<UnwoundFrame>,
    ) -> Option<StackEnd> {
        let registers = sample.regs_user.filter(|registers| registers.abi() != 0)?;
        let unwinder = self.unwinding.unwinder.get_or_init(|| {
            // Old pipes do not say where they were recorded, which is most likely here.
            let machine = self.metadata.features.arch.as_deref();
            let architecture =
                machine.map_or_else(Architecture::of_this_program, Architecture::of_machine);
            let is_big_endian = self.metadata.byte_order == ByteOrder::Big;
            Unwinder::for_architecture(architecture, is_big_endian).map(RefCell::new)
        });
        let register = |number| registers.get(number);
        let Some(stack) = sample.stack_user else {
            let unwinder = unwinder.as_ref().filter(|_| registers.abi() != ABI_32)?;
            add_caller_of_leaf(&mut unwinder.borrow_mut(), sample, &register, space, frames);
            return None;
        };
        let Some(unwinder) = unwinder else { return Some(StackEnd::Unsupported) };
        let unwinder = &mut *unwinder.borrow_mut();
        let stack = SampledStack {
            register: &register,
            is_32_bit: registers.abi() == ABI_32,
            bytes: stack,
            mappings: space,
            time: sample.time.unwrap_or(u64::MAX),
        };
        let runtimes = self.unwinding.runtimes.as_ref();
        let end = runtimes.and_then(|runtimes| runtimes.unwind(sample, stack, unwinder, frames));
        Some(end.unwrap_or_else(|| unwinder.unwind_guided(stack, &mut (), frames)))
    }
}

/// The user part of a chain that has Python's frames, less those of the interpreter that ran them.
/// It is empty for any other chain.
fn without_interpreter(sample: &Sample<'_>, space: &AddressSpace) -> Vec<UnwoundFrame> {
    let (mut frames, mut has_python) = (Vec::new(), false);
    for (depth, address) in crate::frames::user_addresses(sample).enumerate() {
        let dso = space.find(address).map(|mapping| &mapping.dso);
        has_python |= dso.is_some_and(|dso| dso.language == Some(Language::Python));
        if !dso.is_some_and(|dso| dso.is_python_interpreter) {
            frames.push(UnwoundFrame { address: RuntimeAddr(address), is_return: depth > 0 });
        }
    }
    if has_python { frames } else { Vec::new() }
}

/// A chain of frame records lacks the caller of a function that has made no record. If that is so
/// here, and the link register tells the caller, this gives the chain's user part with it.
fn add_caller_of_leaf(
    unwinder: &mut Unwinder,
    sample: &Sample<'_>,
    register: &dyn Fn(u32) -> Option<u64>,
    space: &AddressSpace,
    frames: &mut Vec<UnwoundFrame>,
) {
    let mut chain = crate::frames::user_addresses(sample).map(RuntimeAddr).peekable();
    let Some(leaf) = chain.next() else { return };
    let caller = unwinder.unrecorded_caller(leaf, register, space);
    if let Some(caller) = caller.filter(|caller| chain.peek() != Some(caller)) {
        // As in perf, the caller is given by its call, and not by where that returns to.
        let call = RuntimeAddr(caller.0.wrapping_sub(1));
        frames.extend([leaf, call].map(|address| UnwoundFrame { address, is_return: false }));
        frames.extend(chain.map(|address| UnwoundFrame { address, is_return: true }));
    }
}

/// Corrects the unwinder's reason by what it does not know: how much the kernel was asked to copy.
fn given_the_copy(end: StackEnd, sample: &Sample<'_>, attr: &Attr) -> StackEnd {
    let (asked, copied) = (attr.sample_stack_user, sample.stack_user.unwrap_or_default().len());
    // The kernel copies from an interrupt, where it cannot wait for a page.
    let has_stopped_early = copied < asked.min(NEVER_SHORTENED) as usize;
    match end {
        StackEnd::CopyTooSmall | StackEnd::TooLargeToCopy if has_stopped_early => {
            StackEnd::UntouchedPage
        }
        StackEnd::CopyTooSmall if asked >= LARGEST_COPY => StackEnd::TooLargeToCopy,
        end => end,
    }
}

impl Mappings for AddressSpace {
    fn find(&self, address: RuntimeAddr) -> Option<(&Module, Placement)> {
        let mapping = AddressSpace::find(self, address.0)?;
        Some((&mapping.dso.module, mapping.placement()))
    }
}

impl fmt::Debug for UserStack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UserStack").finish_non_exhaustive()
    }
}

//! Go, whose threads leave a goroutine's stack for their own to run the scheduler, the collector or C.
//!
//! Go's own tables unwind each stack. This joins the two.

use code_image::{GoFunction, Image};
use perfdata_format::RuntimeTrouble;
use perfdata_format::chain_marks::CONTEXT_USER;
use symbolizer::{FrameState, RuntimeAddr, SampledStack, StackEnd, Unwinder};

use crate::capture::{Content, Message, Settings};
use crate::process::Process;
use crate::runtime::{Frame, Moment, Program, Runtime, Stack, code_address, returning_to};
use crate::snapshots::{Snapshots, Taken};
use crate::x86;

struct GoProgram {
    /// See [`Settings::go`].
    offsets: Option<(i32, u32)>,
}

pub(crate) fn recognise(image: &Image) -> Option<Box<dyn Program>> {
    let is_it = |function: &GoFunction<'_>| {
        function.name() == b"runtime.systemstack" && function.is_assembly()
    };
    let switch = image.go_table()?.functions().find(is_it).filter(|_| x86::IS_HOST);
    let code =
        switch.and_then(|switch| image.bytes_at(switch.start)?.get(..switch.size() as usize));
    Some(Box::new(GoProgram { offsets: code.and_then(offsets_in_switch) }))
}

/// `systemstack` loads the current `g`, and compares it with its thread's `curg`. Nothing else in a
/// stripped program says where those are.
fn offsets_in_switch(code: &[u8]) -> Option<(i32, u32)> {
    let tails = || (0..code.len()).map(|start| &code[start..]);
    let current = tails().find_map(|tail| match *tail {
        // mov %fs:N,%rax, or mov $N,%rcx; mov %fs:(%rcx),%rax
        [0x64, 0x48, 0x8b, 0x04, 0x25, a, b, c, d, ..]
        | [0x48, 0xc7, 0xc1, a, b, c, d, 0x64, 0x48, 0x8b, 0x01, ..] => Some([a, b, c, d]),
        _ => None,
    })?;
    let goroutine = tails().find_map(|tail| match *tail {
        // cmp N(%rbx),%rax; jne
        [0x48, 0x3b, 0x83, a, b, 0, 0, 0x75, ..] => Some([a, b, 0, 0]),
        _ => None,
    })?;
    Some((i32::from_le_bytes(current), u32::from_le_bytes(goroutine)))
}

impl Program for GoProgram {
    fn name(&self) -> String {
        "Go".to_owned()
    }

    fn uses_capture(&self) -> bool {
        self.offsets.is_some()
    }

    fn attach(&self, _: Process) -> Option<Box<dyn Runtime>> {
        Some(Box::new(Go { offsets: self.offsets, goroutines: Snapshots::default() }))
    }
}

struct Go {
    offsets: Option<(i32, u32)>,
    /// At each sample, the goroutine that its thread had left, if any.
    goroutines: Snapshots<Option<(FrameState, Vec<u8>)>>,
}

impl Runtime for Go {
    fn rewrite(
        &mut self,
        stack: &mut Stack,
        moment: &Moment<'_>,
        unwinder: &mut Unwinder,
    ) -> Option<RuntimeTrouble> {
        if stack.end == StackEnd::Complete {
            return None;
        }
        let last = stack.frames.last()?.native()?;
        let switch = function_of(last, moment).filter(|function| function.may_switch_stacks());
        let left = self.goroutines.captured(moment.tid, moment.time(), moment.is_traced());
        let is_scheduler = |frame| {
            function_of(frame, moment)
                .is_some_and(|function| function.name() == b"runtime.schedule")
        };
        match (switch.map(|switch| switch.name()), left) {
            // The thread has given its goroutine up, and looks for another on no one's behalf.
            (Some(b"runtime.mcall" | b"runtime.morestack"), left)
                if matches!(left, Some(None))
                    || stack.frames.iter().filter_map(Frame::native).any(is_scheduler) =>
            {
                stack.end = StackEnd::Complete;
            }
            (Some(_), Some(Some((first, bytes)))) => {
                // The runtime makes the goroutine look as if it were in this, which it is not.
                let (count, decoy) =
                    (stack.frames.len(), FrameState { is_return: false, ..*first });
                let is_decoy = function_of(decoy, moment)
                    .is_some_and(|function| function.name() == b"runtime.systemstack_switch");
                let (first, sampled) = (
                    if is_decoy { decoy } else { *first },
                    SampledStack { bytes, ..moment.sampled },
                );
                stack.end = unwinder.resume(first, sampled, stack, &mut Vec::new());
                if is_decoy {
                    stack.frames.remove(count);
                }
            }
            (Some(b"runtime.mcall"), None) if last.fp == Some(0) => stack.end = StackEnd::Complete,
            _ => _ = follow_frame_pointers(stack, last, moment),
        }
        None
    }

    fn configure(&self, settings: &mut Settings) {
        settings.go = self.offsets;
    }

    fn receive(&mut self, message: &Message<'_>) {
        if let Content::Goroutine { pc, sp, stack } = message.content {
            let left = (!stack.is_empty()).then(|| (returning_to(pc, sp, None), stack.to_vec()));
            self.goroutines.add(message.tid, Taken::AtSample, message.began..=message.ended, left);
        }
    }

    fn forget_before(&mut self, time: u64) {
        self.goroutines.forget_before(time);
    }
}

fn function_of<'a>(frame: FrameState, moment: &Moment<'a>) -> Option<GoFunction<'a>> {
    let address = RuntimeAddr(code_address(frame));
    let (module, placement) = moment.sampled.mappings.find(address)?;
    module.code()?.image().go_table()?.function_at(module.link_address(placement, address)?)
}

/// Go keeps frame pointers, and the kernel has followed them wherever they lead. This adds the part
/// of its chain that lies beyond `last`, if that ends where a goroutine or a thread starts.
fn follow_frame_pointers(stack: &mut Stack, last: FrameState, moment: &Moment<'_>) -> Option<()> {
    let chain = moment.sample.callchain?.iter().skip_while(|&word| word != CONTEXT_USER);
    // After the mark and the sampled instruction, it has one address for each frame pointer.
    let mut chain = chain.skip(2);
    let (copy, mut fp) = (moment.copy(stack)?, stack.frames.first()?.native()?.fp?);
    while fp != last.fp? {
        chain.next()?;
        fp = copy.word(fp).ok()?;
    }
    let mut rest = Vec::new();
    for address in chain {
        let frame = returning_to(address, last.sp, None);
        rest.push(Frame::Native(frame));
        if function_of(frame, moment).is_some_and(|function| function.is_outermost()) {
            stack.frames.extend(rest);
            stack.end = StackEnd::Complete;
            return Some(());
        }
    }
    None
}

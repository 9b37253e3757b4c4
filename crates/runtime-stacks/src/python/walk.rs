//! Follows CPython's lists of threads and frames from outside, as the eBPF program does from within.

use std::hash::{BuildHasher, Hasher};
use std::iter::successors;

use foldhash::fast::FixedState;

use super::{Layout, PythonFrame, PythonStack, UNKNOWN_PLACE, WalkEnd};
use crate::memory::Memory;

const MOST_THREADS: usize = 4096;
const MOST_FRAMES: usize = 2000;
/// A frame's owner from which on it only marks where the evaluator was called.
const OWNED_BY_C_STACK: u8 = 3;

/// The address of each thread's state, those of the newest interpreter first.
pub(super) fn thread_states(memory: &impl Memory, layout: &Layout, runtime: u64) -> Vec<u64> {
    let list = |first, next| successors(first, move |&item| memory.pointer(item, next));
    let interpreters = list(memory.pointer(runtime, layout.interpreters), layout.interpreter_next);
    let threads = |interpreter| {
        list(memory.pointer(interpreter, layout.interpreter_threads), layout.thread_next)
    };
    interpreters.take(MOST_THREADS).flat_map(threads).take(MOST_THREADS).collect()
}

/// Each frame has its code object's address in place of a key.
pub(super) fn frames(memory: &impl Memory, layout: &Layout, thread: u64) -> PythonStack {
    let mut frames = Vec::new();
    let end = follow(memory, layout, thread, &mut frames).unwrap_or(WalkEnd::Torn);
    PythonStack { frames, end }
}

fn follow(
    memory: &impl Memory,
    layout: &Layout,
    thread: u64,
    frames: &mut Vec<PythonFrame>,
) -> Option<WalkEnd> {
    let mut cframe = layout.thread_cframe.and_then(|offset| memory.pointer(thread, offset));
    let mut frame = match layout.thread_frame {
        Some(offset) => memory.word(thread, offset)?,
        None => memory.word(cframe?, layout.cframe_frame?)?,
    };
    let mut earlier_frame = 0;
    for step in 1..=2 * MOST_FRAMES {
        if frame == 0 {
            return Some(WalkEnd::Whole);
        }
        // A loop comes back to the frame that was last at a power of two.
        if frame == earlier_frame {
            return None;
        } else if step.is_power_of_two() {
            earlier_frame = frame;
        }
        let flag = |offset: Option<u32>| memory.byte(frame, offset?);
        if flag(layout.frame_owner).is_some_and(|owner| owner >= OWNED_BY_C_STACK) {
            frames.last_mut().into_iter().for_each(|entered| entered.entry = frame as u32);
        } else if frames.len() == MOST_FRAMES {
            break;
        } else {
            // From 3.14 the lowest bit is a flag.
            let code = memory.word(frame, layout.frame_code)? & !1;
            let mut entry = 0;
            if layout.frame_owner.is_none() && flag(layout.frame_is_entry) != Some(0) {
                entry = cframe.map_or(UNKNOWN_PLACE, |cframe| cframe as u32);
                cframe = cframe.and_then(|cframe| memory.pointer(cframe, layout.cframe_previous?));
            }
            let instruction = instruction(memory, layout, frame, code)?;
            frames.push(PythonFrame { code_key: code, instruction, entry });
        }
        frame = memory.word(frame, layout.frame_previous)?;
    }
    Some(WalkEnd::Cut)
}

fn instruction(memory: &impl Memory, layout: &Layout, frame: u64, code: u64) -> Option<i32> {
    let first = match (layout.code_instructions, layout.code_copies.zip(layout.frame_copy)) {
        (None, _) => return memory.i32(frame, layout.frame_instruction),
        (Some(offset), None) => code.wrapping_add(offset.into()),
        (Some(_), Some((copies, copy))) => {
            // The list starts with its length.
            let index = u16::try_from(memory.i32(frame, copy)?).ok()?;
            memory.word(memory.pointer(code, copies)?, 8 + 8 * u32::from(index))?
        }
    };
    Some(memory.word(frame, layout.frame_instruction)?.wrapping_sub(first) as i32)
}

/// Tells a code object from the others that have had its address, as far as their names' ends do.
pub(super) fn code_key(memory: &impl Memory, layout: &Layout, code: u64) -> Option<u64> {
    const TAIL: u64 = 64;
    let mut hasher = FixedState::default().build_hasher();
    hasher.write_u64(code);
    hasher.write_u64(memory.word(code, layout.code_lines)?);
    hasher.write_i32(memory.i32(code, layout.code_first_line)?);
    for offset in [layout.code_name, layout.code_file] {
        let text = memory.pointer(code, offset)?;
        let length = memory.word(text, layout.text_length)?;
        let end = text.checked_add(layout.ascii_size.into())?.checked_add(length)?;
        hasher.write_u64(end);
        hasher.write(&memory.bytes(end - length.min(TAIL), length.min(TAIL), usize::MAX)?);
    }
    Some(hasher.finish())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::functions::Functions;
    use crate::memory::CopiedMemory;
    use crate::python::code::Code;
    use crate::python::derived_layouts::DERIVED;

    const START: u64 = 0x1000;

    #[test]
    fn a_loop_of_frames_is_torn() {
        let layout = &DERIVED[0];
        let mut memory = CopiedMemory { start: START, bytes: vec![0; 1024] };
        let mut link = |from: u64, offset: u32, to: u64| {
            memory.bytes[(from + u64::from(offset)) as usize..][..8]
                .copy_from_slice(&(START + to).to_ne_bytes());
        };
        link(0, layout.thread_frame.unwrap(), 256);
        for (from, to) in [(256, 512), (512, 768), (768, 512)] {
            link(from, layout.frame_previous, to);
        }
        assert_eq!(frames(&memory, layout, START).end, WalkEnd::Torn);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_tangle_of_pointers_gives_no_name(
            words in prop::collection::vec(prop_oneof![(0..256u64).prop_map(|word| START + 8 * word), any::<u64>()], 256),
        ) {
            let bytes = words.into_iter().flat_map(u64::to_ne_bytes).collect();
            let memory = CopiedMemory { start: START, bytes };
            for layout in &DERIVED {
                for thread in thread_states(&memory, layout, START).into_iter().take(8) {
                    for frame in frames(&memory, layout, thread).frames {
                        code_key(&memory, layout, frame.code_key);
                        prop_assert!(Code::read(&memory, layout, frame.code_key, &Functions::default()).is_none());
                    }
                }
            }
        }
    }
}

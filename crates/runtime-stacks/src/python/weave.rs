//! Puts Python's frames among the native ones, each just outside the call of the evaluator that runs it.

use std::ops::Range;

use symbolizer::StackEnd;

use super::UNKNOWN_PLACE;
use crate::runtime::{Frame, Stack, code_address};

/// The frames that one call of the evaluator runs, innermost first.
pub(super) struct Evaluation {
    pub(super) frames: Vec<Frame>,
    /// The lower half of an address in that call's own frame, or [`UNKNOWN_PLACE`].
    pub(super) place: u32,
}

/// `evaluations` are innermost first, and `evaluator` has that function's code.
pub(super) fn weave(stack: &mut Stack, evaluations: Vec<Evaluation>, evaluator: &[Range<u64>]) {
    let is_evaluator = |frame: &Frame| {
        let address = frame.native().map(code_address);
        address.is_some_and(|address| evaluator.iter().any(|code| code.contains(&address)))
    };
    let is_whole = stack.end == StackEnd::Complete;
    // A call that has only begun, or is about to return, runs no frame. That can only be the innermost.
    let calls = stack.frames.iter().filter(|frame| is_evaluator(frame)).count();
    let mut idle_calls = if is_whole { calls.saturating_sub(evaluations.len()) } else { 0 };

    let native = std::mem::take(&mut stack.frames);
    let mut rest = &native[..];
    for Evaluation { frames, place } in evaluations {
        let inner = if place == UNKNOWN_PLACE {
            let mut calls = (1..).zip(rest).filter(|(_, frame)| is_evaluator(frame));
            let call = calls.nth(std::mem::take(&mut idle_calls)).map(|(count, _)| count);
            call.unwrap_or(if is_whole { 0 } else { rest.len() })
        } else {
            frames_up_to(rest, place, is_whole)
        };
        // The sampled instruction stays first.
        let inner = inner.max(stack.frames.is_empty().into());
        stack.frames.extend(rest.split_off(..inner).unwrap_or_default());
        stack.frames.extend(frames);
    }
    stack.frames.extend(rest);
}

/// How many frames start at or below the address on the stack whose lower half is `place`.
fn frames_up_to(frames: &[Frame], place: u32, is_whole: bool) -> usize {
    let is_above = |frame: &Frame| {
        frame.native().is_some_and(|frame| (frame.sp as u32).wrapping_sub(place).cast_signed() > 0)
    };
    // A place beyond the outermost frame is not on this stack.
    frames.iter().position(is_above).unwrap_or(if is_whole { 0 } else { frames.len() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::functions::FunctionId;
    use crate::runtime::returning_to;

    /// `e` is the evaluator and `n` other native code, each with a frame of 16 bytes. Python's frames
    /// are numbered from the innermost.
    fn woven(native: &str, places: &[u32], end: StackEnd) -> String {
        let frame = |(depth, letter): (u64, u8)| {
            Frame::Native(returning_to(u64::from(letter) + 1, 16 * depth, None))
        };
        let mut stack = Stack { frames: (1 << 28..).zip(native.bytes()).map(frame).collect(), end };
        let id = FunctionId::at(1 << 60).unwrap();
        let evaluation =
            |(number, &place)| Evaluation { frames: vec![Frame::Function(id, number)], place };
        let evaluator = u64::from(b'e')..u64::from(b'f');
        weave(&mut stack, (1..).zip(places).map(evaluation).collect(), &[evaluator]);
        let letter = |frame: &Frame| match *frame {
            Frame::Native(frame) => char::from(code_address(frame) as u8),
            Frame::Function(_, number) => char::from(b'0' + number as u8),
        };
        stack.frames.iter().map(letter).collect()
    }

    #[test]
    fn frames_go_outside_their_evaluator() {
        let (whole, cut, unknown) = (StackEnd::Complete, StackEnd::CopyTooSmall, UNKNOWN_PLACE);
        assert_eq!(woven("nenen", &[24, 48], whole), "ne1ne2n");
        assert_eq!(woven("nenen", &[unknown, unknown], whole), "ne1ne2n");
        assert_eq!(woven("enenen", &[unknown, unknown], whole), "ene1ne2n");
        assert_eq!(woven("nen", &[24, 480, 960], cut), "ne1n23");
        assert_eq!(woven("nen", &[unknown; 3], cut), "ne1n23");
        assert_eq!(woven("nen", &[960], whole), "n1en");
    }
}

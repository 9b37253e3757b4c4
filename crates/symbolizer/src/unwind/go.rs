//! Rules from the frame sizes in Go's own table.

use code_image::{GoFunction, LinkAddr};

use super::StackEnd;
use super::arch::FrameConventions;
use super::code::Code;
use super::rule::{Cfa, Recovery, Rule, Source};

/// `None` leaves the function to other tables.
pub(super) fn rule(
    conventions: &dyn FrameConventions,
    function: GoFunction<'_>,
    code: Code<'_>,
    address: LinkAddr,
    is_return: bool,
) -> Option<Result<Rule, StackEnd>> {
    let size = i64::from(function.frame_size_at(address)?);
    if function.is_outermost() {
        return Some(Err(StackEnd::Complete));
    }
    let layout = conventions.layout();
    let has_moved_nothing =
        !is_return && (address == function.start || conventions.is_return_instruction(code));
    if function.may_switch_stacks() && !has_moved_nothing {
        // Such a function may have stayed where it was, and then its frame pointer leads on.
        let rule = Rule { source: Source::StackSwitch, ..conventions.frame_pointer_rule() };
        return Some(if size > 0 { Ok(rule) } else { Err(StackEnd::OtherStack) });
    }
    if size == 0 {
        return Some(Ok(conventions.entry_rule()));
    }
    let (cfa, return_address, frame_pointer) = match layout.link {
        // The call pushed the return address, and the function its frame pointer below that.
        None => (size + 8, -8, -16),
        // The function stored the link register at the bottom of its frame. On arm64 the frame
        // pointer is below that, and elsewhere Go keeps none.
        Some(_) => (size, -size, -size - 8),
    };
    let saves_frame_pointer = layout.link.is_none() || layout.has_floating_record;
    Some(Ok(Rule {
        source: Source::Call,
        cfa: Cfa::Register(layout.sp, cfa + layout.cfa_above_sp),
        return_address: Recovery::At(return_address - layout.cfa_above_sp),
        saved: saves_frame_pointer
            .then_some((layout.fp, Recovery::At(frame_pointer)))
            .into_iter()
            .collect(),
    }))
}

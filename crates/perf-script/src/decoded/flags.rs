//! The `flags` field: the kind of a branch.

use perf_session::BranchFlags;

use crate::digits::Line;

const WIDTH: usize = 21;
/// A letter for each flag, from the lowest bit on.
const LETTERS: &[u8] = b"bcrosyiABExghDt";
/// The state of the CPU, which is shown in brackets after a name.
const STATE: BranchFlags = BranchFlags::IN_TRANSACTION
    .union(BranchFlags::INTERRUPTS_OFF)
    .union(BranchFlags::INTERRUPTS_TOGGLED);
const OUTCOME: BranchFlags = BranchFlags::MISPREDICTED.union(BranchFlags::NOT_TAKEN);
const EDGES: BranchFlags = BranchFlags::TRACE_BEGIN.union(BranchFlags::TRACE_END);

/// What a branch is called that has these flags besides `BRANCH`, the most frequent first.
const NAMES: [(BranchFlags, &str); 13] = [
    (BranchFlags::CONDITIONAL, "jcc"),
    (BranchFlags::CALL, "call"),
    (BranchFlags::RETURN, "return"),
    (BranchFlags::empty(), "jmp"),
    (BranchFlags::CALL.union(BranchFlags::INTERRUPT), "int"),
    (BranchFlags::RETURN.union(BranchFlags::INTERRUPT), "iret"),
    (BranchFlags::CALL.union(BranchFlags::SYSTEM_CALL), "syscall"),
    (BranchFlags::RETURN.union(BranchFlags::SYSTEM_CALL), "sysret"),
    (BranchFlags::ASYNC, "async"),
    (BranchFlags::CALL.union(BranchFlags::ASYNC).union(BranchFlags::INTERRUPT), "hw int"),
    (BranchFlags::ABORT, "tx abrt"),
    (BranchFlags::CALL.union(BranchFlags::VM_ENTRY), "vmentry"),
    (BranchFlags::CALL.union(BranchFlags::VM_EXIT), "vmexit"),
];

#[inline]
pub(crate) fn write(flags: BranchFlags, line: &mut Vec<u8>) {
    line.text(b"  ");
    write_padded(flags, line);
    line.push(b' ');
}

/// The field without the spaces that part it from its neighbours.
#[inline]
pub(crate) fn write_padded(flags: BranchFlags, line: &mut Vec<u8>) {
    let start = line.len();
    write_kind(flags, line);
    line.pad(line.len() - start, WIDTH);
}

#[inline]
fn write_kind(flags: BranchFlags, line: &mut Vec<u8>) {
    let start = line.len();
    let Some(name) = name(flags - STATE - OUTCOME - EDGES) else {
        return write_letters(flags, line);
    };
    if flags.contains(BranchFlags::TRACE_BEGIN) {
        line.text(b"tr strt ");
    } else if flags.contains(BranchFlags::TRACE_END) {
        line.text(b"tr end  ");
    }
    line.text(name.as_bytes());
    if flags.contains(OUTCOME) {
        line.text(b"/miss,not_taken/");
    } else if flags.contains(BranchFlags::MISPREDICTED) {
        line.text(b"/miss/");
    } else if flags.contains(BranchFlags::NOT_TAKEN) {
        line.text(b"/not_taken/");
    }
    if flags.intersects(STATE) {
        let letters = (flags & STATE).bits().count_ones() as usize;
        line.pad(line.len() - start + letters + 2, WIDTH);
        line.push(b'(');
        write_letters(flags & STATE, line);
        line.push(b')');
    }
}

#[inline]
fn name(kind: BranchFlags) -> Option<&'static str> {
    if kind.is_empty() {
        return Some("");
    }
    NAMES.iter().find(|(flags, _)| kind == *flags | BranchFlags::BRANCH).map(|(_, name)| *name)
}

pub(crate) fn write_letters(flags: BranchFlags, line: &mut Vec<u8>) {
    let set = LETTERS.iter().enumerate().filter(|(bit, _)| flags.bits() >> bit & 1 != 0);
    line.extend(set.map(|(_, letter)| letter));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_kind_has_its_name_and_any_other_its_letters() {
        for (letters, expected) in [
            ("", ""),
            ("bcs", "syscall"),
            ("bcyiE", "tr end  hw int"),
            ("boxD", "jcc              (xD)"),
            ("bcrx", "bcrx"),
        ] {
            let bit = |letter| 1 << LETTERS.iter().position(|&known| known == letter).unwrap();
            let flags = BranchFlags::from_bits_retain(letters.bytes().map(bit).sum());
            let mut line = Vec::new();
            write(flags, &mut line);
            assert_eq!(String::from_utf8(line).unwrap(), format!("  {expected:21} "));
        }
    }
}

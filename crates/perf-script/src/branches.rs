//! The `brstack` fields.

use perf_session::Sample;
use perfdata_format::Branch;

use crate::digits::Line;
use crate::fields::Fields;
use crate::place::{write_dso, write_symbol};

const SPECULATIONS: [&str; 3] = ["SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH"];

/// Writes each branch as `FROM/TO/FLAGS`, in the first form that `fields` has.
pub(crate) fn write(sample: &Sample<'_>, fields: Fields, line: &mut Vec<u8>) {
    let is_symbolic = fields.contains(Fields::BRSTACKSYM) && !fields.contains(Fields::BRSTACK);
    let needs_location =
        !fields.contains(Fields::BRSTACK) || fields.intersects(Fields::DSO | Fields::DSOFF);
    let write_end = |address, line: &mut Vec<u8>| {
        let location = needs_location.then(|| sample.locate(sample.frame_at(address))).flatten();
        if is_symbolic {
            write_symbol(location, address, true, line);
        } else {
            let in_file = location.filter(|_| !fields.contains(Fields::BRSTACK));
            line.text(b"0x");
            line.hex(in_file.map_or(address, |location| location.file_offset()), 0);
        }
        write_dso(location, fields, line);
        line.push(b'/');
    };
    for branch in sample.fields.branch_stack.iter().flat_map(|stack| stack.iter()) {
        if !is_symbolic {
            line.push(b' ');
        }
        write_end(branch.from, line);
        write_end(branch.to, line);
        write_flags(&branch, line);
    }
}

fn write_flags(branch: &Branch, line: &mut Vec<u8>) {
    let letter = |is_set, letter| if is_set { letter } else { b'-' };
    let prediction = if branch.predicted { b'P' } else { letter(branch.mispredicted, b'M') };
    line.push(prediction);
    if branch.not_taken {
        line.push(b'N');
    }
    line.text(&[b'/', letter(branch.in_transaction, b'X'), b'/', letter(branch.abort, b'A'), b'/']);
    line.decimal(branch.cycles, 0);
    for part in ["/", branch.kind_name(), "/", speculation_name(branch).unwrap_or("-"), " "] {
        line.text(part.as_bytes());
    }
}

pub(crate) fn speculation_name(branch: &Branch) -> Option<&'static str> {
    SPECULATIONS.get(usize::from(branch.speculation).checked_sub(1)?).copied()
}

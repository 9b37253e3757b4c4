//! Hardware breakpoints: `mem:ADDRESS[/LENGTH][:ACCESS][:MODIFIERS]`.

use perfdata_format::EventKind;

use crate::syntax::number;
use crate::{Error, Event};

const READ: u32 = 1;
const WRITE: u32 = 2;
const EXECUTE: u32 = 4;

/// Reads the words after `mem`, and returns the modifiers with the event.
pub(crate) fn parse<'a>(text: &str, words: &[&'a str]) -> Result<(Event, &'a str), Error> {
    let malformed = || Error::syntax(text, "write a breakpoint as mem:0xADDRESS[/LENGTH][:rwx]");
    let is_access = |word: &str| word.chars().all(|letter| "rwx".contains(letter));
    let (place, access, modifiers) = match *words {
        [place] => (place, "", ""),
        [place, access] if is_access(access) => (place, access, ""),
        [place, modifiers] => (place, "", modifiers),
        [place, access, modifiers] if is_access(access) => (place, access, modifiers),
        _ => return Err(malformed()),
    };
    let bits = [('r', READ), ('w', WRITE), ('x', EXECUTE)];
    let named = bits.iter().filter(|&&(letter, _)| access.contains(letter));
    let access = match named.map(|(_, bit)| bit).sum() {
        0 => READ | WRITE,
        access if access > EXECUTE => {
            return Err(Error::syntax(text, "'x' cannot be combined with 'r' or 'w'"));
        }
        access => access,
    };
    let (address, length) = match place.split_once('/') {
        Some((address, length)) => (address, number(length).ok_or_else(malformed)?),
        // x86 insists on the size of a long for code; the others take that of an instruction.
        None if access == EXECUTE && cfg!(target_arch = "x86_64") => (place, 8),
        None => (place, 4),
    };
    let mut event = Event::new(EventKind::BREAKPOINT, 0);
    event.attr.bp_type = access;
    event.attr.config1 = number(address).ok_or_else(malformed)?;
    event.attr.config2 = length;
    Ok((event, modifiers))
}

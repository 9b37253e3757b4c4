//! The letters after an event or a group, as in `cycles:upp`.

use perfdata_format::AttrFlags;

use crate::{Error, Event};

const LETTERS: &str = "ukhIGHpPSDWe";
/// Letters of perf's that we lack.
const UNSUPPORTED: &str = "bRX";
const MOST_PRECISE: usize = 3;

pub(crate) fn are_modifiers(text: &str) -> bool {
    text.chars().all(|letter| LETTERS.contains(letter) || UNSUPPORTED.contains(letter))
}

/// Applies an event's own letters together with its group's.
pub(crate) fn apply(event: &mut Event, letters: &str) -> Result<(), Error> {
    if let Some(letter) = letters.chars().find(|&letter| !LETTERS.contains(letter)) {
        return Err(if UNSUPPORTED.contains(letter) {
            Error::Unsupported(format!("the modifier '{letter}'"))
        } else {
            Error::syntax(&event.name, format!("'{letter}' is none of the modifiers {LETTERS}"))
        });
    }
    let has = |letter| letters.contains(letter);
    let flags = &mut event.attr.flags;
    // Naming any one of a set leaves out the others.
    let levels = [
        ('u', AttrFlags::EXCLUDE_USER),
        ('k', AttrFlags::EXCLUDE_KERNEL),
        ('h', AttrFlags::EXCLUDE_HV),
    ];
    let machines = [('G', AttrFlags::EXCLUDE_GUEST), ('H', AttrFlags::EXCLUDE_HOST)];
    for set in [&levels[..], &machines[..]] {
        if set.iter().any(|&(letter, _)| has(letter)) {
            set.iter().for_each(|&(letter, exclusion)| flags.set(exclusion, !has(letter)));
        }
    }
    flags.set(AttrFlags::EXCLUDE_IDLE, has('I'));
    flags.set(AttrFlags::PINNED, has('D'));
    flags.set(AttrFlags::EXCLUSIVE, has('e'));

    let precision = letters.matches('p').count();
    if precision > MOST_PRECISE {
        return Err(Error::syntax(&event.name, "the highest precision is 'ppp'"));
    }
    event.max_precision = has('P');
    event.attr.precise_ip = if has('P') { MOST_PRECISE } else { precision } as u8;
    event.sample_read = has('S');
    event.weak_group = has('W');
    Ok(())
}

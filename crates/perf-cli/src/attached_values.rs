//! perf reads `-z3` as a flag with its optional value, and `-z 3` as the flag and then a workload.
//! clap can tell them apart only if the first is written `-z=3`.

use std::ffi::OsString;

use clap::{Arg, Command};

/// Rewrites the flags of `command` and its subcommand, and leaves a workload's words alone.
///
/// perf also takes `stat -x, report`, so that subcommand is moved before the flags that are its own.
pub(crate) fn add_equals_signs(command: &Command, words: &mut [OsString]) {
    let Some(position) = rewrite_flags(command, words) else { return };
    let Some(subcommand) = command.find_subcommand(&words[position]) else { return };
    if command.get_name() == "stat" {
        words[..=position].rotate_right(1);
        add_equals_signs(subcommand, &mut words[1..]);
    } else {
        add_equals_signs(subcommand, &mut words[position + 1..]);
    }
}

/// The position of the subcommand among words that have been rewritten.
pub(crate) fn subcommand_position(command: &Command, words: &[OsString]) -> Option<usize> {
    rewrite_flags(command, &mut words.to_vec())
}

/// Gives the position of the first word that is no flag and no flag's value.
fn rewrite_flags(command: &Command, words: &mut [OsString]) -> Option<usize> {
    let mut words = words.iter_mut().enumerate();
    loop {
        let (position, word) = words.next()?;
        let mut text = word.to_string_lossy().into_owned();
        let takes_next_word = if text == "--" {
            return None;
        } else if let Some(name) = text.strip_prefix("--") {
            // A flag may be cut short.
            let longs =
                || command.get_arguments().filter_map(|flag| Some((flag.get_long()?, flag)));
            let exact = longs().find(|(long, _)| *long == name);
            let flag = exact.or_else(|| longs().find(|(long, _)| long.starts_with(name)));
            flag.is_some_and(|(_, flag)| has_value(flag) && !flag.is_require_equals_set())
        } else if text.starts_with('-') {
            let with_value = text.char_indices().skip(1).find_map(|(at, letter)| {
                let flag = command.get_arguments().find(|flag| flag.get_short() == Some(letter))?;
                has_value(flag).then_some((at + letter.len_utf8(), flag.is_require_equals_set()))
            });
            match with_value {
                Some((end, true)) if end < text.len() && !text[end..].starts_with('=') => {
                    text.insert(end, '=');
                    *word = text.into();
                    false
                }
                Some((end, is_optional)) => !is_optional && end == text.len(),
                None => false,
            }
        } else {
            return Some(position);
        };
        if takes_next_word {
            words.next();
        }
    }
}

fn has_value(flag: &Arg) -> bool {
    flag.get_action().takes_values()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::arguments::Arguments;

    #[test]
    fn only_the_recorders_own_optional_values_are_rewritten() {
        for (typed, expected) in [
            ("record -z3 -gIax,bx -z=4 -z gzip -z5", "record -z=3 -gI=ax,bx -z=4 -z gzip -z5"),
            ("record -o -z1 -oz2 --out x -F 9 -z3", "record -o -z1 -oz2 --out x -F 9 -z=3"),
            ("--buildid-dir record record -z1 -- -z2", "--buildid-dir record record -z=1 -- -z2"),
            ("stat -x , report -i report", "stat report -x , -i report"),
            ("stat -x , -- report", "stat -x , -- report"),
        ] {
            let mut words: Vec<OsString> = typed.split(' ').map(OsString::from).collect();
            add_equals_signs(&Arguments::command(), &mut words);
            assert_eq!(words.join(" ".as_ref()), expected);
        }
    }
}

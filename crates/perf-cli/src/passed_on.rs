//! `mem record` and `c2c record` take their own flags mixed with those of `record`, and some letters
//! mean one thing to each. clap cannot sort those, so the words for `record` are moved behind `--`.
//! `mem report` does the same with `report`.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::ExitCode;

use clap::{Arg, Command};

use crate::attached_values::subcommand_position;
use crate::global_flags::GlobalFlags;

/// The ID of the argument that takes the words for `record`.
pub(crate) const FOR_RECORD: &str = "for_record";
/// The same for `report`.
pub(crate) const FOR_REPORT: &str = "for_report";

/// Runs a subcommand on behalf of another, as if the words had been typed.
pub(crate) type RunSubcommand = fn(Vec<OsString>, &GlobalFlags) -> anyhow::Result<ExitCode>;

/// Rewrites a whole command line, if its subcommand has one of those arguments.
pub(crate) fn set_apart(parser: &Command, words: &mut Vec<OsString>) {
    let taker_of = |command: &Command| {
        let mut ids = command.get_arguments().map(|argument| argument.get_id().as_str());
        let id = ids.find(|id| [FOR_RECORD, FOR_REPORT].contains(id))?;
        parser.find_subcommand(id.strip_prefix("for_")?)
    };
    let (mut command, mut start) = (parser, 1);
    let taker = loop {
        if let Some(taker) = taker_of(command) {
            break taker;
        }
        let rest = words.get(start..).unwrap_or_default();
        let Some(position) = subcommand_position(command, rest) else { return };
        let Some(subcommand) = named(command, &rest[position].to_string_lossy()) else { return };
        (command, start) = (subcommand, start + position + 1);
    };
    let help = Arg::new("help").short('h').long("help").action(clap::ArgAction::Help);
    let global = parser.get_arguments().filter(|flag| flag.is_global_set());
    let mut sorter = Sorter {
        own_flags: command.get_arguments().chain(global).chain([&help]).collect(),
        other_flags: taker.get_arguments().collect(),
        own_words: Vec::new(),
        other_words: Vec::new(),
    };
    sorter.sort(words.split_off(start).into_iter());
    words.extend(sorter.own_words);
    words.push("--".into());
    words.extend(sorter.other_words);
}

/// A name may be cut short.
fn named<'c>(command: &'c Command, name: &str) -> Option<&'c Command> {
    let mut longer = command.get_subcommands().filter(|known| known.get_name().starts_with(name));
    command.find_subcommand(name).or(longer.next().filter(|_| longer.next().is_none()))
}

struct Sorter<'c> {
    own_flags: Vec<&'c Arg>,
    other_flags: Vec<&'c Arg>,
    own_words: Vec<OsString>,
    other_words: Vec<OsString>,
}

impl Sorter<'_> {
    /// All that follows `--`, or the workload's name, is passed on.
    fn sort(&mut self, mut words: impl Iterator<Item = OsString>) {
        while let Some(word) = words.next() {
            match word.as_bytes() {
                b"--" => break,
                [b'-', b'-', ..] => self.sort_long(word, &mut words),
                [b'-', letters @ ..] if !letters.is_empty() => self.sort_short(letters, &mut words),
                _ => {
                    self.other_words.push(word);
                    break;
                }
            }
        }
        self.other_words.extend(words);
    }

    fn sort_long(&mut self, word: OsString, later: &mut impl Iterator<Item = OsString>) {
        let text = word.to_string_lossy().into_owned();
        let (name, value) = text[2..].split_once('=').unzip();
        let name = name.unwrap_or(&text[2..]);
        let exact = self.find(|flag| flag.get_long() == Some(name));
        let cut_short =
            || self.find(|flag| flag.get_long().is_some_and(|long| long.starts_with(name)));
        let (flag, is_own) = exact.or_else(cut_short).unzip();
        let takes_next = value.is_none() && flag.is_some_and(needs_value);
        let sorted = self.words_of(is_own);
        sorted.push(word);
        sorted.extend(takes_next.then(|| later.next()).flatten());
    }

    /// Each letter becomes a word, up to the first whose value is the rest.
    fn sort_short(&mut self, mut letters: &[u8], later: &mut impl Iterator<Item = OsString>) {
        while let Some(&letter) = letters.split_off_first() {
            let (flag, is_own) = self.find(|flag| flag.get_short() == Some(letter.into())).unzip();
            let takes_rest = flag.is_none_or(|flag| flag.get_action().takes_values());
            let value = if takes_rest { std::mem::take(&mut letters) } else { &[] };
            let takes_next = value.is_empty() && flag.is_some_and(needs_value);
            let sorted = self.words_of(is_own);
            sorted.push(OsString::from_vec([&[b'-', letter], value].concat()));
            sorted.extend(takes_next.then(|| later.next()).flatten());
        }
    }

    /// The flag, and whether it is the subcommand's own, which come first.
    fn find(&self, is_it: impl Fn(&Arg) -> bool) -> Option<(&Arg, bool)> {
        let own = self.own_flags.iter().map(|&flag| (flag, true));
        let mut all = own.chain(self.other_flags.iter().map(|&flag| (flag, false)));
        all.find(|(flag, _)| is_it(flag))
    }

    /// What nobody knows is for the other subcommand to refuse.
    fn words_of(&mut self, is_own: Option<bool>) -> &mut Vec<OsString> {
        if is_own == Some(true) { &mut self.own_words } else { &mut self.other_words }
    }
}

fn needs_value(flag: &Arg) -> bool {
    flag.get_action().takes_values() && !flag.is_require_equals_set()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::arguments::Arguments;

    #[test]
    fn the_words_for_record_are_moved_behind_two_dashes() {
        for (typed, expected) in [
            ("mem record -g -t load -o -p ls -U", "mem record -t load -- -g -o -p ls -U"),
            ("mem -t load rec -gUz3 -tstore", "mem -t load rec -U -tstore -- -g -z3"),
            ("mem record --data --ldl 9 --pid 7", "mem record --ldl 9 -- --data --pid 7"),
            ("c2c record -u -- -u me -k mono -- ls", "c2c record -u -- -u me -k mono -- ls"),
            ("c2c record -a --ldlat=9 --odd -- ls", "c2c record --ldlat=9 -- -a --odd ls"),
            ("mem report -i f -p -n -x,", "mem report -p -x, -- -i f -n"),
            ("c2c report -k file", "c2c report -k file"),
            ("record -g mem record -U", "record -g mem record -U"),
        ] {
            let mut words = ["perf"].into_iter().chain(typed.split(' ')).map(Into::into).collect();
            set_apart(&Arguments::command(), &mut words);
            assert_eq!(words[1..].join(" ".as_ref()), expected);
        }
    }
}

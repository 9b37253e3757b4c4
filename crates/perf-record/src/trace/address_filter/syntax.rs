//! The text of address filters: `ACTION START [/ SIZE] [@ FILE]`, with spaces or commas between.

const FORM: &str = "write it like 'filter main @ ./app', or in full as \
                    'filter|start|stop|tracestop START [/ SIZE] [@ FILE]'";

#[derive(Debug, PartialEq)]
pub(super) struct Filter<'a> {
    pub(super) action: Action,
    pub(super) start: Place<'a>,
    /// A number here is a size.
    pub(super) end: Option<Place<'a>>,
    /// Without one, the code is the kernel's.
    pub(super) file: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Action {
    Filter,
    Start,
    Stop,
    TraceStop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Place<'a> {
    Number(u64),
    Symbol(&'a str, Choice),
    /// `*`.
    Everything,
}

/// Which of the functions of one name is meant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Choice {
    Only,
    /// `#g` or `#0`.
    Global,
    /// `#N`, from 1, in the order of their addresses.
    Nth(usize),
}

pub(super) fn parse(text: &str) -> Result<Vec<Filter<'_>>, String> {
    let mut scanner = Scanner { rest: text };
    let mut filters = Vec::new();
    while filters.is_empty() || !scanner.rest.trim().is_empty() {
        filters.push(scanner.filter().ok_or(FORM)?);
        scanner.skip(',');
    }
    Ok(filters)
}

struct Scanner<'a> {
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    fn filter(&mut self) -> Option<Filter<'a>> {
        let action = match self.word(",")? {
            "filter" => Action::Filter,
            "start" => Action::Start,
            "stop" => Action::Stop,
            "tracestop" => Action::TraceStop,
            _ => return None,
        };
        let start = self.place()?;
        let end = if self.skip('/') { Some(self.place()?) } else { None };
        let file = if self.skip('@') { Some(self.word(",")?) } else { None };
        Some(Filter { action, start, end, file })
    }

    fn place(&mut self) -> Option<Place<'a>> {
        let word = self.word(",/@#")?;
        if word == "*" {
            return Some(Place::Everything);
        }
        if let Some(digits) = word.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().map(Place::Number);
        }
        if let Ok(number) = word.parse() {
            return Some(Place::Number(number));
        }
        if !self.skip('#') {
            return Some(Place::Symbol(word, Choice::Only));
        }
        let choice = match self.word(",/@")? {
            "g" | "G" | "0" => Choice::Global,
            number => Choice::Nth(number.parse().ok().filter(|&number| number > 0)?),
        };
        Some(Place::Symbol(word, choice))
    }

    /// It ends at a space, or at one of `enders`.
    fn word(&mut self, enders: &str) -> Option<&'a str> {
        let text = self.rest.trim_start();
        let end = text.find(|letter: char| letter.is_whitespace() || enders.contains(letter));
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        self.rest = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    /// Says whether `sign` came next.
    fn skip(&mut self, sign: char) -> bool {
        let after = self.rest.trim_start().strip_prefix(sign);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_need_no_spaces_and_filters_need_no_commas() {
        let expected = [
            Filter {
                action: Action::Filter,
                start: Place::Symbol("parse", Choice::Nth(2)),
                end: Some(Place::Number(16)),
                file: Some("/bin/a"),
            },
            Filter { action: Action::Stop, start: Place::Number(7), end: None, file: None },
        ];
        for text in ["filter parse #2 / 16 @ /bin/a , stop 7", "filter parse#2/0x10@/bin/a stop 7"]
        {
            assert_eq!(parse(text).unwrap(), expected, "{text}");
        }
        for text in ["", "filter", "pid == 1", "filter a /", "filter a @", "stop a #x", "stop 0xg"]
        {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}

//! perf's filter patterns: globs joined by `!`, `&`, `|` and brackets.

use std::str::FromStr;

use crate::Error;
use crate::names::NamePattern;

/// A test of names, such as `json_* & !*_slow`.
#[derive(Clone, Debug, PartialEq)]
pub struct NameFilter(Rule);

#[derive(Clone, Debug, PartialEq)]
enum Rule {
    Name(NamePattern),
    Not(Box<Rule>),
    All(Vec<Rule>),
    Any(Vec<Rule>),
}

const MAX_DEPTH: usize = 64;

impl NameFilter {
    /// Whether `name` passes.
    pub fn matches(&self, name: &str) -> bool {
        self.0.passes(&|pattern| pattern.matches(name))
    }

    /// Whether something with several names passes. Each glob may match any of them.
    pub fn matches_any(&self, names: &[&str]) -> bool {
        self.0.passes(&|pattern| names.iter().any(|name| pattern.matches(name)))
    }

    /// Whether the function with this symbol passes, under any way to write it.
    pub(crate) fn matches_symbol(&self, symbol: &str) -> bool {
        self.0.passes(&|pattern| pattern.matches_symbol(symbol))
    }
}

impl Rule {
    fn passes(&self, matches: &dyn Fn(&NamePattern) -> bool) -> bool {
        match self {
            Self::Name(pattern) => matches(pattern),
            Self::Not(rule) => !rule.passes(matches),
            Self::All(rules) => rules.iter().all(|rule| rule.passes(matches)),
            Self::Any(rules) => rules.iter().any(|rule| rule.passes(matches)),
        }
    }
}

impl FromStr for NameFilter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut parser = Parser { rest: text };
        let rule = parser.any(0).filter(|_| parser.rest.trim().is_empty());
        let problem =
            "a filter is names or globs, joined by !, & and |, with brackets to group them"
                .to_owned();
        rule.map(Self).ok_or_else(|| Error::Syntax { text: text.to_owned(), problem })
    }
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Option<Rule> {
        self.joined('|', |parser| parser.joined('&', |parser| parser.term(depth)).map(Rule::All))
            .map(Rule::Any)
    }

    fn joined(
        &mut self,
        separator: char,
        part: impl Fn(&mut Self) -> Option<Rule>,
    ) -> Option<Vec<Rule>> {
        let mut rules = vec![part(self)?];
        while self.eat(separator) {
            // People write `&&` and `||` too.
            self.eat(separator);
            rules.push(part(self)?);
        }
        Some(rules)
    }

    fn term(&mut self, depth: usize) -> Option<Rule> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.eat('!') {
            return Some(Rule::Not(Box::new(self.term(depth + 1)?)));
        }
        if self.eat('(') {
            return self.any(depth + 1).filter(|_| self.eat(')'));
        }
        // A name's own brackets, as in `main.(*T).M`, are balanced.
        let mut open = 0;
        let end = self.rest.find(|character: char| {
            open += i32::from(character == '(') - i32::from(character == ')');
            open < 0 || open == 0 && ("&|".contains(character) || character.is_whitespace())
        });
        let name;
        (name, self.rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        (!name.is_empty()).then(|| Rule::Name(NamePattern::new(name)))
    }

    fn eat(&mut self, character: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(character).map(|rest| self.rest = rest).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::NameFilter;

    #[test]
    fn and_binds_tighter_than_or() {
        let passing = |filter: &str| {
            let filter: NameFilter = filter.parse().unwrap();
            ["foo", "foobar", "fizzbar", "x"]
                .into_iter()
                .filter(|name| filter.matches(name))
                .collect::<Vec<_>>()
        };
        assert_eq!(passing("!foo* & *bar"), ["fizzbar"]);
        assert_eq!(passing("x | foo* && *bar"), ["foobar", "x"]);
        assert_eq!(passing("(x|foo*)&![!f]*"), ["foo", "foobar"]);
        for text in ["", "a b", "(a", "a |", &"(".repeat(100_000)] {
            assert!(text.parse::<NameFilter>().is_err());
        }
    }
}

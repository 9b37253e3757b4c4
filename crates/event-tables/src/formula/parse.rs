//! Reads a formula's text.
//!
//! ```text
//! choice  = chain ["if" chain "else" choice]
//! chain   = operand {operator operand}
//! operand = number | name | "#" word | "-" operand | "(" choice ")" | word "(" arguments ")"
//! ```

use std::str::FromStr;

use super::{FUNCTIONS, Formula, FormulaError, Node, OPERATORS, Operator, QUERIES};
use crate::files;

/// Intel's deepest formula has 24 levels of brackets.
const MOST_NESTING: usize = 64;

impl FromStr for Formula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self, FormulaError> {
        Self::with_aliases(text, &|_| None)
    }
}

impl Formula {
    /// `meaning_of` gives what a name stands for, where that is not itself.
    pub(crate) fn with_aliases(
        text: &str,
        meaning_of: &dyn Fn(&str) -> Option<Node>,
    ) -> Result<Self, FormulaError> {
        let mut parser = Parser { rest: text, nesting: 0, meaning_of };
        let root = parser.choice()?;
        if parser.rest.trim().is_empty() { Ok(Self(root)) } else { Err(parser.error()) }
    }
}

struct Parser<'a> {
    rest: &'a str,
    nesting: usize,
    meaning_of: &'a dyn Fn(&str) -> Option<Node>,
}

type Parsed = Result<Node, FormulaError>;

impl<'a> Parser<'a> {
    fn choice(&mut self) -> Parsed {
        let value = self.chain(0)?;
        if !self.eat_word("if") {
            return Ok(value);
        }
        let condition = self.chain(0)?;
        if !self.eat_word("else") {
            return Err(self.error());
        }
        Ok(Node::Choice(Box::new([condition, value, self.nested(Self::choice)?])))
    }

    fn chain(&mut self, precedence: usize) -> Parsed {
        let Some(operators) = OPERATORS.get(precedence) else { return self.operand() };
        let first = self.chain(precedence + 1)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(sign, _)| self.eat(sign)) {
            rest.push((operator, self.chain(precedence + 1)?));
        }
        Ok(if rest.is_empty() { first } else { Node::Chain(Box::new(first), rest) })
    }

    fn operand(&mut self) -> Parsed {
        if self.eat("(") {
            let inner = self.nested(Self::choice)?;
            return self.expect(")").map(|()| inner);
        } else if self.eat("-") {
            let negated = vec![(Operator::Subtract, self.nested(Self::operand)?)];
            return Ok(Node::Chain(Box::new(Node::Number(0.0)), negated));
        } else if self.eat("#") {
            return Ok(Node::Constant(self.word()?.to_ascii_lowercase()));
        }
        let word = self.word()?;
        if self.eat("(") {
            return self.call(word);
        }
        if word.starts_with(|first: char| first.is_ascii_digit() || first == '.')
            && let Some(number) =
                word.parse().ok().or(files::number(word).map(|whole| whole as f64))
        {
            return Ok(Node::Number(number));
        }
        Ok((self.meaning_of)(word).unwrap_or_else(|| Node::Name(unescape(word))))
    }

    fn call(&mut self, name: &str) -> Parsed {
        let node = if let Some(&(_, query)) = QUERIES.iter().find(|(known, _)| *known == name) {
            Node::Query(query, unescape(self.word()?))
        } else if let Some(&(_, function)) = FUNCTIONS.iter().find(|(known, _)| *known == name) {
            let left = self.nested(Self::choice)?;
            self.expect(",")?;
            Node::Call(function, Box::new([left, self.nested(Self::choice)?]))
        } else {
            return Err(FormulaError::Syntax(format!("{name}(")));
        };
        self.expect(")").map(|()| node)
    }

    fn nested(&mut self, part: fn(&mut Self) -> Parsed) -> Parsed {
        if self.nesting == MOST_NESTING {
            return Err(FormulaError::TooLarge);
        }
        self.nesting += 1;
        let node = part(self);
        self.nesting -= 1;
        node
    }

    fn word(&mut self) -> Result<&'a str, FormulaError> {
        let text = self.rest.trim_start();
        let is_mantissa = |start: &str| {
            start.strip_suffix(['e', 'E']).is_some_and(|digits| digits.parse::<f64>().is_ok())
        };
        let mut characters = text.char_indices();
        let end = loop {
            match characters.next() {
                Some((_, '\\')) => drop(characters.next()),
                Some((at, '+' | '-')) if is_mantissa(&text[..at]) => {}
                Some((_, next)) if next.is_ascii_alphanumeric() || "_.:@?".contains(next) => {}
                Some((at, _)) => break at,
                None => break text.len(),
            }
        };
        let (word, rest) = text.split_at(end);
        if word.is_empty() {
            return Err(self.error());
        }
        self.rest = rest;
        Ok(word)
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn eat_word(&mut self, keyword: &str) -> bool {
        let before = self.rest;
        let is_next = self.word().is_ok_and(|word| word == keyword);
        if !is_next {
            self.rest = before;
        }
        is_next
    }

    fn expect(&mut self, sign: &str) -> Result<(), FormulaError> {
        if self.eat(sign) { Ok(()) } else { Err(self.error()) }
    }

    fn error(&self) -> FormulaError {
        match self.rest.trim() {
            "" => FormulaError::Syntax("its end".into()),
            rest => FormulaError::Syntax(rest.chars().take(24).collect()),
        }
    }
}

/// A slash would divide, so formulas write an event's as `@`.
fn unescape(word: &str) -> String {
    word.replace('\\', "").replace('@', "/")
}

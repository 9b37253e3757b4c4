//! A small log-analysis job, for benchmarks that need a Rust program with many distinct stacks.
//!
//! It makes nested documents, prints them, parses them back, and indexes and ranks their fields.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::hint::black_box;
use std::iter::Peekable;
use std::str::Chars;

#[derive(Clone, PartialEq)]
enum Value {
    Number(f64),
    Text(String),
    List(Vec<Value>),
    Table(BTreeMap<String, Value>),
}

struct Generator {
    state: u64,
}

impl Generator {
    fn below(&mut self, limit: u64) -> u64 {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        self.state % limit
    }

    fn word(&mut self) -> String {
        let kind = ["user", "host", "route", "status", "region", "cache"][self.below(6) as usize];
        format!("{kind}_{:x}", self.below(40))
    }

    fn value(&mut self, depth: u32) -> Value {
        match self.below(if depth == 0 { 2 } else { 5 }) {
            0 => Value::Number(self.below(1_000_000) as f64 / 7.0),
            1 => Value::Text(self.word()),
            2 => Value::List((0..=self.below(5)).map(|_| self.value(depth - 1)).collect()),
            _ => self.table(depth - 1),
        }
    }

    fn table(&mut self, depth: u32) -> Value {
        Value::Table((0..=self.below(6)).map(|_| (self.word(), self.value(depth))).collect())
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Number(number) => write!(f, "{number};"),
            Value::Text(text) => write!(f, "'{text};"),
            Value::List(items) => {
                f.write_str("[")?;
                items.iter().try_for_each(|item| item.fmt(f))?;
                f.write_str("]")
            }
            Value::Table(fields) => {
                f.write_str("{")?;
                fields.iter().try_for_each(|(key, value)| write!(f, "{key};{value}"))?;
                f.write_str("}")
            }
        }
    }
}

struct Parser<'a> {
    input: Peekable<Chars<'a>>,
}

impl Parser<'_> {
    fn eat(&mut self, expected: char) -> bool {
        self.input.next_if_eq(&expected).is_some()
    }

    fn token(&mut self) -> String {
        self.input.by_ref().take_while(|&c| c != ';').collect()
    }

    fn value(&mut self) -> Option<Value> {
        if self.eat('[') {
            self.list()
        } else if self.eat('{') {
            self.table()
        } else if self.eat('\'') {
            Some(Value::Text(self.token()))
        } else {
            self.token().parse().ok().map(Value::Number)
        }
    }

    #[inline(never)]
    fn list(&mut self) -> Option<Value> {
        let mut items = Vec::new();
        while !self.eat(']') {
            items.push(self.value()?);
        }
        Some(Value::List(items))
    }

    #[inline(never)]
    fn table(&mut self) -> Option<Value> {
        let mut fields = BTreeMap::new();
        while !self.eat('}') {
            fields.insert(self.token(), self.value()?);
        }
        Some(Value::Table(fields))
    }
}

#[derive(Default)]
struct Index {
    numbers: HashMap<String, Vec<f64>>,
    words: BTreeMap<String, usize>,
}

impl Index {
    fn add(&mut self, field: &str, value: &Value) {
        match value {
            Value::Number(number) => self.numbers.entry(field.into()).or_default().push(*number),
            Value::Text(text) => *self.words.entry(text.to_uppercase()).or_default() += 1,
            Value::List(items) => items.iter().for_each(|item| self.add(field, item)),
            Value::Table(fields) => fields.iter().for_each(|(key, value)| self.add(key, value)),
        }
    }

    #[inline(never)]
    fn medians(self) -> Vec<(String, f64)> {
        let median = |(field, mut numbers): (String, Vec<f64>)| {
            numbers.sort_by(f64::total_cmp);
            (field, numbers[numbers.len() / 2])
        };
        let mut medians: Vec<_> = self.numbers.into_iter().map(median).collect();
        medians.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
        medians
    }
}

fn main() {
    let mut generator = Generator { state: 0x9e37_79b9_7f4a_7c15 };
    let mut index = Index::default();
    for _ in 0..1_000 {
        let document = generator.table(5);
        let text = document.to_string();
        let parsed =
            Parser { input: text.chars().peekable() }.value().expect("it was just printed");
        assert!(parsed == black_box(document.clone()));
        index.add("", &parsed);
    }
    black_box(index.medians());
}

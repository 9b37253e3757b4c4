//! Writes a formula in perf's syntax, with no more brackets than it needs.

use std::fmt;

use super::{FUNCTIONS, Formula, Node, OPERATORS, Operator, QUERIES};

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text(&self.0, 0))
    }
}

/// The text of a node, in brackets if it binds less tightly than `least`.
fn text(node: &Node, least: usize) -> String {
    let (text, binding) = match node {
        Node::Number(number) => return number.to_string(),
        Node::Name(name) | Node::Unavailable(name) => return escape(name),
        Node::Constant(name) => return format!("#{name}"),
        Node::Query(query, name) => return format!("{}({})", spell(&QUERIES, query), escape(name)),
        Node::Call(function, arguments) => {
            let [left, right] = arguments.each_ref().map(|argument| text(argument, 0));
            return format!("{}({left}, {right})", spell(&FUNCTIONS, function));
        }
        Node::Choice(parts) => {
            let [condition, yes, no] = parts.each_ref().map(|part| text(part, 1));
            (format!("{yes} if {condition} else {no}"), 0)
        }
        Node::Chain(first, rest) => {
            let precedence = rest.first().map_or(0, |(operator, _)| precedence(*operator));
            let mut whole = text(first, precedence + 1);
            for (operator, operand) in rest {
                let sign = spell(OPERATORS[precedence], operator);
                whole += &format!(" {sign} {}", text(operand, precedence + 2));
            }
            (whole, precedence + 1)
        }
    };
    if binding < least { format!("({text})") } else { text }
}

fn precedence(operator: Operator) -> usize {
    let has_it = |level: &&[(&str, Operator)]| level.iter().any(|&(_, other)| other == operator);
    OPERATORS.iter().position(has_it).unwrap_or(0)
}

/// The last spelling is the plainest.
fn spell<T: PartialEq>(table: &[(&'static str, T)], wanted: &T) -> &'static str {
    table.iter().rfind(|(_, meaning)| meaning == wanted).map_or("", |(spelling, _)| spelling)
}

fn escape(name: &str) -> String {
    name.replace('/', "@").replace('-', "\\-").replace(',', "\\,").replace('=', "\\=")
}

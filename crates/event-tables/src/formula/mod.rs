//! The formulas of metrics. perf's syntax takes in Intel's and Arm's.

mod display;
mod expand;
mod parse;

pub use expand::Machine;

/// Arithmetic on counts. It parses from, and displays as, perf's `MetricExpr`.
#[derive(Clone, Debug, PartialEq)]
pub struct Formula(pub(crate) Node);

/// A formula cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormulaError {
    /// The text is malformed.
    #[error("its formula cannot be read from '{0}' on")]
    Syntax(String),
    /// It needs the value of this metric to work out that very value.
    #[error("the formula of {0} refers to itself")]
    Circular(String),
    /// It is past the limits on depth and size.
    #[error("its formula is too large")]
    TooLarge,
    /// It needs something that cannot be had on this machine, or through Linux.
    #[error("it needs {0}, which cannot be measured here")]
    Unavailable(String),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Number(f64),
    /// An event, or before expansion another metric.
    Name(String),
    /// A fact of the machine such as `#smt_on`, in lower case and without its sign.
    Constant(String),
    /// A question about the machine, such as `has_event(slots)`.
    Query(Query, String),
    Unavailable(String),
    /// Operators of one precedence, from left to right. A long sum thus makes no deep tree.
    Chain(Box<Node>, Vec<(Operator, Node)>),
    Call(Function, Box<[Node; 2]>),
    /// The condition, the value if it holds, and the value if not.
    Choice(Box<[Node; 3]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Query {
    HasEvent,
    SourceCount,
    IsCpu,
}

const QUERIES: [(&str, Query); 3] = [
    ("has_event", Query::HasEvent),
    ("source_count", Query::SourceCount),
    ("strcmp_cpuid_str", Query::IsCpu),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Function {
    Min,
    Max,
    /// A quotient, in which nothing out of nothing is 0.
    Ratio,
}

const FUNCTIONS: [(&str, Function); 3] =
    [("min", Function::Min), ("max", Function::Max), ("d_ratio", Function::Ratio)];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    Xor,
    And,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// By rising precedence. A spelling comes before any that it starts with.
const OPERATORS: [&[(&str, Operator)]; 6] = [
    &[("||", Operator::Or), ("|", Operator::Or)],
    &[("^", Operator::Xor)],
    &[("&&", Operator::And), ("&", Operator::And)],
    &[
        ("< =", Operator::AtMost),
        ("<=", Operator::AtMost),
        ("> =", Operator::AtLeast),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

impl Formula {
    /// The events and metrics that it names, each once and in order.
    pub fn names(&self) -> Vec<&str> {
        let (mut names, mut pending) = (Vec::new(), vec![&self.0]);
        while let Some(node) = pending.pop() {
            match node {
                Node::Name(name) if !names.contains(&name.as_str()) => names.push(name.as_str()),
                Node::Chain(first, rest) => {
                    pending.extend(rest.iter().rev().map(|(_, operand)| operand));
                    pending.push(first);
                }
                Node::Call(_, arguments) => pending.extend(arguments.iter().rev()),
                Node::Choice(parts) => pending.extend(parts.iter().rev()),
                _ => {}
            }
        }
        names
    }

    /// Its value, given that of each name. There is none if it needs a name that has none, or
    /// divides by zero.
    pub fn evaluate(&self, value_of: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
        match &self.0 {
            // As a whole figure, that 0 would pass for a measurement.
            Node::Call(Function::Ratio, parts) if parts[1].evaluate(value_of)? == 0.0 => None,
            root => root.evaluate(value_of),
        }
    }
}

impl Node {
    fn evaluate(&self, value_of: &dyn Fn(&str) -> Option<f64>) -> Option<f64> {
        let value = match self {
            Self::Number(number) => *number,
            Self::Name(name) => value_of(name)?,
            Self::Constant(_) | Self::Query(..) | Self::Unavailable(_) => return None,
            Self::Chain(first, rest) => {
                let step = |left, (operator, right): &(Operator, Self)| {
                    operator.apply(left, right.evaluate(value_of))
                };
                rest.iter().fold(first.evaluate(value_of), step)?
            }
            Self::Call(function, arguments) => {
                let [left, right] = &**arguments;
                let (left, right) = (left.evaluate(value_of)?, right.evaluate(value_of)?);
                match function {
                    Function::Min => left.min(right),
                    Function::Max => left.max(right),
                    Function::Ratio if left == 0.0 && right == 0.0 => 0.0,
                    Function::Ratio => left / right,
                }
            }
            Self::Choice(parts) => {
                let [condition, yes, no] = &**parts;
                let chosen = if condition.evaluate(value_of)? != 0.0 { yes } else { no };
                chosen.evaluate(value_of)?
            }
        };
        value.is_finite().then_some(value)
    }
}

impl Operator {
    fn apply(self, left: Option<f64>, right: Option<f64>) -> Option<f64> {
        // One side can settle a threshold, whatever the other is.
        let truths = [left, right].map(|side| side.map(|value| value != 0.0));
        match self {
            Self::Or if truths.contains(&Some(true)) => return Some(1.0),
            Self::And if truths.contains(&Some(false)) => return Some(0.0),
            _ => {}
        }
        let (left, right) = (left?, right?);
        let value = match self {
            Self::Or => 0.0,
            Self::And => 1.0,
            Self::Xor => f64::from(truths[0] != truths[1]),
            Self::AtMost => f64::from(left <= right),
            Self::AtLeast => f64::from(left >= right),
            Self::Less => f64::from(left < right),
            Self::Greater => f64::from(left > right),
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
        };
        value.is_finite().then_some(value)
    }
}

//! The grammar of expressions, which occur in template arguments and `decltype`.

use crate::operators::{self, Form};
use crate::parser::Parser;
use crate::parser::Part::{self, Commas, Operand, Text};
use crate::tree::{Id, Node, Qualifiers};

impl<'a> Parser<'a> {
    pub(crate) fn expression(&mut self) -> Option<Id> {
        self.nested(|parser| match parser.rest.as_bytes() {
            [b'L', ..] => parser.literal(),
            [b'T', ..] => parser.template_parameter(),
            [b'0'..=b'9', ..] | [b'o', b'n', ..] => {
                let name = parser.unqualified_name(None)?;
                parser.with_arguments(name)
            }
            _ => parser.operation(),
        })
    }

    fn operation(&mut self) -> Option<Id> {
        let code = self.take(2)?;
        let node = match code {
            "sr" => return self.dependent_name(),
            "cl" => return self.call(),
            "cv" => return self.conversion(),
            "nw" | "na" => return self.allocation(),
            "fl" | "fr" | "fL" | "fR" => return self.fold(code),
            "sc" => return self.cast("static_cast<"),
            "dc" => return self.cast("dynamic_cast<"),
            "cc" => return self.cast("const_cast<"),
            "rc" => return self.cast("reinterpret_cast<"),
            "st" => return self.type_().map(|type_| self.enclose("sizeof (", type_, ")")),
            "at" => return self.type_().map(|type_| self.enclose("alignof (", type_, ")")),
            "nx" => return self.expression().map(|inner| self.enclose("noexcept(", inner, ")")),
            "gs" => return self.expression().map(|inner| self.enclose("::", inner, "")),
            "fp" if self.eat("T") => Node::Identifier("this"),
            "fp" => {
                self.qualifiers();
                Node::Numbered("parm", self.index(10)? + 1)
            }
            "sp" => Node::Expansion(self.expression()?),
            "sZ" => Node::PackSize(self.expression()?),
            "tr" => Node::Text("throw"),
            "il" => Node::Braced(None, self.list("E", Self::expression)?),
            "tl" => Node::Braced(Some(self.type_()?), self.list("E", Self::expression)?),
            _ => return self.operator(code),
        };
        Some(self.add(node))
    }

    fn operator(&mut self, code: &str) -> Option<Id> {
        let (symbol, form) = operators::find(code)?;
        let is_postfix = matches!(code, "pp" | "mm") && !self.eat("_");
        let mut first = self.expression()?;
        // The address of a member function is shown without its parameters.
        if let ("ad", Node::Function(name, signature)) = (code, self.tree[first])
            && let (Node::Scoped(..), Node::Signature { qualifiers, .. }) =
                (self.tree[name], self.tree[signature])
            && qualifiers == Qualifiers::default()
        {
            first = name;
        }
        let (first, symbol) = (Operand(first), Text(symbol));
        if let Form::Prefix = form {
            return Some(self.sequence(if is_postfix { [first, symbol] } else { [symbol, first] }));
        }
        let second = self.expression()?;
        Some(match code {
            "ix" => self.sequence([first, Text("["), Part::Node(second), Text("]")]),
            "qu" => {
                let third = Operand(self.expression()?);
                self.sequence([first, symbol, Operand(second), Text(" : "), third])
            }
            // A bare `>` would seem to end the template's arguments.
            "gt" => self.sequence([Text("("), first, symbol, Operand(second), Text(")")]),
            _ => self.sequence([first, symbol, Operand(second)]),
        })
    }

    fn dependent_name(&mut self) -> Option<Id> {
        let is_path = self.peek()?.is_ascii_digit() && !self.has_old_dependent_names;
        let scope = if is_path { self.path(false)? } else { self.type_()? };
        let name = self.unqualified_name(Some(scope))?;
        self.with_arguments(name)
    }

    fn call(&mut self) -> Option<Id> {
        let mut callee = self.expression()?;
        if let Node::Function(name, _) = self.tree[callee] {
            callee = name;
        }
        let arguments = self.arguments("E")?;
        Some(self.sequence([Operand(callee), arguments]))
    }

    /// Expressions up to `end`, in parentheses.
    fn arguments(&mut self, end: &str) -> Option<Part<'a>> {
        let list = self.list(end, Self::expression)?;
        Some(Part::Node(self.sequence([Text("("), Commas(list), Text(")")])))
    }

    fn conversion(&mut self) -> Option<Id> {
        let target = Part::Node(self.type_()?);
        let value = if self.eat("_") { self.arguments("E")? } else { Operand(self.expression()?) };
        Some(self.sequence([Text("("), target, Text(")"), value]))
    }

    fn cast(&mut self, opening: &'a str) -> Option<Id> {
        let (target, value) = (Part::Node(self.type_()?), Part::Node(self.expression()?));
        Some(self.sequence([Text(opening), target, Text(">("), value, Text(")")]))
    }

    fn allocation(&mut self) -> Option<Id> {
        let (place, gap) =
            if self.eat("_") { (Text(""), Text("")) } else { (self.arguments("_")?, Text(" ")) };
        let type_ = Part::Node(self.type_()?);
        let initializer = if self.eat("E") {
            Text("")
        } else if self.eat("pi") {
            self.arguments("E")?
        } else {
            Part::Node(self.expression()?)
        };
        Some(self.sequence([Text("new "), place, gap, type_, initializer]))
    }

    fn fold(&mut self, code: &str) -> Option<Id> {
        let symbol = Text(operators::find(self.take(2)?)?.0);
        let first = Operand(self.expression()?);
        Some(match code {
            "fl" => self.sequence([Text("(..."), symbol, first, Text(")")]),
            "fr" => self.sequence([Text("("), first, symbol, Text("...)")]),
            _ => {
                let second = Operand(self.expression()?);
                self.sequence([Text("("), first, symbol, Text("..."), symbol, second, Text(")")])
            }
        })
    }

    fn literal(&mut self) -> Option<Id> {
        self.expect("L")?;
        if self.eat("_Z") || self.eat("Z") {
            let entity = self.encoding()?;
            return self.expect("E").map(|()| entity);
        }
        let type_ = self.type_()?;
        let sign = Text(if self.eat("n") { "-" } else { "" });
        let value = self.take_while(|byte| byte != b'E');
        self.expect("E")?;
        let built_in = if let Node::Text(name) = self.tree[type_] { name } else { "" };
        let suffix = match (built_in, value) {
            (_, "") => return Some(type_),
            ("bool", "0") => return Some(self.add(Node::Text("false"))),
            ("bool", "1") => return Some(self.add(Node::Text("true"))),
            ("int", _) => "",
            ("unsigned int", _) => "u",
            ("long", _) => "l",
            ("unsigned long", _) => "ul",
            ("long long", _) => "ll",
            ("unsigned long long", _) => "ull",
            _ => {
                // A floating-point value is its bits in hexadecimal.
                let is_bits = matches!(built_in, "float" | "double" | "long double" | "__float128");
                let (open, close) = if is_bits { (")[", "]") } else { (")", "") };
                let cast = Part::Node(self.enclose("(", type_, open));
                return Some(self.sequence([cast, sign, Text(value), Text(close)]));
            }
        };
        Some(self.sequence([sign, Text(value), Text(suffix)]))
    }
}

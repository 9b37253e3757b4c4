//! The grammar of types.

use crate::parser::{Parser, Part};
use crate::tree::{Id, List, Node, Qualifiers};

impl Parser<'_> {
    pub(crate) fn type_(&mut self) -> Option<Id> {
        if let Some((length, name)) = built_in(self.rest.as_bytes()) {
            self.take(length)?;
            return Some(self.add(Node::Text(name)));
        }
        if self.eat("DF") {
            let bits = Part::Text(self.digits());
            let (prefix, suffix) = match self.take(1)? {
                "_" => ("_Float", ""),
                "x" => ("_Float", "x"),
                "b" => ("std::bfloat", "_t"),
                _ => return None,
            };
            return Some(self.sequence([Part::Text(prefix), bits, Part::Text(suffix)]));
        }
        let type_ = if self.peek()? == b'S' && !self.rest.starts_with("St") {
            let known = self.substitution()?;
            if self.peek() != Some(b'I') {
                return Some(known);
            }
            self.with_arguments(known)?
        } else {
            self.nested(Self::compound_type)?
        };
        self.substitutions.push(type_);
        Some(type_)
    }

    fn compound_type(&mut self) -> Option<Id> {
        let qualifiers = self.qualifiers();
        let node = match self.rest.as_bytes() {
            [b'F', ..] | [b'D', b'o' | b'O' | b'w' | b'x', ..] => self.function_type(qualifiers)?,
            _ if qualifiers != Qualifiers::default() => Node::Qualified(self.type_()?, qualifiers),
            [b'N' | b'Z' | b'S' | b'L' | b'0'..=b'9', ..] => return Some(self.name()?.0),
            [b'D', b't' | b'T', ..] => return self.decltype(),
            [b'T', ..] => {
                let parameter = self.template_parameter()?;
                if self.peek() != Some(b'I') || self.is_in_conversion {
                    return Some(parameter);
                }
                self.substitutions.push(parameter);
                return self.with_arguments(parameter);
            }
            _ => match self.take(1)? {
                "P" => Node::Pointer(self.type_()?, "*"),
                "R" => Node::Pointer(self.type_()?, "&"),
                "O" => Node::Pointer(self.type_()?, "&&"),
                "M" => {
                    let class = self.type_()?;
                    Node::MemberPointer(self.type_()?, class)
                }
                "A" => {
                    let length = self.dimension()?;
                    Node::Array(self.type_()?, length)
                }
                "D" if self.eat("p") => Node::Expansion(self.type_()?),
                code => return self.extended_type(code),
            },
        };
        Some(self.add(node))
    }

    /// Types that standard C++ lacks.
    fn extended_type(&mut self, code: &str) -> Option<Id> {
        let suffix = match code {
            "u" => return self.identifier().and_then(|name| self.with_arguments(name)),
            "U" => self.identifier().and_then(|name| self.with_arguments(name))?,
            "C" => self.add(Node::Text("_Complex")),
            "G" => self.add(Node::Text("_Imaginary")),
            "D" if self.eat("v") => {
                self.eat("_");
                let length = self.dimension()?;
                self.enclose("__vector(", length, ")")
            }
            _ => return None,
        };
        let base = self.type_()?;
        Some(self.sequence([Part::Node(base), Part::Text(" "), Part::Node(suffix)]))
    }

    fn dimension(&mut self) -> Option<Id> {
        let length = if matches!(self.peek()?, b'0'..=b'9' | b'_') {
            let digits = self.digits();
            self.add(Node::Text(digits))
        } else {
            self.expression()?
        };
        self.expect("_").map(|()| length)
    }

    fn function_type(&mut self, mut qualifiers: Qualifiers) -> Option<Node<'static>> {
        let exceptions = if self.eat("Do") {
            Some(self.add(Node::Text(" noexcept")))
        } else if self.eat("DO") {
            let condition = self.expression()?;
            self.expect("E")?;
            Some(self.enclose(" noexcept(", condition, ")"))
        } else if self.eat("Dw") {
            let types = Part::Commas(self.list("E", Self::type_)?);
            Some(self.sequence([Part::Text(" throw("), types, Part::Text(")")]))
        } else {
            self.eat("Dx").then(|| self.add(Node::Text(" transaction_safe")))
        };
        self.expect("F")?;
        self.eat("Y");
        let result = Some(self.type_()?);
        let parameters = self.parameters()?;
        qualifiers.references = self.reference_qualifier();
        self.expect("E")?;
        Some(Node::Signature { result, parameters, qualifiers, exceptions })
    }

    pub(crate) fn parameters(&mut self) -> Option<List> {
        let is_over = |parser: &mut Self| {
            matches!(parser.rest.as_bytes(), [] | [b'E' | b'.', ..] | [b'R' | b'O', b'E', ..])
        };
        let parameters = self.list_until(is_over, Self::type_)?;
        match self.tree[parameters] {
            [] => None,
            [only] if matches!(self.tree[only], Node::Text("void")) => Some(List::default()),
            _ => Some(parameters),
        }
    }

    pub(crate) fn decltype(&mut self) -> Option<Id> {
        self.take(2)?;
        let expression = self.expression()?;
        self.expect("E")?;
        Some(self.enclose("decltype (", expression, ")"))
    }

    pub(crate) fn qualifiers(&mut self) -> Qualifiers {
        let (is_restrict, is_volatile, is_const) = (self.eat("r"), self.eat("V"), self.eat("K"));
        Qualifiers { is_const, is_volatile, is_restrict, references: 0 }
    }

    pub(crate) fn reference_qualifier(&mut self) -> u8 {
        if self.eat("O") { 2 } else { self.eat("R").into() }
    }
}

/// The length of the code of the built-in type that `code` begins with, and its name.
fn built_in(code: &[u8]) -> Option<(usize, &'static str)> {
    let name = match code.first()? {
        b'a' => "signed char",
        b'b' => "bool",
        b'c' => "char",
        b'd' => "double",
        b'e' => "long double",
        b'f' => "float",
        b'g' => "__float128",
        b'h' => "unsigned char",
        b'i' => "int",
        b'j' => "unsigned int",
        b'l' => "long",
        b'm' => "unsigned long",
        b'n' => "__int128",
        b'o' => "unsigned __int128",
        b's' => "short",
        b't' => "unsigned short",
        b'v' => "void",
        b'w' => "wchar_t",
        b'x' => "long long",
        b'y' => "unsigned long long",
        b'z' => "...",
        b'D' => match code.get(1)? {
            b'a' => "auto",
            b'c' => "decltype(auto)",
            b'd' => "decimal64",
            b'e' => "decimal128",
            b'f' => "decimal32",
            b'h' => "half",
            b'i' => "char32_t",
            b'n' => "decltype(nullptr)",
            b's' => "char16_t",
            b'u' => "char8_t",
            _ => return None,
        },
        _ => return None,
    };
    Some((if code[0] == b'D' { 2 } else { 1 }, name))
}

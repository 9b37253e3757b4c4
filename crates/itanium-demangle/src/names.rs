//! The grammar of names.

use crate::operators;
use crate::parser::{Parser, Part};
use crate::tree::{Id, List, Node, Qualifiers};

impl<'a> Parser<'a> {
    /// A name, and the qualifiers that it has if it is a member function's.
    pub(crate) fn name(&mut self) -> Option<(Id, Qualifiers)> {
        if self.eat("N") {
            let mut qualifiers = self.qualifiers();
            qualifiers.references = self.reference_qualifier();
            return Some((self.path(true)?, qualifiers));
        }
        if self.eat("Z") {
            return self.local_name();
        }
        let is_substitution = self.peek()? == b'S' && !self.rest.starts_with("St");
        let name = if is_substitution {
            self.substitution()?
        } else {
            let scope = self.eat("St").then(|| self.add(Node::Identifier("std")));
            self.unqualified_name(scope)?
        };
        if self.peek() == Some(b'I') && !is_substitution {
            self.substitutions.push(name);
        }
        Some((self.with_arguments(name)?, Qualifiers::default()))
    }

    /// Names within one another, up to an `E`.
    pub(crate) fn path(&mut self, is_substitutable: bool) -> Option<Id> {
        let mut path = None;
        loop {
            let longer = match self.rest.as_bytes() {
                [b'S', ..] if path.is_none() => {
                    path = Some(self.substitution()?);
                    continue;
                }
                // This marks the variable in whose initializer a lambda is.
                [b'M', ..] => {
                    self.expect("M")?;
                    continue;
                }
                [b'I', ..] => self.with_arguments(path?)?,
                [b'T', ..] if path.is_none() => self.template_parameter()?,
                [b'D', b't' | b'T', ..] if path.is_none() => self.decltype()?,
                _ => self.unqualified_name(path)?,
            };
            if self.eat("E") {
                return Some(longer);
            }
            if is_substitutable {
                self.substitutions.push(longer);
            }
            path = Some(longer);
        }
    }

    fn local_name(&mut self) -> Option<(Id, Qualifiers)> {
        let mut function = self.encoding()?;
        self.expect("E")?;
        if self.eat("d") {
            let number = self.index(10)? + 1;
            let argument = self.add(Node::Numbered("default arg", number));
            function = self.add(Node::Local(function, argument));
        }
        let (name, qualifiers) = if self.eat("s") {
            (self.add(Node::Text("string literal")), Qualifiers::default())
        } else {
            self.nested(Self::name)?
        };
        self.discriminator();
        Some((self.add(Node::Local(function, name)), qualifiers))
    }

    /// Passes over the number that tells local things of one name apart.
    fn discriminator(&mut self) {
        if self.eat("__") {
            self.digits();
            self.eat("_");
        } else if self.eat("_") {
            self.digits();
        }
    }

    pub(crate) fn unqualified_name(&mut self, scope: Option<Id>) -> Option<Id> {
        let mut name = match self.rest.as_bytes() {
            [b'0'..=b'9', ..] => self.identifier()?,
            [b'a'..=b'z', ..] => self.operator_name()?,
            [b'L', ..] => {
                self.expect("L")?;
                let name = self.identifier()?;
                self.discriminator();
                name
            }
            _ => self.compiler_given_name()?,
        };
        while self.eat("B") {
            let tag = self.source_name()?;
            name = self.add(Node::Tagged(name, tag));
        }
        Some(scope.map_or(name, |scope| self.add(Node::Scoped(scope, name))))
    }

    fn compiler_given_name(&mut self) -> Option<Id> {
        let node = match self.take(2)?.as_bytes() {
            [b'C', b'1'..=b'5'] => Node::Structor("", self.class_name),
            [b'D', b'0'..=b'5'] => Node::Structor("~", self.class_name),
            // An inherited constructor goes by the name of the base class.
            b"CI" => {
                self.take(1)?;
                self.type_()?;
                Node::Structor("", self.class_name)
            }
            b"Ut" => Node::Numbered("unnamed type", self.index(10)? + 1),
            b"Ul" => {
                let parameters = self.parameters()?;
                self.expect("E")?;
                Node::Lambda(parameters, self.index(10)? + 1)
            }
            b"DC" => {
                let bindings = Part::Commas(self.list("E", Self::identifier)?);
                return Some(self.sequence([Part::Text("["), bindings, Part::Text("]")]));
            }
            _ => return None,
        };
        Some(self.add(node))
    }

    fn operator_name(&mut self) -> Option<Id> {
        self.eat("on");
        match self.take(2)? {
            "cv" => {
                let outer = std::mem::replace(&mut self.is_in_conversion, true);
                let target = self.type_()?;
                self.is_in_conversion = outer;
                Some(self.add(Node::Conversion(target)))
            }
            "li" => {
                let suffix = self.identifier()?;
                Some(self.enclose("operator\"\" ", suffix, ""))
            }
            code => {
                let (symbol, _) = operators::find(code)?;
                let is_word = symbol.starts_with(char::is_alphabetic);
                let keyword = if is_word { "operator " } else { "operator" };
                Some(self.sequence([Part::Text(keyword), Part::Text(symbol.trim_end())]))
            }
        }
    }

    pub(crate) fn identifier(&mut self) -> Option<Id> {
        let name = self.source_name()?;
        self.class_name =
            if name.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { name };
        Some(self.add(Node::Identifier(self.class_name)))
    }

    fn source_name(&mut self) -> Option<&'a str> {
        let length = self.digits().parse().ok().filter(|&length| length > 0)?;
        self.take(length)
    }

    /// A reference to an earlier part of the symbol, or an abbreviation from the standard library.
    pub(crate) fn substitution(&mut self) -> Option<Id> {
        self.expect("S")?;
        if !self.peek()?.is_ascii_lowercase() {
            let index = self.index(36)?;
            return self.substitutions.get(index).copied();
        }
        let (class_name, short, full) = match self.take(1)? {
            "t" => return Some(self.add(Node::Identifier("std"))),
            "a" => ("allocator", "std::allocator", None),
            "b" => ("basic_string", "std::basic_string", None),
            "s" => ("basic_string", "std::string", Some(STRING)),
            "i" => ("basic_istream", "std::istream", Some(ISTREAM)),
            "o" => ("basic_ostream", "std::ostream", Some(OSTREAM)),
            "d" => ("basic_iostream", "std::iostream", Some(IOSTREAM)),
            _ => return None,
        };
        self.class_name = class_name;
        let is_before_structor = matches!(self.rest.as_bytes(), [b'C' | b'D', b'0'..=b'5', ..]);
        Some(self.add(Node::Text(full.filter(|_| is_before_structor).unwrap_or(short))))
    }

    pub(crate) fn template_parameter(&mut self) -> Option<Id> {
        self.expect("T")?;
        let index = self.index(10)?;
        Some(self.add(Node::Parameter(index)))
    }

    /// `name`, with the template arguments that follow, if any do.
    pub(crate) fn with_arguments(&mut self, name: Id) -> Option<Id> {
        if !self.eat("I") {
            return Some(name);
        }
        let arguments = self.template_arguments()?;
        Some(self.add(Node::Template(name, arguments)))
    }

    pub(crate) fn template_arguments(&mut self) -> Option<List> {
        let outer = (self.class_name, std::mem::take(&mut self.is_in_conversion));
        let arguments = self.nested(|parser| parser.list("E", Self::template_argument));
        (self.class_name, self.is_in_conversion) = outer;
        arguments
    }

    pub(crate) fn template_argument(&mut self) -> Option<Id> {
        if self.eat("X") {
            let expression = self.expression()?;
            self.expect("E").map(|()| expression)
        } else if self.eat("J") || self.eat("I") {
            let elements = self.template_arguments()?;
            Some(self.add(Node::Pack(elements)))
        } else if self.peek()? == b'L' {
            self.expression()
        } else {
            self.type_()
        }
    }
}

const STRING: &str = "std::basic_string<char, std::char_traits<char>, std::allocator<char> >";
const ISTREAM: &str = "std::basic_istream<char, std::char_traits<char> >";
const OSTREAM: &str = "std::basic_ostream<char, std::char_traits<char> >";
const IOSTREAM: &str = "std::basic_iostream<char, std::char_traits<char> >";

//! The grammar of C expressions, by recursive descent.

use super::int::Operator;
use super::lexer::{Token, tokenize, unescape};
use super::value::TypeName;
use super::{Int, Result, Text, Unsupported, Value, calls};
use crate::abi::IntType;
use crate::{Field, Format};

/// Bounds the parser's stack. A parenthesis costs two, and Linux 7.3 nests them 13 deep.
const MAX_NESTING: usize = 160;
/// Bounds the operations left after folding, and so the evaluator's stack and time.
const MAX_OPERATIONS: usize = 1024;

/// Reads the comma-separated expressions of a `print fmt`, one at a time.
pub(crate) struct Parser<'a> {
    pub(super) format: &'a Format,
    tokens: Vec<Token<'a>>,
    position: usize,
    nesting: usize,
    operations: usize,
    /// The variables of the enclosing `({ … })` blocks, with the operations that each one costs.
    locals: Vec<(&'a str, Value, usize)>,
    least_record_size: usize,
}

impl<'a> Parser<'a> {
    pub(crate) fn new(format: &'a Format) -> Result<Self> {
        Ok(Self {
            format,
            tokens: tokenize(&format.print_fmt, format.abi)?,
            position: 0,
            nesting: 0,
            operations: 0,
            locals: Vec::new(),
            least_record_size: 0,
        })
    }

    /// Reads adjacent string literals as one.
    pub(crate) fn string(&mut self) -> Result<Vec<u8>> {
        let start = self.position;
        let mut string = Vec::new();
        while let Token::String(part) = self.peek() {
            string.extend(unescape(part));
            self.position += 1;
        }
        if self.position > start { Ok(string) } else { Err(Unsupported::Expected("a string")) }
    }

    /// Reads a comma and the expression after it.
    pub(crate) fn argument(&mut self) -> Result<Value> {
        self.expect(",")?;
        self.spend(1)?;
        self.expression()
    }

    /// Checks that no more than spare arguments are left, and returns how many bytes a record
    /// needs to hold the fields that were used.
    pub(crate) fn finish(self) -> Result<usize> {
        match self.peek() {
            Token::End | Token::Punct(",") => Ok(self.least_record_size),
            _ => Err(Unsupported::Expected("the end")),
        }
    }

    pub(super) fn expression(&mut self) -> Result<Value> {
        self.nested(|parser| {
            let start = parser.operations;
            let condition = parser.binary(0)?;
            if !parser.eat("?") {
                return Ok(condition);
            }
            let then = if parser.peek() == Token::Punct(":") {
                parser.spend(parser.operations - start)?;
                condition.clone()
            } else {
                parser.expression()?
            };
            parser.expect(":")?;
            let value = condition.choose(then, parser.expression()?)?;
            parser.counted(value)
        })
    }

    fn binary(&mut self, least_precedence: u8) -> Result<Value> {
        let mut left = self.nested(Self::unary)?;
        while let Token::Punct(punct) = self.peek()
            && let Some((operator, precedence)) = Operator::parse(punct)
            && precedence >= least_precedence
        {
            self.position += 1;
            let right = self.nested(|parser| parser.binary(precedence + 1))?;
            left = self.counted(left.binary(operator, right)?)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Value> {
        let value = if let Token::Punct(punct @ ("+" | "-" | "!" | "~" | "*" | "&")) = self.peek() {
            self.position += 1;
            self.nested(Self::unary)?.unary(punct)?
        } else if let Some(type_name) = self.cast_type() {
            self.nested(Self::unary)?.cast(type_name, self.format.abi)?
        } else {
            return self.postfix();
        };
        self.counted(value)
    }

    fn postfix(&mut self) -> Result<Value> {
        let mut value = self.primary()?;
        while self.eat("[") {
            let index = self.expression()?;
            self.expect("]")?;
            value = self.counted(value.binary(Operator::Add, index)?.dereference()?)?;
        }
        Ok(value)
    }

    fn primary(&mut self) -> Result<Value> {
        if let Token::String(_) = self.peek() {
            return Ok(Value::Text(Text::Literal(self.string()?.into())));
        }
        match self.next() {
            Token::Number(value, int_type) => Ok(Value::constant(value, int_type)),
            Token::Name("sizeof") => self.size_of(),
            Token::Name("REC") => self.member(),
            Token::Name(name) if self.eat("(") => {
                let value = calls::call(self, name)?;
                self.expect(")")?;
                self.counted(value)
            }
            Token::Name(name) => self.variable(name),
            // Macros put their argument in parentheses: `(REC)->pid`.
            Token::Punct("(") if self.eat_all(&[Token::Name("REC"), Token::Punct(")")]) => {
                self.member()
            }
            Token::Punct("(") => {
                let value = if self.eat("{") { self.block() } else { self.expression() }?;
                self.expect(")")?;
                Ok(value)
            }
            _ => Err(Unsupported::Expected("an expression")),
        }
    }

    fn member(&mut self) -> Result<Value> {
        self.expect("->")?;
        self.field().map(Value::field)
    }

    /// Reads a field's name.
    pub(super) fn field(&mut self) -> Result<&'a Field> {
        let Token::Name(name) = self.next() else { return Err(Unsupported::Expected("a field")) };
        let mut name = name.to_owned();
        while self.eat(".")
            && let Token::Name(member) = self.next()
        {
            // `ent` is the header of every record, whose members are the common fields.
            name =
                if name == "ent" { format!("common_{member}") } else { format!("{name}.{member}") };
        }
        let field = self.format.field(&name).ok_or(Unsupported::Field(name))?;
        self.least_record_size = self.least_record_size.max(field.place.end());
        Ok(field)
    }

    fn variable(&mut self, name: &str) -> Result<Value> {
        if let Some((_, value, cost)) = self.locals.iter().rfind(|local| local.0 == name).cloned() {
            self.spend(cost + 1)?;
            return Ok(value);
        }
        Ok(match calls::constant(name) {
            Some(value) => Value::constant(value, IntType::INT),
            None => Value::Int(Int::Unknown, self.format.abi.word()),
        })
    }

    fn size_of(&mut self) -> Result<Value> {
        let abi = self.format.abi;
        let size = match self.cast_type() {
            Some(type_name) => type_name.size(abi),
            None => self.nested(Self::unary)?.size(),
        };
        Ok(size.map_or(Value::Int(Int::Unknown, abi.word()), |n| Value::constant(n, abi.word())))
    }

    /// The inside of `({ int a = 1; a + 1; })`, as `min` and its kin expand to.
    fn block(&mut self) -> Result<Value> {
        let outer_locals = self.locals.len();
        while let Some((type_name, name)) = self.declaration()? {
            let start = self.operations;
            self.spend(1)?;
            let value = self.expression()?.cast(type_name, self.format.abi)?;
            self.expect(";")?;
            self.locals.push((name, value, self.operations - start));
        }
        let value = self.expression()?;
        self.expect(";")?;
        self.expect("}")?;
        self.locals.truncate(outer_locals);
        Ok(value)
    }

    /// Reads `TYPE NAME =`, if that comes next.
    fn declaration(&mut self) -> Result<Option<(TypeName, &'a str)>> {
        if let Token::Name("typeof" | "__typeof__") = self.peek() {
            // The macros that use this assign the very expression whose type they take.
            self.position += 1;
            self.nested(Self::primary)?;
        }
        let words = self.type_words();
        let Some((&Token::Name(name), type_words)) = words.split_last() else { return Ok(None) };
        if self.token(words.len()) != Token::Punct("=") {
            return Ok(None);
        }
        let type_name = self.type_name(type_words);
        self.position += words.len() + 1;
        Ok(Some((type_name, name)))
    }

    /// Reads `(TYPE)`, if that comes next.
    fn cast_type(&mut self) -> Option<TypeName> {
        let start = self.position;
        if self.eat("(")
            && let words @ [Token::Name(first), ..] = self.type_words()
            && self.token(words.len()) == Token::Punct(")")
            && self.locals.iter().all(|local| local.0 != *first)
        {
            let type_name = self.type_name(words);
            let is_type = match (type_name, words) {
                // `(name)` is a cast if an operand follows it.
                (TypeName::Opaque, [_]) => match self.token(2) {
                    Token::Punct("(" | "~" | "!") => true,
                    Token::Punct(_) | Token::End => first.ends_with("_t"),
                    _ => true,
                },
                // `(a * b)` is a product.
                (TypeName::Opaque, _) => !words.contains(&Token::Punct("*")),
                _ => true,
            };
            if is_type {
                self.position += words.len() + 1;
                return Some(type_name);
            }
        }
        self.position = start;
        None
    }

    /// The names and stars that come next.
    fn type_words(&self) -> &[Token<'a>] {
        let rest = self.tokens.get(self.position..).unwrap_or_default();
        let is_word = |token: &&Token| matches!(token, Token::Name(_) | Token::Punct("*"));
        &rest[..rest.iter().take_while(is_word).count()]
    }

    fn type_name(&self, words: &[Token]) -> TypeName {
        let names = words.iter().map_while(|word| match word {
            Token::Name(name) => Some(*name),
            _ => None,
        });
        let base = self.format.abi.named_type(names);
        match words {
            [Token::Name("bool" | "_Bool")] => TypeName::Bool,
            [.., Token::Punct("*")] | [.., Token::Punct("*"), Token::Name("const")] => {
                TypeName::Pointer(base)
            }
            _ => base.map_or(TypeName::Opaque, TypeName::Int),
        }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        if self.nesting == MAX_NESTING {
            return Err(Unsupported::TooComplex);
        }
        self.nesting += 1;
        let value = parse(self);
        self.nesting -= 1;
        value
    }

    /// Charges for the operation that made `value`, unless it was folded away.
    fn counted(&mut self, value: Value) -> Result<Value> {
        self.spend(usize::from(!matches!(value, Value::Int(Int::Constant(_), _))))?;
        Ok(value)
    }

    fn spend(&mut self, operations: usize) -> Result<()> {
        self.operations += operations;
        if self.operations > MAX_OPERATIONS { Err(Unsupported::TooComplex) } else { Ok(()) }
    }

    fn token(&self, ahead: usize) -> Token<'a> {
        self.tokens.get(self.position + ahead).copied().unwrap_or(Token::End)
    }

    pub(super) fn peek(&self) -> Token<'a> {
        self.token(0)
    }

    fn next(&mut self) -> Token<'a> {
        let token = self.peek();
        self.position += 1;
        token
    }

    fn eat_all(&mut self, tokens: &[Token]) -> bool {
        let found = self.tokens.get(self.position..).is_some_and(|rest| rest.starts_with(tokens));
        self.position += if found { tokens.len() } else { 0 };
        found
    }

    pub(super) fn eat(&mut self, punct: &'static str) -> bool {
        self.eat_all(&[Token::Punct(punct)])
    }

    pub(super) fn expect(&mut self, punct: &'static str) -> Result<()> {
        if self.eat(punct) { Ok(()) } else { Err(Unsupported::Expected(punct)) }
    }
}

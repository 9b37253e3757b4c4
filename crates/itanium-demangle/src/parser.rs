//! The cursor that the parts of the grammar share, and its top: whole symbols.

use crate::MAX_DEPTH;
use crate::tree::{Id, List, Node, Tree};

pub(crate) struct Parser<'a> {
    pub(crate) rest: &'a str,
    pub(crate) tree: Tree<'a>,
    /// What `S_`, `S0_` and so on refer to.
    pub(crate) substitutions: Vec<Id>,
    /// The name that a constructor would have.
    pub(crate) class_name: &'a str,
    /// Whether `sr` is followed by a type, as before GCC 11, or by names up to an `E`.
    pub(crate) has_old_dependent_names: bool,
    /// In `operator T<int>` the arguments are the operator's, not `T`'s.
    pub(crate) is_in_conversion: bool,
    /// The items of the lists that are being read.
    pending: Vec<Id>,
    depth: u32,
}

/// Fixed text or a node, as an item of [`Parser::sequence`].
#[derive(Clone, Copy)]
pub(crate) enum Part<'a> {
    Text(&'a str),
    Node(Id),
    Operand(Id),
    Commas(List),
}

impl<'a> Parser<'a> {
    pub(crate) fn new(rest: &'a str, has_old_dependent_names: bool) -> Self {
        Self {
            rest,
            tree: Tree::new(),
            substitutions: Vec::with_capacity(16),
            class_name: "",
            has_old_dependent_names,
            is_in_conversion: false,
            pending: Vec::with_capacity(16),
            depth: 0,
        }
    }

    /// An encoding, then the suffixes of the compiler's clones: `.isra.0`, `.cold`.
    pub(crate) fn symbol(mut self) -> Option<(Tree<'a>, Id)> {
        let mut root = self.encoding()?;
        while !self.rest.is_empty() {
            let suffix = self.rest;
            self.expect(".")?;
            let word = self.take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
            if word.is_empty() {
                return None;
            }
            while matches!(self.rest.as_bytes(), [b'.', b'0'..=b'9', ..]) {
                self.expect(".")?;
                self.digits();
            }
            let suffix = Part::Text(&suffix[..suffix.len() - self.rest.len()]);
            root =
                self.sequence([Part::Node(root), Part::Text(" [clone "), suffix, Part::Text("]")]);
        }
        Some((self.tree, root))
    }

    /// A function, a variable, or something that the compiler made for one.
    pub(crate) fn encoding(&mut self) -> Option<Id> {
        if matches!(self.peek()?, b'T' | b'G') {
            return self.nested(Self::special_name);
        }
        let (name, qualifiers) = self.nested(Self::name)?;
        if matches!(self.peek(), None | Some(b'E' | b'.')) {
            return Some(name);
        }
        let result = if self.states_result(name) { Some(self.type_()?) } else { None };
        let parameters = self.parameters()?;
        let signature =
            self.add(Node::Signature { result, parameters, qualifiers, exceptions: None });
        Some(self.add(Node::Function(name, signature)))
    }

    /// Only templates do, and of those not constructors, destructors and conversions.
    fn states_result(&self, name: Id) -> bool {
        let Some((mut name, _)) = self.tree.as_template(name) else { return false };
        while let Node::Scoped(_, inner) | Node::Tagged(inner, _) = self.tree[name] {
            name = inner;
        }
        !matches!(self.tree[name], Node::Structor(..) | Node::Conversion(_))
    }

    fn special_name(&mut self) -> Option<Id> {
        let name = |parser: &mut Self| parser.name().map(|(name, _)| name);
        let (label, subject) = match self.take(2)? {
            "TV" => ("vtable for ", self.type_()?),
            "TT" => ("VTT for ", self.type_()?),
            "TI" => ("typeinfo for ", self.type_()?),
            "TS" => ("typeinfo name for ", self.type_()?),
            "TH" => ("TLS init function for ", name(self)?),
            "TW" => ("TLS wrapper function for ", name(self)?),
            "TA" => ("template parameter object for ", self.template_argument()?),
            "GV" => ("guard variable for ", name(self)?),
            "GR" => {
                let variable = name(self)?;
                let number = Some(self.digits()).filter(|digits| !digits.is_empty()).unwrap_or("0");
                self.eat("_");
                let parts = [Part::Text(number), Part::Text(" for "), Part::Node(variable)];
                ("reference temporary #", self.sequence(parts))
            }
            "GA" => ("hidden alias for ", self.encoding()?),
            "GT" if self.eat("n") => ("non-transaction clone for ", self.encoding()?),
            "GT" if self.eat("t") => ("transaction clone for ", self.encoding()?),
            "Th" => ("non-virtual thunk to ", self.offsets(1).and_then(|()| self.encoding())?),
            "Tv" => ("virtual thunk to ", self.offsets(2).and_then(|()| self.encoding())?),
            "Tc" => {
                for _ in 0..2 {
                    let count = if self.take(1)? == "v" { 2 } else { 1 };
                    self.offsets(count)?;
                }
                ("covariant return thunk to ", self.encoding()?)
            }
            "TC" => {
                let derived = Part::Node(self.type_()?);
                self.offsets(1)?;
                let base = Part::Node(self.type_()?);
                ("construction vtable for ", self.sequence([base, Part::Text("-in-"), derived]))
            }
            _ => return None,
        };
        Some(self.sequence([Part::Text(label), Part::Node(subject)]))
    }

    /// Passes over offsets, which are not shown.
    fn offsets(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| {
            self.eat("n");
            self.digits();
            self.expect("_")
        })
    }

    /// Every cycle in the grammar goes through this, which bounds the stack.
    pub(crate) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let parsed = if self.depth < MAX_DEPTH { parse(self) } else { None };
        self.depth -= 1;
        parsed
    }

    /// Items up to `end`, which is consumed.
    pub(crate) fn list(&mut self, end: &str, item: fn(&mut Self) -> Option<Id>) -> Option<List> {
        self.list_until(|parser| parser.eat(end), item)
    }

    pub(crate) fn list_until(
        &mut self,
        is_over: impl Fn(&mut Self) -> bool,
        item: fn(&mut Self) -> Option<Id>,
    ) -> Option<List> {
        let first = self.pending.len();
        while !is_over(self) {
            let item = item(self)?;
            self.pending.push(item);
        }
        let list = self.tree.add_list(&self.pending[first..]);
        self.pending.truncate(first);
        Some(list)
    }

    pub(crate) fn add(&mut self, node: Node<'a>) -> Id {
        self.tree.add(node)
    }

    pub(crate) fn sequence<const N: usize>(&mut self, parts: [Part<'a>; N]) -> Id {
        let items = parts.map(|part| match part {
            Part::Text(text) => self.add(Node::Text(text)),
            Part::Node(id) => id,
            Part::Operand(id) => self.add(Node::Operand(id)),
            Part::Commas(list) => self.add(Node::Commas(list)),
        });
        let list = self.tree.add_list(&items);
        self.add(Node::Sequence(list))
    }

    pub(crate) fn enclose(&mut self, before: &'a str, inner: Id, after: &'a str) -> Id {
        self.sequence([Part::Text(before), Part::Node(inner), Part::Text(after)])
    }

    pub(crate) fn peek(&self) -> Option<u8> {
        self.rest.bytes().next()
    }

    pub(crate) fn eat(&mut self, prefix: &str) -> bool {
        self.expect(prefix).is_some()
    }

    pub(crate) fn expect(&mut self, prefix: &str) -> Option<()> {
        self.rest = self.rest.strip_prefix(prefix)?;
        Some(())
    }

    pub(crate) fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    pub(crate) fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        self.take(self.rest.bytes().take_while(|&byte| accept(byte)).count()).unwrap_or_default()
    }

    pub(crate) fn digits(&mut self) -> &'a str {
        self.take_while(|byte| byte.is_ascii_digit())
    }

    /// `_` is 0, `0_` is 1, and so on.
    pub(crate) fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|byte| char::from(byte).is_digit(radix));
        self.expect("_")?;
        if digits.is_empty() {
            return Some(0);
        }
        Some(usize::from(u16::from_str_radix(digits, radix).ok()?) + 1)
    }
}

//! Writes a parsed name as text.
//!
//! A C++ type surrounds what it declares, as `void (*` and `)(int)` do, so each node is written in
//! two halves.

use std::fmt::Write;
use std::mem;

use crate::tree::{Id, List, Node, Qualifiers, Tree};
use crate::{MAX_DEPTH, MAX_LENGTH};

pub(crate) fn print(tree: &Tree<'_>, root: Id) -> Option<String> {
    let mut printer = Printer {
        tree,
        text: String::with_capacity(128),
        depth: 0,
        steps_left: 4 * MAX_LENGTH,
        expansion: None,
        empty_pack_at: None,
    };
    printer.whole(root, Scope::Outside)?;
    Some(printer.text)
}

/// What template parameters stand for.
#[derive(Clone, Copy)]
enum Scope<'s> {
    Outside,
    /// A function template's arguments, and the scope in which those were written.
    Template(List, &'s Scope<'s>),
    /// In a lambda's parameters they are `auto`.
    Lambda,
}

/// The progress of a pack expansion. Its length is known once a pack has been met.
#[derive(Clone, Copy)]
struct Expansion {
    index: usize,
    length: Option<usize>,
}

struct Printer<'t> {
    tree: &'t Tree<'t>,
    text: String,
    depth: u32,
    steps_left: usize,
    expansion: Option<Expansion>,
    /// Where a list last ended in an empty pack. GNU puts no space in a `>>` there.
    empty_pack_at: Option<usize>,
}

impl<'t> Printer<'t> {
    fn whole(&mut self, id: Id, scope: Scope<'_>) -> Option<()> {
        self.left(id, scope)?;
        self.right(id, scope)
    }

    fn left(&mut self, id: Id, scope: Scope<'_>) -> Option<()> {
        let (id, scope) = self.resolve(id, scope)?;
        self.nested(|printer| printer.left_of(printer.tree[id], scope))
    }

    fn left_of(&mut self, node: Node<'t>, scope: Scope<'_>) -> Option<()> {
        let tree = self.tree;
        match node {
            Node::Identifier(text) | Node::Text(text) => self.put(text),
            Node::Numbered(label, number) => write!(self.text, "{{{label}#{number}}}").ok(),
            Node::Parameter(index) => write!(self.text, "auto:{}", index + 1).ok(),
            Node::Structor(tilde, class) => write!(self.text, "{tilde}{class}").ok(),
            Node::Sequence(parts) => tree[parts].iter().try_for_each(|&id| self.whole(id, scope)),
            Node::Commas(items) | Node::Pack(items) => self.commas(items, scope),
            Node::Scoped(outer, name) | Node::Local(outer, name) => {
                match tree[outer] {
                    Node::Function(name, signature) => self.function(name, signature, false, scope),
                    _ => self.whole(outer, scope),
                }?;
                self.put("::")?;
                self.whole(name, scope)
            }
            Node::Template(name, arguments) => self.template(name, arguments, scope),
            Node::Tagged(name, tag) => {
                self.whole(name, scope)?;
                write!(self.text, "[abi:{tag}]").ok()
            }
            Node::Conversion(target) => {
                self.put("operator ")?;
                self.whole(target, scope)
            }
            Node::Lambda(parameters, number) => {
                self.put("{lambda(")?;
                self.commas(parameters, Scope::Lambda)?;
                write!(self.text, ")#{number}}}").ok()
            }
            Node::Function(name, signature) => self.function(name, signature, true, scope),
            Node::Signature { result, .. } => {
                let Some(result) = result else { return Some(()) };
                self.left(result, scope)?;
                if self.has_right(result, scope)? { Some(()) } else { self.put(" ") }
            }
            Node::Qualified(inner, mut qualifiers) => {
                self.left(inner, scope)?;
                if let Node::Qualified(_, present) = tree[self.resolve(inner, scope)?.0] {
                    qualifiers.is_const &= !present.is_const;
                    qualifiers.is_volatile &= !present.is_volatile;
                }
                self.qualifiers(qualifiers)
            }
            Node::Pointer(target, sign) => {
                let (target, sign, scope) = self.collapse(target, sign, scope)?;
                self.left(target, scope)?;
                self.open_declarator(target, scope)?;
                self.put(sign)
            }
            Node::MemberPointer(member, class) => {
                self.left(member, scope)?;
                self.open_declarator(member, scope)?;
                self.put(if self.text.ends_with('(') { "" } else { " " })?;
                self.whole(class, scope)?;
                self.put("::*")
            }
            Node::Array(element, _) => self.left(element, scope),
            Node::Expansion(pattern) => self.expand(pattern, scope),
            Node::PackSize(pack) => {
                let length = self.pack_length(pack, scope)?.unwrap_or(0);
                write!(self.text, "{length}").ok()
            }
            Node::Operand(inner) => self.operand(inner, scope),
            Node::Braced(type_, values) => {
                type_.map_or(Some(()), |type_| self.whole(type_, scope))?;
                self.put("{")?;
                self.commas(values, scope)?;
                self.put("}")
            }
        }
    }

    fn right(&mut self, id: Id, scope: Scope<'_>) -> Option<()> {
        let (id, scope) = self.resolve(id, scope)?;
        self.nested(|printer| printer.right_of(printer.tree[id], scope))
    }

    fn right_of(&mut self, node: Node<'t>, scope: Scope<'_>) -> Option<()> {
        match node {
            Node::Signature { result, .. } => {
                self.parameters(node, scope)?;
                result.map_or(Some(()), |result| self.right(result, scope))
            }
            Node::Qualified(inner, _) => self.right(inner, scope),
            Node::Pointer(target, sign) => {
                let (target, _, scope) = self.collapse(target, sign, scope)?;
                self.close_declarator(target, scope)
            }
            Node::MemberPointer(member, _) => self.close_declarator(member, scope),
            Node::Array(element, length) => {
                self.put(if self.text.ends_with(']') { "[" } else { " [" })?;
                self.whole(length, scope)?;
                self.put("]")?;
                self.right(element, scope)
            }
            _ => Some(()),
        }
    }

    fn function(
        &mut self,
        name: Id,
        signature: Id,
        with_result: bool,
        outer: Scope<'_>,
    ) -> Option<()> {
        let template = self.tree.as_template(name);
        let scope = template.map_or(outer, |(_, arguments)| Scope::Template(arguments, &outer));
        if with_result {
            self.left(signature, scope)?;
            self.whole(name, outer)?;
            self.right(signature, scope)
        } else {
            self.whole(name, outer)?;
            self.parameters(self.tree[signature], scope)
        }
    }

    fn parameters(&mut self, signature: Node<'_>, scope: Scope<'_>) -> Option<()> {
        let Node::Signature { parameters, qualifiers, exceptions, .. } = signature else {
            return None;
        };
        self.put("(")?;
        self.commas(parameters, scope)?;
        self.put(")")?;
        exceptions.map_or(Some(()), |exceptions| self.whole(exceptions, scope))?;
        self.qualifiers(qualifiers)
    }

    fn template(&mut self, name: Id, arguments: List, scope: Scope<'_>) -> Option<()> {
        // A conversion's type is written in terms of the arguments that follow it.
        let last = if let Node::Scoped(_, last) = self.tree[name] { last } else { name };
        let is_conversion = matches!(self.tree[last], Node::Conversion(_));
        self.whole(name, if is_conversion { Scope::Template(arguments, &scope) } else { scope })?;
        self.put(if self.text.ends_with('<') { " <" } else { "<" })?;
        self.commas(arguments, scope)?;
        let needs_space = self.text.ends_with('>') && self.empty_pack_at != Some(self.text.len());
        self.put(if needs_space { " >" } else { ">" })
    }

    fn commas(&mut self, items: List, scope: Scope<'_>) -> Option<()> {
        let mut end = self.text.len();
        for (index, &item) in self.tree[items].iter().enumerate() {
            self.put(if index > 0 { ", " } else { "" })?;
            let start = self.text.len();
            self.whole(item, scope)?;
            if self.text.len() > start {
                end = self.text.len();
            }
        }
        if end < self.text.len() {
            self.text.truncate(end);
            self.empty_pack_at = Some(end);
        }
        Some(())
    }

    fn operand(&mut self, id: Id, scope: Scope<'_>) -> Option<()> {
        if let Node::Identifier(_) | Node::Scoped(..) | Node::Braced(..) | Node::Numbered(..) =
            self.tree[id]
        {
            return self.whole(id, scope);
        }
        self.put("(")?;
        self.whole(id, scope)?;
        self.put(")")
    }

    fn qualifiers(&mut self, qualifiers: Qualifiers) -> Option<()> {
        let words = [
            (qualifiers.is_const, " const"),
            (qualifiers.is_volatile, " volatile"),
            (qualifiers.is_restrict, " restrict"),
            (qualifiers.references == 1, " &"),
            (qualifiers.references == 2, " &&"),
        ];
        words.iter().filter(|(applies, _)| *applies).try_for_each(|(_, word)| self.put(word))
    }

    /// A pointer to a function or an array goes in parentheses.
    fn open_declarator(&mut self, target: Id, scope: Scope<'_>) -> Option<()> {
        match self.unqualified(target, scope)?.0 {
            Node::Signature { .. } if self.text.ends_with([' ', '(', '*']) => self.put("("),
            Node::Signature { .. } | Node::Array(..) => self.put(" ("),
            _ => Some(()),
        }
    }

    fn close_declarator(&mut self, target: Id, scope: Scope<'_>) -> Option<()> {
        if let Node::Signature { .. } | Node::Array(..) = self.unqualified(target, scope)?.0 {
            self.put(")")?;
        }
        self.right(target, scope)
    }

    fn has_right(&mut self, mut id: Id, mut scope: Scope<'_>) -> Option<bool> {
        loop {
            match self.unqualified(id, scope)? {
                (Node::Pointer(inner, _) | Node::MemberPointer(inner, _), its_scope) => {
                    (id, scope) = (inner, its_scope);
                }
                (node, _) => return Some(matches!(node, Node::Signature { .. } | Node::Array(..))),
            }
        }
    }

    fn unqualified<'s>(&mut self, id: Id, scope: Scope<'s>) -> Option<(Node<'t>, Scope<'s>)> {
        let (mut id, mut scope) = self.resolve(id, scope)?;
        while let Node::Qualified(inner, _) = self.tree[id] {
            (id, scope) = self.resolve(inner, scope)?;
        }
        Some((self.tree[id], scope))
    }

    /// A reference to a reference is one reference, and `&&` only if both are.
    fn collapse<'s>(
        &mut self,
        target: Id,
        sign: &'t str,
        scope: Scope<'s>,
    ) -> Option<(Id, &'t str, Scope<'s>)> {
        let (target, scope) = self.resolve(target, scope)?;
        Some(match (sign, self.tree[target]) {
            ("&" | "&&", Node::Pointer(inner, "&")) => (inner, "&", scope),
            ("&" | "&&", Node::Pointer(inner, "&&")) => (inner, sign, scope),
            _ => (target, sign, scope),
        })
    }

    /// Replaces a template parameter by its argument.
    fn resolve<'s>(&mut self, mut id: Id, mut scope: Scope<'s>) -> Option<(Id, Scope<'s>)> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        while let Node::Parameter(index) = self.tree[id] {
            let (arguments, outer) = match scope {
                Scope::Template(arguments, outer) => (arguments, outer),
                Scope::Lambda => break,
                Scope::Outside => return None,
            };
            (id, scope) = (*self.tree[arguments].get(index)?, *outer);
            if let (Node::Pack(elements), Some(expansion)) = (self.tree[id], &mut self.expansion) {
                let elements = &self.tree[elements];
                expansion.length.get_or_insert(elements.len());
                id = elements.get(expansion.index).copied().unwrap_or(id);
            }
        }
        Some((id, scope))
    }

    fn expand(&mut self, pattern: Id, scope: Scope<'_>) -> Option<()> {
        let Some(length) = self.pack_length(pattern, scope)? else {
            self.operand(pattern, scope)?;
            return self.put("...");
        };
        let outer = self.expansion;
        for index in 0..length {
            self.put(if index > 0 { ", " } else { "" })?;
            self.expansion = Some(Expansion { index, length: Some(length) });
            self.whole(pattern, scope)?;
        }
        self.expansion = outer;
        Some(())
    }

    /// The length of the first pack in `pattern`, found by printing it and taking that back.
    fn pack_length(&mut self, pattern: Id, scope: Scope<'_>) -> Option<Option<usize>> {
        let (end, empty_pack_at) = (self.text.len(), self.empty_pack_at);
        let outer = self.expansion.replace(Expansion { index: 0, length: None });
        self.whole(pattern, scope)?;
        self.text.truncate(end);
        self.empty_pack_at = empty_pack_at;
        Some(mem::replace(&mut self.expansion, outer)?.length)
    }

    fn nested(&mut self, print: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH || self.text.len() > MAX_LENGTH {
            return None;
        }
        print(self)?;
        self.depth -= 1;
        Some(())
    }

    /// Never fails; it returns an `Option` to end the arms above as the other writers do.
    fn put(&mut self, text: &str) -> Option<()> {
        self.text.write_str(text).ok()
    }
}

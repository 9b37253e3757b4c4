//! A parsed name. Nodes refer only to earlier nodes.

use std::ops::Index;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Id(u32);

#[derive(Clone, Copy, Default)]
pub(crate) struct List {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Identifier(&'a str),
    /// Keywords, built-in types and punctuation.
    Text(&'a str),
    /// `{label#1}`
    Numbered(&'a str, usize),
    /// Parts that are printed with nothing between them.
    Sequence(List),
    /// Parts that are printed with commas between them.
    Commas(List),
    /// `scope::name`
    Scoped(Id, Id),
    /// A name within a function.
    Local(Id, Id),
    /// `name<arguments>`
    Template(Id, List),
    /// `name[abi:tag]`
    Tagged(Id, &'a str),
    /// A constructor or destructor: `~` or nothing, and the class's name.
    Structor(&'a str, &'a str),
    /// `operator type`
    Conversion(Id),
    Lambda(List, usize),
    /// A function's name and its [`Node::Signature`].
    Function(Id, Id),
    Signature {
        result: Option<Id>,
        parameters: List,
        qualifiers: Qualifiers,
        exceptions: Option<Id>,
    },
    Qualified(Id, Qualifiers),
    /// A type, and `*`, `&` or `&&`.
    Pointer(Id, &'a str),
    /// The member's type, and the class.
    MemberPointer(Id, Id),
    /// The element's type, and the length.
    Array(Id, Id),
    /// Stands for an argument of the function template that is being printed.
    Parameter(usize),
    Pack(List),
    /// A pattern, repeated for each element of the pack that it mentions.
    Expansion(Id),
    /// `sizeof...`
    PackSize(Id),
    /// An expression that gets parentheses unless it is a plain name.
    Operand(Id),
    /// An optional type, and the values in braces.
    Braced(Option<Id>, List),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Qualifiers {
    pub(crate) is_const: bool,
    pub(crate) is_volatile: bool,
    pub(crate) is_restrict: bool,
    /// How many `&` follow a member function.
    pub(crate) references: u8,
}

pub(crate) struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    lists: Vec<Id>,
}

impl<'a> Tree<'a> {
    pub(crate) fn new() -> Self {
        Self { nodes: Vec::with_capacity(32), lists: Vec::with_capacity(16) }
    }

    pub(crate) fn add(&mut self, node: Node<'a>) -> Id {
        self.nodes.push(node);
        Id(self.nodes.len() as u32 - 1)
    }

    pub(crate) fn add_list(&mut self, items: &[Id]) -> List {
        let start = self.lists.len() as u32;
        self.lists.extend_from_slice(items);
        List { start, end: self.lists.len() as u32 }
    }

    /// The template arguments with which `name` ends, and the name before them.
    pub(crate) fn as_template(&self, mut name: Id) -> Option<(Id, List)> {
        loop {
            match self[name] {
                Node::Template(name, arguments) => return Some((name, arguments)),
                Node::Local(_, inner) => name = inner,
                _ => return None,
            }
        }
    }
}

impl<'a> Index<Id> for Tree<'a> {
    type Output = Node<'a>;

    fn index(&self, id: Id) -> &Node<'a> {
        &self.nodes[id.0 as usize]
    }
}

impl Index<List> for Tree<'_> {
    type Output = [Id];

    fn index(&self, list: List) -> &[Id] {
        &self.lists[list.start as usize..list.end as usize]
    }
}

//! The three senses in which an object's type can be the same as the kernel's.

use bpf_metadata::types::{Kind, Type};

const MOST_DEPTH: usize = 32;

/// `task_struct___old` stands for `task_struct`, which lets C declare one type in several ways.
pub(crate) fn without_flavor(name: &str) -> &str {
    let is_separator = |window: &[u8]| matches!(window, [before, b'_', b'_', b'_', after] if *before != b'_' && *after != b'_');
    name.as_bytes().windows(5).rposition(is_separator).map_or(name, |start| &name[..=start])
}

pub(super) fn are_of_one_kind(ours: Type<'_>, theirs: Type<'_>) -> bool {
    ours.kind() == theirs.kind() || ours.kind().is_enum() && theirs.kind().is_enum()
}

fn are_named_alike(ours: Type<'_>, theirs: Type<'_>) -> bool {
    without_flavor(ours.name()) == without_flavor(theirs.name())
}

/// The loosest sense: whether a field of one type can be read as the other.
pub(super) fn fields_are_compatible(ours: Type<'_>, theirs: Type<'_>) -> bool {
    Comparison::new(Strictness::Field).holds(ours, theirs)
}

/// Whether they have the same shape down to their structures, whose members may differ.
pub(crate) fn are_compatible(ours: Type<'_>, theirs: Type<'_>) -> bool {
    Comparison::new(Strictness::Shape).holds(ours, theirs)
}

/// Whether theirs has all that ours has, with the same names, sizes and signs.
pub(super) fn matches(ours: Type<'_>, theirs: Type<'_>) -> bool {
    Comparison::new(Strictness::Match).holds(ours, theirs)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    Field,
    Shape,
    Match,
}

#[derive(Clone, Copy)]
struct Comparison {
    strictness: Strictness,
    depth: usize,
    is_behind_pointer: bool,
}

impl Comparison {
    fn new(strictness: Strictness) -> Self {
        Self { strictness, depth: 0, is_behind_pointer: false }
    }

    fn holds(self, ours: Type<'_>, theirs: Type<'_>) -> bool {
        self.holds_if_any(Some(ours), Some(theirs))
    }

    fn holds_if_any(self, ours: Option<Type<'_>>, theirs: Option<Type<'_>>) -> bool {
        let both = ours.and_then(Type::unqualified).zip(theirs.and_then(Type::unqualified));
        let Some((ours, theirs)) = both.filter(|_| self.depth < MOST_DEPTH) else { return false };
        let inner = Self { depth: self.depth + 1, ..self };
        let is_match = self.strictness == Strictness::Match;
        if is_match && !are_named_alike(ours, theirs) {
            return false;
        }
        match ours.kind() {
            Kind::Struct | Kind::Union | Kind::Forward => inner.composites(ours, theirs),
            _ if !are_of_one_kind(ours, theirs) => false,
            Kind::Integer if is_match => {
                ours.size() == theirs.size() && ours.is_signed() == theirs.is_signed()
            }
            Kind::Integer => !ours.is_shifted_integer() && !theirs.is_shifted_integer(),
            Kind::Enum | Kind::Enum64 => self.enums(ours, theirs),
            Kind::Pointer if self.strictness == Strictness::Field => true,
            Kind::Pointer => Self { is_behind_pointer: true, ..inner }
                .holds_if_any(ours.target(), theirs.target()),
            Kind::Array => ours.array().zip(theirs.array()).is_some_and(|(ours, theirs)| {
                (!is_match || ours.1 == theirs.1) && inner.holds(ours.0, theirs.0)
            }),
            Kind::Prototype => {
                let mut pairs = ours.parameters().zip(theirs.parameters());
                ours.parameters().count() == theirs.parameters().count()
                    && pairs.all(|(ours, theirs)| inner.holds_if_any(ours, theirs))
                    && inner.holds_if_any(ours.target(), theirs.target())
            }
            Kind::Void | Kind::Float => true,
            _ => false,
        }
    }

    fn composites(self, ours: Type<'_>, theirs: Type<'_>) -> bool {
        let is_union = |either: Type<'_>| either.kind() == Kind::Union || either.is_forward_union();
        let is_declared_alike = is_union(ours) == is_union(theirs)
            && (theirs.kind().is_composite() || theirs.kind() == Kind::Forward);
        match self.strictness {
            Strictness::Field => ours.kind().is_composite() && theirs.kind().is_composite(),
            // What a pointer leads to may be declared and not defined.
            _ if self.is_behind_pointer => is_declared_alike,
            Strictness::Shape => ours.kind() == theirs.kind(),
            Strictness::Match => {
                ours.kind() == theirs.kind()
                    && ours.members().all(|our_member| {
                        theirs.members().any(|their_member| {
                            without_flavor(our_member.name) == without_flavor(their_member.name)
                                && self.holds_if_any(
                                    ours.of_member(&our_member),
                                    theirs.of_member(&their_member),
                                )
                        })
                    })
            }
        }
    }

    fn enums(self, ours: Type<'_>, theirs: Type<'_>) -> bool {
        match self.strictness {
            Strictness::Field => {
                ours.name().is_empty() || theirs.name().is_empty() || are_named_alike(ours, theirs)
            }
            Strictness::Shape => true,
            Strictness::Match => {
                let has = |ours| {
                    let mut all = theirs.enumerators();
                    all.any(|(name, _)| without_flavor(name) == without_flavor(ours))
                };
                ours.size() == theirs.size() && ours.enumerators().all(|(name, _)| has(name))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flavor_follows_exactly_three_underscores() {
        for (name, stem) in
            [("a___b", "a"), ("a___b___c", "a___b"), ("a____b", "a____b"), ("___b", "___b")]
        {
            assert_eq!(without_flavor(name), stem);
        }
        assert_eq!(without_flavor("é___é"), "é");
    }
}

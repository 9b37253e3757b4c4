//! Matches what people call a function to what symbol tables call it.

mod rust;
pub(crate) mod variants;

use std::fmt;

use glob::Pattern;

use crate::go;
use crate::syntax::scan::{self, Token};

/// A name, or a glob over names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamePattern {
    text: String,
    /// As [`spellings`] gives names.
    compact: String,
    /// The same under either of Rust's manglings.
    rust_name: String,
    glob: Option<Pattern>,
}

impl NamePattern {
    pub(crate) fn new(text: &str) -> Self {
        Self::from_tokens(
            &text
                .chars()
                .map(|character| Token { character, is_literal: false })
                .collect::<Vec<_>>(),
        )
    }

    pub(crate) fn from_tokens(tokens: &[Token]) -> Self {
        let text = scan::text(tokens);
        let is_wild = tokens.iter().any(|token| token.is('*') || token.is('?') || token.is('['));
        let mut glob = String::new();
        for token in tokens.iter().filter(|token| token.character != ' ') {
            match token.character {
                character if token.is_literal => glob += &Pattern::escape(&character.to_string()),
                // Two stars would be a wildcard over folders.
                '*' if glob.ends_with('*') => {}
                character => glob.push(character),
            }
        }
        Self {
            compact: compact(&with_trailing_const(&text)),
            rust_name: rust::normalised(&text),
            glob: Pattern::new(&glob).ok().filter(|_| is_wild),
            text,
        }
    }

    pub(crate) fn is_glob(&self) -> bool {
        self.glob.is_some()
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it is this very spelling, spaces apart.
    pub(crate) fn matches(&self, name: &str) -> bool {
        let name = if name.contains(' ') { &compact(name) } else { name };
        name == self.compact || self.glob.as_ref().is_some_and(|glob| glob.matches(name))
    }

    /// Whether it is any way to write the function whose symbol, or qualified name, is `symbol`.
    pub(crate) fn matches_symbol(&self, symbol: &str) -> bool {
        if !symbol.contains(['.', '<', '(']) && !is_mangled(symbol) {
            return self.matches(symbol);
        }
        // A glob means names as people write them, or `*parse*` would match parameter types.
        let is_for_mangled = !self.is_glob() || !is_mangled(symbol) || is_mangled(&self.text);
        let whole = |name: &String| {
            !self.is_glob() || split_parameters(name).1.is_empty() || self.text.contains('(')
        };
        let is_same_method = |name: &String| {
            self.rust_name == *name
                || symbol.starts_with("_R") && rust::is_instance(&self.rust_name, name)
        };
        let is_it = |name| whole(name) && self.matches(name) || is_same_method(name);
        is_for_mangled && self.matches(symbol) || spellings(symbol).iter().any(is_it)
    }

    /// Whether it is like `<T as Trait>::method`, with no real type in it.
    pub(crate) fn is_for_any_rust_type(&self) -> bool {
        rust::is_for_any_type(&self.rust_name)
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The shortest way to write a function: qualified, with no parameters or type arguments.
pub(crate) fn short_name(symbol: &str) -> String {
    spellings(symbol).pop().unwrap_or_else(|| symbol.to_owned())
}

/// The ways to write a function, from the fullest to the shortest.
fn spellings(symbol: &str) -> Vec<String> {
    let is_fragment = variants::whole_of_fragment(symbol).is_some();
    let symbol = variants::original(symbol);
    let Some(full) = code_image::demangle(symbol.as_bytes())
        .or_else(|| symbol.contains("::").then(|| symbol.to_owned()))
    else {
        // Go puts type arguments in square brackets.
        let bare = without(symbol, '[', ']');
        let short = [go::without_path(symbol), go::without_path(&bare)].map(str::to_owned);
        return [symbol.to_owned()].into_iter().chain(short).chain([bare]).collect();
    };
    if is_fragment {
        return vec![full];
    }
    if rust::is_rust(symbol) {
        return rust::spellings(symbol, &full);
    }
    let full = without_abi_tags(&full);
    let (name, parameters) = split_parameters(&full);
    let name = without_return_type(name);
    let bare = without_type_arguments(name);
    let unqualified = parameters.trim_end_matches(|letter| letter != ')');
    let mut spellings = vec![full.clone()];
    for name in [name, &bare] {
        spellings.extend([format!("{name}{parameters}"), format!("{name}{unqualified}")]);
    }
    spellings.extend([name.to_owned(), bare.clone(), bare.replace("(anonymous namespace)::", "")]);
    spellings
}

fn is_mangled(name: &str) -> bool {
    name.starts_with("_Z") || name.starts_with("_R")
}

fn compact(name: &str) -> String {
    name.replace(' ', "")
}

/// `f(char const*)` for `f(const char*)`, since demanglers write the first.
fn with_trailing_const(name: &str) -> String {
    let mut pieces = name.split_inclusive(['(', ',']);
    let moved = |piece: &str| match piece.trim_start().strip_prefix("const ") {
        Some(rest) => {
            let (base, tail) = rest.split_at(rest.find(['*', '&', ',', ')']).unwrap_or(rest.len()));
            format!("{base} const{tail}")
        }
        None => piece.to_owned(),
    };
    pieces.next().unwrap_or_default().to_owned() + &pieces.map(moved).collect::<String>()
}

fn without_abi_tags(name: &str) -> String {
    let mut pieces = name.split("[abi:");
    let first = pieces.next().unwrap_or_default();
    pieces.fold(first.to_owned(), |name, piece| {
        name + piece.split_once(']').map_or(piece, |(_, rest)| rest)
    })
}

/// Parts a C++ name before its parameters, which are the last brackets if only qualifiers follow.
fn split_parameters(name: &str) -> (&str, &str) {
    let Some(close) = name.rfind(')').filter(|&close| !name[close..].contains([':', '>'])) else {
        return (name, "");
    };
    let mut depth = 0;
    let open = name[..=close].rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    name.split_at(open.unwrap_or(name.len()))
}

/// A C++ template's name starts with its return type, and a thunk's with words that say what it is.
fn without_return_type(name: &str) -> &str {
    let mut depth = 0;
    let before_operator = &name[..name.find("operator").unwrap_or(name.len())];
    let spaces = before_operator.char_indices().filter(|&(_, character)| {
        depth += i32::from("<({".contains(character)) - i32::from(">)}".contains(character));
        character == ' ' && depth == 0
    });
    spaces.last().map_or(name, |(space, _)| &name[space + 1..])
}

fn without_type_arguments(name: &str) -> String {
    let (path, operator) = name.split_at(name.find("operator").unwrap_or(name.len()));
    without(&path.replace("::<", "<"), '<', '>') + operator
}

/// Drops each bracket of one kind, with what it holds.
fn without(name: &str, open: char, close: char) -> String {
    let mut depth = 0u32;
    let is_outside = |&character: &char| {
        let was_outside = depth == 0;
        depth =
            (depth + u32::from(character == open)).saturating_sub(u32::from(character == close));
        was_outside && depth == 0
    };
    name.chars().filter(is_outside).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, symbol: &str) -> bool {
        NamePattern::from_tokens(&scan::place(pattern).0).matches_symbol(symbol)
    }

    #[test]
    fn functions_match_as_people_write_them() {
        for (pattern, symbol) in [
            ("parse", "parse.isra.0"),
            ("app::parse", "_ZN3app5parse17h0123456789abcdefE"),
            (
                "app::Json::fmt",
                "_ZN46_$LT$app..Json$u20$as$u20$core..fmt..Debug$GT$3fmt17h0123456789abcdefE",
            ),
            ("ns::Foo::bar", "_ZNK2ns3Foo3barEiPKc"),
            ("ns::Foo::bar(int,const char *)", "_ZNK2ns3Foo3barEiPKc"),
            ("ns::Foo::bar(int, char const*) const", "_ZNK2ns3Foo3barEiPKc"),
            ("_ZNK2ns3Foo3barEiPKc", "_ZNK2ns3Foo3barEiPKc"),
            ("ns::*::bar", "_ZNK2ns3Foo3barEiPKc"),
            ("twice", "_Z5twiceIiET_S0_"),
            ("twice<int>", "_Z5twiceIiET_S0_"),
            ("hidden", "_ZN12_GLOBAL__N_16hiddenEv"),
            ("name", "_Z4nameB5cxx11v"),
            ("Big::operator<", "_ZN3BigltEi"),
            ("a/b.(*T).M", "a/b.(*T).M"),
            ("main.Map", "main.Map[go.shape.int]"),
            ("b.(*T).M", "example.com/a/b.(*T).M"),
            ("b.Map", "example.com/a/b.Map[go.shape.*example.com/c.T]"),
        ] {
            assert!(matches(pattern, symbol), "{pattern} {symbol}");
        }
    }

    #[test]
    fn other_functions_and_fragments_do_not() {
        for (pattern, symbol) in [
            ("parse", "parse.cold"),
            ("parse", "parse.part.0.isra.0"),
            ("parse", "_Z5parsei.cold"),
            ("bar", "_ZNK2ns3Foo3barEiPKc"),
            ("ns::Foo::bar(int)", "_ZNK2ns3Foo3barEiPKc"),
            ("*char*", "_ZNK2ns3Foo3barEiPKc"),
            ("a/b.(*T).M", "a/b.(*XT).M"),
        ] {
            assert!(!matches(pattern, symbol), "{pattern} {symbol}");
        }
    }
}

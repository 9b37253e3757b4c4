//! Rust's methods, which its two manglings spell differently.
//!
//! | legacy | v0 |
//! |---|---|
//! | `app::json::<impl app::Show for u32>::show` | `<u32 as app::Show>::show` |
//! | `<app::List<T> as app::Show>::show` | `<app::List<u8> as app::Show>::show` |
//! | `app::List<T>::push` | `<app::List<u8>>::push` |
//! | `app::Show::by_default` | `<u32 as app::Show>::by_default` |

use super::{without, without_type_arguments};

/// `<Type as Trait>::rest` or `<Type>::rest`.
struct Method<'a> {
    receiver: &'a str,
    r#trait: Option<&'a str>,
    /// Begins with `::`.
    rest: &'a str,
}

impl<'a> Method<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let (inside, rest) = match name.split_once("::<impl ") {
            Some((module, after)) if !module.contains('<') => split_outside_brackets(after, ">")?,
            _ => split_outside_brackets(name.strip_prefix('<')?, ">")?,
        };
        let (receiver, r#trait) = if name.starts_with('<') {
            let parts = split_outside_brackets(inside, " as ");
            parts.map_or((inside, None), |(receiver, r#trait)| (receiver, Some(r#trait)))
        } else {
            let parts = split_outside_brackets(inside, " for ");
            parts.map_or((inside, None), |(r#trait, receiver)| (receiver, Some(r#trait)))
        };
        Some(Self { receiver, r#trait, rest })
    }

    fn qualified(&self) -> String {
        let Self { receiver, rest, .. } = self;
        match self.r#trait {
            Some(r#trait) => format!("<{receiver} as {}>{rest}", r#trait),
            None => format!("<{receiver}>{rest}"),
        }
    }
}

/// The legacy scheme is C++'s, with a hash for the last name.
pub(super) fn is_rust(symbol: &str) -> bool {
    let hash = symbol.strip_suffix('E').and_then(|rest| rest.rsplit_once("17h"));
    let is_hash =
        |text: &str| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    symbol.starts_with("_R") || hash.is_some_and(|(_, text)| is_hash(text))
}

/// A method's name as v0 would arrange it. Other names stay as they are.
pub(super) fn normalised(name: &str) -> String {
    Method::parse(name).map_or_else(|| name.to_owned(), |method| method.qualified())
}

/// The ways to write the function that `symbol` demangles to, from the fullest to the shortest.
pub(super) fn spellings(symbol: &str, demangled: &str) -> Vec<String> {
    let mut spellings = vec![demangled.to_owned()];
    // The legacy scheme has no brackets around the type of an inherent method.
    let inherent = demangled.rsplit_once("::").filter(|_| !symbol.starts_with("_R"));
    let inherent = inherent.map(|(receiver, _)| Method {
        receiver,
        r#trait: None,
        rest: &demangled[receiver.len()..],
    });
    let Some(method) = Method::parse(demangled).or(inherent) else {
        spellings.push(without_type_arguments(demangled));
        return spellings;
    };
    let bare_rest = without_type_arguments(method.rest);
    let bare_receiver = without(method.receiver, '<', '>');
    let bare_trait = method.r#trait.map(|name| without(name, '<', '>'));
    for rest in [method.rest, &bare_rest] {
        for receiver in [method.receiver, &bare_receiver] {
            for r#trait in [method.r#trait, bare_trait.as_deref()] {
                spellings.push(Method { receiver, r#trait, rest }.qualified());
            }
        }
    }
    // v0 has `Y` where the body is the trait's own.
    let is_default = symbol.starts_with("_RNvY") || symbol.starts_with("_RINvY");
    spellings.extend(bare_trait.filter(|_| is_default).map(|path| path + &bare_rest));
    for rest in [method.rest, &bare_rest] {
        spellings.push(format!("{}{rest}", method.receiver));
    }
    spellings.push(bare_receiver + &bare_rest);
    spellings.dedup();
    spellings
}

/// Whether `name` is `pattern` with a type in place of each parameter, such as `T` or `_`.
pub(super) fn is_instance(mut pattern: &str, mut name: &str) -> bool {
    while !pattern.is_empty() {
        let (word, rest) = split_word(pattern);
        pattern = rest;
        if is_parameter(word) {
            let ends = [",", ";", ">", "]", ")", " as "].iter();
            let types = ends.filter_map(|end| Some(split_outside_brackets(name, end)?.0));
            let Some(length) = types.map(str::len).min() else { return false };
            name = name[length..].trim_start();
        } else if word == "," && name.starts_with('>') && is_parameter(split_word(pattern).0) {
            // v0 leaves out an argument that is the default, such as an allocator.
            pattern = split_word(pattern).1;
        } else if split_word(name).0 == word {
            name = split_word(name).1;
        } else {
            return false;
        }
    }
    name.is_empty()
}

/// Whether it is a method of `impl<T> Trait for T`.
pub(super) fn is_for_any_type(name: &str) -> bool {
    Method::parse(name)
        .is_some_and(|method| is_parameter(method.receiver) && method.r#trait.is_some())
}

/// A longer name could be a real type's, written without its path.
fn is_parameter(word: &str) -> bool {
    matches!(word.as_bytes(), [b'A'..=b'Z' | b'_'] | [b'A'..=b'Z', b'0'..=b'9'])
}

/// A whole path or else one character, and what follows it after any spaces.
fn split_word(text: &str) -> (&str, &str) {
    let in_path = |character: char| character.is_alphanumeric() || "_:".contains(character);
    let length = match text.find(|character| !in_path(character)) {
        Some(0) => text.ceil_char_boundary(1),
        length => length.unwrap_or(text.len()),
    };
    (&text[..length], text[length..].trim_start())
}

/// Splits around the first `separator` that no bracket of `text` encloses.
fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0u32;
    for (position, character) in text.char_indices() {
        let (before, rest) = text.split_at(position);
        // The arrow of a function's type, which the legacy scheme writes as `.>`.
        if character == '>' && before.ends_with(['-', '.']) {
            continue;
        }
        if let Some(after) = rest.strip_prefix(separator).filter(|_| depth == 0) {
            return Some((before, after));
        }
        match character {
            '<' | '[' | '(' => depth += 1,
            '>' | ']' | ')' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

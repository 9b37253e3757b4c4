//! A frame's name as text, and the shorter forms of it that narrow boxes show.

use std::fmt;

use perf_session::printable_text;

use crate::frame_kind::FrameKind;

/// Fewer columns than this say nothing.
const FEWEST_COLUMNS: usize = 3;
/// A longer name is cut short.
const MOST_COLUMNS: usize = 4000;
/// What a label takes in a file, besides its texts.
const OTHER_BYTES: usize = 50;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Label {
    pub(super) name: String,
    pub(super) kind: FrameKind,
    /// It tells apart the functions of one name, and may be empty.
    pub(super) library: String,
}

impl Label {
    pub(super) fn new(name: &[u8], kind: FrameKind, library: &[u8]) -> Self {
        Self { name: shortened(&text_of(name), MOST_COLUMNS), kind, library: text_of(library) }
    }

    /// About what it takes in a file.
    pub(super) fn bytes(&self) -> usize {
        OTHER_BYTES + self.library.len() + self.forms().iter().map(String::len).sum::<usize>()
    }

    /// The name, then ever shorter forms: without arguments, and without modules.
    pub(super) fn forms(&self) -> Vec<String> {
        let mut forms = vec![self.name.clone()];
        if self.kind != FrameKind::Thread
            && let Some(path) = path_of(&self.name)
        {
            let parts: Vec<_> = path.split("::").collect();
            // `{closure#0}` alone would not say whose it is.
            let last = parts.iter().rposition(|part| !part.starts_with('{')).unwrap_or(0);
            forms.extend([0, last.saturating_sub(1), last].map(|first| parts[first..].join("::")));
            forms.dedup();
        }
        forms
    }

    /// The longest form that fits, or else the start of the shortest.
    pub(super) fn fitted(&self, columns: usize) -> String {
        if columns < FEWEST_COLUMNS {
            return String::new();
        }
        let forms = self.forms();
        let form = forms.iter().find(|form| form.chars().map(width).sum::<usize>() <= columns);
        shortened(form.or(forms.last()).unwrap_or(&self.name), columns)
    }
}

/// `text`, or as much of it as leaves room for an ellipsis.
pub(super) fn shortened(text: &str, columns: usize) -> String {
    if text.chars().map(width).sum::<usize>() <= columns {
        return text.to_owned();
    }
    let mut used = 0;
    let fits = |&character: &char| {
        used += width(character);
        used < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Errs on the wide side: the first wide characters, Korean's, start here.
fn width(character: char) -> usize {
    if character < '\u{1100}' { 1 } else { 2 }
}

/// `name` with escapes such as `\xff` for all that XML cannot hold.
pub(super) fn text_of(name: &[u8]) -> String {
    printable_text(name).replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}

/// A Rust or C++ name without what is in brackets: `<a::B<T> as c::D>::e` is `a::B::e`. `None` if
/// it is of another kind, or its brackets do not pair, as in `operator<<`.
fn path_of(name: &str) -> Option<String> {
    if !name.contains("::") && !name.ends_with([')', '>']) || name.contains("operator") {
        return None;
    }
    let name = name.replace("(anonymous namespace)::", "").replace("->", "");
    let is_qualified = name.starts_with('<');
    let (mut path, mut depth, mut keeps_type) = (String::new(), 0usize, is_qualified);
    for (at, character) in name.char_indices() {
        match character {
            '<' | '(' => depth += 1,
            '>' | ')' => {
                depth = depth.checked_sub(1)?;
                keeps_type &= depth > 0;
            }
            ' ' if depth == 1 && name[at..].starts_with(" as ") => keeps_type = false,
            _ if depth == usize::from(keeps_type) => path.push(character),
            _ => {}
        }
    }
    let path = path.replace("::::", "::");
    let path = path.trim_end_matches(" const").trim_matches([':', ' ']);
    (depth == 0 && !path.is_empty()).then(|| path.to_owned())
}

/// Text for an element's content, not for an attribute.
pub(super) struct Xml<'t>(pub(super) &'t str);

impl fmt::Display for Xml<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' => out.write_str("&lt;"),
            '>' => out.write_str("&gt;"),
            '&' => out.write_str("&amp;"),
            _ => fmt::Write::write_char(out, character),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{FrameKind, Label};

    #[test]
    fn a_narrow_box_keeps_the_telling_part_of_a_name() {
        let drop = "<alloc::vec::Vec<T, A> as core::ops::Drop>::drop";
        for (name, columns, expected) in [
            (drop, 60, drop),
            (drop, 30, "alloc::vec::Vec::drop"),
            (drop, 10, "Vec::drop"),
            (drop, 4, "drop"),
            (drop, 3, "dr…"),
            (drop, 2, ""),
            ("app::run::<fn() -> u8>::{closure#0}", 17, "run::{closure#0}"),
            ("std::map<int, long>::find(int const&) const", 12, "map::find"),
            ("ns::operator<<(ns::A)", 15, "ns::operator<<…"),
            ("entry_SYSCALL_64", 8, "entry_S…"),
            ("名前名前", 6, "名前…"),
        ] {
            assert_eq!(Label::new(name.as_bytes(), FrameKind::User, b"").fitted(columns), expected);
        }
    }

    #[test]
    fn what_xml_cannot_hold_is_escaped() {
        assert_eq!(super::text_of(b"a\0\xff\xef\xbf\xbf\xc2\xb5"), r"a\x00\xff\u{ffff}µ");
    }
}

//! Splits the text of `-e` into groups, events and terms, without looking anything up.
//!
//! ```text
//! list  = item {"," item}
//! item  = event | [name] "{" event {"," event} "}" [":" modifiers]
//! event = word {":" word} ["/" [term {"," term}] "/" [[":"] modifiers]] | probe | object
//! term  = name ["=" value]
//! ```

use crate::probe::ProbePrefix;
use crate::{Error, object};

#[derive(Debug)]
pub(crate) struct GroupText<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) braced: bool,
    pub(crate) events: Vec<EventText<'a>>,
    pub(crate) modifiers: &'a str,
}

#[derive(Debug)]
pub(crate) struct EventText<'a> {
    /// The whole event as it was written.
    pub(crate) text: &'a str,
    /// What colons separate. Only a look-up tells `cycles:u` from `sched:sched_switch`.
    pub(crate) words: Vec<&'a str>,
    /// What lies between the slashes, if there are any.
    pub(crate) terms: Option<&'a str>,
    /// What follows the slashes.
    pub(crate) modifiers: &'a str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Term<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: Option<&'a str>,
}

pub(crate) fn parse(text: &str) -> Result<Vec<GroupText<'_>>, Error> {
    let mut rest = text;
    let groups = separated(&mut rest, group).map_err(|problem| Error::syntax(text, problem))?;
    match rest {
        "" => Ok(groups),
        _ => {
            Err(Error::syntax(text, format!("'{rest}' is out of place; put commas between events")))
        }
    }
}

type Parsed<T> = Result<T, &'static str>;

fn separated<'a, T>(rest: &mut &'a str, item: fn(&mut &'a str) -> Parsed<T>) -> Parsed<Vec<T>> {
    let mut items = vec![item(rest)?];
    while eat(rest, ',') {
        items.push(item(rest)?);
    }
    Ok(items)
}

fn group<'a>(rest: &mut &'a str) -> Parsed<GroupText<'a>> {
    let mut ahead = *rest;
    let name = Some(take_word(&mut ahead)).filter(|name| !name.is_empty());
    if ProbePrefix::split(rest).is_some()
        || object::leading_path(rest).is_some()
        || !eat(&mut ahead, '{')
    {
        return Ok(GroupText {
            name: None,
            braced: false,
            events: vec![event(rest)?],
            modifiers: "",
        });
    }
    *rest = ahead;
    let events = separated(rest, event)?;
    if !eat(rest, '}') {
        return Err("a group needs its closing '}'");
    }
    let modifiers = if eat(rest, ':') { take_word(rest) } else { "" };
    Ok(GroupText { name, braced: true, events, modifiers })
}

fn event<'a>(rest: &mut &'a str) -> Parsed<EventText<'a>> {
    let start = *rest;
    let so_far = |rest: &str| start[..start.len() - rest.len()].trim();
    if let Some((prefix, after)) = ProbePrefix::split(rest) {
        let file_length = after.find(':').filter(|_| prefix.is_user).unwrap_or(0);
        *rest = after_probe(&after[file_length..]);
        return Ok(EventText { text: so_far(rest), words: Vec::new(), terms: None, modifiers: "" });
    }
    if let Some(path) = object::leading_path(rest) {
        *rest = &rest[path.len()..];
        return Ok(EventText { text: path.trim(), words: Vec::new(), terms: None, modifiers: "" });
    }
    let first = take_word(rest);
    if rest.starts_with('{') {
        return Err("a group cannot hold another group");
    }
    if first.is_empty() {
        return Err("an event's name is missing");
    }
    // The slash in `mem:ADDRESS/LENGTH` opens no terms.
    let is_breakpoint = first.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("mem:"));
    if let Some(length) = rest.strip_prefix('/')
        && is_breakpoint
        && length.starts_with(|first: char| first.is_ascii_digit())
    {
        *rest = length;
        take_word(rest);
    }
    let words = so_far(rest).split(':').map(str::trim).collect();
    let (mut terms, mut modifiers) = (None, "");
    if eat(rest, '/') {
        let end =
            find_unquoted(rest, '/').ok_or("terms need a closing '/', as in cpu/event=0x3c/")?;
        terms = Some(&rest[..end]);
        *rest = &rest[end + 1..];
        eat(rest, ':');
        modifiers = take_word(rest);
    }
    Ok(EventText { text: so_far(rest), words, terms, modifiers })
}

/// A probe ends at a comma or closing brace that is outside the brackets of a C++ or Rust name.
fn after_probe(text: &str) -> &str {
    let mut depth = 0_usize;
    for (at, character) in text.char_indices() {
        match character {
            ',' | '}' if depth == 0 => return &text[at..],
            '<' if text[..at].trim_end_matches('<').ends_with("operator") => {}
            '>' if text[..at].ends_with('-') => {}
            '(' | '[' | '{' | '<' => depth += 1,
            ')' | ']' | '}' | '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    ""
}

/// The terms between an event's slashes, or in a sysfs event file.
pub(crate) fn terms(mut text: &str) -> Vec<Term<'_>> {
    let mut terms = Vec::new();
    while !text.is_empty() {
        let (term, rest) = text.split_at(find_unquoted(text, ',').unwrap_or(text.len()));
        text = rest.strip_prefix(',').unwrap_or(rest);
        terms.push(match term.split_once('=') {
            Some((name, value)) => {
                Term { name: name.trim(), value: Some(value.trim().trim_matches('\'')) }
            }
            None => Term { name: term.trim(), value: None },
        });
    }
    terms.retain(|term| !term.name.is_empty() || term.value.is_some());
    terms
}

/// A decimal number, or a hexadecimal one after `0x`.
pub(crate) fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

fn take_word<'a>(rest: &mut &'a str) -> &'a str {
    let (word, after) = rest.split_at(rest.find([',', '/', '{', '}']).unwrap_or(rest.len()));
    *rest = after;
    word.trim()
}

fn eat(rest: &mut &str, wanted: char) -> bool {
    *rest = rest.trim_start();
    rest.strip_prefix(wanted).map(|after| *rest = after).is_some()
}

fn find_unquoted(text: &str, wanted: char) -> Option<usize> {
    let mut quoted = false;
    text.find(|found| {
        quoted ^= found == '\'';
        found == wanted && !quoted
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_probe_keeps_its_slashes_commas_and_braces() {
        let probes = [
            "uprobe:./a,b/app:f(int, char) job->id",
            "uretprobe:app:run::{{closure}}",
            "uprobe:app:Map<int, int>::operator<",
            "kprobe:vfs_read",
        ];
        let text = format!("cs,{},{{{}}}:u", probes.join(","), probes.join(", "));
        let groups = super::parse(&text).unwrap();
        let events: Vec<_> =
            groups.iter().flat_map(|group| &group.events).map(|event| event.text).collect();
        assert_eq!(events, [&["cs"][..], &probes, &probes].concat());
    }
}

//! A probe as the user writes it, in the syntax of perf-probe(1).

mod argument;
pub(crate) mod scan;

use std::str::FromStr;

pub(crate) use argument::Argument;
use scan::Token;
use tracefs::is_identifier;

use crate::Error;
use crate::names::NamePattern;

/// What to probe, before it has been looked for.
///
/// | text | place |
/// |---|---|
/// | `parse`, `app::parse`, `json_*` | each function of that name, and each inlined copy |
/// | `parse+16` | that many bytes from its start |
/// | `parse%return` | its return |
/// | `parse:3`, `parse;len=*` | its line of that number, or its lines that match |
/// | `parse@json.c`, `json.c:120` | the one in that file; that line of the file |
/// | `0x401136` | that address |
/// | `%provider:name` | an SDT marker |
///
/// `[GROUP:]EVENT=` may come before the place, and arguments after it.
#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub(crate) group: Option<String>,
    pub(crate) event: Option<String>,
    pub(crate) point: Point,
    pub(crate) is_return: bool,
    pub(crate) arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Point {
    Function { name: NamePattern, file: Option<String>, within: PlaceInFunction },
    File { file: String, lines: Lines },
    Address(u64),
    Marker { provider: Option<NamePattern>, name: NamePattern },
}

/// Where in a function.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum PlaceInFunction {
    Entry,
    Offset(u64),
    /// Numbers count from the line that declares the function.
    Lines(Lines),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Lines {
    Number(u32),
    /// A glob that a line's text matches, with spaces ignored.
    Matching(String),
}

/// The kernel takes lines of a page at most.
const MAX_LENGTH: usize = 4096;
/// The kernel's limit on the name of a group or event.
pub(crate) const MAX_NAME_LENGTH: usize = 63;
/// What tells `FILE:LINE` from `FUNC:LINE`. A dot alone does not, as Go's functions have them.
const SOURCE_EXTENSIONS: &str = "c h cc cp cpp cxx c++ hh hpp hxx h++ inc inl ipp tcc def rs go s asm m mm cu d zig swift f f90 adb y l";

impl Probe {
    /// Puts its events in this group, in place of the one that was written or would be derived.
    pub fn set_group(&mut self, group: impl Into<String>) {
        self.group = Some(group.into());
    }

    /// The same probe, on the function's return.
    pub fn into_return(self) -> Self {
        Self { is_return: true, ..self }
    }

    fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("it is longer than {MAX_LENGTH} bytes"));
        }
        if text
            .contains(|character: char| code_image::drives_terminal(character) && character != '\t')
        {
            return Err("it has a line break or another control character in it".to_owned());
        }
        let (tokens, rest) = scan::place(text);
        let (group, event, place) = split_event_name(&tokens)?;
        let (point, is_return) = parse_point(place)?;
        let arguments = rest.split_whitespace().map(Argument::parse).collect::<Result<_, _>>()?;
        Ok(Self { group, event, point, is_return, arguments })
    }
}

impl FromStr for Probe {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text.trim())
            .map_err(|problem| Error::Syntax { text: text.chars().take(200).collect(), problem })
    }
}

pub(crate) fn is_source_file(name: &str) -> bool {
    let is_source = |(_, extension): (_, &str)| {
        SOURCE_EXTENSIONS.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
    };
    name.rsplit_once('.').is_some_and(is_source)
}

type EventNameAndRest<'a> = (Option<String>, Option<String>, &'a [Token]);

fn split_event_name(tokens: &[Token]) -> Result<EventNameAndRest<'_>, String> {
    let Some(equals) =
        tokens.iter().take_while(|token| !token.is(';')).position(|token| token.is('='))
    else {
        return Ok((None, None, tokens));
    };
    let name = scan::text(&tokens[..equals]);
    let (group, event) =
        name.split_once(':').map_or((None, name.as_str()), |(group, event)| (Some(group), event));
    if let Some(bad) = group
        .into_iter()
        .chain([event])
        .find(|name| !is_identifier(name) || name.len() > MAX_NAME_LENGTH)
    {
        return Err(format!(
            "`{bad}` cannot name an event or group; use up to {MAX_NAME_LENGTH} letters, digits and underscores"
        ));
    }
    Ok((group.map(str::to_owned), Some(event.to_owned()), &tokens[equals + 1..]))
}

/// The point, and whether it is a return.
fn parse_point(tokens: &[Token]) -> Result<(Point, bool), String> {
    if let Some(marker) = parse_marker(tokens) {
        return Ok((marker, false));
    }
    let mut parts = parts(tokens).into_iter();
    let name = parts
        .next()
        .filter(|name| !name.is_empty())
        .ok_or("it names no function, file or address")?;
    let (mut file, mut within, mut is_return) = (None, PlaceInFunction::Entry, false);
    for part in parts {
        let value = scan::text(&part[1..]);
        let position = match part[0].character {
            '@' if file.is_none() && !value.is_empty() => {
                file = Some(value);
                continue;
            }
            '%' if value.eq_ignore_ascii_case("return") => {
                is_return = true;
                continue;
            }
            '+' => number(&value).map(PlaceInFunction::Offset),
            ':' => value.parse().ok().map(|line| PlaceInFunction::Lines(Lines::Number(line))),
            ';' if !value.is_empty() => Some(PlaceInFunction::Lines(Lines::Matching(value))),
            _ => None,
        };
        if within != PlaceInFunction::Entry {
            return Err("it can have only one of +OFFSET, :LINE and ;PATTERN".to_owned());
        }
        within = position.ok_or_else(|| {
            format!("`{}` is none of @FILE, +OFFSET, :LINE, ;PATTERN and %return", scan::text(part))
        })?;
    }

    let text = scan::text(name);
    let point = match (within, file) {
        (PlaceInFunction::Lines(lines), None) if is_source_file(&text) => {
            Point::File { file: text, lines }
        }
        (PlaceInFunction::Entry, None)
            if text.starts_with(|first: char| first.is_ascii_digit()) =>
        {
            let address = number(&text).filter(|_| text.to_ascii_lowercase().starts_with("0x"));
            Point::Address(
                address.ok_or_else(|| format!("`{text}` is not an address such as 0x401136"))?,
            )
        }
        (within, file) => Point::Function { name: NamePattern::from_tokens(name), file, within },
    };
    Ok((point, is_return))
}

/// Cuts before each character that starts a suffix.
fn parts(tokens: &[Token]) -> Vec<&[Token]> {
    let mut starts = vec![0];
    for (index, &token) in tokens.iter().enumerate() {
        let before_digit =
            tokens.get(index + 1).is_some_and(|next| next.character.is_ascii_digit());
        let repeats = index > 0 && tokens[index - 1] == token;
        if token.is(';') {
            starts.push(index);
            break;
        }
        if token.is('%')
            || (token.is('@') && !repeats)
            || (before_digit && (token.is('+') || token.is(':') && !repeats))
        {
            starts.push(index);
        }
    }
    starts.push(tokens.len());
    starts.windows(2).map(|bounds| &tokens[bounds[0]..bounds[1]]).collect()
}

/// `%[[sdt_]PROVIDER:]NAME` or `sdt_PROVIDER:NAME`.
fn parse_marker(tokens: &[Token]) -> Option<Point> {
    let is_marked = tokens.first()?.is('%');
    let text = scan::text(&tokens[usize::from(is_marked)..]);
    let (provider, name) = text
        .split_once(':')
        .map_or((None, text.as_str()), |(provider, name)| (Some(provider), name));
    let bare_provider = provider.and_then(|provider| provider.strip_prefix("sdt_"));
    let is_marker = is_marked
        || bare_provider.is_some()
            && name.starts_with(|letter: char| !letter.is_ascii_digit() && letter != ':');
    is_marker.then(|| Point::Marker {
        provider: bare_provider.or(provider).map(NamePattern::new),
        name: NamePattern::new(name),
    })
}

fn number(text: &str) -> Option<u64> {
    match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The function's name, file and position, whether it is a return, and the arguments.
    fn function(text: &str) -> String {
        let probe: Probe = text.parse().unwrap();
        let Point::Function { name, file, within } = probe.point else {
            panic!("{text} is {:?}", probe.point)
        };
        let arguments: Vec<_> =
            probe.arguments.iter().map(|argument| format!("|{argument}")).collect();
        let suffix = if probe.is_return { "|return" } else { "" };
        format!("{name}|{}|{within:?}{suffix}{}", file.unwrap_or_default(), arguments.concat())
    }

    #[test]
    fn names_need_no_escapes() {
        for (text, expected) in [
            ("  parse  n  id=job->id:u32\r\n", "parse||Entry|n|id=job->id:u32"),
            (
                "ns::Foo::bar(int, char*) const%return $retval",
                "ns::Foo::bar(int, char*) const||Entry|return|$retval",
            ),
            (
                "<app::Json as core::fmt::Debug>::fmt:3",
                "<app::Json as core::fmt::Debug>::fmt||Lines(Number(3))",
            ),
            ("a/b.(*T).M+0x10", "a/b.(*T).M||Offset(16)"),
            ("main.run:2", "main.run||Lines(Number(2))"),
            ("Big::operator+=%return", "Big::operator+=||Entry|return"),
            ("operator<< x", "operator<<||Entry|x"),
            ("operator new", "operator new||Entry"),
            ("parse@c++/json.cc;n=* n", "parse|c++/json.cc|Lines(Matching(\"n=*\"))|n"),
            ("memcpy\\@GLIBC_2.2.5", "memcpy@GLIBC_2.2.5||Entry"),
            ("memcpy@@GLIBC_2.14", "memcpy|@GLIBC_2.14|Entry"),
        ] {
            assert_eq!(function(text), expected);
        }
    }

    #[test]
    fn other_places_are_told_from_functions() {
        let point = |text: &str| text.parse::<Probe>().unwrap().point;
        assert_eq!(
            point("src/json.c:12"),
            Point::File { file: "src/json.c".into(), lines: Lines::Number(12) }
        );
        assert_eq!(point("g:e=0X4011aB"), Point::Address(0x4011ab));
        assert_eq!(point("sdt_libc:setjmp"), point("%libc:setjmp"));
        assert_eq!(function("sdt_init:4"), "sdt_init||Lines(Number(4))");
    }

    #[test]
    fn nonsense_is_refused() {
        for text in [
            "",
            "e=",
            "a-b=f",
            "f\np:x /bin/sh:0",
            "f%ret",
            "f+1:2",
            "f+1x",
            "f 1=x",
            "f x:",
            "12",
            "f@",
        ] {
            assert!(matches!(text.parse::<Probe>(), Err(Error::Syntax { .. })), "{text:?}");
        }
    }
}

//! Reads a file's statements, and where each is.

use std::ops::Range;

use crate::name::{Name, is_in_word};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// One `name = value`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Setting {
    /// Its name, with its section's.
    pub name: Name,
    /// Its value, without quotes and escapes. A name that stands alone has the value `true`.
    pub value: String,
    /// From the end of its name to the end of its value.
    pub(crate) assignment: Range<usize>,
    /// The start of the next line.
    pub(crate) end: usize,
}

impl Setting {
    /// Its value as a boolean, in any of the usual spellings.
    pub fn as_bool(&self) -> Option<bool> {
        match self.value.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" | "" => Some(false),
            other => other.parse::<i64>().ok().map(|number| number != 0),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Statements {
    pub(crate) settings: Vec<Setting>,
    /// Counted from 1.
    pub(crate) bad_lines: Vec<usize>,
}

pub(crate) fn parse(text: &[u8]) -> Statements {
    let position = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut scanner = Scanner { text, position };
    let mut statements = Statements::default();
    let mut section = None;
    let mut line_number = 1;
    while scanner.position < text.len() {
        let start = scanner.position;
        let line = scanner.line(&mut section);
        scanner.take_while(|byte| byte != b'\n');
        scanner.take(b'\n');
        match line {
            Some(Line::Setting(setting)) => {
                statements.settings.push(Setting { end: scanner.position, ..setting });
            }
            Some(Line::Other) => {}
            None => statements.bad_lines.push(line_number),
        }
        line_number += text[start..scanner.position].iter().filter(|&&byte| byte == b'\n').count();
    }
    statements
}

enum Line {
    Setting(Setting),
    /// A blank, a comment or a section's heading.
    Other,
}

struct Scanner<'a> {
    text: &'a [u8],
    position: usize,
}

impl<'a> Scanner<'a> {
    /// Reads up to the line's end or its comment. `None` is a line that makes no sense.
    fn line(&mut self, section: &mut Option<String>) -> Option<Line> {
        self.skip_blanks();
        if self.take(b'[') {
            // The settings under a bad heading must not be taken for those of the section before.
            *section = self.heading();
            section.as_ref()?;
            self.skip_blanks();
        }
        if self.is_at_end_of_statement() {
            return Some(Line::Other);
        }
        let key = lower_case(self.take_while(is_in_word))?;
        let name = Name { section: section.clone()?, key };
        let start = self.position;
        self.skip_blanks();
        let (value, end) =
            if self.is_at_end_of_statement() { ("true".into(), start) } else { self.value()? };
        Some(Line::Setting(Setting { name, value, assignment: start..end, end }))
    }

    /// `name]` or `name "part"]`, which stands for `name.part`.
    fn heading(&mut self) -> Option<String> {
        self.skip_blanks();
        let mut name = lower_case(self.take_while(|byte| is_in_word(byte) || byte == b'.'))?;
        self.skip_blanks();
        if self.take(b'"') {
            let part = lower_case(self.take_while(|byte| byte != b'"' && byte != b'\n'))?;
            name = format!("{name}.{part}");
            self.take(b'"');
            self.skip_blanks();
        }
        self.take(b']').then_some(name)
    }

    /// The value after an equals sign, and where it ends.
    fn value(&mut self) -> Option<(String, usize)> {
        if !self.take(b'=') {
            return None;
        }
        let (mut value, mut end) = (Vec::new(), self.position);
        let (mut is_quoted, mut follows_blank) = (false, false);
        while let Some(byte) = self.peek().filter(|&byte| byte != b'\n')
            && (is_quoted || !self.is_at_end_of_statement())
        {
            self.position += 1;
            if !is_quoted && byte.is_ascii_whitespace() {
                follows_blank = !value.is_empty();
                continue;
            }
            if std::mem::take(&mut follows_blank) {
                value.push(b' ');
            }
            match byte {
                b'"' => is_quoted = !is_quoted,
                b'\\' => value.extend(self.escape()?),
                _ => value.push(byte),
            }
            end = self.position;
        }
        (!is_quoted).then(|| (String::from_utf8_lossy(&value).into_owned(), end))
    }

    /// What a backslash and the next byte stand for. At the end of a line they join it to the next.
    fn escape(&mut self) -> Option<&'static [u8]> {
        self.take(b'\r');
        let byte = self.peek()?;
        self.position += 1;
        Some(match byte {
            b'\n' => b"",
            b'n' => b"\n",
            b't' => b"\t",
            b'b' => b"\x08",
            b'"' => b"\"",
            b'\\' => b"\\",
            _ => return None,
        })
    }

    fn is_at_end_of_statement(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b'#' | b';'))
    }

    fn peek(&self) -> Option<u8> {
        self.text.get(self.position).copied()
    }

    fn take(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.position += usize::from(is_there);
        is_there
    }

    fn take_while(&mut self, is_wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.text[self.position..];
        let length = rest.iter().take_while(|&&byte| is_wanted(byte)).count();
        self.position += length;
        &rest[..length]
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| byte != b'\n' && byte.is_ascii_whitespace());
    }
}

fn lower_case(word: &[u8]) -> Option<String> {
    (!word.is_empty()).then(|| String::from_utf8_lossy(word).to_ascii_lowercase())
}

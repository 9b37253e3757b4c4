//! The texts of `probe -L` and `probe -V`.

use std::collections::BTreeSet;
use std::path::Path;

use super::die::Die;
use super::location::expressions;
use super::{Fetcher, Lines, SourceError, text, types};

/// How many lines follow the last one with code, when no end is given.
const TRAILING_LINES: u32 = 3;

/// `PLACE[:FIRST[+COUNT|-LAST]]`.
#[derive(Debug, PartialEq)]
pub(crate) struct LineRange<'t> {
    pub(crate) place: &'t str,
    first: u32,
    last: Option<u32>,
}

impl<'t> LineRange<'t> {
    pub(crate) fn parse(text: &'t str) -> Result<Self, SourceError> {
        let bad = |reason| SourceError::BadRange { range: text.to_owned(), reason };
        let text = text.trim();
        let split = text.rsplit_once(':').filter(|(place, _)| !place.ends_with([':', '\\']));
        let Some((place, range)) = split else {
            return Ok(Self { place: text, first: 0, last: None });
        };
        let number =
            |text: &str| text.trim().parse::<u32>().map_err(|_| bad("a line must be a number"));
        let (first, last) = if let Some((first, count)) = range.split_once('+') {
            let more = number(count)?.checked_sub(1).ok_or_else(|| bad("it is empty"))?;
            (number(first)?, Some(number(first)?.saturating_add(more)))
        } else if let Some((first, last)) = range.split_once('-') {
            (number(first)?, Some(number(last)?))
        } else {
            (number(range)?, None)
        };
        if last.is_some_and(|last| last < first) {
            return Err(bad("it ends before it starts"));
        }
        Ok(Self { place, first, last })
    }

    /// The source, with a number on each line that can be probed.
    pub(crate) fn list(
        &self,
        lines: &Lines<'_>,
        folder: Option<&Path>,
    ) -> Result<String, SourceError> {
        let (path, text) = text::read(lines.file, folder)?;
        let numbers: BTreeSet<_> = lines.numbers().collect();
        let first = lines.base.saturating_add(self.first).max(1);
        let last = match self.last {
            Some(last) => lines.base.saturating_add(last),
            None => numbers.last().map_or(0, |last| last.saturating_add(TRAILING_LINES)),
        };
        if first > last || first as usize > text.len() {
            let range = format!("{}:{}", self.place, self.first);
            return Err(SourceError::BadRange { range, reason: "it starts after the code ends" });
        }
        let function = lines.function_name().map(|name| format!("{name}@")).unwrap_or_default();
        let mut listing = format!("<{function}{}:{}>\n", path.display(), first - lines.base);
        for (number, line) in (first..=last).zip(&text[first as usize - 1..]) {
            let label = numbers.contains(&number).then(|| (number - lines.base).to_string());
            listing += &format!("{:>7}  {line}\n", label.unwrap_or_default());
        }
        Ok(printable(&listing))
    }
}

impl Fetcher<'_, '_> {
    /// The variables that can be fetched at the site, below a line that names it as `label`.
    pub(crate) fn list(&self, label: &str, wants: &dyn Fn(&str) -> bool, externs: bool) -> String {
        let globals = if externs { self.site.globals() } else { Vec::new() };
        let rows: BTreeSet<_> = (self.site.locals().iter().chain(&globals))
            .filter_map(|variable| Some((variable, variable.name()?)))
            .filter(|(variable, name)| wants(name) && self.reaches(variable))
            .map(|(variable, name)| format!("\t\t{}\t{name}\n", types::name(variable.type_of())))
            .collect();
        below_label(label, rows)
    }

    /// The same with each local's ranges. `[VAL]` marks what can be fetched at the site, `[INV]` what
    /// cannot, and `[EXT]` a global.
    pub(crate) fn list_ranges(
        &self,
        label: &str,
        wants: &dyn Fn(&str) -> bool,
        externs: bool,
    ) -> String {
        let described = |variable: &Die<'_>| {
            let name = variable.name().filter(|name| wants(name))?;
            Some(format!("{}\t{name}", types::name(variable.type_of())))
        };
        let globals = if externs { self.site.globals() } else { Vec::new() };
        let reached = globals.iter().filter(|global| self.reaches(global));
        let mut rows: BTreeSet<_> =
            reached.filter_map(described).map(|global| format!("\t\t[EXT]\t{global}\n")).collect();
        for local in self.site.locals() {
            let (is_reached, ranges) = (self.reaches(&local), self.ranges_of(&local));
            if let Some(variable) = described(&local).filter(|_| is_reached || !ranges.is_empty()) {
                let mark = if is_reached { "VAL" } else { "INV" };
                let function = self.site.function_name().unwrap_or_default();
                let ranges = if ranges.is_empty() {
                    String::new()
                } else {
                    format!("\t@<{function}+[{}]>", ranges.join(","))
                };
                rows.insert(format!("\t\t[{mark}]\t{variable}{ranges}\n"));
            }
        }
        below_label(label, rows)
    }

    /// Where it has a place, in bytes from its function's entry.
    fn ranges_of(&self, variable: &Die<'_>) -> Vec<String> {
        let holder = variable.holder(gimli::DW_AT_location);
        let places = holder.map(|holder| expressions(&holder, gimli::DW_AT_location));
        let mut ranges = Vec::from_iter(places.into_iter().flatten().map(|(range, _)| range));
        // A single expression holds for all of the variable's scope.
        if ranges.first() == Some(&(0..u64::MAX)) {
            ranges = self.site.scope_of(variable).ranges();
        }
        let entry = self.site.entry().unwrap_or(0);
        let offset = |address: u64| address.wrapping_sub(entry).cast_signed();
        let filled = ranges.into_iter().filter(|range| !range.is_empty());
        filled.map(|range| format!("{}-{}", offset(range.start), offset(range.end))).collect()
    }
}

fn below_label(label: &str, rows: BTreeSet<String>) -> String {
    let none = if rows.is_empty() { "\t\t(No matched variables)\n" } else { "" };
    printable(&format!("\t@<{label}>\n{}{none}", String::from_iter(rows)))
}

/// Keeps a file's text from driving the terminal.
fn printable(text: &str) -> String {
    code_image::escape_controls(text, code_image::Escape::Fixed('?'), &['\t', '\n'])
}

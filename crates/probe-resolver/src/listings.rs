//! What can be probed in the source: `probe -L` and `probe -V`.

use std::fmt;

use crate::copies::Place;
use crate::resolve::place_text;
use crate::source::{Fetcher, LineRange};
use crate::syntax::{Lines, PlaceInFunction, Point};
use crate::{Error, NameFilter, Probe, Target};

impl Target {
    /// The source of `FUNC[@FILE][:FIRST[+COUNT|-LAST]]` or `FILE[:FIRST[+COUNT|-LAST]]`, with a
    /// number on each line that can be probed.
    pub fn lines(&self, range: &str) -> Result<impl fmt::Display + use<>, Error> {
        let range = LineRange::parse(range)?;
        let dwarf = self.dwarf();
        // With a line, a probe's syntax tells a file from a function.
        let all = match format!("{}:1", range.place).parse::<Probe>()?.point {
            Point::Function { name, file, .. } => {
                self.function_lines(dwarf.as_ref(), &name, file.as_deref())?
            }
            Point::File { file, .. } => self.file_lines(dwarf.as_ref(), &file)?,
            Point::Address(_) | Point::Marker { .. } => {
                let problem = "lines are listed for a function or a source file".to_owned();
                return Err(Error::Syntax { text: range.place.to_owned(), problem });
            }
        };
        let folder = self.options.source_folder.as_deref();
        Ok(all.iter().map(|lines| range.list(lines, folder)).collect::<Result<String, _>>()?)
    }

    /// The variables that pass `filter` and can be recorded at each place of `probe`. With
    /// `externs`, the globals of the same source file are among them.
    pub fn variables(
        &self,
        probe: &Probe,
        filter: &NameFilter,
        externs: bool,
    ) -> Result<impl fmt::Display + use<>, Error> {
        let wants = |name: &str| filter.matches(name);
        self.list_places(probe, |fetcher, label| fetcher.list(label, &wants, externs))
    }

    /// As [`variables`](Self::variables), with the parts of its function in which each has a place.
    /// Those that have one only elsewhere are listed too.
    pub fn variable_ranges(
        &self,
        probe: &Probe,
        filter: &NameFilter,
        externs: bool,
    ) -> Result<impl fmt::Display + use<>, Error> {
        let wants = |name: &str| filter.matches(name);
        self.list_places(probe, |fetcher, label| fetcher.list_ranges(label, &wants, externs))
    }

    fn list_places(
        &self,
        probe: &Probe,
        list: impl Fn(&Fetcher<'_, '_>, &str) -> String,
    ) -> Result<String, Error> {
        let dwarf = self.dwarf();
        let detail = match &probe.point {
            Point::Function { within: PlaceInFunction::Offset(offset), .. } => format!("+{offset}"),
            Point::Function { within: PlaceInFunction::Lines(lines), .. }
            | Point::File { lines, .. } => match lines {
                Lines::Number(line) => format!(":{line}"),
                Lines::Matching(pattern) => format!(";{pattern}"),
            },
            _ => String::new(),
        };
        let mut text = format!("Available variables at {}{detail}\n", place_text(probe));
        let mut places = self.places(dwarf.as_ref(), probe)?;
        let label = |place: &Place<'_>| {
            let address = place.site.address.0;
            place.site.function.map_or(format!("{address:#x}"), |function| {
                let name = self.shown(self.functions.name(function));
                format!("{name}+{}", address.wrapping_sub(function.start.0))
            })
        };
        let labels: Vec<_> = places.iter().map(label).collect();
        let scopes = self.scopes_of(dwarf.as_ref(), probe, &mut places, "a list of variables")?;
        for (label, scope) in labels.iter().zip(&scopes) {
            let Some(scope) = scope else { continue };
            text += &self.with_fetcher(scope, |fetcher| list(fetcher, label));
        }
        Ok(text)
    }
}

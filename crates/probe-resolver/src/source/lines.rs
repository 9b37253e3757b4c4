//! The instructions at which source lines begin.

use std::collections::BTreeMap;
use std::path::Path;

use super::die::Die;
use super::dwarf::{Dwarf, Unit};
use super::scope::Site;

/// The lines of one file that have code, within one function or the whole file.
pub(crate) struct Lines<'a> {
    pub(super) file: &'a Path,
    /// The line of the function's declaration, which relative lines count from; 0 for a file.
    pub(super) base: u32,
    /// The copies of the function; none for a file.
    functions: Vec<Site<'a>>,
    starts: BTreeMap<u32, Vec<LineStart<'a>>>,
}

#[derive(Clone, Copy)]
struct LineStart<'a> {
    unit: &'a Unit<'a>,
    address: u64,
    /// `None` for the entry of a function or an inlined copy.
    column: Option<u32>,
    /// Whether it covers no code, and only marks where a statement begins.
    is_marker: bool,
}

impl<'a> Dwarf<'a> {
    /// The lines of each source file that `name` is the end of.
    pub(crate) fn lines_of_files(&'a self, name: &str) -> Vec<Lines<'a>> {
        let mut all: Vec<Lines<'a>> = Vec::new();
        for unit in
            self.units().filter(|unit| unit.files().iter().any(|path| names_file(name, path)))
        {
            let files = unit.lines().files().iter().filter(|file| names_file(name, file));
            for file in files.collect::<std::collections::BTreeSet<_>>() {
                Lines::of(&mut all, file, 0).add(unit, |_| true);
            }
        }
        all.retain(|lines| !lines.starts.is_empty());
        all
    }
}

impl<'a> Lines<'a> {
    /// The lines of each function that `copies` are copies of, and `parts` were split off.
    pub(crate) fn of_functions(copies: &[Site<'a>], parts: &[Site<'a>]) -> Vec<Self> {
        let mut all = Vec::new();
        for (index, copy) in copies.iter().chain(parts).enumerate() {
            let Some((file, base)) = copy.function.declared_at() else { continue };
            let ranges = copy.function.ranges();
            let lines = Self::of(&mut all, file, base);
            lines.functions.extend(copies.get(index).cloned());
            lines.add(copy.function.unit, |address| {
                address == copy.address || ranges.iter().any(|range| range.contains(&address))
            });
        }
        for lines in &mut all {
            // What remains of other functions, inlined here or around here, is theirs.
            let mut starts = std::mem::take(&mut lines.starts).split_off(&lines.base);
            starts.retain(|&line, starts| {
                starts.retain(|start| lines.site(line, start).is_some());
                !starts.is_empty()
            });
            starts.entry(lines.base).or_default();
            lines.starts = starts;
        }
        all
    }

    fn of<'v>(all: &'v mut Vec<Self>, file: &'a Path, base: u32) -> &'v mut Self {
        let index = all.iter().position(|lines| (lines.file, lines.base) == (file, base));
        let index = index.unwrap_or_else(|| {
            all.push(Self { file, base, functions: Vec::new(), starts: BTreeMap::new() });
            all.len() - 1
        });
        &mut all[index]
    }

    fn add(&mut self, unit: &'a Unit<'a>, holds: impl Fn(u64) -> bool) {
        let is_ours: Vec<_> = unit.lines().files().iter().map(|file| file == self.file).collect();
        for row in unit.lines().rows().iter().filter(|row| row.is_statement && row.line != 0) {
            if is_ours.get(row.file as usize) == Some(&true) && holds(row.address.0) {
                let (column, is_marker) = (Some(row.column), row.size == 0);
                let start = LineStart { unit, address: row.address.0, column, is_marker };
                self.starts.entry(row.line).or_default().push(start);
            }
        }
        for (address, function) in unit.functions(&holds) {
            let lines = [function.called_at(), function.declared_at()].into_iter().flatten();
            for (_, line) in lines.filter(|(file, _)| *file == self.file) {
                self.starts.entry(line).or_default().push(LineStart {
                    unit,
                    address,
                    column: None,
                    is_marker: false,
                });
            }
        }
    }

    pub(super) fn function_name(&self) -> Option<&'a str> {
        self.functions.first()?.function_name()
    }

    /// The numbers in the file of the lines that have code.
    pub(super) fn numbers(&self) -> impl DoubleEndedIterator<Item = u32> {
        self.starts.keys().copied()
    }

    /// Where to catch each run of a line of the file once.
    pub(super) fn sites(&self, line: u32) -> Vec<Site<'a>> {
        if line == self.base {
            return self.functions.clone();
        }
        let mut by_copy = BTreeMap::<usize, Vec<_>>::new();
        for start in self.starts.get(&line).into_iter().flatten() {
            if let Some(site) = self.site(line, start) {
                by_copy.entry(site.function.offset()).or_default().push((site, start));
            }
        }
        let mut sites = Vec::new();
        for mut starts in by_copy.into_values() {
            starts.sort_by_key(|(site, start)| (site.address, start.column.is_none()));
            // A line has a row for each of its parts, and most say nothing of how often it runs.
            // GCC, though, marks each copy that it makes of a statement, as of a loop's body.
            let column = starts[0].1.column;
            starts.retain(|(_, start)| start.column == column);
            let is_marked = column.is_some() && starts.iter().any(|(_, start)| start.is_marker);
            let (first, _) = starts.remove(0);
            if is_marked && first.is_optimised() && !first.is_declared_on(line) {
                sites.extend(starts.into_iter().map(|(site, _)| site));
            }
            sites.push(first);
        }
        sites.sort_by_key(|site| site.address);
        sites.dedup_by_key(|site| site.address);
        sites
    }

    fn site(&self, line: u32, start: &LineStart<'a>) -> Option<Site<'a>> {
        let (function, first) = function_of_line(start.unit, start.address, self.file, line)?;
        (self.functions.is_empty() || first == Some(self.base))
            .then_some(Site { address: start.address, function })
    }
}

impl Site<'_> {
    /// `FUNC[:LINE]` and the file, for the innermost function that the instruction is in.
    pub(crate) fn describe(&self, is_entry: bool) -> Option<(String, &Path)> {
        if is_entry {
            return Some((self.function_name()?.to_owned(), self.function.declared_at()?.0));
        }
        let unit = self.function.unit;
        let row = unit.lines().row_at(code_image::LinkAddr(self.address))?;
        let file = unit.lines().files().get(row.file as usize)?;
        let (function, first) = function_of_line(unit, self.address, file, row.line)?;
        Some((format!("{}:{}", function.name()?, row.line - first?), file))
    }

    /// Whether it is the entry of a function that is declared on that line.
    pub(crate) fn is_declared_on(&self, line: u32) -> bool {
        self.function.entry_address() == Some(self.address)
            && self.function.declared_at().is_some_and(|(_, first)| first == line)
    }
}

/// Of the functions at an instruction, a line is in the last one declared before it. That one's
/// first line is given too; without it, the function is merely the innermost.
fn function_of_line<'a>(
    unit: &'a Unit<'a>,
    address: u64,
    file: &Path,
    line: u32,
) -> Option<(Die<'a>, Option<u32>)> {
    let with_first_line = |function: Die<'a>| {
        let declared =
            function.declared_at().filter(|&(path, first)| path == file && first <= line);
        (function, declared.map(|(_, first)| first))
    };
    let functions = unit.scopes_at(address).into_iter().filter(Die::is_function);
    functions.map(with_first_line).min_by_key(|(_, first)| std::cmp::Reverse(*first))
}

/// Whether `name` is `path`, or its last components.
pub(super) fn names_file(name: &str, path: &Path) -> bool {
    path.ends_with(name.trim_start_matches("./"))
}

//! Source files: reading them, and picking their lines by number or by pattern.

use std::path::{Path, PathBuf};

use super::{Lines, Site, SourceError};
use crate::names::NamePattern;

/// The lines of a source file. Under `folder`, it is looked for by ever fewer of its directories.
pub(super) fn read(
    path: &Path,
    folder: Option<&Path>,
) -> Result<(PathBuf, Vec<String>), SourceError> {
    let parts: Vec<_> = path.strip_prefix("/").unwrap_or(path).iter().collect();
    let moved = folder.and_then(|folder| {
        let mut paths =
            (0..parts.len()).map(|skip| folder.join(PathBuf::from_iter(&parts[skip..])));
        paths.find(|path| path.is_file())
    });
    let path = moved.unwrap_or_else(|| path.to_owned());
    match code_image::read_regular_file(&path) {
        Ok(bytes) => {
            Ok((path, String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect()))
        }
        Err(reason) => Err(SourceError::UnreadableSource { path, reason }),
    }
}

/// The sites of a line, which counts from each function's declaration or file's start.
pub(crate) fn sites_of_line<'a>(
    all: &[Lines<'a>],
    place: &str,
    line: u32,
) -> Result<Vec<Site<'a>>, SourceError> {
    let sites: Vec<_> =
        all.iter().flat_map(|lines| lines.sites(lines.base.saturating_add(line))).collect();
    if !sites.is_empty() {
        return Ok(sites);
    }
    let numbers = || all.iter().flat_map(|lines| lines.numbers().map(|number| number - lines.base));
    let nearest = [
        numbers().filter(|&number| number < line).max(),
        numbers().filter(|&number| number > line).min(),
    ];
    let nearest = nearest.into_iter().flatten().collect();
    Err(SourceError::NoCodeAtLine { place: place.to_owned(), line, nearest })
}

/// The sites of the lines that match a glob, with white space ignored in both.
pub(crate) fn sites_matching<'a>(
    all: &[Lines<'a>],
    place: &str,
    pattern: &str,
    folder: Option<&Path>,
) -> Result<Vec<Site<'a>>, SourceError> {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let glob = NamePattern::new(&squeeze(pattern));
    let mut sites = Vec::new();
    for lines in all {
        let (_, text) = read(lines.file, folder)?;
        let matches = |number: &u32| {
            let line = number.checked_sub(1).and_then(|index| text.get(index as usize));
            line.is_some_and(|line| glob.matches(&squeeze(line)))
        };
        sites.extend(lines.numbers().filter(matches).flat_map(|number| lines.sites(number)));
    }
    if sites.is_empty() {
        let (place, pattern) = (place.to_owned(), pattern.to_owned());
        return Err(SourceError::NoMatchingLine { place, pattern });
    }
    Ok(sites)
}

//! Finds the functions that an address filter names, in a file or in the running kernel.

use std::fs;
use std::ops::Range;

use code_image::{Image, Kallsyms, LinkAddr, RawSymbol, demangle};

use super::syntax::Choice;

/// Its ranges are offsets in a file, or the kernel's addresses.
pub(super) enum Code {
    File { path: String, image: Box<Image> },
    Kernel,
}

impl Code {
    pub(super) fn open(file: Option<&str>) -> Result<Self, String> {
        let Some(file) = file else { return Ok(Self::Kernel) };
        // A decoder compares this with the paths of mappings.
        let path =
            fs::canonicalize(file).map_err(|cause| format!("cannot find {file}: {cause}"))?;
        let image = Box::new(Image::open(&path).map_err(|cause| format!("{file}: {cause}"))?);
        let path = path.to_str().filter(|path| !path.contains([' ', ',', '\n']));
        let path = path.ok_or("the kernel takes no path with a space or a comma")?;
        Ok(Self::File { path: path.to_owned(), image })
    }

    pub(super) fn path(&self) -> Option<&str> {
        match self {
            Self::File { path, .. } => Some(path),
            Self::Kernel => None,
        }
    }

    /// All of the code.
    pub(super) fn extent(&self) -> Result<Range<u64>, String> {
        let ranges: Vec<_> = match self {
            Self::File { image, .. } => {
                image.code_ranges().iter().map(|range| range.start.0..range.end.0).collect()
            }
            Self::Kernel => {
                self.symbols()?.iter().map(|symbol| symbol.value..symbol.value).collect()
            }
        };
        let start = ranges.iter().map(|range| range.start).min();
        let end = ranges.iter().map(|range| range.end).max();
        let (start, end) = start.zip(end).ok_or("the file has no code")?;
        self.locate(start..end)
    }

    pub(super) fn function(&self, name: &str, choice: Choice) -> Result<Range<u64>, String> {
        let symbols = self.symbols()?;
        let is_meant = |symbol: &&RawSymbol| {
            (symbol.name == name || demangle(symbol.name.as_bytes()).as_deref() == Some(name))
                && (choice != Choice::Global || symbol.is_global())
        };
        let mut found: Vec<_> = symbols.iter().filter(is_meant).collect();
        found.sort_by_key(|symbol| symbol.value);
        found.dedup_by_key(|symbol| symbol.value);
        let (owner, count) = (self.path().unwrap_or("the kernel"), found.len());
        let symbol = match (choice, &found[..]) {
            (Choice::Global, []) => return Err(format!("{owner} has no global function {name}")),
            (_, []) => return Err(format!("{owner} has no function {name}")),
            (Choice::Nth(number), _) if number <= count => found[number - 1],
            (Choice::Only | Choice::Global, [only]) => only,
            _ => {
                return Err(format!(
                    "{owner} has {count} of the name {name}; choose by address order, from \
                     '{name} #1' to '{name} #{count}'"
                ));
            }
        };
        // kallsyms gives no sizes, and nor does all assembly.
        let next = symbols.iter().map(|other| other.value).filter(|&at| at > symbol.value).min();
        let end = match symbol.size {
            0 => next.unwrap_or(symbol.value),
            size => symbol.value.saturating_add(size),
        };
        self.locate(symbol.value..end)
    }

    fn symbols(&self) -> Result<Vec<RawSymbol>, String> {
        if let Self::File { path, image } = self {
            return image.raw_symbols().map_err(|cause| format!("{path}: {cause}"));
        }
        let text = fs::read("/proc/kallsyms").unwrap_or_default();
        let symbols = Kallsyms::raw_symbols(&text).map(|(symbol, _module)| symbol);
        let visible: Vec<_> = symbols.filter(|symbol| symbol.value != 0).collect();
        if visible.is_empty() {
            let problem = "/proc/kallsyms hides the kernel's addresses; for a function of a \
                           program, add '@ FILE'";
            return Err(problem.to_owned());
        }
        Ok(visible)
    }

    fn locate(&self, addresses: Range<u64>) -> Result<Range<u64>, String> {
        let Self::File { path, image } = self else { return Ok(addresses) };
        let start = image.file_offset(LinkAddr(addresses.start));
        let start = start.ok_or_else(|| format!("{path} does not hold that code"))?.0;
        Ok(start..start.saturating_add(addresses.end.saturating_sub(addresses.start)))
    }
}

//! Joins what the symbols and the debug information know of a function or a line.

use std::collections::HashSet;

use code_image::LinkAddr;

use crate::functions::Function;
use crate::names::{NamePattern, short_name, variants};
use crate::repeats::{Instance, PreferredCopy};
use crate::site::Site;
use crate::source::{self, Dwarf, FunctionName};
use crate::syntax::{Argument, Lines, PlaceInFunction};
use crate::{Error, Probe, SourceError, Target};

/// A site, with the function that DWARF sees there if that is known already.
pub(crate) struct Place<'a> {
    pub(crate) site: Site<'a>,
    pub(crate) source: Option<source::Site<'a>>,
}

impl<'a> From<Site<'a>> for Place<'a> {
    fn from(site: Site<'a>) -> Self {
        Self { site, source: None }
    }
}

/// Each body of code that a name means.
#[derive(Default)]
struct Copies<'a> {
    symbols: Vec<&'a Function>,
    /// Those that DWARF describes, inlined or not.
    described: Vec<source::Site<'a>>,
    /// What the compiler split off a function: no way into it, but some of its lines.
    parts: Vec<source::Site<'a>>,
}

impl Target {
    /// `None` if there is none, or it is past reading.
    pub(crate) fn dwarf(&self) -> Option<Dwarf<'_>> {
        let image = self.image.as_ref()?;
        let file =
            [image].into_iter().chain(&self.debug_file).find(|file| file.has_debug_info())?;
        let warn = |error: &_| log::warn!("cannot read the debug information of {self}: {error}");
        Dwarf::new(image, file).inspect_err(warn).ok()
    }

    pub(crate) fn function_places<'a>(
        &'a self,
        dwarf: Option<&'a Dwarf<'a>>,
        (name, file): (&NamePattern, Option<&str>),
        within: &PlaceInFunction,
        probe: &Probe,
    ) -> Result<Vec<Place<'a>>, Error> {
        let offset = match within {
            PlaceInFunction::Entry => None,
            PlaceInFunction::Offset(offset) => Some(*offset),
            PlaceInFunction::Lines(wanted) => {
                let all = self.function_lines(dwarf, name, file)?;
                let suffix = match wanted {
                    Lines::Number(line @ 1..) => format!("_L{line}"),
                    _ => String::new(),
                };
                let sites = self.line_sites(&all, name.as_str(), wanted)?.into_iter();
                return Ok(sites.map(|site| self.place_of(site, Some(name), &suffix)).collect());
            }
        };
        let needs_symbol = probe.is_return || offset.is_some();
        let needs_variables = probe.arguments.iter().any(Argument::needs_debug_info);
        let keep = if needs_variables && !needs_symbol {
            PreferredCopy::InlinedBody
        } else {
            PreferredCopy::Wrapper
        };
        let mut instances = self.instances(self.copies(dwarf, name, file)?);
        instances = self.without_repeats(instances, keep);
        if needs_symbol {
            self.keep_real_functions(&mut instances, name, probe.is_return)?;
        }
        if offset.is_none() {
            self.warn_of_inexact_counts(name, &instances, dwarf.is_some());
        }

        let mut places = Vec::new();
        for Instance { symbol, source } in instances {
            match (symbol, source) {
                (Some(function), source) => {
                    let address = match offset {
                        Some(offset) => self.offset_in(function, offset)?,
                        None => self.functions.entry(function),
                    };
                    let site = Site::new(address, Some(function), self.event_stem(name, function));
                    places.push(Place { site, source });
                }
                (None, Some(mut copy)) if offset.is_none() => {
                    if copy.is_inlined() && !copy.has_stated_entry() {
                        let in_loop =
                            self.body_of_inlined(&copy).and_then(|body| body.entry_in_loop());
                        copy.address = in_loop.unwrap_or(copy.address);
                    }
                    places.push(self.place_of(copy, Some(name), ""));
                }
                (None, _) => {}
            }
        }
        places.sort_by_key(|place| place.site.address);
        Ok(places)
    }

    /// Pairs each symbol with its description.
    fn instances<'a>(&'a self, copies: Copies<'a>) -> Vec<Instance<'a>> {
        let Copies { symbols, mut described, .. } = copies;
        let mut instances = Vec::new();
        for function in symbols {
            let is_it = |copy: &source::Site<'_>| copy.address == function.start.0;
            let source = described.iter().position(is_it).map(|index| described.remove(index));
            instances.push(Instance { symbol: Some(function), source });
        }
        for copy in described {
            let start = LinkAddr(copy.address);
            let mut instance = self.instance(copy);
            instance.symbol.take_if(|function| function.start != start);
            instances.push(instance);
        }
        instances
    }

    /// Leaves what has a return, or else a start for an offset to count from.
    fn keep_real_functions(
        &self,
        instances: &mut Vec<Instance<'_>>,
        name: &NamePattern,
        is_return: bool,
    ) -> Result<(), Error> {
        let is_inlined = |instance: &mut Instance<'_>| {
            instance.symbol.is_none()
                && instance.source.as_ref().is_some_and(|site| site.is_inlined())
        };
        let count = instances.extract_if(.., is_inlined).count();
        if instances.is_empty() {
            return Err(Error::AlwaysInlined { name: name.to_string(), is_return });
        }
        if is_return && count > 0 {
            log::warn!("`{name}` is also inlined at {count} places, which have no return");
        }
        // A return probe on a cold part would overwrite a word that is no return address, and an
        // offset that suits a method may be in the middle of its thunk's instructions.
        let is_unsuitable = |instance: &Instance<'_>| {
            let symbol = instance.symbol.map_or("", |function| self.functions.name(function));
            if is_return { variants::is_cold(symbol) } else { variants::is_thunk(symbol) }
        };
        if !instances.iter().all(is_unsuitable) {
            instances.retain(|instance| !is_unsuitable(instance));
        } else if is_return {
            let problem = "it is jumped to, not called; probe its function's return".to_owned();
            return Err(Error::BadPlace { place: name.to_string(), problem });
        }
        Ok(())
    }

    pub(crate) fn file_places<'a>(
        &'a self,
        dwarf: Option<&'a Dwarf<'a>>,
        file: &str,
        wanted: &Lines,
    ) -> Result<Vec<Place<'a>>, Error> {
        let mut sites = self.line_sites(&self.file_lines(dwarf, file)?, file, wanted)?;
        if let Lines::Number(line) = *wanted {
            sites.retain(|site| !(site.is_declared_on(line) && self.is_part(site)));
        }
        Ok(sites.into_iter().map(|site| self.place_of(site, None, "")).collect())
    }

    pub(crate) fn function_lines<'a>(
        &'a self,
        dwarf: Option<&'a Dwarf<'a>>,
        name: &NamePattern,
        file: Option<&str>,
    ) -> Result<Vec<source::Lines<'a>>, Error> {
        let dwarf = dwarf.ok_or_else(|| self.no_debug_info("a line"))?;
        let Copies { symbols, mut described, parts } = self.copies(Some(dwarf), name, file)?;
        for function in symbols {
            if described.iter().all(|copy| copy.address != function.start.0) {
                described.extend(dwarf.site_at(function.start.0));
            }
        }
        let all = source::Lines::of_functions(&described, &parts);
        if all.is_empty() { Err(self.undescribed(name.as_str(), "a line")) } else { Ok(all) }
    }

    pub(crate) fn file_lines<'a>(
        &self,
        dwarf: Option<&'a Dwarf<'a>>,
        file: &str,
    ) -> Result<Vec<source::Lines<'a>>, Error> {
        let all = dwarf.ok_or_else(|| self.no_debug_info("a line"))?.lines_of_files(file);
        if all.is_empty() {
            return Err(SourceError::NoSuchFile { file: file.to_owned() }.into());
        }
        Ok(all)
    }

    /// For a function that was compiled without `-g`, in a file of which other parts were not.
    pub(crate) fn undescribed(&self, function: &str, need: &str) -> Error {
        Error::NoDebugInfo { target: format!("`{function}` in {self}"), need: need.to_owned() }
    }

    fn line_sites<'a>(
        &'a self,
        all: &[source::Lines<'a>],
        place: &str,
        wanted: &Lines,
    ) -> Result<Vec<source::Site<'a>>, Error> {
        let folder = self.options.source_folder.as_deref();
        let mut sites = match wanted {
            Lines::Number(line) => source::sites_of_line(all, place, *line),
            Lines::Matching(pattern) => source::sites_matching(all, place, pattern, folder),
        }?;
        sites.retain(|site| !(self.options.no_inlines && site.is_inlined()));
        let instances = sites.into_iter().map(|site| self.instance(site)).collect();
        let instances = self.without_repeats(instances, PreferredCopy::InlinedBody);
        let sites: Vec<_> = instances.into_iter().filter_map(|instance| instance.source).collect();
        if sites.is_empty() { Err(only_inlined(place)) } else { Ok(sites) }
    }

    fn copies<'a>(
        &'a self,
        dwarf: Option<&'a Dwarf<'a>>,
        name: &NamePattern,
        file: Option<&str>,
    ) -> Result<Copies<'a>, Error> {
        // `malloc@GLIBC_2.2.5`, which perf wants with its `@` escaped.
        let versioned =
            |version| self.functions.matching(&NamePattern::new(&format!("{name}@{version}")));
        if let Some(found) = file.map(versioned).filter(|found| !found.is_empty()) {
            return Ok(Copies { symbols: self.callable(name, found)?, ..Copies::default() });
        }
        let found = self.find_functions(name);
        let dwarf = match dwarf {
            Some(dwarf) if !matches!(found, Err(Error::IndirectFunction { .. })) => dwarf,
            None if file.is_some() => return Err(self.no_debug_info("`@FILE`")),
            _ => return Ok(Copies { symbols: self.with_thunks(found?, &[]), ..Copies::default() }),
        };

        let mut described = dwarf.functions(&|function| is_named(function, name));
        if described.is_empty() && found.is_err() {
            // As in perf, a method or a function in a namespace may go by its own name alone.
            described = dwarf.functions(&|function| name.matches(without_arguments(function.name)));
        }
        let mut symbols = if described.is_empty() { found? } else { found.unwrap_or_default() };
        if let Some(file) = file {
            described.retain(|copy| copy.is_in_file(file));
            symbols.retain(|symbol| {
                dwarf.site_at(symbol.start.0).is_some_and(|site| site.is_in_file(file))
            });
            if symbols.is_empty() && described.is_empty() {
                return Err(Error::NotInFile { name: name.to_string(), file: file.to_string() });
            }
        }
        let parts = described.extract_if(.., |copy| self.is_part(copy)).collect();
        described.retain(|copy| !(self.options.no_inlines && copy.is_inlined()));
        if symbols.is_empty() && described.is_empty() {
            return Err(only_inlined(name.as_str()));
        }
        let symbols = self.with_thunks(symbols, &described);
        Ok(Copies { symbols, described, parts })
    }

    /// Adds the thunks of what was found, as debug information often has no word of them.
    fn with_thunks<'a>(
        &'a self,
        mut symbols: Vec<&'a Function>,
        described: &[source::Site<'a>],
    ) -> Vec<&'a Function> {
        let described = described.iter().filter_map(|copy| self.instance(copy.clone()).symbol);
        let mut starts: HashSet<_> = symbols.iter().map(|function| function.start).collect();
        let thunks = self.functions.thunks_of(symbols.iter().copied().chain(described));
        symbols.extend(thunks.into_iter().filter(|thunk| starts.insert(thunk.start)));
        symbols
    }

    fn is_part(&self, copy: &source::Site<'_>) -> bool {
        let function = self.functions.at(LinkAddr(copy.address));
        copy.is_split_off()
            || !copy.is_inlined()
                && function.is_some_and(|function| function.symbol.name.contains(".part."))
    }

    /// The event is named after `name` if that is no glob, and otherwise after the function.
    fn place_of<'a>(
        &'a self,
        source: source::Site<'a>,
        name: Option<&NamePattern>,
        suffix: &str,
    ) -> Place<'a> {
        let address = LinkAddr(source.address);
        let function = self.functions.at(address);
        let starting_here = function.filter(|function| function.start == address);
        let address = starting_here.map_or(address, |function| self.functions.entry(function));
        let name = name.filter(|name| !name.is_glob()).map(NamePattern::as_str);
        let name = short_name(name.or(source.symbol_name()).unwrap_or_default());
        Place { site: Site::new(address, function, name + suffix), source: Some(source) }
    }
}

fn only_inlined(place: &str) -> Error {
    Error::InlinesExcluded { place: place.to_owned() }
}

fn is_named(function: &FunctionName<'_>, pattern: &NamePattern) -> bool {
    // Most names fail this, which spares demangling them.
    let is_plausible = pattern.is_glob()
        || pattern.as_str().contains(without_arguments(function.name))
        || function.linkage_name == Some(pattern.as_str());
    is_plausible
        && (function.linkage_name.is_some_and(|name| pattern.matches_symbol(name))
            || match function.scopes {
                [] => pattern.matches_symbol(function.name),
                scopes => {
                    pattern.matches_symbol(&format!("{}::{}", scopes.join("::"), function.name))
                }
            })
}

/// A generic function's name without its type arguments.
fn without_arguments(name: &str) -> &str {
    name.split(['<', '[']).next().unwrap_or(name)
}

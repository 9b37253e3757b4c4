//! Finds the places that a probe means.

use std::collections::HashSet;

use code_image::{LinkAddr, RawKind};
use tracefs::ProbeDefinition;

use crate::copies::Place;
use crate::error::nearest;
use crate::functions::Function;
use crate::names::{NamePattern, short_name, variants};
use crate::site::Site;
use crate::source::Dwarf;
use crate::syntax::{Argument, PlaceInFunction, Point};
use crate::target::Kind;
use crate::{Error, Probe, Target, markers};

impl Target {
    /// A definition for each place that `probe` means. Nothing is installed.
    ///
    /// The places of one function share an event, so that it counts every call.
    pub fn resolve(&self, probe: &Probe) -> Result<Vec<ProbeDefinition>, Error> {
        let dwarf = self.dwarf();
        let places = self.places(dwarf.as_ref(), probe)?;
        if let Some(dwarf) = &dwarf
            && !matches!(probe.point, Point::Function { within: PlaceInFunction::Offset(_), .. })
        {
            self.warn_of_undescribed_copies(dwarf, &places);
        }
        self.definitions(probe, self.with_arguments(dwarf.as_ref(), probe, places)?)
    }

    pub(crate) fn places<'a>(
        &'a self,
        dwarf: Option<&'a Dwarf<'a>>,
        probe: &Probe,
    ) -> Result<Vec<Place<'a>>, Error> {
        self.check_return(probe)?;
        let places = match &probe.point {
            Point::Function { name, file, within } => {
                self.function_places(dwarf, (name, file.as_deref()), within, probe)?
            }
            Point::File { file, lines } => self.file_places(dwarf, file, lines)?,
            Point::Address(address) => vec![self.address_site(LinkAddr(*address))?.into()],
            Point::Marker { provider, name } => {
                let sites = markers::sites(self, provider.as_ref(), name, &probe.arguments)?;
                sites.into_iter().map(Place::from).collect()
            }
        };
        let (count, limit) = (places.len(), self.options.max_probes);
        if count > limit {
            return Err(Error::TooManyPlaces { probe: place_text(probe), count, limit });
        }
        Ok(places)
    }

    pub(crate) fn no_debug_info(&self, need: &str) -> Error {
        Error::NoDebugInfo { target: self.to_string(), need: need.to_owned() }
    }

    fn check_return(&self, probe: &Probe) -> Result<(), Error> {
        let place = || place_text(probe);
        if !probe.is_return {
            let wants_result =
                probe.arguments.iter().any(|argument| argument.value.contains("$retval"));
            return if wants_result {
                Err(Error::ResultBeforeReturn { place: place() })
            } else {
                Ok(())
            };
        }
        if probe.arguments.iter().any(Argument::needs_debug_info) {
            return Err(Error::VariablesAtReturn { place: place() });
        }
        if !matches!(
            probe.point,
            Point::Function { within: PlaceInFunction::Entry, .. } | Point::Address(_)
        ) {
            return Err(Error::ReturnInsideFunction { place: place() });
        }
        if self.is_go() {
            return Err(Error::ReturnInGo { place: place() });
        }
        Ok(())
    }

    pub(crate) fn find_functions(&self, name: &NamePattern) -> Result<Vec<&Function>, Error> {
        let is_syscall = matches!(self.kind, Kind::Kernel) && name.as_str().starts_with("sys_");
        let wrapper =
            || NamePattern::new(&format!("{}{name}", self.architecture.policy().syscall_prefix()));
        let mut found = if is_syscall { self.functions.matching(&wrapper()) } else { Vec::new() };
        if found.is_empty() {
            found = self.functions.matching(name);
        }
        if !found.is_empty() {
            if name.is_glob() {
                self.drop_fragments(&mut found);
            }
            return self.callable(name, found);
        }
        let (target, name) = (self.to_string(), name.to_string());
        let known = self.functions.iter().map(|function| self.functions.name(function));
        // With a signature that fits no overload, it is the signatures that help.
        let overloads =
            name.split_once('(').map(|(stem, _)| self.functions.matching(&NamePattern::new(stem)));
        let nearest = match overloads.filter(|overloads| !overloads.is_empty()) {
            Some(overloads) => {
                overloads.into_iter().map(|function| self.shown(&function.symbol.name)).collect()
            }
            None => nearest(&name, known.map(short_name)),
        };
        Err(if self.is_stripped() && nearest.is_empty() {
            Error::Stripped { name, target }
        } else {
            Error::NoSuchFunction { name, target, nearest }
        })
    }

    /// A call that reaches `parse.cold` or `parse.part.0` has been counted at `parse`.
    fn drop_fragments(&self, found: &mut Vec<&Function>) {
        let names = found.iter().map(|function| variants::original(self.functions.name(function)));
        let names: HashSet<_> = names.collect();
        found.retain(|function| {
            let whole = variants::whole_of_fragment(self.functions.name(function));
            whole.is_none_or(|whole| !names.contains(variants::original(whole)))
        });
    }

    pub(crate) fn is_go(&self) -> bool {
        self.image.as_ref().is_some_and(|image| image.section_range(".go.buildinfo").is_some())
    }

    pub(crate) fn is_stripped(&self) -> bool {
        self.debug_file.is_none() && self.image.as_ref().is_some_and(|image| !image.has_symtab())
    }

    /// Refuses an indirect function, or leaves it out of what a glob found.
    pub(crate) fn callable<'t>(
        &'t self,
        name: &NamePattern,
        mut found: Vec<&'t Function>,
    ) -> Result<Vec<&'t Function>, Error> {
        let is_indirect = |function: &&Function| function.symbol.kind == RawKind::IndirectFunction;
        let Some(indirect) = found.iter().copied().find(is_indirect) else { return Ok(found) };
        found.retain(|function| !is_indirect(function));
        if name.is_glob() && !found.is_empty() {
            log::warn!(
                "`{name}` also matches indirect functions (IFUNC) such as {}, which are left out",
                indirect.symbol.name
            );
            return Ok(found);
        }
        let name = indirect.symbol.name.trim_start_matches('_').to_owned();
        let glob = format!("__{name}_*");
        let has_implementations = self.functions.matching(&NamePattern::new(&glob)).len() > 1;
        Err(Error::IndirectFunction {
            name,
            implementations: has_implementations.then(|| format!("'{glob}'")).into_iter().collect(),
        })
    }

    /// The user's offset counts from the function's start, and is not adjusted.
    pub(crate) fn offset_in(&self, function: &Function, offset: u64) -> Result<LinkAddr, Error> {
        let alignment = self.architecture.policy().instruction_alignment();
        let name = || self.shown(&function.symbol.name).to_string();
        if let Some(size) = self.functions.size(function).filter(|&size| offset >= size) {
            return Err(Error::OffsetPastEnd { function: name(), offset, size });
        }
        if !offset.is_multiple_of(alignment) {
            return Err(Error::MisalignedOffset { function: name(), offset, alignment });
        }
        Ok(LinkAddr(function.start.0.wrapping_add(offset)))
    }

    fn address_site(&self, address: LinkAddr) -> Result<Site<'_>, Error> {
        let function = self
            .functions
            .at(address)
            .filter(|function| function.start.0 != 0 || self.image.is_some());
        if let Some(function) = function {
            self.offset_in(function, address.0 - function.start.0)?;
        }
        Ok(Site::new(address, function, format!("abs_{:x}", address.0)))
    }

    /// A function is called what the user called it; a glob's are told apart by their own names.
    pub(crate) fn event_stem(&self, pattern: &NamePattern, function: &Function) -> String {
        let name = self.functions.name(function);
        if pattern.is_glob() {
            short_name(name)
        } else {
            short_name(pattern.as_str().split('@').next().unwrap_or(name))
        }
    }
}

/// The place alone, for messages.
pub(crate) fn place_text(probe: &Probe) -> String {
    match &probe.point {
        Point::Function { name, .. } | Point::Marker { name, .. } => name.to_string(),
        Point::File { file, .. } => file.clone(),
        Point::Address(address) => format!("{address:#x}"),
    }
}

//! Gives each place of a probe its arguments, in the kernel's syntax.

use code_image::LinkAddr;

use crate::copies::Place;
use crate::definitions::identifier;
use crate::names::variants::is_thunk;
use crate::site::Site;
use crate::source::{self, Dwarf, Fetcher, Request};
use crate::syntax::{Argument, Point};
use crate::target::Kind;
use crate::{Error, Probe, SourceError, Target};

/// What is recorded at a place that lacks a value which the event's other places have.
const MISSING: &str = "0xdeade12d";

/// Each field's name and `FETCH:TYPE`, for one argument at one place.
type Fields = Result<Vec<(String, String)>, SourceError>;

impl Target {
    pub(crate) fn with_arguments<'a>(
        &'a self,
        dwarf: Option<&'a Dwarf<'a>>,
        probe: &Probe,
        mut places: Vec<Place<'a>>,
    ) -> Result<Vec<Site<'a>>, Error> {
        // A marker's places have the fields that use its arguments already.
        let is_marker = matches!(probe.point, Point::Marker { .. });
        let arguments = probe.arguments.iter();
        let arguments =
            arguments.filter(|argument| !(is_marker && argument.marker_argument().is_some()));
        let scopes = match arguments.clone().find(|argument| argument.needs_debug_info()) {
            Some(variable) => {
                let need = format!("the variable `{}`", variable.value);
                self.scopes_of(dwarf, probe, &mut places, &need)?
            }
            None => Vec::new(),
        };
        let mut sites: Vec<_> = places.into_iter().map(|place| place.site).collect();
        for argument in arguments {
            if argument.needs_debug_info() {
                let fetch = |scope: &Option<_>| match scope {
                    Some(scope) => self.with_fetcher(scope, |fetcher| fields(fetcher, argument)),
                    None => Ok(Vec::new()),
                };
                add_fields(&mut sites, scopes.iter().map(fetch).collect())?;
            } else {
                sites.iter_mut().for_each(|site| site.arguments.push(argument.to_string()));
            }
        }
        Ok(sites)
    }

    /// Each place as DWARF sees it. A thunk may be left undescribed where its method is not.
    pub(crate) fn scopes_of<'a>(
        &self,
        dwarf: Option<&'a Dwarf<'a>>,
        probe: &Probe,
        places: &mut [Place<'a>],
        need: &str,
    ) -> Result<Vec<Option<source::Site<'a>>>, Error> {
        let is_thunk = |place: &Place<'_>| {
            place.site.function.is_some_and(|function| is_thunk(&function.symbol.name))
        };
        let has_method = !places.iter().all(is_thunk);
        let scope = |place: &mut Place<'a>| match self.scope_of(dwarf, probe, place, need) {
            Err(_) if has_method && is_thunk(place) => Ok(None),
            scope => scope.map(Some),
        };
        places.iter_mut().map(scope).collect()
    }

    /// The place is moved past the prologue where variables need that.
    fn scope_of<'a>(
        &self,
        dwarf: Option<&'a Dwarf<'a>>,
        probe: &Probe,
        place: &mut Place<'a>,
        need: &str,
    ) -> Result<source::Site<'a>, Error> {
        let dwarf = dwarf.ok_or_else(|| self.no_debug_info(need))?;
        let Place { site, source } = place;
        let scope = source.clone().or_else(|| dwarf.site_at(site.address.0));
        let mut scope = scope.ok_or_else(|| self.undescribed(&site.name, need))?;
        scope.address = site.address.0;
        if self.is_entry(site.address)
            && !matches!(probe.point, Point::Address(_) | Point::Marker { .. })
            && let Some(body) = scope.after_prologue()
        {
            log::debug!("`{}` is not optimised, so its prologue is skipped", site.name);
            (scope.address, site.address) = (body, LinkAddr(body));
        }
        Ok(scope)
    }

    pub(crate) fn with_fetcher<T>(
        &self,
        site: &source::Site<'_>,
        work: impl FnOnce(&Fetcher<'_, '_>) -> T,
    ) -> T {
        let address = LinkAddr(site.address);
        let file = self.image.as_ref().filter(|_| matches!(self.kind, Kind::User { .. }));
        work(&Fetcher {
            site,
            is_at_entry: self.is_entry(address),
            register: &|number| Some(format!("%{}", self.architecture.policy().register(number)?)),
            file_offset: file.and_then(|image| image.file_offset(address)).map(|offset| offset.0),
        })
    }

    pub(crate) fn is_entry(&self, address: LinkAddr) -> bool {
        let function = self.functions.at(address);
        function.is_some_and(|function| {
            address == function.start || address == self.functions.entry(function)
        })
    }
}

fn fields(fetcher: &Fetcher<'_, '_>, argument: &Argument) -> Fields {
    let (value, cast) = (argument.value.as_str(), argument.cast.as_deref());
    if matches!(value, "$params" | "$vars") {
        if argument.name.is_some() || cast.is_some() {
            let reason = "it stands for several values, so it takes no name or type".to_owned();
            return Err(SourceError::CannotFetch { expression: value.to_owned(), reason });
        }
        return Ok(fetcher.fetch_all(value == "$params"));
    }
    let request = Request {
        name: argument.name.as_deref(),
        expression: value.trim_end_matches("@user"),
        cast: cast.map(|cast| cast.trim_end_matches("@user")),
        in_user_memory: cast.unwrap_or(value).ends_with("@user") || value.ends_with("@user"),
    };
    Ok(vec![fetcher.fetch(request)?])
}

/// The places of one event must record the same fields, or it would be split and miss calls.
fn add_fields(sites: &mut [Site<'_>], mut found: Vec<Fields>) -> Result<(), SourceError> {
    for index in 0..sites.len() {
        let siblings = (0..sites.len()).filter(|&other| sites[other].name == sites[index].name);
        let mut wanted: Vec<&(String, String)> = Vec::new();
        for field in siblings.filter_map(|other| found[other].as_ref().ok()).flatten() {
            if wanted.iter().all(|known| known.0 != field.0) {
                wanted.push(field);
            }
        }
        if wanted.is_empty() && found[index].is_err() {
            return found.swap_remove(index).map(drop);
        }
        let site = &mut sites[index];
        for (name, elsewhere) in wanted {
            let own = found[index].iter().flatten().find(|field| field.0 == *name);
            let fetch = own.map(|field| field.1.clone()).unwrap_or_else(|| {
                let (event, address) = (&site.name, site.address.0);
                log::warn!("`{name}` cannot be had at {address:#x}, one place of `{event}`; {MISSING} stands for it there");
                placeholder(elsewhere)
            });
            site.arguments.push(format!("{}={fetch}", unused_name(name, &site.arguments)));
        }
    }
    Ok(())
}

/// A constant of the same type as `fetch`.
fn placeholder(fetch: &str) -> String {
    match fetch.rsplit_once(':') {
        Some((_, kind)) if kind.ends_with("string") => format!("\\\"{MISSING}\":{kind}"),
        Some((_, kind)) => format!("\\{MISSING}:{kind}"),
        None => format!("\\{MISSING}"),
    }
}

/// `a->id b->id` gives `id` and `id_1`, as the kernel refuses two fields of one name.
fn unused_name(name: &str, arguments: &[String]) -> String {
    // The kernel's limit.
    const MAX_LENGTH: usize = 32;
    let name = identifier(name);
    let numbered = (0..).map(|number| {
        let ending = if number == 0 { String::new() } else { format!("_{number}") };
        format!("{}{ending}", &name[..name.len().min(MAX_LENGTH - ending.len())])
    });
    let is_free =
        |name: &String| arguments.iter().all(|argument| argument.split('=').next() != Some(name));
    numbered.into_iter().find(is_free).unwrap_or_default()
}

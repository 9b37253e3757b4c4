//! Turns an expression over a variable into the kernel's way of fetching it.

use super::SourceError;
use super::die::Die;
use super::expression::{Expression, Step};
use super::location::{Base, Location, Locator, Term, Unavailable, expressions};
use super::scope::Site;
use super::types::Type;
use super::value::{FetchFailure, Value};

/// Fetches variables for one probe.
pub(crate) struct Fetcher<'s, 'a> {
    pub(crate) site: &'s Site<'a>,
    /// Whether the probe is on the first instruction that every call runs.
    pub(crate) is_at_entry: bool,
    /// The kernel's name, with its `%`, for a DWARF register.
    pub(crate) register: &'s dyn Fn(u16) -> Option<String>,
    /// The probe's offset in its file; `None` in the kernel.
    pub(crate) file_offset: Option<u64>,
}

/// An argument as the user asked for it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Request<'t> {
    pub(crate) name: Option<&'t str>,
    pub(crate) expression: &'t str,
    pub(crate) cast: Option<&'t str>,
    /// Whether a kernel probe is to read it from the process's memory.
    pub(crate) in_user_memory: bool,
}

impl<'a> Fetcher<'_, 'a> {
    /// The argument's name, and its `FETCH:TYPE`.
    pub(crate) fn fetch(&self, request: Request<'_>) -> Result<(String, String), SourceError> {
        let cannot = |reason: &str| SourceError::CannotFetch {
            expression: request.expression.to_owned(),
            reason: reason.to_owned(),
        };
        let expression = Expression::parse(request.expression).map_err(cannot)?;
        let variable = self.variable(expression.variable)?;
        let name = match (request.name.or(expression.last_member()), request.cast) {
            (Some(name), _) => name.to_owned(),
            (None, Some(cast)) if expression.steps.is_empty() => {
                format!("{}_{cast}", expression.variable)
            }
            (None, _) => expression.variable.to_owned(),
        };
        match self.fetch_from(&variable, &expression.steps, request) {
            Ok(fetch) => Ok((name, fetch)),
            Err(FetchFailure::Other(error)) => Err(error),
            Err(FetchFailure::Unsuitable(reason)) => Err(cannot(&reason)),
            Err(FetchFailure::Unavailable(Unavailable::OptimisedOut)) => {
                Err(SourceError::OptimisedOut {
                    name: request.expression.to_owned(),
                    function: self.site.function_name().unwrap_or_default().to_owned(),
                    available_at: self.places_with(&variable, &expression.steps),
                })
            }
            Err(FetchFailure::Unavailable(Unavailable::Computed)) => Err(cannot(
                "here it is worked out in a way that a probe cannot follow; probe another line",
            )),
            Err(FetchFailure::Unavailable(Unavailable::ThreadLocal)) => {
                Err(cannot("probes cannot reach thread-local variables"))
            }
            Err(FetchFailure::Unavailable(Unavailable::Register)) => Err(cannot(
                "it is in a floating-point or vector register, which probes cannot read",
            )),
        }
    }

    /// The name and `FETCH:TYPE` of each local that can be fetched. Of a structure that is spread
    /// over registers, as Rust's slices are, each member is given.
    pub(crate) fn fetch_all(&self, only_parameters: bool) -> Vec<(String, String)> {
        let mut all = Vec::new();
        for local in
            self.site.locals().iter().filter(|local| local.is_parameter() || !only_parameters)
        {
            let name = local.name().unwrap_or_default();
            let fetch = |steps: &[Step<'_>]| self.fetch_from(local, steps, Request::default()).ok();
            let Some(whole) = fetch(&[]) else {
                let members = Type::of(local).map(|kind| kind.members()).unwrap_or_default();
                all.extend(members.iter().filter_map(|(member, _)| {
                    Some((format!("{name}_{member}"), fetch(&[Step::Member(member)])?))
                }));
                continue;
            };
            all.push((name.to_owned(), whole));
        }
        all
    }

    /// Whether the variable, or a member of it, can be fetched.
    pub(super) fn reaches(&self, variable: &Die<'a>) -> bool {
        let reaches = |steps: &[Step<'_>]| self.fetch_from(variable, steps, Request::default());
        let members = || Type::of(variable).map(|kind| kind.members()).unwrap_or_default();
        reaches(&[]).is_ok()
            || members().iter().any(|&(member, _)| reaches(&[Step::Member(member)]).is_ok())
    }

    fn variable(&self, name: &str) -> Result<Die<'a>, SourceError> {
        let locals = self.site.locals();
        let is_wanted = |die: &Die<'a>| die.name() == Some(name);
        let is_placed = |die: &Die<'a>| {
            die.entry.has_attr(gimli::DW_AT_location)
                || !die.entry.has_attr(gimli::DW_AT_declaration)
        };
        let defined_elsewhere = || {
            let roots = self.site.function.unit.dwarf.units().filter_map(|unit| unit.root());
            roots.flat_map(|root| root.children()).find(|die| {
                die.entry.has_attr(gimli::DW_AT_location)
                    && die.holder(gimli::DW_AT_external).is_some()
                    && is_wanted(die)
            })
        };
        let found = locals.iter().find(|local| is_wanted(local)).cloned();
        match found.or_else(|| self.site.globals().into_iter().find(is_wanted)) {
            Some(variable) if is_placed(&variable) => Ok(variable),
            Some(declaration) => Ok(defined_elsewhere().unwrap_or(declaration)),
            None => Err(SourceError::NoSuchVariable {
                name: name.to_owned(),
                function: self.site.function_name().unwrap_or_default().to_owned(),
                known: locals.iter().filter_map(Die::name).map(str::to_owned).collect(),
            }),
        }
    }

    /// A few places of the same function, as a user would name them, where the value can be had.
    fn places_with(&self, variable: &Die<'a>, steps: &[Step<'_>]) -> Vec<String> {
        const SHOWN: usize = 3;
        let ranges = expressions(variable, gimli::DW_AT_location);
        let address = self.site.function.entry_address().unwrap_or(self.site.address);
        let lines = super::Lines::of_functions(&[Site { address, ..self.site.clone() }], &[]);
        let has_it = |site: &Site<'a>| {
            let fetcher = Fetcher { site, is_at_entry: false, ..*self };
            ranges.iter().any(|(range, _)| range.contains(&site.address))
                && site.locals().iter().any(|local| local.offset() == variable.offset())
                && fetcher.fetch_from(variable, steps, Request::default()).is_ok()
        };
        let (Some(lines), Some(name)) = (lines.first(), self.site.function_name()) else {
            return Vec::new();
        };
        let good = lines.numbers().filter(|&line| {
            let sites = lines.sites(line);
            !sites.is_empty() && sites.iter().all(has_it)
        });
        good.take(SHOWN).map(|line| format!("{name}:{}", line - lines.base)).collect()
    }

    fn fetch_from(
        &self,
        variable: &Die<'a>,
        steps: &[Step<'_>],
        request: Request<'_>,
    ) -> Result<String, FetchFailure> {
        let location =
            Locator { site: self.site, is_at_entry: self.is_at_entry }.locate(variable)?;
        let mut value = Value::new(location.clone(), variable)?;
        for step in steps {
            value = value.take(*step)?;
        }
        let symbol = variable.text(gimli::DW_AT_linkage_name).or_else(|| variable.name());
        let symbol = match location {
            Location::Memory(Term { base: Base::Static(start), .. }) => symbol.zip(Some(start)),
            _ => None,
        };
        let (location, kind) = value.typed(request.cast)?;
        let mut fetch = self.spell(&location.into_value()?, symbol)?;
        if request.in_user_memory && fetch.starts_with(['+', '-']) {
            fetch.insert(1, 'u');
        }
        Ok(kind.map_or_else(|| fetch.clone(), |kind| format!("{fetch}:{kind}")))
    }

    /// `symbol` is the name and address of the static variable that the term starts from.
    fn spell(&self, term: &Term, symbol: Option<(&str, u64)>) -> Result<String, Unavailable> {
        match (&term.base, term.offset) {
            (Base::Zero, value) => Ok(format!("\\{value}")),
            (Base::Register(number), 0) => (self.register)(*number).ok_or(Unavailable::Register),
            (Base::Load(address), 0) => match (&address.base, self.file_offset, symbol) {
                // The kernel adds this to where the probe's file would start, were it mapped whole.
                (Base::Static(start), Some(probe), _) => {
                    let distance = start.wrapping_sub(self.site.address).wrapping_add(probe);
                    Ok(format!("@+{:#x}", distance.wrapping_add_signed(address.offset)))
                }
                (Base::Static(start), None, Some((name, known))) if *start == known => {
                    Ok(format!("@{name}{:+}", address.offset))
                }
                (base, ..) => {
                    let base = self.spell(&Term::new(base.clone()), symbol)?;
                    Ok(format!("{:+}({base})", address.offset))
                }
            },
            _ => Err(Unavailable::Computed),
        }
    }
}

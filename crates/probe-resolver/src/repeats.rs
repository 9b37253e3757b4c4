//! Leaves each call one place, where it passes through several copies of its function.
//!
//! A thunk, or a variant of a constructor or destructor, either calls the next or has that one's
//! body inlined. Compilers do both, even for one class, so only the code can tell which.

use std::cell::OnceCell;
use std::collections::HashSet;

use code_image::{LinkAddr, NameStyle, SymbolTable};

use crate::Target;
use crate::functions::Function;
use crate::instruction::Destination;
use crate::names::{short_name, variants};
use crate::source::{self, Dwarf};

/// A copy of a function, or a line in one.
pub(crate) struct Instance<'a> {
    /// Absent for an inlined copy.
    pub(crate) symbol: Option<&'a Function>,
    pub(crate) source: Option<source::Site<'a>>,
}

/// Which to keep, of a thunk or variant and the body that is inlined in it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PreferredCopy {
    /// It has a start and a return.
    Wrapper,
    /// It has the lines and the variables.
    InlinedBody,
}

impl Target {
    pub(crate) fn instance<'a>(&'a self, source: source::Site<'a>) -> Instance<'a> {
        let symbol = self.functions.at(LinkAddr(source.address)).filter(|_| !source.is_inlined());
        Instance { symbol, source: Some(source) }
    }

    pub(crate) fn without_repeats<'a>(
        &'a self,
        instances: Vec<Instance<'a>>,
        keep: PreferredCopy,
    ) -> Vec<Instance<'a>> {
        if instances.len() < 2 {
            return instances;
        }
        let starts = instances.iter().filter_map(|instance| Some(instance.symbol?.start)).collect();
        let search = RepeatSearch { target: self, starts, stubs: OnceCell::new() };
        let mut is_repeat: Vec<_> =
            instances.iter().map(|instance| search.leads_on(instance)).collect();
        for (inner, instance) in instances.iter().enumerate() {
            let Some(copy) = instance.source.as_ref().filter(|_| instance.symbol.is_none()) else {
                continue;
            };
            for wrapper in search.wrappers_of(copy) {
                for (outer, _) in
                    instances.iter().enumerate().filter(|(_, instance)| instance.is(&wrapper))
                {
                    is_repeat[if keep == PreferredCopy::Wrapper { inner } else { outer }] = true;
                }
            }
        }
        let flagged = instances.into_iter().zip(is_repeat);
        flagged.filter(|(_, is_repeat)| !is_repeat).map(|(instance, _)| instance).collect()
    }

    /// The thunks with a copy of one of `methods` inlined in them, of which `dwarf` says nothing.
    pub(crate) fn undescribed_thunks<'a>(
        &'a self,
        dwarf: &'a Dwarf<'a>,
        methods: &[&'a Function],
    ) -> impl Iterator<Item = &'a Function> + use<'a> {
        let thunks = self.functions.thunks_of(methods.iter().copied());
        let starts = thunks.iter().chain(methods).map(|function| function.start).collect();
        let search = RepeatSearch { target: self, starts, stubs: OnceCell::new() };
        thunks.into_iter().filter(move |thunk| {
            search.function_leads_on(thunk) == Some(false) && dwarf.site_at(thunk.start.0).is_none()
        })
    }
}

impl Instance<'_> {
    fn is(&self, function: &source::Site<'_>) -> bool {
        let starts_there = self.symbol.is_some_and(|symbol| symbol.start.0 == function.address);
        starts_there && !function.is_inlined()
            || self.source.as_ref().is_some_and(|site| site.is_in_same_copy(function))
    }
}

struct RepeatSearch<'a> {
    target: &'a Target,
    /// The functions that have a place.
    starts: HashSet<LinkAddr>,
    stubs: OnceCell<Option<SymbolTable>>,
}

impl<'a> RepeatSearch<'a> {
    /// Whether each call of it goes on to another variant that has a place.
    fn leads_on(&self, instance: &Instance<'a>) -> bool {
        let answer = match (instance.symbol, &instance.source) {
            (Some(function), _) => self.function_leads_on(function),
            (None, Some(copy)) => self.inlined_destructor_leads_on(copy),
            (None, None) => None,
        };
        answer.unwrap_or(false)
    }

    fn function_leads_on(&self, function: &Function) -> Option<bool> {
        let functions = &self.target.functions;
        let name = Some(functions.name(function)).filter(|name| variants::may_lead_on(name))?;
        let is_next = |next: &Function| {
            next.start != function.start && variants::may_lead_to(name, functions.name(next))
        };
        let Some(body) = self.target.body_of(function) else {
            let next = self.starts.iter().flat_map(|&start| functions.aliases(start));
            return Some(next.into_iter().any(is_next) && self.is_presumed_to_lead_on(name));
        };
        Some(body.always_calls(|to| self.placed_functions_at(to).iter().any(is_next)))
    }

    /// For an architecture whose instructions are not decoded.
    fn is_presumed_to_lead_on(&self, name: &str) -> bool {
        let is_likely = variants::is_thunk(name) || variants::is_deleting_destructor(name);
        let risk = if is_likely { "missed" } else { "counted twice" };
        log::warn!(
            "cannot tell whether `{name}` calls another symbol of its function, so calls of it may \
             be {risk}; give mangled names to choose"
        );
        is_likely
    }

    fn inlined_destructor_leads_on(&self, copy: &source::Site<'a>) -> Option<bool> {
        let functions = &self.target.functions;
        let own_name = copy.function_name().filter(|name| name.starts_with('~'))?;
        let is_next = |next: &Function| {
            let next = functions.name(next);
            match copy.linkage_name() {
                Some(name) if variants::is_unified(name) => variants::is_same_function(name, next),
                Some(name) => variants::may_lead_to(name, next),
                // GCC gives none to a class that is local to its file.
                None => short_name(next).ends_with(own_name),
            }
        };
        let body = self.target.body_of_inlined(copy)?;
        Some(body.always_calls(|to| self.placed_functions_at(to).iter().any(is_next)))
    }

    /// The aliases of the function that a call reaches, if that has a place.
    fn placed_functions_at(&self, destination: Destination) -> &'a [Function] {
        let functions = &self.target.functions;
        let direct = match destination {
            Destination::Address(address) => functions.at(LinkAddr(address)).filter(|function| {
                self.target.is_entry(LinkAddr(address)) && self.starts.contains(&function.start)
            }),
            Destination::Slot(_) => None,
        };
        let linked = || {
            let name = self.linked_name(destination)?;
            let mut placed = self.starts.iter().flat_map(|&start| functions.aliases(start));
            placed.find(|function| functions.name(function) == name)
        };
        direct.or_else(linked).map_or(&[], |function| functions.aliases(function.start))
    }

    /// A library calls even its own functions through a stub or the global offset table.
    fn linked_name(&self, destination: Destination) -> Option<String> {
        let image = self.target.image.as_ref()?;
        let read = || image.symbols(self.target.debug_file.as_ref(), NameStyle::Mangled).ok();
        let table = self.stubs.get_or_init(read).as_ref()?;
        let label = match destination {
            Destination::Address(address) => {
                let symbol = table.symbol_at(LinkAddr(address));
                symbol.filter(|symbol| symbol.start.0 == address)?.name.to_vec()
            }
            Destination::Slot(slot) => {
                image.slot_names(&[LinkAddr(slot)], table, NameStyle::Mangled).pop()?.1
            }
        };
        // Linkers write `NAME@plt`, `__plt_NAME`, `0000001a.plt_call.NAME` and `__NAME_veneer`.
        let label = String::from_utf8(label).ok()?;
        let name = label[label.find("_Z")?..].split('@').next()?;
        Some(name.trim_end_matches("_veneer").to_owned())
    }

    /// The thunks and variants whose body an inlined copy is, innermost first.
    fn wrappers_of(&self, copy: &source::Site<'a>) -> Vec<source::Site<'a>> {
        let wrapper_of = |inner: &source::Site<'a>| {
            let outer = inner.inlined_in()?;
            let symbol = self.target.instance(outer.clone()).symbol;
            let name =
                symbol.map(|symbol| self.target.functions.name(symbol)).or(outer.linkage_name())?;
            let is_destructor = inner.function_name().is_some_and(|name| name.starts_with('~'));
            // Under GCC's unified name, a copy in any other variant is a recursive call.
            let variant = inner.linkage_name().filter(|name| !variants::is_unified(name));
            let is_body = variants::is_thunk(name)
                || is_destructor && variants::is_deleting_destructor(name)
                || variant.is_some_and(|variant| variants::may_lead_to(name, variant));
            is_body.then_some(outer)
        };
        // Only C++ has wrappers, and looking for one reads the whole unit.
        if !copy.is_cpp() {
            return Vec::new();
        }
        std::iter::successors(wrapper_of(copy), wrapper_of).collect()
    }
}

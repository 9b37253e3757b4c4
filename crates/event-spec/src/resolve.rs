//! Looks up one written event. A pattern, or a hybrid machine, makes it several.

use perf_events::{Pmu, TraceKind};
use perfdata_format::EventKind;

use crate::catalogue::matches;
use crate::probe::ProbePrefix;
use crate::syntax::{self, EventText, Term};
use crate::terms::Terms;
use crate::{Catalogue, Error, Event, Time, breakpoint, generic, intel_pt, modifiers, probe};

pub(crate) fn resolve(
    catalogue: &Catalogue,
    written: &EventText<'_>,
    group_modifiers: &str,
) -> Result<Vec<Event>, Error> {
    let terms = syntax::terms(written.terms.unwrap_or_default());
    let lookup = EventLookup { catalogue, written, terms };
    let (mut events, own_modifiers) = lookup.events()?;
    for event in &mut events {
        modifiers::apply(event, &[own_modifiers, written.modifiers, group_modifiers].concat())?;
    }
    Ok(events)
}

struct EventLookup<'a> {
    catalogue: &'a Catalogue,
    written: &'a EventText<'a>,
    terms: Vec<Term<'a>>,
}

impl<'a> EventLookup<'a> {
    /// The events, and the modifiers that were among the words.
    fn events(&self) -> Result<(Vec<Event>, &'a str), Error> {
        let text = self.written.text;
        if let Some((prefix, rest)) = ProbePrefix::split(text) {
            return Ok((probe::resolve(self.catalogue, prefix, rest)?, ""));
        }
        match self.written.words[..] {
            [mem, ref words @ ..] if mem.eq_ignore_ascii_case("mem") && !words.is_empty() => {
                let (event, modifiers) = breakpoint::parse(text, words)?;
                Ok((vec![self.finish(event, text.to_owned())?], modifiers))
            }
            [name] => Ok((self.named(name, "")?.ok_or_else(|| self.unknown(name))?, "")),
            [name, last] if modifiers::are_modifiers(last) || generic::find(name).is_some() => {
                match self.named(name, last)? {
                    Some(events) => Ok((events, last)),
                    // A probe's name may happen to be spelled like modifiers.
                    None => Ok((self.tracepoints(name, last, "").or(Err(self.unknown(name)))?, "")),
                }
            }
            [system, name] => Ok((self.tracepoints(system, name, "")?, "")),
            [system, name, modifiers] => {
                Ok((self.tracepoints(system, name, modifiers)?, modifiers))
            }
            _ => Err(Error::syntax(text, "it has more colons than SYSTEM:NAME:MODIFIERS")),
        }
    }

    /// A generic event, a PMU with terms, or an event that some PMUs list.
    fn named(&self, name: &'a str, modifiers: &str) -> Result<Option<Vec<Event>>, Error> {
        if let Some(time) = Time::named(name) {
            return Ok(Some(vec![
                self.finish(Event::of_time(time), self.written.text.to_owned())?,
            ]));
        }
        let all = || self.catalogue.pmus().iter();
        let mut selector = Some(name);
        let pmus: Vec<&Pmu> = if let Some((kind, config)) = generic::find(name) {
            let cores: Vec<_> = all().filter(|pmu| pmu.is_core).collect();
            if kind == EventKind::SOFTWARE || cores.len() < 2 {
                let event = self.finish(Event::new(kind, config), self.written.text.to_owned())?;
                return Ok(Some(vec![event]));
            }
            cores
        } else if let (Some(_), pmus @ [_, ..]) = (self.written.terms, &self.pmus_named(name)[..]) {
            selector = None;
            pmus.to_vec()
        } else {
            self.pmus_with_event(name)?
        };

        let mut terms = self.terms.clone();
        terms.extend(selector.map(|name| Term { name, value: None }));
        let mut events = Vec::new();
        // A kind of core whose CPUs are all offline cannot count.
        for &pmu in pmus.iter().filter(|pmu| !pmu.cpus.as_ref().is_some_and(|cpus| cpus.is_empty()))
        {
            let mut event = Event::new(pmu.kind, 0).on(pmu);
            event.name = self.written.text.to_owned();
            if pmus.len() > 1 {
                let inside: Vec<_> = selector.into_iter().chain(self.written.terms).collect();
                let (inside, after) = (inside.join(","), self.written.modifiers);
                event.name = format!("{}/{inside}/{modifiers}{after}", pmu.name);
            }
            self.apply_terms(pmu, &mut event, &terms)?;
            event.origin.text =
                if event.renamed { &event.name } else { self.written.text }.to_owned();
            events.push(event);
        }
        Ok(Some(events).filter(|events| !events.is_empty()))
    }

    fn apply_terms(&self, pmu: &'a Pmu, event: &mut Event, terms: &[Term]) -> Result<(), Error> {
        if pmu.trace_kind() != Some(TraceKind::IntelPt) {
            return self.terms_of(Some(pmu)).apply(event, terms);
        }
        intel_pt::set_defaults(pmu, &mut event.attr);
        self.terms_of(Some(pmu)).apply(event, terms)?;
        intel_pt::check(pmu, &event.attr, self.written.text)
    }

    /// The tables are read only for a name that the kernel does not list.
    fn pmus_with_event(&self, name: &str) -> Result<Vec<&'a Pmu>, Error> {
        let all = self.catalogue.pmus().iter();
        let listing: Vec<_> = all.filter(|pmu| pmu.event(name).is_some()).collect();
        if !listing.is_empty() {
            return Ok(listing);
        }
        Ok(self.catalogue.vendor_events_named(name)?.into_iter().map(|(pmu, _)| pmu).collect())
    }

    /// One PMU by its own name, or else a family: `imc` stands for `uncore_imc_0` and the rest.
    fn pmus_named(&self, name: &str) -> Vec<&'a Pmu> {
        let all = self.catalogue.pmus();
        if let Some(pmu) = all.iter().find(|pmu| pmu.name.eq_ignore_ascii_case(name)) {
            return vec![pmu];
        }
        let in_family = |pmu: &&Pmu| {
            let unnumbered =
                pmu.name.trim_end_matches(|character: char| character.is_ascii_digit());
            [&pmu.name, pmu.family(), unnumbered.trim_end_matches('_')].iter().any(|spelling| {
                matches(name, spelling) || matches(name, spelling.trim_start_matches("uncore_"))
            })
        };
        all.iter().filter(in_family).collect()
    }

    fn tracepoints(&self, system: &str, name: &str, modifiers: &str) -> Result<Vec<Event>, Error> {
        let tracefs = self.catalogue.tracefs()?;
        let found = tracefs.matching(system, name)?;
        if found.is_empty() {
            let known =
                tracefs.matching("*", "*")?.into_iter().map(|tracepoint| tracepoint.to_string());
            return Err(Error::unknown("tracepoint", &format!("{system}:{name}"), known));
        }
        let suffix = match self.written.terms {
            Some(terms) => format!("/{terms}/{modifiers}{}", self.written.modifiers),
            None if modifiers.is_empty() => String::new(),
            None => format!(":{modifiers}"),
        };
        let event = |tracepoint| {
            let mut event = Event::new(EventKind::TRACEPOINT, tracefs.id(&tracepoint)?);
            let name = format!("{tracepoint}{suffix}");
            event.tracepoint = Some(tracepoint);
            self.finish(event, name)
        };
        found.into_iter().map(event).collect()
    }

    /// Names an event that takes only the common terms, and applies them.
    fn finish(&self, mut event: Event, name: String) -> Result<Event, Error> {
        event.name = name;
        self.terms_of(None).apply(&mut event, &self.terms)?;
        Ok(event)
    }

    fn terms_of(&self, pmu: Option<&'a Pmu>) -> Terms<'a> {
        Terms { text: self.written.text, pmu, catalogue: self.catalogue }
    }

    fn unknown(&self, name: &str) -> Error {
        let mut known = self.catalogue.all_names();
        if self.written.terms.is_none() {
            return Error::unknown("event", name, known);
        }
        known.extend(self.catalogue.pmus().iter().map(|pmu| pmu.name.clone()));
        Error::unknown("PMU or event", name, known)
    }
}

//! The events of one command line, gathered flag by flag.

use std::ops::Range;

use bpf_loader::Object;
use perf_events::Pmu;

use crate::{CallGraph, Catalogue, Error, Event, Group, grouping, object, resolve, slots, syntax};

/// The events that have been asked for. Call its methods in the order of the flags.
#[derive(Debug)]
pub struct EventList {
    catalogue: Catalogue,
    groups: Vec<Group>,
    objects: Vec<Object>,
    /// Where the groups of the latest `add` begin.
    latest: usize,
    /// How many [`Origin`](crate::Origin)s there have been.
    origins: usize,
    /// For each written event that no `-G` has followed yet, the origins that it became.
    awaiting_cgroup: Vec<Range<usize>>,
    has_default: bool,
}

impl EventList {
    /// An empty list, whose names will be looked up in `catalogue`.
    pub fn new(catalogue: Catalogue) -> Self {
        Self {
            catalogue,
            groups: Vec::new(),
            objects: Vec::new(),
            latest: 0,
            origins: 0,
            awaiting_cgroup: Vec::new(),
            has_default: false,
        }
    }

    /// Adds events that nobody asked for by name, so that others may stand in without a word.
    #[doc(hidden)]
    pub fn add_by_default(&mut self, text: &str) -> Result<(), Error> {
        self.has_default = true;
        self.add(text)
    }

    #[doc(hidden)]
    pub fn has_default(&self) -> bool {
        self.has_default
    }

    /// Adds the events of one `-e`: all of them, or on an error none.
    pub fn add(&mut self, text: &str) -> Result<(), Error> {
        let (mut groups, mut places, mut objects) = (Vec::new(), Vec::new(), Vec::new());
        for written in syntax::parse(text)? {
            if let Some(path) =
                written.events.iter().find_map(|event| object::leading_path(event.text))
            {
                if written.braced {
                    return Err(Error::syntax(text, "an eBPF object cannot be in a group"));
                }
                objects.push(object::open(path)?);
                continue;
            }
            let mut events = Vec::new();
            for event in &written.events {
                let first = self.origins;
                let resolved = resolve::resolve(&self.catalogue, event, written.modifiers)?;
                events.extend(self.number(resolved));
                places.push(first..self.origins);
            }
            if written.braced {
                groups.extend(grouping::split_by_pmu(written.name, &events));
            } else {
                groups.extend(events.into_iter().map(|event| grouping::group(None, vec![event])));
            }
        }
        self.latest = self.groups.len();
        let groups = slots::arrange(groups, || self.next_origin());
        self.append(groups);
        self.objects.extend(objects);
        self.awaiting_cgroup.extend(places);
        Ok(())
    }

    /// The events of one text share an origin if they are one event on several PMUs.
    fn number(&mut self, mut events: Vec<Event>) -> Vec<Event> {
        let mut shared = None;
        for event in &mut events {
            if event.pmu.is_some() {
                event.origin.index = *shared.get_or_insert_with(|| self.next_origin());
            } else {
                (event.origin.index, event.origin.text) = (self.next_origin(), event.name.clone());
            }
        }
        events
    }

    fn next_origin(&mut self) -> usize {
        self.origins += 1;
        self.origins - 1
    }

    fn append(&mut self, mut groups: Vec<Group>) {
        let next = self.events().next_back().map_or(0, |last| last.origin.position + 1);
        for (event, position) in groups.iter_mut().flat_map(|group| &mut group.events).zip(next..) {
            event.origin.position = position;
        }
        self.groups.extend(groups);
    }

    /// What a text stands for, without adding it.
    #[doc(hidden)]
    pub fn look_up(&self, text: &str) -> Result<Vec<Event>, Error> {
        let mut events = Vec::new();
        for written in syntax::parse(text)? {
            for event in &written.events {
                events.extend(resolve::resolve(&self.catalogue, event, written.modifiers)?);
            }
        }
        Ok(events)
    }

    /// Adds what [`look_up`](Self::look_up) gave for each of some texts, as one group for each PMU.
    /// Gives the index of each one's origin.
    #[doc(hidden)]
    pub fn push_group(&mut self, members: Vec<Vec<Event>>) -> Vec<usize> {
        let (mut indices, mut events) = (Vec::new(), Vec::new());
        for member in members {
            indices.push(self.origins);
            events.extend(self.number(member));
        }
        let groups = slots::arrange(grouping::split_by_pmu(None, &events), || self.next_origin());
        self.append(groups);
        indices
    }

    /// Repeats every event for each of these control groups.
    #[doc(hidden)]
    pub fn repeat_for_cgroups(&mut self, names: &[String]) {
        let groups = std::mem::take(&mut self.groups);
        for name in names {
            let confine = |group: &Group| Group { cgroup: Some(name.clone()), ..group.clone() };
            self.append(groups.iter().map(confine).collect());
        }
    }

    /// Leaves out the events of the PMUs that are like `chosen`: the other kinds of core, or the other
    /// members of its family.
    #[doc(hidden)]
    pub fn prefer_pmu(&mut self, chosen: &Pmu) {
        let is_rival = |pmu: &Pmu| {
            let is_alike =
                if chosen.is_core { pmu.is_core } else { pmu.family() == chosen.family() };
            is_alike && pmu.name != chosen.name
        };
        self.groups.retain(|group| !group.events.iter().filter_map(Event::pmu).any(is_rival));
        self.latest = self.groups.len();
    }

    /// Whether it has events, and none that can follow a thread.
    #[doc(hidden)]
    pub fn needs_whole_cpus(&self) -> bool {
        let mut of_kernel = self.events().filter(|event| event.time.is_none()).peekable();
        of_kernel.peek().is_some()
            && of_kernel.all(|event| event.pmu().is_some_and(Pmu::needs_cpus))
    }

    fn events(&self) -> impl DoubleEndedIterator<Item = &Event> {
        self.groups.iter().flat_map(|group| &group.events)
    }

    /// Applies a `--filter` to the events of the latest `add`, on top of any that they have.
    /// Tracepoints take the kernel's syntax, hardware traces address filters, and other events a
    /// [`SampleFilter`](crate::SampleFilter).
    pub fn filter(&mut self, expression: &str) -> Result<(), Error> {
        let groups = &mut self.groups[self.latest..];
        let events: Vec<&mut Event> =
            groups.iter_mut().flat_map(|group| &mut group.events).collect();
        if events.is_empty() {
            let problem =
                "an eBPF object takes no filter; have its programs return 0 for the hits to drop";
            return Err(if self.objects.is_empty() {
                Error::FilterWithoutEvent
            } else {
                Error::syntax(expression, problem)
            });
        }
        if let Some(event) = events.iter().find(|event| event.never_overflows()) {
            return Err(Error::NotFilterable(event.name.clone()));
        }
        let (traces, events): (Vec<_>, Vec<_>) =
            events.into_iter().partition(|event| event.trace_kind().is_some());
        for event in traces {
            event.filter = Some(match &event.filter {
                Some(earlier) => format!("{earlier}, {expression}"),
                None => expression.to_owned(),
            });
        }
        let (tracepoints, others): (Vec<_>, Vec<_>) =
            events.into_iter().partition(|event| event.tracepoint.is_some());
        for event in others {
            event.sample_filter = Some(match &event.sample_filter {
                Some(earlier) => format!("{earlier}, {expression}").parse()?,
                None => expression.parse()?,
            });
        }
        for event in tracepoints {
            event.filter = Some(match &event.filter {
                Some(earlier) => format!("({earlier}) && ({expression})"),
                None => expression.to_owned(),
            });
        }
        Ok(())
    }

    /// As [`filter`](Self::filter), for every event so far.
    #[doc(hidden)]
    pub fn filter_all(&mut self, expression: &str) -> Result<(), Error> {
        refuse_traces(&self.groups)?;
        let latest = std::mem::take(&mut self.latest);
        let outcome = self.filter(expression);
        self.latest = latest;
        outcome
    }

    /// Leaves out what a process causes of the latest `add`'s events. Of a tracepoint's hits, those
    /// are its first thread's.
    #[doc(hidden)]
    pub fn exclude_process(&mut self, pid: u32) -> Result<(), Error> {
        refuse_traces(&self.groups[self.latest..])?;
        let mut latest = self.groups[self.latest..].iter().flat_map(|group| &group.events);
        let field =
            if latest.any(|event| event.tracepoint.is_some()) { "common_pid" } else { "pid" };
        self.filter(&format!("{field} != {pid}"))
    }

    /// Applies a `-G` to the events added since the last one. Its names pair with the events as
    /// they were written, an empty name leaves its event unconfined, and a lone name is for all.
    pub fn confine_to_cgroups(&mut self, names: &str) -> Result<(), Error> {
        let mut paired: Vec<&str> = names.split(',').map(str::trim).collect();
        let places = std::mem::take(&mut self.awaiting_cgroup);
        if let Some(spare) = paired.iter().skip(places.len()).find(|name| !name.is_empty()) {
            return Err(Error::CgroupWithoutEvent((*spare).to_owned()));
        }
        if let [name] = paired[..] {
            paired = vec![name; places.len()];
        }
        for (place, name) in places.into_iter().zip(paired).filter(|(_, name)| !name.is_empty()) {
            let is_meant = |event: &Event| place.contains(&event.origin.index);
            for group in self.groups.iter_mut().filter(|group| group.events.iter().any(is_meant)) {
                if group.cgroup.get_or_insert_with(|| name.to_owned()) != name {
                    return Err(Error::syntax(names, "the events of a group must share a cgroup"));
                }
            }
        }
        Ok(())
    }

    /// Adds an event that was made rather than written, in a group of its own.
    pub fn push(&mut self, event: Event) {
        let events = self.number(vec![event]);
        self.append(vec![grouping::group(None, events)]);
    }

    /// Adds an eBPF object that is already open.
    #[doc(hidden)]
    pub fn push_object(&mut self, object: Object) {
        self.objects.push(object);
    }

    /// Gives each event so far this way of recording call chains, unless it has its own.
    #[doc(hidden)]
    pub fn set_call_graph(&mut self, method: CallGraph) {
        for event in self.groups.iter_mut().flat_map(|group| &mut group.events) {
            event.overrides.call_graph.get_or_insert(method);
        }
    }

    /// The eBPF objects so far. Their events are known only once they are attached.
    pub fn objects(&self) -> &[Object] {
        &self.objects
    }

    /// Hands over the objects, for the caller to attach and then [`push`](Self::push) their events.
    pub fn take_objects(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.objects)
    }

    /// The events so far.
    pub fn groups(&self) -> &[Group] {
        &self.groups
    }

    /// Where the names were looked up.
    pub fn catalogue(&self) -> &Catalogue {
        &self.catalogue
    }
}

/// A hardware trace is filtered only by address.
fn refuse_traces(groups: &[Group]) -> Result<(), Error> {
    let mut events = groups.iter().flat_map(|group| &group.events);
    let Some(trace) = events.find(|event| event.trace_kind().is_some()) else { return Ok(()) };
    Err(Error::Unsupported(format!("filtering the trace '{}' by user or process", trace.name)))
}

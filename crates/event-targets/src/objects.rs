//! The eBPF objects that were given as events, from loading to unloading.
//!
//! Which tracepoints an object's programs sit on is known only once they are attached, and they can
//! be attached only once the target is. So their events join the plan just before it is opened.

use std::os::fd::AsFd;

use bpf_loader::{AttachPoint, Attached, LoadOptions, MapKind, Object, ProgramInfo, Reader, Scope};
use bpf_metadata::types::MessageLayouts;
use event_spec::{Event, EventList};
use perf_events::Workload;

use crate::counters::Opened;
use crate::{Error, Options, Target};

#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Objects {
    attached: Vec<Attached>,
    /// What each of those was loaded from.
    sources: Vec<Object>,
    connections: Vec<Connection>,
}

/// Something of an object's that is to be connected to an event, once that is open.
#[derive(Debug)]
struct Connection {
    object: usize,
    /// The name of the map or program.
    name: String,
    /// The event's name, which no other has.
    event: String,
    role: Role,
}

#[derive(Debug, PartialEq, Eq)]
enum Role {
    /// A program that decides on the event's samples.
    Filter,
    /// A perf event array, through which programs write to the event.
    Output,
    /// A ring buffer, whose messages the recorder makes into the event's samples.
    Ring,
}

#[doc(hidden)]
impl Objects {
    /// Loads and attaches the objects of `events`, and puts their own events in their place. A ring
    /// buffer gets one only if the caller will read it.
    pub fn attach(
        events: &mut EventList,
        options: &Options,
        workload: Option<&Workload>,
        reads_rings: bool,
    ) -> Result<Self, Error> {
        let mut load_options = LoadOptions::default();
        load_options.ignore_build_id = options.ignore_bpf_build_id;
        load_options.open_outputs = false;
        let scope = scope_of(&options.target, workload);

        let mut objects = Self::default();
        for object in events.take_objects() {
            let attached = object.load(&load_options)?.attach(scope.clone())?;
            warn_of_unplaced(&object);
            for map in object.maps() {
                let role = match map.kind {
                    MapKind::PERF_EVENT_ARRAY => Role::Output,
                    MapKind::RINGBUF if reads_rings => Role::Ring,
                    _ => continue,
                };
                objects.add_connection(&map.name, role, Event::bpf_output(&map.name), events);
            }
            for ProgramInfo { name, attach_point, .. } in
                object.programs().iter().filter(|program| program.autoload)
            {
                match attach_point {
                    AttachPoint::PerfEvent => {
                        objects.add_connection(name, Role::Filter, Event::bpf_clock(name), events)
                    }
                    AttachPoint::Iterator(_) => log::warn!(
                        "the program {name:?} is skipped, as an iterator raises no event"
                    ),
                    _ => {}
                }
            }
            for hits in attached.trace_events() {
                // The programs on one tracepoint decide together, so it is recorded once.
                let mut known = events.groups().iter().flat_map(|group| &group.events);
                if !known.any(|event| event.tracepoint.as_ref() == Some(&hits.tracepoint)) {
                    events.push(Event::bpf_hits(&hits.name, &hits.tracepoint, events.catalogue())?);
                }
            }
            objects.attached.push(attached);
            objects.sources.push(object);
        }
        Ok(objects)
    }

    /// Gives the programs a counter that has just been opened, if they write to it or decide on it.
    pub fn connect(&self, event: &Event, opened: &Opened) -> Result<(), Error> {
        for connection in
            self.connections.iter().filter(|connection| connection.event == event.name)
        {
            let (object, counter) = (&self.attached[connection.object], opened.counter.as_fd());
            match connection.role {
                Role::Filter => object.attach_to_event(&connection.name, counter)?,
                Role::Output => object.set_output(&connection.name, opened.buffer_key, counter)?,
                Role::Ring => {}
            }
        }
        Ok(())
    }

    /// The reader of the ring buffer that an event stands for, if it does.
    pub fn ring_reader(&self, event: &Event) -> Result<Option<Reader>, Error> {
        let mut rings = self.connections.iter().filter(|known| known.role == Role::Ring);
        let ring = rings.find(|ring| ring.event == event.name);
        let map = ring.and_then(|ring| self.attached[ring.object].map(&ring.name));
        Ok(map.map(|map| map.reader()).transpose()?)
    }

    /// What the messages of each event are, by its name. Each takes a pass over its object.
    pub fn message_layouts(&self) -> impl Iterator<Item = (&str, MessageLayouts)> {
        let maps = self.connections.iter().filter(|connection| connection.role != Role::Filter);
        maps.map(|map| (map.event.as_str(), self.sources[map.object].message_layouts(&map.name)))
    }

    fn add_connection(&mut self, name: &str, role: Role, mut event: Event, events: &mut EventList) {
        let is_taken = |name: &String| {
            events.groups().iter().flat_map(|group| &group.events).any(|event| event.name == *name)
        };
        let numbered = (1..).map(|number| format!("{}_{number}", event.name));
        event.name = [event.name.clone()]
            .into_iter()
            .chain(numbered)
            .find(|name| !is_taken(name))
            .unwrap_or_default();
        self.connections.push(Connection {
            object: self.attached.len(),
            name: name.to_owned(),
            event: event.name.clone(),
            role,
        });
        events.push(event);
    }
}

/// The tasks for which eBPF programs are to run.
pub fn scope_of(target: &Target, workload: Option<&Workload>) -> Scope {
    match target {
        Target::System => Scope::System,
        Target::Processes(pids) => Scope::Processes(pids.clone()),
        Target::Threads(tids) => Scope::Threads(tids.clone()),
        Target::Workload => Scope::FromExec(workload.map_or(0, Workload::pid)),
    }
}

pub(crate) fn warn_of_unplaced(object: &Object) {
    for ProgramInfo { name, section, attach_point, autoload, .. } in object.programs() {
        if !autoload && section.trim().starts_with('?') {
            log::warn!("the program {name:?} is skipped, as its section {section:?} is optional");
        } else if *autoload && *attach_point == AttachPoint::Unplaced {
            log::warn!(
                "the program {name:?} is skipped, as its section {section:?} names no place"
            );
        }
    }
}

//! The eBPF objects that were given as events, from loading to unloading.
//!
//! Which tracepoints an object's programs sit on is known only once they are attached, and they can
//! be attached only once the target is. So their events join the plan just before it is opened.

use std::os::fd::AsFd;

use bpf_loader::{AttachPoint, Attached, LoadOptions, Scope};
use event_spec::{Event, EventList};
use perf_events::Workload;

use crate::counters::Opened;
use crate::{Error, Options, Target};

#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Objects {
    attached: Vec<Attached>,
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
    is_output: bool,
}

#[doc(hidden)]
impl Objects {
    /// Loads and attaches the objects of `events`, and puts their own events in their place.
    pub fn attach(
        events: &mut EventList,
        options: &Options,
        workload: Option<&Workload>,
    ) -> Result<Self, Error> {
        let mut load_options = LoadOptions::default();
        load_options.ignore_build_id = options.ignore_bpf_build_id;
        load_options.open_outputs = false;
        let scope = match (&options.target, workload) {
            (Target::System, _) => Scope::System,
            (Target::Processes(pids), _) => Scope::Processes(pids.clone()),
            (Target::Threads(tids), _) => Scope::Threads(tids.clone()),
            (Target::Workload, workload) => Scope::FromExec(workload.map_or(0, Workload::pid)),
        };

        let mut objects = Self::default();
        for object in events.take_objects() {
            let on_samples = object
                .programs()
                .iter()
                .filter(|program| matches!(program.attach_point, AttachPoint::PerfEvent));
            let on_samples: Vec<_> = on_samples.map(|program| program.name.clone()).collect();
            let attached = object.load(&load_options)?.attach(scope.clone())?;
            for map in attached.output_maps() {
                objects.add_connection(map.to_owned(), Event::bpf_output(map), events);
            }
            for program in on_samples {
                objects.add_connection(program.clone(), Event::bpf_clock(&program), events);
            }
            for hits in attached.trace_events() {
                // The programs on one tracepoint decide together, so it is recorded once.
                let mut known = events.groups().iter().flat_map(|group| &group.events);
                if !known.any(|event| event.tracepoint.as_ref() == Some(&hits.tracepoint)) {
                    events.push(Event::bpf_hits(&hits.name, &hits.tracepoint, events.catalogue())?);
                }
            }
            objects.attached.push(attached);
        }
        Ok(objects)
    }

    /// Gives the programs a counter that has just been opened, if they write to it or decide on it.
    pub fn connect(&self, event: &Event, opened: &Opened) -> Result<(), Error> {
        for connection in
            self.connections.iter().filter(|connection| connection.event == event.name)
        {
            let (object, counter) = (&self.attached[connection.object], opened.counter.as_fd());
            if connection.is_output {
                object.set_output(&connection.name, opened.buffer_key, counter)?;
            } else {
                object.attach_to_event(&connection.name, counter)?;
            }
        }
        Ok(())
    }

    fn add_connection(&mut self, name: String, mut event: Event, events: &mut EventList) {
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
            name,
            event: event.name.clone(),
            is_output: event.is_bpf_output(),
        });
        events.push(event);
    }
}

//! Filters samples in the kernel, with a copy of the built-in eBPF program for each event.

mod rules;

use std::io;
use std::os::fd::AsFd;

use bpf_loader::{LoadOptions, Loaded, Map, Object};
use event_spec::Event;
use perfdata_format::{RecordBuffer, SampleId};
use rules::{Kernel, Rule};

use crate::{Error, InvalidOption, Plan};
use event_targets::sampling::{Counters, Opened, Role};

const PROGRAM: &str = "perf_sample_filter";
#[cfg(target_endian = "little")]
const OBJECT: &[u8] = include_bytes!("program.el.o");
#[cfg(target_endian = "big")]
const OBJECT: &[u8] = include_bytes!("program.eb.o");

/// The loaded filters, each with its event's position in the plan.
#[derive(Debug)]
pub(crate) struct SampleFilters(Vec<(usize, Loaded)>);

/// Refuses a filter that cannot work, which needs no privilege.
pub(crate) fn check(plan: &Plan) -> Result<(), Error> {
    plan.events().try_for_each(|event| rules_of(plan, event).map(drop))
}

fn rules_of(plan: &Plan, event: &Event) -> Result<Option<Vec<Rule>>, Error> {
    let Some(filter) = &event.sample_filter else { return Ok(None) };
    // The program names members of the kernel's sample that came with this feature.
    if !plan.placed.host.features.weight_struct {
        return Err(InvalidOption::NoSampleFilters.into());
    }
    rules::compile(event, filter, Kernel::running()).map(Some)
}

impl SampleFilters {
    pub(crate) fn load(plan: &Plan) -> Result<Self, Error> {
        let mut filters = Vec::new();
        for (index, event) in plan.events().enumerate() {
            if let Some(rules) = rules_of(plan, event)? {
                filters.push((index, load(&rules).map_err(failure(event))?));
            }
        }
        Ok(Self(filters))
    }

    /// Attaches the filter of a counter that has just been opened, if it has one.
    pub(crate) fn attach(
        &self,
        event: &Event,
        opened: &Opened,
    ) -> Result<(), event_targets::Error> {
        let filter = self.0.iter().find(|(index, _)| opened.role == Role::Planned(*index));
        let Some((_, loaded)) = filter else { return Ok(()) };
        loaded.attach_to_event(PROGRAM, opened.counter.as_fd()).map_err(failure(event))
    }

    /// Records how many samples each filter has turned down.
    pub(crate) fn write_counts(
        &self,
        counters: &Counters,
        out: &mut RecordBuffer,
    ) -> io::Result<()> {
        for (event, loaded) in &self.0 {
            let count = dropped(loaded).map_err(io::Error::other)?;
            if count > 0 {
                let mut sample_id = SampleId::default();
                sample_id.id = counters.ids(*event).first().copied();
                out.write_filtered_count(*event, count, &sample_id)?;
            }
        }
        Ok(())
    }
}

fn failure(event: &Event) -> impl Fn(bpf_loader::Error) -> event_targets::Error {
    |source| event_targets::Error::SampleFilter { event: event.name.clone(), source }
}

fn load(rules: &[Rule]) -> Result<Loaded, bpf_loader::Error> {
    let loaded = Object::from_bytes(PROGRAM, OBJECT)?.load(&LoadOptions::default())?;
    for (index, rule) in (0u32..).zip(rules) {
        map(&loaded, "rules")?.set(&index.to_ne_bytes(), rule)?;
    }
    Ok(loaded)
}

fn dropped(loaded: &Loaded) -> Result<u64, bpf_loader::Error> {
    let bytes = map(loaded, "dropped")?.get(&0u32.to_ne_bytes())?.unwrap_or_default();
    Ok(bytes.first_chunk().map_or(0, |&word| u64::from_ne_bytes(word)))
}

fn map<'a>(loaded: &'a Loaded, name: &str) -> Result<&'a Map, bpf_loader::Error> {
    loaded.map(name).ok_or_else(|| bpf_loader::Error::NotFound { kind: "map", name: name.into() })
}

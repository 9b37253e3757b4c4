//! Arm's Statistical Profiling Extension.
//!
//! The core picks one operation in so many, and writes a record of what happened to it. A record
//! stands by itself, so no code is read to decode it.

mod data_source;
mod decoder;
pub(crate) mod dump;
mod operation;
mod packet;
mod samples;
mod settings;

use perfdata_format::{Metadata, SampleType};

use self::data_source::SourceTable;
use self::decoder::SpeDecoder;
use self::samples::{ChosenEvents, SampleMaker, StreamState};
use self::settings::Settings;
use crate::merge::{Merge, Merger};
use crate::records::Events;
use crate::{Period, Survey, TraceOptions, Undecodable};

pub(crate) fn start(
    survey: Survey,
    options: &TraceOptions,
    jobs: usize,
) -> Result<(Metadata, Box<dyn Merge>), Undecodable> {
    let cpu_id = survey.metadata.features.cpu_id.as_deref();
    let settings = Settings::parse(&survey.settings, cpu_id).ok_or(Undecodable::Settings)?;
    let mut attrs = survey.metadata.events.iter().map(|event| &event.attr);
    // Each kind of core may have a PMU of its own, of which the settings name one.
    let traced = attrs.clone().find(|attr| u64::from(attr.kind.0) == settings.pmu_type);
    let traced = traced.or(attrs.next()).ok_or(Undecodable::Settings)?;
    let streams: Vec<_> = survey.streams.into_values().collect();
    warn_of_unmet(options);

    let mut has_timestamps = false;
    for stream in &streams {
        has_timestamps = has_timestamps || decoder::has_timestamps(stream)?;
    }
    let has_times =
        has_timestamps && !options.timeless && traced.sample_type.contains(SampleType::TIME);
    let clock = survey.clock.filter(|_| has_times);
    let has_cpus = streams.iter().all(|stream| stream.cpu >= 0);
    let mut events = Events::new(traced, clock.is_some(), has_cpus);

    let table_of = |cpu| settings.model_of(cpu).and_then(SourceTable::of);
    let maker = SampleMaker {
        events: ChosenEvents::add_to(&mut events, options),
        streams: streams.iter().map(|it| StreamState::new(it, table_of(it.cpu))).collect(),
        schedule: survey.schedule,
        period: if let Period::Instructions(records) = options.period { records.max(1) } else { 1 },
        skip: options.skip,
        last_branches: options.last_branches.unwrap_or(0),
    };
    Ok((events.metadata, Box::new(Merger::new(SpeDecoder { clock }, maker, &streams, jobs)?)))
}

fn warn_of_unmet(options: &TraceOptions) {
    if !matches!(options.period, Period::Instructions(_)) && options.period != Period::default() {
        log::warn!(
            "the period of an Arm SPE trace cannot be a time, so every record is taken; \
             --itrace=i10i takes one in ten"
        );
    }
    if options.call_chain.is_some() || options.exact.is_some() {
        log::warn!("an Arm SPE trace has only samples, which give no call chains or exact counts");
    }
}

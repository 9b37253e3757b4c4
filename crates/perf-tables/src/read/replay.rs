//! Stored samples as the source of a session's records.

use std::path::PathBuf;
use std::sync::Arc;
use std::{io, mem, vec};

use perf_session::{RecordSource, Session, Stored, StoredCode, TemporaryFolder};
use perfdata_format::{Block, Container, Features, Framer, Metadata, SampleTimes};

use super::events::Events;
use super::filter::{Filter, none_in};
use super::part::Part;
use super::place_filter::PlaceFilter;
use super::query::{self, QueryRow};
use super::records::RecordWriter;
use super::sample_file::{Lookups, SampleFile};
use super::stacks::{self, Chains};
use super::table::damaged;
use crate::{Error, identity};

/// Two recordings whose clocks are this near in nanoseconds are taken to be of one boot.
const SAME_BOOT: u64 = 1_000_000_000;
const QUERY_ROWS_AT_ONCE: usize = 512;

/// What is to be read as one recording.
#[derive(Clone, Debug, Default)]
pub(super) struct Contents {
    pub(super) parts: Vec<Part>,
    /// The files of queries' results.
    pub(super) queries: Vec<PathBuf>,
    /// Where the parts that were recordings are kept.
    pub(super) temporary: Option<Arc<TemporaryFolder>>,
}

struct Replay {
    metadata: Metadata,
    container: Container,
    framer: Framer,
    out: RecordWriter,
    lookups: Lookups,
    /// The time of day at which the clock that all are put on began.
    origin: Option<u64>,
    parts: vec::IntoIter<Part>,
    current: Option<SampleFile>,
    host: Option<String>,
    queries: Vec<PathBuf>,
    query_rows: vec::IntoIter<QueryRow>,
    rows: u64,
    rows_read: u64,
    /// Until the first sample is written, whether to have none is an error.
    lacks_samples: bool,
    _temporary: Option<Arc<TemporaryFolder>>,
}

impl Contents {
    /// With `may_be_empty`, it is no error if the filter keeps no sample.
    pub(super) fn session(
        self,
        filter: &Filter,
        options: perf_session::Options,
        may_be_empty: bool,
    ) -> Result<Session, Error> {
        let Self { parts, queries, temporary } = self;
        let mut events = Events::of(parts.iter().map(|part| part.events.as_slice()));
        let mut chains = Chains::default();
        let (mut code, mut query_rows) = (StoredCode::new(parts.len() != 1), Vec::new());
        for part in &parts {
            stacks::read(&part.files.stacks, &mut code, &mut chains)?;
        }
        for file in &queries {
            query::read(file, (&mut code, &mut events), &mut query_rows)?;
        }
        if events.all.is_empty() {
            return Err(Error::NothingSelected("it has no samples".into()));
        }
        if options.weight_field.is_some() {
            // How many hits such a sample stands for is no longer known.
            let weighed = events.all.iter_mut().filter(|event| event.weight_field().is_some());
            weighed.filter(|event| !event.takes_every_hit).for_each(|event| event.fields.clear());
        }

        let stored = describe(&parts, &queries, &events, code)?;
        let origin = parts.iter().filter_map(Part::clock_origin).min();
        let metadata = events.metadata(header(&parts, origin));
        let rows = parts.iter().map(|part| part.samples).fold(0, u64::saturating_add);
        let replay = Replay {
            container: Container::File(0..0),
            framer: Framer::new(&metadata),
            out: RecordWriter::new(&metadata),
            metadata,
            lookups: Lookups {
                events,
                chains,
                times: filter.times(),
                places: PlaceFilter::of(filter),
            },
            origin,
            parts: parts.into_iter(),
            current: None,
            host: None,
            rows: rows.saturating_add(query_rows.len() as u64),
            rows_read: 0,
            queries,
            query_rows: query_rows.into_iter(),
            lacks_samples: !may_be_empty,
            _temporary: temporary,
        };
        Ok(Session::of_stored(replay, stored, options)?)
    }
}

impl Replay {
    /// Says whether there was any.
    fn write_more(&mut self) -> Result<bool, Error> {
        if let Some(file) = &mut self.current {
            match file.write_more(&mut self.lookups, &mut self.out)? {
                Some(rows) => self.rows_read += rows as u64,
                None => self.current = None,
            }
        } else if let Some(part) = self.parts.next() {
            let last_host = mem::replace(&mut self.host, part.header.hostname.clone());
            self.out.host += usize::from(last_host != self.host);
            let shift = clock_shift(&part, self.origin);
            self.current = Some(SampleFile::open(part, shift)?);
        } else if self.query_rows.len() > 0 {
            for row in self.query_rows.by_ref().take(QUERY_ROWS_AT_ONCE) {
                row.write(&mut self.out).map_err(|error| damaged(&self.queries[0], error))?;
                self.rows_read += 1;
            }
        } else {
            let Lookups { times, places, .. } = &self.lookups;
            let reason = places.why_empty().or_else(|| times.as_ref().map(none_in));
            let reason = reason.filter(|_| self.lacks_samples);
            return reason.map_or(Ok(false), |reason| Err(Error::NothingSelected(reason)));
        }
        Ok(true)
    }
}

impl RecordSource for Replay {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn container(&self) -> &Container {
        &self.container
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        while self.out.buffer.bytes.is_empty() {
            if !self.write_more().map_err(io::Error::other)? {
                return Ok(None);
            }
        }
        self.lacks_samples = false;
        let next = Vec::with_capacity(self.out.buffer.bytes.len());
        Ok(Some(self.framer.block(mem::replace(&mut self.out.buffer.bytes, next))))
    }

    fn share_read(&self) -> Option<f64> {
        Some(self.rows_read as f64 / self.rows.max(1) as f64)
    }
}

fn describe(
    parts: &[Part],
    queries: &[PathBuf],
    events: &Events,
    code: StoredCode,
) -> Result<Stored, Error> {
    let sum = |count: fn(&Part) -> u64| parts.iter().map(count).fold(0, u64::saturating_add);
    let weight_fields = events.all.iter().map(|event| event.weight_field().map(str::to_owned));
    let mut stored = Stored {
        code,
        weight_fields: weight_fields.collect(),
        lost: sum(|part| part.lost),
        throttles: sum(|part| part.throttles),
        is_incomplete: parts.iter().any(|part| !part.is_complete),
        ..Stored::default()
    };
    match (parts, queries) {
        ([only], []) => {
            (stored.recording_id, stored.labels) = (Some(only.id.clone()), only.labels.clone());
            stored.replaces.clone_from(&only.replaces);
            stored.warnings.clone_from(&only.warnings);
        }
        ([], _) => stored.recording_id = Some(identity::id_of_files(queries)?),
        _ => stored.warnings = warnings_of_several(parts, stored.lost),
    }
    Ok(stored)
}

/// A thousand hosts cannot each have their say.
fn warnings_of_several(parts: &[Part], lost: u64) -> Vec<String> {
    let (all, mut warnings) = (parts.len(), Vec::new());
    if lost > 0 {
        let count = parts.iter().filter(|part| part.lost > 0).count();
        warnings.push(format!(
            "{lost} records were lost from {count} of the {all} recordings; record with larger \
             buffers (-m), or sample less often (-F, --count)"
        ));
    }
    let flawed = Vec::from_iter(parts.iter().filter(|part| !part.warnings.is_empty()));
    if let Some(example) = flawed.iter().find_map(|part| part.warnings.last()) {
        let count = flawed.len();
        warnings.push(format!("{count} of the {all} recordings have warnings. In one, {example}"));
    }
    warnings
}

/// What the recordings' headers agree on.
fn header(parts: &[Part], origin: Option<u64>) -> Features {
    let first = parts.iter().find(|part| part.clock_origin() == origin);
    let mut header = first.map(|part| part.header.clone()).unwrap_or_default();
    for Part { header: other, .. } in parts {
        header.hostname.take_if(|it| Some(&*it) != other.hostname.as_ref());
        header.os_release.take_if(|it| Some(&*it) != other.os_release.as_ref());
        header.arch.take_if(|it| Some(&*it) != other.arch.as_ref());
        header.cpu_description.take_if(|it| Some(&*it) != other.cpu_description.as_ref());
        header.cpu_count.take_if(|it| Some(&*it) != other.cpu_count.as_ref());
        header.command_line.take_if(|it| Some(&*it) != other.command_line.as_ref());
    }
    let shifted = |part: &Part, time: u64| time.saturating_add(clock_shift(part, origin));
    let first = parts.iter().filter_map(|part| Some(shifted(part, part.span?.0))).min();
    let last = parts.iter().filter_map(|part| Some(shifted(part, part.span?.1))).max();
    header.sample_times = first.zip(last).map(|(first, last)| SampleTimes { first, last });
    header
}

fn clock_shift(part: &Part, origin: Option<u64>) -> u64 {
    let shift = part.clock_origin().zip(origin).map(|(own, earliest)| own - earliest);
    shift.filter(|&shift| shift > SAME_BOOT).unwrap_or(0)
}

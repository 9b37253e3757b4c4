//! Runs the passes that work out the changes, and then the one that makes the copy.

use std::fs::File;
use std::io::{self, Write};

use foldhash::HashSet;
use perfdata_format::{
    BuildIdEntry, Edit, FeatureId, Features, RawRecord, RepairOptions, Repaired, Writer,
};

use crate::error::Error;
use crate::identities::Identities;
use crate::input::Input;
use crate::jit::JitMappings;
use crate::options::{BuildIds, Options};
use crate::{build_ids, call_chains, decoded_trace, waits};

/// Where the copy goes, and in which form.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Output<'a> {
    /// An empty regular file, which gets a header.
    File(&'a File),
    /// Anything, which gets the form that needs no seeking.
    Pipe(&'a File),
}

/// Copies all that can be read of `input`, with the additions that `options` ask for.
///
/// Without any, a pipe's records are passed on round by round. With some, it is first read to its end.
pub fn inject(mut input: Input, output: Output<'_>, options: &Options) -> Result<Repaired, Error> {
    let wants_ids = options.build_ids.is_some() || options.mapping_ids.is_some();
    if let Some(trace) = &options.trace {
        input = decoded_trace::replace(input.into_rereadable()?, trace, options)?;
    }
    if options.convert_call_chains || options.merge_waits || options.jit || wants_ids {
        input = input.into_rereadable()?;
    }
    if options.convert_call_chains {
        input = call_chains::convert(input, options)?;
    }
    if options.merge_waits {
        input = waits::merge(&input, options)?;
    }
    let mut changes = Changes::default();
    if options.jit {
        changes.jit = JitMappings::prepare(&input, options)?;
    }
    if wants_ids {
        changes.add_ids(&input, options)?;
    }
    let start = |metadata| match output {
        Output::File(file) => Writer::file(file, metadata),
        Output::Pipe(pipe) => Writer::pipe(pipe, metadata),
    };
    Ok(perfdata_format::rewrite(input.reader()?, start, &RepairOptions::default(), &mut changes)?)
}

#[derive(Default)]
struct Changes {
    build_ids: Vec<BuildIdEntry>,
    /// The names whose entries in the input's table give way.
    overridden: HashSet<Vec<u8>>,
    identities: Identities,
    jit: JitMappings,
}

impl Changes {
    fn add_ids(&mut self, input: &Input, options: &Options) -> Result<(), Error> {
        let files = build_ids::collect(input, options)?;
        let needs_samples =
            [options.build_ids, options.mapping_ids].contains(&Some(BuildIds::Sampled));
        let sampled =
            needs_samples.then(|| build_ids::sampled_names(input, options)).transpose()?;
        let among = |wanted| sampled.as_ref().filter(|_| wanted == BuildIds::Sampled);

        let is_known = |file: &BuildIdEntry| build_ids::known_id(&file.filename, options).is_some();
        let is_listed = |file: &&BuildIdEntry| match options.build_ids {
            Some(wanted) => among(wanted).is_none_or(|sampled| sampled.contains(&file.filename)),
            None => is_known(file),
        };
        self.build_ids = files.iter().filter(is_listed).cloned().collect();
        let known = self.build_ids.iter().filter(|file| is_known(file));
        self.overridden = known.map(|file| file.filename.clone()).collect();
        if options.build_ids.is_some() {
            self.build_ids.extend(self.jit.build_ids());
        }
        self.identities = match options.mapping_ids {
            Some(wanted) => {
                // A hardware trace may lead into any file.
                let has_trace =
                    input.reader()?.metadata().feature_ids().contains(&FeatureId::AUXTRACE);
                Identities::new(files, among(wanted).filter(|_| !has_trace))
            }
            // Readers believe a mapping before the table.
            None => Identities::new(files.into_iter().filter(is_known).collect(), None),
        };
        Ok(())
    }
}

impl Edit for Changes {
    fn features(&self, features: &mut Features) {
        features.compression = None;
        if self.build_ids.is_empty() {
            return;
        }
        // What the recorder listed was read nearer to the time of the samples.
        let table = features.build_ids.get_or_insert_default();
        table.retain(|entry| !self.overridden.contains(&entry.filename));
        let mut listed: HashSet<_> = table.iter().map(|entry| entry.filename.clone()).collect();
        let unlisted = self.build_ids.iter().filter(|entry| listed.insert(entry.filename.clone()));
        table.extend(unlisted.cloned());
    }

    fn record(&mut self, record: RawRecord<'_>, out: &mut Writer<impl Write>) -> io::Result<bool> {
        self.jit.write_due(record, out)?;
        Ok(!self.jit.replaces(record) && self.identities.rewrite(record, out)?)
    }
}

//! Runs the passes that work out the changes, and then the one that makes the copy.

use std::fs::File;
use std::io::{self, Write};

use foldhash::HashSet;
use perfdata_format::{BuildIdEntry, Edit, Features, RawRecord, RepairOptions, Repaired, Writer};

use crate::error::Error;
use crate::input::Input;
use crate::jit::JitMappings;
use crate::options::Options;
use crate::{build_ids, call_chains};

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
    if options.convert_call_chains || options.jit || options.build_ids.is_some() {
        input = input.into_rereadable()?;
    }
    if options.convert_call_chains {
        input = call_chains::convert(input, options)?;
    }
    let mut changes = Changes::default();
    if options.jit {
        changes.jit = JitMappings::prepare(&input, options)?;
    }
    if let Some(wanted) = options.build_ids {
        changes.build_ids = build_ids::collect(&input, wanted, options)?;
        changes.build_ids.extend(changes.jit.build_ids());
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
    jit: JitMappings,
}

impl Edit for Changes {
    fn features(&self, features: &mut Features) {
        features.compression = None;
        if self.build_ids.is_empty() {
            return;
        }
        // What the recorder listed was read nearer to the time of the samples.
        let table = features.build_ids.get_or_insert_default();
        let mut listed: HashSet<_> = table.iter().map(|entry| entry.filename.clone()).collect();
        let unlisted = self.build_ids.iter().filter(|entry| listed.insert(entry.filename.clone()));
        table.extend(unlisted.cloned());
    }

    fn record(&mut self, record: RawRecord<'_>, out: &mut Writer<impl Write>) -> io::Result<bool> {
        self.jit.write_due(record, out)?;
        Ok(!self.jit.replaces(record))
    }
}

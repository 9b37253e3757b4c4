//! `./prog.o`: an eBPF object, whose events are its outputs and the hits that its programs keep.

use std::path::Path;

use perfdata_format::EventKind;
use tracefs::Tracepoint;

use crate::{Catalogue, Error, Event, generic};

/// The group under which a recording shows the hits that a program let through.
const GROUP: &str = "perf_bpf_probe";

/// Each event of a list is tried as a path up to each later comma, which must not take cubic time.
const MAX_COMMAS: usize = 16;

/// The path at the start of `text`, if it is that of an object or of an object's source.
pub(crate) fn leading_path(text: &str) -> Option<&str> {
    let looks_right = |path: &str| {
        let has_ending =
            [".o", ".bpf", ".c"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending));
        ["./", "../", "/"].iter().any(|start| path.starts_with(start))
            || has_ending && !path.contains([':', '{'])
    };
    // A file's name may hold commas.
    let ends = text.match_indices([',', '}']).map(|(end, _)| end).chain([text.len()]);
    let mut paths =
        ends.take(MAX_COMMAS + 1).map(|end| &text[..end]).filter(|path| looks_right(path.trim()));
    let first = text.split([',', '}']).next().filter(|path| looks_right(path.trim()));
    paths.find(|path| Path::new(path.trim()).is_file()).or(first)
}

pub(crate) fn open(path: &str) -> Result<bpf_loader::Object, Error> {
    if path.to_ascii_lowercase().ends_with(".c") {
        return Err(Error::syntax(
            path,
            "it is source; compile it with `cargo xtask build-ebpf FILE` or `clang -target bpf -O2 -g -c`",
        ));
    }
    Ok(bpf_loader::Object::open(path)?)
}

impl Event {
    /// The event that takes what programs write to the perf event array `map`.
    pub fn bpf_output(map: &str) -> Self {
        Self { name: map.to_owned(), ..Self::new(EventKind::SOFTWARE, generic::BPF_OUTPUT) }
    }

    /// The clock whose samples the `perf_event` program `program` decides on.
    pub fn bpf_clock(program: &str) -> Self {
        Self {
            name: format!("{GROUP}:{program}"),
            ..Self::new(EventKind::SOFTWARE, generic::CPU_CLOCK)
        }
    }

    /// The hits of `tracepoint` that the programs on it keep.
    pub fn bpf_hits(
        name: &str,
        tracepoint: &Tracepoint,
        catalogue: &Catalogue,
    ) -> Result<Self, Error> {
        Ok(Self { name: format!("{GROUP}:{name}"), ..Self::of_tracepoint(tracepoint, catalogue)? })
    }

    /// Whether eBPF programs write its samples.
    pub fn is_bpf_output(&self) -> bool {
        self.attr.kind == EventKind::SOFTWARE && self.attr.config == generic::BPF_OUTPUT
    }
}

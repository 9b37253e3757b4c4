//! What to add to a copy.

use std::path::PathBuf;

use code_image::BuildId;
use perf_session::TraceOptions;

/// What [`inject`](crate::inject) adds. The default adds nothing.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Lists the build IDs of these files in the header.
    pub build_ids: Option<BuildIds>,
    /// Puts the build IDs into the records of mappings. With [`BuildIds::Sampled`], the mappings of
    /// the other programs and libraries are left out.
    pub mapping_ids: Option<BuildIds>,
    /// The IDs to give the files of these names, whatever the recording or the files say.
    pub known_ids: Vec<(PathBuf, BuildId)>,
    /// Replaces the samples of `sched:sched_switch` and `sched:sched_stat_*` with a copy of a thread's
    /// last switch for each of its statistics, with that one's time and period.
    pub merge_waits: bool,
    /// Writes each sampled function of a jitdump as an ELF file beside the dump, and maps it.
    pub jit: bool,
    /// Replaces each sample's registers and copy of the stack with the call chain that they give.
    pub convert_call_chains: bool,
    /// Replaces a hardware trace with these samples of it.
    pub trace: Option<TraceOptions>,
    /// With `trace`, leaves out the recorded samples and the context switches.
    pub strip: bool,
    /// Where to look for programs and jitdumps.
    pub symbols: symbolizer::Options,
}

/// The files whose build IDs are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BuildIds {
    /// Those that a sample or its stack fell in.
    Sampled,
    /// All that were mapped.
    All,
}

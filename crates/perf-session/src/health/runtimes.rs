//! Words for what went wrong in reading a language's frames, and for JIT code that has no names.

use perfdata_format::{Language, RuntimeNote, RuntimeTrouble};

use super::Finding;
use super::findings::{FEWEST_NOTABLE, NOTABLE_PERCENT, percent};
use crate::{Sample, printable_text};

const RECORD_AS_ROOT: &str = "record as root, on Linux 5.8 or later with BTF and with no sample filter, which lets eBPF read them";

pub(super) fn finding(note: &RuntimeNote) -> Finding {
    let &RuntimeNote { trouble, samples, total, .. } = note;
    let (runtime, share) = (printable_text(note.runtime.as_bytes()), percent(samples, total));
    let (problem, remedy) = match trouble {
        RuntimeTrouble::UnknownVersion => (
            format!("the frames of {runtime} cannot be read, so its stacks are only native"),
            "use CPython 3.9 to 3.14 or HotSpot 17 to 25, on x86-64 or arm64",
        ),
        RuntimeTrouble::NoAccess => (
            format!("the memory of {runtime} may not be read, so its stacks are only native"),
            "record as root, or let perf-cli start the program",
        ),
        RuntimeTrouble::NeedsEbpf => (
            format!(
                "for these events the frames of {runtime} must be read at once, so its stacks are only native"
            ),
            RECORD_AS_ROOT,
        ),
        RuntimeTrouble::Torn => (
            format!(
                "in {share} of the samples of {runtime} its frames made no sense, and are left out"
            ),
            "use a standard build of it, and no tool that rewrites its frames",
        ),
        RuntimeTrouble::Missed => (
            format!("in {share} of the samples of {runtime} its frames were not read in time"),
            "keep the program running for longer, as that is usual while it starts and ends",
        ),
        RuntimeTrouble::Polled => (
            format!(
                "the frames of {runtime} were read near each sample and not at it, so shares are \
                 rougher, and a brief call may be under the wrong caller or above the wrong native code"
            ),
            RECORD_AS_ROOT,
        ),
    };
    let is_occasional = matches!(trouble, RuntimeTrouble::Torn | RuntimeTrouble::Missed);
    let is_frequent = samples.saturating_mul(100) >= total.saturating_mul(NOTABLE_PERCENT);
    let is_notable = samples >= FEWEST_NOTABLE && (is_frequent || !is_occasional);
    Finding { is_notable, ..Finding::new(trouble.code(), samples, problem, remedy) }
}

/// The runtime that a sample's process has, by the names of its files.
pub(super) fn language_of(sample: &Sample<'_>) -> Option<Language> {
    sample.mapped_dsos().find_map(|dso| match dso.short_name() {
        b"libjvm.so" => Some(Language::Java),
        b"libcoreclr.so" => Some(Language::DotNet),
        b"node" | b"nodejs" => Some(Language::JavaScript),
        name if name.starts_with(b"libnode.so") => Some(Language::JavaScript),
        _ => None,
    })
}

/// How the code that a runtime generates gets names.
pub(super) fn name_jit_code(language: Option<Language>) -> &'static str {
    match language {
        Some(Language::Java) => "record with --call-graph unwind, which reads them from the JVM",
        Some(Language::JavaScript) => {
            "start node with --perf-basic-prof --interpreted-frames-native-stack, or let perf-cli \
             start it, with --call-graph unwind, in a writable folder and with NODE_OPTIONS kept"
        }
        Some(Language::DotNet) => {
            "start .NET with DOTNET_PerfMapEnabled=1, or let perf-cli start it, with --call-graph \
             unwind"
        }
        _ => "make its runtime write that map, or a jitdump",
    }
}

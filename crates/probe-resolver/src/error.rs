//! Why a probe cannot be placed, and what to do about it.

use std::path::PathBuf;

/// A probe, filter or target that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what its fields are")]
pub enum Error {
    /// The text is not in the syntax of perf-probe(1).
    #[error("cannot understand `{text}`: {problem}")]
    Syntax { text: String, problem: String },
    /// No file, program or library has the name.
    #[error("cannot find `{}` as a file, a program on the PATH or a shared library; give its full path", name.display())]
    NoSuchFile { name: PathBuf },
    /// The process whose mount namespace was asked for does not exist.
    #[error("there is no process {pid}; it may have ended, so look its number up again")]
    NoSuchProcess { pid: u32 },
    /// The process's files are closed to this user.
    #[error("cannot reach the files of process {pid}; run as its owner or as root")]
    ProcessOutOfReach { pid: u32, source: std::io::Error },
    /// The kernel has no such module.
    #[error(
        "the module `{name}` is not loaded; load it with modprobe, or give the path of its .ko file"
    )]
    NoSuchModule { name: String },
    /// A file is not what it should be.
    #[error("cannot read {}", path.display())]
    Unreadable { path: PathBuf, source: code_image::Error },
    /// No function has the name.
    #[error(
        "there is no function `{name}` in {target}; {}",
        suggest(nearest, "list its functions with -F")
    )]
    NoSuchFunction { name: String, target: String, nearest: Vec<String> },
    /// The file has no symbols for its own functions.
    #[error(
        "there is no function `{name}` in {target}, which is stripped; install its debug package, or give an address"
    )]
    Stripped { name: String, target: String },
    /// No SDT marker has the name.
    #[error("there is no SDT marker `{name}` in {target}; {}", suggest(nearest, "it has none"))]
    NoSuchMarker { name: String, target: String, nearest: Vec<String> },
    /// The symbol is a GNU indirect function.
    #[error(
        "`{name}` is an indirect function (IFUNC): its symbol only chooses, once at load time, which implementation \
         is called, so a probe there would catch no call. Probe the implementations; {}",
        suggest(implementations, "their names are in the file's debug package")
    )]
    IndirectFunction { name: String, implementations: Vec<String> },
    /// The place is not an instruction that can be probed in that way.
    #[error("cannot probe {place}: {problem}")]
    BadPlace { place: String, problem: String },
    /// The probe needs DWARF that the target lacks.
    #[error(
        "{target} has no debug information, which {need} needs; compile it with -g, or install its debug package"
    )]
    NoDebugInfo { target: String, need: String },
    /// The debug information rules out a line or a variable.
    #[error(transparent)]
    Source(#[from] crate::SourceError),
    /// The probe has more places than allowed.
    #[error(
        "`{probe}` is at {count} places, over the limit of {limit}; narrow it, or raise the limit with --max-probes"
    )]
    TooManyPlaces { probe: String, count: usize, limit: usize },
}

fn suggest(names: &[String], otherwise: &str) -> String {
    if names.is_empty() {
        otherwise.to_owned()
    } else {
        format!("did you mean {}?", names.join(", "))
    }
}

/// The few of `candidates` that `wanted` is most likely a slip for.
pub(crate) fn nearest(wanted: &str, candidates: impl Iterator<Item = String>) -> Vec<String> {
    let wanted = wanted.split('(').next().unwrap_or(wanted).replace(['*', '?'], "");
    let mut similar = code_image::similar_names(&wanted, candidates, wanted.len().div_ceil(3));
    similar.sort_by_key(|(likeness, name)| (*likeness, name.len()));
    similar.into_iter().take(5).map(|(_, name)| name).collect()
}

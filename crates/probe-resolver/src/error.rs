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
        suggest(nearest, "list its functions with `probe -F`")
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
    /// The probe asks for `$retval`, and is not a return probe.
    #[error("cannot probe {place}: $retval exists only at a return; add %return")]
    #[non_exhaustive]
    ResultBeforeReturn { place: String },
    /// A return probe asks for variables.
    #[error(
        "cannot probe {place}: its variables are gone when it returns; record $retval here, and \
         them with a probe on its entry"
    )]
    #[non_exhaustive]
    VariablesAtReturn { place: String },
    /// A return probe is in a Go program.
    #[error(
        "cannot probe {place}: a return probe replaces the return address, which crashes a Go \
         program when its stack grows"
    )]
    #[non_exhaustive]
    ReturnInGo { place: String },
    /// A return probe has an offset or a line.
    #[error(
        "cannot probe {place}: a return probe is on a whole function, so it takes no offset or \
         line"
    )]
    #[non_exhaustive]
    ReturnInsideFunction { place: String },
    /// The offset is past the function's end.
    #[error("cannot probe {function}+{offset}: the function is only {size} bytes long")]
    #[non_exhaustive]
    OffsetPastEnd { function: String, offset: u64, size: u64 },
    /// No instruction can start at the offset.
    #[error(
        "cannot probe {function}+{offset}: instructions start at multiples of {alignment} bytes"
    )]
    #[non_exhaustive]
    MisalignedOffset { function: String, offset: u64, alignment: u64 },
    /// The file has no code at the address.
    #[error(
        "cannot probe {address:#x}: {target} has nothing at that address; give one as `nm` or \
         `objdump -d` shows it"
    )]
    #[non_exhaustive]
    NothingAtAddress { address: u64, target: String },
    /// The source file defines no function of that name.
    #[error("cannot probe {name}: no function of that name is defined in a file named `{file}`")]
    #[non_exhaustive]
    NotInFile { name: String, file: String },
    /// The probe has an offset or is a return probe, and the function has only inlined copies.
    #[error(
        "cannot probe {name}: it is always inlined, and so has no {}; probe one of its lines, \
         which -L shows",
        if *is_return { "return" } else { "start for an offset to count from" }
    )]
    #[non_exhaustive]
    AlwaysInlined { name: String, is_return: bool },
    /// The place is only in inlined copies, which the options leave out.
    #[error("cannot probe {place}: it exists only in inlined copies; leave out --no-inlines")]
    #[non_exhaustive]
    InlinesExcluded { place: String },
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

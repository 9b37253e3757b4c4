use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

/// Why a filter could not be loaded, or ended the run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum Error {
    /// No folder of the search order has a file of this name.
    #[error(
        "cannot find the dlfilter {name} in the current folder, perf's dlfilters folder or the \
         dynamic linker's paths: give its path"
    )]
    NotFound { name: PathBuf },
    /// The file is missing or unreadable.
    #[error("cannot read the dlfilter {path}")]
    Unreadable { path: PathBuf, source: io::Error },
    /// The file is something else, such as source code.
    #[error("the dlfilter {path} is not a shared object: build it with `cc -shared -fPIC`")]
    NotSharedObject { path: PathBuf },
    /// The file's machine, word size or byte order is not this program's.
    #[error(
        "the dlfilter {path} was built for another architecture: rebuild it for {}",
        std::env::consts::ARCH
    )]
    OtherArchitecture { path: PathBuf },
    /// The dynamic linker refused the file, as when it needs a library that is missing.
    #[error("cannot load the dlfilter {path}: {reason}")]
    Refused { path: PathBuf, reason: String },
    /// The shared object is no filter.
    #[error(
        "{path} has no dlfilter entry point: export filter_event, filter_event_early, start, stop \
         or filter_description (in C++, as extern \"C\")"
    )]
    NoEntryPoint { path: PathBuf },
    /// An argument cannot be a C string.
    #[error("the dlfilter argument {argument:?} holds a NUL byte")]
    NulInArgument { argument: OsString },
    /// An entry point returned an error code.
    #[error("the dlfilter {path} failed in {function}: {}", io::Error::from_raw_os_error(*errno))]
    Failed { path: PathBuf, function: &'static str, errno: i32 },
}

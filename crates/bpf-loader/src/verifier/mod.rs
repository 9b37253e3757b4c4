//! Hands code and its types to the kernel's verifier.

mod explanation;
mod log_text;

use std::ffi::CStr;
use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use bpf_metadata::Btf;
use bpf_metadata::types::{Lacking, for_kernel};

use crate::elf::Elf;
use crate::error::printable;
use crate::instruction::Instruction;
use crate::sys::{self, LogLevel, ProgramRequest};
use crate::{Error, Result, with_aya};
pub(crate) use explanation::explain;
pub(crate) use log_text::Sources;

/// The most that every kernel takes. Its pages are untouched until the kernel writes to them.
const LOG_SIZE: usize = (1 << 24) - 1;
const TOTALS_SIZE: usize = 64 << 10;

/// A program, ready for the kernel.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    pub(crate) instructions: Vec<Instruction>,
    /// Each `bpf_func_info`. Its first word is an instruction's index.
    pub(crate) functions: Vec<[u32; 2]>,
    /// Each `bpf_line_info`, likewise.
    pub(crate) lines: Vec<[u32; 4]>,
}

impl Code {
    /// Jumps and calls are relative, so only the descriptions move. The first function and line
    /// must stay at the start, and so take in the new instructions.
    pub(crate) fn after(&self, start: &[Instruction]) -> Self {
        let mut code = Self { instructions: [start, &self.instructions].concat(), ..self.clone() };
        let functions = code.functions.iter_mut().map(|function| &mut function[0]);
        let lines = code.lines.iter_mut().map(|line| &mut line[0]);
        for index in functions.chain(lines).filter(|index| **index != 0) {
            *index = index.saturating_add(start.len() as u32);
        }
        code
    }
}

/// Of `enum bpf_prog_type`.
pub(crate) mod program_type {
    pub(crate) const PROBE: u32 = 2;
    pub(crate) const TRACEPOINT: u32 = 5;
    pub(crate) const PERF_EVENT: u32 = 7;
    pub(crate) const RAW_TRACEPOINT: u32 = 17;
    pub(crate) const TRACING: u32 = 26;
    pub(crate) const SECURITY: u32 = 29;
}

/// Of `enum bpf_attach_type`.
pub(crate) mod attach_type {
    pub(crate) const BTF_TRACEPOINT: u32 = 23;
    pub(crate) const ENTRY: u32 = 24;
    pub(crate) const EXIT: u32 = 25;
    pub(crate) const MODIFY_RETURN: u32 = 26;
    pub(crate) const SECURITY: u32 = 27;
    pub(crate) const ITERATOR: u32 = 28;
    pub(crate) const PERF_EVENT: u32 = 41;
    pub(crate) const KERNEL_FUNCTIONS: u32 = 42;
    pub(crate) const USER_FUNCTIONS: u32 = 48;
}

/// What the verifier is told of a program's place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ProgramKind {
    pub(crate) program_type: u32,
    pub(crate) attach_type: u32,
    pub(crate) kernel_type: u32,
    pub(crate) is_sleepable: bool,
}

/// What it took the verifier to accept a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct VerifierCost {
    /// The program's length, with the functions that it calls.
    pub instructions: usize,
    /// The instructions that the verifier went through, on all paths. It gives up at a million.
    pub steps: u64,
    /// The states that it kept, to see whether a path had been covered.
    pub states: u64,
    /// How long the kernel took to verify and compile it.
    pub time: Duration,
}

/// `sources` helps to explain a refusal.
pub(crate) fn load(request: &ProgramRequest<'_>, sources: &Sources<'_>) -> Result<OwnedFd> {
    let name = request.name;
    // A log costs time, and one that overflows fails a sound load.
    let loaded = match persist(|| sys::load_program(request, LogLevel::Off, &mut [])) {
        Ok(program) if !log::log_enabled!(log::Level::Debug) => return Ok(program),
        loaded => loaded,
    };
    let (_, log) = with_log(LOG_SIZE, |log| sys::load_program(request, LogLevel::Path, log));
    let log = sources.annotate(&log, request.code);
    log::debug!("the verifier's log for {name:?}:");
    log.lines().for_each(|line| log::debug!("  {}", printable(line)));
    loaded.map_err(|cause| {
        if log.is_empty() {
            Error::kernel(format!("load the program {name:?}"), cause)
        } else {
            Error::Verifier { program: name.to_owned(), cause, log }
        }
    })
}

/// Loads a program, only to learn what that takes.
pub(crate) fn measure(request: &ProgramRequest<'_>, sources: &Sources<'_>) -> Result<VerifierCost> {
    let start = Instant::now();
    let (loaded, log) =
        with_log(TOTALS_SIZE, |log| sys::load_program(request, LogLevel::Totals, log));
    let time = start.elapsed();
    if loaded.is_err() {
        load(request, sources)?;
    }
    let total = |name| log_text::total(&log, name).unwrap_or(0);
    let instructions = request.code.instructions.len();
    Ok(VerifierCost {
        instructions,
        steps: total("processed"),
        states: total("total_states"),
        time,
    })
}

/// Most programs run without their BTF, so a refusal is only a warning.
pub(crate) fn load_btf(object: &str, btf: &Btf<'_>, elf: &Elf) -> Option<OwnedFd> {
    btf.types().next()?;
    if let Ok(loaded) = sys::load_btf(&for_kernel(btf, elf, Lacking::default()), &mut []) {
        return Some(loaded);
    }
    let bytes = for_kernel(btf, elf, with_aya::btf_features_lacking());
    let (loaded, log) = with_log(LOG_SIZE, |log| sys::load_btf(&bytes, log));
    if let (Err(error), Some(reason)) = (&loaded, log.lines().last()) {
        log::warn!("{object} is loaded without its BTF: {error}: {}", printable(reason));
    }
    loaded.ok()
}

fn with_log(
    size: usize,
    load: impl Fn(&mut [u8]) -> io::Result<OwnedFd>,
) -> (io::Result<OwnedFd>, String) {
    let mut log = vec![0; size];
    let loaded = persist(|| load(&mut log));
    (loaded, CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned())
}

/// The verifier gives up with EAGAIN when a signal arrives.
fn persist(load: impl FnMut() -> io::Result<OwnedFd>) -> io::Result<OwnedFd> {
    let was_interrupted = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
    let mut attempts = std::iter::repeat_with(load).take(5);
    let result = attempts.find(|result| !result.as_ref().is_err_and(was_interrupted));
    result.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
}

//! Hands code and its types to the kernel's verifier.

use std::ffi::CStr;
use std::io;
use std::os::fd::OwnedFd;

use crate::error::printable;
use crate::instruction::Instruction;
use crate::sys::{self, ProgramRequest};
use crate::{Error, Result};

/// The most that every kernel takes. Its pages are untouched until the kernel writes to them.
const LOG_SIZE: usize = (1 << 24) - 1;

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

/// What the verifier is told of a program's place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProgramKind {
    pub(crate) program_type: u32,
    pub(crate) attach_type: u32,
    pub(crate) kernel_type: u32,
}

impl ProgramKind {
    pub(crate) const PROBE: Self = Self::plain(2);
    pub(crate) const TRACEPOINT: Self = Self::plain(5);
    pub(crate) const PERF_EVENT: Self = Self::plain(7);
    pub(crate) const RAW_TRACEPOINT: Self = Self::plain(17);

    // The attach types of `tracing`.
    pub(crate) const AT_TRACEPOINT: u32 = 23;
    pub(crate) const AT_ENTRY: u32 = 24;
    pub(crate) const AT_EXIT: u32 = 25;

    pub(crate) fn tracing(attach_type: u32, kernel_type: u32) -> Self {
        Self { program_type: 26, attach_type, kernel_type }
    }

    const fn plain(program_type: u32) -> Self {
        Self { program_type, attach_type: 0, kernel_type: 0 }
    }
}

pub(crate) fn load(request: &ProgramRequest<'_>) -> Result<OwnedFd> {
    let name = request.name;
    let (result, log) = with_log(|log| sys::load_program(request, log));
    log::debug!("the verifier's log for {name:?}:");
    log.lines().for_each(|line| log::debug!("  {}", printable(line)));
    result.map_err(|cause| {
        if log.is_empty() {
            Error::kernel(format!("load the program {name:?}"), cause)
        } else {
            Error::Verifier { program: name.to_owned(), cause, log }
        }
    })
}

/// Most programs run without their BTF, so a refusal is only a warning.
pub(crate) fn load_btf(object: &str, btf: &[u8]) -> Option<OwnedFd> {
    let (result, log) = with_log(|log| sys::load_btf(btf, log));
    if let (Err(error), Some(reason)) = (&result, log.lines().last()) {
        log::warn!("{object} is loaded without its BTF: {error}: {}", printable(reason));
    }
    result.ok()
}

/// Asks for a log only after a failure or for debugging, as a full log fails a sound load.
fn with_log(load: impl Fn(&mut [u8]) -> io::Result<OwnedFd>) -> (io::Result<OwnedFd>, String) {
    // The verifier gives up with EAGAIN when a signal arrives.
    let was_interrupted = |error: &io::Error| error.kind() == io::ErrorKind::WouldBlock;
    let mut attempts = (0..5).map(|_| load(&mut []));
    let result = attempts.find(|result| !result.as_ref().is_err_and(was_interrupted));
    let result = result.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()));
    if result.is_ok() && !log::log_enabled!(log::Level::Debug) {
        return (result, String::new());
    }
    let mut log = vec![0; LOG_SIZE];
    drop(load(&mut log));
    let text = CStr::from_bytes_until_nul(&log).unwrap_or_default();
    (result, text.to_string_lossy().into_owned())
}

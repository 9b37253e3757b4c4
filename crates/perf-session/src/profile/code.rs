//! The functions of a profile, and the places in them.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use perfdata_format::{CpuMode, Language};

use super::FunctionId;
use crate::{Dso, Frame, Location, Wait};

/// A function in one file; or, where no symbol is known, one address.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Its name, which may hold any bytes.
    pub name: Option<Arc<[u8]>>,
    /// The file that it is in, unless nothing was mapped there.
    pub dso: Option<Arc<Dso>>,
    /// Whose code it is.
    pub kind: CodeKind,
    /// Whether this stands for its inlined copies. Its copy with a symbol is another function.
    pub is_inlined: bool,
    /// For one with no name, the offset in its file, or else its address.
    pub unnamed_at: Option<u64>,
    /// For one with a symbol, where that starts, in the terms of [`Place::offset`].
    pub start: Option<u64>,
}

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum CodeKind {
    /// Native code of a program or library.
    User,
    /// Made by a program while it ran, or of a runtime that compiles its functions once they are hot.
    Jit,
    /// The kernel's, its modules' and its eBPF programs'.
    Kernel,
    /// No code, but time off the CPU: see [`wall_time`](super::ProfileOptions::wall_time).
    Waiting(Wait),
    /// A hypervisor's, or of a level that the recording does not say.
    Other,
    /// No code, but the frames that a stack lacks: see
    /// [`mark_depth_limit`](super::ProfileOptions::mark_depth_limit).
    Cut,
    /// A function of Python, which an interpreter runs.
    Interpreted,
    /// No code, but what ended a wait: see [`wakers`](super::ProfileOptions::wakers).
    Waker,
}

/// One frame of a stack: a function or, with [`by_address`](super::ProfileOptions::by_address), an
/// instruction in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The function.
    pub function: FunctionId,
    /// The instruction's offset in its file, or else its address. In a caller it is within the call.
    pub offset: Option<u64>,
    /// That address as the file's symbols state it.
    pub link_address: Option<u64>,
    /// The instruction's line or, in the function around an inlined one, the line of that call.
    pub line: Option<SourceLine>,
}

/// A line of source code.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct SourceLine {
    /// Its file.
    pub file: Arc<Path>,
    /// Its number, or zero for code that the compiler ascribes to none.
    pub number: u32,
    /// The line at which its function begins.
    pub function_start: Option<u32>,
}

impl CodeKind {
    /// The kind of a frame that is at `location`.
    pub fn of(frame: Frame, location: Option<Location<'_>>) -> Self {
        match frame.mode {
            CpuMode::USER => match location.map(|location| location.dso()) {
                Some(Dso { language: Some(Language::Python), .. }) => Self::Interpreted,
                Some(Dso { language: Some(_), .. } | Dso { is_jit: true, .. }) => Self::Jit,
                _ => Self::User,
            },
            CpuMode::KERNEL => Self::Kernel,
            _ => Self::Other,
        }
    }

    /// `user`, `jit`, `kernel`, `interpreted`, `waiting`, `waker`, `cut` or `other`.
    pub fn name(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Jit => "jit",
            Self::Kernel => "kernel",
            Self::Waiting(_) => "waiting",
            Self::Other => "other",
            Self::Cut => "cut",
            Self::Interpreted => "interpreted",
            Self::Waker => "waker",
        }
    }
}

impl Function {
    /// Its name, or else `[FILE]` or `[unknown]`, as flame graphs have it.
    pub fn label(&self) -> Cow<'_, [u8]> {
        match (&self.name, &self.dso) {
            (Some(name), _) => Cow::Borrowed(name),
            (None, Some(dso)) => {
                let file = dso.name().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
                Cow::Owned([b"[", file, b"]"].concat())
            }
            (None, None) => Cow::Borrowed(b"[unknown]"),
        }
    }
}

//! The two sides of `program.c`: what it is told of a process, and what it sends back.

use crate::python::{Layout, PythonFrame, WalkEnd};

/// The eBPF object. It has a program for sampling events, one for tracepoints and one for probes.
#[cfg(target_endian = "little")]
pub const CAPTURE_OBJECT: &[u8] = include_bytes!("program.el.o");
/// The eBPF object. It has a program for sampling events, one for tracepoints and one for probes.
#[cfg(target_endian = "big")]
pub const CAPTURE_OBJECT: &[u8] = include_bytes!("program.eb.o");

pub(crate) const BLOCK_SIZE: u64 = 512;

/// [`CAPTURE_OBJECT`], loaded and attached.
pub trait Capturer: Send + Sync {
    /// Where the kernel's `task_struct` has the thread pointer, if the program can read this process.
    fn thread_pointer_offset(&self, pid: i32) -> Option<u32>;

    /// Sets or removes a process's entry in the map `processes`.
    fn set(&self, pid: i32, settings: Option<&[u8]>);
}

/// `struct settings`.
pub(crate) struct Settings {
    salt: u64,
    thread_pointer: u32,
    /// With the address of `_PyRuntime`.
    pub(crate) python: Option<(u64, Layout)>,
    /// The offsets of the current `g` from the thread pointer, and of `curg` in its `m`.
    pub(crate) go: Option<(i32, u32)>,
}

impl Settings {
    pub(crate) fn new(salt: u64, thread_pointer: u32) -> Self {
        Self { salt, thread_pointer, python: None, go: None }
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let (runtime, layout) = self.python.unwrap_or_default();
        let (current, goroutine) = self.go.unwrap_or_default();
        let words = [self.salt, runtime].into_iter().flat_map(u64::to_ne_bytes);
        let offsets = [self.thread_pointer, current.cast_unsigned(), goroutine].into_iter();
        words.chain(offsets.chain(layout.for_program()).flat_map(u32::to_ne_bytes)).collect()
    }
}

/// `struct header`, and what follows it.
pub(crate) struct Message<'a> {
    pub(crate) pid: i32,
    pub(crate) tid: i32,
    /// When the program ran.
    pub(crate) began: u64,
    pub(crate) ended: u64,
    pub(crate) content: Content<'a>,
}

pub(crate) enum Content<'a> {
    /// A thread's frames, innermost first. It has none while it runs no Python.
    Python { frames: &'a [[u8; 16]], end: WalkEnd },
    /// Memory that the code object with this key needs.
    Block { key: u64, address: u64, bytes: &'a [u8] },
    /// All of that has been sent.
    Code { key: u64, address: u64 },
    /// Where the goroutine that a thread has left will go on, and its stack from there, if it has left one.
    Goroutine { pc: u64, sp: u64, stack: &'a [u8] },
}

impl<'a> Message<'a> {
    pub(crate) fn parse(bytes: &'a [u8], clock_ahead: i64) -> Option<Self> {
        let (header, bytes) = bytes.split_first_chunk::<48>()?;
        let [tid, pid] = header.as_chunks().0.first_chunk()?.map(i32::from_ne_bytes);
        let [_, began, ended, kind, first, second] =
            header.as_chunks().0.first_chunk()?.map(u64::from_ne_bytes);
        let python = |end| Content::Python { frames: bytes.as_chunks().0, end };
        let content = match kind {
            0 => python(WalkEnd::Whole),
            1 => python(WalkEnd::Cut),
            2 => python(WalkEnd::Torn),
            3 => Content::Block { key: first, address: second, bytes },
            4 => Content::Code { key: first, address: second },
            5 => Content::Goroutine { pc: first, sp: second, stack: bytes },
            _ => return None,
        };
        let [began, ended] = [began, ended].map(|time| time.saturating_add_signed(clock_ahead));
        Some(Self { pid, tid, began, ended, content })
    }
}

/// Reads a `struct frame`.
pub(crate) fn python_frame(bytes: &[u8; 16]) -> PythonFrame {
    let [key @ .., a, b, c, d, e, f, g, h] = *bytes;
    PythonFrame {
        code_key: u64::from_ne_bytes(key),
        instruction: i32::from_ne_bytes([a, b, c, d]),
        entry: u32::from_ne_bytes([e, f, g, h]),
    }
}

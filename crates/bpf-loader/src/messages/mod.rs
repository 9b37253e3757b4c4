//! What programs emit through ring buffers and perf event arrays, and what they are sent.

mod dwarf;
mod layouts;
mod perf_buffer;
mod reader;
mod sizes;
mod writer;

use bpf_metadata::types::MOST_PADDING;

use crate::{Error, Plain, Result};
pub use reader::Reader;
pub(crate) use reader::read_owned;
pub use writer::Writer;

/// One message that a program emitted.
///
/// A ring buffer keeps only the data. Its messages have 0 for the CPU, the process and the thread,
/// and the time at which they were read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The CPU that the program ran on.
    pub cpu: u32,
    /// When, in nanoseconds of `CLOCK_MONOTONIC`.
    pub time: u64,
    /// The process that it ran in, or 0 for one outside this PID namespace.
    pub pid: u32,
    /// The thread, likewise.
    pub tid: u32,
    /// The map's name, such as `__bpf_stdout__`.
    pub map: String,
    /// The data, and from a perf event array up to seven bytes of the kernel's padding.
    pub bytes: Vec<u8>,
}

impl Message {
    /// The data as a C string, if it is one that is safe to print.
    pub fn text(&self) -> Option<&str> {
        text_in(&self.bytes)
    }
}

/// A message that is still in its buffer, from [`Reader::read`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MessageRef<'a> {
    /// The map's name.
    pub map: &'a str,
    /// The data, and from a perf event array up to seven bytes of the kernel's padding.
    pub bytes: &'a [u8],
    /// What a perf event array adds, and a ring buffer does not.
    pub sender: Option<Sender>,
}

/// Where and when a program emitted a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Sender {
    /// The CPU that it ran on.
    pub cpu: u32,
    /// When, in nanoseconds of `CLOCK_MONOTONIC`.
    pub time: u64,
    /// The process that it ran in, or 0 for one outside this PID namespace.
    pub pid: u32,
    /// The thread, likewise.
    pub tid: u32,
}

impl<'a> MessageRef<'a> {
    /// The data as a `T`, which must be of its size. For the fixed start of a message whose length
    /// varies, use [`Plain::read_from`].
    pub fn decode<T: Plain>(&self) -> Result<T> {
        let padding = if self.sender.is_some() { MOST_PADDING } else { 0 };
        T::read_from(self.bytes).filter(|_| self.bytes.len() <= T::SIZE + padding).ok_or_else(
            || {
                let what = format!("a message of the map {:?}", self.map);
                Error::WrongSize { what, expected: self.bytes.len(), given: T::SIZE }
            },
        )
    }

    /// The data as a C string, if it is one that is safe to print.
    pub fn text(&self) -> Option<&'a str> {
        text_in(self.bytes)
    }
}

fn text_in(bytes: &[u8]) -> Option<&str> {
    let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    let text = str::from_utf8(&bytes[..end]).ok()?;
    let is_plain = text.chars().all(|character| {
        !code_image::drives_terminal(character) || matches!(character, '\n' | '\t')
    });
    // The kernel does not clear the padding.
    let is_whole = bytes[end..].iter().rev().skip(MOST_PADDING).all(|&byte| byte == 0);
    (is_plain && is_whole && !text.is_empty()).then_some(text)
}

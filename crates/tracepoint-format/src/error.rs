/// Why tracing data or a format file could not be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes do not begin as tracing data does.
    #[error("the tracing data does not begin with its magic number")]
    BadMagic,
    /// The tracing data ends before the last of its formats.
    #[error("the tracing data ends inside {part}, which starts at byte {offset}")]
    CutShort {
        /// What was being read.
        part: &'static str,
        /// Where that part starts in the tracing data.
        offset: usize,
    },
    /// A part of the tracing data holds a value that it cannot have.
    #[error("the tracing data is damaged: {part} at byte {offset} is not valid")]
    Damaged {
        /// What was being read.
        part: &'static str,
        /// Where that part starts in the tracing data.
        offset: usize,
    },
    /// A format file lacks a line that every format has.
    #[error("the tracepoint format has no `{key}:` line")]
    MissingLine {
        /// The word that begins the line.
        key: &'static str,
    },
    /// A line of a format file makes no sense.
    #[error("line {number} of the tracepoint format is not valid: {text:?}")]
    BadLine {
        /// The line's number, from 1.
        number: usize,
        /// The line.
        text: String,
    },
}

//! What programs emit through perf event arrays.

/// What one call of `bpf_perf_event_output` emitted.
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
    /// The perf event array's name, such as `__bpf_stdout__`.
    pub map: String,
    /// The data, and up to seven bytes of the kernel's padding.
    pub bytes: Vec<u8>,
}

impl Message {
    /// The data as a C string, if it is one that is safe to print.
    pub fn text(&self) -> Option<&str> {
        let end = self.bytes.iter().position(|&byte| byte == 0).unwrap_or(self.bytes.len());
        let text = str::from_utf8(&self.bytes[..end]).ok()?;
        let is_plain = text.chars().all(|it| !it.is_control() || matches!(it, '\n' | '\t'));
        let is_whole = self.bytes[end..].iter().all(|&byte| byte == 0);
        (is_plain && is_whole && !text.is_empty()).then_some(text)
    }
}

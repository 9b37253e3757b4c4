//! `PERF_RECORD_AUXTRACE_ERROR`: where decoding failed.

use perfdata_format::RecordKind;

/// `PERF_AUXTRACE_ERROR_ITRACE`.
const INSTRUCTION_TRACE: u32 = 1;
/// The layout that has a time.
const FORMAT: u32 = 1;
/// Of the body before the message.
const FIXED_SIZE: usize = 40;

/// Why decoding failed. The numbers and messages are perf's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorCode {
    /// The bytes are no packet, or no packet that can come there.
    BadPacket = 3,
    /// The code is not at hand.
    NoInstruction = 5,
    /// The code cannot have made these packets.
    Mismatch = 6,
    /// The CPU could not write its packets in time.
    Overflow = 7,
    /// The recorder could not take them in time.
    Lost = 8,
    /// The code jumps round a loop that leaves no packets.
    EndlessLoop = 10,
}

/// A failure to decode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceError<'a> {
    /// An [`ErrorCode`].
    pub code: u32,
    /// The CPU, or -1.
    pub cpu: i32,
    /// The process, or -1.
    pub pid: i32,
    /// The thread, or -1.
    pub tid: i32,
    /// The last address that was known.
    pub ip: u64,
    /// In nanoseconds, or zero.
    pub time: u64,
    /// What the code means.
    pub message: &'a [u8],
}

impl ErrorCode {
    pub(crate) fn message(self) -> &'static [u8] {
        match self {
            Self::BadPacket => b"Bad packet",
            Self::NoInstruction => b"Failed to get instruction",
            Self::Mismatch => b"Trace doesn't match instruction",
            Self::Overflow => b"Overflow packet",
            Self::Lost => b"Lost trace data",
            Self::EndlessLoop => b"Never-ending loop",
        }
    }
}

impl<'a> TraceError<'a> {
    /// Reads the body of such a record, in this machine's byte order.
    pub fn parse(body: &'a [u8]) -> Option<Self> {
        let word = |index: usize| body.as_chunks().0.get(index).copied().map(u32::from_ne_bytes);
        let long = |index: usize| body.as_chunks().0.get(index).copied().map(u64::from_ne_bytes);
        let has_time = word(5)? >= FORMAT;
        let text = body.get(if has_time { FIXED_SIZE } else { FIXED_SIZE - 8 }..)?;
        Some(Self {
            code: word(1)?,
            cpu: word(2)? as i32,
            pid: word(3)? as i32,
            tid: word(4)? as i32,
            ip: long(3)?,
            time: if has_time { long(4)? } else { 0 },
            message: text.split(|&byte| byte == 0).next()?,
        })
    }

    /// Appends it as a whole record.
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let (start, size) =
            (out.len(), 8 + FIXED_SIZE + (self.message.len() + 1).next_multiple_of(8));
        out.extend(RecordKind::AUXTRACE_ERROR.0.to_ne_bytes());
        out.extend([0, size as u16].into_iter().flat_map(u16::to_ne_bytes));
        let [cpu, pid, tid] = [self.cpu, self.pid, self.tid].map(|id| id as u32);
        let words = [INSTRUCTION_TRACE, self.code, cpu, pid, tid, FORMAT];
        out.extend(words.into_iter().flat_map(u32::to_ne_bytes));
        out.extend([self.ip, self.time].into_iter().flat_map(u64::to_ne_bytes));
        out.extend(self.message);
        out.resize(start + size, 0);
    }
}

//! The raw data of a sample of [`Wait::Blocked`](crate::Wait), which `docs/file-format.md` describes.
//! It is little-endian in any file.

use perfdata_format::{ByteOrder, Words};

use super::Waker;

const IS_UNFINISHED: i32 = 1;
const HAS_USER_FRAMES: i32 = 2;
const COMM_LENGTH: usize = 16;

/// How a wait ended.
#[derive(Clone, Copy, Debug, Default)]
pub struct WaitEnd<'a> {
    /// Who ended it, if that is known.
    pub waker: Option<Waker>,
    /// Whether it was still going on when the recording ended.
    pub is_unfinished: bool,
    /// Where the waker was.
    pub stack: Option<WakerStack<'a>>,
}

/// The thread that was running at a wake-up, which an interrupt may have nothing to do with.
#[derive(Clone, Copy, Debug)]
pub struct WakerStack<'a> {
    /// Its process, or 0.
    pub pid: i32,
    /// The thread, or 0.
    pub tid: i32,
    /// Its name.
    pub comm: &'a [u8],
    /// Whether the chain goes on beyond the kernel, if the thread does.
    pub has_user_frames: bool,
    /// Its call chain, as a sample would have it.
    pub chain: Words<'a>,
}

impl<'a> WaitEnd<'a> {
    /// Appends the raw data.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        let (pid, tid) = match self.waker {
            Some(Waker::Thread { pid, tid }) => (pid, tid),
            Some(Waker::Interrupt) => (-1, -1),
            None => (0, 0),
        };
        let has_user_frames = self.stack.is_some_and(|stack| stack.has_user_frames);
        let flags = (IS_UNFINISHED * i32::from(self.is_unfinished))
            | (HAS_USER_FRAMES * i32::from(has_user_frames));
        out.extend([pid, tid, flags].map(i32::to_le_bytes).as_flattened());
        let Some(stack) = self.stack else { return };
        out.extend([stack.pid, stack.tid].map(i32::to_le_bytes).as_flattened());
        out.extend(stack.comm.iter().copied().chain([0; COMM_LENGTH]).take(COMM_LENGTH));
        out.extend(stack.chain.iter().flat_map(u64::to_le_bytes));
    }

    pub(super) fn parse(raw: &'a [u8]) -> Option<Self> {
        let ([pid, tid, flags], rest) = numbers(raw)?;
        let waker = match tid {
            0 => None,
            ..0 => Some(Waker::Interrupt),
            _ => Some(Waker::Thread { pid, tid }),
        };
        let stack = numbers(rest).and_then(|([pid, tid], rest)| {
            let (comm, chain) = rest.split_at_checked(COMM_LENGTH)?;
            Some(WakerStack {
                pid,
                tid,
                comm: comm.split(|&byte| byte == 0).next()?,
                has_user_frames: flags & HAS_USER_FRAMES != 0,
                chain: Words::new(chain.as_chunks().0, ByteOrder::Little),
            })
        });
        Some(Self { waker, is_unfinished: flags & IS_UNFINISHED != 0, stack })
    }

    /// The process and thread whose mappings the waker's frames are in.
    pub(crate) fn thread(&self) -> Option<(i32, i32)> {
        let ids = match (self.stack, self.waker) {
            (Some(stack), _) => (stack.pid, stack.tid),
            (None, Some(Waker::Thread { pid, tid })) => (pid, tid),
            (None, _) => return None,
        };
        Some(ids).filter(|&(_, tid)| tid > 0)
    }
}

/// The first `N` numbers, and what follows them.
fn numbers<const N: usize>(bytes: &[u8]) -> Option<([i32; N], &[u8])> {
    let numbers = bytes.as_chunks().0.first_chunk()?.map(i32::from_le_bytes);
    Some((numbers, &bytes[N * size_of::<i32>()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_of_the_data_reads_as_what_it_holds() {
        let chain = [7, 9].map(u64::to_be_bytes);
        let chain = Words::new(&chain, ByteOrder::Big);
        let stack = WakerStack { pid: 3, tid: 4, comm: b"io", has_user_frames: true, chain };
        let waker = Some(Waker::Interrupt);
        let mut raw = Vec::new();
        WaitEnd { waker, is_unfinished: false, stack: Some(stack) }.write_to(&mut raw);
        for length in 0..=raw.len() {
            let end = WaitEnd::parse(&raw[..length]);
            assert_eq!(end.map(|end| end.waker), (length >= 12).then_some(waker));
            assert_eq!(end.and_then(|end| end.thread()), (length >= 36).then_some((3, 4)));
        }
        let read = WaitEnd::parse(&raw).unwrap().stack.unwrap();
        assert!(read.comm == b"io" && read.has_user_frames && read.chain.iter().eq([7, 9]));
    }
}

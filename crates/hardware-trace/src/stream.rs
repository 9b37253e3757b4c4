//! The trace of one CPU or thread, and where its bytes are in the file.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

/// Buffers are padded to a multiple of this.
const ALIGNMENT: u64 = 8;

/// What one `AUXTRACE` record holds.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub(crate) file: Arc<File>,
    pub(crate) bytes: Range<u64>,
    /// Of its first byte, in all that the hardware wrote.
    pub(crate) offset: u64,
    /// The hardware's counter at about its end.
    pub(crate) reference: u64,
}

/// The buffers of one CPU or thread.
#[derive(Clone, Debug)]
pub(crate) struct Stream {
    /// -1 for the trace of a thread.
    pub(crate) cpu: i32,
    pub(crate) tid: i32,
    pub(crate) buffers: Vec<Buffer>,
    /// The offsets at which the kernel has said that it lost some of the trace.
    pub(crate) losses: Vec<u64>,
}

/// Buffers that continue one another, read as one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// Each with its position in the run.
    buffers: Vec<(u64, Buffer)>,
    pub(crate) length: u64,
    /// Its position among its stream's.
    pub(crate) number: u64,
    /// Whether something is missing before it, of which no record tells.
    pub(crate) follows_gap: bool,
}

impl Buffer {
    pub(crate) fn length(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    pub(crate) fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.length() as usize];
        self.file.read_exact_at(&mut bytes, self.bytes.start)?;
        Ok(bytes)
    }

    /// Its length without padding, if `next` starts where it ends. A recorder that keeps no offsets
    /// is taken at its word.
    fn length_before(&self, next: &Self) -> Option<u64> {
        let advance = next.offset.wrapping_sub(self.offset);
        let is_padded =
            self.length().checked_sub(advance).is_some_and(|padding| padding < ALIGNMENT);
        if advance == 0 { Some(self.length()) } else { is_padded.then_some(advance) }
    }
}

impl Stream {
    /// Its buffers, joined wherever nothing is missing between them.
    pub(crate) fn runs(&self) -> Vec<Run> {
        let mut runs = vec![Run::default()];
        for (index, buffer) in self.buffers.iter().enumerate() {
            let next = self.buffers.get(index + 1);
            let length = next.and_then(|next| buffer.length_before(next));
            let end = buffer.bytes.start + length.unwrap_or(buffer.length());
            if let Some(run) = runs.last_mut() {
                run.push(Buffer { bytes: buffer.bytes.start..end, ..buffer.clone() });
            }
            let is_loss = next.is_some_and(|next| {
                self.losses.iter().any(|&loss| buffer.offset < loss && loss <= next.offset)
            });
            if is_loss || next.is_some() && length.is_none() {
                runs.push(Run { follows_gap: !is_loss, ..Run::default() });
            }
        }
        runs
    }
}

impl Run {
    pub(crate) fn push(&mut self, buffer: Buffer) {
        let length = buffer.length();
        self.buffers.push((self.length, buffer));
        self.length += length;
    }

    /// Forgets so many bytes of its last buffer.
    pub(crate) fn drop_end(&mut self, count: u64) {
        if let Some((_, last)) = self.buffers.last_mut() {
            let count = count.min(last.length());
            last.bytes.end -= count;
            self.length -= count;
        }
    }

    /// The buffer that has the byte at `position`, after its own position.
    pub(crate) fn buffer_at(&self, position: u64) -> Option<&(u64, Buffer)> {
        self.buffers[..self.buffers.partition_point(|&(start, _)| start <= position)].last()
    }

    /// Appends the bytes at these positions, as far as it has them.
    pub(crate) fn read(&self, positions: Range<u64>, out: &mut Vec<u8>) -> io::Result<()> {
        let (mut position, end) = (positions.start, positions.end.min(self.length));
        while let Some((start, buffer)) = self.buffer_at(position).filter(|_| position < end) {
            let length = end.min(start + buffer.length()) - position;
            let filled = out.len();
            out.resize(filled + length as usize, 0);
            buffer.file.read_exact_at(&mut out[filled..], buffer.bytes.start + position - start)?;
            position += length;
        }
        Ok(())
    }
}

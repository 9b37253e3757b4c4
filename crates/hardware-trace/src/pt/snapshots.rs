//! Joins the snapshots of a ring, each of which may begin with the end of the one before.

use std::io;

use memchr::memmem;

use super::packet::find_psb;
use crate::stream::{Buffer, Run, Stream};

/// Enough of a trace to have its time.
const PROBE_BYTES: usize = 64;
/// A buffer is padded with at most so many zeros.
const MOST_PADDING: usize = 7;

pub(super) fn runs(stream: &Stream) -> io::Result<Vec<Run>> {
    let mut runs: Vec<Run> = Vec::new();
    let mut earlier = Vec::new();
    for buffer in &stream.buffers {
        let later = buffer.read()?;
        match runs.last_mut().zip(overlap(&earlier, &later)) {
            Some((run, (padding, repeated))) => {
                run.drop_end(padding as u64);
                let bytes = buffer.bytes.start + repeated as u64..buffer.bytes.end;
                let offset = buffer.offset.wrapping_add(repeated as u64);
                run.push(Buffer { bytes, offset, ..buffer.clone() });
            }
            None => {
                let mut run = Run::default();
                run.follows_gap = !runs.is_empty();
                run.push(buffer.clone());
                runs.push(run);
            }
        }
        earlier = later;
    }
    Ok(runs)
}

/// If `later` goes on from `earlier`: how many bytes of padding end that, and how many of its own
/// first bytes are old.
fn overlap(earlier: &[u8], later: &[u8]) -> Option<(usize, usize)> {
    let padding = earlier.iter().rev().take(MOST_PADDING).take_while(|&&byte| byte == 0).count();
    let earlier = &earlier[..earlier.len() - padding];
    let start = find_psb(later)?;
    let probe = &later[start..later.len().min(start + PROBE_BYTES)];
    let tails = memmem::find_iter(earlier, probe).map(|position| &earlier[position..]);
    let last_tail =
        (earlier.len().saturating_sub(PROBE_BYTES)..earlier.len()).map(|at| &earlier[at..]);
    let is_repeated = |tail: &&[u8]| find_psb(tail) == Some(0) && later[start..].starts_with(tail);
    Some((padding, start + tails.chain(last_tail).find(is_repeated)?.len()))
}

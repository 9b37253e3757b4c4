//! Numbers as text that needs no escape in JSON, HTML or XML. `viewer/data.js` reads it.
//!
//! Each character has five bits of a number, the lowest first, and a sixth that says that more follow.

use foldhash::HashMap;
use perf_session::Weight;
use serde_json::{Value, json};

const DIGITS: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

pub(super) fn packed(numbers: impl IntoIterator<Item = u64>) -> String {
    let mut text = String::new();
    for mut number in numbers {
        while number >= 32 {
            text.push(DIGITS[32 + number as usize % 32].into());
            number /= 32;
        }
        text.push(DIGITS[number as usize].into());
    }
    text
}

/// A track of the timeline, and a slice of its time. Slices count from 1, and 0 is no time.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell {
    pub(super) track: u32,
    pub(super) slice: u32,
}

/// Samples, summed by their cell and their target, which is a node or a row of code.
#[derive(Default)]
pub(super) struct Sums(HashMap<(Cell, u32), Weight>);

impl Sums {
    pub(super) fn add(&mut self, cell: Cell, target: u32, weight: Weight) {
        *self.0.entry((cell, target)).or_default() += weight;
    }

    /// As `Packed` in `viewer/data.js`.
    pub(super) fn into_json(self) -> Value {
        let mut sums = Vec::from_iter(self.0);
        sums.sort_unstable_by_key(|&(key, _)| key);
        // Most events have one period, which then need not be repeated.
        let period = sums.first().map_or(0, |(_, first)| first.period / first.samples.max(1));
        let cells = sums.chunk_by(|one, next| one.0.0 == next.0.0).flat_map(|sums| {
            let (Cell { track, slice }, mut last) = (sums[0].0.0, 0);
            let rows = sums.iter().flat_map(move |&((_, target), weight)| {
                let is_usual = weight.samples.checked_mul(period) == Some(weight.period);
                let stated = if is_usual { 0 } else { weight.period.saturating_add(1) };
                [(target - std::mem::replace(&mut last, target)).into(), weight.samples, stated]
            });
            [track.into(), slice.into(), sums.len() as u64].into_iter().chain(rows)
        });
        json!({ "count": sums.len(), "period": period, "numbers": packed(cells) })
    }
}

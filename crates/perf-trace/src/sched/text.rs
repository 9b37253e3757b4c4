//! Numbers and names in perf's columns. There can be millions of rows, so `format!` is too slow.

use std::fmt::{self, Display};
use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Value, json};

use super::follower::Loss;
use super::threads::Thread;

/// Text that is written out after each batch.
pub(super) struct Lines<W> {
    pub(super) text: Vec<u8>,
    out: W,
}

/// A time in seconds, cut to microseconds.
pub(super) struct Seconds(pub(super) u64);

/// A duration in milliseconds, cut to microseconds.
pub(super) struct Milliseconds(pub(super) u64);

/// A batch makes a few lines, and a write for each would cost more than they do.
const WRITE_SIZE: usize = 128 << 10;

impl<W: Write> Lines<W> {
    pub(super) fn new(out: W) -> Self {
        Self { text: Vec::new(), out }
    }

    /// Writes the text once there is enough of it.
    pub(super) fn write_some(&mut self) -> io::Result<()> {
        if self.text.len() < WRITE_SIZE { Ok(()) } else { self.write_all() }
    }

    pub(super) fn write_all(&mut self) -> io::Result<()> {
        self.out.write_all(&self.text)?;
        self.text.clear();
        self.out.flush()
    }

    #[inline]
    pub(super) fn push(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    pub(super) fn format(&mut self, arguments: fmt::Arguments<'_>) {
        self.text.write_fmt(arguments).expect("a vector takes everything");
    }

    #[inline]
    pub(super) fn spaces(&mut self, count: usize) {
        self.text.resize(self.text.len() + count, b' ');
    }

    /// `text`, and spaces after it up to `width` bytes.
    #[inline]
    pub(super) fn padded(&mut self, text: &str, width: usize) {
        self.push(text);
        self.spaces(width.saturating_sub(text.len()));
    }

    /// As [`Seconds`], after spaces up to `width`.
    #[inline]
    pub(super) fn seconds(&mut self, nanoseconds: u64, width: usize) {
        self.fixed_point::<6>(nanoseconds / 1000, width);
    }

    /// As [`Milliseconds`], after spaces up to `width`.
    #[inline]
    pub(super) fn milliseconds(&mut self, nanoseconds: u64, width: usize) {
        self.fixed_point::<3>(nanoseconds / 1000, width);
    }

    pub(super) fn json(&mut self, value: &impl Serialize) {
        serde_json::to_writer(&mut self.text, value).expect("its keys are strings");
        self.push("\n");
    }

    pub(super) fn loss(&mut self, loss: &Loss, as_json: bool) {
        let &Loss { time, cpu, count } = loss;
        if as_json {
            return self
                .json(&json!({"type": "lost", "time_ns": time, "cpu": cpu, "count": count}));
        }
        let place = cpu.map_or(String::new(), |cpu| format!(" on cpu {cpu}"));
        self.format(format_args!("{:>15} lost {count} events{place}\n", Seconds(time)));
    }

    #[inline(always)]
    fn fixed_point<const DECIMALS: usize>(&mut self, mut value: u64, width: usize) {
        const ROOM: usize = 24;
        let mut cell = [b' '; ROOM];
        let mut start = ROOM;
        let mut push_digit = |start: &mut usize, cell: &mut [u8; ROOM]| {
            *start -= 1;
            cell[*start] = b'0' + (value % 10) as u8;
            value /= 10;
            value != 0
        };
        for _ in 0..DECIMALS {
            push_digit(&mut start, &mut cell);
        }
        start -= 1;
        cell[start] = b'.';
        while push_digit(&mut start, &mut cell) {}
        // The usual case has a constant length, which needs no call to copy.
        if start >= ROOM - width {
            self.text.extend_from_slice(&cell[ROOM - width..]);
        } else {
            self.text.extend_from_slice(&cell[start..]);
        }
    }
}

impl Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{:06}", self.0 / 1_000_000_000, self.0 / 1000 % 1_000_000))
    }
}

impl Display for Milliseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{:03}", self.0 / 1_000_000, self.0 / 1000 % 1000))
    }
}

/// A thread in JSON.
#[derive(Serialize)]
pub(super) struct Named<'a> {
    name: &'a str,
    tid: i32,
    pid: Option<i32>,
}

impl<'a> From<&'a Thread> for Named<'a> {
    fn from(thread: &'a Thread) -> Self {
        Self { name: &thread.name, tid: thread.tid, pid: thread.pid }
    }
}

pub(super) fn named(thread: &Thread) -> Value {
    json!(Named::from(thread))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_numbers_are_the_formatted_ones() {
        for nanoseconds in [0, 999, 1000, 1_234_567, 999_999_999_999, 1_000_000_000_000, u64::MAX] {
            let mut lines = Lines::new(io::sink());
            lines.seconds(nanoseconds, 15);
            lines.milliseconds(nanoseconds, 10);
            let expected = format!("{:>15}{:>10}", Seconds(nanoseconds), Milliseconds(nanoseconds));
            assert_eq!(String::from_utf8(lines.text).unwrap(), expected);
        }
    }
}

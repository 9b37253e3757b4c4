//! One open event.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use perf_event_open_sys::bindings::PERF_FLAG_PID_CGROUP;
use perfdata_format::{Attr, ReadFormat};

use crate::sys::{self, Request};
use crate::{Cgroup, OpenError};

/// The kernel refuses a group whose values would take more bytes than this.
const LARGEST_READING: usize = 16 * 1024;

/// What an event watches.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Scope<'a> {
    /// One thread.
    Thread {
        /// The thread, or 0 for the caller.
        tid: u32,
        /// Only while it runs on this CPU. An inherited event needs one to have a ring buffer.
        cpu: Option<u32>,
    },
    /// Everything on one CPU.
    Cpu(u32),
    /// The members of a control group, on one CPU.
    Cgroup(&'a Cgroup, u32),
}

/// An open event. Dropping it closes the event.
#[derive(Debug)]
pub struct Counter {
    file: File,
    read_format: ReadFormat,
    id: u64,
}

/// A counter's value, with those details that its `read_format` asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// The events counted.
    pub value: u64,
    /// Nanoseconds for which it was enabled.
    pub time_enabled: Option<u64>,
    /// Nanoseconds for which it had the hardware.
    pub time_running: Option<u64>,
    /// Records that found the ring buffer full.
    pub lost: Option<u64>,
}

impl Counter {
    /// Opens an event, alone or as a member of the group of `leader`.
    pub fn open(attr: &Attr, scope: Scope<'_>, leader: Option<&Self>) -> Result<Self, OpenError> {
        // A number too large for the kernel must not wrap to -1, which means "any".
        let signed = |number: u32| i32::try_from(number).unwrap_or(i32::MAX);
        let (pid, cpu, flags) = match scope {
            Scope::Thread { tid, cpu } => (signed(tid), cpu.map_or(-1, signed), 0),
            Scope::Cpu(cpu) => (-1, signed(cpu), 0),
            Scope::Cgroup(cgroup, cpu) => {
                (cgroup.as_fd().as_raw_fd(), signed(cpu), PERF_FLAG_PID_CGROUP)
            }
        };
        let file = File::from(sys::open_event(attr, pid, cpu, leader.map(AsFd::as_fd), flags)?);
        let mut id = 0;
        sys::control(file.as_fd(), Request::Id(&mut id))?;
        Ok(Self { file, read_format: attr.read_format, id })
    }

    /// The number that identifies this event in records.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Starts counting, in the children that inherited the event too.
    pub fn enable(&self) -> io::Result<()> {
        sys::control(self.as_fd(), Request::Enable)
    }

    /// Stops counting, in the children that inherited the event too.
    pub fn disable(&self) -> io::Result<()> {
        sys::control(self.as_fd(), Request::Disable)
    }

    /// Has the kernel drop the hits of a tracepoint that do not match `filter`.
    pub fn set_filter(&self, filter: &str) -> io::Result<()> {
        sys::control(self.as_fd(), Request::SetFilter(&CString::new(filter)?))
    }

    /// Sends this event's records to the ring buffer of `owner`, which shares its CPU or thread.
    pub fn redirect_to(&self, owner: &Self) -> io::Result<()> {
        sys::control(self.as_fd(), Request::SetOutput(owner.as_fd()))
    }

    /// Undoes [`redirect_to`](Self::redirect_to), so that its records go nowhere. Unlike
    /// [`disable`](Self::disable), this reaches a child that is just being forked.
    pub fn disconnect(&self) -> io::Result<()> {
        sys::control(self.as_fd(), Request::ClearOutput)
    }

    /// The present value. Under `ReadFormat::GROUP` the format must have `ReadFormat::ID` too.
    pub fn read(&self) -> io::Result<Reading> {
        let mut bytes = [0; LARGEST_READING];
        let length = (&self.file).read(&mut bytes)?;
        let words = bytes[..length].as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
        parse_reading(words, self.read_format, self.id).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

impl AsFd for Counter {
    /// Readable when the ring buffer is half full, and hung up when the watched threads are gone.
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

fn parse_reading(
    mut words: impl Iterator<Item = u64>,
    format: ReadFormat,
    id: u64,
) -> Option<Reading> {
    let mut next_if = |flag| if format.contains(flag) { words.next() } else { None };
    let always = ReadFormat::empty();
    let value_or_members = next_if(always)?;
    let time_enabled = next_if(ReadFormat::TOTAL_TIME_ENABLED);
    let time_running = next_if(ReadFormat::TOTAL_TIME_RUNNING);
    loop {
        let is_group = format.contains(ReadFormat::GROUP);
        let value = if is_group { next_if(always)? } else { value_or_members };
        let (member, lost) = (next_if(ReadFormat::ID), next_if(ReadFormat::LOST));
        if !is_group || member == Some(id) {
            return Some(Reading { value, time_enabled, time_running, lost });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_member_finds_its_own_value_in_a_group() {
        let format =
            ReadFormat::GROUP | ReadFormat::ID | ReadFormat::LOST | ReadFormat::TOTAL_TIME_RUNNING;
        let words = [2, 900, 10, 71, 0, 20, 72, 5];
        let expected =
            Reading { value: 20, time_enabled: None, time_running: Some(900), lost: Some(5) };
        assert_eq!(parse_reading(words.into_iter(), format, 72), Some(expected));
        assert_eq!(parse_reading(words.into_iter(), format, 73), None);
    }
}

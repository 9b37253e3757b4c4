//! The buffer through which a processor hands over its trace.

use std::io;
use std::os::fd::AsFd;

use perfdata_format::TimeConversion;

use crate::sys::{self, AuxMemory};
use crate::{Counter, Ring};

/// The AUX area of an event that traces. Its positions are kept in the event's [`Ring`], which
/// each method must be given.
#[derive(Debug)]
#[doc(hidden)]
pub struct AuxArea {
    memory: AuxMemory,
}

#[doc(hidden)]
impl AuxArea {
    /// Maps `pages` pages, a power of two. When they are full the trace stops, or else `overwrites`
    /// its oldest bytes.
    pub fn map(counter: &Counter, ring: &Ring, pages: usize, overwrites: bool) -> io::Result<Self> {
        Ok(Self { memory: AuxMemory::map(counter.as_fd(), &ring.memory, pages, overwrites)? })
    }

    /// The bytes since the last call, after their place in the whole trace.
    pub fn take_unread(&mut self, ring: &Ring) -> (u64, Vec<u8>) {
        self.memory.take_unread(&ring.memory)
    }

    /// The head of an area that overwrites, and all its bytes with the newest last. The head is up
    /// to date only while its events are disabled, and need not tell how often it has wrapped.
    pub fn copy_all(&self, ring: &Ring) -> (u64, Vec<u8>) {
        self.memory.copy_all(&ring.memory)
    }

    /// How the clock in a trace gives the times of records, if the kernel says.
    pub fn time_conversion(ring: &Ring) -> Option<TimeConversion> {
        sys::time_conversion(&ring.memory)
    }
}

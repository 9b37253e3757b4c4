//! Sends messages to programs.

use std::os::fd::{AsFd, BorrowedFd};

use crate::map::End;
use crate::plain::bytes_of;
use crate::sys::{HEADER_SIZE, RingProducer};
use crate::{Error, Map, MapKind, Plain, Result};

/// Writes to a `user_ringbuf`, which programs read with `bpf_user_ringbuf_drain`. Its descriptor
/// becomes writable when they have made room.
#[derive(Debug)]
pub struct Writer {
    map: Map,
    ring: RingProducer,
    _end: End,
}

impl Map {
    /// The writer of a `user_ringbuf`, which can have one at a time.
    pub fn writer(&self) -> Result<Writer> {
        self.require_kind(self.info().kind == MapKind::USER_RINGBUF, "an end to write to")?;
        let _end = self.claim_end()?;
        let ring = RingProducer::map(self.as_fd(), self.info().max_entries as usize);
        let ring = ring.map_err(|cause| self.failed("write to", cause))?;
        Ok(Writer { map: self.clone(), ring, _end })
    }
}

impl Writer {
    /// Sends a value, and says whether there was room for it.
    pub fn send<T: Plain>(&mut self, message: &T) -> Result<bool> {
        self.send_bytes(&bytes_of(message))
    }

    /// Sends bytes, and says whether there was room. It is an error if there never can be.
    pub fn send_bytes(&mut self, message: &[u8]) -> Result<bool> {
        let most = self.map.info().max_entries as usize - HEADER_SIZE;
        if message.len() > most {
            let what = format!("the longest message of the map {:?}", self.map.info().name);
            return Err(Error::WrongSize { what, expected: most, given: message.len() });
        }
        Ok(self.ring.write(message))
    }
}

impl AsFd for Writer {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.map.as_fd()
    }
}

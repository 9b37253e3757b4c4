//! A ring buffer for each CPU or thread.
//!
//! Each belongs to an idle event of its own, so that the events that write to it can be connected
//! and disconnected at any time.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use event_spec::Event;
use perf_events::{Counter, Refusal, Ring, Scope};
use perfdata_format::{Attr, AttrFlags};

/// By the number of the CPU or thread.
#[derive(Debug, Default)]
#[doc(hidden)]
pub struct Buffers {
    owners: BTreeMap<u32, Counter>,
    pub rings: BTreeMap<u32, Ring>,
}

#[doc(hidden)]
impl Buffers {
    /// For events that have the clock and the watermark of `writer`. They are not mapped yet.
    pub fn for_cpus(writer: &Attr, cpus: impl Iterator<Item = u32>) -> io::Result<Self> {
        // Any user may watch our own process, and a buffer takes records of any thread on its CPU.
        let ourselves = |cpu| (cpu, Scope::Thread { tid: std::process::id(), cpu: Some(cpu) });
        Self::new(writer, cpus.map(ourselves))
    }

    /// The same for events that follow a thread on any CPU. One that has ended gets no buffer.
    pub fn for_threads(writer: &Attr, tids: impl Iterator<Item = u32>) -> io::Result<Self> {
        Self::new(writer, tids.map(|tid| (tid, Scope::Thread { tid, cpu: None })))
    }

    fn new(writer: &Attr, scopes: impl Iterator<Item = (u32, Scope<'static>)>) -> io::Result<Self> {
        let mut attr = Event::dummy().attr;
        attr.flags |= writer.flags & (AttrFlags::USE_CLOCKID | AttrFlags::WATERMARK);
        attr.flags |= AttrFlags::DISABLED;
        (attr.clockid, attr.wakeup_events) = (writer.clockid, writer.wakeup_events);
        let mut buffers = Self::default();
        for (key, scope) in scopes {
            match Counter::open(&attr, scope, None) {
                Ok(owner) => drop(buffers.owners.insert(key, owner)),
                Err(cause) if cause.refusal() == Refusal::NoSuchThread => {}
                Err(cause) => return Err(io::Error::other(cause)),
            }
        }
        Ok(buffers)
    }

    /// Gives each buffer `most` pages, or else the most that the user may lock, down to `fewest`.
    pub fn map_largest(&mut self, most: usize, fewest: usize) -> io::Result<usize> {
        let mut pages = most;
        loop {
            self.rings.clear();
            let map = |(&key, owner)| Ok((key, Ring::map(owner, pages)?));
            match self.owners.iter().map(map).collect() {
                Ok(rings) => {
                    self.rings = rings;
                    return Ok(pages);
                }
                Err(_) if pages / 2 >= fewest => pages /= 2,
                Err(cause) => return Err(cause),
            }
        }
    }

    pub fn connect(&self, key: u32, writer: &Counter) -> io::Result<()> {
        self.owners.get(&key).map_or(Ok(()), |owner| writer.redirect_to(owner))
    }

    /// Each is readable when its buffer wants draining, and hung up when its thread has ended.
    pub fn files(&self) -> impl Iterator<Item = (u32, BorrowedFd<'_>)> {
        self.owners.iter().map(|(&key, owner)| (key, owner.as_fd()))
    }

    /// Passes on all that is waiting, as runs of whole records.
    pub fn drain(&mut self, mut consume: impl FnMut(&[u8])) {
        for ring in self.rings.values_mut() {
            let Ok(()) = ring.drain(|records| {
                consume(records);
                Ok::<_, Infallible>(())
            });
        }
    }
}

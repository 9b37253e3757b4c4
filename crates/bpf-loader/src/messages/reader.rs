//! Reads the messages of any number of maps.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags};
use nix::sys::time::TimeSpec;
use nix::time::ClockId;

use super::perf_buffer::PerfBuffer;
use super::{Message, MessageRef, Sender};
use crate::map::{End, online_cpus};
use crate::sys::RingConsumer;
use crate::{Error, Map, MapKind, Result};

/// Reads ring buffers and perf event arrays. It lends each message from its buffer, and allocates
/// nothing.
///
/// Its descriptor becomes readable when messages arrive. In an async runtime, wait for that, and
/// then [`read`](Self::read) with no timeout until it gives 0.
#[derive(Debug)]
pub struct Reader {
    sources: Vec<Source>,
    readiness: Epoll,
}

#[derive(Debug)]
struct Source {
    map: String,
    buffers: Buffers,
    _end: End,
}

#[derive(Debug)]
enum Buffers {
    Ring(RingConsumer),
    PerCpu(Vec<PerfBuffer>),
}

impl Map {
    /// A reader of this ring buffer or perf event array alone.
    pub fn reader(&self) -> Result<Reader> {
        Reader::new([self])
    }
}

impl Reader {
    /// A ring buffer can have one reader at a time. A perf event array sends to its newest.
    pub fn new<'a>(maps: impl IntoIterator<Item = &'a Map>) -> Result<Self> {
        let readiness = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).map_err(cannot_wait)?;
        let mut reader = Self { sources: Vec::new(), readiness };
        maps.into_iter().try_for_each(|map| reader.add(map))?;
        Ok(reader)
    }

    pub(crate) fn add(&mut self, map: &Map) -> Result<()> {
        let info = map.info();
        map.require_kind(info.kind.carries_messages(), "messages to read")?;
        let _end = map.claim_end()?;
        let watch = |fd| self.readiness.add(fd, EpollEvent::new(EpollFlags::EPOLLIN, 0));
        let buffers = if info.kind == MapKind::RINGBUF {
            let ring = RingConsumer::map(map.as_fd(), info.max_entries as usize);
            let ring = ring.map_err(|cause| map.failed("read", cause))?;
            watch(map.as_fd()).map_err(cannot_wait)?;
            Buffers::Ring(ring)
        } else {
            let opened = online_cpus()?
                .iter()
                .map(|cpu| PerfBuffer::open(map, cpu))
                .collect::<Result<Vec<_>>>()?;
            opened.iter().try_for_each(|buffer| watch(buffer.as_fd())).map_err(cannot_wait)?;
            Buffers::PerCpu(opened)
        };
        self.sources.push(Source { map: info.name.clone(), buffers, _end });
        Ok(())
    }

    /// Calls `take` for the messages that have arrived, and says how many. If there are none, it
    /// waits for one until `timeout` passes or a signal arrives.
    ///
    /// A ring buffer's are in order, and so are those of one CPU in a perf event array. A call
    /// ends even while programs emit faster than it takes.
    pub fn read(
        &mut self,
        timeout: Duration,
        mut take: impl FnMut(MessageRef<'_>),
    ) -> Result<usize> {
        read_any(&mut [self], timeout, &mut take, |readers, timeout| {
            wait_for(&mut [readers[0].polled()], timeout)
        })
    }

    /// How many messages had found a perf event array's buffer full by the last
    /// [`read`](Self::read). A full ring buffer tells the program instead, which must count.
    pub fn lost(&self) -> u64 {
        let lost_in = |source: &Source| match &source.buffers {
            Buffers::PerCpu(buffers) => buffers.iter().map(|buffer| buffer.lost).sum(),
            Buffers::Ring(_) => 0,
        };
        self.sources.iter().map(lost_in).sum()
    }

    fn polled(&self) -> PollFd<'_> {
        PollFd::new(self.as_fd(), PollFlags::POLLIN)
    }

    fn drain(&mut self, take: &mut impl FnMut(MessageRef<'_>)) -> usize {
        let mut count = 0;
        for Source { map, buffers, .. } in &mut self.sources {
            match buffers {
                Buffers::Ring(ring) => {
                    count += ring.consume(|bytes| take(MessageRef { map, bytes, sender: None }));
                }
                Buffers::PerCpu(buffers) => {
                    for buffer in buffers {
                        count += buffer.drain(map, |bytes, sender| {
                            take(MessageRef { map, bytes, sender: Some(sender) });
                        });
                    }
                }
            }
        }
        count
    }
}

impl AsFd for Reader {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.readiness.0.as_fd()
    }
}

impl AsRawFd for Reader {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

/// Copies of the messages of several readers, oldest first.
pub(crate) fn read_owned(readers: &mut [&mut Reader], timeout: Duration) -> Result<Vec<Message>> {
    let now =
        || ClockId::CLOCK_MONOTONIC.now().map_or(0, |now| Duration::from(now).as_nanos() as u64);
    let mut messages = Vec::new();
    let mut copy = |message: MessageRef<'_>| {
        let Sender { cpu, time, pid, tid } =
            message.sender.unwrap_or_else(|| Sender { time: now(), ..Sender::default() });
        let (map, bytes) = (message.map.to_owned(), message.bytes.to_vec());
        messages.push(Message { cpu, time, pid, tid, map, bytes });
    };
    read_any(readers, timeout, &mut copy, |readers, timeout| {
        wait_for(&mut readers.iter().map(|reader| reader.polled()).collect::<Vec<_>>(), timeout)
    })?;
    messages.sort_by_key(|message| message.time);
    Ok(messages)
}

fn read_any(
    readers: &mut [&mut Reader],
    timeout: Duration,
    take: &mut impl FnMut(MessageRef<'_>),
    wait: impl Fn(&[&mut Reader], Duration) -> Result<()>,
) -> Result<usize> {
    let mut drain =
        |readers: &mut [&mut Reader]| readers.iter_mut().map(|reader| reader.drain(take)).sum();
    // A wake-up may be for messages that an earlier call took, so the first wait spends those.
    for timeout in [Duration::ZERO, timeout] {
        if let count @ 1.. = drain(readers) {
            return Ok(count);
        }
        wait(readers, timeout)?;
    }
    Ok(drain(readers))
}

fn wait_for(files: &mut [PollFd<'_>], timeout: Duration) -> Result<()> {
    // A time too long for the kernel to hold is for ever.
    let is_finite = libc::time_t::try_from(timeout.as_secs()).is_ok();
    match ppoll(files, is_finite.then(|| TimeSpec::from_duration(timeout)), None) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(cause) => Err(cannot_wait(cause)),
    }
}

fn cannot_wait(cause: Errno) -> Error {
    Error::kernel("wait for messages", cause.into())
}

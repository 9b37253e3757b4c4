//! What programs emit through perf event arrays.

use std::convert::Infallible;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::time::TimeSpec;
use perf_events::{Counter, Ring};
use perfdata_format::{Attr, AttrFlags, EventKind, ReadFormat, SampleType};

use crate::{Error, Map, Result, map};

/// `PERF_COUNT_SW_BPF_OUTPUT`.
const BPF_OUTPUT: u64 = 10;
const RECORD_LOST: u32 = 2;
const RECORD_SAMPLE: u32 = 9;

/// What one call of `bpf_perf_event_output` emitted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// The CPU that the program ran on.
    pub cpu: u32,
    /// When, in nanoseconds of `CLOCK_MONOTONIC`.
    pub time: u64,
    /// The process that it ran in, or 0 for one outside this PID namespace.
    pub pid: u32,
    /// The thread, likewise.
    pub tid: u32,
    /// The perf event array's name, such as `__bpf_stdout__`.
    pub map: String,
    /// The data, and up to seven bytes of the kernel's padding.
    pub bytes: Vec<u8>,
}

impl Message {
    /// The data as a C string, if it is one that is safe to print.
    pub fn text(&self) -> Option<&str> {
        let end = self.bytes.iter().position(|&byte| byte == 0).unwrap_or(self.bytes.len());
        let text = str::from_utf8(&self.bytes[..end]).ok()?;
        let is_plain = text.chars().all(|character| {
            !code_image::drives_terminal(character) || matches!(character, '\n' | '\t')
        });
        // The kernel does not clear the padding.
        let is_whole = self.bytes[end..].iter().rev().skip(7).all(|&byte| byte == 0);
        (is_plain && is_whole && !text.is_empty()).then_some(text)
    }
}

/// An event and a buffer for each perf event array on each CPU. They cannot be inherited, so they
/// watch whole CPUs.
#[derive(Debug, Default)]
pub(crate) struct Outputs(Vec<Channel>);

#[derive(Debug)]
struct Channel {
    map: String,
    cpu: u32,
    ring: Ring,
    event: Counter,
    /// As the buffer's records tell it, which is only once it has room again.
    noted_lost: u64,
    lost: u64,
}

impl Outputs {
    pub(crate) fn open(&mut self, map: &Map, buffer_size: usize) -> Result<()> {
        let name = &map.info().name;
        let failed = |cause| Error::kernel(format!("open a buffer for the map {name:?}"), cause);
        let pages = buffer_size.div_ceil(perf_events::page_size()).next_power_of_two();
        for cpu in map::online_cpus()?.iter() {
            // Linux 6.0 began to count lost records.
            let event = open_event(cpu, ReadFormat::LOST)
                .or_else(|_| open_event(cpu, ReadFormat::empty()))
                .map_err(failed)?;
            let ring = Ring::map(&event, pages).map_err(failed)?;
            map.set(&cpu.to_ne_bytes(), &event.as_fd().as_raw_fd().to_ne_bytes())?;
            self.0.push(Channel { map: name.clone(), cpu, ring, event, noted_lost: 0, lost: 0 });
        }
        Ok(())
    }

    pub(crate) fn lost(&self) -> u64 {
        self.0.iter().map(|channel| channel.lost).sum()
    }
}

fn open_event(cpu: u32, read_format: ReadFormat) -> io::Result<Counter> {
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.read_format) = (EventKind::SOFTWARE, BPF_OUTPUT, read_format);
    (attr.sample_period, attr.wakeup_events) = (1, 1);
    attr.sample_type = SampleType::TID | SampleType::TIME | SampleType::RAW;
    (attr.flags, attr.clockid) = (AttrFlags::USE_CLOCKID, libc::CLOCK_MONOTONIC);
    Counter::open(&attr, perf_events::Scope::Cpu(cpu), None).map_err(io::Error::other)
}

pub(crate) fn read(outputs: &mut [&mut Outputs], timeout: Duration) -> Result<Vec<Message>> {
    let mut channels: Vec<_> = outputs.iter_mut().flat_map(|outputs| &mut outputs.0).collect();
    let mut messages = Vec::new();
    // A wake-up may be for messages that an earlier call took, so spend those first.
    wait(&channels, Duration::ZERO)?;
    channels.iter_mut().for_each(|channel| channel.drain(&mut messages));
    if messages.is_empty() {
        wait(&channels, timeout)?;
        channels.iter_mut().for_each(|channel| channel.drain(&mut messages));
    }
    messages.sort_by_key(|message| message.time);
    Ok(messages)
}

fn wait(channels: &[&mut Channel], timeout: Duration) -> Result<()> {
    let mut events: Vec<_> = channels
        .iter()
        .map(|channel| PollFd::new(channel.event.as_fd(), PollFlags::POLLIN))
        .collect();
    // A time too long for the kernel to hold is for ever.
    let is_finite = libc::time_t::try_from(timeout.as_secs()).is_ok();
    match ppoll(&mut events, is_finite.then(|| TimeSpec::from_duration(timeout)), None) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(cause) => Err(Error::kernel("wait for messages", cause.into())),
    }
}

impl Channel {
    fn drain(&mut self, messages: &mut Vec<Message>) {
        let Self { map, cpu, ring, noted_lost, .. } = self;
        let Ok(()) = ring.drain(|mut records| {
            while let Some((kind, body)) = next_record(&mut records) {
                match kind {
                    RECORD_SAMPLE => messages.extend(message(map, *cpu, body)),
                    RECORD_LOST => *noted_lost += field(body, 8).map_or(0, u64::from_ne_bytes),
                    _ => {}
                }
            }
            Ok::<(), Infallible>(())
        });
        let lost =
            self.event.read().ok().and_then(|reading| reading.lost).unwrap_or(self.noted_lost);
        if lost > self.lost {
            let (count, Self { map, cpu, .. }) = (lost - self.lost, &*self);
            log::warn!(
                "{count} messages of {map:?} were lost, as the buffer of CPU {cpu} was full"
            );
            self.lost = lost;
        }
    }
}

/// Its type, and what follows its header.
fn next_record<'a>(records: &mut &'a [u8]) -> Option<(u32, &'a [u8])> {
    let record = records.split_off(..usize::from(u16::from_ne_bytes(field(records, 6)?)))?;
    Some((u32::from_ne_bytes(field(record, 0)?), record.get(8..)?))
}

fn message(map: &str, cpu: u32, sample: &[u8]) -> Option<Message> {
    let word = |offset| field(sample, offset).map(u32::from_ne_bytes);
    let (pid, tid, time) = (word(0)?, word(4)?, u64::from_ne_bytes(field(sample, 8)?));
    let bytes = sample.get(20..20 + word(16)? as usize)?.to_vec();
    Some(Message { cpu, time, pid, tid, map: map.to_owned(), bytes })
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

use std::os::fd::AsFd;
use std::time::Duration;

use bpf_loader::{Error, LoadOptions, Loaded, MessageRef, Scope, c_text, plain};
use harness::{Need, needs};
use nix::poll::{PollFd, PollFlags, poll};

use crate::fixture::{Fixture, iterate, needs_libbpf};

plain! {
    struct Event { number: u64, text: [u8; 12] }
}

fn load() -> Loaded {
    Fixture::new().object("rings", &[]).load(&LoadOptions::default()).unwrap()
}

fn is_readable(file: impl AsFd) -> bool {
    poll(&mut [PollFd::new(file.as_fd(), PollFlags::POLLIN)], 0_u8).unwrap() == 1
}

#[test]
fn messages_arrive_whole_and_in_order_as_the_buffer_wraps() {
    needs_libbpf!();
    needs!(Need::Linux(6, 1));
    let loaded = load();
    let events = loaded.map("events").unwrap();
    assert_eq!(events.info().max_entries as usize, perf_events::page_size());
    let (mut reader, mut numbers) = (events.reader().unwrap(), Vec::new());
    assert!(matches!(events.reader(), Err(Error::RingInUse { .. })));
    for _ in 0..50 {
        assert!(!is_readable(&reader));
        iterate(&loaded, "emit");
        assert!(is_readable(&reader));
        let count = reader.read(Duration::MAX, |message| {
            let event: Event = message.decode().unwrap();
            assert_eq!((message.map, &*c_text(&event.text)), ("events", "hello"));
            assert!(matches!(
                message.decode::<u64>(),
                Err(Error::WrongSize { expected: 24, given: 8, .. })
            ));
            numbers.push(event.number);
        });
        assert_eq!(count.unwrap(), 100);
    }
    assert!(numbers.into_iter().eq(0..5000));
    assert_eq!(reader.read(Duration::from_millis(1), |_| panic!("all have been read")).unwrap(), 0);

    // The next reader goes on from there.
    drop(reader);
    let mut attached = loaded.attach(Scope::Threads(Vec::new())).unwrap();
    iterate(attached.loaded(), "emit");
    let messages = attached.read(Duration::MAX).unwrap();
    assert_eq!((messages.len(), &messages[0].bytes[..8]), (100, &5000_u64.to_ne_bytes()[..]));
}

/// A wake-up that went missing would leave the buffer full, and the reader waiting.
#[test]
fn a_reader_keeps_up_with_a_running_program_and_skips_what_it_takes_back() {
    const WANTED: usize = 20_000;
    needs_libbpf!();
    needs!(Need::Linux(6, 1));
    let loaded = load();
    let (mut reader, mut numbers) = (loaded.map("events").unwrap().reader().unwrap(), Vec::new());
    std::thread::scope(|scope| {
        let reading = scope.spawn(|| {
            while numbers.len() < WANTED {
                let mut waited = [PollFd::new(reader.as_fd(), PollFlags::POLLIN)];
                assert_eq!(poll(&mut waited, 60_000_u16), Ok(1));
                let take = |message: MessageRef<'_>| numbers.push(message.decode::<u64>().unwrap());
                reader.read(Duration::ZERO, take).unwrap();
            }
        });
        while !reading.is_finished() {
            iterate(&loaded, "sift");
        }
    });
    assert!(numbers.into_iter().take(WANTED).eq((0..).step_by(2).take(WANTED)));
}

#[test]
fn programs_get_what_is_sent_to_them() {
    needs_libbpf!();
    needs!(Need::Linux(6, 1));
    let loaded = load();
    let (mut writer, mut sent) = (loaded.map("orders").unwrap().writer().unwrap(), 0_u32);
    for _ in 0..5 {
        let before = sent;
        while writer.send(&[0, 0, sent + 1]).unwrap() {
            sent += 1;
        }
        assert_eq!((sent - before) as usize, perf_events::page_size() / 24);
        iterate(&loaded, "sum");
    }
    assert_eq!(
        loaded.global::<u64>("total").unwrap().get().unwrap(),
        (1..=sent).map(u64::from).sum::<u64>()
    );
    assert!(writer.send_bytes(&vec![0; perf_events::page_size()]).is_err());
}

//! Recordings that ask for too much.

use super::*;

const ORDER: ByteOrder = ByteOrder::Little;
const PIPE: Form = Form { order: ORDER, is_pipe: true, is_compressed: false };

/// Why the reader stops, if it does.
fn refusal(bytes: Vec<u8>) -> Option<String> {
    let read = || {
        let mut reader = Reader::from_stream(Cursor::new(bytes))?;
        while reader.next_block()?.is_some() {}
        Ok::<_, perfdata_format::Error>(())
    };
    read().err().map(|error| error.to_string())
}

#[test]
fn events_are_limited() {
    for form in [PIPE, Form { is_pipe: false, ..PIPE }] {
        let with_events = |count| {
            let mut metadata = Metadata::default();
            metadata.events = vec![Event::new("event", Attr::default(), vec![]); count];
            form.write(metadata, &record(ORDER, 9, 2, &[]))
        };
        assert_eq!(refusal(with_events(16_384)), None);
        assert!(refusal(with_events(16_385)).unwrap().ends_with("limit of 16384 events"));
    }
}

#[test]
fn changes_to_the_events_are_limited() {
    let pipe = PIPE.write(addresses(), &samples(ORDER, 0..1));
    let repeated = |times| [&pipe[..16], &pipe[16..].repeat(times)].concat();
    assert_eq!(refusal(repeated(256)), None);
    assert!(refusal(repeated(257)).unwrap().contains("limit of 256 changes"));
}

#[test]
fn expansion_is_limited() {
    // A zstd frame of run-length blocks, each of which is 128 KiB of 0xf8: records of no known type.
    let frame = [&[0x28, 0xb5, 0x2f, 0xfd, 0, 0x38][..], &[2, 0, 0x10, 0xf8].repeat(16_000)];
    let pipe = [PIPE.write(addresses(), &[]), record(ORDER, 81, 0, &frame.concat())];
    assert!(refusal(pipe.concat()).unwrap().contains("8192 bytes for each compressed byte"));
}

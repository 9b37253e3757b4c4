//! Unfinished, cut and corrupted recordings.

use perfdata_format::{Error, Shortfall};

use super::*;

#[test]
fn what_was_flushed_is_read_though_the_writer_never_finished() {
    for form in Form::all() {
        let (file, records) =
            (tempfile::NamedTempFile::new().unwrap(), samples(form.order, 0..9000));
        let mut writer = form.start(file.as_file(), addresses());
        records.chunks(1001).for_each(|piece| writer.write_bytes(piece).unwrap());
        writer.flush().unwrap();
        let mut reader = Reader::open(file.path()).unwrap();
        assert!(kernel_bytes(&mut reader) == records, "{form:?}");
        assert_eq!(reader.metadata().events[0].name.as_deref(), Some("event"));
        assert_eq!(reader.shortfall(), (!form.is_pipe).then_some(Shortfall::Unfinished));
    }
}

#[test]
fn a_cut_at_any_byte_leaves_every_whole_record() {
    for form in Form::all().into_iter().filter(|form| !form.is_compressed) {
        let records = samples(form.order, 0..5);
        let whole = form.write(addresses(), &records);
        let start = whole.windows(records.len()).position(|bytes| bytes == records).unwrap();
        for cut in 0..whole.len() {
            let Ok(mut reader) = Reader::from_stream(Cursor::new(whole[..cut].to_vec())) else {
                assert!(cut < start, "{form:?} {cut}");
                continue;
            };
            let kept = cut.saturating_sub(start).min(records.len());
            assert_eq!(kernel_bytes(&mut reader), records[..kept / 16 * 16], "{form:?} {cut}");
            if !form.is_pipe || kept % 16 != 0 {
                assert_eq!(reader.shortfall(), Some(Shortfall::CutShort), "{form:?} {cut}");
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1500, ..seeded() })]

    #[test]
    fn corruption_causes_no_panic_or_hang(
        form in Form::any(),
        fields: u64,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 1..9usize, prop_oneof![Just(0), Just(255), any::<u8>()]), 1..12),
    ) {
        let (attr, sample) = records::sample(form.order, fields);
        let mut bytes = form.write(metadata::with_every_feature(attr), &sample.repeat(8));
        for (place, length, byte) in edits {
            let start = place.index(bytes.len() - length);
            bytes[start..start + length].fill(byte);
        }
        let Ok(mut reader) = Reader::from_stream(Cursor::new(bytes)) else { return Ok(()) };
        while let Ok(Some(block)) = reader.next_block() {
            for record in block.records() {
                std::hint::black_box(format!("{:?}", (record.sample_id(), record.time(), record.parse())));
            }
        }
        assert!(matches!(reader.next_block(), Ok(None)));
    }
}

#[test]
fn a_disk_that_fills_while_the_file_is_completed_costs_no_record() {
    for form in Form::all().into_iter().filter(|form| !form.is_pipe) {
        let records = samples(form.order, 0..5);
        for room in (0..form.write(addresses(), &records).len()).rev() {
            let mut disk = vec![0; room];
            let mut writer = form.start(Cursor::new(&mut disk[..]), addresses());
            if writer.write_bytes(&records).and_then(|()| writer.flush()).is_err() {
                break;
            }
            assert!(writer.finish().is_err());
            let mut reader = open(&disk);
            assert_eq!(kernel_bytes(&mut reader), records, "{form:?} {room}");
            assert_eq!(reader.metadata().events[0].name.as_deref(), Some("event"));
            assert_eq!(reader.shortfall(), Some(Shortfall::CutShort));
        }
    }
}

#[test]
fn a_cut_compressed_record_gives_its_whole_blocks() {
    let form = Form { order: ByteOrder::Little, is_pipe: true, is_compressed: false };
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    for range in [0..3, 3..6] {
        io::Write::write_all(&mut zstd, &samples(form.order, range)).unwrap();
        io::Write::flush(&mut zstd).unwrap();
    }
    let size = integers(form.order, &[(8, zstd.get_ref().len() as u64)]);
    for (kind, prefix) in [(81, &[][..]), (83, &size)] {
        let whole = record(form.order, kind, 0, &[prefix, zstd.get_ref()].concat());
        let mut reader = open(&form.write(addresses(), &whole[..whole.len() - 1]));
        assert_eq!(kernel_bytes(&mut reader), samples(form.order, 0..3));
        assert_eq!(reader.shortfall(), Some(Shortfall::CutShort));
    }
}

#[test]
fn a_second_recording_is_located_in_every_form_and_byte_order() {
    let read = |bytes: Vec<u8>| {
        let mut reader = Reader::from_stream(Pieces(Cursor::new(bytes), 37))?;
        while reader.next_block()?.is_some() {}
        Ok(())
    };
    let whole = |form: Form| form.write(addresses(), &samples(form.order, 0..5));
    for first in Form::all() {
        for second in Form::all() {
            let outcome = read([whole(first), whole(second)].concat());
            let length = whole(first).len() as u64;
            assert!(
                matches!(outcome, Err(Error::Joined { offset }) if offset == length),
                "{first:?} {second:?}: {outcome:?}"
            );
        }
    }
}

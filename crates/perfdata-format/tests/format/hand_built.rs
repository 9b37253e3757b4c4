//! Inputs that other recorders make and the writer does not.

use std::fs;

use perfdata_format::{AttrFlags, Container};

use super::*;

fn pipe(order: ByteOrder, records: &[&[u8]]) -> Vec<u8> {
    Form { order, is_pipe: true, is_compressed: false }.write(addresses(), &records.concat())
}

#[test]
fn a_record_may_straddle_compressed_records_of_the_second_kind() {
    for order in ORDERS {
        let (plain, mut packed) = (samples(order, 0..20), Vec::new());
        let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
        for piece in plain.chunks(27) {
            io::Write::write_all(&mut zstd, piece)
                .and_then(|()| io::Write::flush(&mut zstd))
                .unwrap();
            let mut body = integers(order, &[(8, zstd.get_ref().len() as u64)]);
            body.append(zstd.get_mut());
            body.resize(body.len().next_multiple_of(8), 0);
            packed.extend(record(order, 83, 0, &body));
        }
        assert_eq!(kernel_bytes(&mut open(&pipe(order, &[&packed]))), plain);
    }
}

#[test]
fn unknown_records_and_aux_payloads_are_passed_over() {
    for order in ORDERS {
        let aux = record(order, 71, 0, &[integers(order, &[(8, 160)]), vec![0; 32]].concat());
        let (payload, after) = (samples(order, 0..10), samples(order, 10..12));
        let bytes = pipe(order, &[&record(order, 999, 0, &[1; 24]), &aux, &payload, &after]);
        assert_eq!(kernel_bytes(&mut open(&bytes)), after);
    }
}

#[test]
fn a_longer_attribute_keeps_its_bit_fields_and_ids() {
    // `disabled`, `freq` and a `precise_ip` of 2, as each kind of compiler lays them out.
    let words = [1 | 1 << 10 | 2 << 15, 1 << 63 | 1 << 53 | 2 << 47];
    for (order, flags) in ORDERS.into_iter().zip(words) {
        let mut body =
            integers(order, &[(4, 1), (4, 200), (8, 3), (8, 0), (8, 0), (8, 0), (8, flags)]);
        body.resize(200, 0xff);
        body.extend(integers(order, &[(8, 77)]));
        let reader = open(&pipe(order, &[&record(order, 64, 0, &body)]));
        let Event { attr, ids, .. } = &reader.metadata().events[1];
        assert_eq!((attr.flags, attr.precise_ip), (AttrFlags::DISABLED | AttrFlags::FREQ, 2));
        assert_eq!((attr.config, &ids[..]), (3, &[77][..]));
    }
}

#[test]
fn the_parts_of_a_folder_are_read_in_order_of_number() {
    let (folder, form) = (tempfile::tempdir().unwrap(), Form::all()[0]);
    let write = |name, bytes| fs::write(folder.path().join(name), bytes).unwrap();
    write("data", form.write(addresses(), &samples(form.order, 0..1)));
    write("data.0", Vec::new());
    // This one is longer than what is mapped at a time.
    write("data.2", samples(form.order, 1..140_000));
    write("data.10", samples(form.order, 140_000..140_001));
    let mut reader = Reader::open(folder.path()).unwrap();
    assert!(matches!(reader.container(), Container::Directory(_)));
    assert!(kernel_bytes(&mut reader) == samples(form.order, 0..140_001));
}

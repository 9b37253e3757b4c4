//! Records laid out as perf_event_open(2) says are read rightly, and written back the same.

use perfdata_format::{
    AttrFlags, BpfMetadata, BranchSampleType, ReadFormat, Record, SampleType as Field,
};

use super::*;

/// Checks the one record in `bytes`, and that writing what was parsed gives `bytes` again.
fn round_trip(form: Form, attr: Attr, bytes: &[u8], check: impl FnOnce(&Record<'_>, Option<u64>)) {
    let metadata = one_event(attr);
    let blocks = blocks(&mut open(&form.write(metadata.clone(), bytes)));
    let raw = blocks.iter().flat_map(Block::records).last().unwrap();
    let parsed = raw.parse().unwrap();
    assert_eq!(raw.time(), raw.sample_id().time);
    check(&parsed, raw.time());
    let mut writer = form.start(Cursor::new(Vec::new()), metadata);
    writer.write_event_record(0, &parsed, &raw.sample_id()).unwrap();
    assert_eq!(kernel_bytes(&mut open(writer.finish().unwrap().get_ref())), bytes);
}

/// A counter with value 20, times 21 and 22, ID 23 and 24 losses; twice in a group.
fn counters(format: ReadFormat) -> Vec<(usize, u64)> {
    let word = |flag, value| format.contains(flag).then_some((8, value));
    let times =
        [word(ReadFormat::TOTAL_TIME_ENABLED, 21), word(ReadFormat::TOTAL_TIME_RUNNING, 22)];
    let (value, labels) = ([Some((8, 20))], [word(ReadFormat::ID, 23), word(ReadFormat::LOST, 24)]);
    let parts: &[&[_]] = match word(ReadFormat::GROUP, 2) {
        None => &[&value, &times, &labels],
        count => &[&[count], &times, &value, &labels, &value, &labels],
    };
    parts.concat().into_iter().flatten().collect()
}

fn sample_body(order: ByteOrder, attr: &Attr) -> Vec<u8> {
    // Predicted, 5 cycles. Big-endian compilers place bit fields from the top.
    let flags = if order == ByteOrder::Little { 2 | 5 << 4 } else { 1 << 62 | 5 << 44 };
    let word = |flag, value| attr.branch_sample_type.contains(flag).then_some((8, value));
    let mut branches = vec![(8, 1)];
    branches.extend(word(BranchSampleType::HW_INDEX, 30));
    branches.extend([(8, 31), (8, 32), (8, flags)]);
    branches.extend(word(BranchSampleType::COUNTERS, 33));
    let layout: [(Field, &[(usize, u64)]); 24] = [
        (Field::IDENTIFIER, &[(8, 7)]),
        (Field::IP, &[(8, 1)]),
        (Field::TID, &[(4, 2), (4, 3)]),
        (Field::TIME, &[(8, 4)]),
        (Field::ADDR, &[(8, 5)]),
        (Field::ID, &[(8, 7)]),
        (Field::STREAM_ID, &[(8, 8)]),
        (Field::CPU, &[(4, 9), (4, 0)]),
        (Field::PERIOD, &[(8, 10)]),
        (Field::READ, &counters(attr.read_format)),
        (Field::CALLCHAIN, &[(8, 2), (8, 11), (8, 12)]),
        (Field::RAW, &[(4, 4), (4, 0x0101_0101)]),
        (Field::BRANCH_STACK, &branches),
        (Field::REGS_USER, &[(8, 2), (8, 40), (8, 41)]),
        (Field::STACK_USER, &[(8, 8), (8, u64::MAX), (8, 8)]),
        (Field::WEIGHT | Field::WEIGHT_STRUCT, &[(8, 13)]),
        (Field::DATA_SRC, &[(8, 14)]),
        (Field::TRANSACTION, &[(8, 15)]),
        (Field::REGS_INTR, &[(8, 2), (8, 42)]),
        (Field::PHYS_ADDR, &[(8, 16)]),
        (Field::CGROUP, &[(8, 17)]),
        (Field::DATA_PAGE_SIZE, &[(8, 18)]),
        (Field::CODE_PAGE_SIZE, &[(8, 19)]),
        (Field::AUX, &[(8, 8), (8, 0)]),
    ];
    let present = layout.iter().filter(|(field, _)| attr.sample_type.intersects(*field));
    present.flat_map(|(_, words)| integers(order, words)).collect()
}

pub(crate) fn sample(order: ByteOrder, bits: u64) -> (Attr, Vec<u8>) {
    let mut attr = Attr::default();
    attr.sample_type = Field::from_bits_truncate(bits);
    attr.read_format = ReadFormat::from_bits_truncate(bits >> 25);
    attr.branch_sample_type = BranchSampleType::from_bits_truncate(bits >> 30);
    (attr.sample_regs_user, attr.sample_regs_intr) = (0b101, 1 << 63);
    let bytes = record(order, 9, 2, &sample_body(order, &attr));
    (attr, bytes)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn samples_with_any_fields(form in Form::any(), bits: u64) {
        let (attr, bytes) = sample(form.order, bits);
        let (fields, format) = (attr.sample_type, attr.read_format);
        round_trip(form, attr, &bytes, |record, time| {
            let Record::Sample(sample) = record else { panic!("{record:?}") };
            for (field, found, value) in [
                (Field::IP, sample.ip, 1),
                (Field::TID, sample.tid.map(|tid| tid as u64), 3),
                (Field::TIME, sample.time, 4),
                (Field::TIME, time, 4),
                (Field::ADDR, sample.addr, 5),
                (Field::ID | Field::IDENTIFIER, sample.id, 7),
                (Field::STREAM_ID, sample.stream_id, 8),
                (Field::CPU, sample.cpu.map(u64::from), 9),
                (Field::PERIOD, sample.period, 10),
                (Field::CALLCHAIN, sample.callchain.and_then(|chain| chain.get(1)), 12),
                (Field::RAW, sample.raw.map(|raw| raw[3].into()), 1),
                (Field::REGS_USER, sample.regs_user.and_then(|registers| registers.get(2)), 41),
                (Field::STACK_USER, sample.stack_user.map(|stack| stack[7].into()), 255),
                (Field::WEIGHT | Field::WEIGHT_STRUCT, sample.weight.map(|cost| cost.value), 13),
                (Field::DATA_SRC, sample.data_src, 14),
                (Field::TRANSACTION, sample.transaction, 15),
                (Field::REGS_INTR, sample.regs_intr.and_then(|registers| registers.get(63)), 42),
                (Field::PHYS_ADDR, sample.phys_addr, 16),
                (Field::CGROUP, sample.cgroup, 17),
                (Field::DATA_PAGE_SIZE, sample.data_page_size, 18),
                (Field::CODE_PAGE_SIZE, sample.code_page_size, 19),
                (Field::AUX, sample.aux.map(|aux| aux.len() as u64), 8),
            ] {
                assert_eq!(found, fields.intersects(field).then_some(value), "{field:?}");
            }
            for counter in sample.read.iter().flat_map(|counters| counters.iter()) {
                assert_eq!(counter.value, 20);
                assert_eq!(counter.id, format.contains(ReadFormat::ID).then_some(23));
            }
            for branch in sample.branch_stack.iter().flat_map(|stack| stack.iter()) {
                assert_eq!((branch.from, branch.to), (31, 32));
                assert_eq!((branch.predicted, branch.cycles), (true, 5));
            }
        });
    }
}

#[test]
fn every_other_record_of_the_kernel() {
    // The type, the widths of its integers, whether a name follows, and some of what is parsed.
    // The integers count from 1.
    let cases: [(u64, &[usize], bool, &str); 17] = [
        (1, &[4, 4, 8, 8, 8], true, "pid: 1, tid: 2, addr: 3, len: 4, pgoff: 5"),
        (2, &[8, 8], false, "id: 1, lost: 2"),
        (3, &[4, 4], true, "pid: 1, tid: 2, comm: [97]"),
        (4, &[4, 4, 4, 4, 8], false, "Exit(Task { pid: 1, ppid: 2, tid: 3, ptid: 4, time: 5"),
        (5, &[8, 8, 8], false, "Throttle(Throttle { time: 1, id: 2, stream_id: 3"),
        (6, &[8, 8, 8], false, "Unthrottle("),
        (7, &[4, 4, 4, 4, 8], false, "Fork("),
        (8, &[4, 4, 8], false, "pid: 1, tid: 2"),
        (10, &[4, 4, 8, 8, 8, 4, 4, 8, 8, 4, 4], true, "generation: 9 }), prot: 10, flags: 11"),
        (13, &[8], false, "LostSamples(1)"),
        (14, &[], false, "other: None"),
        (15, &[4, 4], false, "other: Some((1, 2))"),
        (16, &[4, 4, 8, 8, 8, 8, 8, 8, 8], false, "links: [4, 5, 6, 7, 8, 9]"),
        (17, &[8, 4, 2, 2], true, "addr: 1, len: 2, ksym_type: 3, flags: 4, name: [97]"),
        (18, &[2, 2, 4, 8], false, "kind: 1, flags: 2, id: 3"),
        (19, &[8], true, "id: 1, path: [97]"),
        (22, &[8, 8, 8, 8], false, "cookie: 1, callchain: [3, 4]"),
    ];
    let mut attr = Attr::default();
    attr.sample_type = Field::IP | Field::TID | Field::TIME | Field::CPU | Field::IDENTIFIER;
    attr.flags = AttrFlags::SAMPLE_ID_ALL;
    for form in Form::all() {
        for (kind, widths, has_name, expected) in cases {
            let mut body =
                integers(form.order, &widths.iter().copied().zip(1..).collect::<Vec<_>>());
            body.extend(if has_name { &b"a\0\0\0\0\0\0\0"[..] } else { &[] });
            body.extend(integers(
                form.order,
                &[(4, 50), (4, 51), (8, 52), (4, 53), (4, 0), (8, 7)],
            ));
            let bytes = record(form.order, kind, if kind == 22 { 2 } else { 0 }, &body);
            round_trip(form, attr.clone(), &bytes, |record, time| {
                assert!(format!("{record:?}").contains(expected), "{record:?}");
                assert_eq!(time, Some(52));
            });
        }
    }
}

#[test]
fn bpf_metadata_has_fixed_fields_and_is_never_compressed() {
    let mut attr = Attr::default();
    (attr.sample_type, attr.flags) = (Field::TID | Field::TIME, AttrFlags::SAMPLE_ID_ALL);
    let padded = |text: &[u8], size: usize| [text, &vec![0; size - text.len()]].concat();
    let metadata = BpfMetadata { prog_name: b"prog", entries: vec![(b"key", &[b'v'; 300])] };
    for form in Form::all() {
        let mut writer = form.start(Cursor::new(Vec::new()), one_event(attr.clone()));
        writer.write_record(&Record::BpfMetadata(metadata.clone())).unwrap();
        let most = vec![metadata.entries[0]; BpfMetadata::MAX_ENTRIES];
        writer
            .write_record(&Record::BpfMetadata(BpfMetadata { prog_name: b"", entries: most }))
            .unwrap();
        let written = writer.finish().unwrap().into_inner();

        let count = integers(form.order, &[(8, 1)]);
        let body =
            [padded(b"prog", 512), count, padded(b"key", 64), padded(&[b'v'; 255], 256 + 16)];
        let expected = record(form.order, 84, 0, &body.concat());
        assert!(written.windows(expected.len()).any(|bytes| bytes == expected));
        let cut = BpfMetadata { prog_name: b"prog", entries: vec![(b"key", &[b'v'; 255])] };
        let blocks = blocks(&mut open(&written));
        let read = blocks.iter().flat_map(Block::records).find(|raw| raw.kind().0 == 84).unwrap();
        assert_eq!(read.parse().unwrap(), Record::BpfMetadata(cut));
    }
}

//! Complete files from incomplete recordings.

use perfdata_format::{RecordKind, RepairOptions, Repaired, Shortfall};

use super::*;

fn repair(input: &[u8]) -> (Repaired, Vec<u8>) {
    let mut out = Cursor::new(Vec::new());
    let repaired = perfdata_format::repair(open(input), &mut out, &RepairOptions::default());
    (repaired.unwrap(), out.into_inner())
}

#[test]
fn every_form_cut_anywhere_gives_a_complete_file_of_what_can_be_read() {
    for form in Form::all() {
        let mut writer = form.start(Cursor::new(Vec::new()), addresses());
        let start = writer.bytes_written() as usize;
        for first in [0, 4, 8] {
            writer.write_bytes(&samples(form.order, first..first + 4)).unwrap();
            writer.flush().unwrap();
        }
        let whole = writer.finish().unwrap().into_inner();
        for cut in (start..whole.len()).step_by(7).chain([whole.len()]) {
            let (repaired, file) = repair(&whole[..cut]);
            let mut reader = open(&file);
            let kept = kernel_bytes(&mut reader);
            assert_eq!(kept, kernel_bytes(&mut open(&whole[..cut])), "{form:?} {cut}");
            assert_eq!(kept, samples(form.order, 0..repaired.samples));
            assert!(cut < whole.len() || repaired.samples == 12);
            assert_eq!(reader.shortfall(), None);
            let metadata = reader.metadata();
            assert_eq!(metadata.byte_order, form.order);
            assert_eq!(metadata.events, open(&whole).metadata().events);
            assert_eq!(metadata.features.compression.is_some(), form.is_compressed);
        }
    }
}

#[test]
fn damage_costs_only_what_cannot_be_found() {
    for order in ORDERS {
        let form = Form { order, is_pipe: false, is_compressed: false };
        let records = [
            samples(order, 0..2),
            record(order, 9, 2, &[]),
            samples(order, 2..3),
            vec![0; 8],
            samples(order, 3..4),
        ];
        let (repaired, file) = repair(&form.write(addresses(), &records.concat()));
        assert_eq!((repaired.damaged_records, repaired.stopped_at.is_some()), (1, true));
        assert_eq!(kernel_bytes(&mut open(&file)), samples(order, 0..3));
    }
}

#[test]
fn whole_aux_traces_are_kept_and_indexed() {
    for order in ORDERS {
        let header =
            record(order, 71, 0, &integers(order, &[(8, 16), (8, 0), (8, 0), (8, 0), (8, 0)]));
        let trace = [&header[..], b"sixteen of trace"].concat();
        let records = [&trace[..], &samples(order, 0..1), &trace, &trace[..60]].concat();
        let form = Form { order, is_pipe: true, is_compressed: false };
        let (repaired, file) = repair(&form.write(addresses(), &records));
        assert_eq!((repaired.samples, repaired.shortfall), (1, Some(Shortfall::CutShort)));
        let mut reader = open(&file);
        let index = reader.metadata().features.auxtrace_index.clone().unwrap();
        assert_eq!(index.len(), 2);
        assert!(index.iter().all(|entry| file[entry.offset as usize..].starts_with(&trace)));
        let blocks = blocks(&mut reader);
        let kinds = blocks.iter().flat_map(Block::records).map(|record| record.kind());
        let kinds = kinds.filter(|&kind| kind != RecordKind::EVENT_UPDATE);
        assert!(kinds.eq([RecordKind::AUXTRACE, RecordKind::SAMPLE, RecordKind::AUXTRACE]));
    }
}

#[test]
fn what_perf_7_refuses_in_old_files_is_mended() {
    for order in ORDERS {
        let mut metadata = addresses();
        metadata.features.cpu_count = Some(perfdata_format::CpuCount { available: 0, online: 2 });
        let form = Form { order, is_pipe: false, is_compressed: false };
        let (_, file) = repair(&form.write(metadata, &record(order, 74, 0, &[1; 12])));
        let mut reader = open(&file);
        assert_eq!(reader.metadata().features.cpu_count.as_ref().unwrap().available, 2);
        let padded = record(order, 74, 0, &[&[1; 12][..], &[0; 4]].concat());
        assert_eq!(blocks(&mut reader)[0].bytes(), padded);
    }
}

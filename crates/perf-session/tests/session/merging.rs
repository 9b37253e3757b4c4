//! Sources that are merged into a recording.

use std::io::Cursor;

use perf_session::{Batch, BatchOptions, Error};
use perfdata_format::{
    Attr, CpuMode, Event, Metadata, Reader, Record, Sample, SampleId, SampleType, Writer,
};

use crate::batches::Repeating;
use crate::{Script, family, jobs, two_cpus};

const FIELDS: SampleType = SampleType::IP.union(SampleType::TID).union(SampleType::TIME);

/// What a decoder might make: samples of process 5 at these times, and a loss of 3.
fn decoded(fields: SampleType, times: impl IntoIterator<Item = u64>) -> Reader {
    let mut attr = Attr::default();
    attr.sample_type = fields;
    let mut metadata = Metadata::default();
    // The recording has an event with this ID too.
    metadata.events.push(Event::new("branches", attr, vec![1]));
    let mut writer = Writer::pipe(Vec::new(), metadata).unwrap();
    for (count, time) in times.into_iter().enumerate() {
        let mut sample = Sample::default();
        (sample.pid, sample.tid, sample.time) = (Some(5), Some(5), Some(time));
        (sample.ip, sample.cpu_mode) = (Some(0x1234), CpuMode::USER);
        writer.write_record(&Record::Sample(sample)).unwrap();
        if count % 300 == 0 {
            writer.write_record(&Record::FinishedRound).unwrap();
        }
    }
    writer.write_event_record(0, &Record::LostSamples(3), &SampleId::default()).unwrap();
    Reader::from_stream(Cursor::new(writer.finish().unwrap())).unwrap()
}

#[test]
fn added_samples_come_in_time_order_and_see_the_mappings_of_their_time() {
    let is_recorded = |time: &u64| (1000..31_000).contains(time) && time % 1000 >= 2;
    let every = |step| (1000..32_000).step_by(step).filter(|time| time % 1000 >= 2);
    let mut expected = Vec::from_iter((0..32_000).filter(is_recorded).map(|time| (time, 0)));
    expected.extend(every(7).map(|time| (time, 2)));
    expected.extend(every(50).map(|time| (time, 3)));
    expected.sort();

    for count in [1, 5] {
        let mut session = two_cpus().session(jobs(count));
        assert_eq!(session.add_source(decoded(FIELDS, every(7))).unwrap(), 2..3);
        assert_eq!(session.add_source(decoded(FIELDS, every(50))).unwrap(), 3..4);
        let mut batches = session.batches(BatchOptions::default());
        let mut found = Vec::new();
        for batch in &mut batches {
            for sample in batch.unwrap().samples() {
                let time = sample.time.unwrap();
                let file = sample.stack.frames[0].dso.as_ref().unwrap().path();
                assert_eq!(file, format!("/p{}", (time / 1000).min(30)).as_bytes());
                found.push((time, sample.event.index));
            }
        }
        assert!(found == expected, "{count} jobs");
        let losses = batches.summary().unwrap().events.iter().map(|event| event.lost_samples);
        assert_eq!(Vec::from_iter(losses), [0, 0, 3, 3]);
    }
}

#[test]
fn an_added_event_can_be_selected() {
    let mut session = family().session(jobs(1));
    session.add_source(decoded(FIELDS, [55, 16])).unwrap();
    session.options_mut().selection.events = vec!["branches".into()];
    let batches: Vec<_> = session.batches(BatchOptions::default()).map(Result::unwrap).collect();
    let times = batches.iter().flat_map(Batch::samples).map(|sample| sample.time.unwrap());
    assert_eq!(Vec::from_iter(times), [16, 55]);
}

#[test]
fn an_added_source_that_fails_fails_the_session() {
    let mut session = family().session(jobs(2));
    session.add_source(Repeating::new(2)).unwrap();
    assert!(matches!(session.run(|| (), |()| Ok(())), Err(Error::Read(_))));
}

#[test]
fn what_cannot_be_merged_is_refused() {
    let mut session = family().session(jobs(1));
    let untimed = session.add_source(decoded(SampleType::IP, []));
    assert!(matches!(untimed, Err(Error::MergeWithoutTimes { event, .. }) if event == "branches"));
    let counting = session.add_source(Script::new(SampleType::READ).reader());
    assert!(matches!(counting, Err(Error::MergeWithCounters { event, .. }) if event == "leader"));
    assert_eq!(session.recording().events.len(), 2);
}

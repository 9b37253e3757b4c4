//! The owned batches, through the iterator and through an analysis.

use std::io::{self, Cursor, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use perf_session::{
    Analysis, Batch, BatchItem, BatchOptions, CodeKind, Error, FieldValue, Options, RecordSource,
    Session,
};
use perfdata_format::{
    Attr, Block, Container, Event, EventKind, Metadata, Reader, Record, RecordKind, Sample,
    SampleType, Writer,
};
use tracepoint_format::TracingDataBuilder;

use crate::{Script, jobs, task, two_cpus};

const KERNEL: u64 = -128i64 as u64;
const USER: u64 = -512i64 as u64;

fn all_batches(session: Session, options: BatchOptions) -> Vec<Batch> {
    session.batches(options).collect::<Result<_, _>>().unwrap()
}

#[test]
fn order_and_numbers_are_the_same_for_any_number_of_threads() {
    let times = (1000..31_000).filter(|time| time % 1000 >= 2);
    let expected: Vec<_> = times
        .map(|time| (time, format!("/p{}", time / 1000), [time as usize / 1000 - 1; 2]))
        .collect();
    for count in [1, 2, 7] {
        // They outlive their session.
        let batches = all_batches(two_cpus().session(jobs(count)), BatchOptions::default());
        let found = batches.iter().flat_map(Batch::samples).map(|sample| {
            let [frame] = &*sample.stack.frames else { panic!("{:?}", sample.stack) };
            let file = frame.dso.as_ref().unwrap().path().escape_ascii().to_string();
            (sample.time.unwrap(), file, [sample.stack.number, frame.number])
        });
        assert!(found.eq(expected.iter().cloned()), "{count} jobs");
    }
}

/// Two processes of one program, whose samples have the stacks A, B and A.
fn three_stacks() -> Session {
    let mut script = Script::new(SampleType::CALLCHAIN);
    script.exec(1, 5, "/p");
    script.exec(3, 6, "/p");
    script.sample(10, 5, &[5, KERNEL, 77, USER, 0x1100, 0x1200]);
    script.sample(11, 5, &[3, USER, 0x1300, 0x1200]);
    script.sample(12, 6, &[5, KERNEL, 77, USER, 0x1100, 0x1200]);
    script.session(jobs(2))
}

#[test]
fn equal_stacks_and_frames_are_shared() {
    let batches = all_batches(three_stacks(), BatchOptions::default());
    let stacks = Vec::from_iter(batches.iter().flat_map(Batch::samples).map(|sample| sample.stack));
    let frames = stacks[0].frames.iter().map(|frame| (frame.number, frame.kind, frame.offset));
    assert_eq!(
        Vec::from_iter(frames),
        [(0, CodeKind::Kernel, 77), (1, CodeKind::User, 0x100), (2, CodeKind::User, 0x1ff)]
    );
    assert!(Arc::ptr_eq(stacks[0], stacks[2]));
    assert!(Arc::ptr_eq(&stacks[0].frames[2], &stacks[1].frames[1]));
}

#[test]
fn a_forgotten_stack_gets_a_new_number() {
    for (max_stacks, expected) in [(2, [0, 1, 0]), (1, [0, 1, 2])] {
        let mut options = BatchOptions::default();
        options.max_stacks = Some(max_stacks);
        let batches = all_batches(three_stacks(), options);
        let numbers = batches.iter().flat_map(Batch::samples).map(|sample| sample.stack.number);
        assert_eq!(Vec::from_iter(numbers), expected);
    }
}

#[test]
fn a_tracepoint_has_typed_fields() {
    let format = b"name: open\nID: 7\nformat:\n\
        \tfield:unsigned short common_type; offset:0; size:2; signed:0;\n\
        \tfield:short result; offset:2; size:2; signed:1;\n\
        \tfield:char path[8]; offset:4; size:8; signed:0;\n\nprint fmt: \"\"\n";
    let mut attr = Attr::default();
    (attr.kind, attr.config, attr.sample_type) = (EventKind::TRACEPOINT, 7, SampleType::RAW);
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("demo:open", attr, vec![]));
    metadata.features.tracing_data =
        Some(TracingDataBuilder::new(4096).add_format("demo", format).build());
    let raw = [&7u16.to_ne_bytes()[..], &(-2i16).to_ne_bytes(), b"/etc\0old"].concat();
    let mut sample = Sample::default();
    sample.raw = Some(&raw);
    let mut writer = Writer::pipe(Vec::new(), metadata).unwrap();
    writer.write_record(&Record::Sample(sample)).unwrap();
    let reader = Reader::from_stream(Cursor::new(writer.finish().unwrap())).unwrap();

    let batches = all_batches(Session::new(reader, jobs(1)).unwrap(), BatchOptions::default());
    let sample = batches[0].samples().next().unwrap();
    assert_eq!(
        Vec::from_iter(sample.fields()),
        [("result", FieldValue::Signed(-2)), ("path", FieldValue::Text(b"/etc"))]
    );
    assert_eq!(sample.field("common_type"), Some(FieldValue::Unsigned(7)));
    assert_eq!(sample.field("mode"), None);
}

/// A file whose one block of samples comes again and again, until it fails.
pub(crate) struct Repeating {
    metadata: Metadata,
    container: Container,
    blocks: [Block; 2],
    blocks_read: Arc<AtomicUsize>,
    fails_at: usize,
}

impl Repeating {
    pub(crate) fn new(fails_at: usize) -> Self {
        let mut script = Script::new(SampleType::empty());
        (1..=100).for_each(|time| script.sample(time, 5, &[]));
        let mut round = Script::new(SampleType::empty());
        round.add(0, 0, Record::FinishedRound);
        let last_block = |script: Script| {
            let mut reader = script.reader();
            std::iter::from_fn(|| reader.next_block().unwrap()).last().unwrap()
        };
        Self {
            metadata: Script::new(SampleType::empty()).reader().metadata().clone(),
            container: Container::File(0..0),
            blocks: [script, round].map(last_block),
            blocks_read: Arc::default(),
            fails_at,
        }
    }
}

impl RecordSource for Repeating {
    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn container(&self) -> &Container {
        &self.container
    }

    fn next_block(&mut self) -> Result<Option<Block>, perfdata_format::Error> {
        let number = self.blocks_read.fetch_add(1, Ordering::Relaxed);
        if number == self.fails_at {
            return Err(io::Error::other("the disk is gone").into());
        }
        Ok(Some(self.blocks[number % 2].clone()))
    }
}

#[test]
fn an_error_comes_after_the_samples_before_it() {
    let session = Session::new(Repeating::new(60), jobs(3)).unwrap();
    let mut batches = session.batches(BatchOptions::default());
    let mut results = Vec::from_iter(&mut batches);
    assert!(matches!(results.pop(), Some(Err(Error::Read(_)))));
    let samples = results.into_iter().map(|batch| batch.unwrap().samples().count());
    assert_eq!(samples.sum::<usize>(), 30 * 100);
    assert!(batches.next().is_none() && batches.summary().is_none());
}

#[test]
fn the_summary_follows_the_last_batch() {
    let mut batches = three_stacks().batches(BatchOptions::default());
    assert!(batches.by_ref().all(|batch| batch.is_ok()));
    assert_eq!(batches.summary().unwrap().events[0].samples, 3);
}

#[test]
fn dropping_the_iterator_stops_an_endless_session() {
    // No sample is of process 6.
    for (pid, wanted_batches) in [(5, 2), (6, 0)] {
        let source = Repeating::new(usize::MAX);
        let blocks_read = Arc::clone(&source.blocks_read);
        let mut options = jobs(3);
        options.selection.pids = vec![pid];
        let batches = Session::new(source, options).unwrap().batches(BatchOptions::default());
        assert_eq!(batches.take(wanted_batches).flatten().count(), wanted_batches);
        assert_eq!(Arc::strong_count(&blocks_read), 1, "the source has been dropped");
    }
}

#[test]
fn a_silent_pipe_does_not_hold_up_the_drop() {
    let mut script = Script::new(SampleType::empty());
    // A sample with no time waits for no round.
    script.sample(0, 5, &[]);
    let (reading_end, mut writing_end) = io::pipe().unwrap();
    writing_end.write_all(&script.0.finish().unwrap()).unwrap();
    let session = Session::new(Reader::from_stream(reading_end).unwrap(), jobs(2)).unwrap();
    let first = session.batches(BatchOptions::default()).next();
    assert_eq!(first.unwrap().unwrap().samples().count(), 1);
    drop(writing_end);
}

#[derive(Default)]
struct Diary(Vec<String>);

impl Analysis for Diary {
    const SIDE_RECORDS: &[RecordKind] = &[RecordKind::COMM, RecordKind::EXIT];

    fn options(&self) -> BatchOptions {
        let mut options = BatchOptions::default();
        (options.no_names, options.addresses) = (true, true);
        options
    }

    fn batch(&mut self, batch: Batch) -> io::Result<()> {
        self.0.extend(batch.items().map(|item| match item {
            BatchItem::Sample(sample) => {
                assert!(sample.stack.frames.is_empty());
                let addresses = Vec::from_iter(sample.addresses.iter().map(|frame| frame.address));
                format!("{} {} {addresses:x?}", sample.time.unwrap(), sample.comm.escape_ascii())
            }
            BatchItem::SideRecord(side) => {
                let is_exit = matches!(side.record, Record::Exit(_));
                let verb = if is_exit { "ends" } else { "starts" };
                format!("{} {} {verb}", side.time, side.comm.escape_ascii())
            }
            other => panic!("{other:?}"),
        }));
        Ok(())
    }
}

#[test]
fn an_analysis_sees_addresses_and_its_records_in_order() {
    let mut script = Script::new(SampleType::CALLCHAIN);
    script.sample(30, 5, &[2, USER, 0x1300]);
    script.sample(15, 5, &[3, USER, 0x1100, 0x1200]);
    script.add(40, 5, Record::Exit(task(5)));
    script.exec(20, 5, "/cc");
    script.exec(10, 5, "/sh");
    let mut diary = Diary::default();
    script.session(jobs(2)).analyze(&mut diary).unwrap();
    assert_eq!(
        diary.0,
        ["10 sh starts", "15 sh [1100, 1200]", "20 cc starts", "30 cc [1300]", "40 cc ends"]
    );
}

#[test]
fn a_loss_comes_before_the_first_sample_after_it() {
    let mut script = Script::new(SampleType::empty());
    let lost = || Record::Lost(perfdata_format::Lost { id: 1, lost: 9 });
    // The kernel's word on a gap has a later time than the sample that it came with.
    script.sample(10, 1, &[]);
    script.add(31, 1, lost());
    script.sample(30, 1, &[]);
    // Our recorder's is at the gap's start, and another CPU's buffer follows it.
    script.sample(50, 1, &[]);
    script.add(50, 1, lost());
    script.sample(40, 1, &[]);
    let mut options = Options::default();
    options.side_records.push(RecordKind::LOST);
    let mut times = Vec::new();
    for batch in script.session(options).batches(BatchOptions::default()) {
        times.extend(batch.unwrap().items().map(|item| match item {
            BatchItem::Sample(sample) => sample.time,
            _ => None,
        }));
    }
    assert_eq!(times, [Some(10), None, Some(30), Some(40), Some(50), None]);
}

#[test]
fn a_loss_has_the_name_that_came_with_it() {
    let mut script = Script::new(SampleType::empty());
    script.add(31, 5, Record::Lost(perfdata_format::Lost { id: 1, lost: 9 }));
    script.exec(30, 5, "/cc");
    let mut options = Options::default();
    options.side_records.push(RecordKind::LOST);
    let mut names = Vec::new();
    for batch in script.session(options).batches(BatchOptions::default()) {
        names.extend(batch.unwrap().items().map(|item| match item {
            BatchItem::SideRecord(side) => side.comm.escape_ascii().to_string(),
            other => panic!("{other:?}"),
        }));
    }
    assert_eq!(names, ["cc"]);
}

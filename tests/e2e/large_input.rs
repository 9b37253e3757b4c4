//! Input that is too large to hold, and memory that runs out.

use std::fs::File;
use std::io::BufWriter;

use harness::Scratch;
use perfdata_format::{Attr, CpuMode, Event, Metadata, Record, Sample, SampleType, Writer};

/// Writes `perf.data`, with 32 bytes for each sample, all at different addresses.
fn recording(samples: u64) -> Scratch {
    let scratch = Scratch::new();
    let mut attr = Attr::default();
    attr.sample_period = 1;
    attr.sample_type = SampleType::IP | SampleType::TID | SampleType::TIME;
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("cycles", attr, Vec::new()));
    let file = BufWriter::new(File::create(scratch.path("perf.data")).unwrap());
    let mut writer = Writer::file(file, metadata).unwrap();
    for number in 1..=samples {
        let mut sample = Sample::default();
        (sample.ip, sample.cpu_mode, sample.time) = (Some(number), CpuMode::USER, Some(number));
        (sample.pid, sample.tid) = (Some(1), Some(1));
        writer.write_record(&Record::Sample(sample)).unwrap();
    }
    writer.finish().unwrap().into_inner().unwrap();
    scratch
}

#[test]
fn a_large_file_in_a_pipe_is_read_whole_with_or_without_a_temporary_folder() {
    let scratch = recording(600_000);
    let expected = scratch.perf_cli("report --stats").succeeds();
    expected.assert_stdout_has("600000");
    for folder in [".", "missing"] {
        let piped = format!("cat perf.data | TMPDIR={folder} $PERF_CLI report --stats");
        assert_eq!(scratch.shell(&piped).succeeds().stdout, expected.stdout, "{folder}");
    }
}

#[test]
fn lack_of_memory_is_an_error_whose_advice_works() {
    let scratch = recording(600_000);
    let capped = |flags| scratch.shell(&format!("ulimit -d 40000; $PERF_CLI report -q {flags}"));
    capped("--jobs 1").run().assert_status(1).assert_stderr_has("error: out of memory");
    capped("--jobs 1 --time 0,0.000001").succeeds().assert_stdout_has("[.]");
}

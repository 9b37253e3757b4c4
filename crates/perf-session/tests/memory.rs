//! Alone in its process, since it measures that process's peak of resident memory.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::io::Write;

use perf_session::{BatchOptions, Options, Sample, Session, Worker};
use perfdata_format::{Attr, AttrFlags, Event, Metadata, SampleType, Writer};

const SAMPLE_SIZE: usize = 4096;
const CPUS: u64 = 4;
const SAMPLES_PER_CPU: u64 = 12_000;

/// A sample whose time is followed by raw data.
fn sample(time: u64) -> Vec<u8> {
    let mut bytes = [
        &9u32.to_ne_bytes()[..],
        &2u16.to_ne_bytes(),
        &(SAMPLE_SIZE as u16).to_ne_bytes(),
        &time.to_ne_bytes(),
        &(SAMPLE_SIZE as u32 - 20).to_ne_bytes(),
    ]
    .concat();
    bytes.resize(SAMPLE_SIZE, 0);
    bytes
}

fn samples_of(cpu: u64) -> impl Iterator<Item = Vec<u8>> {
    (0..SAMPLES_PER_CPU).map(move |index| sample(1 + index * CPUS + cpu))
}

struct Times;

impl Worker for Times {
    type Output = Vec<u64>;

    fn sample(&mut self, sample: &Sample<'_>, times: &mut Vec<u64>) {
        times.extend(sample.fields.time);
    }
}

fn peak_megabytes() -> u64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

#[test]
fn a_recording_without_rounds_is_ordered_without_being_resident() {
    for is_folder in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let mut attr = Attr::default();
        (attr.sample_type, attr.flags) =
            (SampleType::TIME | SampleType::RAW, AttrFlags::SAMPLE_ID_ALL);
        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("event", attr, vec![1]));
        let create = |name: &str| File::create(folder.path().join(name)).unwrap();
        let mut writer = Writer::file(create("data"), metadata).unwrap();
        for cpu in 0..CPUS {
            if is_folder {
                let mut part = create(&format!("data.{cpu}"));
                samples_of(cpu).for_each(|sample| part.write_all(&sample).unwrap());
            } else {
                samples_of(cpu).for_each(|sample| writer.write_bytes(&sample).unwrap());
            }
        }
        writer.finish().unwrap();

        let (mut options, mut times) = (Options::default(), Vec::new());
        options.jobs = 2.try_into().ok();
        let path = folder.path().join(if is_folder { "" } else { "data" });
        let commit = |batch: &mut Vec<u64>| {
            times.append(batch);
            Ok(())
        };
        Session::open(&path, options.clone()).unwrap().run(|| Times, commit).unwrap();
        assert!(times.into_iter().eq(1..=CPUS * SAMPLES_PER_CPU));

        let mut count = 0;
        for batch in Session::open(&path, options).unwrap().batches(BatchOptions::default()) {
            count += batch.unwrap().samples().count() as u64;
        }
        assert_eq!(count, CPUS * SAMPLES_PER_CPU);
        let peak = peak_megabytes();
        assert!(peak < 100, "{peak} MB were resident for a recording of 187 MB");
    }
}

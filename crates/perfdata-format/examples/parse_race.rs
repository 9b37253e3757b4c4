//! Parses every sample of a file with this crate or with `linux-perf-data`, and prints their
//! number and a digest. `cargo xtask bench` times the two.

use std::error::Error;
use std::fs::File;
use std::io::{self, BufReader, Write};

use linux_perf_data::linux_perf_event_reader::EventRecord;
use linux_perf_data::{PerfFileReader, PerfFileRecord};
use perfdata_format::{Reader, Record};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let (mut samples, mut digest) = (0u64, 0u64);
    let mut add = |time: Option<u64>, ip: Option<u64>, frames: usize| {
        samples += 1;
        digest = digest.wrapping_add(time.unwrap_or(0) ^ ip.unwrap_or(0) ^ frames as u64);
    };
    match Vec::from_iter(std::env::args()).as_slice() {
        [_, name, path] if name == "perfdata-format" => ours(path, &mut add)?,
        [_, name, path] if name == "linux-perf-data" => theirs(path, &mut add)?,
        _ => return Err("give perfdata-format or linux-perf-data, and a file".into()),
    }
    Ok(writeln!(io::stdout(), "{samples} samples, digest {digest:x}")?)
}

fn ours(path: &str, mut add: impl FnMut(Option<u64>, Option<u64>, usize)) -> Result<()> {
    let mut reader = Reader::open(path)?;
    while let Some(block) = reader.next_block()? {
        for record in block.records() {
            if let Record::Sample(sample) = record.parse()? {
                add(sample.time, sample.ip, sample.callchain.map_or(0, |chain| chain.len()));
            }
        }
    }
    Ok(())
}

fn theirs(path: &str, mut add: impl FnMut(Option<u64>, Option<u64>, usize)) -> Result<()> {
    let file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let PerfFileReader { mut perf_file, mut record_iter } = PerfFileReader::parse_file(file)?;
    while let Some(record) = record_iter.next_record(&mut perf_file)? {
        if let PerfFileRecord::EventRecord { record, .. } = record
            && let EventRecord::Sample(sample) = record.parse()?
        {
            add(sample.timestamp, sample.ip, sample.callchain.map_or(0, |chain| chain.len()));
        }
    }
    Ok(())
}

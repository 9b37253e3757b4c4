//! Counts the samples of each event in a recording:
//!
//! ```text
//! cargo run -p perfdata-format --example samples -- perf.data
//! ```

#![allow(clippy::print_stdout)]

use perfdata_format::{Reader, RecordKind};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: samples RECORDING")?;
    let mut reader = Reader::open(path)?;
    let mut counts = vec![0; reader.metadata().events.len()];
    while let Some(block) = reader.next_block()? {
        let samples = block.records().filter(|record| record.kind() == RecordKind::SAMPLE);
        samples.filter_map(|sample| sample.event()).for_each(|event| counts[event] += 1);
    }
    for (event, count) in reader.metadata().events.iter().zip(counts) {
        println!("{count} samples of {}", event.name.as_deref().unwrap_or("an unnamed event"));
    }
    Ok(())
}

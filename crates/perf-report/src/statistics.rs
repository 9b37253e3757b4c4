//! `report --stats`: how many records of each type a recording has.

use std::io::{self, Write};

use perf_session::{Error, Recording, Session, Summary, printable};
use perfdata_format::RecordKind;

/// Reads the whole recording, and writes the counts as `perf report --stats` does.
pub fn write_statistics(session: Session, out: impl Write) -> Result<(), Error> {
    count_and_write(session, Zeros::Skipped, out)
}

/// The same with the types and events that have no records, as with `--no-skip-empty`.
#[doc(hidden)]
pub fn write_statistics_with_zeros(session: Session, out: impl Write) -> Result<(), Error> {
    count_and_write(session, Zeros::Listed, out)
}

/// The counts of a recording that has been read already, with which `report -D` ends.
#[doc(hidden)]
pub fn write_counts(recording: &Recording, summary: &Summary, out: impl Write) -> io::Result<()> {
    write(recording, summary, Zeros::Skipped, out)
}

/// The same with the types and events that have no records, with which `annotate -D` ends.
#[doc(hidden)]
pub fn write_counts_with_zeros(
    recording: &Recording,
    summary: &Summary,
    out: impl Write,
) -> io::Result<()> {
    write(recording, summary, Zeros::Listed, out)
}

#[derive(Clone, Copy, PartialEq)]
enum Zeros {
    Skipped,
    Listed,
}

fn count_and_write(session: Session, zeros: Zeros, out: impl Write) -> Result<(), Error> {
    let recording = session.recording().clone();
    let (summary, _) = session.run(|| (), |()| Ok(()))?;
    write(&recording, &summary, zeros, out).map_err(Error::Output)
}

fn write(
    recording: &Recording,
    summary: &Summary,
    zeros: Zeros,
    mut out: impl Write,
) -> io::Result<()> {
    let mut counts = summary.record_counts();
    let has_aux = counts.contains_key(&RecordKind::AUXTRACE_INFO);
    let note = if has_aux {
        " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)"
    } else {
        ""
    };
    writeln!(out, "\nAggregated stats:{note}")?;
    let total: u64 = counts.values().sum();
    writeln!(out, "{:>20} events: {total:10}", "TOTAL")?;
    if zeros == Zeros::Listed {
        let known = (0..=u8::MAX.into()).map(RecordKind).filter(|kind| kind.name().is_some());
        for kind in known {
            counts.entry(kind).or_default();
        }
    }
    for (kind, count) in counts {
        let name = kind.name().map_or_else(
            || format!("UNKNOWN({})", kind.0),
            |name| name.trim_start_matches("HEADER_").to_owned(),
        );
        writeln!(
            out,
            "{name:>20} events: {count:10}  ({:4.1}%)",
            100.0 * count as f64 / total.max(1) as f64
        )?;
    }

    for (event, counts) in recording.events.iter().zip(&summary.events) {
        let rows = [
            ("SAMPLE", counts.samples),
            ("LOST_SAMPLES", counts.lost_samples),
            ("LOST_SAMPLES (BPF)", counts.filtered_samples),
        ];
        if zeros == Zeros::Listed || rows.iter().any(|&(_, count)| count > 0) {
            out.write_all(&printable(event.name.as_bytes()))?;
            writeln!(out, " stats:")?;
        }
        for (name, count) in rows.into_iter().filter(|&(_, count)| count > 0) {
            writeln!(out, "{name:>20} events: {count:10}")?;
        }
    }
    out.flush()
}

//! `--threads`: what each thread counted, as a table under the report.

use std::io::{self, Write};

use perf_session::{Profile, printable_text};

pub(super) fn write(profile: &Profile, is_by_event: bool, out: &mut impl Write) -> io::Result<()> {
    let threads = &profile.thread_counts;
    if threads.is_empty() {
        log::warn!(
            "the recording has no counts by thread; record with -s, and they are written as each \
             thread that the workload started ends"
        );
        return Ok(());
    }
    let columns =
        if is_by_event { line_for_each_count(profile) } else { line_for_each_thread(profile) };
    for line in 0..columns[0].len() {
        let cells: Vec<_> = columns.iter().map(|column| column[line].as_str()).collect();
        let start = if line == 0 { '#' } else { ' ' };
        writeln!(out, "{start} {}", cells.join("  "))?;
    }
    Ok(())
}

fn line_for_each_thread(profile: &Profile) -> Vec<Vec<String>> {
    let threads = &profile.thread_counts;
    let mut columns = vec![
        column("PID".into(), threads.iter().map(|thread| thread.pid)),
        column("TID".into(), threads.iter().map(|thread| thread.tid)),
    ];
    for event in &profile.recording.events {
        let counts = threads.iter().map(|thread| thread.counts.get(event.index).copied().flatten());
        if counts.clone().any(|count| count.is_some()) {
            let title = printable_text(event.name.as_bytes());
            columns.push(column(title, counts.map(Option::unwrap_or_default)));
        }
    }
    columns
}

fn line_for_each_count(profile: &Profile) -> Vec<Vec<String>> {
    let counts = profile.thread_counts.iter().flat_map(|thread| {
        let by_event = profile.recording.events.iter().zip(&thread.counts);
        by_event.filter_map(move |(event, &count)| Some((thread, event, count?)))
    });
    vec![
        column("PID".into(), counts.clone().map(|(thread, ..)| thread.pid)),
        column("TID".into(), counts.clone().map(|(thread, ..)| thread.tid)),
        column(
            "Name".into(),
            counts.clone().map(|(_, event, _)| printable_text(event.name.as_bytes())),
        ),
        column(
            "Raw".into(),
            counts.clone().map(|(_, event, _)| format!("{:x}", event.attr.config)),
        ),
        column("Count".into(), counts.map(|(.., count)| count)),
    ]
}

/// The title and the values, aligned to the right.
fn column(title: String, values: impl Iterator<Item = impl ToString>) -> Vec<String> {
    let cells: Vec<_> = [title].into_iter().chain(values.map(|value| value.to_string())).collect();
    let width = cells.iter().map(String::len).max().unwrap_or(0);
    cells.into_iter().map(|cell| " ".repeat(width - cell.len()) + &cell).collect()
}

//! A report as JSON, which `docs/report.md` describes.

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use perf_session::{Event, Weight, printable_text};
use serde_json::{Value, json};

use super::Report;
use super::tables::{shown_rows, table_of, with_samples};
use super::trees::Trees;
use crate::model::{Cell, FrameDetail, Measure, Row, SortKey, percent};

/// Rows are written one by one, as there may be millions.
pub(super) fn write(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let Report { profile, options, lost, .. } = report;
    let comma = |index: usize| if index == 0 { "" } else { "," };
    write!(out, r#"{{"lost_samples":{lost},"#)?;
    if let Some(note) = profile.idle_note() {
        write!(out, r#""idle_note":{},"#, Value::from(note))?;
    }
    write!(out, r#""events":["#)?;
    let events_alone = profile.recording.events.chunks(1).collect();
    for (index, events) in with_samples(profile, events_alone).into_iter().enumerate() {
        let table = table_of(profile, events, options, |_| true);
        let (name, Weight { samples, period }) = (text(events[0].name.as_bytes()), table.totals[0]);
        writeln!(out, "{}", comma(index))?;
        write!(out, r#"{{"name":{name},"samples":{samples},"period":{period},"#)?;
        if let Some(field) = events[0].weight_field() {
            write!(out, r#""weight_field":{},"#, text(field.as_bytes()))?;
        }
        write!(out, r#""rows":["#)?;
        let trees = Trees { profile, table: &table, options };
        for (index, (_, row)) in shown_rows(&table, options).enumerate() {
            write!(out, "{}\n{}", comma(index), object(&trees, events, row))?;
        }
        write!(out, "]}}")?;
    }
    writeln!(out, "]}}")
}

fn object(trees: &Trees<'_>, events: &[Event], row: &Row) -> Value {
    let &Trees { profile, table, options } = trees;
    let amount = |Weight { samples, period }| {
        let percent = (percent(period, table.totals[0].period) * 1e4).round() / 1e4;
        json!({ "percent": percent, "samples": samples, "period": period })
    };
    let mut object = json!({ "self": amount(row.own[0]) });
    if !options.no_children {
        object["children"] = amount(row.total[0]);
    }
    for (key, cell) in options.layout.keys().zip(&row.cells) {
        if key.least_width(events).is_none() {
            continue;
        }
        object[key.name()] = value(cell);
        if *key == SortKey::Symbol {
            let function = &profile[profile[row.place].function];
            object["kind"] = function.kind.name().into();
            object["inlined"] = function.is_inlined.into();
        }
    }
    for (measure, values) in options.layout.measures().zip(&row.measures) {
        object[measure.title().to_lowercase()] = match measure {
            Measure::Breakdown(breakdown) => {
                breakdown.kinds().iter().map(|kind| kind.0).zip(values.iter().copied()).collect()
            }
            _ => values[0].into(),
        };
    }
    if options.call_graph.is_some() && options.has_trees() {
        let tree = trees.tree(row);
        let nodes = tree.iter().flat_map(|tree| tree.descend()).map(|(depth, node)| {
            let (mut object, function) = (amount(node.weight), &profile[node.function]);
            object["depth"] = depth.into();
            object["symbol"] = function.name.as_deref().map(text).into();
            object["inlined"] = function.is_inlined.into();
            if options.graph().detail != FrameDetail::Function {
                let line = profile[node.place].line.as_ref();
                object["srcline"] = line.map(|line| source(&line.file, Some(line.number))).into();
            }
            if options.graph().detail == FrameDetail::Address {
                object["offset"] = profile[node.place].offset.into();
            }
            object
        });
        object["call_graph"] = nodes.take(options.graph().limit.unwrap_or(usize::MAX)).collect();
    }
    object
}

fn value(cell: &Cell) -> Value {
    match cell {
        Cell::Name(name) | Cell::Symbol { name, .. } | Cell::InProcess { name, .. } => text(name),
        Cell::Number(number) | Cell::PerSample(number) => (*number).into(),
        Cell::Worded { text, .. } => String::from_utf8_lossy(text).trim().into(),
        Cell::Task { id, .. } => (*id).into(),
        Cell::Cpu(cpu) => (*cpu).into(),
        Cell::Address { address, .. } => format!("{address:#x}").into(),
        Cell::Time { nanoseconds, .. } => (*nanoseconds).into(),
        Cell::Source { file, line, .. } => source(file, *line),
        Cell::Instruction { .. } => text(&cell.text()),
        Cell::Unknown => Value::Null,
    }
}

fn source(file: &Path, line: Option<u32>) -> Value {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    text(&[file.as_os_str().as_bytes(), line.as_bytes()].concat())
}

fn text(name: &[u8]) -> Value {
    printable_text(name).into()
}

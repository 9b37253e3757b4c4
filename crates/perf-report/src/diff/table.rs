//! One or more comparisons with the same earlier profile, as a table in the form of `perf diff`'s.

use std::collections::BTreeMap;
use std::io::{self, Write};

use perf_session::{Weight, printable_text};

use super::comparison::{Change, Diff};
use super::options::{Computation, DiffKey, DiffOptions};
use crate::model::{percent, tinted};

/// No column of names is padded to more than this.
const WIDEST: usize = 255;

/// By comparison, its change.
struct Row<'d>(Vec<Option<&'d Change>>);

struct Column {
    heading: String,
    least_width: usize,
    is_name: bool,
    /// Each one's text, and the share that decides its colour.
    cells: Vec<(String, f64)>,
}

impl Diff {
    /// Writes a table in the form of `perf diff`'s.
    pub fn write_text(&self, out: impl Write) -> io::Result<()> {
        Self::write_several(std::slice::from_ref(self), &[], out)
    }

    /// Writes comparisons with one earlier profile side by side. `names` are those of all the profiles.
    #[doc(hidden)]
    pub fn write_several(diffs: &[Self], names: &[String], mut out: impl Write) -> io::Result<()> {
        let options = &diffs[0].options;
        let rows = rows_of(diffs, options);
        let mut columns = number_columns(diffs, &rows, options);
        columns.extend(name_columns(&rows, options));
        if !options.quiet {
            write_heading(diffs, names, &mut out)?;
        }
        match &options.field_separator {
            Some(separator) => write_separated(&columns, separator, options.quiet, &mut out)?,
            None => write_padded(&columns, &rows, options, &mut out)?,
        }
        out.flush()
    }
}

impl Row<'_> {
    fn any(&self) -> &Change {
        self.0.iter().flatten().next().expect("a row is made for a change")
    }
}

fn rows_of<'d>(diffs: &'d [Diff], options: &DiffOptions) -> Vec<Row<'d>> {
    let mut rows = BTreeMap::new();
    for (position, diff) in diffs.iter().enumerate() {
        for change in &diff.changes {
            rows.entry(&change.key).or_insert_with(|| Row(vec![None; diffs.len()])).0[position] =
                Some(change);
        }
    }
    let mut rows = Vec::from_iter(rows.into_values());
    rows.retain(|row| {
        row.0.iter().flatten().any(|change| change.delta.abs() >= options.percent_limit)
    });
    rows.retain(|row| !options.baseline_only || row.any().weights[0].samples > 0);
    let rank = |row: &Row<'_>| match options.order.unwrap_or(1).checked_sub(1) {
        Some(diff) => {
            row.0.get(diff).copied().flatten().and_then(|it| value_of(it, options.computation))
        }
        None => Some(row.any().baseline),
    };
    let rank = |row: &Row<'_>| rank(row).unwrap_or(f64::NEG_INFINITY);
    rows.sort_by(|one, other| rank(other).total_cmp(&rank(one)));
    rows
}

/// What a change is sorted by. What is new has no ratio.
fn value_of(change: &Change, computation: Computation) -> Option<f64> {
    let [before, after] = change.weights.map(|weight| weight.period);
    match computation {
        Computation::Delta => Some(change.delta),
        Computation::DeltaAbs => Some(change.delta.abs()),
        Computation::Ratio => (before > 0).then(|| after as f64 / before as f64),
        Computation::WeightedDifference(..) => Some(weighted(change, computation) as f64),
    }
}

fn weighted(change: &Change, computation: Computation) -> i128 {
    let Computation::WeightedDifference(earlier, later) = computation else { return 0 };
    let [before, after] = change.weights.map(|weight| i128::from(weight.period));
    after * i128::from(later) - before * i128::from(earlier)
}

fn number_columns(diffs: &[Diff], rows: &[Row<'_>], options: &DiffOptions) -> Vec<Column> {
    let column = |heading: &str,
                  profile: usize,
                  least_width,
                  cell: &dyn Fn(&Row<'_>) -> Option<(String, f64)>| {
        let heading =
            if diffs.len() > 1 { format!("{heading}/{profile}") } else { heading.to_owned() };
        let cells = rows.iter().map(|row| cell(row).unwrap_or_default()).collect();
        Column { heading, least_width, is_name: false, cells }
    };
    let plain = |text: String| Some((text, 0.0));
    let earlier = |row: &Row<'_>| {
        Some(row.any()).filter(|it| it.weights[0].samples > 0).map(|it| it.baseline)
    };
    let mut columns =
        vec![column("Baseline", 0, 0, &|row| plain(format!("{:.2}%", earlier(row)?)))];
    if options.show_periods {
        columns.push(column("Base period", 0, 14, &|row| {
            plain(row.any().weights[0].period.to_string())
        }));
    }
    let (heading, width) = match options.computation {
        Computation::Delta => ("Delta", 7),
        Computation::DeltaAbs => ("Delta Abs", 0),
        Computation::Ratio => ("Ratio", 14),
        Computation::WeightedDifference(..) => ("Weighted diff", 14),
    };
    for (position, diff) in diffs.iter().enumerate() {
        let profile = position + 1;
        columns.push(column(heading, profile, width, &|row| {
            Some(change_cell(row.0[position]?, options.computation))
        }));
        if options.show_formulas {
            columns.push(column("Formula", profile, 70, &|row| {
                plain(formula(row.0[position]?, diff.totals, options))
            }));
        }
        if options.show_periods {
            columns.push(column("Period", profile, 14, &|row| {
                plain(row.0[position]?.weights[1].period.to_string())
            }));
        }
    }
    columns
}

fn change_cell(change: &Change, computation: Computation) -> (String, f64) {
    let text = match (computation, value_of(change, computation)) {
        (Computation::Delta | Computation::DeltaAbs, _) => format!("{:+.2}%", change.delta),
        (Computation::Ratio, Some(ratio)) => format!("{ratio:.6}"),
        (Computation::Ratio, None) => "N/A".to_owned(),
        (Computation::WeightedDifference(..), _) => weighted(change, computation).to_string(),
    };
    // Only a rise can be red.
    let size = if change.delta < 0.0 { 0.5 } else { 5.0 };
    (text, if change.is_noise { 0.0 } else { size })
}

fn formula(change: &Change, totals: [Weight; 2], options: &DiffOptions) -> String {
    let [before, after] = change.weights.map(|weight| weight.period);
    let [old_total, total] =
        [totals[0], totals[usize::from(!options.absolute)]].map(|it| it.period);
    match options.computation {
        Computation::Ratio => format!("{after} / {before}"),
        Computation::WeightedDifference(earlier, later) => {
            format!("({after} * {later}) - ({before} * {earlier})")
        }
        _ => format!("({after} * 100 / {total}) - ({before} * 100 / {old_total})"),
    }
}

fn name_columns(rows: &[Row<'_>], options: &DiffOptions) -> Vec<Column> {
    let keys =
        if options.keys.is_empty() { &[DiffKey::Dso, DiffKey::Symbol][..] } else { &options.keys };
    let column = |key: &DiffKey| {
        let (heading, text): (_, fn(&Change) -> String) = match key {
            DiffKey::Comm => ("Command", |change| change.key.comm.clone()),
            DiffKey::Dso => ("Shared Object", |change| change.dso.clone()),
            DiffKey::Symbol => ("Symbol", |Change { key, .. }| {
                format!("[{}] {}", if key.is_kernel { 'k' } else { '.' }, key.symbol)
            }),
        };
        let cells = rows.iter().map(|row| (text(row.any()), 0.0)).collect();
        Column { heading: heading.to_owned(), least_width: 0, is_name: true, cells }
    };
    keys.iter().map(column).collect()
}

fn write_heading(diffs: &[Diff], names: &[String], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# Event '{}'", diffs[0].event_name)?;
    if diffs.len() > 1 {
        writeln!(out, "#\n# Data files:")?;
        for (position, name) in names.iter().enumerate() {
            let role = if position == 0 { " (Baseline)" } else { "" };
            writeln!(out, "#  [{position}] {}{role}", printable_text(name.as_bytes()))?;
        }
        writeln!(out, "#")?;
    }
    let before = diffs[0].totals[0];
    let later = |text: &dyn Fn(Weight) -> String| {
        Vec::from_iter(diffs.iter().map(|it| text(it.totals[1]))).join(", ")
    };
    writeln!(
        out,
        "# Samples: {} before, {}",
        before.samples,
        later(&|it| format!("{} after", it.samples))
    )?;
    let growth = |after: Weight| percent(after.period, before.period) - 100.0;
    let periods = later(&|after| format!("{} after ({:+.2}%)", after.period, growth(after)));
    writeln!(out, "# {}: {} before, {periods}\n#", diffs[0].sum_name, before.period)
}

fn write_padded(
    columns: &[Column],
    rows: &[Row<'_>],
    options: &DiffOptions,
    out: &mut impl Write,
) -> io::Result<()> {
    let width_of = |(position, column): (usize, &Column)| {
        let is_padded = column.is_name && position + 1 < columns.len();
        let cells = column.cells.iter().filter(|_| is_padded).map(|(text, _)| text.chars().count());
        cells.fold(column.heading.len().max(column.least_width), usize::max).min(WIDEST)
    };
    let widths = Vec::from_iter(columns.iter().enumerate().map(width_of));
    let line = |cell: &dyn Fn(usize) -> (String, f64)| {
        let padded = columns.iter().zip(&widths).enumerate().map(|(position, (column, &width))| {
            let (text, share) = cell(position);
            if !column.is_name {
                tinted(format!("{text:>width$}"), share, options.colour)
            } else if position + 1 < columns.len() {
                format!("{text:width$}")
            } else {
                text
            }
        });
        Vec::from_iter(padded).join("  ")
    };
    if !options.quiet {
        writeln!(out, "# {}", line(&|position| (columns[position].heading.clone(), 0.0)))?;
        writeln!(out, "# {}\n#", line(&|position| (".".repeat(widths[position]), 0.0)))?;
    }
    // Noise is judged by shares, and says nothing of a ratio of periods.
    let is_judged = options.absolute
        || matches!(options.computation, Computation::Delta | Computation::DeltaAbs);
    for (number, row) in rows.iter().enumerate() {
        let is_noise = is_judged && row.0.iter().flatten().all(|change| change.is_noise);
        let mark = if is_noise { "  (noise)" } else { "" };
        writeln!(out, "  {}{mark}", line(&|position| columns[position].cells[number].clone()))?;
    }
    Ok(())
}

/// As in `report`, a separator inside a name becomes a dot.
fn write_separated(
    columns: &[Column],
    separator: &str,
    is_quiet: bool,
    out: &mut impl Write,
) -> io::Result<()> {
    if !is_quiet {
        let headings = Vec::from_iter(columns.iter().map(|column| column.heading.as_str()));
        writeln!(out, "# {}", headings.join(separator))?;
    }
    for number in 0..columns[0].cells.len() {
        let cells = columns.iter().map(|column| column.cells[number].0.replace(separator, "."));
        writeln!(out, "{}", Vec::from_iter(cells).join(separator))?;
    }
    Ok(())
}

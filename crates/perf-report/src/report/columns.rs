//! The columns of a table, and a row's line.

use std::collections::BTreeSet;

use perf_session::Weight;

use super::widths;
use crate::Options;
use crate::model::{Cell, Row, SortKey, Table, percent, tinted};

/// What comes before each column.
const GAP: &str = "  ";
const SHARE_WIDTH: usize = 8;
const COUNT_WIDTH: usize = 12;
/// perf leaves room for an address where a file is unknown.
const UNKNOWN_DSO_WIDTH: usize = 16;

pub(crate) struct Columns {
    columns: Vec<Column>,
    totals: Vec<Weight>,
    separator: Option<String>,
    colour: bool,
    /// perf pads the last column too, which on a terminal could only make a line wrap.
    pads_line_ends: bool,
}

struct Column {
    title: &'static str,
    width: usize,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// For each event.
    Share(fn(&Row) -> &[Weight]),
    Count(fn(&Weight) -> u64),
    /// The row's cell at this position.
    Cell(usize),
}

impl Columns {
    /// `hidden` are keys that get no column, and `widest` is a limit on the padding of the others.
    pub(crate) fn new(table: &Table, options: &Options, hidden: &[SortKey], widest: usize) -> Self {
        let period_title = if table.is_weighed_by_field { "Sum" } else { "Period" };
        let amounts = [
            (options.no_children, "Overhead", SHARE_WIDTH, Content::Share(|row| &row.own)),
            (!options.no_children, "Children", SHARE_WIDTH, Content::Share(|row| &row.total)),
            (!options.no_children, "Self", SHARE_WIDTH, Content::Share(|row| &row.own)),
            (options.show_samples, "Samples", COUNT_WIDTH, Content::Count(|weight| weight.samples)),
            (
                options.show_period,
                period_title,
                COUNT_WIDTH,
                Content::Count(|weight| weight.period),
            ),
        ];
        let amounts = amounts.into_iter().filter(|&(is_shown, ..)| is_shown).map(
            |(_, title, width, content)| Column {
                title,
                width: width * table.totals.len(),
                content,
            },
        );
        let keys = options.sort_keys.iter().enumerate().filter(|(_, key)| !hidden.contains(key));
        let cells = keys.map(|(position, &key)| {
            let widths = table.rows.iter().map(|row| match &row.cells[position] {
                Cell::Unknown if key == SortKey::Dso => UNKNOWN_DSO_WIDTH,
                cell => cell.text().len(),
            });
            let width = widths.max().unwrap_or(0).min(widest).max(key.title().len());
            Column { title: key.title(), width, content: Content::Cell(position) }
        });
        let mut columns = Self {
            columns: amounts.chain(cells).collect(),
            totals: table.totals.clone(),
            separator: options.field_separator.clone(),
            colour: options.colour && options.field_separator.is_none(),
            pads_line_ends: options.terminal_width.is_none(),
        };
        if let Some(terminal_width) = options.terminal_width {
            columns.fit(&table.rows, terminal_width);
        }
        columns
    }

    /// Narrows the columns of names until a row whose names fit them fits the terminal.
    fn fit(&mut self, rows: &[Row], terminal_width: usize) {
        let choices = self.columns.iter().map(|column| column.possible_widths(rows)).collect();
        let room = terminal_width.saturating_sub(GAP.len() * self.columns.len());
        for (column, width) in self.columns.iter_mut().zip(widths::fitted(choices, room)) {
            column.width = width;
        }
    }

    /// Without the two characters that start a line.
    pub(crate) fn titles(&self) -> String {
        let titles = self.columns.iter().flat_map(|&Column { title, width, content }| {
            match (&self.separator, content) {
                (Some(_), Content::Cell(_)) => vec![title.trim().to_owned()],
                (Some(_), _) => vec![title.to_owned(); self.totals.len()],
                (None, Content::Cell(_)) => vec![padded(title, width)],
                (None, _) => vec![" ".repeat(width.saturating_sub(title.len())) + title],
            }
        });
        titles.collect::<Vec<_>>().join(self.separator.as_deref().unwrap_or(GAP))
    }

    pub(crate) fn rule(&self) -> String {
        self.columns.iter().map(|column| ".".repeat(column.width)).collect::<Vec<_>>().join(GAP)
    }

    /// It may not be UTF-8, and has no line end.
    pub(crate) fn line(&self, row: &Row) -> Vec<u8> {
        if let Some(separator) = &self.separator {
            return self.fields(row, separator).into_bytes();
        }
        let mut line = Vec::new();
        // How far long names have moved the line. The padding of later columns makes up for it.
        let mut overhang = 0;
        for (index, column) in self.columns.iter().enumerate() {
            line.extend_from_slice(GAP.as_bytes());
            let Content::Cell(position) = column.content else {
                line.extend(self.amounts(row, column.content).concat().bytes());
                continue;
            };
            let text = row.cells[position].text();
            let taken = overhang + text.len();
            overhang = taken.saturating_sub(column.width);
            line.extend(text);
            // One long symbol would otherwise add thousands of spaces to every line.
            let pads_end = self.pads_line_ends && column.title != SortKey::Symbol.title();
            if index + 1 < self.columns.len() || pads_end {
                line.resize(line.len() + column.width.saturating_sub(taken), b' ');
            }
        }
        line
    }

    fn fields(&self, row: &Row, separator: &str) -> String {
        let fields = self.columns.iter().flat_map(|column| match column.content {
            Content::Cell(position) => {
                let text = perf_session::printable_text(&row.cells[position].text());
                vec![text.replace(separator, ".")]
            }
            content => self.amounts(row, content),
        });
        fields.map(|field| field.trim().to_owned()).collect::<Vec<_>>().join(separator)
    }

    fn amounts(&self, row: &Row, content: Content) -> Vec<String> {
        match content {
            Content::Share(weights) => (weights(row).iter().zip(&self.totals))
                .map(|(part, total)| percent(part.period, total.period))
                .map(|share| tinted(format!("{share:7.2}%"), share, self.colour))
                .collect(),
            Content::Count(count) => {
                row.own.iter().map(|weight| format!("{:COUNT_WIDTH$}", count(weight))).collect()
            }
            Content::Cell(_) => Vec::new(),
        }
    }
}

impl Column {
    /// Its present width, and for names, each lesser one at which a name or the title just fits.
    fn possible_widths(&self, rows: &[Row]) -> BTreeSet<usize> {
        let mut widths = BTreeSet::from([self.width]);
        if let Content::Cell(position) = self.content {
            let lengths = rows.iter().map(|row| row.cells[position].text().len());
            widths.insert(self.title.len());
            widths.extend(lengths.filter(|length| (self.title.len()..self.width).contains(length)));
        }
        widths
    }
}

/// `format!` refuses widths that a C++ name can reach.
fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(text.len()))
}

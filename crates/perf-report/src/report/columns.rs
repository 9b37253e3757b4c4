//! The columns of a table, and a row's line.

use std::collections::BTreeSet;
use std::ops::Range;

use super::widths;
use crate::Options;
use crate::model::{Amount, Cell, Field, Row, SortKey, Table, percent, tinted};

/// What comes before each column.
pub(super) const GAP: &str = "  ";
const SHARE_WIDTH: usize = 8;
const COUNT_WIDTH: usize = 12;
const TIME_WIDTH: usize = 12;
const EXACT_TIME_WIDTH: usize = 16;
/// perf leaves room for an address where a file is unknown.
const UNKNOWN_DSO_WIDTH: usize = 16;

#[derive(Clone)]
pub(crate) struct Columns {
    columns: Vec<Column>,
    event_count: usize,
    separator: Option<String>,
    colour: bool,
    /// perf pads the last column too, which on a terminal could only make a line wrap.
    pads_line_ends: bool,
}

#[derive(Clone)]
struct Column {
    title: &'static str,
    width: usize,
    /// Whether the width was given, so that longer names are cut.
    is_fixed: bool,
    /// For a share, what it is of in each event.
    wholes: Vec<u64>,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// For each event.
    Amount(Amount),
    /// The row's cell at this position.
    Cell(usize),
}

impl Columns {
    /// `hidden` are keys that get no column, and `widest` is a limit on the padding of the others.
    pub(crate) fn new(table: &Table, options: &Options, hidden: &[SortKey], widest: usize) -> Self {
        let mut columns = Vec::new();
        for (index, &field) in options.layout.columns.iter().enumerate() {
            let given_width = options.column_widths.get(index).copied().filter(|&width| width > 0);
            match field {
                Field::Amount(amount) => {
                    columns.push(Column::of_amount(amount, table, options, given_width));
                }
                Field::Key(key) if hidden.contains(&key) => {}
                Field::Key(key) => {
                    let position = options.sort_keys.iter().position(|&other| other == key);
                    let position = position.expect("every key that has a column tells rows apart");
                    let width = given_width.unwrap_or_else(|| {
                        longest_name(table, key, position).min(widest).max(key.title().len())
                    });
                    columns.push(Column {
                        title: key.title(),
                        width,
                        is_fixed: given_width.is_some(),
                        wholes: Vec::new(),
                        content: Content::Cell(position),
                    });
                }
            }
        }
        let mut columns = Self {
            columns,
            event_count: table.totals.len(),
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

    /// Only the columns of numbers.
    pub(super) fn of_amounts(&self) -> Self {
        let mut chosen = self.clone();
        chosen.columns.retain(|column| matches!(column.content, Content::Amount(_)));
        chosen
    }

    /// Only the columns of the sort keys at these positions.
    pub(super) fn of_keys(&self, positions: Range<usize>) -> Self {
        let mut chosen = self.clone();
        chosen.columns.retain(
            |column| matches!(column.content, Content::Cell(position) if positions.contains(&position)),
        );
        chosen
    }

    /// Without the two characters that start a line.
    pub(crate) fn titles(&self) -> String {
        let titles = self.columns.iter().flat_map(|&Column { title, width, content, .. }| {
            match (&self.separator, content) {
                (Some(_), Content::Cell(_)) => vec![title.trim().to_owned()],
                (Some(_), _) => vec![title.to_owned(); self.event_count],
                (None, Content::Cell(_)) => vec![padded(&title[..title.len().min(width)], width)],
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
                line.extend(self.amounts(row, column).concat().bytes());
                continue;
            };
            let text = column.text(&row.cells[position]);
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
                let text = perf_session::printable_text(&column.text(&row.cells[position]));
                vec![text.replace(separator, ".")]
            }
            Content::Amount(_) => self.amounts(row, column),
        });
        fields.map(|field| field.trim().to_owned()).collect::<Vec<_>>().join(separator)
    }

    /// One for each event.
    fn amounts(&self, row: &Row, column: &Column) -> Vec<String> {
        let Content::Amount(amount) = column.content else { return Vec::new() };
        let width = column.width / self.event_count;
        let text = |(value, &whole): (u64, &u64)| {
            if !amount.is_share() {
                return format!("{value:width$}");
            }
            let share = percent(value, whole);
            tinted(format!("{share:digits$.2}%", digits = width - 1), share, self.colour)
        };
        row.amounts(amount).zip(&column.wholes).map(text).collect()
    }
}

impl Column {
    /// A number is never cut, so `given_width` can only widen it.
    fn of_amount(
        amount: Amount,
        table: &Table,
        options: &Options,
        given_width: Option<usize>,
    ) -> Self {
        let has_usual_shares = options.fields.as_ref().is_none_or(|fields| fields.adds_to_default);
        let is_called_self = has_usual_shares && !options.no_children && !options.hierarchy;
        let title = match amount {
            Amount::Overhead if is_called_self => "Self",
            Amount::Overhead => "Overhead",
            Amount::Children => "Children",
            Amount::Latency | Amount::ChildrenLatency => "Latency",
            Amount::System => "sys",
            Amount::User => "usr",
            Amount::Samples => "Samples",
            Amount::Period if table.is_weighed_by_field => "Sum",
            Amount::Period => "Period",
        };
        let usual_width = match amount {
            Amount::ChildrenLatency => title.len(),
            _ if amount.is_share() => SHARE_WIDTH,
            _ => COUNT_WIDTH,
        };
        let least_width = usual_width.min(SHARE_WIDTH);
        let width = given_width.unwrap_or(usual_width).clamp(least_width, u16::MAX.into());
        let content = Content::Amount(amount);
        Self {
            title,
            width: width * table.totals.len(),
            is_fixed: true,
            wholes: table.wholes(amount),
            content,
        }
    }

    fn text(&self, cell: &Cell) -> Vec<u8> {
        let mut text = cell.text();
        if self.is_fixed {
            let starts_character =
                |&at: &usize| text.get(at).is_none_or(|byte| byte & 0xc0 != 0x80);
            let end = (0..=self.width).rev().find(starts_character);
            text.truncate(end.unwrap_or(0));
        }
        text
    }

    /// Its present width, and for names, each lesser one at which a name or the title just fits.
    fn possible_widths(&self, rows: &[Row]) -> BTreeSet<usize> {
        let mut widths = BTreeSet::from([self.width]);
        if let Content::Cell(position) = self.content
            && !self.is_fixed
        {
            let lengths = rows.iter().map(|row| row.cells[position].text().len());
            widths.insert(self.title.len());
            widths.extend(lengths.filter(|length| (self.title.len()..self.width).contains(length)));
        }
        widths
    }
}

/// Of the cells for `key`, which are at `position` in their rows.
fn longest_name(table: &Table, key: SortKey, position: usize) -> usize {
    let cell_width = |row: &Row| row.cells[position].text().len();
    let lengths = table.rows.iter().map(|row| match &row.cells[position] {
        Cell::Unknown if key == SortKey::Dso => UNKNOWN_DSO_WIDTH,
        Cell::Time { is_exact, .. } if !is_exact => cell_width(row).max(TIME_WIDTH),
        Cell::Time { .. } => cell_width(row).max(EXACT_TIME_WIDTH),
        _ => cell_width(row),
    });
    lengths.max().unwrap_or(0)
}

/// `format!` refuses widths that a C++ name can reach.
fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(text.len()))
}

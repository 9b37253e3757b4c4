//! The columns of a table, and a row's line.

use std::collections::BTreeSet;
use std::ops::Range;

use perf_session::{Event, Profile, printable_text};

use super::measure_column::MeasureColumn;
use super::widths;
use crate::Options;
use crate::model::{Amount, Cell, Field, Key, Row, SortKey, Table, percent, tinted};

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
    title: String,
    width: usize,
    /// Whether the width was given, so that longer names are cut.
    is_fixed: bool,
    is_right_aligned: bool,
    /// For a share, what it is of in each event.
    wholes: Vec<u64>,
    content: Content,
}

#[derive(Clone)]
enum Content {
    /// For each event.
    Amount(Amount),
    Measure(MeasureColumn),
    /// The row's cell at this position.
    Cell(usize),
}

impl Columns {
    /// `hidden` are keys that get no column, and `widest` is a limit on the padding of the others.
    pub(crate) fn new(
        table: &Table,
        profile: &Profile,
        options: &Options,
        hidden: &[SortKey],
        widest: usize,
    ) -> Self {
        let layout = &options.layout;
        let events: Vec<Event> =
            table.events.iter().map(|&at| profile.recording.events[at].clone()).collect();
        let mut columns = Vec::new();
        for (index, field) in layout.columns.iter().enumerate() {
            let given_width = options.column_widths.get(index).copied().filter(|&width| width > 0);
            match field {
                &Field::Amount(amount) => {
                    columns.push(Column::of_amount(amount, table, options, given_width));
                }
                &Field::Measure(measure) => {
                    let position = layout.measures().position(|other| other == measure);
                    let position = position.expect("every column can break a tie");
                    columns.push(Column::of_measure(MeasureColumn::new(
                        measure,
                        position,
                        &table.rows,
                    )));
                }
                Field::Key(key) if hidden.iter().any(|hidden| key == hidden) => {}
                Field::Key(key) => {
                    let Some(least_width) = key.least_width(&events) else { continue };
                    let position = layout.keys().position(|other| other == key);
                    let position = position.expect("every key that has a column tells rows apart");
                    let title = printable_text(key.title(&profile.recording).as_bytes());
                    let width = given_width.unwrap_or_else(|| {
                        longest_name(table, key, position)
                            .max(least_width)
                            .min(widest)
                            .max(title.len())
                    });
                    columns.push(Column {
                        title,
                        width,
                        is_fixed: given_width.is_some(),
                        is_right_aligned: matches!(key, Key::TraceField(_)),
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
        chosen.columns.retain(|column| !matches!(column.content, Content::Cell(_)));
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

    /// The line above the titles, if any column has one.
    pub(super) fn headings(&self) -> Option<String> {
        let heading = |column: &Column| match &column.content {
            Content::Measure(measure) => measure.heading(),
            _ => None,
        };
        let is_needed =
            self.separator.is_none() && self.columns.iter().any(|it| heading(it).is_some());
        let headings =
            self.columns.iter().map(|it| heading(it).unwrap_or_else(|| padded("", it.width)));
        is_needed.then(|| headings.collect::<Vec<_>>().join(GAP))
    }

    /// Without the two characters that start a line.
    pub(crate) fn titles(&self) -> String {
        let titles = self.columns.iter().flat_map(|column| {
            let (title, width) = (column.title.as_str(), column.width);
            match (&self.separator, &column.content) {
                (Some(_), Content::Cell(_)) => vec![title.trim().to_owned()],
                (Some(_), Content::Measure(_)) => words(title),
                (Some(_), Content::Amount(_)) => vec![title.to_owned(); self.event_count],
                _ if column.is_right_aligned => {
                    vec![padded("", width.saturating_sub(title.len())) + title]
                }
                _ => vec![padded(&title[..title.floor_char_boundary(width)], width)],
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
            let mut text = column.text(row, position);
            if column.is_right_aligned {
                text.splice(..0, vec![b' '; column.width.saturating_sub(text.len())]);
            }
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
                let text = printable_text(&column.text(row, position));
                vec![text.replace(separator, ".")]
            }
            Content::Measure(_) => words(&self.amounts(row, column).concat()),
            Content::Amount(_) => self.amounts(row, column),
        });
        fields.map(|field| field.trim().to_owned()).collect::<Vec<_>>().join(separator)
    }

    /// For an amount, one for each event.
    fn amounts(&self, row: &Row, column: &Column) -> Vec<String> {
        let amount = match &column.content {
            Content::Amount(amount) => *amount,
            Content::Measure(measure) => return vec![measure.text(row)],
            Content::Cell(_) => return Vec::new(),
        };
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
            title: title.to_owned(),
            is_right_aligned: true,
            width: width * table.totals.len(),
            is_fixed: true,
            wholes: table.wholes(amount),
            content,
        }
    }

    fn of_measure(measure: MeasureColumn) -> Self {
        let title = measure.title();
        let content = Content::Measure(measure);
        Self {
            width: title.len(),
            title,
            is_fixed: true,
            is_right_aligned: true,
            wholes: Vec::new(),
            content,
        }
    }

    fn text(&self, row: &Row, position: usize) -> Vec<u8> {
        let mut text = row.text(position);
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
            let lengths = rows.iter().map(|row| row.text(position).len());
            widths.insert(self.title.len());
            widths.extend(lengths.filter(|length| (self.title.len()..self.width).contains(length)));
        }
        widths
    }
}

/// Of the cells for `key`, which are at `position` in their rows.
fn longest_name(table: &Table, key: &Key, position: usize) -> usize {
    let cell_width = |row: &Row| match key {
        Key::Detail(detail) => detail.room_for(&row.text(position)),
        _ => row.text(position).len(),
    };
    let lengths = table.rows.iter().map(|row| match &row.cells[position] {
        Cell::Unknown if *key == SortKey::Dso => UNKNOWN_DSO_WIDTH,
        Cell::Time { is_exact, .. } if !is_exact => cell_width(row).max(TIME_WIDTH),
        Cell::Time { .. } => cell_width(row).max(EXACT_TIME_WIDTH),
        _ => cell_width(row),
    });
    lengths.max().unwrap_or(0)
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// `format!` refuses widths that a C++ name can reach.
fn padded(text: &str, width: usize) -> String {
    text.to_owned() + &" ".repeat(width.saturating_sub(text.len()))
}

//! Merges the workers' sums into one table for each event or group.

use std::cmp::Reverse;

use foldhash::HashMap;
use perf_session::Event;

use super::sort_key::Cell;
use super::tally::{Tally, Weight};

pub(super) struct Table<'r> {
    /// Each has a column of weights.
    pub(super) events: &'r [Event],
    pub(super) totals: Vec<Weight>,
    /// The heaviest first.
    pub(super) rows: Vec<Row>,
}

pub(super) struct Row {
    pub(super) cells: Vec<Cell>,
    pub(super) weights: Vec<Weight>,
}

impl<'r> Table<'r> {
    pub(super) fn new(events: &'r [Event], tallies: &mut [Tally<'_>]) -> Self {
        let first = events.first().map_or(0, |event| event.index);
        let members = first..first + events.len();
        let none = || vec![Weight::default(); events.len()];
        let (mut totals, mut merged) = (none(), HashMap::<Vec<Cell>, Row>::default());
        for tally in tallies {
            totals
                .iter_mut()
                .zip(&tally.totals[members.clone()])
                .for_each(|(total, &part)| *total += part);
            for (key, (cells, weight)) in
                tally.rows.extract_if(|key, _| members.contains(&key.event))
            {
                let row = merged.entry(cells.iter().map(identity).collect());
                let row = row.or_insert_with(|| Row { cells: cells.clone(), weights: none() });
                // A process has its first thread's name. Beyond that, the choice must not depend on which worker came first.
                row.cells = row.cells.clone().max(cells);
                row.weights[key.event - first] += weight;
            }
        }
        let mut rows: Vec<_> = merged.into_values().collect();
        rows.sort_by_cached_key(|row| {
            (
                Reverse(row.weights.iter().map(|weight| weight.period).collect::<Vec<_>>()),
                row.cells.clone(),
            )
        });
        Self { events, totals, rows }
    }

    /// A row's share of each event, in percent.
    pub(super) fn shares(&self, row: &Row) -> impl Iterator<Item = f64> {
        let share = |(part, total): (&Weight, &Weight)| {
            100.0 * part.period as f64 / total.period.max(1) as f64
        };
        row.weights.iter().zip(&self.totals).map(share)
    }
}

/// A thread or process is one row, under whichever names it had.
fn identity(cell: &Cell) -> Cell {
    match cell {
        Cell::Task { id, .. } => Cell::Task { id: *id, is_leader: false, comm: Vec::new() },
        _ => cell.clone(),
    }
}

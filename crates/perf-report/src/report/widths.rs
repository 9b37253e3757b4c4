//! Shares the width of a terminal among columns of names.

use std::collections::BTreeSet;

/// Chooses a width for each column from those that it may have, so that they come to at most `room`,
/// or else are all at their narrowest.
///
/// The widest column gives way first, and falls to its next longest name. So one long name costs the
/// other rows nothing, and a table that fits is left as it is.
pub(super) fn fitted(mut choices: Vec<BTreeSet<usize>>, room: usize) -> Vec<usize> {
    let width = |column: &BTreeSet<usize>| column.last().copied().unwrap_or(0);
    while choices.iter().map(width).sum::<usize>() > room {
        let can_narrow = choices.iter_mut().filter(|column| column.len() > 1);
        let Some(widest) = can_narrow.max_by_key(|column| width(column)) else { break };
        widest.pop_last();
    }
    choices.iter().map(width).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_widest_column_gives_way_until_the_table_fits() {
        let choices = vec![BTreeSet::from([6, 20, 900]), BTreeSet::from([13, 30])];
        for (room, expected) in [(930, [900, 30]), (80, [20, 30]), (40, [20, 13]), (0, [6, 13])] {
            assert_eq!(fitted(choices.clone(), room), expected, "in {room}");
        }
    }
}

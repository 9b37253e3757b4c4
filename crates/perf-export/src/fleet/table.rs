//! A list in which each value is once.

use std::hash::Hash;

use foldhash::HashMap;

#[derive(Debug)]
pub(super) struct Table<T> {
    pub(super) values: Vec<T>,
    positions: HashMap<T, usize>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), positions: HashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Table<T> {
    /// Both formats have the first entry of a table stand for none.
    pub(super) fn with_empty_first() -> Self
    where
        T: Default,
    {
        let mut table = Self::default();
        table.position(T::default());
        table
    }

    /// Adds it if it is new.
    pub(super) fn position(&mut self, value: T) -> usize {
        *self.positions.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}

//! A list without repeats, whose items are known by their positions.

use std::hash::Hash;

use foldhash::HashMap;

pub(crate) struct Numbered<K, V> {
    pub(crate) numbers: HashMap<K, u32>,
    pub(crate) values: Vec<V>,
}

impl<K: Eq + Hash, V> Numbered<K, V> {
    pub(crate) fn number(&mut self, key: K, value: impl FnOnce(&K) -> V) -> u32 {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.values.push(value(key));
            self.values.len() as u32 - 1
        })
    }
}

impl<K, V> Default for Numbered<K, V> {
    fn default() -> Self {
        Self { numbers: HashMap::default(), values: Vec::new() }
    }
}

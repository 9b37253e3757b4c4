//! A map with types for its keys and values.

use std::fmt;
use std::marker::PhantomData;

use super::{Map, lacks_command};
use crate::plain::{self, bytes_of};
use crate::sys::Batch;
use crate::{Plain, Result};

/// A map whose keys are `K` and whose values are `V`, from [`Map::typed`] or [`Map::per_cpu`].
pub struct Table<K, V> {
    map: Map,
    decode: fn(&[u8]) -> Option<V>,
    encode: fn(&V) -> Vec<u8>,
    key: PhantomData<fn(K) -> K>,
}

impl Map {
    /// Gives its keys and values types. Their sizes must be the map's, and where the object has BTF,
    /// each field must be where the C field of the same name is.
    pub fn typed<K: Plain, V: Plain>(&self) -> Result<Table<K, V>> {
        self.require_kind(!self.info.kind.is_per_cpu(), "one value for a key; use `per_cpu`")?;
        self.table::<K, V, _>(V::read_from, bytes_of)
    }

    /// As [`typed`](Self::typed), for a map that has a value for each possible CPU.
    pub fn per_cpu<K: Plain, V: Plain>(&self) -> Result<Table<K, Vec<V>>> {
        self.require_kind(self.info.kind.is_per_cpu(), "a value for each CPU; use `typed`")?;
        self.table::<K, V, _>(
            |bytes| bytes.chunks(V::SIZE.next_multiple_of(8)).map(V::read_from).collect(),
            |values| {
                let padding = V::SIZE.next_multiple_of(8) - V::SIZE;
                let padded = |value| bytes_of(value).into_iter().chain(vec![0; padding]);
                values.iter().flat_map(padded).collect()
            },
        )
    }

    fn table<K: Plain, Each: Plain, V>(
        &self,
        decode: fn(&[u8]) -> Option<V>,
        encode: fn(&V) -> Vec<u8>,
    ) -> Result<Table<K, V>> {
        plain::check::<K>(|| self.part("key"), &self.description.key)?;
        plain::check::<Each>(|| self.part("value"), &self.description.value)?;
        Ok(Table { map: self.clone(), decode, encode, key: PhantomData })
    }
}

impl<K: Plain, V> Table<K, V> {
    /// The value under a key, if there is one.
    pub fn get(&self, key: &K) -> Result<Option<V>> {
        Ok(self.map.get(&bytes_of(key))?.and_then(|bytes| (self.decode)(&bytes)))
    }

    /// Adds or replaces an entry. With the key `()`, it pushes onto a queue or a stack.
    pub fn set(&self, key: &K, value: &V) -> Result<()> {
        self.map.set(&bytes_of(key), &(self.encode)(value))
    }

    /// Removes an entry, and says whether it was there.
    pub fn remove(&self, key: &K) -> Result<bool> {
        self.map.remove(&bytes_of(key))
    }

    /// Gets and removes a value in one step, which for a hash table takes Linux 5.14. With the key
    /// `()`, it pops from a queue or a stack.
    pub fn take(&self, key: &K) -> Result<Option<V>> {
        let taken = self.map.handle().take(&bytes_of(key));
        let taken = taken.map_err(|cause| self.map.failed("take from", cause))?;
        Ok(taken.and_then(|bytes| (self.decode)(&bytes)))
    }

    /// Every entry, read in batches. Those that programs add or remove meanwhile may be left out.
    pub fn entries(&self) -> Result<Vec<(K, V)>> {
        self.map.read_all(false, |key, value| self.entry(key, value))
    }

    /// Gets and removes every entry, in batches, as for an interval's counts. Where the kernel has
    /// no batches, a change between reading an entry and removing it is lost.
    pub fn drain(&self) -> Result<Vec<(K, V)>> {
        self.map.require_kind(!self.map.info.kind.is_array(), "entries that can be removed")?;
        self.map.read_all(true, |key, value| self.entry(key, value))
    }

    /// Adds or replaces many entries, in one batch. If one fails, those before it have been set.
    pub fn set_all(&self, entries: &[(K, V)]) -> Result<()> {
        let mut batch = Batch { count: entries.len(), ..Batch::default() };
        for (key, value) in entries {
            let value = (self.encode)(value);
            self.map.check("value", self.map.handle().value_size(), &value)?;
            batch.keys.extend(bytes_of(key));
            batch.values.extend(value);
        }
        match self.map.handle().update_all(&batch) {
            Err(error) if lacks_command(&error) => {
                entries.iter().try_for_each(|(key, value)| self.set(key, value))
            }
            written => written.map_err(|cause| self.map.failed("write to", cause)),
        }
    }

    fn entry(&self, key: &[u8], value: &[u8]) -> Option<(K, V)> {
        K::read_from(key).zip((self.decode)(value))
    }
}

impl<K, V> fmt::Debug for Table<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Table").field(self.map.info()).finish()
    }
}

//! What one worker has had Python keep, so that it is sent only once.
//!
//! Strings are shared as they are. A script may change or keep any dictionary that it is given, so
//! those are kept as *templates*, of which each sample gets a copy.

use foldhash::HashMap;

use super::pickle::{Pickle, Slot};

/// About how many bytes Python keeps for all workers together.
const BUDGET: usize = 32 << 20;
const STRING_OVERHEAD: usize = 100;
/// That of a small dictionary, with its numbers and its bound method.
const TEMPLATE_SIZE: usize = 400;

pub(super) const DRIVER: &str = "perf_script_driver";
/// Objects of the driver, which have the first slots.
pub(super) const DRIVER_OBJECTS: [(Slot, &str); 4] =
    [(FIND_HANDLER, "find_handler"), (CONTEXT, "context"), (INTERN, "intern"), (COPIER, "copier")];
pub(super) const FIND_HANDLER: Slot = Slot(0);
pub(super) const CONTEXT: Slot = Slot(1);
const INTERN: Slot = Slot(2);
const COPIER: Slot = Slot(3);

/// A pickle that is being written, and the slots that it has filled.
///
/// Each worker has slots of its own. Its batches reach Python in the order in which it wrote them,
/// so a slot is always filled before it is used.
pub(super) struct Memo<'p> {
    pub(super) out: Pickle,
    keys: HashMap<&'p str, Slot>,
    names: HashMap<Box<[u8]>, Slot>,
    worker: usize,
    workers: usize,
    used_slots: usize,
    size: usize,
}

impl<'p> Memo<'p> {
    pub(super) fn new(worker: usize, workers: usize) -> Self {
        let (out, keys, names) = Default::default();
        Self { out, keys, names, worker, workers, used_slots: 0, size: 0 }
    }

    /// Starts again if it is over its budget, and says so: every slot that it gave out is then void.
    pub(super) fn clear_if_full(&mut self) -> bool {
        let is_full = self.size > BUDGET / self.workers;
        if is_full {
            self.keys.clear();
            self.names.clear();
            (self.used_slots, self.size) = (0, 0);
        }
        is_full
    }

    /// Pushes a dictionary's key, as the very object that the script's own literal is.
    #[inline]
    pub(super) fn key(&mut self, key: &'p str) -> &mut Pickle {
        let slot = self.key_slot(key);
        self.out.get(slot);
        &mut self.out
    }

    #[inline]
    pub(super) fn key_slot(&mut self, key: &'p str) -> Slot {
        self.keys.get(key).copied().unwrap_or_else(|| self.add_key(key))
    }

    /// Pushes a name that is likely to come again.
    pub(super) fn name(&mut self, name: &[u8]) {
        let slot = self.names.get(name).copied().unwrap_or_else(|| {
            self.out.name(name);
            let slot = self.store(STRING_OVERHEAD + name.len());
            self.names.insert(name.into(), slot);
            slot
        });
        self.out.get(slot);
    }

    /// Pushes a key and a name.
    pub(super) fn named(&mut self, key: &'p str, name: &[u8]) {
        self.key(key);
        self.name(name);
    }

    /// Keeps the dictionary whose keys and values `write_items` pushes. Calling the slot copies it.
    pub(super) fn template(&mut self, write_items: impl FnOnce(&mut Self)) -> Slot {
        let start = self.out.0.len();
        self.out.get(COPIER);
        self.out.begin();
        self.out.begin();
        write_items(self);
        self.out.end_dict();
        self.out.end_call();
        // A dictionary grows with its items about as its opcodes do, but faster.
        self.store(TEMPLATE_SIZE + 2 * (self.out.0.len() - start))
    }

    /// Makes the last dictionary the template in `slot`, and pushes a copy in its place.
    pub(super) fn replace_template(&mut self, slot: Slot) {
        self.out.store(slot);
        self.out.get(COPIER);
        self.out.begin();
        self.out.get(slot);
        self.out.end_call();
        self.out.store(slot);
        self.out.call(slot);
    }

    #[cold]
    fn add_key(&mut self, key: &'p str) -> Slot {
        self.out.get(INTERN);
        self.out.begin();
        self.out.str(key);
        self.out.end_call();
        let slot = self.store(0);
        self.keys.insert(key, slot);
        slot
    }

    fn store(&mut self, size: usize) -> Slot {
        let slot = DRIVER_OBJECTS.len() + self.used_slots * self.workers + self.worker;
        let slot = Slot(slot as u32);
        self.out.store(slot);
        self.used_slots += 1;
        self.size += size;
        slot
    }
}

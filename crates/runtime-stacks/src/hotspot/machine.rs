//! What is known of one running JVM. It is read when a sample first needs it, which is a little
//! after that was taken, and kept for as long as it is found to be the same.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use perfdata_format::RuntimeTrouble;

use super::blob::{Blob, BlobLayout};
use super::heaps::Heaps;
use super::method::{Method, MethodLayout};
use super::tables::Tables;
use super::unloadings::Unloadings;
use crate::memory::{CachedMemory, Memory};
use crate::process::Process;

const VERSIONS: Range<i32> = 17..26;
/// Code that was there this many nanoseconds before a sample may be what that was taken in.
const RECENTLY: u64 = 300_000_000;
/// The fields that we need of a structure mostly lie within so many bytes.
const SMALL_BLOCK: u64 = 256;

pub(super) struct Machine {
    pub(super) interpreter: Range<u64>,
    /// Where Java code that native code has called returns to.
    pub(super) return_to_native: u64,
    pub(super) heaps: Heaps,
    blob_layout: BlobLayout,
    method_layout: MethodLayout,
    /// By their starts.
    blobs: BTreeMap<u64, Known<Blob>>,
    methods: HashMap<u64, Known<Method>>,
    pub(super) unloadings: Unloadings,
}

/// What was at an address for the samples between two times.
struct Known<T> {
    value: Arc<T>,
    since: u64,
    last_seen: u64,
}

impl<T> Known<T> {
    fn at(&self, time: u64) -> Option<Arc<T>> {
        (self.since <= time).then(|| Arc::clone(&self.value))
    }
}

impl Machine {
    /// The trouble is `Missed` while the JVM has yet to be relocated, or to set itself up.
    pub(super) fn read(process: &Process, tables: &Tables) -> Result<Self, RuntimeTrouble> {
        let memory = &process.memory;
        let address = |name| tables.address(name).ok_or(RuntimeTrouble::Missed);
        let value = |name| memory.pointer(address(name)?, 0).ok_or(RuntimeTrouble::Missed);
        let return_to_native = value("StubRoutines::_call_stub_return_address")?;
        let codelets = value("AbstractInterpreter::_code")?;
        let version = memory.i32(address("Abstract_VM_Version::_vm_major_version")?, 0);
        let version = version.ok_or(RuntimeTrouble::Missed)?;
        let read = || {
            let version = VERSIONS.contains(&version).then_some(version.cast_unsigned())?;
            let start = memory.pointer(codelets, tables.offset("StubQueue::_stub_buffer")?)?;
            let size = memory.i32(codelets, tables.offset("StubQueue::_buffer_limit")?)?;
            Some(Self {
                interpreter: start..start.checked_add(size.try_into().ok()?)?,
                return_to_native,
                heaps: Heaps::read(memory, tables)?,
                blob_layout: BlobLayout::of(tables, version)?,
                method_layout: MethodLayout::of(tables, version)?,
                blobs: BTreeMap::new(),
                methods: HashMap::default(),
                unloadings: Unloadings::new(process, tables),
            })
        };
        read().ok_or(RuntimeTrouble::UnknownVersion)
    }

    /// The blob that held `address` at `time`, unless that is in doubt.
    pub(super) fn blob_at(
        &mut self,
        process: &Process,
        address: u64,
        time: u64,
    ) -> Option<Arc<Blob>> {
        let (memory, layout) = (&process.memory, &self.blob_layout);
        let below = self.blobs.range_mut(..=address).next_back().map(|(_, known)| known);
        let mut known = below.filter(|known| address < known.value.end());
        if let Some(known) = known.as_ref().filter(|known| time <= known.last_seen) {
            return known.at(time);
        }
        let now = (process.clock)();
        let is_unchanged = |blob: &Blob| {
            layout.identity(memory, blob) == layout.identity(&blob.copy, blob)
                && self.heaps.is_in_use(memory, blob.copy.start) == Some(true)
        };
        if let Some(known) = known.as_mut().filter(|known| is_unchanged(&known.value)) {
            known.last_seen = now;
            return known.at(time);
        }

        // If nothing has taken its place, or the process has ended, what we know is the last there was.
        let Some(start) = self.heaps.find_blob(memory, address) else { return known?.at(time) };
        let was_just_replaced = known.is_some_and(|known| time - known.last_seen < RECENTLY);
        let blob = Arc::new(layout.read(memory, start).filter(|blob| address < blob.end())?);
        while let Some((&earlier, _)) = self
            .blobs
            .range(..blob.end())
            .next_back()
            .filter(|(_, known)| start < known.value.end())
        {
            self.blobs.remove(&earlier);
        }
        self.unloadings.look(process);
        let since = match blob.compiled {
            _ if was_just_replaced => now,
            Some(_) => self.unloadings.quiet_since(),
            None => 0,
        };
        self.blobs.entry(start).or_insert(Known { value: blob, since, last_seen: now }).at(time)
    }

    /// The `Method` that was at `address` at `time`, unless that is in doubt.
    pub(super) fn method(
        &mut self,
        process: &Process,
        address: u64,
        time: u64,
    ) -> Option<Arc<Method>> {
        let known = self.methods.get(&address);
        if let Some(known) = known.filter(|known| self.unloadings.is_quiet(known.last_seen, time)) {
            return known.at(time);
        }
        let now = (process.clock)();
        let memory = CachedMemory::with_blocks(&process.memory, SMALL_BLOCK, []);
        let Some(method) = self.method_layout.read(&memory, address, &process.functions) else {
            return known.filter(|_| process.memory.is_gone())?.at(time);
        };
        self.unloadings.look(process);
        let same = known.filter(|known| known.value.function == method.function);
        let since = same.map_or(self.unloadings.quiet_since(), |same| same.since);
        let known = Known { value: Arc::new(method), since, last_seen: now };
        self.methods.entry(address).insert_entry(known).get().at(time)
    }
}

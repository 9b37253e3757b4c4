//! Keeps one copy of each frame and each stack.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};
use std::path::Path;
use std::sync::{Arc, Mutex};

use foldhash::HashSet;
use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::{Stack, StackFrame};
use crate::numbered::Numbered;
use crate::pipeline::lock;
use crate::{CodeKind, ResolvedFrame, SourceFrame, SourceLine, StackEnd, Symbol};

/// A frame's position in the [`FrameTable`]. It depends on which worker came first, so no caller
/// sees it.
pub(super) type FrameSlot = u32;

/// The frames that any worker has met.
#[derive(Default)]
pub(super) struct FrameTable {
    frames: Numbered<FrameIdentity, StackFrame>,
    functions: HashSet<Arc<[u8]>>,
    files: HashSet<Arc<Path>>,
}

#[derive(PartialEq, Eq, Hash)]
struct FrameIdentity {
    dso: Option<u32>,
    offset: u64,
    kind: CodeKind,
    function: Option<Arc<[u8]>>,
    is_inlined: bool,
    line: Option<SourceLine>,
}

/// The stacks that have been handed out.
pub(super) struct StackInterner<'t> {
    table: &'t Mutex<FrameTable>,
    /// By slot, the frames that have been handed out.
    frames: Vec<Option<Arc<StackFrame>>>,
    frame_count: usize,
    stacks: HashTable<KnownStack>,
    stack_count: usize,
    max_stacks: usize,
}

struct KnownStack {
    hash: u64,
    slots: Box<[FrameSlot]>,
    stack: Arc<Stack>,
}

/// Workers find this, as the commit step runs on one thread at a time.
#[inline]
pub(super) fn stack_hash(slots: &[FrameSlot], end: StackEnd) -> u64 {
    FixedState::default().hash_one((slots, end))
}

impl FrameTable {
    /// Appends the slots of the frames that `resolved` stands for, innermost first.
    pub(super) fn add(
        &mut self,
        resolved: &ResolvedFrame<'_>,
        symbol: Option<Symbol<'_>>,
        slots: &mut Vec<FrameSlot>,
    ) {
        let ResolvedFrame { frame, kind, location, .. } = *resolved;
        let dso = location.map(|location| location.shared_dso());
        let offset = location.map_or(frame.address, |location| location.file_offset());
        let offset = offset.saturating_sub(frame.is_return.into());
        let mut add = |name: Option<&[u8]>, source: Option<&SourceFrame>, is_inlined| {
            let function = name.map(|name| one_copy(&mut self.functions, name));
            let line = source.and_then(|source| {
                let file = one_copy(&mut self.files, source.file.as_deref()?);
                Some(SourceLine {
                    file,
                    number: source.line.unwrap_or(0),
                    function_start: source.start_line,
                })
            });
            let dso_id = dso.map(|dso| dso.id());
            let identity = FrameIdentity { dso: dso_id, offset, kind, function, is_inlined, line };
            slots.push(self.frames.number(identity, |identity| StackFrame {
                // It gets its number when it is first handed out.
                number: 0,
                function: identity.function.clone(),
                kind,
                is_inlined,
                dso: dso.cloned(),
                offset,
                symbol_offset: symbol.map(|symbol| frame.address.wrapping_sub(symbol.start.0)),
                line: identity.line.clone(),
            }));
        };
        for source in &resolved.inlined {
            add(source.name.as_deref().map(str::as_bytes), Some(source), true);
        }
        add(symbol.map(|symbol| symbol.name), resolved.source.as_ref(), false);
    }
}

impl<'t> StackInterner<'t> {
    pub(super) fn new(table: &'t Mutex<FrameTable>, max_stacks: Option<usize>) -> Self {
        Self {
            table,
            frames: Vec::new(),
            frame_count: 0,
            stacks: HashTable::new(),
            stack_count: 0,
            max_stacks: max_stacks.unwrap_or(usize::MAX),
        }
    }

    /// The stack of these frames, whose [`stack_hash`] is `hash`.
    pub(super) fn intern(&mut self, hash: u64, slots: &[FrameSlot], end: StackEnd) -> Arc<Stack> {
        let is_same = |known: &KnownStack| *known.slots == *slots && known.stack.end == end;
        if let Some(known) = self.stacks.find(hash, is_same) {
            return Arc::clone(&known.stack);
        }
        if self.stacks.len() >= self.max_stacks {
            self.stacks.clear();
        }
        let frames = slots.iter().map(|&slot| self.frame(slot as usize)).collect();
        let stack = Arc::new(Stack { number: self.stack_count, frames, end });
        self.stack_count += 1;
        let known = KnownStack { hash, slots: slots.into(), stack: Arc::clone(&stack) };
        self.stacks.insert_unique(hash, known, |known| known.hash);
        stack
    }

    fn frame(&mut self, slot: usize) -> Arc<StackFrame> {
        if slot >= self.frames.len() {
            self.frames.resize(slot + 1, None);
        }
        Arc::clone(self.frames[slot].get_or_insert_with(|| {
            let mut frame = lock(self.table).frames.values[slot].clone();
            frame.number = self.frame_count;
            self.frame_count += 1;
            Arc::new(frame)
        }))
    }
}

fn one_copy<T: Eq + Hash + ?Sized>(copies: &mut HashSet<Arc<T>>, value: &T) -> Arc<T>
where
    Arc<T>: for<'a> From<&'a T> + Borrow<T>,
{
    if let Some(copy) = copies.get(value) {
        return Arc::clone(copy);
    }
    let copy = Arc::from(value);
    copies.insert(Arc::clone(&copy));
    copy
}

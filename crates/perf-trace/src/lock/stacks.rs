//! Time by stack.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use perf_session::{BatchSample, CodeKind, Stack, StackEnd, StackFrame, printable_text};

/// A pool of threads may have a name for each.
const MAX_THREAD_NAMES: usize = 4;

/// Where a thread was.
#[derive(Clone, Debug)]
pub(super) struct ThreadStack {
    pub(super) stack: Arc<Stack>,
    pub(super) comm: Arc<[u8]>,
}

#[derive(Debug, Default)]
pub(super) struct StackTimes {
    by_number: HashMap<usize, (Arc<Stack>, Share)>,
}

/// What one stack accounts for.
#[derive(Clone, Debug, Default)]
pub(super) struct Share {
    pub(super) waits: u64,
    pub(super) time: u64,
    comms: BTreeSet<Arc<[u8]>>,
}

/// A frame as text that is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ShownFrame {
    pub(super) name: String,
    /// As in `ledger.c:42`.
    pub(super) line: Option<String>,
}

impl ThreadStack {
    pub(super) fn of(sample: &BatchSample<'_>) -> Self {
        Self { stack: Arc::clone(sample.stack), comm: sample.thread().comm }
    }
}

impl StackTimes {
    pub(super) fn add(&mut self, place: &ThreadStack, time: u64) {
        self.share_of(&place.stack).add(1, time, [&place.comm]);
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (stack, share) in other.by_number.values() {
            self.share_of(stack).add(share.waits, share.time, &share.comms);
        }
    }

    pub(super) fn total(&self) -> u64 {
        self.by_number.values().map(|(_, share)| share.time).fold(0, u64::saturating_add)
    }

    /// The frames at `depths` of each stack, the most time first. Those that read alike are one.
    pub(super) fn ranked(&self, depths: &Range<usize>) -> Vec<(Vec<ShownFrame>, Share)> {
        let mut stacks = Vec::from_iter(self.by_number.values());
        stacks.sort_by_key(|(stack, _)| stack.number);
        let mut by_text = BTreeMap::<_, Share>::new();
        for (stack, share) in stacks {
            let frames = shown_frames(stack).take(depths.end).skip(depths.start);
            by_text.entry(frames.collect()).or_default().add(share.waits, share.time, &share.comms);
        }
        let mut ranked = Vec::from_iter(by_text);
        ranked.sort_by_key(|(_, share)| Reverse(share.time));
        ranked
    }

    fn share_of(&mut self, stack: &Arc<Stack>) -> &mut Share {
        let unused = || (Arc::clone(stack), Share::default());
        &mut self.by_number.entry(stack.number).or_insert_with(unused).1
    }
}

impl Share {
    /// The names of the first few threads.
    pub(super) fn thread_names(&self) -> Vec<String> {
        self.comms.iter().map(|comm| printable_text(comm)).collect()
    }

    fn add<'a>(&mut self, waits: u64, time: u64, comms: impl IntoIterator<Item = &'a Arc<[u8]>>) {
        self.waits += waits;
        self.time = self.time.saturating_add(time);
        let room = MAX_THREAD_NAMES.saturating_sub(self.comms.len());
        self.comms.extend(comms.into_iter().take(room).cloned());
    }
}

/// A frame as perf names a caller, as in `do_exit+0x1c`.
pub(super) fn name_with_offset(frame: &StackFrame) -> String {
    match frame.symbol_offset.filter(|&offset| offset > 0 && !frame.is_inlined) {
        Some(offset) => format!("{}+{offset:#x}", frame.label()),
        None => frame.label(),
    }
}

fn shown_frames(stack: &Stack) -> impl Iterator<Item = ShownFrame> {
    let named = stack.frames.iter().filter(|frame| !frame.is_inlined || frame.function.is_some());
    let frames = named.map(|frame| {
        let is_kernel = frame.kind == CodeKind::Kernel;
        let line = frame.line.as_ref().filter(|line| line.number > 0).and_then(|line| {
            let file = printable_text(line.file.file_name()?.as_encoded_bytes());
            Some(format!("{file}:{}", line.number))
        });
        ShownFrame { name: if is_kernel { name_with_offset(frame) } else { frame.label() }, line }
    });
    let is_cut = stack.end != StackEnd::Complete;
    frames.chain(is_cut.then(|| ShownFrame { name: "[cut]".into(), line: None }))
}

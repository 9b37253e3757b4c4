//! Turns samples into rows of numbers.

use std::array;
use std::mem::take;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use perfdata_format::Record;

use super::aspect::PlacedBranch;
use super::catalogue::{AspectValues, Catalogue};
use super::idle::TaskKey;
use super::last_stack::LastStack;
use super::parallelism::ParallelismNotes;
use super::rows::{Batch, Head, Row};
use super::thread_counts::Reading;
use super::{
    AspectValue, BranchCounts, BranchSums, CodeKind, PlaceId, ProfileOptions, Thread, ThreadId,
    Unit, Weight,
};
use crate::frame_cache::SingleFrameCache;
use crate::machine::Births;
use crate::pipeline::lock;
use crate::{
    Frame, FrameCache, ResolvedFrame, Sample, SideRecord, SourceDetail, StackEnd, Wait, WakeUp,
    Worker,
};

/// A cache with this many keys starts again, as JIT code and garbage bring ever new ones.
const MAX_CACHED: usize = 400_000;

/// A worker remembers the stacks of about this many threads at once.
const LAST_STACKS: usize = 64;

type NamedThread = (Arc<[u8]>, Births, ThreadId);

pub(super) struct RowWriter<'p> {
    pub(super) options: &'p ProfileOptions,
    pub(super) catalogue: Arc<Mutex<Catalogue>>,
    /// By process and thread, the one that was last seen.
    threads: HashMap<(i32, i32), NamedThread>,
    texts: HashMap<Vec<u8>, u32>,
    text: Vec<u8>,
    known_aspects: HashMap<AspectValues, u32>,
    aspect_values: Vec<AspectValue<u32>>,
    /// The place of each frame, leaving inlined functions out: by function, and by address.
    plain: [SingleFrameCache<PlaceId>; 2],
    /// The places of each frame, with inlined functions.
    expanded: FrameCache<PlaceId>,
    /// By the remainder of the thread's number.
    last_stacks: Vec<LastStack>,
    /// The latest sample's.
    frames: Vec<Frame>,
    /// Whether each frame is in a known function.
    named: SingleFrameCache<bool>,
    /// The places that are no code, by their names.
    markers: HashMap<Vec<u8>, PlaceId>,
    /// By event, the one that it is summed under.
    targets: &'p [usize],
    /// By event, the samples that were turned down.
    pub(super) filtered: Vec<Weight>,
    /// The same by thread too, where idle threads are looked for.
    pub(super) filtered_by_thread: HashMap<(TaskKey, usize), Weight>,
    pub(super) readings: Vec<Reading>,
    pub(super) parallelism: ParallelismNotes,
    /// By event, the samples whose branches were counted, or turned down.
    pub(super) branch_samples: Vec<u64>,
    pub(super) branch_counts: BranchCounts,
}

impl<'p> RowWriter<'p> {
    pub(super) fn new(
        options: &'p ProfileOptions,
        catalogue: Arc<Mutex<Catalogue>>,
        targets: &'p [usize],
    ) -> Self {
        Self {
            options,
            catalogue,
            threads: HashMap::default(),
            texts: HashMap::default(),
            text: Vec::new(),
            known_aspects: HashMap::default(),
            aspect_values: Vec::new(),
            plain: array::from_fn(|_| FrameCache::new(MAX_CACHED, usize::MAX)),
            expanded: FrameCache::new(MAX_CACHED, usize::MAX),
            last_stacks: std::iter::repeat_with(LastStack::default).take(LAST_STACKS).collect(),
            frames: Vec::new(),
            named: FrameCache::new(MAX_CACHED, usize::MAX),
            markers: HashMap::default(),
            targets,
            filtered: vec![Weight::default(); targets.len()],
            filtered_by_thread: HashMap::default(),
            readings: Vec::new(),
            parallelism: ParallelismNotes::default(),
            branch_samples: vec![0; targets.len()],
            branch_counts: BranchCounts::default(),
        }
    }

    #[inline]
    fn thread(&mut self, sample: &Sample<'_>) -> ThreadId {
        let (pid, tid, births) = (sample.pid, sample.tid, sample.births());
        if let Some((comm, known_births, id)) = self.threads.get(&(pid, tid))
            && *known_births == births
            && **comm == *sample.comm()
        {
            return *id;
        }
        let comm = Arc::from(sample.comm());
        let (birth, process_birth) = (births.thread, births.process);
        let mut thread = Thread { pid, tid, comm: Arc::clone(&comm), birth, process_birth };
        if self.options.no_thread_ids {
            thread = Thread { pid: -1, tid: -1, birth: 0, process_birth: 0, ..thread };
        }
        let id = ThreadId(lock(&self.catalogue).threads.number(thread, Thread::clone));
        self.threads.insert((pid, tid), (comm, births, id));
        id
    }

    /// The number of the text that `write` gives, if it gives one.
    pub(super) fn text(&mut self, write: impl FnOnce(&mut Vec<u8>) -> bool) -> Option<u32> {
        self.text.clear();
        if !write(&mut self.text) {
            return None;
        }
        if let Some(&number) = self.texts.get(&self.text) {
            return Some(number);
        }
        if self.texts.len() >= MAX_CACHED {
            self.texts.clear();
        }
        let number = lock(&self.catalogue).texts.number(self.text.as_slice().into(), Arc::clone);
        self.texts.insert(self.text.clone(), number);
        Some(number)
    }

    /// The number of the values that the options' aspects have, if there are any aspects.
    #[inline]
    pub(super) fn aspects(
        &mut self,
        sample: &Sample<'_>,
        branch: Option<&PlacedBranch>,
    ) -> Option<u32> {
        if self.options.aspects.is_empty() {
            return None;
        }
        Some(self.number_aspects(sample, branch))
    }

    fn number_aspects(&mut self, sample: &Sample<'_>, branch: Option<&PlacedBranch>) -> u32 {
        self.aspect_values.clear();
        for aspect in &self.options.aspects {
            let value = self.aspect_value(aspect, sample, branch);
            self.aspect_values.push(value);
        }
        if let Some(&number) = self.known_aspects.get(self.aspect_values.as_slice()) {
            return number;
        }
        if self.known_aspects.len() >= MAX_CACHED {
            self.known_aspects.clear();
        }
        let values = AspectValues::from(self.aspect_values.as_slice());
        let number = lock(&self.catalogue).aspects.number(Arc::clone(&values), Arc::clone);
        self.known_aspects.insert(values, number);
        number
    }

    /// What a sample adds to its event's total.
    #[inline]
    pub(super) fn weight_of(&mut self, sample: &Sample<'_>) -> Weight {
        let period = match self.options.unit {
            Unit::Samples | Unit::Histories => sample.period,
            // Stores often have no latency, and still count.
            Unit::Accesses => sample.fields.weight.map_or(0, |weight| weight.value).max(1),
            Unit::Branches => return self.weight_of_branches(sample),
        };
        Weight { samples: 1, period }
    }

    /// Appends a sample's stack, and says why that ends where it does.
    #[inline]
    fn push_stack(&mut self, sample: &Sample<'_>, stack: &mut Vec<PlaceId>) -> StackEnd {
        let Some(mut frames) = sample.frames() else { return StackEnd::Complete };
        let stack_end = sample.stack_end();
        let (mut taken, mut last_stacks) = (take(&mut self.frames), take(&mut self.last_stacks));
        taken.clear();
        taken.extend(frames.by_ref().take(self.options.max_stack.unwrap_or(usize::MAX)));
        let push = |frame, stack: &mut _| self.push_frame(sample, frame, stack);
        last_stacks[sample.tid as usize % LAST_STACKS].push(
            sample.stack_key(),
            &taken,
            stack,
            push,
        );
        (self.frames, self.last_stacks) = (taken, last_stacks);
        let is_marked = self.options.mark_depth_limit && stack_end == StackEnd::DepthLimit;
        if is_marked && frames.next().is_none() {
            stack.push(self.marker(b"[cut: depth limit]", CodeKind::Cut));
        }
        stack_end
    }

    #[inline]
    fn head(&mut self, sample: &Sample<'_>, time: Option<u64>, stack_end: StackEnd) -> Head {
        let ProfileOptions { by_address, by_sampled_address, by_time, .. } = *self.options;
        Head {
            event: self.targets[sample.event.index] as u32,
            thread: self.thread(sample),
            sampled: self.plain_place(sample, sample.ip(), by_address || by_sampled_address),
            stack_end,
            cpu: sample.fields.cpu.filter(|_| self.options.by_cpu),
            time_slice: time.zip(by_time).map_or(0, |(time, slice)| time - time % slice),
            cgroup: if self.options.by_cgroup { self.cgroup(sample) } else { None },
            trace: if self.options.by_trace { self.trace(sample) } else { None },
            aspects: self.aspects(sample, None),
        }
    }

    fn cgroup(&mut self, sample: &Sample<'_>) -> Option<u32> {
        self.text(|text| sample.cgroup().map(|path| text.extend(path)).is_some())
    }

    fn trace(&mut self, sample: &Sample<'_>) -> Option<u32> {
        self.text(|text| sample.write_trace(text))
    }

    #[inline]
    pub(super) fn plain_place(
        &mut self,
        sample: &Sample<'_>,
        frame: Frame,
        by_address: bool,
    ) -> PlaceId {
        self.plain[usize::from(by_address)].get_single(sample.code_key(frame), || {
            let detail = SourceDetail::wanted(false, self.options.by_address);
            let mut places = Vec::new();
            add_places(&self.catalogue, &sample.resolve(frame, detail), by_address, &mut places);
            places[0]
        })
    }

    #[inline]
    fn expanded_places(&mut self, sample: &Sample<'_>, frame: Frame) -> &[PlaceId] {
        self.expanded.get(sample.code_key(frame), |places| {
            let resolved = sample.resolve(frame, SourceDetail::Inlined);
            add_places(&self.catalogue, &resolved, self.options.by_address, places);
        })
    }

    /// Whether the options leave out this sample altogether. A wait has a name wherever it began.
    #[inline]
    pub(super) fn hides(&mut self, sample: &Sample<'_>) -> bool {
        self.options.no_unnamed
            && sample.event.wait().is_none()
            && !self.is_named(sample, sample.ip())
    }

    pub(super) fn is_named(&mut self, sample: &Sample<'_>, frame: Frame) -> bool {
        self.named.get_single(sample.code_key(frame), || {
            let resolved = sample.resolve(frame, SourceDetail::wanted(false, false));
            resolved.location.and_then(|location| location.symbol()).is_some()
        })
    }

    #[inline]
    pub(super) fn push_frame(
        &mut self,
        sample: &Sample<'_>,
        frame: Frame,
        stack: &mut Vec<PlaceId>,
    ) {
        if self.options.no_unnamed && !self.is_named(sample, frame) {
            return;
        }
        if self.options.no_inline {
            stack.push(self.plain_place(sample, frame, self.options.by_address));
        } else {
            stack.extend_from_slice(self.expanded_places(sample, frame));
        }
    }

    fn marker(&mut self, name: &[u8], kind: CodeKind) -> PlaceId {
        self.markers.get(name).copied().unwrap_or_else(|| {
            let place = lock(&self.catalogue).marker_place(name, kind);
            self.markers.insert(name.to_vec(), place);
            place
        })
    }

    #[inline(never)]
    fn push_waker(&mut self, wake_up: &WakeUp<'_>, stack: &mut Vec<PlaceId>) {
        for &frame in wake_up.frames.iter().take(self.options.max_stack.unwrap_or(usize::MAX)) {
            self.push_frame(wake_up.sample, frame, stack);
        }
        if wake_up.is_cut {
            stack.push(self.marker(b"[cut: waker's stack]", CodeKind::Cut));
        }
        stack.push(self.marker(&wake_up.label(), CodeKind::Waker));
    }
}

fn add_places(
    catalogue: &Mutex<Catalogue>,
    resolved: &ResolvedFrame<'_>,
    by_address: bool,
    places: &mut Vec<PlaceId>,
) {
    // This may read a file's symbols, which the other workers should not wait for.
    let symbol = resolved.location.and_then(|location| location.symbol());
    lock(catalogue).add_places(resolved, symbol, by_address, places);
}

impl Worker for RowWriter<'_> {
    type Output = Batch;

    fn sample(&mut self, sample: &Sample<'_>, batch: &mut Batch) {
        if self.hides(sample) {
            return;
        }
        let time = sample.fields.time.filter(|&time| time != Wait::TIME_OF_SUMS);
        if self.options.unit == Unit::Branches {
            let head = self.head(sample, time, StackEnd::Complete);
            self.branch_samples[head.event as usize] += 1;
            return self.push_branches(sample, head, batch);
        }
        let start = batch.stacks.len();
        if start == 0 {
            self.last_stacks.iter_mut().for_each(LastStack::forget);
        }
        if self.options.wakers {
            sample.with_wake_up(|wake_up| self.push_waker(wake_up, &mut batch.stacks));
        }
        let own_start = batch.stacks.len();
        let mut stack_end = StackEnd::Complete;
        if self.options.unit == Unit::Histories {
            self.push_history(sample, batch);
        } else if !self.options.no_stacks {
            stack_end = self.push_stack(sample, &mut batch.stacks);
        }
        let head = self.head(sample, time, stack_end);
        if batch.stacks.len() == own_start {
            batch.stacks.push(head.sampled);
        }
        if self.options.unit == Unit::Histories {
            batch.branch_sums.resize(batch.stacks.len(), BranchSums::default());
        }
        batch.rows.push(Row {
            hash: head.hash_with(&batch.stacks[start..]),
            head,
            stack: start..batch.stacks.len(),
            weight: self.weight_of(sample),
            time,
        });
    }

    fn side_record(&mut self, side: &SideRecord<'_>, _: &mut Batch) {
        if self.options.latency {
            self.parallelism.note_record(&side.record, side.time);
        }
        if let Record::Read(record) = &side.record
            && self.options.thread_counts
        {
            self.readings.extend(Reading::all_of(record, side.time));
        }
    }

    fn filtered_sample(&mut self, sample: &Sample<'_>) {
        if self.hides(sample) {
            return;
        }
        let event = self.targets[sample.event.index];
        let weight = self.weight_of(sample);
        self.filtered[event] += weight;
        self.branch_samples[event] += 1;
        if self.options.latency {
            self.parallelism.note_filtered(sample.fields.time, weight.period, event);
        }
        if self.options.no_idle_threads {
            let thread = (sample.tid, sample.births().thread);
            *self.filtered_by_thread.entry((thread, event)).or_default() += weight;
        }
    }
}

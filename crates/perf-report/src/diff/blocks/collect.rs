//! Reads the blocks out of a session's branch stacks.

use std::collections::btree_map::Entry;

use foldhash::HashMap;
use perf_session::{Error, Frame, FrameKey, Sample, Session, Summary, Worker, printable_text};
use perfdata_format::{BranchSampleType, CpuMode};

use super::{Block, BlockKey, BlockProfile};

impl BlockProfile {
    /// Of the first event that has every branch. Without one it is empty.
    pub fn collect(session: Session) -> Result<(Self, Summary), Error> {
        let mut events = session.recording().events.iter();
        let event = events.find(|it| it.attr.branch_sample_type.contains(BranchSampleType::ANY));
        let mut profile = Self::default();
        profile.event_name.extend(event.map(|it| printable_text(it.name.as_bytes())));
        let event = event.map(|it| it.index);
        let (summary, collectors) =
            session.run(|| Collector { event, ..Collector::default() }, |()| Ok(()))?;
        collectors.into_iter().for_each(|collector| profile.add(collector));
        Ok((profile, summary))
    }

    fn add(&mut self, collector: Collector) {
        self.total = self.total.saturating_add(collector.total);
        for (function, period) in collector.periods.into_values().flatten() {
            let sum = self.periods.entry(function).or_default();
            *sum = sum.saturating_add(period);
        }
        for (key, block) in collector.blocks.into_values().flatten() {
            match self.blocks.entry(key) {
                Entry::Vacant(entry) => _ = entry.insert(block),
                Entry::Occupied(entry) => entry.into_mut().merge(block),
            }
        }
    }
}

impl Block {
    /// Two files may have a function of one name. The order of merging must not decide which is shown.
    fn merge(&mut self, mut other: Self) {
        if (&other.dso, &other.lines) < (&self.dso, &self.lines) {
            std::mem::swap(self, &mut other);
        }
        self.cycles.merge(other.cycles);
    }
}

/// An entry is None where the code has no function.
#[derive(Default)]
struct Collector {
    event: Option<usize>,
    total: u64,
    periods: HashMap<FrameKey, Option<(String, u64)>>,
    blocks: HashMap<[FrameKey; 2], Option<(BlockKey, Block)>>,
}

impl Worker for Collector {
    type Output = ();

    fn sample(&mut self, sample: &Sample<'_>, _output: &mut ()) {
        if Some(sample.event.index) != self.event {
            return;
        }
        self.total = self.total.saturating_add(sample.period);
        let function = || Some((printable_text(sample.locate(sample.ip())?.symbol()?.name), 0));
        let sampled = self.periods.entry(sample.code_key(sample.ip())).or_insert_with(function);
        if let Some((_, period)) = sampled {
            *period = period.saturating_add(sample.period);
        }

        let Some(stack) = sample.fields.branch_stack else { return };
        for (branch, before) in stack.iter().zip(stack.iter().skip(1)) {
            if branch.cycles == 0 {
                continue;
            }
            let ends = [before.to, branch.from].map(|address| sample.frame_at(address));
            let known = self.blocks.entry(ends.map(|end| sample.code_key(end)));
            if let Some((_, block)) = known.or_insert_with(|| describe(sample, ends)) {
                block.cycles.add(branch.cycles);
            }
        }
    }

    fn filtered_sample(&mut self, sample: &Sample<'_>) {
        if Some(sample.event.index) == self.event {
            self.total = self.total.saturating_add(sample.period);
        }
    }
}

/// None unless the ends are in order in one function. Otherwise a branch between them was lost.
fn describe(sample: &Sample<'_>, [start, end]: [Frame; 2]) -> Option<(BlockKey, Block)> {
    let (first, last) = (sample.locate(start)?, sample.locate(end)?);
    let symbol = first.symbol()?;
    if start.address > end.address || last.symbol()?.start != symbol.start {
        return None;
    }
    let [first_line, last_line] = [first, last].map(|location| {
        let (file, line) = location.source_line()?;
        Some(format!("{}:{line}", printable_text(file.file_name()?.as_encoded_bytes())))
    });
    let key = BlockKey {
        function: printable_text(symbol.name),
        start: start.address.wrapping_sub(symbol.start.0),
        end: end.address.wrapping_sub(symbol.start.0),
    };
    let block = Block {
        dso: printable_text(first.dso().short_name()),
        is_kernel: start.mode == CpuMode::KERNEL,
        lines: first_line.zip(last_line).map(Into::into),
        cycles: Default::default(),
    };
    Some((key, block))
}

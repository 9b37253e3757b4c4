//! A sample's `callchain`: a list with a dictionary for each frame.

use std::ops::Range;

use foldhash::HashMap;
use perf_session::{Frame, FrameKey, Location, Sample, SourceDetail, SourceFrame};
use perfdata_format::CpuMode;

use super::memo::Memo;
use super::pickle::Slot;
use super::plan::EventPlan;

/// The templates of the frames seen so far.
#[derive(Default)]
pub(super) struct Callchains {
    /// By frame, and by whether it has its source: its inlined functions, then its own.
    frames: HashMap<(FrameKey, bool), Range<usize>>,
    entries: Vec<Entry>,
}

struct Entry {
    template: Slot,
    /// The `ip` in the template. Another process may have the same code elsewhere.
    address: u64,
    /// The template of the dictionary within it.
    symbol: Option<Slot>,
}

impl Callchains {
    pub(super) fn write(
        &mut self,
        sample: &Sample<'_>,
        event: &EventPlan<'_>,
        memo: &mut Memo<'_>,
    ) {
        let Some(frames) = sample.frames() else { return memo.out.empty_list() };
        memo.out.begin();
        for frame in frames.take(event.max_stack) {
            let is_user = frame.mode == CpuMode::USER;
            let frame = if event.is_unwound && is_user { frame.call_site() } else { frame };
            let has_source = event.has_source && is_user;
            let known = self.frames.entry((sample.code_key(frame), has_source));
            let range = known
                .or_insert_with(|| add_entries(sample, frame, has_source, &mut self.entries, memo));
            for entry in &self.entries[range.clone()] {
                entry.write(frame.address, memo);
            }
        }
        memo.out.end_list();
    }
}

#[cold]
fn add_entries(
    sample: &Sample<'_>,
    frame: Frame,
    has_source: bool,
    entries: &mut Vec<Entry>,
    memo: &mut Memo<'_>,
) -> Range<usize> {
    let resolved = sample.resolve(frame, SourceDetail::wanted(has_source, false));
    let (start, location) = (entries.len(), resolved.location);
    for source in &resolved.inlined {
        let name = source.name.as_deref().unwrap_or("[unknown]");
        entries.push(Entry::new(frame.address, location, Some(name), Some(source), memo));
    }
    entries.push(Entry::new(frame.address, location, None, resolved.source.as_ref(), memo));
    start..entries.len()
}

impl Entry {
    fn new(
        address: u64,
        location: Option<Location<'_>>,
        inlined_name: Option<&str>,
        source: Option<&SourceFrame>,
        memo: &mut Memo<'_>,
    ) -> Self {
        let found = location.and_then(|location| Some((location, location.symbol()?)));
        let offset = found.map(|(_, symbol)| address.wrapping_sub(symbol.start.0));
        let symbol = found.zip(offset).map(|((location, symbol), offset)| {
            let start = location.file_offset().wrapping_sub(offset);
            memo.template(|memo| {
                memo.key("start").int(start);
                memo.key("end").int(start.wrapping_add(symbol.size));
                memo.key("binding").int(symbol.binding);
                memo.named("name", inlined_name.map_or(symbol.name, str::as_bytes));
            })
        });
        let template = memo.template(|memo| {
            memo.key("ip").int(address);
            if let Some(offset) = offset {
                memo.key("sym").none();
                memo.key("sym_off").int(offset);
                if let Some(line) = source.and_then(source_line) {
                    memo.named("sym_srcline", &line);
                }
            }
            if let Some(location) = location {
                memo.named("dso", location.dso().name());
            }
        });
        Self { template, address, symbol }
    }

    #[inline]
    fn write(&self, address: u64, memo: &mut Memo<'_>) {
        memo.out.call(self.template);
        memo.out.begin();
        if address != self.address {
            memo.key("ip").int(address);
        }
        if let Some(symbol) = self.symbol {
            memo.key("sym").call(symbol);
        }
        memo.out.end_update();
    }
}

/// Such as `main.c:12`.
fn source_line(source: &SourceFrame) -> Option<Vec<u8>> {
    let file = source.file.as_deref()?.file_name()?.as_encoded_bytes();
    Some([file, format!(":{}", source.line.unwrap_or(0)).as_bytes()].concat())
}

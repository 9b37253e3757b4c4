//! A sample's `callchain`: a list with a dictionary for each frame.

use std::ops::Range;

use foldhash::HashMap;
use perf_session::{Frame, FrameKey, Sample, SourceDetail, SourceFrame, Symbol};
use perfdata_format::CpuMode;

use super::memo::Memo;
use super::pickle::Slot;
use super::plan::EventPlan;

/// An entry gets a new template once it has been at one other address so many times in a row.
const USES_BEFORE_MOVING: u32 = 16;

/// The templates of the frames seen so far.
#[derive(Default)]
pub(super) struct Callchains {
    /// By frame: its inlined functions, then its own.
    frames: HashMap<FrameKey, Range<usize>>,
    entries: Vec<Entry>,
    /// By file, number and start.
    symbols: HashMap<(u32, u32, u64), Slot>,
}

struct Entry {
    template: Slot,
    /// The `ip` in the template. Another process may have the same code elsewhere.
    address: u64,
    /// The last other address, and how many times in a row it has come.
    elsewhere: (u64, u32),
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
        let sym_key = memo.key_slot("sym");
        memo.out.begin();
        for frame in frames.take(event.max_stack) {
            let is_call_site = event.is_unwound && frame.mode == CpuMode::USER;
            let frame = if is_call_site { frame.call_site() } else { frame };
            let known = self.frames.get(&sample.code_key(frame)).cloned();
            let range = known.unwrap_or_else(|| self.add_frame(sample, frame, event, memo));
            for entry in &mut self.entries[range] {
                entry.write_copy(frame.address, memo);
                if let Some(symbol) = entry.symbol {
                    memo.out.get(sym_key);
                    memo.out.call(symbol);
                    memo.out.set_item();
                }
            }
        }
        memo.out.end_list();
    }

    #[cold]
    fn add_frame(
        &mut self,
        sample: &Sample<'_>,
        frame: Frame,
        event: &EventPlan<'_>,
        memo: &mut Memo<'_>,
    ) -> Range<usize> {
        let resolved = sample.resolve(frame, SourceDetail::wanted(event.has_source, false));
        let (first, location) = (self.entries.len(), resolved.location);
        let found = location.and_then(|location| Some((location, location.symbol()?)));
        let offset = found.map(|(_, symbol)| frame.address.wrapping_sub(symbol.start.0));
        let inlined = resolved.inlined.iter().map(|source| (Some(source), true));
        for (source, is_inlined) in inlined.chain([(resolved.source.as_ref(), false)]) {
            let symbol = found.zip(offset).map(|((location, symbol), offset)| {
                let start = location.file_offset().wrapping_sub(offset);
                if is_inlined {
                    let name = source.and_then(|source| source.name.as_deref());
                    symbol_template(symbol, start, name.unwrap_or("[unknown]").as_bytes(), memo)
                } else {
                    let known = self.symbols.entry((location.dso().id(), symbol.index, start));
                    *known.or_insert_with(|| symbol_template(symbol, start, symbol.name, memo))
                }
            });
            let template = memo.template(|memo| {
                memo.key("ip").int(frame.address);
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
            self.entries.push(Entry {
                template,
                address: frame.address,
                elsewhere: (0, 0),
                symbol,
            });
        }
        self.frames.insert(sample.code_key(frame), first..self.entries.len());
        first..self.entries.len()
    }
}

impl Entry {
    /// Pushes a copy of the template, with this address.
    #[inline]
    fn write_copy(&mut self, address: u64, memo: &mut Memo<'_>) {
        memo.out.call(self.template);
        if address == self.address {
            self.elsewhere.1 = 0;
            return;
        }
        memo.key("ip").int(address);
        memo.out.set_item();
        let uses = if self.elsewhere.0 == address { self.elsewhere.1 + 1 } else { 1 };
        self.elsewhere = (address, uses);
        if uses == USES_BEFORE_MOVING {
            memo.replace_template(self.template);
            self.address = address;
        }
    }
}

/// An inlined function has the bounds of the symbol that it is in.
fn symbol_template(symbol: Symbol<'_>, start: u64, name: &[u8], memo: &mut Memo<'_>) -> Slot {
    memo.template(|memo| {
        memo.key("start").int(start);
        memo.key("end").int(start.wrapping_add(symbol.size));
        memo.key("binding").int(symbol.binding);
        memo.named("name", name);
    })
}

/// Such as `main.c:12`.
fn source_line(source: &SourceFrame) -> Option<Vec<u8>> {
    let file = source.file.as_deref()?.file_name()?.as_encoded_bytes();
    Some([file, format!(":{}", source.line.unwrap_or(0)).as_bytes()].concat())
}

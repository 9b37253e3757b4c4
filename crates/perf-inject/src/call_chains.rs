//! Turns copies of the stack into call chains.

use perf_session::{Sample, SideRecord, StackEnd, Worker, cut_marker};
use perfdata_format::chain_marks::CONTEXT_USER;
use perfdata_format::{Attr, AttrFlags, ByteOrder, CpuMode, Metadata, SampleType, Words};

use crate::error::Error;
use crate::input::Input;
use crate::options::Options;
use crate::reordered::{self, Rewritten};

/// So many frames leave room in a record for the other fields.
const LONGEST_CHAIN: u16 = 7000;

/// The same recording with chains, in a temporary file and in order of time.
pub(crate) fn convert(input: Input, options: &Options) -> Result<Input, Error> {
    let mut metadata = input.reader()?.metadata().clone();
    if !metadata.events.iter().any(|event| has_stack_copies(&event.attr)) {
        log::warn!("it has no copies of stacks to convert; `--call-graph dwarf` records them");
        return Ok(input);
    }
    for event in metadata.events.iter_mut().filter(|event| has_stack_copies(&event.attr)) {
        describe_chains(&mut event.attr);
    }

    let (session, writer) = reordered::start(&input, metadata.clone(), options)?;
    reordered::write(session, || Converter { metadata: &metadata, chain: Vec::new() }, writer)
}

fn has_stack_copies(attr: &Attr) -> bool {
    let needed = SampleType::CALLCHAIN | SampleType::REGS_USER | SampleType::STACK_USER;
    attr.sample_type.contains(needed)
}

fn describe_chains(attr: &mut Attr) {
    attr.sample_type -= SampleType::REGS_USER | SampleType::STACK_USER;
    attr.flags -= AttrFlags::EXCLUDE_CALLCHAIN_USER;
    attr.sample_regs_user = 0;
    attr.sample_stack_user = 0;
    // Readers take a chain that reaches the limit for one that was cut.
    if attr.sample_max_stack == 0 {
        attr.sample_max_stack = u16::MAX;
    }
}

struct Converter<'a> {
    /// That of the new recording.
    metadata: &'a Metadata,
    chain: Vec<[u8; 8]>,
}

impl Converter<'_> {
    /// The kernel's part as it came, then the user frames, then the marker if they are cut short.
    fn make_chain(&mut self, sample: &Sample<'_>) {
        let recorded = sample.fields.callchain.unwrap_or_default();
        let kernel = recorded.iter().take_while(|&word| word != CONTEXT_USER);
        self.chain.clear();
        self.chain.extend(kernel.chain([CONTEXT_USER]).map(u64::to_ne_bytes));
        let user_start = self.chain.len();

        let frames = sample.frames().into_iter().flatten();
        let mut user = frames.filter(|frame| frame.mode == CpuMode::USER);
        let kept = user.by_ref().take(LONGEST_CHAIN.into());
        self.chain.extend(kept.map(|frame| frame.address.to_ne_bytes()));
        let end = if user.next().is_some() { StackEnd::TooLargeToCopy } else { sample.stack_end() };
        self.chain.extend(cut_marker(end).map(u64::to_ne_bytes));
        if self.chain.len() == user_start {
            self.chain.pop();
        }
    }
}

impl Worker for Converter<'_> {
    type Output = Rewritten;

    fn sample(&mut self, sample: &Sample<'_>, out: &mut Rewritten) {
        let mut fields = *sample.fields;
        let metadata = self.metadata;
        if has_stack_copies(&sample.event.attr) {
            self.make_chain(sample);
            fields.callchain = Some(Words::new(&self.chain, ByteOrder::NATIVE));
        }
        let attr = &metadata.events[sample.event.index].attr;
        out.add_sample(&fields, attr, metadata.byte_order);
    }

    fn side_record(&mut self, record: &SideRecord<'_>, out: &mut Rewritten) {
        out.add_record(record);
    }
}

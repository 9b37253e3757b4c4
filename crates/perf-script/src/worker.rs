//! Writes one sample's fields, in perf's order.

use perf_session::{FrameCache, Sample, SideRecord, Worker};
use perfdata_format::{CpuMode, RecordKind};

use crate::decoded::branch_line::BranchWriter;
use crate::decoded::call_indent::FunctionNames;
use crate::decoded::graph_functions::CallStep;
use crate::decoded::{self, flags, synthesized};
use crate::digits::Line;
use crate::fields::Fields;
use crate::output::{Hole, Text, TimeFormat};
use crate::place::{FrameTexts, new_text_cache, write_names};
use crate::plan::{EventPlan, Plan};
use crate::prefix::{Prefix, PrefixTexts};
use crate::source_code::SourceFiles;
use crate::{
    bpf_output, branch_path, branches, instruction, memory, registers, side_records, trace,
};

const BRANCH_FIELDS: Fields = Fields::BRSTACK.union(Fields::BRSTACKSYM).union(Fields::BRSTACKOFF);

pub(crate) struct LineWriter<'p> {
    plan: &'p Plan,
    prefix_texts: PrefixTexts,
    frame_texts: Vec<FrameTexts>,
    /// By event, which of `frame_texts` it uses.
    frame_texts_of_event: Vec<usize>,
    source_files: SourceFiles,
    /// By event, if its samples are branches.
    branch_writers: Vec<Option<BranchWriter>>,
    /// By event.
    instruction_texts: Vec<FrameCache<u8>>,
    function_names: FunctionNames,
}

impl<'p> LineWriter<'p> {
    pub(crate) fn new(plan: &'p Plan, time_format: TimeFormat) -> Self {
        let mut styles = Vec::new();
        let style_of = |event: &EventPlan| {
            let style = event.frame_style;
            styles.iter().position(|&known| known == style).unwrap_or_else(|| {
                styles.push(style);
                styles.len() - 1
            })
        };
        let frame_texts_of_event = plan.events.iter().map(style_of).collect();
        let branch_writer = |event: &EventPlan| {
            event.is_branch.then(|| BranchWriter::new(event.fields, event.frame_style))
        };
        Self {
            plan,
            prefix_texts: PrefixTexts::new(time_format),
            frame_texts: styles.into_iter().map(FrameTexts::new).collect(),
            frame_texts_of_event,
            source_files: SourceFiles::default(),
            branch_writers: plan.events.iter().map(branch_writer).collect(),
            instruction_texts: plan.events.iter().map(|_| new_text_cache()).collect(),
            function_names: FunctionNames::new(),
        }
    }

    /// The fields after `flags`, of a sample that is no branch.
    #[inline]
    fn write_contents(&mut self, event: &EventPlan, sample: &Sample<'_>, text: &mut Text) {
        let (fields, recorded, line) = (event.fields, sample.fields, &mut text.bytes);
        if fields.contains(Fields::TRACE) {
            trace::write(sample, line);
        }
        if let Some((kind, raw)) = event.synthesized.zip(recorded.raw) {
            synthesized::write(kind, raw, self.plan.byte_order, line);
        }
        write_access(event, sample, text);

        let line = &mut text.bytes;
        if fields.contains(Fields::CGROUP) {
            line.push(b' ');
            line.text(&perf_session::printable(sample.cgroup().unwrap_or(b"unknown")));
        }
        if fields.contains(Fields::IP) {
            self.write_place(event, sample, line);
        }
        if fields.contains(Fields::IREGS) {
            registers::write(recorded.regs_intr, &self.plan.register_names, line);
        }
        if fields.contains(Fields::UREGS) {
            registers::write(recorded.regs_user, &self.plan.register_names, line);
        }
        if fields.intersects(BRANCH_FIELDS) {
            branches::write(sample, fields, line);
        }
        if fields.contains(Fields::BPF_OUTPUT)
            && let Some(bytes) = recorded.raw
        {
            bpf_output::write(bytes, line);
            bpf_output::write_fields(sample, line);
        }
        if fields.intersects(Fields::INSTRUCTION) {
            self.write_instruction(fields, sample, line);
        }
        if let Some(style) = event.path_style {
            branch_path::write(sample, style, line);
        }
        if fields.contains(Fields::PHYS_ADDR) {
            line.hex(recorded.phys_addr.unwrap_or(0), 16);
        }
        if fields.contains(Fields::DATA_PAGE_SIZE) {
            memory::write_page_size(recorded.data_page_size.unwrap_or(0), line);
        }
        if fields.contains(Fields::CODE_PAGE_SIZE) {
            memory::write_page_size(recorded.code_page_size.unwrap_or(0), line);
        }
    }

    #[inline]
    fn write_instruction(&mut self, fields: Fields, sample: &Sample<'_>, line: &mut Vec<u8>) {
        if sample.event.is_decoded() {
            let texts = &mut self.instruction_texts[sample.event.index];
            instruction::write_decoded(sample, fields, texts, line);
        } else {
            instruction::write(sample, fields, line);
        }
    }

    #[inline]
    fn write_place(&mut self, event: &EventPlan, sample: &Sample<'_>, line: &mut Vec<u8>) {
        let texts = &mut self.frame_texts[self.frame_texts_of_event[sample.event.index]];
        if event.shows_stack
            && let Some(frames) = sample.frames()
        {
            for frame in frames.take(event.max_stack) {
                line.text(b"\n\t");
                let is_call_site = event.is_unwound && frame.mode == CpuMode::USER;
                texts.write(sample, if is_call_site { frame.call_site() } else { frame }, line);
                if !self.plan.last_functions.is_empty() && self.plan.ends_stack(sample, frame) {
                    break;
                }
            }
            line.push(b'\n');
        } else {
            line.push(b' ');
            texts.write_sampled(sample, line);
        }
    }
}

impl Worker for LineWriter<'_> {
    type Output = Text;

    const PLACES_PRINTED_TEXT: bool = true;
    const TAKES_FILTERED_SAMPLES: bool = false;

    fn printed_text(&mut self, printed: &[u8], text: &mut Text) {
        text.bytes.text(printed);
    }

    fn sample(&mut self, sample: &Sample<'_>, text: &mut Text) {
        let event = &self.plan.events[sample.event.index];
        let (fields, recorded) = (event.fields, sample.fields);
        if fields.is_empty() {
            return;
        }
        if self.plan.marks_samples {
            text.leave(Hole::SampleStart(sample.event.index));
        }
        if !self.plan.graph_functions.is_empty() {
            let step = CallStep::of(sample, &self.plan.graph_functions, &mut self.function_names);
            text.leave(Hole::CallStep(step));
        }
        let details = sample.trace_details().unwrap_or_default();
        let prefix = Prefix {
            comm: sample.comm(),
            pid: sample.pid,
            tid: sample.tid,
            cpu: recorded.cpu.unwrap_or(0),
            time: recorded.time.unwrap_or(0),
            kind: RecordKind::SAMPLE,
            misc: recorded.cpu_mode.0.into(),
        };
        self.prefix_texts.write(&prefix, sample.event.index, event, text);

        let line = &mut text.bytes;
        if fields.contains(Fields::PERIOD) {
            line.decimal(sample.period, 10);
            line.push(b' ');
        }
        if fields.contains(Fields::EVENT) {
            line.text(&event.label);
        }
        if fields.contains(Fields::FLAGS) {
            flags::write(details.flags, line);
        }
        if let Some(writer) = &mut self.branch_writers[sample.event.index] {
            writer.write(sample, details, &mut self.function_names, text);
            if fields.intersects(Fields::INSTRUCTION) {
                self.write_instruction(fields, sample, &mut text.bytes);
            }
        } else {
            self.write_contents(event, sample, text);
            if fields.contains(Fields::IPC) {
                decoded::write_ipc(details, &mut text.bytes);
            }
        }
        text.bytes.push(b'\n');
        if fields.contains(Fields::SRCCODE) {
            self.source_files.write(sample, text);
        }
        if self.plan.marks_samples {
            text.leave(Hole::SampleEnd);
        }
    }

    fn side_record(&mut self, side: &SideRecord<'_>, text: &mut Text) {
        if let Some(event) = side.event.filter(|_| side.record.kind() != RecordKind::AUXTRACE_ERROR)
        {
            let SideRecord { comm, pid, tid, time, misc, .. } = *side;
            let prefix = Prefix {
                comm,
                pid,
                tid,
                cpu: side.cpu.unwrap_or(0),
                time,
                kind: side.record.kind(),
                misc,
            };
            self.prefix_texts.write(&prefix, event.index, &self.plan.events[event.index], text);
        }
        side_records::write(side, self.plan.byte_order, &mut text.bytes);
    }
}

/// The fields of the memory access that was sampled.
#[inline]
fn write_access(event: &EventPlan, sample: &Sample<'_>, text: &mut Text) {
    let (fields, recorded) = (event.fields, sample.fields);
    if fields.contains(Fields::ADDR) {
        let address = recorded.addr.unwrap_or(0);
        text.bytes.hex(address, 16);
        if event.names_addr {
            write_names(sample, sample.frame_at(address), fields, &mut text.bytes);
        }
    }
    if fields.contains(Fields::DATA_SRC) {
        let start = text.bytes.len();
        memory::write_data_source(recorded.data_src.unwrap_or(0), &mut text.bytes);
        text.leave(Hole::DataSourcePadding(text.bytes.len() - start));
    }
    if let Some(weight) = recorded.weight {
        let parts = [
            (Fields::WEIGHT, weight.value),
            (Fields::INS_LAT, weight.var2.into()),
            (Fields::RETIRE_LAT, weight.var3.into()),
        ];
        for (_, value) in parts.into_iter().filter(|&(field, _)| fields.contains(field)) {
            text.bytes.decimal(value, 16);
        }
    }
}

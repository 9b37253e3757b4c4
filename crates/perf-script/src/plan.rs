//! Settles, once, what each event prints.

use perf_session::{
    Architecture, Event, Frame, Recording, SYNTHESIZED, Sample, SynthesizedEvent, printable,
};
use perfdata_format::{BranchSampleType, ByteOrder, EventKind, SampleType};

use crate::branch_counters::{self, BranchCounters};
use crate::branch_path::PathStyle;
use crate::fields::{Class, Fields};
use crate::place::FrameStyle;
use crate::time_of_day::WallClock;
use crate::{Error, Options, registers};

pub(crate) struct Plan {
    pub(crate) events: Vec<EventPlan>,
    pub(crate) register_names: Vec<String>,
    pub(crate) byte_order: ByteOrder,
    /// The functions at which a stack ends.
    pub(crate) last_functions: Vec<String>,
    /// The functions in whose calls a sample must be, if any.
    pub(crate) graph_functions: Vec<String>,
    /// Whether the last step must know where each sample's text is.
    pub(crate) marks_samples: bool,
    /// The lines that come before the samples, if any field needs explaining.
    pub(crate) legend: Vec<u8>,
}

pub(crate) struct EventPlan {
    pub(crate) fields: Fields,
    /// The name, padded as it is printed.
    pub(crate) label: Vec<u8>,
    pub(crate) shows_stack: bool,
    pub(crate) is_narrow: bool,
    /// Whether `addr` is an address in the program, which has a name.
    pub(crate) names_addr: bool,
    /// Whether its samples are branches, which print as `source => target`.
    pub(crate) is_branch: bool,
    /// Present if it prints `synth`.
    pub(crate) synthesized: Option<SynthesizedEvent>,
    pub(crate) max_stack: usize,
    /// Whether its stacks are unwound here. perf prints those frames as call sites.
    pub(crate) is_unwound: bool,
    pub(crate) frame_style: FrameStyle,
    /// Present if it prints `brstackinsn`.
    pub(crate) path_style: Option<PathStyle>,
    /// Present if it prints `tod`.
    pub(crate) wall_clock: Option<WallClock>,
}

/// For each field that a sample may lack: its name, what it needs, and the flag that records that.
const NEEDS: [(Fields, &str, SampleType, &str); 18] = [
    (Fields::PID, "pid", SampleType::TID, "perf-cli record"),
    (Fields::TID, "tid", SampleType::TID, "perf-cli record"),
    (Fields::CPU, "cpu", SampleType::CPU, "--sample-cpu"),
    (Fields::TIME, "time", SampleType::TIME, "-T"),
    (Fields::TOD, "tod", SampleType::TIME, "-T"),
    (Fields::TRACE, "trace", SampleType::RAW, "-R"),
    (Fields::IP, "ip", SampleType::IP, "perf-cli record"),
    (Fields::ADDR, "addr", SampleType::ADDR, "-d"),
    (Fields::DATA_SRC, "data_src", SampleType::DATA_SRC, "-d"),
    (Fields::WEIGHT, "weight", SampleType::WEIGHT.union(SampleType::WEIGHT_STRUCT), "-W"),
    (Fields::INS_LAT, "ins_lat", SampleType::WEIGHT_STRUCT, "-W"),
    (Fields::RETIRE_LAT, "retire_lat", SampleType::WEIGHT_STRUCT, "-W"),
    (Fields::IREGS, "iregs", SampleType::REGS_INTR, "-I"),
    (Fields::UREGS, "uregs", SampleType::REGS_USER, "--user-regs"),
    (Fields::PHYS_ADDR, "phys_addr", SampleType::PHYS_ADDR, "--phys-data"),
    (Fields::DATA_PAGE_SIZE, "data_page_size", SampleType::DATA_PAGE_SIZE, "--data-page-size"),
    (Fields::CODE_PAGE_SIZE, "code_page_size", SampleType::CODE_PAGE_SIZE, "--code-page-size"),
    (Fields::CGROUP, "cgroup", SampleType::CGROUP, "--all-cgroups"),
];

/// The kernel's own limit. Old kernels went on past it, mostly round a loop of bad frame pointers.
const DEFAULT_MAX_STACK: usize = 127;
/// `PERF_COUNT_SW_BPF_OUTPUT`.
const BPF_OUTPUT: u64 = 10;

impl Plan {
    pub(crate) fn new(recording: &Recording, options: &Options) -> Result<Self, Error> {
        check_named_fields(recording, options)?;
        let label_width = recording.events.iter().map(|event| event.name.len()).max().unwrap_or(0);
        // One absurd name must not widen every line, and `format!` panics at a width past 65,535.
        let label_width = label_width.min(4096);
        let has_stack = |event: &Event| {
            !options.hide_call_graph && event.attr.sample_type.contains(SampleType::CALLCHAIN)
        };
        // A tracepoint's address says little, unless it comes with a stack.
        let mut tracepoints =
            recording.events.iter().filter(|event| event.attr.kind == EventKind::TRACEPOINT);
        let mut extra = if tracepoints.any(has_stack) { Fields::PLACE } else { Fields::empty() };
        // Nor does its period, unless that is the value of a field.
        let is_weighed = recording.events.iter().any(|event| event.weight_field().is_some());
        extra.set(Fields::PERIOD, is_weighed);

        let architecture = architecture_of(recording);
        let is_x86 = matches!(architecture, Architecture::X86_64 | Architecture::X86);
        let clock_reference = recording.metadata.features.clock_reference.as_ref();

        let plan = |event: &Event| {
            let class = class_of(event, recording);
            let choice = options.fields.choice(class);
            let mut fields = choice.fields(class, extra);
            if options.disassemble {
                fields = fields.disassembled();
            }
            // In perf, any change to a branch's fields takes its target away.
            if event.is_traced_branch() && choice.is_default() {
                fields |= Fields::ADDR;
            }
            for (field, _, needs, _) in NEEDS {
                fields.set(field, fields.contains(field) && has_field(event, needs));
            }
            if class != Class::Software || event.attr.config != BPF_OUTPUT {
                fields -= Fields::BPF_OUTPUT;
            }
            // As in perf, only x86's instructions are told apart.
            if !is_x86 {
                fields -= Fields::INSN | Fields::INSNLEN;
            }
            let label =
                [&*printable(format!("{:>label_width$}", event.name).as_bytes()), b": "].concat();

            let shows_stack = fields.contains(Fields::IP) && has_stack(event);
            let is_unwound = event.attr.sample_type.contains(SampleType::STACK_USER);
            EventPlan {
                fields,
                label,
                shows_stack,
                is_narrow: options.latency_format,
                is_unwound,
                frame_style: FrameStyle {
                    fields: fields & FrameStyle::FIELDS,
                    inlines: shows_stack && !options.no_inline && !is_for_llvm_profgen(fields),
                    full_paths: options.full_source_path,
                    kernel_path: options.kernel_path,
                    dso_width: options.dso_width,
                },
                path_style: (fields.intersects(Fields::PATH) && has_every_branch(event)).then_some(
                    PathStyle {
                        with_lengths: fields.contains(Fields::BRSTACKINSNLEN),
                        disassembles: fields.contains(Fields::BRSTACKDISASM),
                        counters: fields
                            .contains(Fields::BRCNTR)
                            .then(|| BranchCounters::of(event, recording))
                            .flatten(),
                        max_blocks: options.max_blocks,
                    },
                ),
                wall_clock: clock_reference
                    .filter(|_| fields.contains(Fields::TOD))
                    .map(|reference| WallClock::new(reference, options.nanoseconds)),
                is_branch: event.is_traced_branch() && !shows_stack,
                synthesized: SynthesizedEvent::of(&event.attr)
                    .filter(|_| fields.contains(Fields::SYNTH)),
                names_addr: event.addr_is_in_program(),
                max_stack: options.max_stack.unwrap_or(default_max_stack(event)),
            }
        };
        let events: Vec<_> = recording.events.iter().map(plan).collect();
        if events.iter().all(|event| event.fields.is_empty()) {
            return Err(Error::NoFields);
        }
        if clock_reference.is_none()
            && events.iter().any(|event| event.fields.contains(Fields::TOD))
        {
            return Err(Error::NotRecorded { field: "tod", flag: "-k mono" });
        }
        if let Some(event) = events.iter().find(|event| event.fields.intersects(Fields::PATH)) {
            let disassembles = event.fields.contains(Fields::BRSTACKDISASM);
            let field = if disassembles { "brstackdisasm" } else { "brstackinsn" };
            if events.iter().all(|event| event.path_style.is_none()) {
                return Err(Error::NotRecorded { field, flag: "-b" });
            }
            if !is_x86 {
                return Err(Error::OnlyOfX86 { field });
            }
        }
        if !is_x86 && events.iter().any(|event| event.fields.contains(Fields::DISASM)) {
            return Err(Error::OnlyOfX86 { field: "disasm" });
        }
        let mut legend = Vec::new();
        if events.iter().any(|event| event.fields.contains(Fields::BRCNTR)) {
            if recording.events.iter().all(|event| BranchCounters::of(event, recording).is_none()) {
                return Err(Error::NotRecorded { field: "brcntr", flag: "-j any,counter" });
            }
            legend = branch_counters::legend(recording);
        }
        let register_names = registers::names(architecture);
        Ok(Self {
            events,
            register_names,
            legend,
            byte_order: recording.metadata.byte_order,
            last_functions: options.last_functions.clone(),
            graph_functions: options.graph_functions.clone(),
            marks_samples: options.switch_on.is_some()
                || options.switch_off.is_some()
                || !options.graph_functions.is_empty(),
        })
    }

    #[cold]
    pub(crate) fn ends_stack(&self, sample: &Sample<'_>, frame: Frame) -> bool {
        let symbol = sample.locate(frame).and_then(|location| location.symbol());
        symbol.is_some_and(|symbol| {
            self.last_functions.iter().any(|name| name.as_bytes() == symbol.name)
        })
    }
}

/// llvm-profgen asks for bare addresses with branches. It drops each sample in whose stack an address
/// is repeated as `(inlined)`, and without a name that line tells nobody anything.
fn is_for_llvm_profgen(fields: Fields) -> bool {
    fields.contains(Fields::BRSTACK) && !fields.intersects(Fields::SYM | Fields::SRCLINE)
}

fn has_every_branch(event: &Event) -> bool {
    event.attr.branch_sample_type.contains(BranchSampleType::ANY)
}

pub(crate) fn architecture_of(recording: &Recording) -> Architecture {
    Architecture::of_machine(recording.metadata.features.arch.as_deref().unwrap_or(""))
}

pub(crate) fn default_max_stack(event: &Event) -> usize {
    if event.attr.sample_type.contains(SampleType::STACK_USER) {
        usize::MAX
    } else {
        DEFAULT_MAX_STACK.max(event.attr.sample_max_stack.into())
    }
}

/// A field that only some events have is printed for those. One that none has is a mistake.
fn check_named_fields(recording: &Recording, options: &Options) -> Result<(), Error> {
    for (field, name, needs, flag) in NEEDS {
        let is_asked = |event: &&Event| {
            !event.is_dummy()
                && options.fields.choice(class_of(event, recording)).named.contains(field)
        };
        let mut asked = recording.events.iter().filter(is_asked).peekable();
        if asked.peek().is_some() && !asked.any(|event| has_field(event, needs)) {
            return Err(Error::NotRecorded { field: name, flag });
        }
    }
    Ok(())
}

/// A decoded sample that is no branch has zero for its `addr`, on which readers of the text count.
fn has_field(event: &Event, needs: SampleType) -> bool {
    event.attr.sample_type.intersects(needs) || event.is_decoded() && needs == SampleType::ADDR
}

fn class_of(event: &Event, recording: &Recording) -> Class {
    match event.attr.kind {
        EventKind::HARDWARE | EventKind::HW_CACHE => Class::Hardware,
        EventKind::SOFTWARE => Class::Software,
        EventKind::TRACEPOINT => Class::Tracepoint,
        EventKind::RAW => Class::Raw,
        EventKind::BREAKPOINT => Class::Breakpoint,
        SYNTHESIZED => Class::Synthesized,
        // The PMUs of some CPUs are numbered at boot, and their events are raw ones all the same.
        kind => {
            let mut pmus = recording.metadata.features.pmu_mappings.iter().flatten();
            let is_core =
                |name: &str| ["cpu", "armv"].iter().any(|prefix| name.starts_with(prefix));
            if pmus.any(|pmu| pmu.kind == kind.0 && is_core(&pmu.name)) {
                Class::Raw
            } else {
                Class::Other
            }
        }
    }
}

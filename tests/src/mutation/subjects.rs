//! The sound input, made from our own workloads, and the commands that read it.
//!
//! Every reader is given a folder with only the workload in it, and a tiny list of kernel symbols.
//! That keeps a case cheap, and away from the machine's own files.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};

use super::layout::{code_region, elf_regions, recording_regions, trace_regions};
use crate::intel_pt::{Draining, Loss, Timing, TraceRecording};
use crate::{Arch, HOT_TRACEPOINT, Need, Scratch, SteppedRun, compile, ebpf, workload};

/// Subjects that need the same tools.
#[derive(Clone, Copy, Debug)]
pub enum Family {
    /// Recordings of a timer: a file, a pipe, compressed, and with copied stacks.
    Recordings,
    /// Recordings of tracepoints.
    Tracepoints,
    /// A recording of system calls, switches and futex waits.
    Analyses,
    /// The programs and the jitdump that recordings and probes lead to.
    Code,
    /// eBPF objects, which are opened and never loaded.
    Objects,
    /// Probes, events and filters as they are typed. They are resolved, and never placed.
    Text,
    /// The three files of a data set, without their checksums, as another program would write them.
    DataSets,
    /// Recordings of Intel PT, and the code that they are decoded with.
    Traces,
}

pub(super) struct Subject {
    pub(super) name: &'static str,
    /// By name, what is in the commands' folder.
    pub(super) files: Vec<(String, Vec<u8>)>,
    pub(super) input: Input,
    pub(super) commands: &'static [&'static str],
}

/// What is damaged.
pub(super) enum Input {
    /// These parts of the first file.
    File(Vec<Range<usize>>),
    /// One of these, which completes the word of the command that ends in `=`.
    Text(&'static [&'static str]),
}

macro_rules! reader {
    ($words:literal) => {
        concat!($words, " --symfs .,flat --kallsyms kallsyms --jobs 1")
    };
}

/// Prints one line for each sample.
pub(super) const COUNT_SAMPLES: &str = reader!("script -F event,tid");

const READ_RECORDING: &[&str] = &[
    COUNT_SAMPLES,
    COUNT_SAMPLES,
    reader!("script --header -I"),
    reader!("script -D"),
    reader!("script --show-task-events --show-mmap-events --show-bpf-events --show-switch-events"),
    "script --deltatime --symfs .,flat --kallsyms kallsyms --jobs 2",
    reader!("report -n --header"),
    reader!("report --stats"),
    reader!("report --json -g fractal"),
    reader!("flamegraph -o -"),
    reader!("export --format pprof -o profile.pb.gz"),
    reader!("export --format firefox"),
    reader!("export --format jsonl"),
    "evlist -v --trace-fields",
    "buildid-list",
];
const DECODE_TRACE: &[&str] = &[
    reader!("script"),
    reader!("script --itrace=bexwp -F +flags,+addr"),
    reader!("script --itrace=i100ig8l8e"),
    reader!("script --itrace=iy200nse"),
    reader!("script -D"),
    reader!("report"),
    "script --itrace=cre --symfs .,flat --kallsyms kallsyms --jobs 2",
];
const ANALYSE: &[&str] = &[
    "trace -S --symfs .,flat --kallsyms kallsyms -o - -i perf.data",
    "trace -S --json --symfs .,flat --kallsyms kallsyms -i perf.data",
    "lock contention --user -v --symfs .,flat --kallsyms kallsyms",
];
const READ_DATA_SET: &[&str] = &[
    "report -i . -s comm,trace,sym",
    "flamegraph -i . -o - --since 2000-01-01",
    "export --format jsonl -i .",
];
const READ_CODE: &[&str] = &[
    reader!("script"),
    reader!("script -F +srcline,+srccode,+insn"),
    reader!("report"),
    reader!("annotate"),
];
const PROBE_C: &[&str] = &[
    "probe -x ./probed -F",
    "probe -x ./probed -L parse_range",
    "probe -x ./probed -V submit --externs",
    "probe -x ./probed -D %probed:tick -D parse%return",
    "probe -x ./probed -D parse_range:2 -D pars*",
];

const SHAPES: &str = "../../crates/probe-resolver/tests/programs/shapes.cpp";
const PROBE_CXX: &[&str] = &[
    "probe -x ./shapes -F",
    "probe -x ./shapes -V ns::Foo::bar",
    "probe -x ./shapes -D ns::Foo::tiny",
];

const PROBES: &[&str] = &[
    "submit job->id tag=job->tag:string job->tag[1]",
    "group:name=parse%return $retval:s32",
    "parse_range@probed.c:2 $vars",
    "probed.c:30 $params total",
    "main;*fork*",
    "pars*+0 %di:x64 +8(%sp):u32 @total",
    "%probed:tick",
    "ns::Type<int>::f(int, char)",
    "0x1129",
];
const LINES: &[&str] = &["parse_range:1-2", "probed.c:28+4", "main@probed.c:3"];
const NAMES: &[&str] = &["pars* & !(*range | ma?n)", "[a-m]*|!_*"];
const EVENTS: &[&str] = &[
    "cpu-clock/period=1000,name='a,b',call-graph=dwarf,stack-size=64/u",
    "both{task-clock,page-faults}:Su,cs:upp",
    "software/config=1,freq=99,cpu=0-1,max-stack=4,no-inherit/",
    "mem:0x404028/8:w",
    "r1a8:u,L1-dcache-load-misses",
    "uprobe:./probed:submit job->id",
];
const FILTERS: &[&str] = &[
    "ip < 0x800000000000, pid != 1 || tid >= 2",
    "mem_op == load || mem_op == store, mem_lvl > l1",
    "period & 255, code_pgsz > 4096",
];

impl Family {
    /// Each of them.
    pub const ALL: [Self; 8] = [
        Self::Recordings,
        Self::Tracepoints,
        Self::Analyses,
        Self::Code,
        Self::Objects,
        Self::Text,
        Self::DataSets,
        Self::Traces,
    ];

    /// What it takes to make its sound input.
    pub fn needs(self) -> &'static [Need] {
        match self {
            Self::Code => &[Need::PerfEvents, Need::CCompiler, Need::CxxCompiler],
            Self::Tracepoints | Self::DataSets => &[Need::Tracepoints, Need::CCompiler],
            Self::Analyses => &[Need::Root, Need::Tracepoints, Need::CCompiler],
            Self::Objects => &[Need::Clang],
            Self::Traces => &[Need::CCompiler, Need::Host(Arch::Amd64)],
            Self::Recordings | Self::Text => &[Need::PerfEvents, Need::CCompiler],
        }
    }

    pub(super) fn subjects(self, program: &Path) -> Result<Vec<Subject>> {
        let maker = Maker { program, scratch: Scratch::new() };
        let tracepoints = format!(
            "-e sched:sched_process_exec,sched:sched_process_fork,signal:signal_generate,kmem:mm_page_free/period=40/,{HOT_TRACEPOINT}"
        );
        match self {
            Self::Recordings => [
                (
                    "file",
                    "-g -d --sample-cpu --switch-events -e cpu-clock:u,page-faults/period=20/u",
                ),
                ("pipe", "-g -o - -e cpu-clock:u,task-clock:u"),
                ("compressed", "-g -z -e cpu-clock:u"),
                ("stacks", "--call-graph dwarf,512 -e cpu-clock:u"),
            ]
            .map(|(name, flags)| maker.recording(name, &format!("-F 2000 {flags}")))
            .into_iter()
            .collect(),
            Self::Tracepoints => Ok(vec![
                maker.recording("tracepoint-file", &tracepoints)?,
                maker.recording("tracepoint-pipe", &format!("-o - {tracepoints}"))?,
            ]),
            Self::Analyses => Ok(vec![maker.for_analyses()?]),
            Self::DataSets => maker.data_set(&format!("-g {tracepoints}")),
            Self::Traces => maker.traces(),
            Self::Code => {
                let old = "-O1 -gdwarf-4 -gz -fno-asynchronous-unwind-tables -pthread";
                Ok(vec![
                    maker.sampled("c", &workload("chain.c"))?,
                    maker.sampled("c-compressed", &compile("cc", "chain.c", old))?,
                    elf("c++", vec![file(&workload(SHAPES))?], PROBE_CXX)?,
                    elf("probed", vec![file(&workload("probed.c"))?], PROBE_C)?,
                    maker.jitdump()?,
                ])
            }
            Self::Objects => [
                ("bpf-maps", "crates/bpf-loader/tests/c/maps.c"),
                ("bpf-core", "crates/bpf-loader/tests/c/core.c"),
                ("bpf-uprobe", "examples/ebpf/stdout_uprobe.c"),
                ("bpf-output", "examples/ebpf/stdout.c"),
            ]
            .map(|(name, source)| {
                let options = ebpf::Options { flags: vec!["-DLINKAGE=".into()], build_id: None };
                let object = ebpf::compile(source, &maker.scratch.path(""), &options)?;
                let files = vec![("a.o".to_owned(), fs::read(object)?)];
                elf(name, files, &["bpf inspect a.o", "bpf inspect --json a.o"])
            })
            .into_iter()
            .collect(),
            Self::Text => {
                let files = vec![file(&workload("probed.c"))?];
                let text = |name, texts, commands| Subject {
                    name,
                    files: files.clone(),
                    input: Input::Text(texts),
                    commands,
                };
                Ok(vec![
                    text("probe", PROBES, &["probe -x ./probed --definition="]),
                    text("lines", LINES, &["probe -x ./probed --line="]),
                    text("name-filter", NAMES, &["probe -x ./probed --funcs="]),
                    text("event", EVENTS, &["record --dry-run --event= true"]),
                    text("filter", FILTERS, &["record --dry-run -d -e cpu-clock:u --filter= true"]),
                ])
            }
        }
    }
}

struct Maker<'a> {
    program: &'a Path,
    scratch: Scratch,
}

impl Maker<'_> {
    /// The workload, its recording, and the kernel's symbols.
    fn record(
        &self,
        command: &str,
        workload: &Path,
        words: &str,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let record = self.scratch.command(self.program).words(command);
        let piped = record.arg("--").arg(workload).words(words).succeeds().stdout_bytes;
        let recording =
            if command.contains("-o -") { piped } else { self.scratch.read("perf.data") };
        Ok(vec![file(workload)?, ("perf.data".into(), recording), kallsyms()])
    }

    fn recording(&self, name: &'static str, flags: &str) -> Result<Subject> {
        let mut files = self.record(
            &format!("record {flags}"),
            &workload("hot.c"),
            "--fork --millis 8 --calls 3",
        )?;
        files.swap(0, 1);
        let input = Input::File(recording_regions(&files[0].1));
        Ok(Subject { name, files, input, commands: READ_RECORDING })
    }

    fn for_analyses(&self) -> Result<Subject> {
        let command =
            "trace record -g --data-mmap -e syscalls:*_futex,sched:sched_switch,sched:sched_waking";
        let mut files = self.record(command, &workload("system_calls.c"), "strings")?;
        files.swap(0, 1);
        let input = Input::File(recording_regions(&files[0].1));
        Ok(Subject { name: "analyses", files, input, commands: ANALYSE })
    }

    fn data_set(&self, flags: &str) -> Result<Vec<Subject>> {
        const TABLES: [&str; 3] = ["samples", "stacks", "recordings"];
        self.recording("", flags)?;
        self.scratch.command(self.program).words("export --format parquet -o set").succeeds();
        let read = |table| {
            let cat = format!("LC_ALL=C sed s/perf_cli.crc32/perf_cli.crc00/ set/{table}/*/*");
            (format!("{table}/a.parquet"), self.scratch.shell(&cat).succeeds().stdout_bytes)
        };
        let subject = |(position, name)| {
            let mut files = TABLES.map(read).to_vec();
            files.swap(0, position);
            let size = files[0].1.len();
            let input = Input::File(vec![0..size, size.saturating_sub(2000)..size]);
            Subject { name, files, input, commands: READ_DATA_SET }
        };
        Ok(TABLES.into_iter().enumerate().map(subject).collect())
    }

    fn sampled(&self, name: &'static str, workload: &Path) -> Result<Subject> {
        let flags = "record -e cpu-clock:u -F 100 --call-graph dwarf,512";
        elf(name, self.record(flags, workload, "")?, READ_CODE)
    }

    fn traces(&self) -> Result<Vec<Subject>> {
        let run = SteppedRun::of(&workload("winding.c"), "calls signals longjmp ptwrite");
        let trace = |name, recording: TraceRecording| -> Result<Subject> {
            TraceRecording { time_slice: 1000, ..recording }
                .write(&run, &self.scratch.path("perf.data"));
            let mut files = vec![file(&self.scratch.path("perf.data"))?];
            files.extend(run.files().map(file).collect::<Result<Vec<_>>>()?);
            files.push(kallsyms());
            let input = Input::File(trace_regions(&files[0].1));
            Ok(Subject { name, files, input, commands: DECODE_TRACE })
        };
        let (per_thread, per_cpu) = (TraceRecording::default(), TraceRecording::per_cpu());
        let eventful = TraceRecording {
            timing: Timing::Cyc,
            has_power_events: true,
            has_transactions: true,
            ..per_cpu
        };
        let overflowing =
            TraceRecording { loss: Some(Loss::Overflow), defers_tips: true, ..per_thread };
        let draining = Draining::Snapshots { period: 300, size: 700 };

        let mut code = trace("pt-code", per_cpu)?;
        let program = code.files.iter().position(|(name, _)| name == "winding");
        code.files.swap(0, program.context("the program is mapped")?);
        code.input = Input::File(vec![code_region(&code.files[0].1)?]);
        Ok(vec![
            trace("pt-per-cpu", eventful)?,
            trace("pt-per-thread", overflowing)?,
            trace("pt-snapshots", TraceRecording { draining, ..per_cpu })?,
            code,
        ])
    }

    fn jitdump(&self) -> Result<Subject> {
        let mut files =
            self.record("record -e cpu-clock:u -F 200 -k mono", &workload("jit.c"), "dump .")?;
        let dump = fs::read_dir(self.scratch.path(""))?
            .filter_map(|entry| Some(entry.ok()?.path()))
            .find(|path| path.extension().is_some_and(|extension| extension == "dump"));
        files.insert(0, file(&dump.context("the workload wrote no jitdump")?)?);
        let input = Input::File(vec![0..40, 40..files[0].1.len(), 0..files[0].1.len()]);
        Ok(Subject { name: "jitdump", files, input, commands: &[reader!("script")] })
    }
}

fn elf(
    name: &'static str,
    files: Vec<(String, Vec<u8>)>,
    commands: &'static [&'static str],
) -> Result<Subject> {
    Ok(Subject { name, input: Input::File(elf_regions(&files[0].1)?), files, commands })
}

fn kallsyms() -> (String, Vec<u8>) {
    ("kallsyms".into(), b"ffffffff81000000 T _text\nffffffff83000000 T _etext\n".to_vec())
}

fn file(path: &Path) -> Result<(String, Vec<u8>)> {
    let name = path.file_name().context("a file has a name")?;
    Ok((name.to_string_lossy().into_owned(), fs::read(path)?))
}

//! What is measured: the rows of the table, and the recordings that they read.

use std::path::PathBuf;

use harness::intel_pt::{Draining, TraceRecording};
use harness::{Arch, BranchRecording, Need, SteppedRun, compile, workload, workspace_dir};

use super::agreement::{digests_agree, script_lines_agree};
use super::recording::{Recording, Source, Workload};

/// One job, done by us and by each peer.
pub(super) struct Row {
    /// For `--only`.
    pub(super) name: &'static str,
    pub(super) recording: &'static Recording,
    /// The subcommand and its flags, without the input.
    pub(super) command: &'static str,
    /// A file of `tests/workloads`, which is compiled and given as the last flag's value.
    pub(super) filter: Option<&'static str>,
    /// Finds a Python script, which is given as `-s`.
    pub(super) script: Option<fn() -> PathBuf>,
    pub(super) output: Output,
}

/// What a job writes, which settles how perf does it and how the two are compared.
#[derive(Clone, Copy)]
pub(super) enum Output {
    /// Lines, with a test of whether one of ours says the same as a peer's.
    Lines(fn(&str, &str) -> bool),
    /// A line for each branch. Those of two threads at one time have no set order.
    Branches,
    /// Unwound stacks with inlined frames, which can take perf minutes.
    UnwoundStacks,
    /// Rows of shares, each with a tree.
    Report,
    /// Folded stacks, for which perf's `script` is piped to inferno unless a Python script folds them.
    Folded,
}

pub(super) const fn row(
    name: &'static str,
    recording: &'static Recording,
    command: &'static str,
    output: Output,
) -> Row {
    Row { name, recording, command, filter: None, script: None, output }
}

const SCRIPT: Output = Output::Lines(script_lines_agree);

pub(super) const ROWS: &[Row] = &[
    row("flat", &FLAT, "script", SCRIPT),
    row("chains", &CHAINS, "script --no-inline", SCRIPT),
    row("dwarf", &DWARF, "script", Output::UnwoundStacks),
    row("tracepoints", &TRACEPOINTS, "script", SCRIPT),
    row("report", &CHAINS, "report --stdio --no-inline", Output::Report),
    // perf miscounts the Children of a hierarchy, so they could not be compared.
    row(
        "hierarchy",
        &CHAINS,
        "report --stdio --no-inline --hierarchy --no-children",
        Output::Report,
    ),
    row("branch-stack", &BRANCHES, "report --stdio --branch-stack", Output::Report),
    row("intel-pt", &INTEL_PT, "script --itrace=b", Output::Branches),
    row("folded", &CHAINS, "export --format folded --no-inline", Output::Folded),
    Row {
        filter: Some("resolving.filter.c"),
        ..row("dlfilter", &FLAT, "script --dlfilter", Output::Lines(digests_agree))
    },
];

pub(super) const FLAT: Recording = Recording {
    name: "flat",
    subject: "flat samples of a C++ compile",
    samples: 1_000_000,
    needs: &[Need::PerfEvents, Need::CxxCompiler],
    source: Source::Workload(|samples| {
        let source = workspace_dir().join("tests/workloads/templates.cpp");
        let compile = ["c++", "-O2", "-c", "-o", "/dev/null"].map(Into::into);
        Workload::sampled(samples, "", compile.into_iter().chain([source.into()]))
    }),
};

pub(super) const CHAINS: Recording = Recording {
    name: "chains",
    subject: "frame-pointer chains of a Rust program",
    samples: 500_000,
    needs: &[Need::PerfEvents],
    source: Source::Workload(|samples| {
        let flags = "--edition=2024 -O -g -C force-frame-pointers=yes";
        Workload::sampled(samples, "-g", [compile("rustc", "pipeline.rs", flags).into()])
    }),
};

// Few machines record branches, so these come from single-stepping.
const BRANCHES: Recording = Recording {
    name: "branches",
    subject: "stacks of 16 branches of a C program",
    samples: 500_000,
    needs: &[Need::CCompiler, Need::Host(Arch::Amd64)],
    source: Source::Generated(|path, samples| {
        let recording = BranchRecording { samples, ..BranchRecording::default() };
        recording.write(&workload("branchy.c"), path);
    }),
};

const INTEL_PT: Recording = Recording {
    name: "intel-pt",
    subject: "branches of a C program, from Intel PT",
    samples: 3_000_000,
    needs: &[Need::CCompiler, Need::Host(Arch::Amd64)],
    source: Source::Trace(|path, branches| {
        let run = SteppedRun::of(&workload("winding.c"), "calls library signals longjmp threads");
        // These are the sizes that `record` chooses for root.
        let recording = TraceRecording {
            psb_period: 16 << 10,
            draining: Draining::WholePackets(1 << 20),
            time_slice: 1_000_000,
            ..TraceRecording::per_cpu()
        };
        recording.write_repeated(&run, branches, path);
    }),
};

// perf cannot unwind what lld links.
pub(super) const DWARF: Recording = Recording {
    name: "dwarf",
    subject: "DWARF stacks of a Rust program, with inlined frames",
    samples: 20_000,
    needs: &[Need::PerfEvents],
    source: Source::Workload(|samples| {
        let program =
            compile("rustc", "pipeline.rs", "--edition=2024 -O -g -C link-arg=-fuse-ld=bfd");
        // At 4 kHz perf keeps up with writing the copies of the stack.
        Workload::sampled_every(250_000, samples, "--call-graph dwarf", [program.into()])
    }),
};

// Neither peer can format `sys_enter_write` of recent kernels, so the workload only reads.
pub(super) const TRACEPOINTS: Recording = Recording {
    name: "tracepoints",
    subject: "system call tracepoints",
    samples: 1_000_000,
    needs: &[Need::Tracepoints, Need::CCompiler],
    source: Source::Workload(|samples| {
        let calls = ["dup", "lseek", "read", "close"];
        let events =
            calls.map(|call| format!("syscalls:sys_enter_{call},syscalls:sys_exit_{call}"));
        let rounds = samples.div_ceil(2 * calls.len() as u64);
        Workload {
            record_flags: format!("-e {}", events.join(",")),
            command: vec![workload("reader.c").into(), rounds.to_string().into()],
        }
    }),
};

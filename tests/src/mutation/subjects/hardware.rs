//! Recordings that take special hardware, and so are made up.

use anyhow::Result;
use perfdata_format::SampleType;

use super::maker::{Maker, file, kallsyms, recorded_files, with_first};
use super::{COUNT_SAMPLES, Commands, Input, NamedFile, Subject};
use crate::intel_pt::{Draining, Loss, Timing, TraceRecording};
use crate::mutation::layout::{code_region, trace_regions};
use crate::{BranchRecording, SteppedRun, arm_spe, false_sharing, memory, workload};

const DECODE_TRACE: &[&str] = &[
    reader!("script"),
    reader!("script --itrace=bexwp -F +flags,+addr"),
    reader!("script --itrace=i100ig8l8e"),
    reader!("script --itrace=iy200nse"),
    reader!("script -D"),
    reader!("report"),
    "script --itrace=cre --symfs .,flat --kallsyms kallsyms --jobs 2",
];
const DECODE_SPE: &[&str] = &[
    reader!("script"),
    reader!("script --itrace=Mi3ibl -F +addr,+data_src,+weight,+phys_addr"),
    reader!("script -D"),
    reader!("report"),
    reader!("mem report"),
    reader!("mem report -D"),
    reader!("c2c report"),
];
const READ_ACCESSES: &[&str] = &[
    COUNT_SAMPLES,
    reader!("script -F +addr,+data_src,+weight,+phys_addr"),
    reader!("mem report -p"),
    reader!("mem report -D"),
    reader!("c2c report"),
    reader!("c2c report -NN -g --show-all --double-cl -c tid,iaddr"),
];
const READ_BRANCHES: &[&str] = &[
    COUNT_SAMPLES,
    reader!("report -b"),
    reader!("report -b -s srcline_from,srcline_to,mispredict,cycles"),
    reader!("report --branch-history"),
    reader!("script -F +brstack,+brstackinsn"),
    reader!("script -F +brstacksym,+brstackoff"),
    reader!("annotate"),
    "inject -b -i perf.data -o copy.data",
];

pub(super) fn instruction_traces(maker: &Maker) -> Result<Vec<Subject>> {
    let run = SteppedRun::of(&workload("winding.c"), "calls signals longjmp ptwrite");
    let files = |recording: TraceRecording| -> Result<Vec<NamedFile>> {
        let path = maker.scratch.path("perf.data");
        TraceRecording { time_slice: 1000, ..recording }.write(&run, &path);
        let mut files = vec![file(&path)?];
        files.extend(run.files().map(file).collect::<Result<Vec<_>>>()?);
        files.push(kallsyms());
        Ok(files)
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
    Ok(vec![
        trace("pt-per-cpu", files(eventful)?, DECODE_TRACE),
        trace("pt-per-thread", files(overflowing)?, DECODE_TRACE),
        trace("pt-snapshots", files(TraceRecording { draining, ..per_cpu })?, DECODE_TRACE),
        instructions("pt-code", with_first(files(per_cpu)?, "winding")?, DECODE_TRACE)?,
    ])
}

pub(super) fn memory_accesses() -> Result<Vec<Subject>> {
    let program = false_sharing::program();
    let (samples, _) = memory::false_sharing(&memory::INTEL, SampleType::CALLCHAIN);
    Ok(vec![
        trace("spe", recorded_files(&arm_spe::mixture(40), &program)?, DECODE_SPE),
        Subject::recording("memory", recorded_files(&samples, &program)?, READ_ACCESSES),
    ])
}

pub(super) fn branch_stacks(maker: &Maker) -> Result<Vec<Subject>> {
    let program = workload("branchy.c");
    let recording =
        BranchRecording { samples: 24, has_call_chains: true, ..BranchRecording::default() };
    recording.write(&program, &maker.scratch.path("perf.data"));
    let files = recorded_files(&maker.scratch, &program)?;
    let decode = &[reader!("script -F +brstackinsn,+brstackinsnlen")];
    Ok(vec![
        Subject::recording("branches", files.clone(), READ_BRANCHES),
        instructions("branch-code", with_first(files, "branchy")?, decode)?,
    ])
}

fn trace(name: &'static str, files: Vec<NamedFile>, commands: Commands) -> Subject {
    let input = Input::File(trace_regions(&files[0].1));
    Subject::new(name, files, input, commands)
}

/// Damages the code of the first file, so that it is not what the recording says was run.
fn instructions(name: &'static str, files: Vec<NamedFile>, commands: Commands) -> Result<Subject> {
    let input = Input::File(vec![code_region(&files[0].1)?]);
    Ok(Subject::new(name, files, input, commands))
}

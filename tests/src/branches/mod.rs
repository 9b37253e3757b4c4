//! Recordings with true branch stacks, as `record -b` makes on a CPU that keeps them. Few machines
//! that run tests have one, so these come from single-stepping the program.

mod cpu;

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use perfdata_format::chain_marks::CONTEXT_USER;
use perfdata_format::{
    Attr, AttrFlags, BranchSampleType, CpuCount, CpuMode, Event, FeatureId, Metadata, Record,
    RecordKind, SampleId, SampleType, Writer,
};

use self::cpu::Cpu;
use crate::steps::{Mapping, SteppedRun};

const PID: i32 = 4242;
const PERIOD: u64 = 100_003;
const START_NANOS: u64 = 1_000_000_000;
const NANOS_BETWEEN_SAMPLES: u64 = 50_000;
const SAMPLES_IN_A_ROUND: u64 = 1000;
/// A longer recording repeats its samples.
const MOST_DISTINCT_SAMPLES: u64 = 20_000;
/// The time follows the header, the address and the thread.
const TIME_BYTES: std::ops::Range<usize> = 24..32;

/// What to record. It needs a C compiler and an x86-64 machine.
///
/// Each branch has its type, its cycles, and whether it was predicted. `branchy.c` is a program that
/// is short enough to step through.
#[derive(Clone, Copy, Debug)]
pub struct BranchRecording {
    /// How many samples it has.
    pub samples: u64,
    /// How many branches a sample has, once the program has taken as many.
    pub depth: usize,
    /// Whether each sample also has its call chain, as with `-g`.
    pub has_call_chains: bool,
    /// What a mispredicted branch adds to the block after it.
    pub misprediction_cycles: u64,
}

impl Default for BranchRecording {
    fn default() -> Self {
        BranchRecording {
            samples: 2000,
            depth: 16,
            has_call_chains: false,
            misprediction_cycles: 14,
        }
    }
}

impl BranchRecording {
    /// Runs `program`, which must have one thread, and writes its recording to `path`.
    #[track_caller]
    pub fn write(&self, program: &Path, path: &Path) {
        let run = SteppedRun::of(program, "");
        let file = BufWriter::new(File::create(path).unwrap());
        let mut writer = Writer::file(file, self.metadata(&run.mappings)).unwrap();

        let mut id = SampleId::default();
        (id.pid, id.tid, id.time) = (Some(PID), Some(PID), Some(START_NANOS));
        writer.write_event_record(0, &Record::Comm(run.exec_record(PID)), &id).unwrap();
        for mapping in &run.mappings {
            writer.write_event_record(0, &Record::Mmap(mapping.record(PID)), &id).unwrap();
        }

        let mut samples = self.distinct_samples(&run);
        let distinct = samples.len();
        for number in 1..=self.samples {
            let sample = &mut samples[(number - 1) as usize % distinct];
            let time = START_NANOS + number * NANOS_BETWEEN_SAMPLES;
            sample[TIME_BYTES].copy_from_slice(&time.to_ne_bytes());
            writer.write_bytes(sample).unwrap();
            if number % SAMPLES_IN_A_ROUND == 0 {
                writer.write_record(&Record::FinishedRound).unwrap();
            }
        }
        writer.finish().unwrap().into_inner().unwrap();
    }

    fn metadata(&self, mappings: &[Mapping]) -> Metadata {
        let mut attr = Attr::default();
        attr.sample_period = PERIOD;
        attr.flags = AttrFlags::SAMPLE_ID_ALL | AttrFlags::EXCLUDE_KERNEL | AttrFlags::EXCLUDE_HV;
        attr.flags |= AttrFlags::MMAP | AttrFlags::MMAP2 | AttrFlags::COMM;
        attr.sample_type = SampleType::IP | SampleType::TID | SampleType::TIME;
        attr.sample_type |= SampleType::PERIOD | SampleType::BRANCH_STACK;
        attr.sample_type.set(SampleType::CALLCHAIN, self.has_call_chains);
        attr.branch_sample_type =
            BranchSampleType::USER | BranchSampleType::ANY | BranchSampleType::TYPE_SAVE;

        let mut metadata = Metadata::default();
        metadata.events.push(Event::new("cycles:u", attr, vec![1]));
        metadata.features.arch = Some("x86_64".into());
        let mut cpus = CpuCount::default();
        (cpus.available, cpus.online) = (1, 1);
        metadata.features.cpu_count = Some(cpus);
        metadata.features.other.insert(FeatureId::BRANCH_STACK, Vec::new());
        metadata.features.build_ids =
            Some(mappings.iter().filter_map(Mapping::build_id_entry).collect());
        metadata
    }

    /// Whole records, taken before instructions that are chosen at random, but the same each time.
    fn distinct_samples(&self, run: &SteppedRun) -> Vec<Vec<u8>> {
        let mut random = fastrand::Rng::with_seed(1);
        let steps = &run.threads[0];
        let mut hits = vec![0; steps.len()];
        for _ in 0..self.samples.min(MOST_DISTINCT_SAMPLES) {
            hits[random.usize(1..steps.len())] += 1;
        }
        let (mut cpu, mut samples) = (Cpu::new(self.depth, self.misprediction_cycles), Vec::new());
        for (pair, &hits) in steps.windows(2).zip(&hits[1..]) {
            cpu.run(&pair[0], &pair[1]);
            samples.extend((0..hits).map(|_| self.sample(&cpu, pair[1].address)));
        }
        samples
    }

    fn sample(&self, cpu: &Cpu, address: u64) -> Vec<u8> {
        let thread = (PID as u64) << 32 | PID as u64;
        let mut words = vec![0, address, thread, START_NANOS, PERIOD];
        if self.has_call_chains {
            words.extend([cpu.return_addresses.len() as u64 + 2, CONTEXT_USER, address]);
            words.extend(cpu.return_addresses.iter().rev());
        }
        words.push(cpu.branches.len() as u64);
        words.extend(cpu.branches.iter().flatten());
        let size = 8 * words.len() as u64;
        words[0] = u64::from(RecordKind::SAMPLE.0) | u64::from(CpuMode::USER.0) << 32 | size << 48;
        words.iter().flat_map(|word| word.to_ne_bytes()).collect()
    }
}

//! `script --stitch-lbr`, on a model of the ring in which an Intel CPU keeps calls.

use std::io::Cursor;

use harness::{Peer, Scratch, needs};
use perfdata_format::chain_marks::CONTEXT_USER;
use perfdata_format::{
    Attr, BranchSampleType, Capability, CpuMode, Event, Metadata, RecordKind, SampleType, Writer,
};

const RING_SIZE: usize = 8;
const SAMPLED: u64 = 0x1000;

/// Writes a recording of calls and returns at random, and gives each sample's true stack, innermost
/// first. No two calls are from the same address, so a wrong guess would show.
fn record(scratch: &Scratch, ring_size_is_known: bool) -> Vec<Vec<u64>> {
    let mut attr = Attr::default();
    attr.sample_period = 1;
    attr.sample_type =
        SampleType::IP | SampleType::TID | SampleType::CALLCHAIN | SampleType::BRANCH_STACK;
    attr.branch_sample_type =
        BranchSampleType::USER | BranchSampleType::CALL_STACK | BranchSampleType::HW_INDEX;
    let mut metadata = Metadata::default();
    metadata.events.push(Event::new("cycles", attr, vec![]));
    let mut capability = Capability::default();
    (capability.name, capability.value) = ("branches".into(), RING_SIZE.to_string());
    metadata.features.cpu_capabilities = ring_size_is_known.then(|| vec![capability]);
    let mut writer = Writer::file(Cursor::new(Vec::new()), metadata).unwrap();

    let mut random = fastrand::Rng::with_seed(1);
    let (mut stack, mut in_ring, mut true_stacks) = (vec![0x2000], 1, Vec::new());
    for step in 1..3000 {
        if in_ring == 1 || stack.len() < 40 && random.bool() {
            stack.push(0x2000 + 16 * step);
            in_ring = RING_SIZE.min(in_ring + 1);
        } else {
            stack.pop();
            in_ring -= 1;
        }
        if random.usize(..4) > 0 {
            continue;
        }
        let (thread, top_slot) = (7 << 32 | 7, (stack.len() % RING_SIZE) as u64);
        let mut words =
            vec![0, SAMPLED, thread, 2, CONTEXT_USER, SAMPLED, in_ring as u64, top_slot];
        words.extend(stack.iter().rev().take(in_ring).flat_map(|&from| [from, SAMPLED, 0]));
        let size = 8 * words.len() as u64;
        words[0] = u64::from(RecordKind::SAMPLE.0) | u64::from(CpuMode::USER.0) << 32 | size << 48;
        writer.write_bytes(&Vec::from_iter(words.iter().flat_map(|it| it.to_ne_bytes()))).unwrap();
        true_stacks.push([SAMPLED].into_iter().chain(stack.iter().rev().copied()).collect());
    }
    scratch.write("perf.data", writer.finish().unwrap().into_inner());
    true_stacks
}

fn stacks(text: &str) -> Vec<Vec<u64>> {
    let addresses = |text: &str| {
        text.split_whitespace().map(|it| u64::from_str_radix(it, 16).unwrap()).collect()
    };
    text.trim().split("\n\n").map(addresses).collect()
}

#[test]
fn stitched_stacks_are_true_and_no_shorter_than_perfs() {
    needs!(Peer::Perf7);
    let scratch = Scratch::new();
    let true_stacks = record(&scratch, true);
    let stacks_of =
        |flags| stacks(&scratch.perf_cli("script -F ip").words(flags).succeeds().stdout);
    let longest = |stacks: &[Vec<u64>]| stacks.iter().map(Vec::len).max().unwrap();
    assert_eq!(longest(&stacks_of("")), RING_SIZE + 1);

    let stitched = stacks_of("--stitch-lbr");
    assert!(longest(&stitched) > 3 * RING_SIZE);
    assert_eq!(stitched.len(), true_stacks.len());
    for (ours, truth) in stitched.iter().zip(&true_stacks) {
        assert!(truth.starts_with(ours), "{ours:x?} is not the start of {truth:x?}");
    }
    let perfs = scratch.peer(Peer::Perf7, "script -F ip --stitch-lbr").succeeds();
    let perfs = stacks(&perfs.stdout);
    assert!(perfs.len() == stitched.len() && longest(&perfs) > RING_SIZE + 1);
    for (ours, perfs) in stitched.iter().zip(&perfs) {
        assert!(ours.starts_with(perfs), "{perfs:x?} is not the start of {ours:x?}");
    }
}

#[test]
fn a_recording_that_cannot_be_stitched_is_shown_with_a_warning() {
    let scratch = Scratch::new();
    record(&scratch, false);
    let asked = scratch.perf_cli("script -F ip --stitch-lbr").succeeds();
    asked.assert_stderr_has("no stacks are stitched");
    assert_eq!(asked.stdout, scratch.perf_cli("script -F ip").succeeds().stdout);
}

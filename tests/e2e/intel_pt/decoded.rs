//! What `script` finds in a trace, in a form that can be compared with the truth.

use harness::Outcome;
use harness::intel_pt::Truth;

use super::assert_same;

/// Every instruction and branch, and the errors.
pub(super) const EVERYTHING: &str = "script --itrace=i0nsbe -F tid,event,ip,addr";

/// The lists are by thread, and in order for each.
#[derive(Default)]
pub(super) struct Decoded {
    /// A thread and an address.
    pub(super) instructions: Vec<(i32, u64)>,
    /// A thread, a source and a target.
    pub(super) branches: Vec<(i32, u64, u64)>,
    pub(super) errors: Vec<String>,
}

impl Decoded {
    /// Reads the output of [`EVERYTHING`].
    #[track_caller]
    pub(super) fn parse(outcome: &Outcome) -> Self {
        let hex = |text| u64::from_str_radix(text, 16).unwrap();
        let mut decoded = Decoded::default();
        for line in outcome.stdout.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["instruction", "trace", "error", ..] => decoded.errors.push(line.to_owned()),
                [tid, "instructions:u:", .., address] => {
                    decoded.instructions.push((tid.parse().unwrap(), hex(address)));
                }
                [tid, "branches:u:", from, "=>", to] => {
                    decoded.branches.push((tid.parse().unwrap(), hex(from), hex(to)));
                }
                _ => panic!("unexpected line: {line}"),
            }
        }
        decoded.by_thread()
    }

    /// All that the trace can tell.
    pub(super) fn expected(truth: &Truth) -> Self {
        let instructions = truth.instructions.iter().filter(|instruction| !instruction.is_lost);
        let branches = truth.branches.iter().filter(|branch| !branch.is_lost);
        let expected = Decoded {
            instructions: instructions.map(|step| (step.tid, step.address)).collect(),
            branches: branches.map(|branch| (branch.tid, branch.from, branch.to)).collect(),
            errors: Vec::new(),
        };
        expected.by_thread()
    }

    fn by_thread(mut self) -> Self {
        self.instructions.sort_by_key(|&(tid, _)| tid);
        self.branches.sort_by_key(|&(tid, ..)| tid);
        self
    }

    /// Asserts that it has all that was not lost, and one error for each loss.
    #[track_caller]
    pub(super) fn assert_is(&self, truth: &Truth, what: &str) {
        let expected = Decoded::expected(truth);
        assert_eq!(self.errors.len(), truth.losses, "{what}: {:#?}", self.errors);
        assert_same(&self.instructions, &expected.instructions, what);
        assert_same(&self.branches, &expected.branches, what);
    }

    /// Asserts that all that it has really ran, in that order.
    #[track_caller]
    pub(super) fn assert_is_part_of(&self, truth: &Truth, what: &str) {
        let expected = Decoded::expected(truth);
        let mut ran = expected.instructions.iter();
        for instruction in &self.instructions {
            assert!(ran.any(|real| real == instruction), "{what}: {instruction:x?} did not run");
        }
        // Where decoding starts again, there is a branch from nowhere.
        let mut taken = expected.branches.iter();
        for branch in self.branches.iter().filter(|&&(_, from, _)| from != 0) {
            assert!(taken.any(|real| real == branch), "{what}: {branch:x?} was not taken");
        }
    }
}

//! The code that a runtime has announced, as it was at the time of the sample being unwound.

use std::collections::{BTreeMap, VecDeque};

use crate::functions::FunctionId;

pub(super) struct Code {
    pub(super) start: u64,
    pub(super) end: u64,
    /// As the runtime wrote it.
    pub(super) name: String,
    /// Its first instructions, if the runtime gave them.
    pub(super) prologue: Vec<u8>,
    /// Set when a sample first has it.
    pub(super) function: Option<FunctionId>,
}

#[derive(Default)]
pub(super) struct CodeList {
    by_start: BTreeMap<u64, Code>,
    /// What is newer than the samples so far, with the earliest time at which it can have been there.
    coming: VecDeque<(u64, Code)>,
}

impl CodeList {
    pub(super) fn add(&mut self, since: u64, code: Code) {
        self.coming.push_back((since, code));
    }

    pub(super) fn at(&mut self, address: u64, time: u64) -> Option<&mut Code> {
        self.advance_to(time);
        self.by_start
            .range_mut(..=address)
            .next_back()
            .map(|(_, code)| code)
            .filter(|code| address < code.end)
    }

    /// New code takes the place of all that it overlaps.
    pub(super) fn advance_to(&mut self, time: u64) {
        while let Some((_, code)) = self.coming.pop_front_if(|(since, _)| *since <= time) {
            while let Some((&start, _)) =
                self.by_start.range(..code.end).next_back().filter(|(_, old)| code.start < old.end)
            {
                self.by_start.remove(&start);
            }
            self.by_start.insert(code.start, code);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_keeps_its_name_until_other_code_overlaps_it() {
        let mut list = CodeList::default();
        for (since, start, end, name) in
            [(0, 10, 20, "old"), (0, 20, 30, "next"), (5, 5, 12, "new")]
        {
            list.add(
                since,
                Code { start, end, name: name.into(), prologue: Vec::new(), function: None },
            );
        }
        let mut names = |time| {
            [11, 19, 20].map(|at| list.at(at, time).map_or("-".into(), |code| code.name.clone()))
        };
        assert_eq!(names(4), ["old", "old", "next"]);
        assert_eq!(names(5), ["new", "-", "next"]);
    }
}

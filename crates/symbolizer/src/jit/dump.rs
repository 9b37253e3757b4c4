//! Turns a jitdump's records into a history of its code.

use std::ffi::OsStr;
use std::mem;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use code_image::{JitDump, JitLine, JitRecord};
use foldhash::HashMap;

use super::history::{Details, HistoryBuilder, Line};

/// Without `use_times`, each address is left with the last function that it held. The error is
/// the offset of the first damaged record. A cut is no damage: the writer may still be running.
pub(super) fn replay(
    dump: JitDump,
    bytes: &[u8],
    use_times: bool,
    history: &mut HistoryBuilder,
) -> Result<(), usize> {
    history.is_big_endian = dump.is_big_endian();
    let (functions, files, next) = Default::default();
    let mut replay = DumpReplay { history, use_times, functions, files, next };
    let (mut offset, mut outcome) = (dump.first_record, Ok(()));
    while let Some(rest) = bytes.get(offset..)
        && let Some(size) = dump.record_size(rest)
    {
        let Ok(size) = size else {
            // Writers that map their file leave zeros after the last record.
            let is_padding = rest.iter().all(|&byte| byte == 0);
            return if is_padding { outcome } else { outcome.and(Err(offset)) };
        };
        match dump.record(rest.get(..size).unwrap_or(rest)) {
            Some((time, record)) => replay.apply(time, record),
            None if size <= rest.len() => outcome = outcome.and(Err(offset)),
            None => {}
        }
        offset = offset.saturating_add(size);
    }
    outcome
}

struct DumpReplay<'a> {
    history: &'a mut HistoryBuilder,
    use_times: bool,
    /// By the dump's own numbers.
    functions: HashMap<u64, u32>,
    files: HashMap<&'a [u8], Arc<Path>>,
    /// What has been said of the code that is loaded next.
    next: Details,
}

impl<'a> DumpReplay<'a> {
    fn apply(&mut self, time: u64, record: JitRecord<'a>) {
        let time = if self.use_times { time } else { 0 };
        match record {
            JitRecord::Load { number, start, size, name, code } => {
                if self.history.keeps_code {
                    self.next.code = (code.into(), start);
                }
                let function = self.history.add_function(name);
                self.history.describe(function, mem::take(&mut self.next));
                self.functions.insert(number, function);
                self.history.place(Some(function), start, size, time);
            }
            JitRecord::Move { number, from, to, size } => {
                if self.use_times {
                    self.history.place(None, from, size, time);
                }
                self.history.place(self.functions.get(&number).copied(), to, size, time);
            }
            JitRecord::Lines(lines) => {
                self.next.lines = lines.into_iter().map(|line| self.line(line)).collect();
                self.next.lines.sort_by_key(|line| line.offset);
            }
            JitRecord::UnwindTable(table) => self.next.unwind_table = table.into(),
            JitRecord::Other => {}
        }
    }

    fn line(&mut self, JitLine { offset, file, line }: JitLine<'a>) -> Line {
        let shared = || Path::new(OsStr::from_bytes(file)).into();
        Line {
            offset,
            file: Arc::clone(self.files.entry(file).or_insert_with(shared)),
            number: line,
        }
    }
}

#[cfg(test)]
mod tests {
    use code_image::RuntimeAddr;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MAGIC: u32 = 0x4a69_5444;
    const CODE_LOAD: u32 = 0;
    const CODE_MOVE: u32 = 1;

    /// `a` is loaded at 0x100 at time 10, and moves to 0x200 at 20. `b` takes its place at 30.
    fn example(is_big_endian: bool) -> Vec<u8> {
        let put = |short: &[u32], long: &[u64]| -> Vec<u8> {
            let short = short.iter().map(|number| number.to_le_bytes().to_vec());
            let numbers = short.chain(long.iter().map(|number| number.to_le_bytes().to_vec()));
            numbers
                .flat_map(
                    |bytes| if is_big_endian { bytes.into_iter().rev().collect() } else { bytes },
                )
                .collect()
        };
        let load = |time, number, name| {
            [
                put(&[CODE_LOAD, 74], &[time, 0, 0x100, 0x100, 16, number]),
                vec![name, 0],
                vec![0x90; 16],
            ]
            .concat()
        };
        let header = put(&[MAGIC, 1, 40, 62, 0, 1], &[0, 0]);
        let unknown = put(&[77, 24], &[15, 0]);
        let moved = put(&[CODE_MOVE, 64], &[20, 0, 0x200, 0x100, 0x200, 16, 7]);
        [header, load(10, 7, b'a'), unknown, moved, load(30, 8, b'b')].concat()
    }

    /// The names at 0x108 and 0x208, at each of the times 9, 10, 20 and 30.
    fn names(bytes: &[u8], use_times: bool) -> Option<(String, Result<(), usize>)> {
        let mut builder = HistoryBuilder::default();
        let outcome = replay(JitDump::parse(bytes)?, bytes, use_times, &mut builder);
        let history = builder.finish();
        let names = [9, 10, 20, 30].map(|time| {
            let symbols = [0x108, 0x208].map(|at| history.symbol_at(RuntimeAddr(at), time));
            symbols
                .map(|symbol| {
                    symbol.map_or("-".into(), |symbol| String::from_utf8_lossy(symbol.name))
                })
                .concat()
        });
        Some((names.join(" "), outcome))
    }

    #[test]
    fn code_is_followed_in_either_byte_order() {
        for bytes in [example(false), example(true)] {
            assert_eq!(names(&bytes, true), Some(("-- a- -a ba".into(), Ok(()))));
            assert_eq!(names(&bytes, false), Some(("ba ba ba ba".into(), Ok(()))));
        }
    }

    #[test]
    fn a_cut_file_keeps_what_came_before() {
        let bytes = example(false);
        for length in 0..=bytes.len() {
            let expected = match length {
                ..40 => None,
                40..98 => Some("-- -- -- --"),
                98..202 => Some("-- a- a- a-"),
                202..260 => Some("-- a- -a -a"),
                _ => Some("-- a- -a ba"),
            };
            assert_eq!(names(&bytes[..length], true), expected.map(|text| (text.into(), Ok(()))));
        }
    }

    #[test]
    fn padding_is_no_damage_and_an_empty_record_is() {
        let mut bytes = [example(false), vec![0; 99]].concat();
        assert_eq!(names(&bytes, true), Some(("-- a- -a ba".into(), Ok(()))));
        bytes[206] = 0;
        assert_eq!(names(&bytes, true), Some(("-- a- -a -a".into(), Err(202))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damage_spares_the_times_before_it(
            changes in prop::collection::vec((0..276usize, prop_oneof![Just(0), Just(255), any::<u8>()]), 1..6),
        ) {
            let mut bytes = example(false);
            changes.iter().for_each(|&(at, byte)| bytes[at] = byte);
            let found = names(&bytes, true);
            // The last record's time is left alone, or it could claim to be earlier.
            if changes.iter().all(|&(at, _)| at >= 218) {
                prop_assert!(found.unwrap().0.starts_with("-- a- -a "));
            }
        }
    }
}

//! Reads a jitdump: a header, then timed records of code that was loaded or moved.

use foldhash::HashMap;
use gimli::{Endianity, RunTimeEndian};

use super::history::HistoryBuilder;

const MAGIC: u32 = 0x4a69_5444;
const HEADER_SIZE: usize = 40;
const RECORD_HEADER_SIZE: usize = 16;
const FLAG_ARCH_TIMESTAMP: u64 = 1;
const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;

/// The file, or one of its records.
#[derive(Clone, Copy)]
struct Fields<'a> {
    bytes: &'a [u8],
    order: RunTimeEndian,
}

impl Fields<'_> {
    fn u32(self, at: usize) -> Option<u32> {
        Some(self.order.read_u32(self.bytes.get(at..)?.get(..4)?))
    }

    fn u64(self, at: usize) -> Option<u64> {
        Some(self.order.read_u64(self.bytes.get(at..)?.get(..8)?))
    }
}

pub(super) struct Dump<'a> {
    file: Fields<'a>,
    first_record: usize,
    flags: u64,
}

impl<'a> Dump<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let views =
            [RunTimeEndian::Little, RunTimeEndian::Big].map(|order| Fields { bytes, order });
        let file = views.into_iter().find(|file| file.u32(0) == Some(MAGIC))?;
        let first_record = file.u32(8)? as usize;
        (first_record >= HEADER_SIZE).then_some(Self { file, first_record, flags: file.u64(32)? })
    }

    pub(super) fn has_cpu_timestamps(&self) -> bool {
        self.flags & FLAG_ARCH_TIMESTAMP != 0
    }

    /// Without `use_times`, each address is left with the last function that it held. The error is
    /// the offset of the first damaged record. A cut is no damage: the writer may still be running.
    pub(super) fn replay(
        &self,
        use_times: bool,
        history: &mut HistoryBuilder,
    ) -> Result<(), usize> {
        let mut replay = DumpReplay { history, use_times, functions: HashMap::default() };
        let (mut offset, mut outcome) = (self.first_record, Ok(()));
        while let Some(size) = self.file.u32(offset.saturating_add(4)).map(|size| size as usize) {
            if size < RECORD_HEADER_SIZE {
                // Writers that map their file leave zeros after the last record.
                let is_padding = self.file.bytes[offset..].iter().all(|&byte| byte == 0);
                return if is_padding { outcome } else { outcome.and(Err(offset)) };
            }
            let rest = &self.file.bytes[offset..];
            let record = Fields { bytes: rest.get(..size).unwrap_or(rest), ..self.file };
            if replay.apply(record).is_none() && size <= rest.len() {
                outcome = outcome.and(Err(offset));
            }
            offset = offset.saturating_add(size);
        }
        outcome
    }
}

struct DumpReplay<'a> {
    history: &'a mut HistoryBuilder,
    use_times: bool,
    /// By the dump's own numbers.
    functions: HashMap<u64, u32>,
}

impl DumpReplay<'_> {
    fn apply(&mut self, record: Fields<'_>) -> Option<()> {
        let time = if self.use_times { record.u64(8)? } else { 0 };
        // Both kinds begin with a process, a thread and a virtual address, which add nothing.
        match record.u32(0)? {
            CODE_LOAD => {
                let (start, size, number) = (record.u64(32)?, record.u64(40)?, record.u64(48)?);
                let name = std::ffi::CStr::from_bytes_until_nul(record.bytes.get(56..)?).ok()?;
                // The code follows the name, so a larger size is false and would hide other names.
                if size > record.u32(4)?.into() {
                    return None;
                }
                let function = self.history.add_function(name.to_bytes());
                self.functions.insert(number, function);
                self.history.place(Some(function), start, size, time);
            }
            CODE_MOVE => {
                let (from, to, size) = (record.u64(32)?, record.u64(40)?, record.u64(48)?);
                let function = self.functions.get(&record.u64(56)?).copied();
                if self.use_times {
                    self.history.place(None, from, size, time);
                }
                self.history.place(function, to, size, time);
            }
            _ => {}
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use code_image::RuntimeAddr;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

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
        let outcome = Dump::parse(bytes)?.replay(use_times, &mut builder);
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

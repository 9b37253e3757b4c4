//! The traced code, as runs of instructions that end in a branch.

use foldhash::HashMap;

use super::disassembler::instructions;
use super::instruction::{Ending, Instruction};
use crate::{BranchFlags, Memory, Region};

/// A longer run is cut into several.
const BLOCK_BYTES: usize = 256;
/// A cache with so many starts again.
const MOST_BLOCKS: usize = 150_000;
/// A program, its libraries and the kernel take turns.
const RECENT_REGIONS: usize = 4;

/// Instructions that follow one another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    /// The address of the last.
    pub(super) last: u64,
    /// Where that goes, if it says so itself.
    pub(super) target: u64,
    /// Where their lengths are in the cache.
    first_length: u32,
    pub(super) count: u16,
    pub(super) last_length: u8,
    pub(super) ending: Ending,
    pub(super) flags: BranchFlags,
}

/// The identity of its region, its address, and the width of its code.
type BlockKey = (u64, u64, u32);

/// One thread's memory of the code that it has decoded.
#[derive(Default)]
pub(crate) struct CodeCache {
    blocks: HashMap<BlockKey, Block>,
    lengths: Vec<u8>,
    /// The latest first, each with its process.
    regions: Vec<(i32, Region)>,
}

/// Whose code is running, and when.
#[derive(Clone, Copy)]
pub(super) struct Runner<'m> {
    pub(super) memory: &'m dyn Memory,
    pub(super) pid: i32,
    pub(super) time: u64,
    /// 16, 32 or 64.
    pub(super) bitness: u32,
}

impl Block {
    /// The address after it.
    pub(super) fn end(&self) -> u64 {
        self.last.wrapping_add(self.last_length.into())
    }
}

impl CodeCache {
    /// The block that starts at `address`, unless no instruction can be read there.
    #[inline]
    pub(super) fn block(&mut self, runner: Runner<'_>, address: u64) -> Option<Block> {
        let holds = |(pid, region): &&(i32, Region)| {
            region.addresses.contains(&address)
                && *pid == runner.pid
                && region.times.contains(&runner.time)
        };
        let identity = match self.regions.iter().find(holds) {
            Some((_, region)) => region.identity,
            None => self.enter_region(runner, address)?,
        };

        let key = (identity, address, runner.bitness);
        self.blocks.get(&key).copied().or_else(|| self.decode(runner, key))
    }

    /// Of the instructions of the block that was last asked for.
    #[inline]
    pub(super) fn lengths(&self, block: &Block) -> &[u8] {
        &self.lengths[block.first_length as usize..][..block.count.into()]
    }

    #[inline(never)]
    fn enter_region(&mut self, runner: Runner<'_>, address: u64) -> Option<u64> {
        let region = runner.memory.region(runner.pid, runner.time, address)?;
        let identity = region.identity;
        self.regions.truncate(RECENT_REGIONS - 1);
        self.regions.insert(0, (runner.pid, region));
        Some(identity)
    }

    #[inline(never)]
    fn decode(&mut self, runner: Runner<'_>, key: BlockKey) -> Option<Block> {
        if self.blocks.len() >= MOST_BLOCKS {
            self.blocks.clear();
            self.lengths.clear();
        }
        let (mut bytes, address) = ([0; BLOCK_BYTES], key.1);
        let size = runner.memory.read(runner.pid, runner.time, address, &mut bytes)?;
        let first_length = self.lengths.len() as u32;
        let mut block = None;
        for (count, instruction) in (1..).zip(instructions(&bytes[..size], address, runner.bitness))
        {
            let Instruction { address: last, length: last_length, target, ending, flags } =
                instruction;
            self.lengths.push(last_length);
            block = Some(Block { last, target, first_length, count, last_length, ending, flags });
            if ending != Ending::Straight {
                break;
            }
        }
        self.blocks.insert(key, block?);
        block
    }
}

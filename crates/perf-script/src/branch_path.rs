//! The `brstackinsn`, `brstackinsnlen` and `brstackdisasm` fields: the instructions that ran up to
//! a sample.
//!
//! From one branch's target to the next branch the code ran straight, so it can be read from its file.

use perf_session::{Location, Sample, printable};
use perfdata_format::Branch;

use crate::branch_counters::BranchCounters;
use crate::digits::Line;
use crate::disassembly;
use crate::instruction::LONGEST_X86_INSTRUCTION;

/// A longer block means that a branch between its ends was not recorded.
const MAX_BLOCK_SIZE: u64 = 16 << 10;
/// How far to look for a branch that was not recorded, and that led back to the sample.
const SEARCH_SIZE: u64 = 128;
/// The column of a branch's bytes, which its details follow.
const BYTES_WIDTH: usize = 30;
const MISMATCH: &[u8] = b"\tmismatch of LBR data and executable\n";

#[derive(Clone, Copy)]
pub(crate) struct PathStyle {
    pub(crate) with_lengths: bool,
    /// Whether instructions are shown as text in place of bytes.
    pub(crate) disassembles: bool,
    /// Present if each branch is shown with its counts of events.
    pub(crate) counters: Option<BranchCounters>,
    pub(crate) max_blocks: Option<usize>,
}

pub(crate) fn write(sample: &Sample<'_>, style: PathStyle, line: &mut Vec<u8>) {
    let count = style.max_blocks.map_or(usize::MAX, |blocks| blocks.saturating_add(1));
    let branches = sample.fields.branch_stack.iter().flat_map(|stack| stack.iter());
    let branches: Vec<_> = branches.take(count).collect();
    let (Some(newest), Some(oldest)) = (branches.first(), branches.last()) else { return };
    line.push(b'\n');
    let mut path = PathWriter { sample, style, line, function: None, cycles: 0, instructions: 0 };
    path.write_oldest(oldest);
    for pair in branches.windows(2).rev() {
        path.write_block(pair[1].to, &pair[0]);
    }
    // The sample may be of the newest branch itself, and an abort has no path from its target.
    let ip = sample.fields.ip.unwrap_or(0);
    if newest.from != ip && !newest.abort {
        path.write_last_block(newest.to, ip);
    }
}

struct PathWriter<'w, 's> {
    sample: &'w Sample<'s>,
    style: PathStyle,
    line: &'w mut Vec<u8>,
    /// The start of the function that was named last.
    function: Option<u64>,
    /// Since the oldest branch.
    cycles: u64,
    /// In the block that is being written.
    instructions: u64,
}

impl<'s> PathWriter<'_, 's> {
    /// Where its block began is unknown, so it has no rate of instructions.
    fn write_oldest(&mut self, branch: &Branch) {
        let code = &mut [0; LONGEST_X86_INSTRUCTION];
        if let Some(instruction) = self.instruction_at(branch.from, code) {
            self.write_function(branch.from);
            self.write_instruction(branch.from, instruction, BYTES_WIDTH);
            self.write_outcome(branch);
        }
    }

    /// The instructions from `start` up to `branch`, and that.
    fn write_block(&mut self, start: u64, branch: &Branch) {
        let code = &mut [0; LONGEST_X86_INSTRUCTION];
        if !self.is_readable(start, branch.from) {
            return;
        }
        let mut address = start;
        while address <= branch.from
            && let Some(instruction) = self.instruction_at(address, code)
        {
            self.write_function(address);
            self.instructions += 1;
            if address == branch.from {
                self.write_instruction(address, instruction, BYTES_WIDTH);
                return self.write_outcome(branch);
            }
            self.write_instruction(address, instruction, 0);
            self.line.push(b'\n');
            address = address.saturating_add(instruction.len() as u64);
        }
        self.line.text(MISMATCH);
    }

    /// The instructions from `start` to the sampled one, or that alone if the others are unknown.
    fn write_last_block(&mut self, start: u64, ip: u64) {
        let code = &mut [0; LONGEST_X86_INSTRUCTION];
        self.write_function(start);
        let end = if ip < start { start.saturating_add(SEARCH_SIZE) } else { ip };
        let (mut address, end) = if self.is_readable(start, end) { (start, end) } else { (ip, ip) };
        while address <= end
            && let Some(instruction) = self.instruction_at(address, code)
        {
            self.write_instruction(address, instruction, 0);
            self.line.push(b'\n');
            if address == end {
                return;
            }
            // Branches that are taken between a sample and the freezing of the stack are lost.
            if self.locate(address).is_some_and(|at| at.x86_always_branches(instruction)) {
                return self.line.text(b"\t... not reaching sample ...\n");
            }
            address = address.saturating_add(instruction.len() as u64);
        }
    }

    fn is_readable(&self, start: u64, end: u64) -> bool {
        end.checked_sub(start).is_some_and(|size| size < MAX_BLOCK_SIZE)
            && self.instruction_at(start, &mut [0; LONGEST_X86_INSTRUCTION]).is_some()
    }

    fn locate(&self, address: u64) -> Option<Location<'s>> {
        self.sample.locate(self.sample.frame_at(address))
    }

    fn instruction_at<'c>(&self, address: u64, code: &'c mut [u8]) -> Option<&'c [u8]> {
        self.locate(address)?.x86_instruction(code)
    }

    /// Names the function at `address`, if the path has just come into it.
    fn write_function(&mut self, address: u64) {
        let Some(symbol) = self.locate(address).and_then(|at| at.symbol()) else { return };
        if self.function.replace(symbol.start.0) == Some(symbol.start.0) {
            return;
        }
        self.line.push(b'\t');
        self.line.text(&printable(symbol.name));
        if address != symbol.start.0 {
            self.line.format(format_args!("+{}", address.wrapping_sub(symbol.start.0)));
        }
        self.line.text(b":\n");
    }

    fn write_instruction(&mut self, address: u64, instruction: &[u8], width: usize) {
        self.line.format(format_args!("\t{address:016x}\t"));
        let start = self.line.len();
        if self.style.disassembles {
            disassembly::write(self.sample, address, instruction, self.line);
        } else {
            self.line.text(b"insn: ");
            for byte in instruction {
                self.line.format(format_args!("{byte:02x} "));
            }
        }
        self.line.pad(self.line.len() - start, width);
        if self.style.with_lengths {
            self.line.format(format_args!("\tilen: {}", instruction.len()));
        }
    }

    fn write_outcome(&mut self, branch: &Branch) {
        if let Some(counters) = self.style.counters {
            self.line.text(b"\t\t#");
            counters.write(branch.counters.unwrap_or(0), self.line);
        } else {
            self.line.text(b"\t#");
        }
        let flags = [
            (branch.predicted, " PRED"),
            (branch.mispredicted, " MISPRED"),
            (branch.in_transaction, " INTX"),
            (branch.abort, " ABORT"),
        ];
        for (_, name) in flags.into_iter().filter(|&(is_set, _)| is_set) {
            self.line.text(name.as_bytes());
        }
        if branch.cycles > 0 {
            self.cycles += u64::from(branch.cycles);
            self.line.format(format_args!(" {} cycles [{}]", branch.cycles, self.cycles));
            if self.instructions > 0 {
                let rate = self.instructions as f32 / f32::from(branch.cycles);
                self.line.format(format_args!(" {rate:.2} IPC"));
            }
        }
        self.instructions = 0;
        self.line.push(b'\n');
    }
}

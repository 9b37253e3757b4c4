//! `union perf_mem_data_src`: what a sampled access did, and where it found its data.

/// The names of the bits of each part. The lowest says "not available".
const OPERATIONS: [&str; 5] = ["N/A", "LOAD", "STORE", "PFETCH", "EXEC"];
const SNOOPS: [&str; 7] = ["N/A", "None", "Hit", "Miss", "HitM", "Fwd", "Peer"];
/// These two parts have "not available", "hit" and "miss" before the bits that are named here.
const LEVELS: [&str; 11] = [
    "L1",
    "LFB/MAB",
    "L2",
    "L3",
    "Local RAM",
    "Remote RAM (1 hop)",
    "Remote RAM (2 hops)",
    "Remote Cache (1 hop)",
    "Remote Cache (2 hops)",
    "I/O",
    "Uncached",
];
const TLBS: [&str; 4] = ["L1", "L2", "Walker", "Fault"];
/// The newer way to give the level, as a number.
const LEVEL_NUMBERS: [&str; 15] = [
    "",
    "L1",
    "L2",
    "L3",
    "L4",
    "L2 MHB",
    "Memory-side Cache",
    "L0",
    "Uncached",
    "CXL",
    "I/O",
    "Any cache",
    "LFB/MAB",
    "RAM",
    "PMEM",
];
const HOPS: [&str; 5] =
    ["", "core, same node ", "node, same socket ", "socket, same board ", "board "];

/// A sample's [`data_src`](crate::Sample::data_src). The parts have the kernel's names, and their
/// texts are perf's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataSource(pub u64);

impl DataSource {
    fn part(self, shift: u32, width: u32) -> usize {
        (self.0 >> shift & ((1 << width) - 1)) as usize
    }

    /// The `PERF_MEM_OP_*` bits.
    pub fn mem_op(self) -> usize {
        self.part(0, 5)
    }

    /// The `PERF_MEM_SNOOP_*` bits.
    pub fn mem_snoop(self) -> usize {
        self.part(19, 5)
    }

    /// The `PERF_MEM_TLB_*` bits.
    pub fn mem_dtlb(self) -> usize {
        self.part(26, 7)
    }

    /// The `PERF_MEM_LVLNUM_*` number.
    pub fn mem_lvl_num(self) -> usize {
        self.part(33, 4)
    }

    /// Such as `LOAD`.
    pub fn write_operation(self, out: &mut Vec<u8>) {
        out.extend(
            OPERATIONS.get(self.mem_op().trailing_zeros() as usize).unwrap_or(&"No").bytes(),
        );
    }

    /// Such as `L1 hit`.
    pub fn write_level(self, out: &mut Vec<u8>) {
        let outcome = match self.part(6, 2) {
            0 => " ",
            2 => " miss",
            _ => " hit",
        };
        let has_level = match LEVEL_NUMBERS.get(self.mem_lvl_num()).filter(|name| !name.is_empty())
        {
            Some(name) => {
                let remote = if self.part(37, 1) != 0 { "Remote " } else { "" };
                let hops = HOPS.get(self.part(43, 3)).unwrap_or(&"");
                out.extend([remote, hops, name].into_iter().flat_map(str::bytes));
                true
            }
            None => write_set(&LEVELS, self.part(8, 11), out),
        };
        out.extend(if has_level { outcome } else { "N/A" }.bytes());
    }

    /// Such as `HitM`.
    pub fn write_snoop(self, out: &mut Vec<u8>) {
        if !write_set(&SNOOPS, self.mem_snoop() | self.part(38, 2) << 5, out) {
            out.extend(b"N/A");
        }
    }

    /// Such as `L1 or L2 hit`.
    pub fn write_tlb(self, out: &mut Vec<u8>) {
        if !write_set(&TLBS, self.part(29, 4), out) {
            out.extend(b"N/A");
        }
        out.extend(["", " hit", " miss", " hit miss"][self.part(27, 2)].bytes());
    }

    /// Whether it was locked.
    pub fn write_lock(self, out: &mut Vec<u8>) {
        out.extend(["No", "N/A", "Yes", "N/A"][self.part(24, 2)].bytes());
    }

    /// What blocked it, after a space.
    pub fn write_blockers(self, out: &mut Vec<u8>) {
        let blockers = if self.part(40, 1) != 0 { 0 } else { self.part(41, 2) };
        out.extend([" N/A", " Data", " Addr", " Data Addr"][blockers].bytes());
    }
}

/// Writes the names of the bits that are set, and says whether there were any.
fn write_set(names: &[&str], bits: usize, out: &mut Vec<u8>) -> bool {
    let set = names.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0);
    for (count, (_, name)) in set.enumerate() {
        out.extend(if count > 0 { " or " } else { "" }.bytes());
        out.extend(name.bytes());
    }
    bits != 0
}

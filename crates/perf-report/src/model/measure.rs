//! The columns that are worked out from a row's samples once the row is whole: averages of their
//! weights, where their accesses went, and how their branches fared.

use perf_session::{Aspect, BranchSums, Entry, Profile};
use perfdata_format::DataSource;

use super::percent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    /// The average of the first, second or third part of the weight.
    Weight(u8),
    /// The shares of the kinds of access.
    Breakdown(Breakdown),
    /// The percentage of the branches in histories that were not mispredicted.
    Predicted,
    /// How many of them aborted a transaction.
    Aborts,
    /// Their average cycles.
    Cycles,
}

/// A way to sort accesses by their data source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Breakdown {
    Operation,
    Cache,
    Memory,
    Snoop,
    Tlb,
}

impl Measure {
    /// The measure that a name stands for in `--fields`. In `--sort` some are keys.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "weight" | "weight1" => Self::Weight(1),
            "ins_lat" | "weight2" => Self::Weight(2),
            "retire_lat" | "p_stage_cyc" | "weight3" => Self::Weight(3),
            "op" => Self::Breakdown(Breakdown::Operation),
            "cache" => Self::Breakdown(Breakdown::Cache),
            "mem" | "memory" => Self::Breakdown(Breakdown::Memory),
            "snoop" => Self::Breakdown(Breakdown::Snoop),
            "dtlb" => Self::Breakdown(Breakdown::Tlb),
            "callchain_branch_predicted" => Self::Predicted,
            "callchain_branch_abort" => Self::Aborts,
            "callchain_branch_cycles" => Self::Cycles,
            _ => return None,
        })
    }

    pub(crate) fn title(self) -> &'static str {
        match self {
            Self::Weight(1) => "Weight1",
            Self::Weight(2) => "Weight2",
            Self::Weight(_) => "Weight3",
            Self::Breakdown(breakdown) => breakdown.title(),
            Self::Predicted => "Predicted",
            Self::Aborts => "Abort",
            Self::Cycles => "Cycles",
        }
    }

    /// What a profile must tell apart for it.
    pub(crate) fn aspect(self) -> Option<Aspect> {
        match self {
            Self::Weight(1) => Some(Aspect::Weight),
            Self::Weight(2) => Some(Aspect::InstructionLatency),
            Self::Weight(_) => Some(Aspect::StageCycles),
            Self::Breakdown(_) => Some(Aspect::DataSource),
            Self::Predicted | Self::Aborts | Self::Cycles => None,
        }
    }

    /// One value, or for a breakdown a percentage of `whole` for each kind.
    pub(super) fn of(self, profile: &Profile, entries: &[&Entry], whole: u64) -> Vec<f64> {
        let number = |entry| {
            self.aspect().and_then(|aspect| profile.aspect(entry, &aspect).number()).unwrap_or(0)
        };
        let of_branches = |part: fn(&BranchSums) -> u64| -> f64 {
            let frames = entries.iter().flat_map(|entry| profile.branch_sums(entry));
            frames.map(|sums| part(sums) as f64).sum()
        };
        let branches = || of_branches(|sums| sums.arrivals.into()).max(1.0);
        vec![match self {
            Self::Weight(_) => {
                let samples = |entry: &&Entry| entry.weight.samples as f64;
                let sum: f64 =
                    entries.iter().map(|entry| number(entry) as f64 * samples(entry)).sum();
                sum / entries.iter().map(samples).sum::<f64>().max(1.0)
            }
            Self::Breakdown(breakdown) => {
                let mut shares = vec![0.0; breakdown.kinds().len()];
                for entry in entries {
                    let kind = breakdown.kind_of(DataSource(number(entry)));
                    shares[kind] += percent(entry.weight.period, whole);
                }
                return shares;
            }
            Self::Predicted => {
                100.0 * (1.0 - of_branches(|sums| sums.mispredicted.into()) / branches())
            }
            Self::Aborts => of_branches(|sums| sums.aborts.into()),
            Self::Cycles => (of_branches(|sums| sums.cycles) / branches()).floor(),
        }]
    }
}

impl Breakdown {
    fn title(self) -> &'static str {
        match self {
            Self::Operation => "Mem Op",
            Self::Cache => "Cache",
            Self::Memory => "Memory",
            Self::Snoop => "Snoop",
            Self::Tlb => "D-TLB",
        }
    }

    /// The name of each kind, and the value that its part of the data source has. The last kind is
    /// for any other value.
    pub(crate) fn kinds(self) -> &'static [(&'static str, usize)] {
        const OTHER: (&str, usize) = ("Other", usize::MAX);
        match self {
            Self::Operation => {
                &[("Load", 2), ("Store", 4), ("Ld+St", 6), ("Pfetch", 8), ("Exec", 16), OTHER]
            }
            Self::Cache => {
                &[("L1", 1), ("L2", 2), ("L3", 3), ("L4", 4), ("L1-buf", 12), ("L2-buf", 5), OTHER]
            }
            Self::Memory => &[
                ("RAM", 13),
                ("MSC", 6),
                ("Uncach", 8),
                ("CXL", 9),
                ("IO", 10),
                ("PMEM", 14),
                OTHER,
            ],
            Self::Snoop => &[("Hit", 4), ("HitM", 16), ("Miss", 8), OTHER],
            Self::Tlb => {
                &[("L1-Hit", 10), ("L2-Hit", 18), ("L?-Hit", 26), ("Miss", TLB_MISS), OTHER]
            }
        }
    }

    fn kind_of(self, source: DataSource) -> usize {
        let value = match self {
            Self::Operation => source.mem_op(),
            Self::Cache | Self::Memory => source.mem_lvl_num(),
            Self::Snoop => source.mem_snoop(),
            // A miss counts at whichever level it was.
            Self::Tlb if source.mem_dtlb() & TLB_MISS != 0 => TLB_MISS,
            Self::Tlb => source.mem_dtlb(),
        };
        let kinds = self.kinds();
        kinds.iter().position(|kind| kind.1 == value).unwrap_or(kinds.len() - 1)
    }
}

/// `PERF_MEM_TLB_MISS`.
const TLB_MISS: usize = 4;

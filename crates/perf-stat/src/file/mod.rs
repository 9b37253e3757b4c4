//! Counts in a perf.data file, as `perf stat record` writes them.

mod read;
mod write;

pub use self::read::{CountsReader, StoredCounts};
pub use self::write::CountsWriter;
use crate::Breakdown;

/// The numbers of the settings in a `STAT_CONFIG` record.
const BREAKDOWN: u64 = 0;
const INTERVAL: u64 = 1;
const IS_SCALED: u64 = 2;
const CACHE_LEVEL: u64 = 3;
/// The level that stands for the last.
const LAST_CACHE_LEVEL: u64 = 5;

/// By their numbers in a file that has the setting [`CACHE_LEVEL`], and in one from before that.
const BREAKDOWNS: [Breakdown; 10] = {
    use Breakdown::{Cache, Cluster, Core, Cpu, Die, Node, None, Socket, Thread};
    [Cpu, None, Socket, Die, Cluster, Cache, Core, Thread, None, Node]
};
const OLD_BREAKDOWNS: [Breakdown; 8] = {
    use Breakdown::{Core, Cpu, Die, Node, None, Socket, Thread};
    [Cpu, None, Socket, Die, Core, Thread, None, Node]
};

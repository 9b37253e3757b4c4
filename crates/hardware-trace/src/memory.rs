//! The traced code, which the caller supplies.

use std::ops::Range;

/// What each process had mapped, at any time of the recording. The kernel is in every process.
pub trait Memory: Send + Sync {
    /// The mapping that held `address`.
    fn region(&self, pid: i32, time: u64, address: u64) -> Option<Region>;

    /// Copies the code there, and says how many bytes that was.
    fn read(&self, pid: i32, time: u64, address: u64, buffer: &mut [u8]) -> Option<usize>;
}

/// Addresses that hold one body of code for a while.
#[derive(Clone, Debug, Default)]
pub struct Region {
    /// What it covers.
    pub addresses: Range<u64>,
    /// When it does so at least.
    pub times: Range<u64>,
    /// Equal for regions that have the same code at the same addresses.
    pub identity: u64,
}

//! Sampled memory accesses: `mem` and `c2c`.

mod record;
mod report;
mod sharing;

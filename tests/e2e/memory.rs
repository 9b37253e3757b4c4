//! Sampled memory accesses: `mem` and `c2c`.

mod made_up;
mod record;
mod sharing;

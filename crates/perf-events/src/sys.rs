//! Everything that needs `unsafe`, behind functions that do not.

mod aux_area;
mod cycle_clock;
mod event;
mod process;
mod ring;

pub(crate) use aux_area::AuxMemory;
pub(crate) use cycle_clock::time_conversion;
pub use cycle_clock::time_stamp_counter;
pub(crate) use event::{Request, control, open_event};
pub(crate) use process::pause_before_exec;
pub(crate) use ring::RingMemory;

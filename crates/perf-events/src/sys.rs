//! Everything that needs `unsafe`, behind functions that do not.

mod event;
mod process;
mod ring;

pub(crate) use event::{Request, control, open_event};
pub(crate) use process::pause_before_exec;
pub(crate) use ring::RingMemory;

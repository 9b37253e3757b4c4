//! The host's side of the C boundary. Its proofs trust a filter to follow perf-dlfilter(1).

mod batch;
mod callbacks;
mod capture;
mod instance;
mod shared_object;
mod stream;

pub use batch::Batch;
pub(super) use batch::Text;
pub use capture::Capture;
pub(super) use instance::Instance;
pub(super) use shared_object::SharedObject;
pub(super) use stream::{StdoutUser, flush_stdout};

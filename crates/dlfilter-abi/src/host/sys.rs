//! The host's side of the C boundary. Its proofs trust a filter to follow perf-dlfilter(1).

mod batch;
mod callbacks;
mod capture;
mod instance;
mod shared_object;

pub use batch::Batch;
pub(super) use batch::Text;
pub use capture::Capture;
pub(super) use capture::flush_stdout;
pub(super) use instance::Instance;
pub(super) use shared_object::SharedObject;

//! Tests of the public API. Expected text is what C, the kernel's manuals or perf 7.3 give.

mod blobs;
mod conversions;
mod expressions;
mod hostile;
mod support;

//! The end-to-end tests: one binary, with a module for each subject.

mod list;
mod probe;
mod reading;
mod record;
mod version;
mod workloads;

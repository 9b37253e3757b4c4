//! The end-to-end tests: one binary, with a module for each subject.

mod workloads;

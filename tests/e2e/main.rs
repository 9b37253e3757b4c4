//! The end-to-end tests: one binary, with a module for each subject.

mod archive;
mod bpf_metadata;
mod check;
mod debuginfod;
mod dlfilter;
mod dlfilter_examples;
mod ebpf_objects;
mod foreign_probes;
mod health;
mod hostile;
mod jit;
mod lasting_names;
mod list;
mod mutation;
mod objects;
mod permissions;
mod probe;
mod reading;
mod record;
mod recovery;
mod stacks;
mod unwinding;
mod version;
mod views;
mod workloads;

//! Objects from clang, on the running kernel. Each test watches only processes that it started.

#![cfg(feature = "bpf")]

mod fixture;
mod maps;
mod messages;
mod opening;
mod refusals;
mod scopes;
mod sections;

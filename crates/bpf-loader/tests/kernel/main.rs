//! Objects from clang, on the running kernel. Each test watches only processes that it started.

#![cfg(feature = "bpf")]

mod fixture;
#[cfg(target_arch = "x86_64")]
mod guest;
mod maps;
mod messages;
mod opening;
mod refusals;
mod scopes;
mod sections;

//! Objects from clang, on the running kernel. Each test watches only processes that it started.

#![cfg(feature = "bpf")]

mod damage;
mod explanations;
mod fixture;
#[cfg(target_arch = "x86_64")]
mod guest;
mod maps;
mod messages;
mod opening;
mod places;
#[cfg(target_arch = "x86_64")]
mod real_tools;
mod refusals;
mod relocations;
mod rings;
mod scopes;
mod sections;
mod tables;

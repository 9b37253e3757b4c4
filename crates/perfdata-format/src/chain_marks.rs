//! The kernel's `PERF_CONTEXT_*` marks in a call chain. Each gives the level of the addresses after it.

/// Addresses in the hypervisor follow.
pub const CONTEXT_HYPERVISOR: u64 = -32i64 as u64;
/// Addresses in the kernel follow.
pub const CONTEXT_KERNEL: u64 = -128i64 as u64;
/// Addresses in user space follow.
pub const CONTEXT_USER: u64 = -512i64 as u64;
/// A cookie follows, which a later record with the user part has too.
pub const CONTEXT_USER_DEFERRED: u64 = -640i64 as u64;

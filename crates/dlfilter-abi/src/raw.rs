//! The C structures, with the names that perf-dlfilter(1) gives them and their fields.
//!
//! They grow at the end. One that has a `size` field may be shorter than it is here when the other
//! side made it.

#![allow(non_camel_case_types, missing_docs, reason = "the manual names and explains the fields")]

use std::ffi::{c_char, c_int, c_void};

/// One sample.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct perf_dlfilter_sample {
    pub size: u32,
    pub ins_lat: u16,
    pub p_stage_cyc: u16,
    pub ip: u64,
    pub pid: i32,
    pub tid: i32,
    pub time: u64,
    pub addr: u64,
    pub id: u64,
    pub stream_id: u64,
    pub period: u64,
    pub weight: u64,
    pub transaction: u64,
    pub insn_cnt: u64,
    pub cyc_cnt: u64,
    pub cpu: i32,
    pub flags: u32,
    pub data_src: u64,
    pub phys_addr: u64,
    pub data_page_size: u64,
    pub code_page_size: u64,
    pub cgroup: u64,
    pub cpumode: u8,
    pub addr_correlates_sym: u8,
    pub misc: u16,
    pub raw_size: u32,
    pub raw_data: *const c_void,
    pub brstack_nr: u64,
    /// Each is a `perf_branch_entry`: from, to and flags.
    pub brstack: *const [u64; 3],
    pub raw_callchain_nr: u64,
    pub raw_callchain: *const u64,
    pub event: *const c_char,
    pub machine_pid: i32,
    pub vcpu: i32,
}

/// What is known of an address.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct perf_dlfilter_al {
    pub size: u32,
    pub symoff: u32,
    pub sym: *const c_char,
    pub addr: u64,
    pub sym_start: u64,
    pub sym_end: u64,
    pub dso: *const c_char,
    pub sym_binding: u8,
    pub is_64_bit: u8,
    pub is_kernel_ip: u8,
    pub buildid_size: u32,
    pub buildid: *const u8,
    pub filtered: u8,
    pub comm: *const c_char,
    pub r#priv: *mut c_void,
}

/// The callbacks, which the host writes into the filter's variable of the same name.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct perf_dlfilter_fns {
    pub resolve_ip: Option<unsafe extern "C" fn(*mut c_void) -> *const perf_dlfilter_al>,
    pub resolve_addr: Option<unsafe extern "C" fn(*mut c_void) -> *const perf_dlfilter_al>,
    pub args: Option<unsafe extern "C" fn(*mut c_void, *mut c_int) -> *mut *mut c_char>,
    pub resolve_address:
        Option<unsafe extern "C" fn(*mut c_void, u64, *mut perf_dlfilter_al) -> i32>,
    pub insn: Option<unsafe extern "C" fn(*mut c_void, *mut u32) -> *const u8>,
    pub srcline: Option<unsafe extern "C" fn(*mut c_void, *mut u32) -> *const c_char>,
    /// Returns a `perf_event_attr`.
    pub attr: Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>,
    pub object_code: Option<unsafe extern "C" fn(*mut c_void, u64, *mut c_void, u32) -> i32>,
    pub al_cleanup: Option<unsafe extern "C" fn(*mut c_void, *mut perf_dlfilter_al)>,
    pub reserved: [Option<unsafe extern "C" fn(*mut c_void) -> *mut c_void>; 119],
}
